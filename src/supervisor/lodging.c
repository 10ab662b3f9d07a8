#include "supervisor/lodging.h"

#include "adapters/kinds.h"
#include "adapters/plan.h"
#include "base/clock.h"
#include "base/spec.h"
#include "operators/sql/registry.h"
#include "supervisor/query_file.h"
#include "supervisor/state_dir.h"
#include "topics/inspect.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct arrangement {
    const json_t *storage;
    json_t *stages, *warnings;
    json_t *homes;   /* of the stages to make, by id */
    json_t *tenants; /* {ID: {STREAM: query}} */
    bool keeps_finished;
};

json_t *lodging_with_id(const json_t *stages, const char *id)
{
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach((json_t *)stages, name, spec) {
        if (id && spec_is(spec, "id", id))
            return spec;
    }
    return NULL;
}

static json_t *find_host(const json_t *stages, const char *field, const char *value)
{
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach((json_t *)stages, name, spec) {
        const char *stream = NULL;
        json_t *query = NULL;
        json_object_foreach(json_object_get(json_object_get(spec, "adhoc"), "queries"), stream,
                            query) {
            if (value && spec_is(query, field, value))
                return spec;
        }
    }
    return NULL;
}

json_t *lodging_host(const json_t *stages, const json_t *query)
{
    return find_host(stages, "stream", spec_string(query, "stream"));
}

json_t *lodging_host_of(const json_t *stages, const char *query_name)
{
    return find_host(stages, "name", query_name);
}

bool lodging_reads(const json_t *spec, const json_t *inputs)
{
    const json_t *from = json_object_get(json_object_get(spec, "options"), "from");
    size_t found = 0;
    for (size_t i = 0; i < json_array_size(inputs); i++)
        for (size_t k = 0; k < json_array_size(from); k++)
            found += json_equal(json_array_get(inputs, i), json_array_get(from, k)) != 0;
    return spec_is(spec, "kind", "sql") && found == json_array_size(inputs);
}

const char *lodging_missing(const json_t *stages, const json_t *inputs)
{
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const char *name = json_string_value(json_array_get(inputs, i));
        const char *stream = NULL;
        struct error unused;
        if (name &&
            (topology_is_made(name) || !topology_find_records(stages, name, &stream, &unused)))
            return name;
    }
    return NULL;
}

struct lodging_id lodging_made_id(const json_t *query, bool refuge)
{
    struct lodging_id id;
    (void)snprintf(id.text, sizeof id.text, "_%s-%.8s", refuge ? "moved" : "query",
                   spec_string(query, "stream"));
    return id;
}

bool lodging_has_moved(const json_t *storage, const json_t *query)
{
    char *name = mem_format("stages/%s", lodging_made_id(query, true).text);
    char *path = state_dir_path(storage, name);
    bool is_stored = access(path, F_OK) == 0;
    free(path);
    free(name);
    return is_stored;
}

struct lodging_id lodging_place(const json_t *storage, const json_t *query)
{
    struct lodging_id id = lodging_made_id(query, true);
    if (!lodging_has_moved(storage, query))
        (void)snprintf(id.text, sizeof id.text, "%s",
                       spec_string(json_object_get(query, "home"), "id"));
    return id;
}

static json_t *without_made_stages(const json_t *stages)
{
    json_t *copy = json_object();
    const char *name = NULL;
    json_t *original = NULL;
    json_object_foreach((json_t *)stages, name, original) {
        if (topology_is_made(name))
            continue;
        json_t *spec = json_deep_copy(original);
        json_t *readers = json_object_get(spec, "readers");
        for (size_t i = json_array_size(readers); i-- > 0;)
            if (topology_is_made(spec_string(json_array_get(readers, i), "stage")))
                json_array_remove(readers, i);
        json_object_set_new(copy, name, spec);
    }
    return copy;
}

/* Takes the query, and the home if the stage is to be made. */
static void admit(struct arrangement *a, const char *id, json_t *query, json_t *home)
{
    if (!json_object_get(a->tenants, id))
        json_object_set_new(a->tenants, id, json_object());
    json_object_del(query, "phase");
    json_object_set_new(json_object_get(a->tenants, id), spec_string(query, "stream"), query);
    if (home)
        json_object_set_new(a->homes, id, home);
}

/* Where the home had got to is not known, so the refuge reads all that is kept. A window does not
 * tell when it closed, so that also gives those from before the query began. */
static void move(struct arrangement *a, const json_t *query)
{
    json_t *home = json_copy(json_object_get(query, "home"));
    json_object_set(home, "from", json_object_get(query, "inputs"));
    json_object_set_new(home, "start_at", json_string("earliest"));
    json_t *moved = json_copy((json_t *)query);
    if (spec_bool(query, "windowed") && spec_int(query, "begins") <= clock_wall())
        json_object_set_new(moved, "from_start", json_true());
    admit(a, lodging_made_id(query, true).text, moved, home);
}

