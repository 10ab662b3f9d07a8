#include "operators/sql/evaluation.h"

#include "base/units.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

enum {
    /* The processor time for which an ad-hoc query may hold a window up. */
    GRACE_MS = 5000,
    RECORDS_A_MS = 50,
    /* A larger window's memory is given back, so that groups do not each keep their most. */
    SMALL_WINDOW = 4096,
};

/* Says which chunk the records of a source came in, from one of them on. */
struct origin {
    size_t first;
    struct chunk_place place;
};

struct source {
    struct buf origins;
    size_t records;
};

struct evaluation {
    size_t max_record;
    const atomic_bool *stopping;
    parcel_sender *send;
    void *context;

    struct job *job;
    struct source *sources;
    size_t source_count, records;
    struct buf scratch;
    struct parcel *rows;
    size_t timed; /* the statement whose time is being taken */
    int64_t deadline;
};

struct evaluation *evaluation_new(size_t max_record, const atomic_bool *stopping,
                                  parcel_sender *send, void *context)
{
    struct evaluation *e = mem_zeroed(1, sizeof *e);
    *e = (struct evaluation){max_record, stopping, send, context, .job = NULL};
    return e;
}

void evaluation_free(struct evaluation *e)
{
    for (size_t i = 0; i < e->source_count; i++)
        buf_free(&e->sources[i].origins);
    free(e->sources);
    buf_free(&e->scratch);
    free(e);
}

static void send_reason(struct evaluation *e, enum parcel_kind kind, struct tenant *m,
                        const char *reason)
{
    struct parcel *p = parcel_new(kind, e->job);
    p->tenant = m;
    p->reason = mem_string(reason);
    e->send(e->context, p);
}

static void set_window(const struct job *job, struct value extras[EXTRAS])
{
    extras[EXTRA_PROCTIME] = VALUE_NULL;
    extras[EXTRA_WINDOW_START] = value_of(TYPE_TIMESTAMPTZ, job->start * 1000);
    extras[EXTRA_WINDOW_END] = value_of(TYPE_TIMESTAMPTZ, job->end * 1000);
}

static struct source *source_at(struct evaluation *e, size_t index)
{
    if (index >= e->source_count)
        e->sources = mem_resize(e->sources, index + 1, sizeof *e->sources);
    while (index >= e->source_count)
        e->sources[e->source_count++] = (struct source){0};
    return &e->sources[index];
}

static bool add_chunk(struct evaluation *e, const struct parcel *p, struct error *err)
{
    struct unpacker u = {0};
    if (!chunk_unpack(buf_slice(&p->bytes), &e->scratch, &u.rest, err))
        return false;
    size_t stream = (size_t)p->place.stream;
    struct source *s = source_at(e, stream);
    struct origin origin = {s->records, p->place};
    buf_add(&s->origins, (struct slice){(const char *)&origin, sizeof origin});
    struct value extras[EXTRAS];
    set_window(e->job, extras);
    for (struct kept k; chunk_next(&u, &k);) {
        if (k.first > e->job->start)
            continue;
        extras[EXTRA_PROCTIME] = value_of(TYPE_TIMESTAMPTZ, k.stored * 1000);
        int added = program_add(e->job->lineup->program, stream, k.value, extras, err);
        if (added <= 0)
            return added == 0 &&
                   error_set(err, "an open window is damaged; restore the state from a backup");
        s->records++;
        e->records++;
    }
    return true;
}

static void send_rows(struct evaluation *e)
{
    if (e->rows)
        e->send(e->context, e->rows);
    e->rows = NULL;
}

static bool on_row(void *context, size_t statement, struct slice row)
{
    struct evaluation *e = context;
    struct tenant *m = e->job->lineup->tenants[statement];
    if (e->rows && (e->rows->tenant != m || e->rows->bytes.size + row.size > CHUNK_SIZE))
        send_rows(e);
    if (!e->rows) {
        e->rows = parcel_new(PARCEL_ROWS, e->job);
        e->rows->tenant = m;
    }
    pack_u64(&e->rows->bytes, row.size);
    pack_slice(&e->rows->bytes, (struct slice){row.data, MIN(row.size, e->max_record)});
    return !*e->stopping;
}

static const struct origin *origin_of(const struct source *s, size_t number)
{
    const struct origin *origins = (const void *)s->origins.data;
    size_t low = 0;
    for (size_t high = s->origins.size / sizeof *origins; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(origins[middle].first <= number ? &low : &high) = middle;
    }
    return &origins[low];
}

static bool on_mishap(void *context, const struct mishap *m)
{
    struct evaluation *e = context;
    struct parcel *p = parcel_new(PARCEL_MISHAP, e->job);
    p->tenant = e->job->lineup->tenants[m->statement];
    p->reason = mem_string(m->reason);
    p->number = SIZE_MAX;
    if (m->has_record) {
        const struct origin *origin = origin_of(&e->sources[m->source], m->number);
        p->place = origin->place;
        p->number = m->number - origin->first;
    } else {
        buf_add(&p->bytes, (struct slice){m->row.data, MIN(m->row.size, e->max_record)});
    }
    e->send(e->context, p);
    return !*e->stopping;
}

static int64_t processor_time(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool goes_on(void *context, size_t statement)
{
    struct evaluation *e = context;
    struct tenant *m = e->job->lineup->tenants[statement];
    if (*e->stopping || m->is_gone || !m->target.stream)
        return !*e->stopping && !m->is_gone;
    int64_t allowed = GRACE_MS + (int64_t)(e->records / RECORDS_A_MS);
    if (e->timed != statement)
        e->deadline = processor_time() + allowed;
    e->timed = statement;
    if (processor_time() < e->deadline)
        return true;
    char *reason = mem_format("one window took it over %s; give its joins equal keys, or run it as "
                              "a stage of the topology",
                              units_duration(allowed).text);
    send_reason(e, PARCEL_OVERRUN, m, reason);
    free(reason);
    return false;
}

static bool run_job(struct evaluation *e, struct error *err)
{
    struct program *program = e->job->lineup->program;
    struct value parameters[EXTRAS];
    set_window(e->job, parameters);
    e->timed = SIZE_MAX;
    struct audience audience = {e->job->wanted, on_row, on_mishap, goes_on, e};
    bool ok = e->records == 0 || program_run(program, parameters, &audience, err);
    send_rows(e);
    if (e->records > SMALL_WINDOW && !e->job->is_alone)
        program_clear(program);
    for (size_t i = 0; i < e->source_count; i++) {
        buf_reset(&e->sources[i].origins, KIB(4));
        e->sources[i].records = 0;
    }
    e->records = 0;
    return ok;
}

void evaluation_take(struct evaluation *e, struct parcel *p)
{
    struct error err;
    e->job = p->job;
    if (!(p->kind == PARCEL_END ? run_job(e, &err) : add_chunk(e, p, &err)))
        send_reason(e, PARCEL_BROKEN, NULL, err.text);
    if (p->kind == PARCEL_END)
        e->send(e->context, p);
    else
        parcel_free(p);
}
