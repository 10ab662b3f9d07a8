#include "supervisor/gauge.h"

#include "adapters/meter.h"
#include "base/clock.h"
#include "base/histogram.h"
#include "base/spec.h"
#include "base/usage.h"

#include <stdlib.h>

/* Times here are microseconds on the steady clock. */
enum {
    SECOND = 1000000,
    GAP = METER_GAP_MS * 1000,
    WINDOW = 10 * SECOND,
    /* Values fade from the percentiles over about this time, but only as newer ones come. */
    MEMORY = WINDOW / 2,
    /* Two for each message. */
    POINTS = 2 * (WINDOW / GAP + 4),

    /* Beside the meter's amounts. */
    CPU = METER_AMOUNTS,
    AMOUNTS,
};

/* The totals at one time. Between two points they grow evenly. */
struct point {
    int64_t time;
    int64_t of[AMOUNTS];
};

struct dial {
    struct point points[POINTS]; /* a ring */
    size_t count;                /* that were ever added */
    json_t *latest;              /* the last message of the adapter that runs; or NULL */
    int64_t adapter_began, earlier_cpu;
    struct histogram latency, work;
    int64_t last_record;
};

static const struct point *point_back(const struct dial *d, size_t steps)
{
    return &d->points[(d->count - 1 - steps) % POINTS];
}

static void add_point(struct dial *d, struct point p)
{
    d->points[d->count++ % POINTS] = p;
}

void gauge_init(struct gauge *g)
{
    *g = (struct gauge){.began = clock_wall(), .dial = mem_zeroed(1, sizeof *g->dial)};
    add_point(g->dial, (struct point){.time = clock_steady_us()});
}

void gauge_free(struct gauge *g)
{
    gauge_rest(g);
    free(g->dial);
    free(g->reason);
}

void gauge_rest(struct gauge *g)
{
    json_decref(g->dial->latest);
    g->dial->latest = NULL;
    g->dial->earlier_cpu = point_back(g->dial, 0)->of[CPU];
}

static double between(const struct point *a, const struct point *b, int amount, int64_t time)
{
    double share = b->time > a->time ? (double)(time - a->time) / (double)(b->time - a->time) : 1;
    return (double)a->of[amount] + share * (double)(b->of[amount] - a->of[amount]);
}

/* The last point, moved on to `time` with the modules' use of the processor. */
static struct point point_with_cpu(const struct dial *d, int64_t time, struct usage modules)
{
    struct point p = *point_back(d, 0);
    p.time = MAX(p.time, time);
    p.of[CPU] = MAX(p.of[CPU], d->earlier_cpu + modules.cpu_ms * 1000);
    return p;
}

static void add_durations(struct dial *d, const json_t *message)
{
    if (json_array_size(json_object_get(message, "work")) == 0)
        return;
    double age = (double)MAX(spec_int(message, "time") - d->last_record, 0);
    double fading = MAX(1 - age / MEMORY, 0);
    histogram_scale(&d->latency, fading);
    histogram_scale(&d->work, fading);
    histogram_add_json(&d->latency, json_object_get(message, "latency"));
    histogram_add_json(&d->work, json_object_get(message, "work"));
    d->last_record = spec_int(message, "time");
}

void gauge_note(struct gauge *g, const json_t *message)
{
    struct dial *d = g->dial;
    struct usage adapter;
    struct point last = *point_back(d, 0);
    struct point p = point_with_cpu(d, spec_int(message, "time"),
                                    usage_below((pid_t)spec_int(message, "pid"), &adapter));
    for (size_t i = 0; i < METER_AMOUNTS; i++)
        p.of[i] += json_integer_value(json_array_get(json_object_get(message, "amounts"), i));
    /* After a silence, the records are from its end, and the times from all of it. */
    if (p.time - last.time > 2L * GAP) {
        struct point calm = last;
        calm.time = p.time - GAP;
        for (int i = METER_MODULE; i < AMOUNTS; i++)
            calm.of[i] = (int64_t)between(&last, &p, i, calm.time);
        add_point(d, calm);
    }
    add_point(d, p);
    add_durations(d, message);
    if (!d->latest)
        d->adapter_began = p.time;
    json_decref(d->latest);
    d->latest = json_incref((json_t *)message);
    g->last_success = MAX(g->last_success, spec_int(message, "last_success"));
    g->letters = p.of[METER_LETTERS];
    if (spec_string(message, "reason")) {
        free(g->reason);
        g->reason = mem_string(spec_string(message, "reason"));
    }
}

/* How fast an amount has grown in the window that ends at `end`, for each microsecond. */
static double rate_of(const struct dial *d, const struct point *end, int amount)
{
    int64_t start = MAX(end->time - WINDOW, d->adapter_began);
    const struct point *after = end;
    const struct point *before = point_back(d, 0);
    for (size_t back = 1; before->time > start && back < MIN(d->count, POINTS); back++) {
        after = before;
        before = point_back(d, back);
    }
    start = MAX(start, before->time);
    double grown = (double)end->of[amount] - between(before, after, amount, start);
    return MAX(grown, 0) / (double)MAX(end->time - start, GAP);
}

