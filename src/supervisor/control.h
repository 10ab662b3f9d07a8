/* The control socket of a running topology, in its state directory. It serves its owner only.
 *
 *   {op: "status"}                   gives supervisor_status()
 *   {op: "topology"}                 gives {stages, storage, hidden}: all specs, as they run
 *   {op: "stop"}                     gives nothing; the socket closes when all is down
 *   {op: "repair", stage, request}   gives {op: "reply", reply} */
#ifndef ETL_SUPERVISOR_CONTROL_H
#define ETL_SUPERVISOR_CONTROL_H

#include "base/error.h"
#include "supervisor/peer.h"

struct control;

struct client {
    struct peer peer;
    struct control *control;
    struct client *next;
    int64_t ticket;      /* of the repair that it waits for */
    const char *awaited; /* the stage that makes it; or NULL */
};

/* Zero it, and set `serve` and `context`. */
struct control {
    void (*serve)(void *context, struct client *client, const json_t *request);
    void *context;
    struct ev_loop *loop;
    int folder_fd;
    ev_io on_connect;
    struct client *clients;
    int client_count;
};

/* The caller holds the state directory's lock. */
MUST_CHECK bool control_listen(struct control *c, struct ev_loop *loop, const json_t *storage,
                               struct error *err);
void control_close(struct control *c);

/* Gives a socket to the topology's supervisor; or -1, with the code ESRCH if it is not running. */
int control_connect(const json_t *storage, struct error *err);

#endif
