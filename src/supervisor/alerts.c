#include "supervisor/alerts.h"

#include "adapters/meter.h"
#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"
#include "supervisor/herald.h"
#include "supervisor/report.h"

#include <stdlib.h>
#include <sys/utsname.h>

enum {
    /* A stage with nothing to do has recovered when it has not failed for this long. */
    CALM_MS = 30000,
    /* News of a success may be on its way for this long. */
    GRACE_MS = 2 * METER_GAP_MS,
    LAST_WAIT_MS = 10000,
    /* The wall clock can be set, and goes on while the machine sleeps. */
    LONGEST_SLEEP_MS = 60000,
};

static const struct backoff gaps = {10000, 600000};

/* Spaces out one stage's alerts of one kind. */
struct pace {
    int64_t next_at;
    int streak;
};

/* What has been said of a stage. */
struct vigil {
    bool told_failing, told_stale;
    int64_t told_letters;
    int64_t told_success; /* any later one ends the staleness that was told */
    struct pace failing, stale, letters;
    int64_t failed_at;  /* when it last began to fail, on the wall clock */
    int64_t well_since; /* 0 while it is failing */
    bool excused;       /* it was paused or standing by when its adapter last said */
};

struct alerts {
    const struct roster *roster;
    struct herald *herald;
    struct map vigils; /* by id */
    int64_t now, wake_at;
    int64_t give_up_at; /* 0 until the end */
    ev_timer on_wake;
};

/* Whether the time has come; if not, the loop is woken then. */
static bool is_time(struct alerts *a, int64_t time)
{
    if (time > a->now)
        a->wake_at = MIN(a->wake_at, time);
    return time <= a->now;
}

static bool take_turn(struct alerts *a, struct pace *p, bool last_chance)
{
    if (!last_chance && !is_time(a, p->next_at))
        return false;
    p->streak = a->now - p->next_at > gaps.max ? 1 : MIN(p->streak + 1, 64);
    p->next_at = a->now + backoff_delay(gaps, p->streak, 0);
    return true;
}

static json_t *masked(const char *text)
{
    char *copy = log_mask(text ? text : "");
    json_t *value = text_json(text ? slice_of(copy) : SLICE_NONE);
    free(copy);
    return value;
}

/* Takes `what`, which follows the stage's name in the message, and `details`. */
static void tell(struct alerts *a, const struct member *m, const char *event, char *what,
                 json_t *details)
{
    const json_t *setup = a->roster->setup;
    const char *topology = spec_string(json_object_get(setup, "storage"), "topology");
    struct utsname system = {0};
    (void)uname(&system); /* it cannot fail */
    char *message = mem_format("%s %s", m->name, what);
    int64_t success = m->gauge.last_success;
    json_t *alert = json_pack("{ss ss ss so ss so ss?}", "event", event, "topology", topology,
                              "stage", m->name, "host", text_json(slice_of(system.nodename)),
                              "time", clock_format(clock_wall()).text, "message", masked(message),
                              "last_success", success ? clock_format(success).text : NULL);
    json_object_update_new(alert, details);
    herald_send(a->herald, setup, alert);
    free(message);
    free(what);
}

static void tell_recovered(struct alerts *a, const struct member *m, const char *from)
{
    tell(a, m, "recovered", mem_format("is no longer %s", from), json_pack("{ss}", "from", from));
}

static void review_letters(struct alerts *a, const struct member *m, struct vigil *v, bool at_end)
{
    int64_t count = m->gauge.letters - v->told_letters;
    if (count <= 0 || !take_turn(a, &v->letters, at_end))
        return;
    v->told_letters = m->gauge.letters;
    const char *reason = m->gauge.reason;
    tell(a, m, "dead_letter",
         mem_format("has %lld new dead letter%s: %s", (long long)count,
                    count == 1 ? "" : "s; the last", reason ? reason : "see 'etlctl dlq list'"),
         json_pack("{sI so}", "count", (json_int_t)count, "reason", masked(reason)));
}

static bool has_work(const struct member *m)
{
    json_t *reading = gauge_read(&m->gauge);
    bool found = spec_int(json_object_get(reading, "figures"), "in_flight") > 0;
    json_decref(reading);
    return found;
}

/* A stage that is only started again is not failing for a while, which shows nothing. */
static bool has_recovered(struct alerts *a, const struct member *m, const struct vigil *v)
{
    return m->gauge.last_success >= v->failed_at ||
           (m->state == MEMBER_UP && !v->excused &&
            is_time(a, MAX(v->well_since, m->started_at) + CALM_MS) && !has_work(m));
}

