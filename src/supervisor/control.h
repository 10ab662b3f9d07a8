/* The control socket of a running topology, in its state directory. It serves its owner only.
 *
 *   {op: "status"}                   gives supervisor_status()
 *   {op: "topology"}                 gives the setup that is running; see setup.h
 *   {op: "stop"}                     gives nothing; the socket closes when all is down
 *   {op: "repair", stage, request}   gives {op: "reply", reply}. One with `error` has `down: true`
 *                                    if no adapter can have acted on the request
 *
 * These take time, and give {op: "waiting", stage, up} every few seconds until their reply, which
 * has `error` if they have failed:
 *
 *   {op: "hold", stages}    replies when they are down, and keeps them so until the client leaves
 *   {op: "restart", stages} replies when they are up again
 *   {op: "queries"}         replies when the stages are as query_file.h has the ad-hoc queries
 *   {op: "apply", path, label, dry_run}
 *                           first gives {op: "plan", plan}, as in delta.h. The reply has `problems`
 *                           if the file is at fault: lines of text, which call it `label` */
#ifndef ETL_SUPERVISOR_CONTROL_H
#define ETL_SUPERVISOR_CONTROL_H

#include "base/error.h"
#include "supervisor/peer.h"

struct control;
struct member;

struct client {
    struct peer peer;
    struct control *control;
    struct client *next;
    int64_t ticket;               /* of the repair that it waits for */
    const struct member *awaited; /* the stage that makes it; or NULL */
};

/* Zero it, and set `serve`, `on_leave` and `context`. */
struct control {
    void (*serve)(void *context, struct client *client, const json_t *request);
    void (*on_leave)(void *context, const struct client *client);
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

/* Takes the reference. */
void control_reply(struct client *client, json_t *reply);

/* Gives a socket to the topology's supervisor; or -1, with the code ESRCH if it is not running. */
int control_connect(const json_t *storage, struct error *err);
/* The same, but does not wait for a supervisor that has yet to listen, and the code is errno. */
int control_try(const json_t *storage, struct error *err);

/* Sends a request that takes time, whose reference it takes, and gives the reply; or NULL if that
 * is an error or does not come. `on_news`, unless NULL, is lent the messages before the reply. */
json_t *control_ask(struct channel *c, json_t *request, peer_listener *on_news, void *context,
                    struct error *err);

/* Has the supervisor take down the stages with these names, an array. Gives a descriptor: they
 * start afresh when it is closed. Or -1, with the code ESRCH if the topology is not running. */
int control_hold(const json_t *storage, const json_t *names, struct error *err);

#endif
