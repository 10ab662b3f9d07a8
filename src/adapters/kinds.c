#include "adapters/kinds.h"

#include "adapters/module/module.h"
#include "adapters/schedule.h"
#include "base/spec.h"
#include "topics/properties.h"

static const struct kind *const kinds[] = {
    &run_source_kind.kind,
    &file_source_kind.kind,
    &run_processor_kind.kind,
    &pipe_processor_kind.kind,
    &key_filter_kind.kind,
    &split_kind.kind,
    &filter_kind.kind,
    &route_kind.kind,
    &join_kind.kind,
    &run_sink_kind.kind,
    &pipe_sink_kind.kind,
    &file_sink_kind.kind,
    &consume_kind.kind,
    &listen_kind.kind,
    &postgres_source_kind.kind,
    &postgres_sink_kind.kind,
    &sql_kind.kind,
    &lookup_kind.kind,
    NULL,
};

static const struct option backoff_members[] = {
    {"min", option_duration, "200ms", .min = 1, .help = "The first wait"},
    {"max", option_duration, .min = 1, .help = "The longest wait; by default 1m"},
    {0},
};

#define ON_ERROR "dead_letter|drop|retry|stop"

static const struct option loop_options[] = {
    {"retries", option_int, "3", .max = 1000000,
     .help = "Further tries of a record, or of a source's run"},
    {"backoff", option_group, .members = backoff_members,
     .help = "The wait between tries, which doubles"},
    {"on_error", option_word, "dead_letter", .words = ON_ERROR, .roles = ROLE_PROCESSOR,
     .help = "What happens once the retries are used up"},
    {"on_error", option_word, "retry", .words = ON_ERROR, .roles = ROLE_SINK | ROLE_SOURCE,
     .help = "What happens once the retries are used up"},
    {"failure_streak", option_int, "5", .max = 1000, .roles = ROLE_PROCESSOR | ROLE_SINK,
     .help = "This many failures in a row are an outage, and blame no record"},
    {"stop_timeout", option_duration, .fallback = "10s",
     .help = "How long a module may take to end when asked"},
    {"stale_after", option_duration, .min = 1, .words = "never",
     .help = "The stage is unhealthy after this long with no success"},
    {"every", option_duration, .min = 1, .roles = ROLE_SOURCE,
     .help = "The time from the beginning of one run to that of the next"},
    {"cron", schedule_parse_cron, .roles = ROLE_SOURCE,
     .help = "When to run: the five fields of a crontab, or such as @daily"},
    {"timezone", schedule_parse_timezone, .roles = ROLE_SOURCE,
     .help = "For cron, such as Europe/Paris; by default the machine's"},
    {"after", option_list, .item = option_name, .not_empty = true, .roles = ROLE_SOURCE,
     .essential = true,
     .help = "In place of a schedule: run whenever these stages have drained new work"},
    {"at_most_every", option_duration, .min = 1, .roles = ROLE_SOURCE,
     .help = "For after: the least time from the beginning of one run to that of the next"},
    {0},
};

/* The default of each end gives way to the other end, if only that is set. */
static void check_backoff(struct draft *d)
{
    const int64_t usual_min = 200;
    const int64_t usual_max = 60000;
    json_t *backoff = json_object_get(d->options, "backoff");
    int64_t min = spec_int(backoff, "min");
    if (!json_object_get(backoff, "max"))
        json_object_set_new(backoff, "max", json_integer(MAX(min, usual_max)));
    int64_t max = spec_int(backoff, "max");
    if (max > 0 && min > max && min != usual_min)
        option_fail(d->checker, draft_place(d, "backoff"), "'min' is above 'max'; swap them");
    if (max > 0)
        json_object_set_new(backoff, "min", json_integer(MIN(min, max)));
}

static void check_any(struct draft *d)
{
    check_backoff(d);
    if (d->role != ROLE_SOURCE)
        return;
    static const char *const schedules[] = {"every", "cron", "timezone", "after", "at_most_every"};
    bool flows = json_object_get(d->options, "consume") || json_object_get(d->options, "listen");
    for (size_t i = 0; flows && i < COUNT_OF(schedules); i++)
        draft_refuse(d, schedules[i],
                     json_object_get(d->options, "listen")
                         ? "does not apply to 'listen', which reads as records arrive; remove it"
                         : "does not apply to 'consume', which reads as records arrive; remove it");
    schedule_check(d);
    if (spec_is(d->options, "on_error", "dead_letter") || spec_is(d->options, "on_error", "drop"))
        draft_refuse(d, "on_error", "of a source is retry or stop: a run that fails has no record");
}

const struct catalog kinds_catalog = {kinds, loop_options, check_any, properties_check};

const struct operator_kind *kinds_find(const json_t *spec)
{
    enum role role = spec_is(spec, "role", "source") ? ROLE_SOURCE
                     : spec_is(spec, "role", "sink") ? ROLE_SINK
                                                     : ROLE_PROCESSOR;
    for (const struct kind *const *k = kinds; *k; k++)
        if ((*k)->role == role && spec_is(spec, "kind", (*k)->name))
            return (const struct operator_kind *)*k;
    return NULL;
}
