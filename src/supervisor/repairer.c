#include "supervisor/repairer.h"

#include "base/file.h"
#include "base/log.h"
#include "base/spec.h"
#include "supervisor/control.h"
#include "supervisor/state_dir.h"

#include <errno.h>

enum {
    ANSWER_WAIT_MS = 120000
};

static const char *name_of(const struct repairer *r)
{
    return spec_string(r->spec, "name");
}

/* That the topology does not run on this host is no failure. */
static bool call_supervisor(struct repairer *r, struct error *err)
{
    if (r->supervisor.fd >= 0 || r->lock_fd >= 0)
        return true;
    r->supervisor.fd = control_connect(r->storage, err);
    if (r->supervisor.fd >= 0)
        channel_limit_wait(r->supervisor.fd, ANSWER_WAIT_MS);
    return r->supervisor.fd >= 0 || err->code == ESRCH;
}

/* Takes the request. Hangs up, and gives NULL, if there is no answer. */
static json_t *ask_supervisor(struct repairer *r, json_t *request)
{
    json_t *answer = NULL;
    if (channel_send(r->supervisor.fd, request) &&
        channel_receive(&r->supervisor, true, &answer) > 0)
        return answer;
    channel_close(&r->supervisor);
    return NULL;
}

/* Keeps this host from starting the stage until the repairer is closed. */
static bool reserve_stage(struct repairer *r, struct error *err)
{
    for (int64_t deadline = 0; r->supervisor.fd < 0;) {
        if (r->lock_fd >= 0 || (r->lock_fd = state_dir_claim(r->storage, err)) >= 0)
            return true;
        if (!state_dir_await_turn(r->storage, &deadline, err) || !call_supervisor(r, err))
            return false;
    }
    json_t *request = json_pack("{ss s[s]}", "op", "hold", "stages", name_of(r));
    json_t *reply = control_ask(&r->supervisor, request, NULL, NULL, err);
    json_decref(reply);
    return reply != NULL;
}

static bool start_stand_in(struct repairer *r, struct error *err)
{
    if (!r->running_only)
        return reserve_stage(r, err) &&
               stand_in_start(&r->stand_in, r->storage, r->hidden, r->spec, err);
    error_set(err, "the stage is not running");
    err->code = ESRCH;
    return false;
}

/* An adapter that keeps dying may never get as far as its requests. */
static bool runs_here(struct repairer *r)
{
    if (r->supervisor.fd < 0)
        return false;
    json_t *status = ask_supervisor(r, json_pack("{ss}", "op", "status"));
    const json_t *stage = json_object_get(json_object_get(status, "stages"), name_of(r));
    int64_t pid = spec_int(stage, "pid");
    bool keeps_dying = r->seen_pid && pid != r->seen_pid && spec_is(stage, "state", "failing");
    r->seen_pid = pid;
    json_decref(status);
    return pid > 0 && !keeps_dying;
}

/* On Kafka, sees to it that some adapter runs the stage. */
static bool provide_owner(void *context, struct error *err)
{
    struct repairer *r = context;
    if (!stand_in_check(&r->stand_in, err) || !call_supervisor(r, err))
        return false;
    if (stand_in_is_there(&r->stand_in) || runs_here(r))
        return true;
    bool runs_elsewhere = false;
    return broadcast_find_others(r->broadcast, &runs_elsewhere, err) &&
           (runs_elsewhere || start_stand_in(r, err));
}

/* The file may have changed since the topology started, and its variables may be unset here. */
static bool adopt_running_topology(struct repairer *r)
{
    r->running = ask_supervisor(r, json_pack("{ss}", "op", "topology"));
    json_t *hidden = json_object_get(r->running, "hidden");
    const json_t *spec = json_object_get(json_object_get(r->running, "stages"), name_of(r));
    if (!hidden)
        return false;
    json_object_update_missing(hidden, (json_t *)r->hidden);
    log_hide(hidden);
    r->hidden = hidden;
    r->storage = json_object_get(r->running, "storage");
    r->spec = spec ? spec : r->spec;
    return true;
}

