#include "supervisor/supervisor.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/spec.h"
#include "base/text.h"
#include "supervisor/alerts.h"
#include "supervisor/errands.h"
#include "supervisor/hangup.h"
#include "supervisor/journal.h"
#include "supervisor/setup.h"
#include "supervisor/state_dir.h"
#include "supervisor/ties.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

struct supervisor {
    const struct supervision *asked;
    struct roster roster;
    struct errands errands;
    struct alerts *alerts;
    struct control control;
    struct hangup hangup;
    bool all_up, stopping, interrupted;
    int64_t started, tickets;
    ev_prepare on_turn;
    ev_signal on_signals[2];
};

static void stop_members(struct supervisor *s)
{
    if (!s->stopping && s->asked->on_stopping)
        s->asked->on_stopping(s->asked->context);
    s->stopping = true;
    errands_cancel(&s->errands);
    for (size_t i = 0; i < s->roster.count; i++)
        member_stop(s->roster.members[i]);
}

static void interrupt(struct supervisor *s)
{
    if (s->stopping)
        return;
    log_say(LOG_INFO, NULL, "stopping");
    s->interrupted = true;
    stop_members(s);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop;
    (void)events;
    struct supervisor *s = watcher->data;
    if (watcher->signum == SIGINT && s->stopping)
        stop_members(s);
    else
        interrupt(s);
}

static void on_hangup(void *context)
{
    struct supervisor *s = context;
    errands_take(&s->errands, NULL, NULL);
}

/* `down` says that the request has certainly not been handled. */
static void decline_repair(struct client *client, const char *why, bool down)
{
    control_reply(client, json_pack("{ss sb}", "error", why, "down", down));
}

static void pass_repair(struct supervisor *s, struct client *client, const json_t *request)
{
    struct member *m = roster_named(&s->roster, spec_string(request, "stage"));
    if (!m) {
        decline_repair(client, "the stage does not run on this host", true);
    } else if (m->state != MEMBER_UP && m->state != MEMBER_STARTING) {
        decline_repair(client, "the stage is down just now; try again", true);
    } else {
        client->ticket = ++s->tickets;
        client->awaited = m;
        peer_send(&m->peer,
                  json_pack("{ss sI sO?}", "op", "repair", "ticket", (json_int_t)client->ticket,
                            "request", json_object_get(request, "request")));
    }
}

/* An adapter that ends in good order has answered every repair that it made. */
static bool has_made_none_unanswered(const struct member *m)
{
    return m->state == MEMBER_STARTING ||
           (m->farewell && !spec_is(m->farewell, "outcome", "error"));
}

static void on_reply(void *context, const struct member *m, const json_t *message)
{
    struct supervisor *s = context;
    for (struct client *c = s->control.clients; c; c = c->next) {
        if (c->awaited != m || (message && c->ticket != spec_int(message, "ticket")))
            continue;
        c->awaited = NULL;
        if (message)
            peer_send(&c->peer, json_incref((json_t *)message));
        else
            decline_repair(c, "the stage ended before it answered; check, and try again",
                           has_made_none_unanswered(m));
    }
}

json_t *supervisor_status(const struct supervisor *s)
{
    json_t *stages = json_object();
    for (size_t i = 0; i < s->roster.count; i++)
        json_object_set_new(stages, s->roster.members[i]->name,
                            member_status(s->roster.members[i]));
    return json_pack("{si sI so}", "pid", (int)getpid(), "started", (json_int_t)s->started,
                     "stages", stages);
}

const json_t *supervisor_setup(const struct supervisor *s)
{
    return s->roster.setup;
}

static void on_removal(void *context, const struct member *m)
{
    struct supervisor *s = context;
    alerts_forget(s->alerts, m);
}

static void on_leave(void *context, const struct client *client)
{
    struct supervisor *s = context;
    errands_disown(&s->errands, client);
}

