/* A channel on the event loop. Sending never waits, so no peer can hold the supervisor up. */
#ifndef ETL_SUPERVISOR_PEER_H
#define ETL_SUPERVISOR_PEER_H

#include "base/channel.h"

#include <ev.h>

/* Is lent each message, and is given NULL at the end. Only then may it close the peer. */
typedef void peer_listener(void *context, const json_t *message);

/* Zeroed, it is closed. */
struct peer {
    struct ev_loop *loop; /* NULL while closed */
    struct channel channel;
    struct buf unsent;
    size_t sent;
    peer_listener *listener;
    void *context;
    ev_io on_readable, on_writable;
};

/* Takes the descriptor. */
void peer_open(struct peer *p, struct ev_loop *loop, int fd, peer_listener *listener,
               void *context);
void peer_close(struct peer *p);

/* Takes the reference. A closed peer gets nothing. */
void peer_send(struct peer *p, json_t *message);
/* Hears at once all that has arrived. */
void peer_drain(struct peer *p);

#endif
