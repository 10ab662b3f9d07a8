#include "supervisor/supervisor.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/spec.h"
#include "base/text.h"
#include "supervisor/control.h"
#include "supervisor/journal.h"
#include "supervisor/member.h"
#include "supervisor/state_dir.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

struct supervisor {
    const struct supervision *asked;
    struct crew crew;
    struct member *members;
    size_t count;
    json_t *indexes; /* of members, by name */
    struct control control;
    bool all_up, stopping, interrupted;
    int64_t started, tickets;
    ev_prepare on_turn;
    ev_signal on_signals[3];
};

static struct member *member_named(const struct supervisor *s, const char *name)
{
    const json_t *index = name ? json_object_get(s->indexes, name) : NULL;
    return index ? &s->members[json_integer_value(index)] : NULL;
}

static void stop_members(struct supervisor *s)
{
    s->stopping = true;
    for (size_t i = 0; i < s->count; i++)
        member_stop(&s->members[i]);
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
    if (watcher->signum == SIGHUP)
        log_say(LOG_WARN, NULL, "ignoring SIGHUP; stop and start the topology to change it");
    else if (watcher->signum == SIGINT && s->stopping)
        stop_members(s);
    else
        interrupt(s);
}

static void reply_with_error(struct client *client, const char *text)
{
    peer_send(&client->peer, json_pack("{ss s{ss}}", "op", "reply", "reply", "error", text));
}

static void pass_repair(struct supervisor *s, struct client *client, const json_t *request)
{
    struct member *m = member_named(s, spec_string(request, "stage"));
    if (!m) {
        reply_with_error(client, "the running topology has no such stage; restart it");
    } else if (m->state != MEMBER_UP && m->state != MEMBER_STARTING) {
        reply_with_error(client, "the stage is down just now; try again");
    } else {
        client->ticket = ++s->tickets;
        client->awaited = m->name;
        peer_send(&m->peer,
                  json_pack("{ss sI sO?}", "op", "repair", "ticket", (json_int_t)client->ticket,
                            "request", json_object_get(request, "request")));
    }
}

static void on_reply(void *context, const char *stage, const json_t *message)
{
    struct supervisor *s = context;
    for (struct client *c = s->control.clients; c; c = c->next) {
        if (c->awaited != stage || (message && c->ticket != spec_int(message, "ticket")))
            continue;
        c->awaited = NULL;
        if (message)
            peer_send(&c->peer, json_incref((json_t *)message));
        else
            reply_with_error(c, "the stage ended before it answered; check, and try again");
    }
}

json_t *supervisor_status(const struct supervisor *s)
{
    json_t *stages = json_object();
    for (size_t i = 0; i < s->count; i++)
        json_object_set_new(stages, s->members[i].name, member_status(&s->members[i]));
    return json_pack("{si sI so}", "pid", (int)getpid(), "started", (json_int_t)s->started,
                     "stages", stages);
}

static void serve(void *context, struct client *client, const json_t *request)
{
    struct supervisor *s = context;
    if (spec_is(request, "op", "status")) {
        peer_send(&client->peer, supervisor_status(s));
    } else if (spec_is(request, "op", "topology")) {
        peer_send(&client->peer, json_pack("{sO sO sO}", "stages", s->asked->stages, "storage",
                                           s->asked->storage, "hidden", s->asked->hidden));
    } else if (spec_is(request, "op", "stop")) {
        interrupt(s);
    } else if (spec_is(request, "op", "repair")) {
        pass_repair(s, client, request);
    } else {
        reply_with_error(client, "the running topology is older than this command; restart it");
    }
}

static bool has_upstream_finished(const struct supervisor *s, const struct member *m)
{
    size_t i = 0;
    const json_t *input = NULL;
    json_array_foreach(json_object_get(m->spec, "inputs"), i, input) {
        const struct member *upstream = member_named(s, spec_string(input, "upstream"));
        if (upstream && upstream->state != MEMBER_FINISHED)
            return false;
    }
    return true;
}

