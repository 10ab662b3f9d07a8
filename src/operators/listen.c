/* The `listen` source: one run that never ends, in which each TCP connection is a stream of
 * records. While the stage has no room it reads nothing, and TCP holds the senders back. */
#include "base/address.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/units.h"
#include "operators/feed.h"
#include "operators/operator.h"

#include <errno.h>
#include <ev.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    READ_SIZE = KIB(64),
    EVENTS_A_TURN = 64,
    /* Of all unfinished records together, unless `max_record` calls for more. */
    MOST_HELD = MIB(64),
    /* At the limit, a connection waits this long for another to end before it is refused. */
    ADMISSION_MS = 1000,
    SPARE_DESCRIPTORS = 256,
    WARNING_GAP_MS = 10000,
};

struct client {
    int fd;
    size_t place; /* in the list */
    size_t held;
    char *name;
    struct splitter splitter;
};

struct listener {
    struct host *host;
    const json_t *options;
    int socket_fd, poll_fd;
    ev_io on_socket, on_clients;
    bool running;
    struct client **clients;
    size_t count, most;
    int late; /* connections taken while stopping */
    size_t held, most_held;
    int64_t full_until; /* when connections begin to be refused; 0 while there is room for one */
    int64_t quiet_until;
};

static json_t *parse_address(struct checker *c, const struct option *option,
                             const struct node *node)
{
    static const char what[] = "PORT, HOST:PORT or [IPV6]:PORT, with a port up to 65535";
    json_t *text = option_expand(c, option, node, what);
    struct address address;
    struct error err;
    if (!text || address_parse(&address, option->name, json_string_value(text), &err))
        return text;
    json_decref(text);
    return option_expected(c, option, node, what);
}

static const struct option options[] = {
    {"listen", .parse = parse_address, .help = "Takes records over TCP, at [HOST:]PORT"},
    {"max_connections", option_int, "256", .min = 1, .max = 10000,
     .help = "The most connections at once"},
    {0},
};

static void drop(struct listener *l, struct client *c)
{
    l->clients[c->place] = l->clients[--l->count];
    l->clients[c->place]->place = c->place;
    l->held -= c->held;
    l->full_until = 0;
    file_release(&c->fd);
    splitter_free(&c->splitter);
    free(c->name);
    free(c);
}

static void listener_close(void *self)
{
    struct listener *l = self;
    ev_io_stop(host_loop(l->host), &l->on_socket);
    ev_io_stop(host_loop(l->host), &l->on_clients);
    while (l->count > 0)
        drop(l, l->clients[0]);
    file_release(&l->socket_fd);
    file_release(&l->poll_fd);
    free(l->clients);
    free(l);
}

static bool allow_descriptors(size_t connections, struct error *err)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= connections + SPARE_DESCRIPTORS)
        return true;
    limit.rlim_cur = connections + SPARE_DESCRIPTORS;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 ||
           error_set(err, "'max_connections' needs %zu open files; lower it, or raise 'ulimit -Hn'",
                     connections + SPARE_DESCRIPTORS);
}

static bool open_socket(struct listener *l, struct error *err)
{
    struct address address;
    if (!allow_descriptors(l->most, err) ||
        !address_parse(&address, "'listen'", spec_string(l->options, "listen"), err) ||
        !address_resolve(&address, err) || (l->socket_fd = address_listen(&address, err)) < 0)
        return false;
    /* Connections inherit it, so that one whose sender has vanished frees its place in the end. */
    const int on = 1;
    if (setsockopt(l->socket_fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on) < 0 ||
        (l->poll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0)
        return error_system(err, "cannot set up the socket");
    ev_io_set(&l->on_socket, l->socket_fd, EV_READ);
    ev_io_set(&l->on_clients, l->poll_fd, EV_READ);
    log_say(LOG_INFO, host_name(l->host), "listening on port %d of %s", address.port, address.host);
    return true;
}

/* `work` follows. */
static void on_ready(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    (void)watcher;
    (void)events;
}

/* The port is taken here, so that it is open when the stage counts as up. */
static void *listener_open(struct host *host, const json_t *all, struct error *err)
{
    struct listener *l = mem_zeroed(1, sizeof *l);
    *l = (struct listener){
        .host = host,
        .options = all,
        .socket_fd = -1,
        .poll_fd = -1,
        .most = (size_t)spec_int(all, "max_connections"),
        .most_held = (size_t)MAX(MOST_HELD, 2 * spec_int(all, "max_record")),
    };
    l->clients = mem_zeroed(l->most, sizeof(struct client *));
    ev_init(&l->on_socket, on_ready);
    ev_init(&l->on_clients, on_ready);
    if (host_runs_once(host) || open_socket(l, err))
        return l;
    listener_close(l);
    return NULL;
}

static void listener_trigger(void *self)
{
    struct listener *l = self;
    l->running = l->socket_fd >= 0;
    if (l->running)
        return;
    log_say(LOG_WARN, host_name(l->host), "it listens only under 'etlctl start'");
    host_end_run(l->host, NULL);
}

static bool may_warn(struct listener *l)
{
    if (clock_steady() < l->quiet_until)
        return false;
    l->quiet_until = clock_steady() + WARNING_GAP_MS;
    return true;
}

/* What has come of a record that will never be whole is a dead letter. */
static void cut_off(struct listener *l, struct client *c, const char *why)
{
    struct slice rest = framer_rest(&c->splitter.framer);
    if (rest.size > 0) {
        struct ticket *ticket = host_begin(l->host);
        const struct piece piece = {{rest, rest.size + c->splitter.framer.dropped, FRAME_UNENDED},
                                    c->splitter.mark.lines + 1,
                                    why};
        feed_emit(l->host, ticket, &piece, c->name);
        host_finish(l->host, ticket);
    }
    drop(l, c);
}

/* Gives how many bytes came: 0 if none for now, and -1 if the client is gone. */
static ssize_t receive(struct listener *l, struct client *c)
{
    struct framer *framer = &c->splitter.framer;
    ssize_t got = read(c->fd, framer_space(framer, READ_SIZE), READ_SIZE);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    if (got < 0) {
        cut_off(l, c, "the connection broke in the middle of this record");
        return -1;
    }
    framer_filled(framer, (size_t)got);
    struct error err;
    if (!feed_publish(l->host, &c->splitter, got == 0, c->name, &err)) {
        cut_off(l, c, err.text);
        return -1;
    }
    if (got == 0) {
        drop(l, c);
        return -1;
    }
    framer_shrink(framer);
    l->held += framer_rest(framer).size - c->held;
    c->held = framer_rest(framer).size;
    return got;
}

/* To wait for the records to end instead would let a few silent senders block all others. */
static void limit_memory(struct listener *l)
{
    while (l->held > l->most_held) {
        struct client *largest = l->clients[0];
        for (size_t i = 1; i < l->count; i++)
            largest = l->clients[i]->held > largest->held ? l->clients[i] : largest;
        cut_off(l, largest, "too many long records were unfinished at once, so it was cut off");
    }
}

static void admit(struct listener *l, int fd, const struct sockaddr *from, socklen_t size)
{
    char host[NI_MAXHOST] = "?";
    char port[NI_MAXSERV] = "?";
    (void)getnameinfo(from, size, host, sizeof host, port, sizeof port,
                      NI_NUMERICHOST | NI_NUMERICSERV);
    struct client *c = mem_zeroed(1, sizeof *c);
    *c = (struct client){.fd = fd, .place = l->count};
    c->name = mem_format("the connection from port %s of %s", port, host);
    feed_begin(&c->splitter, l->options);
    l->clients[l->count++] = c;
    struct error err;
    if (epoll_ctl(l->poll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {c}}) < 0) {
        error_system(&err, "cannot watch a connection");
        host_abort(l->host, &err);
    }
}

