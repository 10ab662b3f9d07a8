#include "supervisor/repairer.h"

#include "base/file.h"
#include "base/log.h"
#include "base/spec.h"
#include "supervisor/control.h"
#include "supervisor/member.h"
#include "supervisor/state_dir.h"
#include "supervisor/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    ANSWER_WAIT_MS = 120000
};

bool repairer_open(struct repairer *r, const json_t *storage, const json_t *hidden,
                   const json_t *spec, struct error *err)
{
    *r =
        (struct repairer){.spec = spec, .channel.fd = control_connect(storage, err), .lock_fd = -1};
    if (r->channel.fd < 0) {
        if (err->code != ESRCH || (r->lock_fd = state_dir_claim(storage, err)) < 0 ||
            (r->channel.fd = member_spawn(&r->adapter, spec, err)) < 0)
            return false;
        json_t *orders = supervisor_orders(storage, hidden, "repair");
        json_object_set(orders, "stage", (json_t *)spec);
        (void)channel_send(r->channel.fd, orders); /* asking finds out if it is gone */
    }
    channel_limit_wait(r->channel.fd, ANSWER_WAIT_MS);
    return true;
}

/* Gives the next message of this kind, or the adapter's last; NULL if there is neither. */
static json_t *await(struct repairer *r, const char *op)
{
    json_t *message = NULL;
    while (channel_receive(&r->channel, true, &message) > 0) {
        if (spec_is(message, "op", op) || spec_is(message, "op", "end"))
            return message;
        if (spec_is(message, "op", "log") && spec_int(message, "level") > LOG_INFO)
            log_relay(&(struct log_entry){(enum log_level)spec_int(message, "level"),
                                          spec_string(r->spec, "name"),
                                          spec_slice(message, "text")});
        json_decref(message);
    }
    return NULL;
}

json_t *repairer_ask(struct repairer *r, json_t *request, struct error *err)
{
    (void)channel_send(r->channel.fd,
                       json_pack("{ss ss si so}", "op", "repair", "stage",
                                 spec_string(r->spec, "name"), "ticket", 0, "request", request));
    json_t *message = await(r, "reply");
    json_t *reply = json_object_get(message, "reply");
    const char *problem = spec_string(reply ? reply : message, "error");
    if (problem || !reply)
        error_set(err, "%s: %s", spec_string(r->spec, "name"),
                  problem ? problem : "the stage did not answer; check, and try again");
    reply = problem ? NULL : json_incref(reply);
    json_decref(message);
    return reply;
}

void repairer_close(struct repairer *r)
{
    if (r->adapter.pid > 0) {
        spawn_signal(&r->adapter, SIGTERM);
        json_decref(await(r, "none"));
        json_decref(await(r, "none")); /* the end of the socket, when it has exited */
        pid_t pid = r->adapter.pid;
        spawn_release(&r->adapter);
        (void)waitpid(pid, NULL, 0);
    }
    channel_close(&r->channel);
    file_release(&r->lock_fd);
}
