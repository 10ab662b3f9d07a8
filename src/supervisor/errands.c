#include "supervisor/errands.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"
#include "supervisor/delta.h"
#include "supervisor/setup.h"
#include "supervisor/state_dir.h"

#include <stdlib.h>

enum {
    MOST_ERRANDS = 128,
    BEAT_SECONDS = 2,
    EXPIRY_SECONDS = 2,
    /* For a process to go once it has been killed. */
    KILL_WAIT_MS = 10000,
    /* On Kafka, a killed adapter's session must run out before the next gets its shards. */
    UP_WAIT_MS = 90000,
};

enum phase {
    PHASE_QUEUED, /* a change of setup, whose file has yet to be read */
    PHASE_GOING_DOWN,
    PHASE_HOLDING,
    PHASE_COMING_UP,
    PHASE_DONE,
};

struct errand {
    struct errand *next;
    struct client *client; /* or NULL */
    json_t *request;
    enum phase phase;
    int64_t deadline;
    json_t *ids;          /* of the stages that it holds or awaits, as keys */
    json_t *setup, *plan; /* of an apply that is going down */
};

static bool is(const struct errand *e, const char *op)
{
    return spec_is(e->request, "op", op);
}

static bool changes_setup(const struct errand *e)
{
    return is(e, "apply") || is(e, "queries");
}

/* Takes the reply. */
static void conclude(struct errand *e, json_t *reply)
{
    if (e->client)
        control_reply(e->client, reply);
    else
        json_decref(reply);
    e->phase = PHASE_DONE;
}

/* Takes the text. */
static void fail(struct errand *e, char *text)
{
    log_say(LOG_WARN, NULL, "%s: %s", spec_string(e->request, "op"), text);
    conclude(e, json_pack("{so}", "error", text_json(slice_of(text))));
    free(text);
}

static void log_lines(enum log_level level, struct buf *lines)
{
    for (const char *at = buf_string(lines); *at; at += *at == '\n') {
        int length = (int)strcspn(at, "\n");
        log_say(level, NULL, "%.*s", length, at);
        at += length;
    }
}

static void add_stages(const struct errands *all, struct errand *e, const json_t *names)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const struct member *m =
            roster_named(all->roster, json_string_value(json_array_get(names, i)));
        if (m)
            json_object_set_new(e->ids, m->id, json_true());
    }
}

static void go_down(const struct errands *all, struct errand *e)
{
    int64_t longest = 0;
    for (size_t i = 0; i < all->roster->count; i++)
        if (json_object_get(e->ids, all->roster->members[i]->id))
            longest = MAX(longest, member_leaving_time(all->roster->members[i]));
    e->deadline = clock_after(clock_steady() + KILL_WAIT_MS, longest);
    e->phase = PHASE_GOING_DOWN;
}

/* A restarted stage may still have its old name. */
static void add_outdated(const struct errands *all, struct errand *e)
{
    add_stages(all, e, json_object_get(e->plan, "removed"));
    size_t i = 0;
    const json_t *name = NULL;
    json_array_foreach(json_object_get(e->plan, "restarted"), i, name) {
        const json_t *spec =
            json_object_get(json_object_get(e->setup, "stages"), json_string_value(name));
        json_object_set_new(e->ids, spec_string(spec, "id"), json_true());
    }
}

static void refuse_file(struct errand *e, struct buf *problems)
{
    if (!spec_bool(e->request, "dry_run")) {
        log_lines(LOG_ERROR, problems);
        log_say(LOG_ERROR, NULL, "the file was not applied, and nothing has changed");
    }
    conclude(e, json_pack("{so}", "problems", text_json(buf_slice(problems))));
}

static void begin_apply(struct errands *all, struct errand *e)
{
    const json_t *running = all->roster->setup;
    const char *path = spec_string(e->request, "path");
    const char *label = spec_string(e->request, "label");
    path = path ? path : spec_string(running, "path");
    struct buf text = {0};
    e->setup = setup_read(running, path, label ? label : path, &text);
    e->plan = e->setup ? delta_plan(running, e->setup) : NULL;
    if (e->plan && e->client)
        peer_send(&e->client->peer, json_pack("{ss sO}", "op", "plan", "plan", e->plan));
    if (!e->plan) {
        refuse_file(e, &text);
    } else if (spec_bool(e->request, "dry_run")) {
        conclude(e, json_object());
    } else {
        delta_format(e->plan, false, &text);
        log_say(LOG_INFO, NULL, "applying %s%s", path, text.size ? "" : ": nothing has changed");
        log_lines(LOG_INFO, &text);
        add_outdated(all, e);
        go_down(all, e);
    }
    buf_free(&text);
}

