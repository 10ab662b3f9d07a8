#include "adapters/link.h"

#include "adapters/stage.h"
#include "base/log.h"
#include "base/text.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

void link_send(struct link *l, json_t *message)
{
    pthread_mutex_lock(&l->sending);
    (void)channel_send(l->channel.fd, message); /* reading finds out if the supervisor is gone */
    pthread_mutex_unlock(&l->sending);
}

void link_send_state(struct link *l, json_t *state)
{
    if (!json_equal(state, l->last_state))
        link_send(l, json_incref(state));
    json_decref(l->last_state);
    l->last_state = state;
}

bool link_send_end(struct link *l, const char *outcome, const char *error)
{
    if (atomic_exchange(&l->told_end, true))
        return false;
    char *masked = log_mask(error ? error : "");
    link_send(l, json_pack("{ss ss so}", "op", "end", "outcome", outcome, "error",
                           text_json(error ? slice_of(masked) : SLICE_NONE)));
    free(masked);
    return true;
}

/* A hang on the way out takes nothing from what the stage has done. */
void link_last_words(void *context, const struct error *why)
{
    if (!link_send_end(context, "error", why->text))
        log_say(LOG_WARN, NULL, "%s", why->text);
}

static void send_log(void *context, const struct log_entry *entry)
{
    struct buf text = {0};
    text_escape(&text, entry->text);
    link_send(context, json_pack("{ss si ss}", "op", "log", "level", (int)entry->level, "text",
                                 buf_string(&text)));
    buf_free(&text);
}

json_t *link_open(struct link *l)
{
    *l = (struct link){.channel.fd = LINK_FD, .sending = PTHREAD_MUTEX_INITIALIZER};
    json_t *orders = NULL;
    if (channel_receive(&l->channel, true, &orders) <= 0)
        return NULL;
    log_hide(json_object_get(orders, "hidden"));
    log_redirect(send_log, l);
    return orders;
}

void link_close(struct link *l)
{
    log_redirect(NULL, NULL);
    log_hide(NULL);
    json_decref(l->last_state);
    channel_close(&l->channel);
}

static void on_order(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    (void)events;
    struct link *l = watcher->data;
    json_t *order = NULL;
    int result = 0;
    while ((result = channel_receive(&l->channel, false, &order)) > 0) {
        stage_obey(l->host, order);
        json_decref(order);
    }
    if (result < 0)
        _exit(1); /* as safe as a kill, which is on its way too */
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop;
    (void)events;
    stage_end(watcher->data, "stopped");
}

void link_listen(struct link *l, struct ev_loop *loop, struct host *host)
{
    l->host = host;
    ev_io_init(&l->on_order, on_order, l->channel.fd, EV_READ);
    l->on_order.data = l;
    ev_io_start(loop, &l->on_order);
    on_order(loop, &l->on_order, EV_READ);
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        ev_signal_init(&l->on_signals[i], on_signal, signals[i]);
        l->on_signals[i].data = host;
        ev_signal_start(loop, &l->on_signals[i]);
    }
}
