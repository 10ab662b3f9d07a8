#include "operators/sql/registry.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/text.h"

#include <stdlib.h>

#define PREFIX "q"

enum {
    FORMAT = 1,
    /* How long a removal is remembered for the sake of another host's adapter, which may be
     * standing by with the query in its spec. */
    REMOVAL_KEPT_DAYS = 90,
    DAY_MS = 86400000,
};

bool registry_gather(void *context, struct slice key, struct slice value)
{
    if (!slice_starts_with(key, SLICE_LITERAL(PREFIX)))
        return key.size == 0 || key.data[0] < PREFIX[0];
    json_t *query = value.size > 0 && value.data[0] == FORMAT
                        ? json_loadb(value.data + 1, value.size - 1, 0, NULL)
                        : NULL;
    json_object_setn_new(context, key.data + 1, key.size - 1, query ? query : json_null());
    return true;
}

/* A NULL query deletes the entry. */
static void store(struct host *h, const char *stream, const json_t *query)
{
    char *key = mem_format(PREFIX "%s", stream);
    char *text = query ? json_dumps(query, JSON_COMPACT) : NULL;
    char *value = text ? mem_format("%c%s", FORMAT, text) : NULL;
    host_put(h, NULL, SPACE_OPERATOR, slice_of(key), value ? slice_of(value) : SLICE_NONE);
    free(value);
    free(text);
    free(key);
}

static const json_t *given(const struct host *h)
{
    return json_object_get(host_spec(h), "adhoc");
}

static bool is_given(const struct host *h, const char *stream)
{
    return json_object_get(json_object_get(given(h), "queries"), stream) != NULL;
}

static bool is_from_here(const struct host *h, const json_t *query)
{
    return json_equal(json_object_get(query, "origin"), json_object_get(given(h), "origin"));
}

static bool is_obsolete(const struct host *h, const char *stream, const json_t *query)
{
    int64_t removed = spec_int(query, "removed");
    if (!is_from_here(h, query))
        return removed > 0 && (clock_wall() - removed) / DAY_MS >= REMOVAL_KEPT_DAYS;
    return !is_given(h, stream) &&
           (removed > 0 || spec_int(query, "serial") <= spec_int(given(h), "serial"));
}

/* Every query by its stream, with those that have ended or been removed. */
static json_t *read_all(struct host *h)
{
    json_t *all = json_object();
    bool ok = host_scan(h, NULL, SPACE_OPERATOR, SLICE_LITERAL(PREFIX), registry_gather, all);
    const char *stream = NULL;
    json_t *query = NULL;
    void *next = NULL;
    json_object_foreach_safe(all, next, stream, query) {
        struct error err;
        if (ok && !json_is_object(query)) {
            ok = error_set(&err, "an ad-hoc query was stored by a newer etlctl; use that version");
            host_abort(h, &err);
        } else if (ok && is_obsolete(h, stream, query)) {
            store(h, stream, NULL);
            json_object_del(all, stream);
        }
    }
    json_object_update_missing(all, json_object_get(given(h), "queries"));
    if (ok)
        return all;
    json_decref(all);
    return NULL;
}

json_t *registry_load(struct host *h)
{
    json_t *all = read_all(h);
    json_t *list = all ? json_array() : NULL;
    const char *stream = NULL;
    json_t *query = NULL;
    json_object_foreach(all, stream, query) {
        size_t at = json_array_size(list);
        while (at > 0 && spec_int(json_array_get(list, at - 1), "added") > spec_int(query, "added"))
            at--;
        if (!spec_int(query, "removed") && !spec_bool(query, "ended"))
            json_array_insert(list, at, query);
    }
    json_decref(all);
    return list;
}

/* Takes the value. */
static void note(struct host *h, const char *stream, const char *name, json_t *value)
{
    json_t *all = read_all(h);
    json_t *query = json_copy(json_object_get(all, stream));
    if (query) {
        json_object_set(query, name, value);
        store(h, stream, query);
    }
    json_decref(query);
    json_decref(value);
    json_decref(all);
}

void registry_note_failure(struct host *h, const char *stream, const char *reason)
{
    char *masked = log_mask(reason);
    note(h, stream, "failure", text_json(slice_of(masked)));
    free(masked);
}

void registry_note_end(struct host *h, const char *stream)
{
    note(h, stream, "ended", json_true());
}

static void withdraw(struct host *h, const char *stream, const json_t *query)
{
    json_t *removal = json_pack("{sO? sI}", "origin", json_object_get(query, "origin"), "removed",
                                (json_int_t)clock_wall());
    store(h, stream, is_obsolete(h, stream, removal) ? NULL : removal);
    json_decref(removal);
}

json_t *registry_amend(struct host *h, const json_t *request)
{
    const json_t *added = json_object_get(request, "add");
    const json_t *query = added ? added : json_object_get(request, "remove");
    const char *stream = spec_string(query, "stream");
    if (!stream)
        return json_pack("{ss}", "error",
                         "the running topology is older than this command; restart it");
    json_t *all = read_all(h);
    if (!all)
        return json_pack("{ss}", "error", "its state cannot be read; see 'etlctl logs'");
    const json_t *known = json_object_get(all, stream);
    if (added)
        store(h, stream, known ? known : added);
    else
        withdraw(h, stream, query);
    json_decref(all);
    return json_object();
}
