/* Control messages between etlctl's own processes: JSON objects, a line each, on a socket. */
#ifndef ETL_BASE_CHANNEL_H
#define ETL_BASE_CHANNEL_H

#include "base/buf.h"

#include <jansson.h>

/* Zeroed, but for `fd`, it is ready. */
struct channel {
    int fd;
    struct buf in;
    size_t start;   /* of the next message */
    size_t scanned; /* how far there is no line end */
};

/* Takes the reference to `message`. Waits until it is sent, within the socket's time limit. */
bool channel_send(int fd, json_t *message);

/* Gives a message for the caller to release (1), none yet (0), or the end of the channel (-1),
 * which a garbled or oversized message is too. With `wait`, 0 means that time ran out. */
int channel_receive(struct channel *c, bool wait, json_t **message);
/* Whether a message has arrived already, so that the socket may not become readable for it. */
bool channel_has_message(const struct channel *c);

/* Limits how long sending and receiving wait. */
void channel_limit_wait(int fd, int64_t ms);
void channel_close(struct channel *c);

#endif
