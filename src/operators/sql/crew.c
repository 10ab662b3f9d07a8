#include "operators/sql/crew.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/spec.h"
#include "operators/sql/inputs.h"
#include "operators/sql/registry.h"

#include <stdlib.h>

enum {
    /* An ad-hoc query that fails on most records would bury the stage's own dead letters. */
    MOST_LETTERS = 1000
};

static const json_t *own_options(const struct crew *c)
{
    return json_object_get(json_object_get(host_spec(c->host), "options"), "sql");
}

static struct tenant *enlist(struct crew *c, struct target target, const char *text,
                             struct error *err)
{
    struct sql_error why;
    struct query *q = query_parse(text, c->names, &why);
    if (!q) {
        *err = why.error;
        return NULL;
    }
    struct tenant *m = tenant_new(target, q);
    const char *output = target.stream ? REGISTRY_OUTPUT : target.name;
    m->output = target.is_main ? 0 : host_output(c->host, slice_of(output));
    c->tenants = mem_resize(c->tenants, c->tenant_count + 1, sizeof(struct tenant *));
    c->tenants[c->tenant_count++] = m;
    return m;
}

static const json_t *entry_of(const struct crew *c, const char *stream)
{
    size_t i = 0;
    const json_t *entry = NULL;
    json_array_foreach(c->registry, i, entry) {
        if (spec_is(entry, "stream", stream))
            return spec_string(entry, "failure") ? NULL : entry;
    }
    return NULL;
}

bool crew_knows(const struct crew *c, const char *stream)
{
    return entry_of(c, stream) != NULL;
}

static int64_t end_of(const json_t *entry)
{
    return spec_int(entry, "ends") > 0 ? spec_int(entry, "ends") : CLOCK_NEVER;
}

static bool is_enlisted(const struct crew *c, const json_t *entry)
{
    for (size_t i = 0; i < c->tenant_count; i++)
        if (c->tenants[i]->target.stream && spec_is(entry, "stream", c->tenants[i]->target.stream))
            return true;
    return false;
}

static void update_tenants(struct crew *c)
{
    size_t staying = 0;
    for (size_t i = 0; i < c->tenant_count; i++) {
        struct tenant *m = c->tenants[i];
        if (m->target.stream && !crew_knows(c, m->target.stream))
            m->is_gone = true;
        if (!m->is_gone && m->ends <= c->ended_by)
            registry_note_end(c->host, m->target.stream);
        if (m->is_gone || m->ends <= c->ended_by)
            tenant_release(m);
        else
            c->tenants[staying++] = m;
    }
    c->tenant_count = staying;
    size_t i = 0;
    const json_t *entry = NULL;
    json_array_foreach(c->registry, i, entry) {
        if (spec_string(entry, "failure") || end_of(entry) <= c->ended_by || is_enlisted(c, entry))
            continue;
        struct target target = {spec_string(entry, "name"), spec_string(entry, "stream"), false};
        struct error err;
        struct tenant *m = enlist(c, target, spec_string(entry, "sql"), &err);
        if (!m) {
            registry_note_failure(c->host, target.stream, err.text);
            continue;
        }
        m->from_start = spec_bool(entry, "from_start");
        m->begins = m->from_start ? 0 : spec_int(entry, "begins");
        m->ends = end_of(entry);
    }
}

/* The records that came before an ad-hoc query are not read, so their windows would be wrong. */
static void skip_the_past(struct crew *c, struct windows *w, const struct query *q)
{
    for (const struct stream *s = q->streams; s < q->streams + q->stream_count; s++) {
        int64_t latest = FAR_PAST;
        struct error err;
        if (!inputs_latest(c->host, s->input, s->time, &latest, &err))
            log_say(LOG_WARN, host_name(c->host), "a new query's first window may be partial: %s",
                    err.text);
        else if (latest > FAR_PAST)
            windows_skip_to(w, latest);
    }
}

