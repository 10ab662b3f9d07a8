/* `query list`: each query, and the work that queries share. */
#include "base/clock.h"
#include "base/spec.h"
#include "cli/output.h"
#include "cli/query.h"
#include "operators/sql/registry.h"
#include "sql/program.h"
#include "supervisor/lodging.h"
#include "supervisor/query_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

struct listing {
    const struct site *site;
    json_t *rows;   /* by name */
    json_t *shared; /* [{stage, work, detail, queries}] */
    json_t *notes;  /* what the stages know of ad-hoc queries, by stream */
};

/* What is shown of a query is made from its SQL, and so could give a variable's value away. */
static bool is_private(const struct listing *l, const json_t *tenant)
{
    const char *sql = spec_string(tenant, "sql");
    const char *written = NULL;
    json_t *value = NULL;
    json_object_foreach(l->site->topology.hidden, written, value) {
        if (sql && json_string_length(value) > 0 && strstr(sql, json_string_value(value)))
            return !json_object_get(tenant, "stream");
    }
    return false;
}

static const char *failure_of(const struct listing *l, const json_t *tenant)
{
    const char *stream = spec_string(tenant, "stream");
    return stream ? spec_string(json_object_get(l->notes, stream), "failure") : NULL;
}

static const char *state_of(const struct listing *l, const json_t *spec, const json_t *tenant)
{
    int64_t now = clock_wall();
    if (failure_of(l, tenant))
        return "failed";
    if (spec_int(tenant, "ends") > 0 && spec_int(tenant, "ends") <= now)
        return "ended";
    if (lodging_missing(l->site->topology.stages, json_object_get(tenant, "inputs")))
        return "no_input";
    if (!l->site->running || tenants_are_idle(l->site, spec))
        return "stopped";
    return spec_int(tenant, "begins") > now ? "waiting" : "running";
}

static json_t *describe_window(const struct query *q)
{
    if (!q || q->size == 0)
        return json_null();
    return q->slide == q->size ? json_string(units_duration(q->size).text)
                               : json_sprintf("%s every %s", units_duration(q->size).text,
                                              units_duration(q->slide).text);
}

static json_t *describe_time(const json_t *tenant, const char *name)
{
    int64_t time = spec_int(tenant, name);
    return time > 0 && time != CLOCK_NEVER ? json_string(clock_format(time).text) : json_null();
}

/* `spec` is NULL if no stage has it now. */
static void add_row(struct listing *l, const char *name, const json_t *spec, const json_t *tenant)
{
    const char *state = state_of(l, spec, tenant);
    if (strcmp(state, "ended") == 0 && !argument(l->site->arguments, "--all"))
        return;
    bool is_adhoc = json_object_get(tenant, "stream");
    bool hides = is_private(l, tenant);
    struct query *q = tenants_parse(spec, tenant);
    json_t *row = json_pack("{ss ss ss? so ss? so so ss?}", "kind", is_adhoc ? "adhoc" : "file",
                            "state", state, "stage", spec_string(spec, "name"), "window",
                            hides && q && q->size > 0 ? json_string("hidden") : describe_window(q),
                            "sql", is_adhoc ? spec_string(tenant, "sql") : NULL, "begins",
                            describe_time(tenant, "begins"), "ends", describe_time(tenant, "ends"),
                            "error", failure_of(l, tenant));
    json_object_set_new(l->rows, name, row);
    query_free(q);
}

/* `names` are those of the program's statements. */
static void add_shared(struct listing *l, const json_t *spec, const json_t *tenants,
                       const json_t *names, const json_t *item)
{
    json_t *queries = json_array();
    bool hides = false;
    size_t i = 0;
    const json_t *index = NULL;
    json_array_foreach(json_object_get(item, "statements"), i, index) {
        json_t *name = json_array_get(names, (size_t)json_integer_value(index));
        hides |= is_private(l, json_object_get(tenants, json_string_value(name)));
        json_array_append(queries, name);
    }
    json_array_append_new(l->shared, json_pack("{ss ss ss? so}", "stage", spec_string(spec, "name"),
                                               "work", spec_string(item, "work"), "detail",
                                               hides ? NULL : spec_string(item, "detail"),
                                               "queries", queries));
}

/* Builds the program that the stage builds for queries with one signature. */
static void find_sharing(struct listing *l, const json_t *spec, const json_t *tenants,
                         const json_t *names)
{
    size_t count = json_array_size(names);
    struct query **queries = mem_zeroed(count, sizeof(struct query *));
    const struct statement **statements = mem_zeroed(count, sizeof(struct statement *));
    for (size_t i = 0; i < count; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        queries[i] = tenants_parse(spec, json_object_get(tenants, name));
        statements[i] = queries[i]->statement;
    }
    const char **sources = mem_zeroed(queries[0]->stream_count + 1, sizeof *sources);
    for (size_t i = 0; i < queries[0]->stream_count; i++)
        sources[i] = queries[0]->streams[i].input;
    struct program *p = program_new(statements, count, (struct program_limits){.memory = MIB(1)});
    json_t *sharing = program_sharing(p, sources);
    for (size_t i = 0; i < json_array_size(sharing); i++)
        add_shared(l, spec, tenants, names, json_array_get(sharing, i));
    json_decref(sharing);
    program_free(p);
    for (size_t i = 0; i < count; i++)
        query_free(queries[i]);
    free(sources);
    free(statements);
    free(queries);
}

