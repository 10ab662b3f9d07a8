#include "adapters/schedule.h"

#include "adapters/cron.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/spec.h"
#include "base/units.h"

#include <stdlib.h>
#include <time.h>

json_t *schedule_parse_cron(struct checker *c, const struct option *option, const struct node *node)
{
    json_t *text = option_text(c, option, node);
    struct cron cron;
    struct error err;
    if (!text || cron_parse(&cron, json_string_value(text), &err))
        return text;
    json_decref(text);
    return option_fail(c, node->place, "'cron' is no schedule: %s", err.text);
}

/* The C library takes a zone that it does not know for UTC, and says nothing. */
static bool zone_exists(const char *name)
{
    const char *folder = getenv("TZDIR");
    char *path = mem_format("%s/%s", folder ? folder : "/usr/share/zoneinfo", name);
    struct buf zone = {0};
    struct error ignored;
    bool exists = name[0] != '/' && !strstr(name, "..") &&
                  file_load(path, MIB(1), &zone, &ignored) &&
                  slice_starts_with(buf_slice(&zone), SLICE_LITERAL("TZif"));
    buf_free(&zone);
    free(path);
    return exists || strcmp(name, "UTC") == 0;
}

json_t *schedule_parse_timezone(struct checker *c, const struct option *option,
                                const struct node *node)
{
    json_t *name = option_text(c, option, node);
    if (!name || zone_exists(json_string_value(name)))
        return name;
    json_decref(name);
    return option_expected(c, option, node,
                           "a zone that this machine's tzdata has, such as Europe/Paris");
}

void schedule_check(struct draft *d)
{
    static const char instead[] = "is a schedule, and 'after' takes the place of one; keep one, or "
                                  "slow 'after' with 'at_most_every'";
    if (json_object_get(d->options, "after")) {
        draft_refuse(d, "every", instead);
        draft_refuse(d, "cron", instead);
    } else {
        draft_refuse(d, "at_most_every",
                     "is for 'after', which this source does not have; use 'every'");
    }
    if (json_object_get(d->options, "every") && json_object_get(d->options, "cron"))
        draft_refuse(d, draft_has(d, "cron") ? "every" : "cron",
                     "and 'cron' are both schedules; keep one");
    if (!json_object_get(d->options, "cron"))
        draft_refuse(d, "timezone", "is for 'cron', which this source does not have; remove it");
}

int64_t schedule_next(const json_t *options, int64_t last)
{
    const char *text = spec_string(options, "cron");
    struct cron cron;
    struct error checked_already;
    if (text && cron_parse(&cron, text, &checked_already))
        return cron_next(&cron, last);
    return spec_int(options, "every") ? clock_after(last, spec_int(options, "every")) : CLOCK_NEVER;
}

void schedule_use_timezone(const json_t *options)
{
    const char *zone = spec_string(options, "timezone");
    if (zone && setenv("TZ", zone, 1) != 0)
        abort();
    tzset();
}