static bool has_tenants(const struct lineup *l, struct tenant *const *tenants, size_t count)
{
    return l && l->count == count &&
           memcmp(l->tenants, tenants, count * sizeof(struct tenant *)) == 0;
}

static bool is_alike(const struct tenant *a, const struct tenant *b)
{
    return slice_equal(buf_slice(&a->signature), buf_slice(&b->signature));
}

/* `g` is zeroed, or the group as it has been. */
static bool form_group(struct crew *c, struct group *g, struct tenant *const *tenants, size_t count)
{
    const struct tenant *first = tenants[0];
    bool has_windows = first->query->size > 0;
    if (!has_tenants(g->lineup, tenants, count)) {
        lineup_release(g->lineup);
        size_t memory = (size_t)spec_int(own_options(c), "memory");
        g->lineup = lineup_new(tenants, count,
                               (struct program_limits){memory, has_windows ? c->folder : NULL});
        g->wanted = mem_resize(g->wanted, count, sizeof *g->wanted);
    }
    if (!has_windows || g->windows)
        return true;
    if (!(g->windows = windows_open(c->host, first->query)))
        return false;
    if (g->windows->is_new && first->target.stream && !first->from_start &&
        first->ends > clock_wall())
        skip_the_past(c, g->windows, first->query);
    windows_save(g->windows);
    return true;
}

static void free_group(struct group *g)
{
    lineup_release(g->lineup);
    windows_free(g->windows);
    free(g->wanted);
}

static struct group take_group(struct group *groups, size_t count, const struct tenant *m)
{
    struct group found = {0};
    for (size_t i = 0; i < count && !found.lineup; i++) {
        if (groups[i].lineup && is_alike(groups[i].lineup->tenants[0], m)) {
            found = groups[i];
            groups[i] = (struct group){0};
        }
    }
    return found;
}

static bool update_groups(struct crew *c)
{
    struct group *old = c->groups;
    size_t old_count = c->group_count;
    c->groups = mem_zeroed(c->tenant_count, sizeof *c->groups);
    c->group_count = 0;
    struct tenant **alike = mem_zeroed(c->tenant_count, sizeof(struct tenant *));
    bool *placed = mem_zeroed(c->tenant_count, sizeof *placed);
    bool ok = true;
    for (size_t i = 0; ok && i < c->tenant_count; i++) {
        size_t count = 0;
        for (size_t k = i; k < c->tenant_count; k++) {
            if (!placed[k] && is_alike(c->tenants[i], c->tenants[k])) {
                alike[count++] = c->tenants[k];
                placed[k] = true;
            }
        }
        if (count > 0) {
            struct group *g = &c->groups[c->group_count++];
            *g = take_group(old, old_count, alike[0]);
            ok = form_group(c, g, alike, count);
        }
    }
    for (size_t i = 0; i < old_count; i++) {
        if (ok && old[i].windows)
            host_put(c->host, NULL, SPACE_OPERATOR, buf_slice(&old[i].windows->key), SLICE_NONE);
        free_group(&old[i]);
    }
    free(old);
    free(alike);
    free(placed);
    return ok;
}

static void clear_intake(struct intake *in)
{
    free(in->taps);
    free(in->found);
    if (in->times)
        fields_free(in->times);
    in->taps = NULL;
    in->found = NULL;
    in->times = NULL;
    in->count = 0;
}

static void add_taps(struct intake *in, struct group *g)
{
    const struct query *q = g->lineup->tenants[0]->query;
    for (size_t i = 0; i < q->stream_count; i++) {
        if (strcmp(q->streams[i].input, in->name) == 0) {
            in->taps = mem_resize(in->taps, in->count + 1, sizeof *in->taps);
            in->taps[in->count++] = (struct tap){g, i, q->streams[i].time, 0};
        }
    }
}