static void join_group(json_t *groups, const struct query *q, const char *name)
{
    char *signature = tenants_signature(q);
    if (!json_object_get(groups, signature))
        json_object_set_new(groups, signature, json_array());
    json_array_append_new(json_object_get(groups, signature), json_string(name));
    free(signature);
}

static void list_stage(struct listing *l, const json_t *spec)
{
    json_t *tenants = tenants_of(spec);
    json_t *groups = json_object();
    const char *name = NULL;
    json_t *item = NULL;
    json_object_foreach(tenants, name, item) {
        add_row(l, name, spec, item);
        struct query *q = tenants_parse(spec, item);
        if (q && !failure_of(l, item) && strcmp(state_of(l, spec, item), "ended") != 0)
            join_group(groups, q, name);
        query_free(q);
    }
    json_object_foreach(groups, name, item) {
        if (json_array_size(item) > 1)
            find_sharing(l, spec, tenants, item);
    }
    json_decref(groups);
    json_decref(tenants);
}

static bool read_notes(struct listing *l, json_t *queries, struct error *err)
{
    json_t *ids = json_object();
    const char *name = NULL;
    json_t *item = NULL;
    json_object_foreach(queries, name, item)
        json_object_set_new(ids, lodging_place(l->site->storage_spec, item).text, json_null());
    bool ok = true;
    json_object_foreach(ids, name, item)
        ok = ok && inspect_shared_state(l->site->inspector, name, SPACE_OPERATOR, SLICE_NONE,
                                        registry_gather, l->notes, err);
    json_decref(ids);
    return ok;
}

static void print_shared(const json_t *item)
{
    printf("  %-9s ", spec_string(item, "work"));
    output_text(spec_string(item, "detail") ? spec_slice(item, "detail")
                                            : SLICE_LITERAL("(not shown: it may hold a variable)"));
    size_t i = 0;
    const json_t *name = NULL;
    json_array_foreach(json_object_get(item, "queries"), i, name)
        printf("%s%s", i ? ", " : "\n            for ", json_string_value(name));
    putchar('\n');
}

static void print(const struct listing *l)
{
    if (json_object_size(l->rows) == 0) {
        complain(STATUS_OK, "there are no queries; 'etlctl query add NAME SQL' starts one");
        return;
    }
    output_table("QUERY", l->rows, (const char *const[]){"kind", "state", "window", "stage", NULL});
    const char *stage = "";
    size_t i = 0;
    json_t *item = NULL;
    json_array_foreach(l->shared, i, item) {
        if (!spec_is(item, "stage", stage))
            printf("\nDone once in %s:\n", spec_string(item, "stage"));
        stage = spec_string(item, "stage");
        print_shared(item);
    }
    (void)fflush(stdout); /* main() checks it */
    const char *name = NULL;
    json_object_foreach(l->rows, name, item) {
        if (spec_string(item, "error"))
            complain(STATUS_OK, "warning: %s has failed: %s", name, spec_string(item, "error"));
    }
}

static bool fill(struct listing *l, const json_t *file, struct error *err)
{
    json_t *queries = json_object_get(file, "queries");
    if (!read_notes(l, queries, err))
        return false;
    const char *name = NULL;
    json_t *item = NULL;
    json_object_foreach(l->site->topology.stages, name, item)
        list_stage(l, item);
    json_object_foreach(queries, name, item) {
        if (!lodging_host(l->site->topology.stages, item))
            add_row(l, name, NULL, item);
    }
    return true;
}

/* Takes out the queries that a command is at work on, and says if there were any. */
static bool drop_unsettled(json_t *file)
{
    json_t *queries = json_object_get(file, "queries");
    size_t before = json_object_size(queries);
    const char *name = NULL;
    json_t *query = NULL;
    void *next = NULL;
    json_object_foreach_safe(queries, next, name, query) {
        if (!query_file_find(file, name))
            json_object_del(queries, name);
    }
    return json_object_size(queries) < before;
}

static void tidy(struct site *site)
{
    struct change c;
    struct error err;
    if (change_begin(&c, site, false, &err) ? !change_sweep(&c, &err) : err.code != EAGAIN)
        complain(STATUS_OK, "warning: %s", err.text);
    change_end(&c);
}

enum exit_status query_list(struct site *site)
{
    struct error err;
    json_t *file = query_file_load(site->storage_spec, &err);
    if (!file)
        return complain_of(&err);
    if (drop_unsettled(file))
        tidy(site);
    json_t *warnings = json_array();
    json_t *old = site->topology.stages;
    site->topology.stages = lodging_arrange(old, site->storage_spec, file, warnings);
    json_decref(old);
    struct listing l = {site, json_object(), json_array(), json_object()};
    json_t *document =
        json_pack("{so so so}", "queries", l.rows, "shared", l.shared, "warnings", warnings);
    enum exit_status status = fill(&l, file, &err) ? STATUS_OK : complain_of(&err);
    if (status == STATUS_OK && argument(site->arguments, "--json")) {
        output_json(json_incref(document));
    } else if (status == STATUS_OK) {
        print(&l);
        output_warnings(document);
    }
    json_decref(document);
    json_decref(l.notes);
    json_decref(file);
    return status;
}
