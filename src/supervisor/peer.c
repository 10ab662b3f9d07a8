#include "supervisor/peer.h"

#include "base/units.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

enum {
    MESSAGES_A_TURN = 256,
    /* A peer that lets this much pile up is not reading. */
    MOST_UNSENT = MIB(64),
};

static void hear(struct peer *p, size_t most)
{
    for (size_t count = 0; count < most || channel_has_message(&p->channel); count++) {
        json_t *message = NULL;
        int result = channel_receive(&p->channel, false, &message);
        if (result == 0)
            return;
        if (result < 0)
            ev_io_stop(p->loop, &p->on_readable);
        p->listener(p->context, message);
        json_decref(message);
        if (result < 0)
            return;
    }
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    (void)events;
    hear(watcher->data, MESSAGES_A_TURN);
}

void peer_drain(struct peer *p)
{
    if (p->loop && ev_is_active(&p->on_readable))
        hear(p, SIZE_MAX);
}

static void flush(struct peer *p)
{
    ssize_t count = send(p->channel.fd, p->unsent.data + p->sent, p->unsent.size - p->sent,
                         MSG_DONTWAIT | MSG_NOSIGNAL);
    p->sent += (size_t)MAX(count, 0);
    if (p->sent < p->unsent.size && (count >= 0 || errno == EAGAIN || errno == EINTR)) {
        ev_io_start(p->loop, &p->on_writable);
        return;
    }
    ev_io_stop(p->loop, &p->on_writable);
    buf_free(&p->unsent);
    p->sent = 0;
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    (void)events;
    flush(watcher->data);
}

void peer_send(struct peer *p, json_t *message)
{
    char *text = p->loop ? json_dumps(message, JSON_COMPACT) : NULL;
    json_decref(message);
    if (text && p->unsent.size > MOST_UNSENT) {
        (void)shutdown(p->channel.fd, SHUT_RDWR);
    } else if (text) {
        buf_add(&p->unsent, slice_of(text));
        buf_add_byte(&p->unsent, '\n');
        flush(p);
    }
    free(text);
}

void peer_open(struct peer *p, struct ev_loop *loop, int fd, peer_listener *listener, void *context)
{
    *p = (struct peer){.loop = loop, .channel.fd = fd, .listener = listener, .context = context};
    ev_io_init(&p->on_readable, on_readable, fd, EV_READ);
    ev_io_init(&p->on_writable, on_writable, fd, EV_WRITE);
    p->on_readable.data = p->on_writable.data = p;
    ev_io_start(loop, &p->on_readable);
}

void peer_close(struct peer *p)
{
    if (!p->loop)
        return;
    ev_io_stop(p->loop, &p->on_readable);
    ev_io_stop(p->loop, &p->on_writable);
    channel_close(&p->channel);
    buf_free(&p->unsent);
    p->loop = NULL;
}
