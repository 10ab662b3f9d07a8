#include "adapters/meter.h"
#include "base/clock.h"
#include "base/histogram.h"
#include "base/spec.h"
#include "supervisor/bottleneck.h"
#include "supervisor/gauge.h"
#include "unit.h"

#include <stdlib.h>
#include <unistd.h>

static const int64_t scales[] = {1, 7, 1000, 86400000};

START_TEST(percentiles_are_near_at_any_scale)
{
    struct histogram first = {0};
    for (int64_t i = 1; i <= 1000; i++)
        histogram_add(&first, i * scales[_i], 1);
    struct histogram h = {0};
    json_t *taken = histogram_take(&first);
    histogram_add_json(&h, taken);
    json_decref(taken);
    ck_assert(first.total == 0);
    for (int percent = 1; percent <= 100; percent++) {
        double exact = 10.0 * percent * (double)scales[_i];
        ck_assert_double_eq_tol((double)histogram_quantile(&h, percent / 100.0), exact,
                                exact * 0.035 + 1);
    }
}
END_TEST

START_TEST(a_histogram_takes_any_value)
{
    struct histogram h = {0};
    histogram_add(&h, -5, 1);
    histogram_add(&h, INT64_MAX, 1);
    ck_assert_int_eq(histogram_quantile(&h, 0.5), 0);
    ck_assert_int_gt(histogram_quantile(&h, 1), 30LL * 365 * 86400000);
}
END_TEST

/* Half a second passes, in which two workers spend `module_ms` on `records`. */
static void tell(struct gauge *g, int64_t *time, int records, int module_ms, int work_ms)
{
    *time += METER_GAP_MS * 1000L;
    json_t *message = json_pack("{sI s[iiiiiii] s[if] si si}", "time", (json_int_t)*time, "amounts",
                                records, 2 * records, 0, 0, module_ms * 1000, 50000, 0, "work",
                                work_ms, (double)records, "workers", 2, "pid", (int)getpid());
    gauge_note(g, message);
    json_decref(message);
}

/* `member` may be NULL. */
static double figure_of(const struct gauge *g, const char *name, const char *member)
{
    json_t *reading = gauge_read(g);
    const json_t *value = json_object_get(json_object_get(reading, "figures"), name);
    value = member ? json_object_get(value, member) : value;
    double number = json_is_number(value) ? json_number_value(value) : -1;
    json_decref(reading);
    return number;
}

START_TEST(figures_are_of_the_last_ten_seconds)
{
    struct gauge g;
    gauge_init(&g);
    int64_t time = clock_steady_us() + 3600000000L; /* so that no message is ever old */
    tell(&g, &time, 0, 0, 0);
    for (int i = 0; i < 4; i++)
        tell(&g, &time, 50, 500, 10);
    ck_assert_double_eq_tol(figure_of(&g, "rate_in", NULL), 100, 0.01);
    ck_assert_double_eq_tol(figure_of(&g, "rate_out", NULL), 200, 0.01);
    ck_assert_double_eq_tol(figure_of(&g, "busy", "module"), 0.5, 0.01);
    ck_assert_double_eq_tol(figure_of(&g, "busy", "adapter"), 0.1, 0.01);
    ck_assert_double_eq_tol(figure_of(&g, "work_ms", "p99"), 10, 0.01);
    for (int i = 0; i < 200; i++)
        tell(&g, &time, i < 190 ? 50 : 150, 1000, 3);
    ck_assert_double_eq_tol(figure_of(&g, "rate_in", NULL), 200, 0.01);
    ck_assert_double_eq_tol(figure_of(&g, "work_ms", "p99"), 3, 0.01);
    ck_assert_double_eq_tol(figure_of(&g, "module_seconds", NULL), 202, 0.01);

    /* A burst after an hour's silence is not spread over the hour. */
    time += 3600000000L;
    tell(&g, &time, 70, 0, 20);
    ck_assert_double_eq_tol(figure_of(&g, "rate_in", NULL), 7, 0.01);
    ck_assert_double_eq_tol(figure_of(&g, "work_ms", "p50"), 20, 0.01);

    gauge_rest(&g);
    ck_assert_double_eq(figure_of(&g, "rate_in", NULL), -1);
    tell(&g, &time, 0, 1000, 0);
    ck_assert_double_eq_tol(figure_of(&g, "module_seconds", NULL), 203, 0.01);
    gauge_free(&g);
}
END_TEST

#define BEHIND "state: running, lag: 900, lag_seconds: 30, rate_in: 10, "
#define SLOW BEHIND "busy: {module: 1}"
#define ALONE                                                                                      \
    "state: running, lag: 1, lag_seconds: 20, in_flight: 1, busy: {module: 1}, "                   \
    "oldest_in_flight_seconds: "

