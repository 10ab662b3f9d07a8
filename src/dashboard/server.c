#include "dashboard/server.h"

#include "base/units.h"

#include <microhttpd.h>
#include <stdlib.h>

enum {
    MOST_CONNECTIONS = 256,
    CONNECTION_MEMORY = KIB(32), /* which the head of a request has to fit in */
    /* From one answer to the end of the next. A limit on silence would not do: a client could
     * keep its place with a byte now and then. */
    EXCHANGE_SECONDS = 30,
};

#define POLICY                                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'"

static const struct {
    enum http_status status; /* or 0 for every answer */
    const char *name, *value;
} headers[] = {
    {0, "Content-Security-Policy", POLICY},
    {0, "X-Content-Type-Options", "nosniff"},
    {0, "Cross-Origin-Resource-Policy", "same-origin"},
    {0, "Referrer-Policy", "no-referrer"},
    {0, "Cache-Control", "no-store"},
    {HTTP_UNAUTHORIZED, "WWW-Authenticate", "Basic realm=\"etlctl\""},
    {HTTP_UNAUTHORIZED, "WWW-Authenticate", "Bearer realm=\"etlctl\""},
    {HTTP_METHOD_NOT_ALLOWED, "Allow", "GET, HEAD"},
};

enum phase {
    PHASE_NEW,
    PHASE_READ,
    PHASE_WAITING, /* suspended */
    PHASE_ANSWERED,
};

/* There is one for each connection, which its requests use in turn. */
struct exchange {
    struct server *server;
    struct MHD_Connection *connection;
    ev_timer on_deadline;
    enum phase phase;
    enum http_status status;
    struct MHD_Response *response;
};

const char *exchange_header(const struct exchange *x, const char *name)
{
    return MHD_lookup_connection_value(x->connection, MHD_HEADER_KIND, name);
}

const char *exchange_parameter(const struct exchange *x, const char *name)
{
    return MHD_lookup_connection_value(x->connection, MHD_GET_ARGUMENT_KIND, name);
}

static void run_soon(struct server *s)
{
    ev_feed_event(s->loop, &s->on_ready, EV_READ);
}

static void drop_response(struct exchange *x)
{
    if (x->response)
        MHD_destroy_response(x->response);
    x->response = NULL;
}

void exchange_answer(struct exchange *x, enum http_status status, const char *type,
                     struct slice body)
{
    x->status = status;
    x->response =
        MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY);
    bool ok = x->response && MHD_add_response_header(x->response, "Content-Type", type);
    for (size_t i = 0; i < COUNT_OF(headers) && ok; i++)
        if (headers[i].status == 0 || headers[i].status == status)
            ok = MHD_add_response_header(x->response, headers[i].name, headers[i].value);
    if (!ok)
        drop_response(x);
    if (x->phase == PHASE_WAITING) {
        MHD_resume_connection(x->connection);
        run_soon(x->server);
    }
    x->phase = PHASE_ANSWERED;
}

static struct exchange *exchange_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* Is called for the head, for each piece of a body, at the end, and again after a suspension. An
 * answer before the end would close the connection. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *body, size_t *body_size, void **request)
{
    (void)version;
    (void)body;
    struct server *s = context;
    struct exchange *x = exchange_of(connection);
    *request = x;
    if (x->phase == PHASE_NEW || *body_size > 0) {
        x->phase = PHASE_READ;
        *body_size = 0;
        return MHD_YES;
    }
    if (x->phase == PHASE_READ)
        s->handle(s->context, x, method, path);
    if (x->phase == PHASE_ANSWERED)
        return x->response ? MHD_queue_response(connection, x->status, x->response) : MHD_NO;
    x->phase = PHASE_WAITING;
    MHD_suspend_connection(connection);
    return MHD_YES;
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **request,
                           enum MHD_RequestTerminationCode why)
{
    (void)request;
    (void)why;
    struct exchange *x = exchange_of(connection);
    drop_response(x);
    x->phase = PHASE_NEW;
    ev_timer_again(((struct server *)context)->loop, &x->on_deadline);
}

static void on_deadline(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop;
    (void)events;
    struct exchange *x = watcher->data;
    /* The library sees the end, and lets go of the connection. */
    (void)shutdown(
        MHD_get_connection_info(x->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        SHUT_RDWR);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode event)
{
    struct server *s = context;
    struct exchange *x = *slot;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *slot = x = mem_zeroed(1, sizeof *x);
        *x = (struct exchange){.server = s, .connection = connection};
        ev_timer_init(&x->on_deadline, on_deadline, 0, EXCHANGE_SECONDS);
        x->on_deadline.data = x;
        ev_timer_again(s->loop, &x->on_deadline);
    } else if (x) {
        ev_timer_stop(s->loop, &x->on_deadline);
        drop_response(x);
        free(x);
        run_soon(s); /* at its limit, the library listens again only in its next turn */
    }
}

static void run(struct server *s)
{
    (void)MHD_run(s->daemon); /* fails only for a daemon with threads of its own */
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    ev_timer_stop(s->loop, &s->on_due);
    if (MHD_get_timeout(s->daemon, &wait_ms) == MHD_YES) {
        ev_timer_set(&s->on_due, (double)wait_ms / 1000, 0);
        ev_timer_start(s->loop, &s->on_due);
    }
}

static void on_ready(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    (void)events;
    run(watcher->data);
}

static void on_due(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop;
    (void)events;
    run(watcher->data);
}

bool server_start(struct server *s, struct ev_loop *loop, int fd, struct error *err)
{
    s->loop = loop;
    /* clang-format off */
    s->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, s,
        MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, s,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, s,
        MHD_OPTION_END);
    /* clang-format on */
    if (!s->daemon)
        return error_system(err, "cannot start libmicrohttpd");
    int events_fd = MHD_get_daemon_info(s->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    ev_io_init(&s->on_ready, on_ready, events_fd, EV_READ);
    ev_timer_init(&s->on_due, on_due, 0, 0);
    s->on_ready.data = s->on_due.data = s;
    ev_io_start(loop, &s->on_ready);
    run_soon(s);
    return true;
}