static void begin_queries(struct errands *all, struct errand *e)
{
    struct error err;
    if (!(e->setup = setup_with_queries(all->roster->setup, &err))) {
        fail(e, mem_string(err.text));
        return;
    }
    e->plan = delta_plan(all->roster->setup, e->setup);
    add_outdated(all, e);
    go_down(all, e);
}

/* The stage may have results yet to give by then, so it is looked at again every few seconds. */
static void await_expiry(struct errands *all)
{
    int64_t first = CLOCK_NEVER;
    for (size_t i = 0; i < all->roster->count; i++)
        if (json_object_get(all->roster->members[i]->spec, "expires"))
            first = MIN(first, spec_int(all->roster->members[i]->spec, "expires"));
    ev_timer_stop(all->roster->crew.loop, &all->on_expiry);
    if (first == CLOCK_NEVER || !spec_is(all->roster->crew.orders, "mode", "start"))
        return;
    ev_timer_set(&all->on_expiry, (double)MAX(first - clock_wall(), 0) / 1000 + EXPIRY_SECONDS, 0);
    ev_timer_start(all->roster->crew.loop, &all->on_expiry);
}

static void on_expiry(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop;
    (void)events;
    json_t *request = json_pack("{ss}", "op", "queries");
    errands_take(watcher->data, NULL, request);
    json_decref(request);
}

/* All that goes is down before anything comes, so no id, topic or file has two writers. */
static void switch_over(struct errands *all, struct errand *e)
{
    const json_t *setup = e->setup;
    roster_follow(all->roster, e->setup);
    e->setup = NULL;
    log_hide(json_object_get(setup, "hidden"));
    add_stages(all, e, json_object_get(e->plan, "added"));
    await_expiry(all);
    if (is(e, "apply") && json_array_size(json_object_get(e->plan, "removed")) > 0)
        state_dir_warn_of_strays(json_object_get(setup, "storage"),
                                 json_object_get(setup, "stages"));
}

static bool is_awaited(const struct errand *e, const struct member *m)
{
    if (!json_object_get(e->ids, m->id))
        return false;
    if (e->phase == PHASE_GOING_DOWN)
        return m->state != MEMBER_HELD;
    return e->phase == PHASE_COMING_UP && m->state != MEMBER_UP &&
           (m->state != MEMBER_FINISHED || m->failed);
}

/* The first that it waits for, or better one that has failed; NULL if there is none. */
static const struct member *find_awaited(const struct errands *all, const struct errand *e)
{
    const struct member *found = NULL;
    for (size_t i = 0; i < all->roster->count; i++) {
        const struct member *m = all->roster->members[i];
        if (is_awaited(e, m) && (!found || m->errors > 0 || m->failed))
            found = m;
    }
    return found;
}

static void await_down(struct errands *all, struct errand *e)
{
    const struct member *m = find_awaited(all, e);
    if (m && clock_steady() >= e->deadline) {
        fail(e, mem_format("the adapter of %s cannot be killed, so nothing was changed; is its "
                           "disk hung?",
                           m->name));
    } else if (!m && is(e, "hold")) {
        conclude(e, json_object());
        e->phase = PHASE_HOLDING;
    } else if (!m) {
        if (e->setup)
            switch_over(all, e);
        e->deadline = clock_steady() + UP_WAIT_MS;
        e->phase = PHASE_COMING_UP;
    }
}

static void await_up(struct errands *all, struct errand *e)
{
    const struct member *m = find_awaited(all, e);
    const char *done = is(e, "apply") ? "the change is made, but " : "";
    if (!m) {
        if (is(e, "apply") && json_object_size(e->ids) > 0)
            log_say(LOG_INFO, NULL, "applied");
        conclude(e, json_object());
    } else if (m->errors > 0 || m->failed) {
        fail(e, mem_format("%s%s cannot start: %s", done, m->name,
                           m->error ? m->error : "see the log"));
    } else if (clock_steady() >= e->deadline) {
        fail(e, mem_format("%s%s is not up after %s; %s", done, m->name,
                           units_duration(UP_WAIT_MS).text,
                           m->state == MEMBER_HELD ? "another command is keeping it down"
                                                   : "see 'etlctl logs'"));
    }
}

static void sweep(struct errands *all)
{
    bool under_way = false;
    for (struct errand **link = &all->first, *e = NULL; (e = *link);) {
        if (e->phase != PHASE_DONE) {
            under_way |= e->phase != PHASE_HOLDING;
            link = &e->next;
            continue;
        }
        *link = e->next;
        json_decref(e->request);
        json_decref(e->ids);
        json_decref(e->setup);
        json_decref(e->plan);
        free(e);
    }
    if (!under_way)
        ev_timer_stop(all->roster->crew.loop, &all->on_beat);
    else if (!ev_is_active(&all->on_beat))
        ev_timer_again(all->roster->crew.loop, &all->on_beat);
}

