/* The requests, the columns of tables that are yet to be fed, and the order of the work. */
#include "flow/compose/composer.h"

#include "base/units.h"

#include <ctype.h>
#include <strings.h>

#define CONNECT_FORM "OUT=IN[:pipeline|blocking|checkpoint|control=DURATION]"

/* A path may have a colon in it, so what follows one is a kind only if it looks like one. */
static const char *kind_in(const char *connection)
{
    const char *colon = strrchr(connection, ':');
    bool is_kind = colon && memchr(connection, '=', (size_t)(colon - connection)) &&
                   (strncmp(colon + 1, CONNECTOR_CONTROL "=", sizeof CONNECTOR_CONTROL) == 0 ||
                    !strpbrk(colon, "/."));
    return is_kind ? colon + 1 : NULL;
}

bool compose_check(const char *connection, struct error *err)
{
    const char *kind = kind_in(connection), *in = strchr(connection, '=');
    int64_t period = 0;
    if (!in || in == connection || !in[1] || in + 2 == kind)
        return error_set(err, "--connect takes " CONNECT_FORM ", not '%s'", connection);
    if (!kind || strcmp(kind, CONNECTOR_PIPELINE) == 0 || strcmp(kind, CONNECTOR_BLOCKING) == 0 ||
        strcmp(kind, CONNECTOR_CHECKPOINT) == 0)
        return true;
    if (strncmp(kind, CONNECTOR_CONTROL, strlen(CONNECTOR_CONTROL)) != 0)
        return error_set(err,
                         "a connector is pipeline, blocking, checkpoint or control=DURATION, "
                         "not '%s'",
                         kind);
    const char *rest = kind + strlen(CONNECTOR_CONTROL);
    return (*rest == '=' && units_parse_duration(rest + 1, &period) && period > 0) ||
           error_set(err, "a control connector needs a duration, as in control=5m, not '%s'", kind);
}

void compose_ask(struct composer *c, const char *connection)
{
    struct binder *b = c->flow->binder;
    const char *kind = kind_in(connection), *in = strchr(connection, '=') + 1;
    const char *period = kind ? strchr(kind, '=') : NULL;
    *APPEND(b, c->requests, c->request_count) = (struct connect_request){
        .given = connection,
        .out = arena_copy(binder_arena(b), slice_between(connection, in - 1)),
        .in = kind ? arena_copy(binder_arena(b), slice_between(in, kind - 1)) : in,
        .kind = period ? CONNECTOR_CONTROL : kind,
        .period = period ? period + 1 : NULL};
}

/* Tables that no part declares */

/* Whether the last name in a path is that, but for its extensions. */
static bool has_stem(const char *path, const char *name)
{
    const char *end = path + strlen(path);
    while (end > path && end[-1] == '/')
        end--;
    const char *start = end;
    while (start > path && start[-1] != '/')
        start--;
    size_t size = strcspn(start, "./");
    return size == strlen(name) && strncasecmp(start, name, size) == 0;
}

static bool is_called(const struct dataset *d, const struct dataset *table)
{
    if (d->kind == DATASET_FILE)
        return !table->schema && d->path && has_stem(d->path, table->name);
    return d->kind == DATASET_TABLE && strcasecmp(d->name, table->name) == 0 &&
           strcasecmp(d->schema ? d->schema : "public", table->schema ? table->schema : "public") ==
               0;
}

/* An output of an earlier part. A table counts before a file; two files are as none. */
static struct flow_step *namesake_of(const struct flow *f, const struct dataset *table)
{
    struct flow_step *file = NULL;
    size_t files = 0;
    for (size_t i = f->step_count; i-- > 0;) {
        struct flow_step *s = f->steps[i];
        if (!compose_fills(s) || !compose_precedes(s->part, f->reading) ||
            !is_called(s->dataset, table) || compose_last_change(f, s->dataset, NULL) != s ||
            s->dataset->field_count == 0)
            continue;
        if (s->dataset->kind == DATASET_TABLE)
            return s;
        file = s;
        files++;
    }
    return files == 1 ? file : NULL;
}

/* As SQL sees a name that needs no quotes. */
static const char *folded_name(struct flow *f, const char *name)
{
    char *lower = binder_format(f->binder, "%s", name);
    for (char *c = lower; *c; c++) {
        if (!isalnum((unsigned char)*c) && *c != '_')
            return name;
        *c = (char)tolower((unsigned char)*c);
    }
    return lower;
}

static struct dataset *borrow(struct flow *f, struct dataset *table, const struct flow_step *from)
{
    const struct dataset *given = compose_given(f, from);
    for (size_t i = 0; i < given->field_count; i++)
        dataset_add_field(f, table, folded_name(f, given->fields[i].name), given->fields[i].type);
    trait_set(f, &table->traits, TRAIT_COLUMNS_FROM, from->name);
    return table;
}

