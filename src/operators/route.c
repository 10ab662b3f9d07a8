/* `route` sends each record to the output of the first condition that it meets. `filter` is the
 * same with one condition, for the main output, and no output for the rest. */
#include "base/spec.h"
#include "config/topology.h"
#include "operators/operator.h"
#include "operators/statement.h"
#include "sql/program.h"

#include <stdlib.h>

#define REST "rest"

enum {
    ROUND_SIZE = 256
};

struct router {
    struct host *host;
    /* Condition i is for output i + 1 of a route, as is the rest for i = count. */
    const json_t *outputs; /* NULL in a filter */
    struct statement **conditions;
    size_t count;
    struct program *program;
    struct round round;
    /* The first condition that the record has met or made fail; or `count`. */
    size_t decided_by;
    bool failed;
    struct error why;
};

static struct statement *parse(const char *text, struct sql_error *err)
{
    static const char *const none[] = {NULL};
    return sql_parse_condition(text, &(struct sql_catalog){.tables = none, .functions = none}, err);
}

static json_t *parse_condition(struct checker *c, const struct option *option,
                               const struct node *node)
{
    if (node->type != NODE_TEXT)
        return option_expected(c, option, node, "an SQL condition such as price > 100%s",
                               node->type == NODE_NULL ? "" : " (in quotes, if YAML misreads it)");
    json_t *text = option_text(c, option, node);
    struct sql_error err;
    struct statement *condition = text ? parse(json_string_value(text), &err) : NULL;
    if (text && !condition)
        statement_report(c, node, json_string_value(text), &err);
    statement_free(condition);
    return text;
}

static bool check_output_name(struct checker *c, const struct node *key)
{
    const char *name = key->text.data;
    if (!option_is_name(name))
        option_fail(c, key->place,
                    "'%.80s' cannot name an output; write OUTPUT: CONDITION, where the name is a "
                    "letter, then up to 63 letters, digits, '_' or '-'",
                    name);
    else if (strcmp(name, REST) == 0)
        option_fail(c, key->place,
                    "'" REST "' gets what meets no condition; remove this line, or "
                    "use another name");
    else if (strcmp(name, TOPOLOGY_DEAD) == 0)
        option_fail(c, key->place, "'%s' is the output for dead letters; use another name", name);
    else
        return true;
    return false;
}

static json_t *parse_routes(struct checker *c, const struct option *option, const struct node *node)
{
    if (node->type != NODE_MAP)
        return option_expected(c, option, node, "a map such as {large: price > 100}");
    if (node->count == 0)
        return option_fail(c, node->place, "'route' is empty; add OUTPUT: CONDITION");
    json_t *routes = json_object();
    for (size_t i = 0; i < node->count; i++) {
        const struct pair *entry = &node->items[i];
        if (check_output_name(c, entry->key))
            option_read(c, &(struct option){entry->key->text.data, .parse = parse_condition},
                        entry->value, routes);
    }
    return routes;
}

static const struct option filter_options[] = {
    {"filter", parse_condition, .help = "An SQL condition; records that meet it pass unchanged"},
    {0},
};

static const struct option route_options[] = {
    {"route", parse_routes, .shape = SHAPE_MAP,
     .help = "An SQL condition for each output; the first that holds wins, or else 'rest'"},
    {0},
};

static void route_check(struct draft *d)
{
    json_t *outputs = json_array();
    const char *name = NULL;
    json_t *condition = NULL;
    json_object_foreach(json_object_get(d->options, "route"), name, condition)
        json_array_append_new(outputs, json_string(name));
    json_array_append_new(outputs, json_string(REST));
    json_object_set_new(d->options, "outputs", outputs);
    d->lacks_main = true;
}

static const char *output_name(const struct router *r, size_t condition)
{
    return json_string_value(json_array_get(r->outputs, condition));
}

static void router_shrink(void *self)
{
    struct router *r = self;
    program_clear(r->program);
}

static void router_close(void *self)
{
    struct router *r = self;
    if (r->program)
        program_free(r->program);
    for (size_t i = 0; i < r->count; i++)
        statement_free(r->conditions[i]);
    free(r->conditions);
    round_free(&r->round);
    free(r);
}

static void *router_open(struct host *host, const json_t *options, struct error *err)
{
    const json_t *routes = json_object_get(options, "route");
    struct router *r = mem_zeroed(1, sizeof *r);
    *r = (struct router){.host = host,
                         .outputs = json_object_get(options, "outputs"),
                         .count = routes ? json_object_size(routes) : 1};
    r->conditions = mem_zeroed(r->count, sizeof(struct statement *));
    for (size_t i = 0; i < r->count; i++) {
        struct sql_error mistake;
        r->conditions[i] =
            parse(routes ? spec_string(routes, output_name(r, i)) : spec_string(options, "filter"),
                  &mistake);
        if (!r->conditions[i]) {
            *err = mistake.error;
            router_close(r);
            return NULL;
        }
    }
    r->program = program_new((const struct statement *const *)r->conditions, r->count,
                             (struct program_limits){.memory = SIZE_MAX});
    return r;
}

/* Both end the run, since conditions run in their order. */
static bool note_match(void *context, size_t condition, struct slice row)
{
    (void)row;
    struct router *r = context;
    r->decided_by = condition;
    return false;
}

static bool note_mishap(void *context, const struct mishap *m)
{
    struct router *r = context;
    r->decided_by = m->statement;
    r->failed = true;
    if (r->outputs)
        return error_set(&r->why, "the condition for '%s' fails: %s", output_name(r, m->statement),
                         m->reason);
    return error_set(&r->why, "the condition fails: %s", m->reason);
}

static bool judge(struct router *r, struct ticket *t)
{
    const struct audience audience = {.row = note_match, .mishap = note_mishap, .context = r};
    struct error err;
    int added = program_add(r->program, 0, t->record.value, NULL, &err);
    r->decided_by = r->count;
    r->failed = added == 0;
    if (added == 0) {
        error_set(&r->why, "the record is not JSON, so it has no fields for a condition");
    } else if (added < 0 ||
               (!program_run(r->program, NULL, &audience, &err) && r->decided_by == r->count)) {
        host_abort(r->host, &err);
        return false;
    }
    if (r->failed) {
        host_give_up(r->host, t, &(struct failure){.reason = r->why.text});
        return true;
    }
    if (r->outputs || r->decided_by == 0)
        host_emit(r->host, t,
                  &(struct output){.index = r->outputs ? (int)r->decided_by + 1 : 0,
                                   .value = t->record.value});
    host_finish(r->host, t);
    return true;
}

static void router_work(void *self)
{
    struct router *r = self;
    while (round_renew(r->host, &r->round, ROUND_SIZE))
        for (size_t i = 0; i < r->round.count; i++)
            if (!judge(r, r->round.tickets[i]))
                return;
}

const struct operator_kind filter_kind = {
    .kind = {"filter", ROLE_PROCESSOR, {filter_options}, NULL},
    .needs = needs_nothing,
    .open = router_open,
    .close = router_close,
    .work = router_work,
    .shrink = router_shrink,
};

const struct operator_kind route_kind = {
    .kind = {"route", ROLE_PROCESSOR, {route_options}, route_check},
    .needs = needs_nothing,
    .open = router_open,
    .close = router_close,
    .work = router_work,
    .shrink = router_shrink,
};
