#include "supervisor/member.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"

#include <signal.h>
#include <stdlib.h>

enum {
    /* Beyond `stop_timeout`: for TERM and KILL to take a module, and for the last commit. */
    STOP_MARGIN_MS = 20000,
    MOST_KILLS = 20,
};

static const struct backoff after_kill = {50, 10000};

enum event {
    EVENT_TIMER,
    EVENT_UP,
    EVENT_EXIT,
    EVENT_STOP,
    EVENT_HOLD,
    EVENT_RELEASE,
    EVENTS,
};

static void handle(struct member *m, enum event event);

static const json_t *options_of(const struct member *m)
{
    return json_object_get(m->spec, "options");
}

static void set_timer(struct member *m, int64_t ms)
{
    ev_timer_stop(m->crew->loop, &m->on_timer);
    ev_timer_set(&m->on_timer, (double)ms / 1000, 0);
    if (ms != CLOCK_NEVER)
        ev_timer_start(m->crew->loop, &m->on_timer);
}

static void keep(json_t **place, const json_t *value)
{
    json_t *old = *place;
    *place = json_incref((json_t *)value);
    json_decref(old);
}

static void note_baseline(struct member *m, const json_t *counts)
{
    if (!m->baseline)
        m->baseline = json_array();
    m->has_worked = true;
    size_t i = 0;
    json_t *shard = NULL;
    json_array_foreach(counts, i, shard) {
        size_t at = 0;
        const json_t *known = NULL;
        while ((known = json_array_get(m->baseline, at)) &&
               spec_int(known, "shard") != spec_int(shard, "shard"))
            at++;
        if (!known)
            json_array_append(m->baseline, shard);
        else if (spec_int(shard, "in") < spec_int(known, "in")) /* it has been reset */
            json_array_set(m->baseline, at, shard);
        m->untold = 0;
        m->placed = true;
    }
}

static void hear(void *context, const json_t *message)
{
    struct member *m = context;
    if (spec_is(message, "op", "log")) {
        log_relay(&(struct log_entry){(enum log_level)spec_int(message, "level"), m->name,
                                      spec_slice(message, "text")});
    } else if (spec_is(message, "op", "up")) {
        note_baseline(m, json_object_get(message, "counts"));
    } else if (spec_is(message, "op", "state")) {
        keep(&m->report, message);
        m->paused = spec_is(message, "state", "paused");
        if (!spec_is(message, "state", "starting"))
            handle(m, EVENT_UP);
    } else if (spec_is(message, "op", "meter")) {
        gauge_note(&m->gauge, message);
    } else if (spec_is(message, "op", "progress")) {
        m->errors = m->kills = 0;
    } else if (spec_is(message, "op", "reply")) {
        m->crew->on_reply(m->crew->context, m, message);
    } else if (spec_is(message, "op", "end")) {
        keep(&m->farewell, message);
    }
}

static void note_error(struct member *m, const char *text)
{
    free(m->error);
    m->error = text ? log_mask(text) : NULL;
}

static bool is_failing(const struct member *m)
{
    return m->errors > spec_int(options_of(m), "retries") || m->kills > MOST_KILLS ||
           (m->errors > 0 && !m->has_worked);
}

static void forgive(struct member *m)
{
    m->errors = m->kills = m->untold = 0;
    m->failed = m->elsewhere = false;
    note_error(m, NULL);
}

static bool finishes_its_run(const struct member *m)
{
    return spec_is(options_of(m), "on_stop", "finish");
}

static void terminate(struct member *m, int64_t patience)
{
    /* A SIGCONT that came second could meet the adapter as it exits, and hang ASan's leak check. */
    spawn_signal(&m->process, SIGCONT);
    spawn_signal(&m->process, SIGTERM);
    set_timer(m, patience);
}

int64_t member_leaving_time(const struct member *m)
{
    return clock_after(spec_int(options_of(m), "stop_timeout"), STOP_MARGIN_MS);
}

static void order_drain(struct member *m)
{
    peer_send(&m->peer, json_pack("{ss sb ss*}", "op", "drain", "final", m->final, "failed",
                                  m->failed_before));
}

/* Each of the following is a cell of the table below, and gives the next state. */

static enum member_state stay(struct member *m)
{
    return m->state;
}

static enum member_state finish(struct member *m)
{
    set_timer(m, CLOCK_NEVER);
    return MEMBER_FINISHED;
}

static enum member_state come_up(struct member *m)
{
    (void)m;
    return MEMBER_UP;
}

