#include "supervisor/stand_in.h"

#include "base/log.h"
#include "base/spec.h"
#include "supervisor/member.h"
#include "supervisor/supervisor.h"

#include <signal.h>
#include <sys/wait.h>

enum {
    ANSWER_WAIT_MS = 120000
};

/* As channel_receive(), for the next message of this kind or else the adapter's last. */
static int receive(struct stand_in *s, const char *op, bool wait, json_t **message)
{
    int result = 0;
    while ((result = channel_receive(&s->channel, wait, message)) > 0) {
        const json_t *m = *message;
        if (spec_is(m, "op", op) || spec_is(m, "op", "end"))
            return 1;
        if (spec_is(m, "op", "log") && spec_int(m, "level") > LOG_INFO)
            log_relay(&(struct log_entry){(enum log_level)spec_int(m, "level"), s->stage,
                                          spec_slice(m, "text")});
        json_decref(*message);
    }
    *message = NULL;
    return result;
}

bool stand_in_start(struct stand_in *s, const json_t *storage, const json_t *hidden,
                    const json_t *spec, struct error *err)
{
    *s = (struct stand_in){.stage = spec_string(spec, "name")};
    s->channel.fd = member_spawn(&s->process, spec, err);
    if (s->channel.fd < 0)
        return false;
    channel_limit_wait(s->channel.fd, ANSWER_WAIT_MS);
    json_t *orders = supervisor_orders(storage, hidden, "repair");
    json_object_set(orders, "stage", (json_t *)spec);
    (void)channel_send(s->channel.fd, orders); /* receiving finds out if it is gone */
    json_t *message = NULL;
    (void)receive(s, "up", true, &message);
    bool is_up = spec_is(message, "op", "up");
    const char *problem = spec_string(message, "error");
    if (!is_up)
        error_set(err, "%s", problem ? problem : "the adapter did not come up; try again");
    json_decref(message);
    return is_up;
}

void stand_in_stop(struct stand_in *s)
{
    if (!stand_in_is_there(s))
        return;
    spawn_signal(&s->process, SIGTERM);
    for (json_t *message = NULL; receive(s, "end", true, &message) > 0;)
        json_decref(message);
    pid_t pid = s->process.pid;
    spawn_release(&s->process);
    (void)waitpid(pid, NULL, 0);
    channel_close(&s->channel);
    *s = (struct stand_in){0};
}

json_t *stand_in_ask(struct stand_in *s, json_t *order)
{
    json_t *message = NULL;
    (void)channel_send(s->channel.fd, order); /* receiving finds out if it is gone */
    (void)receive(s, "reply", true, &message);
    return message;
}

bool stand_in_check(struct stand_in *s, struct error *err)
{
    json_t *end = NULL;
    if (!stand_in_is_there(s) || receive(s, "end", false, &end) == 0)
        return true;
    bool failed = spec_is(end, "outcome", "error");
    if (failed)
        error_set(err, "%s", spec_string(end, "error"));
    json_decref(end);
    stand_in_stop(s);
    return !failed;
}