/* An apply waits for the one before it to switch over, but not for its stages to come up: it may
 * be the cure for one that does not. */
bool errands_advance(struct errands *all)
{
    bool moved = false;
    bool switching = false;
    for (struct errand *e = all->first; e && !moved; e = e->next) {
        enum phase before = e->phase;
        if (before == PHASE_QUEUED && !switching)
            (is(e, "apply") ? begin_apply : begin_queries)(all, e);
        else if (before == PHASE_GOING_DOWN)
            await_down(all, e);
        else if (before == PHASE_COMING_UP)
            await_up(all, e);
        switching |= e->setup != NULL;
        moved = e->phase != before;
    }
    sweep(all);
    return moved;
}

bool errands_hold(const struct errands *all, const struct member *m)
{
    for (const struct errand *e = all->first; e; e = e->next)
        if ((e->phase == PHASE_GOING_DOWN || e->phase == PHASE_HOLDING) &&
            json_object_get(e->ids, m->id))
            return true;
    return false;
}

/* Shows clients that the supervisor lives, and brings the turn that looks at the deadlines. */
static void on_beat(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop;
    (void)events;
    const struct errands *all = watcher->data;
    for (const struct errand *e = all->first; e; e = e->next) {
        if (!e->client || e->phase == PHASE_HOLDING)
            continue;
        const struct member *m = find_awaited(all, e);
        peer_send(&e->client->peer,
                  json_pack("{ss ss? sb}", "op", "waiting", "stage", m ? m->name : NULL, "up",
                            e->phase == PHASE_COMING_UP));
    }
}

void errands_open(struct errands *all, struct roster *roster)
{
    *all = (struct errands){.roster = roster};
    ev_timer_init(&all->on_beat, on_beat, 0, BEAT_SECONDS);
    ev_init(&all->on_expiry, on_expiry);
    all->on_beat.data = all->on_expiry.data = all;
    await_expiry(all);
}

void errands_cancel(struct errands *all)
{
    all->cancelled = true;
    ev_timer_stop(all->roster->crew.loop, &all->on_expiry);
    for (struct errand *e = all->first; e; e = e->next) {
        if (e->phase != PHASE_HOLDING)
            fail(e, mem_string("the topology is stopping"));
        e->phase = PHASE_DONE;
    }
    sweep(all);
}

bool errands_include(const json_t *request)
{
    return spec_is(request, "op", "hold") || spec_is(request, "op", "restart") ||
           spec_is(request, "op", "apply") || spec_is(request, "op", "queries");
}

/* Why the errand cannot be run; or NULL. */
static const char *find_obstacle(const struct errands *all, const struct errand *e, size_t ahead)
{
    if (all->cancelled)
        return "the topology is stopping";
    if (ahead >= MOST_ERRANDS)
        return "too many changes are under way; try again";
    if (is(e, "apply") && !spec_is(all->roster->crew.orders, "mode", "start"))
        return "'etlctl run' keeps the topology that it began with; the next run reads the file "
               "again";
    if (is(e, "queries") && !spec_is(all->roster->crew.orders, "mode", "start"))
        return "'etlctl run' keeps the queries that it began with; use 'etlctl start'";
    if (is(e, "restart") && json_object_size(e->ids) == 0)
        return "the stage does not run on this host; restart it where it does";
    return NULL;
}

void errands_take(struct errands *all, struct client *client, const json_t *request)
{
    size_t ahead = 0;
    struct errand **link = &all->first;
    for (; *link; link = &(*link)->next, ahead++)
        if (!client && !(*link)->client && is(*link, "apply") && (*link)->phase == PHASE_QUEUED)
            return; /* that one has yet to read the file */
    struct errand *e = *link = mem_zeroed(1, sizeof *e);
    e->client = client;
    e->request = request ? json_incref((json_t *)request) : json_pack("{ss}", "op", "apply");
    e->ids = json_object();
    add_stages(all, e, json_object_get(request, "stages"));
    const char *obstacle = find_obstacle(all, e, ahead);
    if (obstacle)
        fail(e, mem_string(obstacle));
    else if (!changes_setup(e))
        go_down(all, e);
    for (size_t i = 0; !obstacle && is(e, "restart") && i < all->roster->count; i++)
        if (json_object_get(e->ids, all->roster->members[i]->id))
            log_say(LOG_INFO, all->roster->members[i]->name, "restarting, as asked");
    sweep(all);
}

void errands_disown(struct errands *all, const struct client *client)
{
    for (struct errand *e = all->first; e; e = e->next) {
        if (e->client != client)
            continue;
        e->client = NULL;
        if (is(e, "hold") || e->phase == PHASE_QUEUED)
            e->phase = PHASE_DONE;
    }
    sweep(all);
}
