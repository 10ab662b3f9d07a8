/* Topics keep stages apart, so a slow stage shows as a backlog before it, and holds up none
 * upstream. A backlog alone proves nothing: a sink may be gathering a batch. */
#include "supervisor/bottleneck.h"

#include "base/spec.h"
#include "base/units.h"

enum {
    /* In seconds: a younger backlog is only records on their way. */
    YOUNGEST_BACKLOG = 1,
    WINDOW = 10, /* that shares and rates are of */
    STUCK = 10,
    MOST_SUGGESTED_WORKERS = 64,
};

static double number(const json_t *object, const char *name)
{
    return json_number_value(json_object_get(object, name));
}

/* One stage, with its shares scaled to the time for which it has had its backlog. */
struct suspect {
    const char *name;
    const json_t *row, *options;
    double rate, module, adapter, commit, cpu;
    double held, usual; /* seconds that its module has had a record for, and takes over one */
    int workers;
};

static struct suspect suspect_of(const json_t *stages, const json_t *rows, const char *name)
{
    const json_t *row = json_object_get(rows, name);
    const json_t *busy = json_object_get(row, "busy");
    double scale = WINDOW / MIN(MAX(number(row, "lag_seconds"), YOUNGEST_BACKLOG), WINDOW);
    double top = MAX(MAX(number(busy, "module"), number(busy, "adapter")), number(busy, "commit"));
    scale = top > 0 ? MIN(scale, 1 / top) : 1;
    return (struct suspect){name,
                            row,
                            json_object_get(json_object_get(stages, name), "options"),
                            number(row, "rate_in"),
                            number(busy, "module") * scale,
                            number(busy, "adapter") * scale,
                            number(busy, "commit") * scale,
                            number(row, "cpu") * scale,
                            number(row, "oldest_in_flight_seconds"),
                            number(json_object_get(row, "work_ms"), "p99") / 1000,
                            (int)MAX(spec_int(row, "workers"), 1)};
}

static bool has_backlog(const struct suspect *s)
{
    return spec_int(s->row, "lag") > 0 && number(s->row, "lag_seconds") >= YOUNGEST_BACKLOG;
}

static bool is_working(const struct suspect *s)
{
    return spec_is(s->row, "state", "running") || spec_is(s->row, "state", "idle");
}

/* With a backlog and a `rate`, modules that have time to spare are waiting for that. */
static bool is_throttled(const struct suspect *s)
{
    double gap_us = (double)spec_int(s->options, "rate");
    return gap_us > 0 && (s->module * s->workers < 0.5 || s->rate * gap_us >= 0.9e6);
}

static bool is_stuck(const struct suspect *s)
{
    return s->held >= MAX(STUCK, 3 * s->usual);
}

/* No record waits for a worker, so more of them would change nothing. */
static bool has_all_in_hand(const struct suspect *s)
{
    return spec_int(s->row, "lag") <= MIN(spec_int(s->row, "in_flight"), s->workers);
}

static bool is_slow(const struct suspect *s)
{
    return has_backlog(s) && is_working(s) && (!has_all_in_hand(s) || is_stuck(s)) &&
           (is_throttled(s) || MAX(MAX(s->module * s->workers, s->adapter), s->commit) >= 0.5);
}

/* The longest time between two deliveries of a slow stage before this one. `known` is a memo. */
static double longest_lull(const json_t *stages, const json_t *rows, const char *name,
                           json_t *known)
{
    if (json_object_get(known, name))
        return number(known, name);
    double longest = 0;
    size_t i = 0;
    const json_t *input = NULL;
    json_array_foreach(json_object_get(json_object_get(rows, name), "from"), i, input) {
        struct suspect s = suspect_of(stages, rows, spec_string(input, "stage"));
        double before = longest_lull(stages, rows, s.name, known);
        double own = MAX(MAX(s.usual, s.held), s.rate > 0 ? 1 / s.rate : 0);
        longest = MAX(longest, MAX(before, is_slow(&s) ? own : 0));
    }
    json_object_set_new(known, name, json_real(longest));
    return longest;
}

/* One that clears each delivery of a slow stage before the next comes is keeping up. */
static bool falls_behind(const json_t *stages, const json_t *rows, const struct suspect *s,
                         json_t *lulls)
{
    return is_slow(s) && number(s->row, "lag_seconds") > longest_lull(stages, rows, s->name, lulls);
}