/* On 4 cores. `b` reads `a`, and `c` reads neither. */
static const struct {
    const char *a, *b, *c, *options_of_a, *stage, *words;
} cases[] = {
    {"state: running, lag: 0, busy: {module: 1}", "", "", "", NULL, NULL},
    {"state: running, lag: 900, lag_seconds: 0, busy: {module: 1}", "", "", "", NULL, NULL},
    /* It is only gathering a batch. */
    {BEHIND "busy: {module: 0}", "", "", "", NULL, NULL},
    {SLOW, "", "", "", "a", "mostly waiting. Raise 'workers' from 1, to 4"},
    {SLOW ", cpu: 1", "", "", "", "a", "computing on 1.0 cores. Raise 'workers' from 1, up to 4"},
    {SLOW ", cpu: 4, workers: 4", "", "", "", "a", "More workers will not help"},
    {BEHIND "busy: {module: 0.125}, workers: 8", "", "", "", "a", "only 1.0 of its 8 workers"},
    {SLOW ", oldest_in_flight_seconds: 90", "", "", "", "a", "'etlctl skip a'"},
    {SLOW ", oldest_in_flight_seconds: 20, work_ms: {p99: 25000}", "", "", "", "a",
     "'workers' from"},
    {BEHIND "busy: {module: 0}", "", "", "rate: 100000", "a", "Raise 'rate'"},
    {SLOW, "", "", "rate: 1000", "a", "Raise 'workers'"},
    {BEHIND "busy: {adapter: 1, commit: 1}", "", "", "", "a", "its adapter is busy 100%"},
    {SLOW ", kind: postgres", "", "", "", "a", "waits for PostgreSQL"},
    {BEHIND "busy: {commit: 1}", "", "", "", "a", "faster disk"},
    /* A burst that came two seconds ago has filled only a fifth of the window. */
    {"state: running, lag: 9, lag_seconds: 2, busy: {module: 0.2}", "", "", "", "a", "busy 100%"},
    {SLOW, "state: running, lag: 5, lag_seconds: 2, rate_in: 9, busy: {module: 1}", "", "", "b",
     "5 records wait, the oldest for 2s"},
    {SLOW, "", "state: running, lag: 900, lag_seconds: 9, rate_in: 1, busy: {module: 1}", "", "c",
     "workers"},
    /* It is through each batch long before the next comes. */
    {SLOW ", work_ms: {p99: 8000}", "state: running, lag: 80, lag_seconds: 2, busy: {module: 1}",
     "", "", "a", "workers"},
    /* A record that takes its time keeps none waiting, unless it hangs. */
    {ALONE "5", "", "", "", NULL, NULL},
    {ALONE "20", "", "", "", "a", "'etlctl skip a'"},
    {ALONE "20", "", SLOW, "", "c", "workers"},
    {"state: failing, lag: 9, lag_seconds: 99", "", SLOW, "", "c", "workers"},
    {"state: failing, lag: 9, lag_seconds: 99", "", "", "", "a", "'etlctl logs a'"},
    {"state: paused, lag: 1, lag_seconds: 99", "", "", "", "a", "1 record waits"},
    {"state: stopped, lag: 9, lag_seconds: 99", "", "", "", "a", "no host runs it"},
    {"state: standby, lag: 9, lag_seconds: 99, hosts: {far: 1}", "", "", "", "a", "another host"},
    {"state: standby, lag: 9, lag_seconds: 2, hosts: {far: 1}", "", "", "", NULL, NULL},
};

/* The members of an object, with no quotes. */
static json_t *object_of(const char *members)
{
    struct buf text = {0};
    buf_add_byte(&text, '{');
    for (size_t size = 0; *members; members += size) {
        size = *members >= 'a' && *members <= 'z' ? strcspn(members, ":,}") : 1;
        buf_format(&text, size > 1 ? "\"%.*s\"" : "%.*s", (int)size, members);
    }
    buf_add_byte(&text, '}');
    json_t *object = json_loads(buf_string(&text), 0, NULL);
    ck_assert_msg(object, "%s", buf_string(&text));
    buf_free(&text);
    return object;
}

START_TEST(the_bottleneck_is_this)
{
    json_t *stages = json_pack("{s{so}}", "a", "options", object_of(cases[_i].options_of_a));
    json_t *rows = json_pack("{so so so}", "a", object_of(cases[_i].a), "b", object_of(cases[_i].b),
                             "c", object_of(cases[_i].c));
    json_object_set_new(json_object_get(rows, "b"), "from", json_pack("[{ss}]", "stage", "a"));
    json_t *found = bottleneck_find(stages, rows, 4);
    ck_assert_pstr_eq(spec_string(found, "stage"), cases[_i].stage);
    if (cases[_i].stage) {
        char *said =
            mem_format("%s %s", spec_string(found, "reason"), spec_string(found, "advice"));
        ck_assert_msg(strstr(said, cases[_i].words), "%s", said);
        free(said);
    }
    json_decref(found);
    json_decref(rows);
    json_decref(stages);
}
END_TEST

TCase *measure_tests(void)
{
    TCase *tests = tcase_create("measures");
    tcase_add_loop_test(tests, percentiles_are_near_at_any_scale, 0, COUNT_OF(scales));
    tcase_add_test(tests, a_histogram_takes_any_value);
    tcase_add_test(tests, figures_are_of_the_last_ten_seconds);
    tcase_add_loop_test(tests, the_bottleneck_is_this, 0, COUNT_OF(cases));
    return tests;
}