static void update_intake(struct crew *c, struct intake *in)
{
    clear_intake(in);
    for (size_t i = 0; i < c->group_count; i++)
        add_taps(in, &c->groups[i]);
    const char **paths = mem_zeroed(in->count, sizeof *paths);
    size_t count = 0;
    bool has_windows = false;
    for (size_t i = 0; i < in->count; i++) {
        struct tap *t = &in->taps[i];
        has_windows |= t->group->windows != NULL;
        while (t->time && t->field < count && strcmp(paths[t->field], t->time) != 0)
            t->field++;
        if (t->time && t->field == count)
            paths[count++] = t->time;
    }
    in->times = has_windows ? fields_new(paths, count) : NULL;
    in->found = mem_zeroed(count, sizeof *in->found);
    free(paths);
}

bool crew_update(struct crew *c)
{
    c->is_outdated = false;
    json_decref(c->registry);
    if (!(c->registry = registry_load(c->host)))
        return false;
    update_tenants(c);
    bool ok = update_groups(c);
    c->sets = mem_resize(c->sets, c->group_count + 1, sizeof(struct windows *));
    c->set_count = 0;
    for (size_t i = 0; i < c->group_count; i++)
        if (c->groups[i].windows)
            c->sets[c->set_count++] = c->groups[i].windows;
    for (struct intake *in = c->intakes; in->name; in++)
        update_intake(c, in);
    return ok;
}

bool crew_open(struct crew *c, struct host *h, struct error *err)
{
    *c = (struct crew){h, inputs_names(json_object_get(host_spec(h), "options")),
                       .folder = host_path(h, "."), .is_outdated = true};
    size_t count = 0;
    while (c->names[count])
        count++;
    c->intakes = mem_zeroed(count + 1, sizeof *c->intakes);
    for (size_t i = 0; i < count; i++)
        c->intakes[i].name = c->names[i];
    const char *sole = spec_string(own_options(c), "query");
    if (sole && !enlist(c, (struct target){host_name(h), NULL, true}, sole, err))
        return false;
    const char *name = NULL;
    json_t *text = NULL;
    json_object_foreach(json_object_get(own_options(c), "queries"), name, text) {
        if (!enlist(c, (struct target){name, NULL, false}, json_string_value(text), err))
            return error_wrap(err, "query %s", name);
    }
    return true;
}

void crew_close(struct crew *c)
{
    for (struct intake *in = c->intakes; in->name; in++)
        clear_intake(in);
    for (size_t i = 0; i < c->group_count; i++)
        free_group(&c->groups[i]);
    for (size_t i = 0; i < c->tenant_count; i++)
        tenant_release(c->tenants[i]);
    json_decref(c->registry);
    free(c->groups);
    free(c->sets);
    free(c->tenants);
    free(c->intakes);
    free(c->names);
    free(c->folder);
}

struct intake *crew_intake(const struct crew *c, const char *name)
{
    for (struct intake *in = c->intakes; name && in->name; in++)
        if (strcmp(in->name, name) == 0)
            return in;
    return NULL;
}

struct group *crew_group(const struct crew *c, int64_t set)
{
    for (struct group *g = c->groups; g < c->groups + c->group_count; g++)
        if (g->windows && g->windows->id == set)
            return g;
    return NULL;
}

int64_t crew_next_end(const struct crew *c)
{
    int64_t next = CLOCK_NEVER;
    for (size_t i = 0; i < c->tenant_count; i++)
        next = MIN(next, c->tenants[i]->ends);
    return next;
}

void crew_dismiss(struct crew *c, struct tenant *m, const char *reason)
{
    if (atomic_exchange(&m->is_gone, true))
        return;
    log_say(LOG_WARN, host_name(c->host), "the query %s has been stopped: %s", m->target.name,
            reason);
    registry_note_failure(c->host, m->target.stream, reason);
    c->is_outdated = true;
    host_wake(c->host, 0);
}

void crew_blame(struct crew *c, struct tenant *m, const char *reason)
{
    if (++m->failed < MOST_LETTERS || m->failed <= m->given / 2 || !m->target.stream)
        return;
    char *text = mem_format("it fails on most records, such as: %s", reason);
    crew_dismiss(c, m, text);
    free(text);
}