static void serve(void *context, struct client *client, const json_t *request)
{
    struct supervisor *s = context;
    if (spec_is(request, "op", "status")) {
        peer_send(&client->peer, supervisor_status(s));
    } else if (spec_is(request, "op", "topology")) {
        peer_send(&client->peer, json_incref(s->roster.setup));
    } else if (spec_is(request, "op", "stop")) {
        interrupt(s);
    } else if (spec_is(request, "op", "repair")) {
        pass_repair(s, client, request);
    } else if (errands_include(request)) {
        errands_take(&s->errands, client, request);
    } else {
        control_reply(client,
                      json_pack("{ss}", "error",
                                "the running topology is older than this command; restart it"));
    }
}

/* The first member that `m` reads or is after, of which `test` holds; or NULL. */
static const struct member *find_before(const struct supervisor *s, const struct member *m,
                                        bool (*test)(const struct member *))
{
    json_t *names = ties_before(m->spec);
    const struct member *found = NULL;
    for (size_t i = 0; !found && i < json_array_size(names); i++) {
        const struct member *up =
            roster_named(&s->roster, json_string_value(json_array_get(names, i)));
        found = up && test(up) ? up : NULL;
    }
    json_decref(names);
    return found;
}

static bool is_unfinished(const struct member *m)
{
    return m->state != MEMBER_FINISHED;
}

static bool holds_back(const struct member *m)
{
    return !m->final || m->failed || m->paused || m->elsewhere;
}

static const char *find_failed_awaited(const struct supervisor *s, const struct member *m)
{
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach(json_object_get(m->ties, "awaited"), name, spec) {
        const struct member *up = roster_named(&s->roster, name);
        if (up && up->failed)
            return name;
    }
    return NULL;
}

/* Whether all that is upstream, which has finished, has also given all that it has. */
static bool has_complete_input(const struct supervisor *s, const struct member *m)
{
    const struct member *up = find_before(s, m, holds_back);
    if (up && (spec_is(m->spec, "kind", "sql") || spec_is(m->spec, "kind", "join")))
        log_say(LOG_WARN, m->name,
                "--final closes nothing here, as %s %s; put that right, and run again", up->name,
                up->failed      ? "has failed"
                : up->paused    ? "is paused"
                : up->elsewhere ? "runs on another host"
                                : "lacks some of its input");
    return !up;
}

/* Moves the members toward what is wanted, which errands change as they get on. */
static void reconcile(struct supervisor *s)
{
    do {
        for (size_t i = 0; i < s->roster.count; i++)
            member_want(s->roster.members[i], !errands_hold(&s->errands, s->roster.members[i]));
    } while (errands_advance(&s->errands));
}

static void oversee(struct supervisor *s, bool drains)
{
    size_t up = 0;
    for (size_t i = 0; i < s->roster.count && !s->stopping; i++) {
        struct member *m = s->roster.members[i];
        up += m->state == MEMBER_UP || m->elsewhere;
        bool cannot_start = s->asked->on_up && !s->all_up && m->errors > 0;
        m->failed |= cannot_start;
        if (m->fatal)
            log_say(LOG_ERROR, m->name, "stopping the topology, as 'on_error' says");
        if (m->fatal || cannot_start)
            stop_members(s);
        else if (drains && !m->draining && !find_before(s, m, is_unfinished))
            member_drain(m, s->asked->final && has_complete_input(s, m), find_failed_awaited(s, m));
    }
    if (up == s->roster.count && !s->all_up && !s->stopping && !drains) {
        s->all_up = true;
        log_say(LOG_INFO, NULL, "%s is running: %zu stage%s on the %s engine",
                spec_string(s->asked->storage, "topology"), up, up == 1 ? "" : "s",
                spec_string(s->asked->storage, "engine"));
        if (s->asked->on_up)
            s->asked->on_up(s->asked->context);
    }
}

static void on_turn(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    (void)events;
    struct supervisor *s = watcher->data;
    bool drains = strcmp(s->asked->mode, "start") != 0;
    if (!s->stopping)
        reconcile(s);
    oversee(s, drains);
    bool over = drains || s->stopping;
    for (size_t i = 0; over && i < s->roster.count; i++)
        over = s->roster.members[i]->state == MEMBER_FINISHED;
    /* An errand must not bring a stage back while the last alerts go out. */
    if (over && !s->stopping)
        stop_members(s);
    bool all_told = alerts_review(s->alerts, over);
    if (over && all_told)
        ev_break(loop, EVBREAK_ALL);
}

