#include "adapters/schedule.h"
#include "adapters/cron.h"
#include "base/clock.h"
#include "unit.h"

#include <time.h>

/* All times are in UTC. */
static const struct {
    const char *cron, *zone, *after, *runs;
} cases[] = {
    /* 02:30 does not exist that night, so the run is at 03:00. */
    {"30 2 * * *", "America/New_York", "2025-03-08 12:00", "2025-03-09T07:00 2025-03-10T06:30 "},
    /* 01:30 comes twice that night. */
    {"30 1 * * *", "America/New_York", "2025-11-01 12:00", "2025-11-02T05:30 2025-11-03T06:30 "},
    {"30 1 * * *", "America/New_York", "2025-11-02 06:10", "2025-11-03T06:30 2025-11-04T06:30 "},
    {"30 * * * *", "America/New_York", "2025-11-02 05:00", "2025-11-02T05:30 2025-11-02T06:30 "},
    {"0,30 2 * * *", "America/New_York", "2025-03-09 00:00", "2025-03-09T07:00 2025-03-10T06:00 "},
    {"15 2 * * *", "Australia/Lord_Howe", "2025-10-04 00:00", "2025-10-04T15:30 2025-10-05T15:15 "},
    {"@daily", "Asia/Kathmandu", "2026-01-01 00:00", "2026-01-01T18:15 2026-01-02T18:15 "},
    {"*/20 9-17 * * mon-fri", "UTC", "2026-01-02 17:30", "2026-01-02T17:40 2026-01-05T09:00 "},
    {"0 0 13 * 5", "UTC", "2026-01-09 00:00", "2026-01-13T00:00 2026-01-16T00:00 "},
    {"0 0 * * 7", "UTC", "2026-01-01 00:00", "2026-01-04T00:00 2026-01-11T00:00 "},
    {"0 12 29 feb *", "UTC", "2096-01-01 00:00", "2096-02-29T12:00 2104-02-29T12:00 "},
};

START_TEST(cron_gives_these_runs)
{
    json_t *options = json_pack("{ss ss}", "cron", cases[_i].cron, "timezone", cases[_i].zone);
    schedule_use_timezone(options);
    struct tm parts = {0};
    ck_assert(strptime(cases[_i].after, "%F %R", &parts));
    int64_t time = timegm(&parts) * 1000;
    struct buf runs = {0};
    for (int i = 0; i < 2; i++) {
        time = schedule_next(options, time + 5);
        buf_format(&runs, "%.16s ", clock_format(time).text);
    }
    assert_slice(buf_slice(&runs), cases[_i].runs);
    buf_free(&runs);
    json_decref(options);
}
END_TEST

static const char *const wrong[] = {
    "",
    "* * * *",
    "* * * * * *",
    "60 * * * *",
    "* * 0 * *",
    "*/0 * * * *",
    "5-1 * * * *",
    "1,,2 * * * *",
    "* * * * someday",
    "0 0 31 4 *",
    "@reboot",
};

START_TEST(these_are_no_schedules)
{
    struct cron cron;
    struct error err;
    ck_assert(!cron_parse(&cron, wrong[_i], &err));
}
END_TEST

TCase *schedule_tests(void)
{
    TCase *tests = tcase_create("schedule");
    tcase_add_loop_test(tests, cron_gives_these_runs, 0, COUNT_OF(cases));
    tcase_add_loop_test(tests, these_are_no_schedules, 0, COUNT_OF(wrong));
    return tests;
}