static void place(struct arrangement *a, const char *name, const json_t *query)
{
    json_t *home = json_object_get(query, "home");
    const json_t *inputs = json_object_get(query, "inputs");
    const char *id = spec_string(home, "id");
    const char *missing = lodging_missing(a->stages, inputs);
    if (json_object_get(a->stages, name))
        json_array_append_new(
            a->warnings,
            json_sprintf("the stage %s hides the query of that name from 'etlctl tail'; rename the "
                         "stage, or 'etlctl query rm %s'",
                         name, name));
    if (missing) {
        json_array_append_new(a->warnings,
                              json_sprintf("the query %s does not run, as its input '%s' is gone; "
                                           "put that back, or 'etlctl query rm %s'",
                                           name, missing, name));
        return;
    }
    bool is_made = topology_is_made(id);
    bool fits = is_made ? !lodging_missing(a->stages, json_object_get(home, "from"))
                        : lodging_reads(lodging_with_id(a->stages, id), inputs);
    bool has_moved = lodging_has_moved(a->storage, query);
    if (!fits && !has_moved)
        json_array_append_new(a->warnings,
                              json_sprintf("the query %s moves to a stage of its own, and works "
                                           "its results out again from the records that are kept",
                                           name));
    if (fits && !has_moved)
        admit(a, id, json_copy((json_t *)query), is_made ? json_incref(home) : NULL);
    else
        move(a, query);
}

/* When the last of the queries ends; or CLOCK_NEVER. */
static int64_t last_end(json_t *queries)
{
    int64_t last = 0;
    const char *stream = NULL;
    json_t *query = NULL;
    json_object_foreach(queries, stream, query)
        last = MAX(last, spec_int(query, "ends") > 0 ? spec_int(query, "ends") : CLOCK_NEVER);
    return last;
}

/* A stage whose state cannot be read is started, and says why. */
static bool has_finished(const struct arrangement *a, const char *id, json_t *queries)
{
    struct storage storage = plan_storage(a->storage);
    struct inspector *in = inspect_open(&storage);
    json_t *notes = json_object();
    struct error unused;
    bool finished = inspect_state(in, id, SPACE_OPERATOR, registry_gather, notes, &unused);
    const char *stream = NULL;
    json_t *query = NULL;
    json_object_foreach(queries, stream, query) {
        const json_t *note = json_object_get(notes, stream);
        finished = finished && (spec_bool(note, "ended") || spec_string(note, "failure"));
    }
    json_decref(notes);
    inspect_close(in);
    return finished;
}

/* The stage, as a topology file would have it. */
static json_t *write_stage(const struct arrangement *a, const json_t *home)
{
    static const char *const durations[] = {"lateness", "idle"};
    const json_t *like = lodging_with_id(a->stages, spec_string(home, "like"));
    const json_t *theirs = json_object_get(json_object_get(like, "options"), "sql");
    json_t *sql = json_pack("{s{}}", "queries");
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        const json_t *source = json_object_get(home, durations[i]) ? home : theirs;
        int64_t ms = spec_int(source, durations[i]);
        if (json_is_integer(json_object_get(source, durations[i])))
            json_object_set_new(sql, durations[i],
                                ms == CLOCK_NEVER ? json_string("never")
                                                  : json_sprintf("%lldms", (long long)ms));
    }
    return json_pack("{sO? sO? so}", "from", json_object_get(home, "from"), "start_at",
                     json_object_get(home, "start_at"), "sql", sql);
}

static void make_stage(struct arrangement *a, const char *id, const json_t *home)
{
    json_t *queries = json_object_get(a->tenants, id);
    int64_t expires = last_end(queries);
    if (!a->keeps_finished && expires <= clock_wall() && has_finished(a, id, queries))
        return;
    json_t *written = write_stage(a, home);
    struct error err;
    json_t *spec = topology_append(a->stages, spec_string(a->storage, "topology"), id, written,
                                   &kinds_catalog, &err);
    if (!spec)
        json_array_append_new(a->warnings,
                              json_sprintf("the queries of %s do not run: %s", id, err.text));
    else if (expires != CLOCK_NEVER)
        json_object_set_new(spec, "expires", json_integer(expires));
    json_decref(written);
}

static json_t *arrange(struct arrangement a, const json_t *stages, const json_t *file)
{
    a.stages = without_made_stages(stages);
    a.homes = json_object();
    a.tenants = json_object();
    const char *name = NULL;
    json_t *item = NULL;
    json_object_foreach(json_object_get(file, "queries"), name, item) {
        if (!json_object_get(item, "phase") ||
            (spec_is(item, "phase", "adding") && query_file_is_locked(a.storage)))
            place(&a, name, item);
    }
    json_object_foreach(a.homes, name, item)
        make_stage(&a, name, item);
    json_object_foreach(a.stages, name, item) {
        if (spec_is(item, "kind", "sql"))
            json_object_set_new(item, "adhoc",
                                json_pack("{sO* sO* sO*}", "origin",
                                          json_object_get(file, "origin"), "serial",
                                          json_object_get(file, "serial"), "queries",
                                          json_object_get(a.tenants, spec_string(item, "id"))));
    }
    json_decref(a.homes);
    json_decref(a.tenants);
    return a.stages;
}

json_t *lodging_arrange(const json_t *stages, const json_t *storage, const json_t *file,
                        json_t *warnings)
{
    return arrange((struct arrangement){storage, .warnings = warnings}, stages, file);
}

static json_t *load(struct arrangement a, const json_t *stages, struct error *err)
{
    json_t *file = query_file_load(a.storage, err);
    json_t *arranged = file ? arrange(a, stages, file) : NULL;
    json_decref(file);
    return arranged;
}

json_t *lodging_load(const json_t *stages, const json_t *storage, json_t *warnings,
                     struct error *err)
{
    return load((struct arrangement){storage, .warnings = warnings}, stages, err);
}

json_t *lodging_load_all(const json_t *stages, const json_t *storage, struct error *err)
{
    return load((struct arrangement){storage, .keeps_finished = true}, stages, err);
}