/* A stage that cannot keep up with a slow one before it is the slower of the two. */
static void excuse_upstream(const json_t *rows, const json_t *row, json_t *excused)
{
    size_t i = 0;
    const json_t *input = NULL;
    json_array_foreach(json_object_get(row, "from"), i, input) {
        const char *name = spec_string(input, "stage");
        if (json_object_get(excused, name))
            continue;
        json_object_set_new(excused, name, json_true());
        excuse_upstream(rows, json_object_get(rows, name), excused);
    }
}

/* A stage whose rounds are longer than the window has no rate for most of the time. */
static double seconds_to_catch_up(const struct suspect *s)
{
    double round = MAX(MAX(s->usual, s->held), (double)spec_int(s->options, "rate") / 1e6);
    double rate = s->rate > 0 ? s->rate : MAX(number(s->row, "in_flight"), 1) / MAX(round, 1);
    return number(s->row, "lag") / rate;
}

struct verdict {
    struct buf reason, advice;
};

static void blame_module(const struct suspect *s, int cores, struct verdict *v)
{
    double busy_workers = s->module * s->workers;
    int wanted = MIN(s->workers * 4, MOST_SUGGESTED_WORKERS);
    if (s->workers > 1 && s->module < 0.6) {
        buf_format(&v->reason, "only %.1f of its %d workers are busy, as records wait their turn",
                   busy_workers, s->workers);
        buf_format(&v->advice, "Spread the records over more keys%s.",
                   json_is_false(json_object_get(s->options, "ordered"))
                       ? ""
                       : ", or set 'ordered: false' if a few records are much slower than others");
    } else if (s->cpu < 0.5 * MIN(busy_workers, cores)) {
        buf_format(&v->reason, "its module is busy %.0f%% of the time, mostly waiting",
                   s->module * 100);
        if (wanted > s->workers)
            buf_format(&v->advice,
                       "Raise 'workers' from %d, to %d perhaps, if what the module "
                       "waits for can take that.",
                       s->workers, wanted);
        else
            buf_format(&v->advice, "Speed up what the module waits for.");
    } else {
        buf_format(&v->reason, "its module is busy %.0f%% of the time, computing on %.1f cores",
                   s->module * 100, s->cpu);
        if (s->workers < cores)
            buf_format(&v->advice, "Raise 'workers' from %d, up to %d: this host's cores.",
                       s->workers, cores);
        else
            buf_format(&v->advice, "More workers will not help on this host; make the module "
                                   "faster, or share the stage among hosts on Kafka.");
    }
}

/* The server stands where a module would. */
static void blame_database(const struct suspect *s, struct verdict *v)
{
    if (is_stuck(s)) {
        buf_format(&v->reason, "PostgreSQL has had one batch for %s",
                   units_duration((int64_t)s->held * 1000).text);
        buf_format(&v->advice, "Look for a lock in pg_stat_activity.");
    } else {
        buf_format(&v->reason, "it waits for PostgreSQL %.0f%% of the time", s->module * 100);
        buf_format(&v->advice, "Look at the table's indexes, triggers and locks.");
    }
}

static void explain_slowness(const struct suspect *s, int cores, struct verdict *v)
{
    if (spec_is(s->row, "kind", "postgres") && s->module >= MAX(s->adapter, 0.5)) {
        blame_database(s, v);
    } else if (is_stuck(s)) {
        buf_format(&v->reason, "its module has had one record for %s",
                   units_duration((int64_t)s->held * 1000).text);
        buf_format(&v->advice,
                   "If it hangs, set 'timeout', or use 'etlctl skip %s'; if records "
                   "take that long, raise 'workers'.",
                   s->name);
    } else if (is_throttled(s)) {
        buf_format(&v->reason, "it keeps to its 'rate'");
        buf_format(&v->advice, "Raise 'rate', if what the module calls allows that.");
    } else if (s->module * s->workers >= 0.5 && s->adapter < MAX(s->module, 0.7)) {
        blame_module(s, cores, v);
    } else if (s->adapter >= 0.5) {
        buf_format(&v->reason, "its adapter is busy %.0f%% of the time", s->adapter * 100);
        buf_format(&v->advice, "%s",
                   spec_is(s->row, "kind", "file")
                       ? "Use a faster disk, or send the stage fewer records."
                       : "Send the stage fewer records, or share it among hosts on Kafka.");
    } else {
        buf_format(&v->reason, "it waits for commits %.0f%% of the time", s->commit * 100);
        buf_format(&v->advice, "%s",
                   json_object_get(s->row, "hosts")
                       ? "Check the brokers' load, and the network to them."
                       : "Put 'state_dir' on a faster disk.");
    }
}

