#include "dashboard/history.h"

#include <math.h>
#include <stdlib.h>

enum {
    POINTS = 300
};

static const struct {
    const char *name;
    int64_t step;
} spans[] = {{"10m", 2000}, {"2h", 24000}, {"24h", 288000}};

static const struct {
    const char *name, *field, *part;
} figures[] = {
    {"rate_in", "rate_in", NULL},
    {"rate_out", "rate_out", NULL},
    {"lag", "lag", NULL},
    {"lag_seconds", "lag_seconds", NULL},
    {"latency_p50_ms", "latency_ms", "p50"},
    {"latency_p99_ms", "latency_ms", "p99"},
    {"busy_module", "busy", "module"},
    {"busy_adapter", "busy", "adapter"},
    {"cpu", "cpu", NULL},
    {"memory", "memory", NULL},
};

struct point {
    int64_t time;                   /* at which its step begins */
    float means[COUNT_OF(figures)]; /* NaN if no report had the figure */
};

struct ring {
    struct point points[POINTS];
    uint64_t count;                 /* of all that there have been */
    int reports[COUNT_OF(figures)]; /* that make up the newest point */
};

struct past {
    struct ring rings[COUNT_OF(spans)];
};

static struct point *point_for(struct ring *r, int64_t time)
{
    if (r->count > 0 && r->points[(r->count - 1) % POINTS].time == time)
        return &r->points[(r->count - 1) % POINTS];
    struct point *p = &r->points[r->count++ % POINTS];
    p->time = time;
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        p->means[i] = NAN;
        r->reports[i] = 0;
    }
    return p;
}

static void add_row(struct ring *r, int64_t time, const json_t *row)
{
    struct point *p = point_for(r, time);
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        const json_t *value = json_object_get(row, figures[i].field);
        if (figures[i].part)
            value = json_object_get(value, figures[i].part);
        if (!json_is_number(value))
            continue;
        double mean = r->reports[i]++ ? p->means[i] : 0;
        p->means[i] = (float)(mean + (json_number_value(value) - mean) / r->reports[i]);
    }
}

static void forget_removed(struct history *h, const json_t *rows)
{
    struct slice key;
    for (size_t cursor = 0; map_next(&h->stages, &cursor, &key);) {
        char *name = slice_string(key);
        if (!json_object_get(rows, name)) {
            map_remove(&h->stages, slice_of(name));
            cursor = 0; /* that may have moved the others */
        }
        free(name);
    }
}

void history_add(struct history *h, const json_t *rows, int64_t now)
{
    const char *name = NULL;
    json_t *row = NULL;
    json_object_foreach((json_t *)rows, name, row) {
        struct past *past = map_add(&h->stages, slice_of(name), sizeof *past);
        for (size_t i = 0; i < COUNT_OF(spans); i++)
            add_row(&past->rings[i], now - now % spans[i].step, row);
    }
    if (h->stages.count > json_object_size(rows))
        forget_removed(h, rows);
}

static json_t *describe_ring(const struct ring *r, int64_t step, int64_t now)
{
    json_t *times = json_array();
    json_t *result = json_pack("{sI sI sI so}", "now", (json_int_t)now, "span",
                               (json_int_t)step * POINTS, "step", (json_int_t)step, "time", times);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_object_set_new(result, figures[i].name, json_array());
    for (uint64_t n = r->count - MIN(r->count, POINTS); n < r->count; n++) {
        const struct point *p = &r->points[n % POINTS];
        if (p->time < now - step * POINTS || p->time > now)
            continue;
        json_array_append_new(times, json_integer(p->time));
        for (size_t i = 0; i < COUNT_OF(figures); i++)
            json_array_append_new(json_object_get(result, figures[i].name),
                                  isfinite(p->means[i]) ? json_real(p->means[i]) : json_null());
    }
    return result;
}

json_t *history_get(const struct history *h, const char *stage, const char *span, int64_t now)
{
    static const struct ring empty;
    const struct past *past = map_find(&h->stages, slice_of(stage));
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        if (strcmp(span, spans[i].name) == 0)
            return describe_ring(past ? &past->rings[i] : &empty, spans[i].step, now);
    return NULL;
}