static enum member_state recover(struct member *m, bool killed)
{
    /* A run must end, even if each try takes long to fail, as that of a large window may. */
    bool is_endless = spec_is(m->crew->orders, "mode", "start");
    if (is_endless && clock_steady() - m->started_at >= MEMBER_HEALTHY_MS && m->state == MEMBER_UP)
        m->errors = m->kills = 0;
    ++*(killed ? &m->kills : &m->errors);
    m->untold++;
    m->fatal = !killed && is_failing(m) && spec_is(options_of(m), "on_error", "stop");
    if (m->fatal || (is_failing(m) && !is_endless)) {
        log_say(LOG_ERROR, m->name, "%s", m->error);
        m->failed = true;
        return finish(m);
    }
    const json_t *backoff = json_object_get(options_of(m), "backoff");
    int64_t wait =
        killed ? backoff_delay(after_kill, m->kills, random_u64())
               : backoff_delay((struct backoff){spec_int(backoff, "min"), spec_int(backoff, "max")},
                               m->errors, random_u64());
    log_say(killed ? LOG_WARN : LOG_ERROR, m->name, "%s; starting again in %s", m->error,
            units_duration(wait).text);
    set_timer(m, wait);
    return MEMBER_WAITING;
}

static enum member_state launch(struct member *m)
{
    struct error err;
    m->started_at = clock_steady();
    keep(&m->farewell, NULL);
    int fd = member_spawn(&m->process, m->spec, &err);
    if (fd < 0) {
        note_error(m, err.text);
        return recover(m, false);
    }
    ev_child_set(&m->on_exit, m->process.pid, 0);
    ev_child_start(m->crew->loop, &m->on_exit);
    peer_open(&m->peer, m->crew->loop, fd, hear, m);
    json_t *orders = json_copy(m->crew->orders);
    json_object_set(orders, "stage", m->spec);
    if (m->ties)
        json_object_set(orders, "ties", m->ties);
    if (m->placed)
        json_object_del(orders, "adopt");
    json_object_set_new(orders, "restarts", json_integer(m->untold));
    json_object_set_new(orders, "error", text_json(m->error ? slice_of(m->error) : SLICE_NONE));
    peer_send(&m->peer, orders);
    if (m->draining)
        order_drain(m);
    return MEMBER_STARTING;
}

static enum member_state after_exit(struct member *m)
{
    const json_t *end = m->farewell;
    if (spec_is(end, "outcome", "again")) {
        forgive(m);
        return launch(m);
    }
    if (spec_is(end, "outcome", "error")) {
        note_error(m, spec_string(end, "error"));
        return recover(m, false);
    }
    if (!end || spec_is(end, "outcome", "stopped")) {
        char *text = mem_format("the adapter %s", end ? "was told to stop by another program"
                                                      : spawn_describe(m->on_exit.rstatus).text);
        note_error(m, text);
        free(text);
        return recover(m, true);
    }
    m->fatal = spec_is(end, "outcome", "fatal");
    m->elsewhere = spec_is(end, "outcome", "elsewhere");
    m->failed = !spec_is(end, "outcome", "drained") && !m->elsewhere;
    note_error(m, m->failed ? spec_string(end, "error") : NULL);
    return finish(m);
}

static enum member_state after_stop(struct member *m)
{
    if (spec_is(m->farewell, "outcome", "error")) {
        note_error(m, spec_string(m->farewell, "error"));
        log_say(LOG_ERROR, m->name, "%s", m->error);
    }
    return finish(m);
}

static enum member_state ask_to_stop(struct member *m)
{
    terminate(m, finishes_its_run(m) ? CLOCK_NEVER : member_leaving_time(m));
    return MEMBER_STOPPING;
}

static enum member_state force(struct member *m)
{
    log_say(LOG_WARN, m->name, "killing the adapter; what it has not committed will be done again");
    spawn_signal(&m->process, SIGKILL);
    return m->state;
}

static enum member_state rest(struct member *m)
{
    set_timer(m, CLOCK_NEVER);
    forgive(m);
    m->has_worked = false;
    return MEMBER_HELD;
}

static enum member_state dismiss(struct member *m)
{
    bool lingers = finishes_its_run(m);
    terminate(m, lingers ? spec_int(options_of(m), "stop_timeout") : member_leaving_time(m));
    return lingers ? MEMBER_LINGERING : MEMBER_LEAVING;
}

/* The adapter lives to commit what the run has printed. A module could answer SIGTERM with status
 * 0, and the run would pass for complete. */
static enum member_state cut_run(struct member *m)
{
    const json_t *pids = json_object_get(m->report, "module_pids");
    for (size_t i = 0; i < json_array_size(pids); i++) {
        log_say(LOG_WARN, m->name, "the run has not finished within 'stop_timeout'; killing it");
        spawn_signal(&(struct process){.pid = (pid_t)json_integer_value(json_array_get(pids, i))},
                     SIGKILL);
    }
    set_timer(m, STOP_MARGIN_MS);
    return MEMBER_LEAVING;
}

static enum member_state after_leave(struct member *m)
{
    after_stop(m);
    return rest(m);
}

static enum member_state stay_away(struct member *m)
{
    (void)m;
    return MEMBER_STOPPING;
}

