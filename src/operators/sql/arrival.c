#include "operators/sql/arrival.h"

#include "base/clock.h"
#include "base/spec.h"

#include <stdlib.h>

#define NOT_JSON "the record is not JSON; print JSON, or set 'format: csv' on a source of tables"

struct arrival {
    const struct arrivals *all;
    struct ticket *ticket;
    const struct group *group;
    size_t asked; /* queries that were given the record */
    json_t *failed;
    char *reason;                            /* that of the first to fail */
    size_t last_row;                         /* the statement that gave it */
    size_t last_fail;                        /* likewise */
    const struct group *kept_by, *failed_by; /* the last to do so */
    bool is_partial; /* a query gave rows or kept the record, and failed too */
};

static bool is_listed(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (strcmp(json_string_value(json_array_get(names, i)), name) == 0)
            return true;
    return false;
}

static bool wants(const struct arrival *a, const struct tenant *m)
{
    const struct ticket *t = a->ticket;
    if (m->is_gone || (t->queries && !is_listed(t->queries, m->target.name)))
        return false;
    return t->record.input < 0 ||
           (t->record.time < m->ends && (t->record.time >= m->begins || m->query->size > 0));
}

/* Says whether any query of the group wants the record. */
static bool choose(struct arrival *a, const struct group *g)
{
    size_t before = a->asked;
    a->group = g;
    size_t sure = a->ticket->queries ? 0 : g->lineup->standing;
    memset(g->wanted, true, sure);
    a->asked += sure;
    for (size_t i = sure; i < g->lineup->count; i++) {
        struct tenant *m = g->lineup->tenants[i];
        g->wanted[i] = wants(a, m);
        m->given += g->wanted[i];
        a->asked += g->wanted[i];
    }
    return a->asked > before;
}

static void fail(struct arrival *a, struct tenant *m, const char *reason)
{
    if (!a->failed) {
        a->failed = json_array();
        a->reason =
            m->target.is_main ? mem_string(reason) : mem_format("%s: %s", m->target.name, reason);
    }
    if (!is_listed(a->failed, m->target.name))
        json_array_append_new(a->failed, json_string(m->target.name));
    a->is_partial |= a->kept_by == a->group;
    a->failed_by = a->group;
    crew_blame(a->all->crew, m, reason);
}

static void fail_all(struct arrival *a, const char *reason)
{
    for (size_t i = 0; i < a->group->lineup->count; i++)
        if (a->group->wanted[i])
            fail(a, a->group->lineup->tenants[i], reason);
}

static bool on_row(void *context, size_t statement, struct slice row)
{
    struct arrival *a = context;
    const struct tenant *m = a->group->lineup->tenants[statement];
    struct output o = {.index = m->output, .value = row};
    if (m->target.stream)
        o = (struct output){m->output, row, .label = buf_slice(&m->label), .has_key = true};
    host_emit(a->all->crew->host, a->ticket, &o);
    a->is_partial |= statement == a->last_fail;
    a->last_row = statement;
    return true;
}

static bool on_mishap(void *context, const struct mishap *m)
{
    struct arrival *a = context;
    fail(a, a->group->lineup->tenants[m->statement], m->reason);
    a->is_partial |= m->statement == a->last_row;
    a->last_fail = m->statement;
    return true;
}

static void run_queries(struct arrival *a, const struct tap *tap, int64_t stored)
{
    struct program *p = tap->group->lineup->program;
    struct value extras[EXTRAS] = {[EXTRA_PROCTIME] = value_of(TYPE_TIMESTAMPTZ, stored * 1000)};
    struct audience audience = {tap->group->wanted, on_row, on_mishap, NULL, a};
    struct error err;
    a->last_row = a->last_fail = SIZE_MAX;
    int added = program_add(p, tap->stream, a->ticket->record.value, extras, &err);
    if (added == 0)
        fail_all(a, NOT_JSON);
    else if (added < 0 || !program_run(p, extras, &audience, &err))
        host_abort(a->all->crew->host, &err);
}

/* A query that failed a record may since have moved into the windows of one that took it. */
static bool check_sharers(const struct arrival *a, struct error *err)
{
    const struct lineup *l = a->group->lineup;
    for (size_t i = 0; a->ticket->queries && i < l->count; i++)
        if (!is_listed(a->ticket->queries, l->tenants[i]->target.name))
            return error_set(err,
                             "it shares its windows with %s, which may have put the record there "
                             "already; drop this letter",
                             l->tenants[i]->target.name);
    return true;
}

static void keep(struct arrival *a, const struct tap *tap, const struct intake *in,
                 const struct record *r)
{
    struct windows *w = tap->group->windows;
    int64_t time = r->time;
    struct error err;
    if ((tap->time && !timeline_read(in->found[tap->field], tap->time, &time, &err)) ||
        !check_sharers(a, &err)) {
        fail_all(a, err.text);
        return;
    }
    enum placement placed = windows_add(w, tap->stream, r, time, a->all->now);
    if (placed == PLACED) {
        host_keep(a->ticket);
        a->is_partial |= a->failed_by == a->group;
        a->kept_by = a->group;
    }
    if (placed != PLACED_LATE || a->all->drops_late)
        return;
    error_set(&err,
              "the record is late: its time is %s, and windows that end by %s have closed; raise "
              "'lateness', or set 'late: drop'",
              clock_format(time).text, clock_format(w->open - w->line.slide + w->line.size).text);
    fail_all(a, err.text);
}

static void write_letter(struct arrival *a)
{
    const struct ticket *t = a->ticket;
    bool failed_all = json_array_size(a->failed) == a->asked && !t->queries;
    host_condemn(a->all->crew->host, a->ticket,
                 &(struct condemned){a->reason, t->record.key, t->record.value, t->from,
                                     failed_all ? NULL : a->failed, !a->is_partial});
    json_decref(a->failed);
    free(a->reason);
}

/* For a letter that nothing can try again. It stays, with its queries. */
static void send_back(struct host *host, struct ticket *t, const char *reason)
{
    host_condemn(
        host, t,
        &(struct condemned){reason, t->record.key, t->record.value, t->from, t->queries, true});
    host_finish(host, t);
}

void arrival_take(const struct arrivals *all, struct ticket *t)
{
    struct host *host = all->crew->host;
    const struct intake *in = crew_intake(all->crew, t->from);
    if (!in) {
        send_back(host, t, "the stage no longer reads its input");
        return;
    }
    struct arrival a = {.all = all, .ticket = t};
    struct record r = t->record;
    if (r.input < 0)
        r.time = all->now;
    bool is_json = !in->times || fields_read(in->times, r.value, in->found);
    for (const struct tap *tap = in->taps; tap < in->taps + in->count; tap++) {
        if (!choose(&a, tap->group))
            continue;
        if (!is_json)
            fail_all(&a, NOT_JSON);
        else if (tap->group->windows)
            keep(&a, tap, in, &r);
        else
            run_queries(&a, tap, r.time);
    }
    if (a.failed)
        write_letter(&a);
    if (t->queries && a.asked == 0)
        send_back(host, t, "the stage no longer has the queries that it failed");
    else
        host_finish(host, t);
}