/* A reset, unlike a close, tells the sender that its lines were not taken. */
static void refuse(struct listener *l, int fd)
{
    (void)setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    file_release(&fd);
    if (may_warn(l))
        log_say(LOG_WARN, host_name(l->host),
                "refusing connections, as %zu are open; raise 'max_connections'", l->count);
}

/* Says whether one was waiting. */
static bool accept_one(struct listener *l)
{
    struct sockaddr_storage from;
    socklen_t size = sizeof from;
    int fd = accept4(l->socket_fd, (struct sockaddr *)&from, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    struct error err;
    if (fd >= 0 && l->count < l->most) {
        admit(l, fd, (struct sockaddr *)&from, size);
    } else if (fd >= 0) {
        refuse(l, fd);
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        error_system(&err, "cannot take a connection");
        host_abort(l->host, &err);
    }
    return fd >= 0;
}

static bool may_accept(struct listener *l)
{
    if (l->count == l->most && l->full_until == 0)
        l->full_until = clock_steady() + ADMISSION_MS;
    if (clock_steady() >= l->full_until)
        return true;
    host_wake(l->host, l->full_until);
    return false;
}

static void watch(const struct listener *l, ev_io *watcher, bool on)
{
    if (on)
        ev_io_start(host_loop(l->host), watcher);
    else
        ev_io_stop(host_loop(l->host), watcher);
}

static void listener_work(void *self)
{
    struct listener *l = self;
    if (!l->running)
        return;
    struct epoll_event ready[EVENTS_A_TURN];
    int count = host_has_room(l->host) ? epoll_wait(l->poll_fd, ready, EVENTS_A_TURN, 0) : 0;
    for (int i = 0; i < count && host_has_room(l->host); i++)
        receive(l, ready[i].data.ptr);
    limit_memory(l);
    for (int i = 0; i < EVENTS_A_TURN && host_has_room(l->host) && may_accept(l); i++)
        if (!accept_one(l))
            break;
    /* Senders that are held back cannot end, which is no reason to refuse others. */
    if (!host_has_room(l->host))
        l->full_until = 0;
    watch(l, &l->on_clients, host_has_room(l->host));
    watch(l, &l->on_socket, host_has_room(l->host) && may_accept(l));
}

/* Takes what has arrived, and no more, so that a busy sender cannot hold the stop up. */
static void hear_out(struct listener *l, struct client *c)
{
    int left = 0;
    (void)ioctl(c->fd, FIONREAD, &left);
    ssize_t got = 1;
    for (; left >= 0 && got > 0; left -= (int)got)
        got = receive(l, c);
    if (got >= 0)
        cut_off(l, c, "the stage stopped in the middle of this record");
}

static bool listener_stop(void *self)
{
    struct listener *l = self;
    watch(l, &l->on_clients, false);
    watch(l, &l->on_socket, false);
    l->running = false;
    while (l->socket_fd >= 0 && host_has_room(l->host)) {
        if (l->count > 0)
            hear_out(l, l->clients[0]);
        else if (l->late++ == SOMAXCONN || !accept_one(l))
            file_release(&l->socket_fd);
    }
    return l->socket_fd < 0;
}

const struct operator_kind listen_kind = {
    .kind = {"listen", ROLE_SOURCE, {options, feed_options}, feed_check},
    .needs = needs_pinned,
    .open = listener_open,
    .close = listener_close,
    .work = listener_work,
    .trigger = listener_trigger,
    .stop = listener_stop,
};
