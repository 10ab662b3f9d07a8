/* The supervisor's side of the dashboard: it binds the socket, and keeps etl-dashboard running.
 *
 * That is a process of its own, since reading Kafka can block, or end the process that hangs. Its
 * descriptor 0 is the listening socket, so that clients wait through a restart, and 3 is a channel:
 *
 *   down, once:  {storage, hidden, hosts, token}   `token` is null if none is needed
 *   up:          {level, text}                     for the log */
#ifndef ETL_DASHBOARD_LAUNCHER_H
#define ETL_DASHBOARD_LAUNCHER_H

#include "base/address.h"
#include "base/spawn.h"
#include "supervisor/peer.h"
#include "supervisor/supervisor.h"

enum {
    LAUNCHER_SOCKET_FD = 0,
    LAUNCHER_CHANNEL_FD = 3,
};

/* What the command line says; NULL where it is silent. */
struct launcher_options {
    const char *address, *token_file, *hosts;
};

struct launcher {
    struct address address;
    char *program; /* NULL if no dashboard is wanted */
    char *url;
    int socket_fd;
    json_t *orders;

    struct ev_loop *loop;
    struct process process;
    struct peer peer;
    ev_child on_exit;
    ev_timer on_retry;
    int64_t began;
    int failures;
};

/* Checks the options, and binds nothing. Even with no address, it takes the token out of the
 * environment, which modules inherit. Either way the caller frees the launcher. */
MUST_CHECK bool launcher_prepare(struct launcher *l, struct launcher_options options,
                                 struct error *err);
/* Sets `socket_fd` and `url`. Like the next, it does nothing if no dashboard is wanted. */
MUST_CHECK bool launcher_listen(struct launcher *l, json_t *storage, json_t *hidden,
                                struct error *err);
struct companion launcher_companion(struct launcher *l);
void launcher_free(struct launcher *l);

#endif