/* To three places, so that JSON shows no noise. */
static json_t *figure(double value)
{
    return json_real((double)(int64_t)(value * 1000 + 0.5) / 1000);
}

static json_t *percentiles(const struct histogram *h)
{
    if (h->total <= 0)
        return json_null();
    return json_pack("{sI sI sI}", "p50", (json_int_t)histogram_quantile(h, 0.5), "p95",
                     (json_int_t)histogram_quantile(h, 0.95), "p99",
                     (json_int_t)histogram_quantile(h, 0.99));
}

json_t *gauge_blank(void)
{
    static const char *const names[] = {
        "rate_in",         "rate_out",       "latency_ms",
        "work_ms",         "busy",           "module_seconds",
        "adapter_seconds", "commit_seconds", "cpu",
        "cpu_seconds",     "memory",         "adapter_memory",
        "in_flight",       "next_poll",      "oldest_in_flight_seconds",
    };
    json_t *figures = json_object();
    for (size_t i = 0; i < COUNT_OF(names); i++)
        json_object_set_new(figures, names[i], json_null());
    return figures;
}

/* Whether the adapter may have news that it is holding back. */
static bool is_fresh(const struct dial *d, int64_t now)
{
    return now - point_back(d, 0)->time <= 2L * GAP;
}

static void add_time_figures(const struct dial *d, int64_t now, struct usage modules, json_t *to)
{
    /* With no news, those workers that were busy still are. */
    struct point total = point_with_cpu(d, now, modules);
    if (!is_fresh(d, now))
        total.of[METER_MODULE] += spec_int(d->latest, "busy") * (now - point_back(d, 0)->time);
    const struct point *end = is_fresh(d, now) ? point_back(d, 0) : &total;
    double module = rate_of(d, end, METER_MODULE) / (double)spec_int(d->latest, "workers");
    json_object_update_new(
        to,
        json_pack("{so so s{so so so} so so so so so}", "rate_in",
                  figure(rate_of(d, end, METER_IN) * SECOND), "rate_out",
                  figure(rate_of(d, end, METER_OUT) * SECOND), "busy", "module",
                  figure(MIN(module, 1)), "adapter", figure(MIN(rate_of(d, end, METER_ADAPTER), 1)),
                  "commit", figure(MIN(rate_of(d, end, METER_COMMIT), 1)), "module_seconds",
                  figure((double)total.of[METER_MODULE] / SECOND), "adapter_seconds",
                  figure((double)total.of[METER_ADAPTER] / SECOND), "commit_seconds",
                  figure((double)total.of[METER_COMMIT] / SECOND), "cpu",
                  figure(rate_of(d, &total, CPU)), "cpu_seconds",
                  figure((double)total.of[CPU] / SECOND)));
}

static void add_figures(const struct dial *d, json_t *to)
{
    const json_t *m = d->latest;
    int64_t now = clock_steady_us();
    struct usage adapter;
    struct usage modules = usage_below((pid_t)spec_int(m, "pid"), &adapter);
    add_time_figures(d, now, modules, to);
    int64_t as_of = (is_fresh(d, now) ? spec_int(m, "time") : now) / 1000;
    json_object_update_new(
        to,
        json_pack("{so so sI sI sI ss* so*}", "latency_ms", percentiles(&d->latency), "work_ms",
                  percentiles(&d->work), "memory", (json_int_t)modules.memory, "adapter_memory",
                  (json_int_t)adapter.memory, "in_flight", spec_int(m, "in_flight"), "next_poll",
                  spec_int(m, "next_poll") ? clock_format(spec_int(m, "next_poll")).text : NULL,
                  "oldest_in_flight_seconds",
                  spec_int(m, "in_flight")
                      ? figure((double)(as_of - spec_int(m, "handed_over")) / 1000)
                      : NULL));
}

json_t *gauge_read(const struct gauge *g)
{
    const struct dial *d = g->dial;
    const int64_t *done = point_back(d, 0)->of;
    json_t *figures = gauge_blank();
    if (d->latest)
        add_figures(d, figures);
    int64_t now = clock_steady_us();
    int64_t unheard = is_fresh(d, now) ? (now - point_back(d, 0)->time) / 1000 : 0;
    int64_t oldest = spec_int(d->latest, "oldest");
    return json_pack("{sI sI s{sI sI sI sI} so so*}", "began", (json_int_t)g->began, "last_success",
                     (json_int_t)g->last_success, "done", "in", (json_int_t)done[METER_IN], "out",
                     (json_int_t)done[METER_OUT], "dropped", (json_int_t)done[METER_DROPPED],
                     "dead", (json_int_t)done[METER_LETTERS], "figures", figures, "oldest_age",
                     oldest > 0 ? json_integer(MAX(clock_wall() - unheard - oldest, 0)) : NULL);
}