static void review_failing(struct alerts *a, const struct member *m, struct vigil *v, bool at_end)
{
    bool failing = m->fatal || strcmp(member_condition(m), "failing") == 0;
    if (failing && (v->well_since || !v->failed_at))
        v->failed_at = clock_wall();
    v->well_since = failing ? 0 : v->well_since ? v->well_since : a->now;
    if (failing && !v->told_failing && take_turn(a, &v->failing, at_end)) {
        v->told_failing = true;
        const char *reason = member_error(m);
        tell(a, m, "failing", mem_format("is failing: %s", reason ? reason : "see 'etlctl logs'"),
             json_pack("{so sb}", "reason", masked(reason), "fatal", m->fatal));
    } else if (!failing && v->told_failing && has_recovered(a, m, v)) {
        v->told_failing = false;
        tell_recovered(a, m, "failing");
    }
    /* An adapter that lasts ends its stage's failing, with no event to show it. */
    if (failing && m->state == MEMBER_UP)
        is_time(a, m->started_at + MEMBER_HEALTHY_MS);
}

/* One that is starting may turn out to be paused. */
static bool can_be_stale(struct alerts *a, const struct member *m)
{
    return m->state != MEMBER_STOPPING && m->state != MEMBER_FINISHED &&
           (m->state != MEMBER_STARTING || m->untold > 0 || is_time(a, m->started_at + CALM_MS));
}

static void review_stale(struct alerts *a, const struct member *m, struct vigil *v)
{
    if (v->excused)
        return;
    const struct gauge *g = &m->gauge;
    int64_t now = clock_wall();
    int64_t stale_at = report_stale_at(m->spec, member_condition(m), g->began, g->last_success);
    if (v->told_stale && (stale_at > now || g->last_success > v->told_success)) {
        v->told_stale = false;
        tell_recovered(a, m, "stale");
    }
    if (v->told_stale || stale_at == CLOCK_NEVER || !can_be_stale(a, m))
        return;
    int64_t left = MAX(stale_at, g->began) - now + GRACE_MS;
    if (!is_time(a, a->now + MIN(left, LONGEST_SLEEP_MS)) || !take_turn(a, &v->stale, false))
        return;
    v->told_success = MAX(g->last_success, g->began);
    v->told_stale = true;
    int64_t quiet = now - (g->last_success ? g->last_success : g->began);
    tell(a, m, "stale", mem_format("has had no success for %s", units_duration(quiet).text),
         json_object());
}

static void review(struct alerts *a, const struct member *m, bool at_end)
{
    struct vigil *v = map_add(&a->vigils, slice_of(m->id), sizeof *v);
    if (!json_object_get(a->roster->setup, "alert")) {
        *v = (struct vigil){.told_letters = m->gauge.letters};
        return;
    }
    const char *condition = member_condition(m);
    if (strcmp(condition, "starting") != 0 && strcmp(condition, "stopped") != 0)
        v->excused = strcmp(condition, "paused") == 0 || strcmp(condition, "standby") == 0;
    review_letters(a, m, v, at_end);
    review_failing(a, m, v, at_end);
    review_stale(a, m, v);
}

bool alerts_review(struct alerts *a, bool at_end)
{
    a->now = clock_steady();
    a->wake_at = CLOCK_NEVER;
    for (size_t i = 0; i < a->roster->count; i++)
        review(a, a->roster->members[i], at_end);
    if (at_end && !a->give_up_at)
        a->give_up_at = a->now + LAST_WAIT_MS;
    bool done = herald_is_idle(a->herald) || (at_end && is_time(a, a->give_up_at));
    struct ev_loop *loop = a->roster->crew.loop;
    ev_timer_stop(loop, &a->on_wake);
    if (a->wake_at != CLOCK_NEVER) {
        ev_now_update(loop);
        ev_timer_set(&a->on_wake, (double)(a->wake_at - a->now + 1) / 1000, 0);
        ev_timer_start(loop, &a->on_wake);
    }
    return done;
}

void alerts_forget(struct alerts *a, const struct member *m)
{
    struct vigil *v = map_find(&a->vigils, slice_of(m->id));
    if (v && json_object_get(a->roster->setup, "alert"))
        review_letters(a, m, v, true);
    if (v)
        map_remove(&a->vigils, slice_of(m->id));
}

/* The turn that follows does the work. */
static void on_wake(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop;
    (void)watcher;
    (void)events;
}

struct alerts *alerts_new(const struct roster *roster)
{
    struct alerts *a = mem_zeroed(1, sizeof *a);
    *a = (struct alerts){.roster = roster, .herald = herald_new(roster->crew.loop)};
    ev_init(&a->on_wake, on_wake);
    return a;
}

void alerts_free(struct alerts *a)
{
    ev_timer_stop(a->roster->crew.loop, &a->on_wake);
    herald_free(a->herald);
    map_free(&a->vigils);
    free(a);
}