static bool open_kafka(struct repairer *r, struct error *err)
{
    /* A supervisor that is too old to tell has adapters that hear only through it. */
    if (r->supervisor.fd >= 0 && !adopt_running_topology(r) && r->supervisor.fd >= 0)
        return true;
    if (!spec_string(r->storage, "brokers"))
        return error_set(err, "the topology does not run here, and its brokers are not known; set "
                              "the variable in 'kafka.brokers', or give --brokers");
    r->broadcast = broadcast_new(r->storage, r->spec);
    return provide_owner(r, err);
}

static bool open_line(struct repairer *r, struct error *err)
{
    r->supervisor.fd = r->lock_fd = -1;
    r->replies = json_array();
    bool ok = call_supervisor(r, err);
    if (ok && spec_is(r->storage, "engine", "kafka"))
        ok = open_kafka(r, err);
    else if (ok && r->supervisor.fd < 0)
        ok = start_stand_in(r, err);
    return ok || error_wrap(err, "%s", name_of(r));
}

bool repairer_open(struct repairer *r, const json_t *storage, const json_t *hidden,
                   const json_t *spec, struct error *err)
{
    *r = (struct repairer){.storage = storage, .hidden = hidden, .spec = spec};
    return open_line(r, err);
}

bool repairer_open_running(struct repairer *r, const json_t *storage, const json_t *hidden,
                           const json_t *spec, struct error *err)
{
    *r =
        (struct repairer){.storage = storage, .hidden = hidden, .spec = spec, .running_only = true};
    return open_line(r, err);
}

void repairer_close(struct repairer *r)
{
    stand_in_stop(&r->stand_in);
    channel_close(&r->supervisor);
    file_release(&r->lock_fd);
    broadcast_free(r->broadcast);
    json_decref(r->replies);
    json_decref(r->running);
}

static json_t *pass_order(struct repairer *r, json_t *request)
{
    json_t *order = json_pack("{ss ss si sO}", "op", "repair", "stage", name_of(r), "ticket", 0,
                              "request", request);
    return stand_in_is_there(&r->stand_in) ? stand_in_ask(&r->stand_in, order)
                                           : ask_supervisor(r, order);
}

static bool ask_this_host(struct repairer *r, json_t *request, struct error *err)
{
    json_t *message = pass_order(r, request);
    if (spec_bool(json_object_get(message, "reply"), "down") && !r->running_only) {
        json_decref(message);
        if (!start_stand_in(r, err))
            return false;
        message = pass_order(r, request);
    }
    json_t *reply = json_object_get(message, "reply");
    const char *problem = spec_string(message, "error");
    if (reply)
        json_array_append(r->replies, reply);
    else
        error_set(err, "%s", problem ? problem : "the stage did not answer; check, and try again");
    json_decref(message);
    return reply != NULL;
}

/* Takes refusals out of the replies, and fails if they count. */
static bool sift(json_t *replies, const json_t *request, struct error *err)
{
    size_t hosts = json_array_size(replies);
    for (size_t i = hosts; i-- > 0;) {
        const char *problem = spec_string(json_array_get(replies, i), "error");
        if (problem) {
            error_set(err, "%s", problem);
            json_array_remove(replies, i);
        }
    }
    size_t willing = json_array_size(replies);
    if (willing == 0 || willing == hosts || spec_is(request, "action", "skip"))
        return willing > 0;
    return error_wrap(err, "done on %zu of %zu hosts only", willing, hosts);
}

static void merge_into(json_t *merged, json_t *reply)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(reply, name, value) {
        json_t *known = json_object_get(merged, name);
        if (json_is_integer(known))
            json_integer_set(known, json_integer_value(known) + json_integer_value(value));
        else if (json_is_array(known))
            json_array_extend(known, value);
        else if (!known || json_is_null(known) || json_is_false(known))
            json_object_set_new(merged, name, json_deep_copy(value));
    }
}

json_t *repairer_ask(struct repairer *r, json_t *request, struct error *err)
{
    json_array_clear(r->replies);
    bool ok =
        (r->broadcast ? broadcast_ask(r->broadcast, request, r->replies, provide_owner, r, err)
                      : ask_this_host(r, request, err)) &&
        sift(r->replies, request, err);
    json_decref(request);
    if (!ok) {
        error_wrap(err, "%s", name_of(r));
        return NULL;
    }
    json_t *merged = json_object();
    for (size_t i = 0; i < json_array_size(r->replies); i++)
        merge_into(merged, json_array_get(r->replies, i));
    return merged;
}
