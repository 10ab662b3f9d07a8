/* etl-dashboard: serves the dashboard for the supervisor, as dashboard/launcher.h describes. */
#include "adapters/plan.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/text.h"
#include "dashboard/launcher.h"
#include "dashboard/routes.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

struct dashboard {
    struct ev_loop *loop;
    struct storage storage;
    struct monitor monitor;
    struct worker reader;
    struct routes routes;
    struct server server;
};

/* A supervisor that is suspended must not stop /healthz from saying so. A message that does not fit
 * is dropped, and one this short is sent whole or not at all. */
static void send_entry(void *context, const struct log_entry *entry)
{
    (void)context;
    (void)channel_send(LAUNCHER_CHANNEL_FD, json_pack("{si so}", "level", (int)entry->level, "text",
                                                      text_json(entry->text)));
}

/* Threads may be within calls that cannot be cancelled, and nothing is left to save. */
_Noreturn static void give_up(void *context, const struct error *why)
{
    (void)context;
    log_say(LOG_ERROR, NULL, "%s", why->text);
    _exit(1);
}

/* Until there is something to tell, clients wait in the socket's queue. */
static void begin_serving(void *context)
{
    struct dashboard *d = context;
    struct error err;
    if (!server_start(&d->server, d->loop, LAUNCHER_SOCKET_FD, &err))
        give_up(NULL, &err);
}

_Noreturn static void serve(struct dashboard *d, const json_t *orders)
{
    const json_t *storage = json_object_get(orders, "storage");
    d->loop = ev_default_loop(EVFLAG_NOENV);
    d->storage = plan_storage(storage);
    d->storage.last_words.say = give_up;
    d->monitor = (struct monitor){.storage = storage, .on_first = begin_serving, .context = d};
    d->routes = (struct routes){spec_string(orders, "token"), json_object_get(orders, "hosts"),
                                &d->storage, &d->monitor, &d->reader};
    d->server = (struct server){.handle = routes_handle, .context = &d->routes};
    struct error err;
    error_set(&err, "cannot run an event loop");
    if (d->loop && monitor_start(&d->monitor, d->loop, &d->storage, &err) &&
        worker_start(&d->reader, d->loop, &d->storage, &err))
        ev_run(d->loop, 0);
    give_up(NULL, &err);
}

int main(void)
{
    mem_adopt_jansson();
    (void)signal(SIGPIPE, SIG_IGN);
    struct channel channel = {.fd = LAUNCHER_CHANNEL_FD};
    json_t *orders = NULL;
    if (channel_receive(&channel, true, &orders) <= 0) {
        (void)fputs("etl-dashboard is started by 'etlctl start --http PORT'\n", stderr);
        channel_close(&channel);
        return 2;
    }
    channel_limit_wait(channel.fd, 1);
    log_hide(json_object_get(orders, "hidden"));
    log_redirect(send_entry, NULL);
    serve(&(struct dashboard){0}, orders);
}
