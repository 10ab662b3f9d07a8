#include "operators/sql/closing.h"

#include "base/clock.h"
#include "base/spec.h"

#include <stdlib.h>

enum {
    /* So that the loop has its turn among many small windows. */
    STEPS_A_CALL = 4096
};

bool closing_open(struct closing *c, struct crew *crew)
{
    *c = (struct closing){.crew = crew};
    return outbox_open(&c->outbox, crew);
}

static struct parcel *end_job(struct closing *c)
{
    struct parcel *end = parcel_new(PARCEL_END, c->job);
    for (size_t i = 0; i < c->stream_count; i++)
        reading_free(&c->readings[i]);
    free(c->readings);
    c->readings = NULL;
    c->job = NULL;
    return end;
}

void closing_close(struct closing *c)
{
    runner_stop(c->runner);
    if (c->job)
        parcel_free(end_job(c));
    outbox_free(&c->outbox);
    buf_free(&c->found);
    buf_free(&c->scratch);
}

static struct group *next_closed(const struct closing *c)
{
    for (size_t i = 0; i < c->crew->group_count; i++) {
        struct group *g = &c->crew->groups[(c->turn + i) % c->crew->group_count];
        if (g->windows && windows_has_closed(g->windows))
            return g;
    }
    return NULL;
}

static bool start_runner(struct closing *c)
{
    struct host *h = c->crew->host;
    struct error err;
    int64_t max_record = spec_int(json_object_get(host_spec(h), "options"), "max_record");
    if (!c->runner && !(c->runner = runner_start(h, (size_t)max_record, &err)))
        host_abort(h, &err);
    return c->runner != NULL;
}

static bool begin_job(struct closing *c, struct group *g)
{
    struct windows *w = g->windows;
    struct job *job = job_new(g->lineup, w->id, w->due, w->due + w->line.size);
    job->is_alone = c->crew->set_count == 1;
    bool is_whole = windows_is_whole(w, job->start);
    bool is_wanted = false;
    for (size_t i = 0; i < g->lineup->count; i++) {
        const struct tenant *m = g->lineup->tenants[i];
        job->wanted[i] = is_whole && !m->is_gone && w->stored < m->ends &&
                         (m->begins == 0 || clock_wall() >= m->begins);
        is_wanted |= job->wanted[i];
    }
    c->job = job;
    c->jobs++;
    c->turn = (size_t)(g - c->crew->groups) + 1;
    c->stream = 0;
    c->stream_count = is_wanted ? w->mark.count : 0;
    c->readings = mem_zeroed(c->stream_count, sizeof *c->readings);
    for (size_t i = 0; i < c->stream_count; i++)
        reading_begin(&c->readings[i], &w->panes[i], job->start, job->end);
    return windows_begin(w);
}

static bool send_chunk(void *context, struct chunk_place place, struct slice chunk)
{
    struct closing *c = context;
    struct parcel *p = parcel_new(PARCEL_CHUNK, c->job);
    p->place = place;
    buf_add(&p->bytes, chunk);
    runner_send(c->runner, p);
    return runner_has_room(c->runner);
}

/* Says whether there may be more to send. */
static bool send_some(struct closing *c)
{
    struct group *g = c->job ? crew_group(c->crew, c->job->set) : next_closed(c);
    if (!c->job && (!g || !start_runner(c)))
        return false;
    if (!runner_has_room(c->runner) || (!c->job && !begin_job(c, g)))
        return false;
    for (; g && c->stream < c->stream_count; c->stream++)
        if (!reading_continue(&c->readings[c->stream], &g->windows->panes[c->stream], send_chunk,
                              c))
            return true;
    runner_send(c->runner, end_job(c));
    return true;
}

static bool find_record(struct closing *c, const struct parcel *p, struct windows *w,
                        struct kept *record)
{
    struct error err;
    if (!c->records.data || memcmp(&c->found_at, &p->place, sizeof p->place) != 0) {
        c->found_at = p->place;
        c->records = SLICE_NONE;
        if (!panes_find(&w->panes[p->place.stream], p->place, &c->found))
            return false;
        if (!chunk_unpack(buf_slice(&c->found), &c->scratch, &c->records, &err)) {
            host_abort(c->crew->host, &err);
            return false;
        }
    }
    struct unpacker u = {.rest = c->records};
    for (size_t number = 0; chunk_next(&u, record);)
        if (record->first <= p->job->start && number++ == p->number)
            return true;
    return false;
}

static void add_letter(struct closing *c, const struct parcel *p, struct windows *w)
{
    struct tenant *m = p->tenant;
    struct kept record = {.value = buf_slice(&p->bytes)};
    bool has_record = p->number != SIZE_MAX;
    if (has_record && !find_record(c, p, w, &record))
        return;
    char *reason =
        mem_format("%s%s%s, in the window from %s", m->target.is_main ? "" : m->target.name,
                   m->target.is_main ? "" : ": ", p->reason, clock_format(p->job->start).text);
    const char *from = has_record ? m->query->streams[p->place.stream].input : NULL;
    outbox_add_letter(&c->outbox, &m->target,
                      &(struct condemned){reason, record.key, record.value, .from = from});
    crew_blame(c->crew, m, p->reason);
    free(reason);
}

static void finish_job(struct closing *c, const struct job *job, struct windows *w)
{
    /* A query that was dismissed on the way has given only a part of its rows. */
    if (c->crew->is_outdated && !crew_update(c->crew))
        return;
    w = w && crew_group(c->crew, job->set) ? w : NULL;
    outbox_seal(&c->outbox, w != NULL);
    if (w)
        windows_finish(w, job->start);
    c->records = SLICE_NONE;
    c->jobs--;
    c->has_finished_any = true;
}

/* Says whether there was a parcel. */
static bool receive_one(struct closing *c)
{
    outbox_drain(&c->outbox);
    struct parcel *p = c->runner && !c->outbox.is_draining && host_may_emit(c->crew->host)
                           ? runner_receive(c->runner)
                           : NULL;
    if (!p)
        return false;
    const struct group *g = crew_group(c->crew, p->job->set);
    struct windows *w = g ? g->windows : NULL;
    bool is_wanted = w && p->tenant && !p->tenant->is_gone;
    struct error err;
    if (p->kind == PARCEL_END) {
        finish_job(c, p->job, w);
    } else if (p->kind == PARCEL_BROKEN) {
        error_set(&err, "cannot evaluate a window: %s", p->reason);
        host_abort(c->crew->host, &err);
    } else if (is_wanted && p->kind == PARCEL_ROWS) {
        outbox_add_rows(&c->outbox, &p->tenant->target, buf_slice(&p->bytes));
    } else if (is_wanted && p->kind == PARCEL_MISHAP) {
        add_letter(c, p, w);
    } else if (is_wanted) {
        crew_dismiss(c->crew, p->tenant, p->reason);
    }
    parcel_free(p);
    return true;
}

void closing_work(struct closing *c)
{
    for (int step = 0; step < STEPS_A_CALL; step++) {
        if (!host_may_emit(c->crew->host))
            return;
        bool sent = send_some(c);
        if (!receive_one(c) && !sent)
            return;
    }
    host_wake(c->crew->host, 0);
}

bool closing_is_behind(const struct closing *c)
{
    return next_closed(c) != NULL;
}

bool closing_is_idle(const struct closing *c)
{
    return c->jobs == 0 && !c->outbox.is_draining && !closing_is_behind(c);
}