/* Gives false if nothing known here keeps the stage from its backlog. */
static bool explain_standstill(const struct suspect *s, struct verdict *v)
{
    bool elsewhere = json_object_size(json_object_get(s->row, "hosts")) > 0;
    if (spec_is(s->row, "state", "failing")) {
        buf_format(&v->reason, "it is failing");
        buf_format(&v->advice, "See 'etlctl logs %s'.", s->name);
    } else if (spec_is(s->row, "state", "paused")) {
        buf_format(&v->reason, "it is paused");
        buf_format(&v->advice, "Use 'etlctl resume %s'.", s->name);
    } else if (is_working(s) || spec_is(s->row, "state", "starting") ||
               (elsewhere && number(s->row, "lag_seconds") < WINDOW)) {
        return false;
    } else {
        buf_format(&v->reason, elsewhere ? "another host runs it" : "no host runs it");
        buf_format(&v->advice, elsewhere ? "Run 'etlctl status' there to see why."
                                         : "Start it, here or on another host.");
    }
    return true;
}

static const char *find_slowest(const json_t *stages, const json_t *rows)
{
    json_t *excused = json_object();
    json_t *lulls = json_object();
    const char *name = NULL;
    json_t *row = NULL;
    json_object_foreach((json_t *)rows, name, row) {
        struct suspect s = suspect_of(stages, rows, name);
        if (falls_behind(stages, rows, &s, lulls))
            excuse_upstream(rows, row, excused);
    }
    const char *slowest = NULL;
    double longest = 0;
    json_object_foreach((json_t *)rows, name, row) {
        struct suspect s = suspect_of(stages, rows, name);
        if (falls_behind(stages, rows, &s, lulls) && !json_object_get(excused, name) &&
            seconds_to_catch_up(&s) > longest) {
            slowest = name;
            longest = seconds_to_catch_up(&s);
        }
    }
    json_decref(lulls);
    json_decref(excused);
    return slowest;
}

static const char *find_longest_standstill(const json_t *stages, const json_t *rows)
{
    const char *found = NULL;
    double oldest = 0;
    const char *name = NULL;
    json_t *row = NULL;
    json_object_foreach((json_t *)rows, name, row) {
        struct suspect s = suspect_of(stages, rows, name);
        struct verdict v = {0};
        if (has_backlog(&s) && number(row, "lag_seconds") > oldest && explain_standstill(&s, &v)) {
            found = name;
            oldest = number(row, "lag_seconds");
        }
        buf_free(&v.reason);
        buf_free(&v.advice);
    }
    return found;
}

json_t *bottleneck_find(const json_t *stages, const json_t *rows, int cores)
{
    /* A stage that stands still shows by its state, and would hide one that is only slow. */
    const char *slowest = find_slowest(stages, rows);
    const char *name = slowest ? slowest : find_longest_standstill(stages, rows);
    if (!name)
        return json_null();
    struct suspect s = suspect_of(stages, rows, name);
    struct verdict v = {0};
    int64_t lag = spec_int(s.row, "lag");
    buf_format(&v.reason, "%lld record%s, the oldest for %s: ", (long long)lag,
               lag == 1 ? " waits" : "s wait",
               units_duration((int64_t)number(s.row, "lag_seconds") * 1000).text);
    if (slowest)
        explain_slowness(&s, cores, &v);
    else
        explain_standstill(&s, &v);
    buf_add_byte(&v.reason, '.');
    json_t *found = json_pack("{ss ss ss}", "stage", name, "reason", buf_string(&v.reason),
                              "advice", buf_string(&v.advice));
    buf_free(&v.reason);
    buf_free(&v.advice);
    return found;
}
