/* HTTP on the event loop. This is the only file that knows libmicrohttpd. */
#ifndef ETL_DASHBOARD_SERVER_H
#define ETL_DASHBOARD_SERVER_H

#include "base/buf.h"
#include "base/error.h"

#include <ev.h>

enum http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_UNAVAILABLE = 503,
};

/* A request and its answer. It lasts until it is answered, even if the client leaves. */
struct exchange;

/* Has to answer each exchange once: before it returns, or later on the loop's thread. */
typedef void server_handler(void *context, struct exchange *x, const char *method,
                            const char *path);

/* Zero it, and set `handle` and `context`. */
struct server {
    server_handler *handle;
    void *context;
    struct ev_loop *loop;
    struct MHD_Daemon *daemon;
    ev_io on_ready;
    ev_timer on_due;
};

/* Takes the listening socket, and serves for as long as the process lasts. */
MUST_CHECK bool server_start(struct server *s, struct ev_loop *loop, int fd, struct error *err);

/* NULL if the request has none. */
const char *exchange_header(const struct exchange *x, const char *name);
const char *exchange_parameter(const struct exchange *x, const char *name);

/* Copies the body. */
void exchange_answer(struct exchange *x, enum http_status status, const char *type,
                     struct slice body);

#endif