json_t *supervisor_orders(const json_t *storage, const json_t *hidden, const char *mode)
{
    return json_pack("{sO sO ss so}", "storage", storage, "hidden", hidden, "mode", mode, "start",
                     json_sprintf("%016llx", (unsigned long long)random_u64()));
}

static void watch(struct supervisor *s)
{
    static const int signals[] = {SIGTERM, SIGINT};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        ev_signal_init(&s->on_signals[i], on_signal, signals[i]);
        s->on_signals[i].data = s;
        ev_signal_start(s->roster.crew.loop, &s->on_signals[i]);
    }
    ev_prepare_init(&s->on_turn, on_turn);
    s->on_turn.data = s;
    ev_prepare_start(s->roster.crew.loop, &s->on_turn);
}

static json_t *supervise(struct supervisor *s)
{
    struct ev_loop *loop = s->roster.crew.loop;
    const json_t *warnings = json_object_get(s->roster.setup, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        log_say(LOG_WARN, NULL, "%s", json_string_value(json_array_get(warnings, i)));
    watch(s);
    ev_run(loop, 0);
    ev_prepare_stop(loop, &s->on_turn);
    for (size_t i = 0; i < COUNT_OF(s->on_signals); i++)
        ev_signal_stop(loop, &s->on_signals[i]);
    json_t *stages = json_object();
    for (size_t i = 0; i < s->roster.count; i++) {
        const struct member *m = s->roster.members[i];
        json_object_set_new(stages, m->name,
                            json_pack("{sb sb so sO?}", "failed", m->failed, "fatal", m->fatal,
                                      "error",
                                      text_json(m->error ? slice_of(m->error) : SLICE_NONE),
                                      "baseline", m->baseline));
    }
    if (s->all_up)
        log_say(LOG_INFO, NULL, "stopped");
    return json_pack("{sb so}", "interrupted", s->interrupted, "stages", stages);
}

static void assemble(struct supervisor *s, struct ev_loop *loop)
{
    const struct supervision *asked = s->asked;
    json_t *orders = supervisor_orders(asked->storage, asked->hidden, asked->mode);
    json_object_set_new(orders, "adopt", json_boolean(asked->adopt));
    s->roster = (struct roster){.crew = {loop, orders, on_reply, s}, .on_removal = on_removal};
    s->alerts = alerts_new(&s->roster);
    roster_follow(&s->roster, setup_first(asked));
    errands_open(&s->errands, &s->roster);
    s->control = (struct control){.serve = serve, .on_leave = on_leave, .context = s};
}

json_t *supervisor_run(const struct supervision *asked, struct error *err)
{
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    /* The modules of an adapter that is killed are reaped here. */
    (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct ev_loop *loop = ev_default_loop(EVFLAG_NOENV);
    if (!loop) {
        error_system(err, "cannot make an event loop");
        return NULL;
    }
    struct supervisor s = {.asked = asked, .started = clock_wall()};
    assemble(&s, loop);
    struct journal journal = {0};
    const struct companion *companion = &asked->companion;
    json_t *result = NULL;
    if ((!asked->path || hangup_watch(&s.hangup, loop, on_hangup, &s, err)) &&
        journal_open(&journal, state_dir_path(asked->storage, "log"), asked->shown_from, err) &&
        control_listen(&s.control, loop, asked->storage, err) &&
        (!companion->open || companion->open(companion->context, loop, &s, err))) {
        result = supervise(&s);
        if (companion->open)
            companion->close(companion->context);
    }
    control_close(&s.control);
    errands_cancel(&s.errands);
    alerts_free(s.alerts);
    hangup_close(&s.hangup);
    journal_close(&journal);
    roster_free(&s.roster);
    return result;
}