static void handle(struct member *m, enum event event)
{
    /* clang-format off */
    static enum member_state (*const moves[MEMBER_STATES][EVENTS])(struct member *m) = {
        /*                     timer    up       exit         stop         hold     release */
        [MEMBER_HELD]      = { stay,    stay,    stay,        finish,      stay,    launch },
        [MEMBER_WAITING]   = { launch,  stay,    stay,        finish,      rest,    stay   },
        [MEMBER_STARTING]  = { stay,    come_up, after_exit,  ask_to_stop, dismiss, stay   },
        [MEMBER_UP]        = { stay,    stay,    after_exit,  ask_to_stop, dismiss, stay   },
        [MEMBER_LINGERING] = { cut_run, stay,    after_leave, ask_to_stop, stay,    stay   },
        [MEMBER_LEAVING]   = { force,   stay,    after_leave, stay_away,   stay,    stay   },
        [MEMBER_STOPPING]  = { force,   stay,    after_stop,  force,       stay,    stay   },
        [MEMBER_FINISHED]  = { stay,    stay,    stay,        stay,        rest,    stay   },
    };
    /* clang-format on */
    m->state = moves[m->state][event](m);
}

static void on_timer(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop;
    (void)events;
    handle(watcher->data, EVENT_TIMER);
}

static void on_adapter_exit(struct ev_loop *loop, ev_child *watcher, int events)
{
    (void)events;
    struct member *m = watcher->data;
    ev_child_stop(loop, watcher);
    peer_drain(&m->peer);
    peer_close(&m->peer);
    spawn_release(&m->process);
    keep(&m->report, NULL);
    gauge_rest(&m->gauge);
    m->crew->on_reply(m->crew->context, m, NULL);
    handle(m, EVENT_EXIT);
}

void member_revise(struct member *m, const json_t *spec)
{
    json_t *readers = json_object_get(spec, "readers");
    if (!json_equal(readers, json_object_get(m->spec, "readers")))
        peer_send(&m->peer, json_pack("{ss sO}", "op", "readers", "readers", readers));
    keep(&m->spec, spec);
    m->name = spec_string(spec, "name");
    m->id = spec_string(spec, "id");
}

void member_tie(struct member *m, const json_t *ties)
{
    if ((ties || m->ties) && !json_equal(ties, m->ties))
        peer_send(&m->peer, json_pack("{ss sO*}", "op", "ties", "ties", ties));
    keep(&m->ties, ties);
}

struct member *member_new(const struct crew *crew, const json_t *spec)
{
    struct member *m = mem_zeroed(1, sizeof *m);
    *m = (struct member){.crew = crew, .state = MEMBER_HELD};
    member_revise(m, spec);
    gauge_init(&m->gauge);
    ev_init(&m->on_timer, on_timer);
    ev_init(&m->on_exit, on_adapter_exit);
    m->on_timer.data = m->on_exit.data = m;
    return m;
}

void member_free(struct member *m)
{
    ev_timer_stop(m->crew->loop, &m->on_timer);
    gauge_free(&m->gauge);
    json_decref(m->baseline);
    json_decref(m->report);
    json_decref(m->farewell);
    json_decref(m->spec);
    json_decref(m->ties);
    free(m->failed_before);
    free(m->error);
    free(m);
}

void member_want(struct member *m, bool wanted)
{
    handle(m, wanted ? EVENT_RELEASE : EVENT_HOLD);
}

void member_drain(struct member *m, bool final, const char *failed)
{
    m->failed_before = failed ? mem_string(failed) : NULL;
    m->draining = true;
    m->final = final;
    order_drain(m);
}

void member_stop(struct member *m)
{
    handle(m, EVENT_STOP);
}

const char *member_condition(const struct member *m)
{
    /* An adapter that keeps dying is failing also while the next one has yet to show otherwise. */
    bool settled = m->state == MEMBER_UP && clock_steady() - m->started_at >= MEMBER_HEALTHY_MS;
    const char *state = spec_string(m->report, "state");
    if (m->failed || (is_failing(m) && !settled))
        return "failing";
    if (m->state == MEMBER_FINISHED || m->state == MEMBER_HELD)
        return m->elsewhere ? "standby" : "stopped";
    return state ? state : "starting";
}

const char *member_error(const struct member *m)
{
    const char *error = spec_string(m->report, "error");
    return error ? error : m->error;
}

json_t *member_status(const struct member *m)
{
    const char *error = member_error(m);
    json_t *pids = json_object_get(m->report, "module_pids");
    return json_pack("{ss so so so sO* so}", "state", member_condition(m), "pid",
                     m->process.pid ? json_integer(m->process.pid) : json_null(), "module_pids",
                     pids ? json_incref(pids) : json_array(), "error",
                     text_json(error ? slice_of(error) : SLICE_NONE), "waits_for",
                     json_object_get(m->report, "waits_for"), "gauge", gauge_read(&m->gauge));
}