static struct dataset *describe(void *context, struct flow *f, const char *schema, const char *name,
                                size_t at)
{
    struct composer *c = context;
    struct dataset *table = c->describe(c->describe_context, f, schema, name, at);
    if (!table && !flow_failed(f)) {
        c->unknown =
            binder_format(f->binder, "%s%s%s", schema ? schema : "", schema ? "." : "", name);
        c->asker = f->reading;
    }
    if (table || flow_failed(f) || f->step_count == 0 ||
        !compose_precedes(f->steps[0]->part, f->reading))
        return table;
    table = dataset_new(f, DATASET_TABLE, name);
    table->schema = schema ? binder_format(f->binder, "%s", schema) : NULL;
    const char *whole = binder_format(f->binder, "%s.%s", schema ? schema : "public", name);
    const struct flow_step *from = namesake_of(f, table);
    for (const struct connect_request *r = c->requests; r < c->requests + c->request_count; r++) {
        if (strcasecmp(r->in, name) != 0 && strcasecmp(r->in, whole) != 0)
            continue;
        /* This part may be the one that makes the table, with OUT yet to come. */
        const struct flow_step *out = compose_find_out(f, r, f->reading);
        if (!out && (from || strcasecmp(r->in, r->out) == 0))
            binder_recover(f->binder);
        from = out ? out : from;
    }
    return from && !flow_failed(f) ? borrow(f, table, from) : NULL;
}

struct composer *compose_offer(struct flow *f, const struct flow_inputs *inputs)
{
    struct composer *c = binder_new(f->binder, 1, sizeof *c);
    *c = (struct composer){.flow = f,
                           .inputs = inputs,
                           .describe = f->describe,
                           .describe_context = f->describe_context};
    f->describe = describe;
    f->describe_context = c;
    return c;
}

/* Links each read of a table that has borrowed its columns. */
static void link_named(struct composer *c)
{
    struct flow *f = c->flow;
    for (size_t i = 0; i < f->step_count; i++) {
        struct flow_step *s = f->steps[i];
        const char *name = s->dataset ? trait(&s->dataset->traits, TRAIT_COLUMNS_FROM) : NULL;
        struct flow_step *from = name ? flow_find(f, name) : NULL;
        if (!from)
            continue;
        bool is_shared = from->dataset && dataset_same(from->dataset, s->dataset);
        if (s->kind == FLOW_WRITE && !is_shared && !compose_is_boxed(f, s))
            refuse(f->binder, s->at, "the table \"%s\" is not known; give --schema or --db",
                   s->dataset->name);
        else if (s->kind == FLOW_READ && !is_shared && !compose_link_of(c, s))
            compose_link(c, LINK_NAMED, from, s);
    }
}

/* A reader's error for a table that it does not know tells nothing of connections. */
static void offer_outputs(const struct composer *c)
{
    struct flow *f = c->flow;
    struct sql_error err = *binder_error(f->binder);
    if (!c->unknown ||
        !strstr(err.error.text, binder_format(f->binder, "\"%s\" is not known", c->unknown)))
        return;
    bool is_first = f->step_count == 0 || !compose_precedes(f->steps[0]->part, c->asker);
    if (is_first && c->request_count == 0)
        return;
    binder_recover(f->binder);
    if (is_first)
        refuse(f->binder, err.at,
               "%s. --connect feeds a file only from those that are named before it",
               err.error.text);
    else
        refuse(f->binder, err.at, "%s; or --connect OUT=%s, where OUT is one of: %s",
               err.error.text, c->unknown, compose_list_outputs(f, c->asker));
}

void flow_compose(struct composer *c)
{
    struct flow *f = c->flow;
    f->describe = c->describe;
    f->describe_context = c->describe_context;
    if (flow_failed(f))
        offer_outputs(c);
    for (size_t i = 0; i < c->request_count && !flow_failed(f); i++)
        compose_link_asked(c, &c->requests[i]);
    if (flow_failed(f) || f->step_count == 0 ||
        f->steps[0]->part == f->steps[f->step_count - 1]->part)
        return;
    link_named(c);
    compose_link_shared(c);
    compose_link_matching(c);
    for (size_t i = 0; i < c->link_count && !flow_failed(f); i++)
        compose_join(c, &c->links[i]);
    for (size_t i = 0; i < f->step_count; i++)
        if (f->steps[i]->dataset)
            trait_set(f, &f->steps[i]->dataset->traits, TRAIT_COLUMNS_FROM, NULL);
    if (c->link_count > 0)
        flow_verify(f);
}

void compose_remark_on_pace(struct flow *f, const char *where)
{
    for (size_t i = 0; i < f->step_count; i++)
        if (trait_is(&f->steps[i]->traits, TRAIT_CONNECTOR, CONNECTOR_CONTROL))
            flow_remark(f, f->steps[i]->at,
                        "%s has nothing to pace, so a control connector is as a blocking one; "
                        "--to topology keeps its period",
                        where);
}

void compose_remark_on_checkpoints(struct flow *f, const char *where)
{
    for (size_t i = 0; i < f->step_count; i++)
        if (trait_is(&f->steps[i]->traits, TRAIT_CONNECTOR, CONNECTOR_CHECKPOINT))
            flow_remark(f, f->steps[i]->at,
                        "%s keeps the store of a checkpoint, but does not resume from it", where);
}