static void on_turn(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    (void)events;
    struct supervisor *s = watcher->data;
    bool drains = strcmp(s->asked->mode, "start") != 0;
    size_t up = 0;
    for (size_t i = 0; i < s->count && !s->stopping; i++) {
        struct member *m = &s->members[i];
        up += m->state == MEMBER_UP || m->elsewhere;
        bool cannot_start = s->asked->on_up && !s->all_up && m->errors > 0;
        m->failed |= cannot_start;
        if (m->fatal)
            log_say(LOG_ERROR, m->name, "stopping the topology, as 'on_error' says");
        if (m->fatal || cannot_start)
            stop_members(s);
        else if (drains && !m->draining && has_upstream_finished(s, m))
            member_drain(m);
    }
    if (up == s->count && !s->all_up && !s->stopping && !drains) {
        s->all_up = true;
        log_say(LOG_INFO, NULL, "%s is running: %zu stage%s on the %s engine",
                spec_string(s->asked->storage, "topology"), up, up == 1 ? "" : "s",
                spec_string(s->asked->storage, "engine"));
        if (s->asked->on_up)
            s->asked->on_up(s->asked->context);
    }
    for (size_t i = 0; i < s->count; i++)
        if (s->members[i].state != MEMBER_FINISHED)
            return;
    if (drains || s->stopping)
        ev_break(loop, EVBREAK_ALL);
}

json_t *supervisor_orders(const json_t *storage, const json_t *hidden, const char *mode)
{
    return json_pack("{sO sO ss so}", "storage", storage, "hidden", hidden, "mode", mode, "start",
                     json_sprintf("%016llx", (unsigned long long)random_u64()));
}

static void watch(struct supervisor *s)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        ev_signal_init(&s->on_signals[i], on_signal, signals[i]);
        s->on_signals[i].data = s;
        ev_signal_start(s->crew.loop, &s->on_signals[i]);
    }
    ev_prepare_init(&s->on_turn, on_turn);
    s->on_turn.data = s;
    ev_prepare_start(s->crew.loop, &s->on_turn);
}

static json_t *supervise(struct supervisor *s)
{
    watch(s);
    s->members = mem_zeroed(json_object_size(s->asked->stages), sizeof *s->members);
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach((json_t *)s->asked->stages, name, spec) {
        json_object_set_new(s->indexes, name, json_integer((json_int_t)s->count));
        member_start(&s->members[s->count++], &s->crew, spec);
    }
    ev_run(s->crew.loop, 0);
    ev_prepare_stop(s->crew.loop, &s->on_turn);
    for (size_t i = 0; i < COUNT_OF(s->on_signals); i++)
        ev_signal_stop(s->crew.loop, &s->on_signals[i]);
    json_t *stages = json_object();
    for (size_t i = 0; i < s->count; i++) {
        struct member *m = &s->members[i];
        json_object_set_new(stages, m->name,
                            json_pack("{sb so sO?}", "failed", m->failed, "error",
                                      text_json(m->error ? slice_of(m->error) : SLICE_NONE),
                                      "baseline", m->baseline));
        member_free(m);
    }
    free(s->members);
    if (s->all_up)
        log_say(LOG_INFO, NULL, "stopped");
    return json_pack("{sb so}", "interrupted", s->interrupted, "stages", stages);
}

/* Each stage takes three descriptors here. */
static void make_room(size_t stages)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < 3 * stages + 256) {
        limit.rlim_cur = MIN(3 * stages + 256, limit.rlim_max);
        (void)setrlimit(RLIMIT_NOFILE, &limit); /* a stage that cannot start says why */
    }
}

json_t *supervisor_run(const struct supervision *asked, struct error *err)
{
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    /* The modules of an adapter that is killed are reaped here. */
    (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
    make_room(json_object_size(asked->stages));
    struct supervisor s = {.asked = asked, .indexes = json_object(), .started = clock_wall()};
    s.crew =
        (struct crew){ev_default_loop(EVFLAG_NOENV),
                      supervisor_orders(asked->storage, asked->hidden, asked->mode), on_reply, &s};
    json_object_set_new(s.crew.orders, "adopt", json_boolean(asked->adopt));
    s.control = (struct control){.serve = serve, .context = &s};
    struct journal journal = {0};
    const struct companion *companion = &asked->companion;
    json_t *result = NULL;
    if ((s.crew.loop || error_system(err, "cannot make an event loop")) &&
        journal_open(&journal, state_dir_path(asked->storage, "log"), asked->shown_from, err) &&
        control_listen(&s.control, s.crew.loop, asked->storage, err) &&
        (!companion->open || companion->open(companion->context, s.crew.loop, &s, err))) {
        result = supervise(&s);
        if (companion->open)
            companion->close(companion->context);
    }
    control_close(&s.control);
    journal_close(&journal);
    json_decref(s.crew.orders);
    json_decref(s.indexes);
    return result;
}
