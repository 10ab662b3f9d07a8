#include "adapters/module/pace.h"
#include "base/backoff.h"
#include "base/map.h"
#include "base/units.h"
#include "operators/cursor.h"
#include "unit.h"

static const struct {
    const char *a, *b;
    int order;
} cursors[] = {
    {"9", "10", -1},
    {"-9", "-10", 1},
    {"1.50", "1.5", 0},
    {"0.05", "0.4", -1},
    {"1e3", "999", 1},
    {"100", "1E2", 0},
    {"-0", "0.0", 0},
    {"007", "7", 0},
    {"10.1", "10.01", 1},
    {"-1", "0", -1},
    {"9a", "10a", 1},
    {"", "0", -1},
    {"18446744073709551616", "18446744073709551617", -1},
    {"2026-01-09", "2026-01-10", -1},
};

START_TEST(cursor_values_compare)
{
    int order = cursor_compare(slice_of(cursors[_i].a), slice_of(cursors[_i].b));
    int reverse = cursor_compare(slice_of(cursors[_i].b), slice_of(cursors[_i].a));
    ck_assert_int_eq((order > 0) - (order < 0), cursors[_i].order);
    ck_assert_int_eq((reverse < 0) - (reverse > 0), cursors[_i].order);
}
END_TEST

static const struct {
    const char *text;
    int64_t duration, size; /* -1 if it is none */
} amounts[] = {
    {"250ms", 250, -1}, {"1h30m", 5400000, -1}, {"1.5s", 1500, -1},          {"0", 0, 0},
    {"5", -1, 5},       {"1M", -1, -1},         {"512KB", -1, 512000},       {"-1s", -1, -1},
    {"", -1, -1},       {"16MiB", -1, MIB(16)}, {"99999999999999d", -1, -1},
};

START_TEST(durations_and_sizes_are_read)
{
    int64_t value = 0;
    ck_assert_int_eq(units_parse_duration(amounts[_i].text, &value) ? value : -1,
                     amounts[_i].duration);
    ck_assert_int_eq(units_parse_size(amounts[_i].text, &value) ? value : -1, amounts[_i].size);
}
END_TEST

START_TEST(backoff_doubles_up_to_its_limit)
{
    struct backoff backoff = {200, 60000};
    ck_assert_int_eq(backoff_delay(backoff, 1, 0), 200);
    ck_assert_int_eq(backoff_delay(backoff, 4, 0), 1600);
    ck_assert_int_gt(backoff_delay(backoff, 4, 77), 1600);
    int64_t longest = backoff_delay(backoff, INT32_MAX, UINT64_MAX);
    ck_assert(longest > 45000 && longest <= 60000);
}
END_TEST

START_TEST(rounds_grow_to_the_target_and_shrink_for_a_slow_record)
{
    struct pace pace = pace_begin(50000, false);
    for (size_t size = 1; size < 500; size *= 2) {
        ck_assert_uint_eq(pace.size, size);
        pace_learn(&pace, size, (int64_t)size * 100, 100);
    }
    ck_assert_uint_eq(pace.size, 500);
    pace_learn(&pace, 500, 250000, 200000);
    pace_learn(&pace, 1, 100, 100);
    ck_assert_uint_eq(pace.size, 1);
}
END_TEST

START_TEST(a_slow_start_does_not_keep_batches_small)
{
    struct pace pace = pace_begin(1000000, true);
    for (int i = 0; i < 10; i++)
        pace_learn(&pace, pace.size, 3000000 + (int64_t)pace.size * 100, 0);
    ck_assert(pace.size > 9000 && pace.size < 11000);
}
END_TEST

START_TEST(a_nap_delays_no_round_and_starves_no_module)
{
    ck_assert(pace_allows_nap(1000, 200000, 100, 1000));
    ck_assert(!pace_allows_nap(1000, 200000, 0, 50000));   /* nothing tells how fast it is */
    ck_assert(!pace_allows_nap(1000, 200000, 900, 9000));  /* nearly over */
    ck_assert(!pace_allows_nap(1000, 200000, 1200, 9000)); /* a filter that adds lines */
    ck_assert(!pace_allows_nap(1000, 9000000, 100, 1000)); /* it would empty the pipe */
}
END_TEST

START_TEST(a_map_holds_what_a_plain_array_does)
{
    struct map map = {0};
    int model[200] = {0};
    uint64_t seed = 4;
    for (int step = 1; step < 50000; step++) {
        size_t index = chance(&seed, COUNT_OF(model));
        struct slice key = {(const char *)&index, sizeof index};
        const int *found = map_find(&map, key);
        if ((found ? *found : 0) != model[index])
            ck_abort_msg("key %zu is wrong at step %d", index, step);
        model[index] = chance(&seed, 2) ? step : 0;
        if (model[index])
            *(int *)map_add(&map, key, sizeof step) = step;
        else
            map_remove(&map, key);
    }
    map_free(&map);
}
END_TEST

TCase *value_tests(void)
{
    TCase *tests = tcase_create("values");
    tcase_add_loop_test(tests, cursor_values_compare, 0, COUNT_OF(cursors));
    tcase_add_loop_test(tests, durations_and_sizes_are_read, 0, COUNT_OF(amounts));
    tcase_add_test(tests, backoff_doubles_up_to_its_limit);
    tcase_add_test(tests, rounds_grow_to_the_target_and_shrink_for_a_slow_record);
    tcase_add_test(tests, a_slow_start_does_not_keep_batches_small);
    tcase_add_test(tests, a_nap_delays_no_round_and_starves_no_module);
    tcase_add_test(tests, a_map_holds_what_a_plain_array_does);
    return tests;
}
