#include "supervisor/control.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/spec.h"
#include "supervisor/state_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_NAME "control"

enum {
    MOST_CLIENTS = 64,
    /* How long the holder of the lock may take to begin listening. */
    LISTEN_WAIT_MS = 2000,
    RETRY_MS = 10,
    CONNECT_WAIT_MS = 10000,
    SILENCE_MS = 30000,
};

/* An address holds 108 bytes and a path may be longer, so it goes by way of a descriptor. */
static struct sockaddr_un address_in(int folder_fd)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME,
                   folder_fd);
    return address;
}

static int open_folder(const json_t *storage)
{
    return open(spec_string(storage, "state_dir"), O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static void drop(struct client *client)
{
    struct client **link = &client->control->clients;
    while (*link != client)
        link = &(*link)->next;
    *link = client->next;
    client->control->client_count--;
    client->control->on_leave(client->control->context, client);
    peer_close(&client->peer);
    free(client);
}

static void hear(void *context, const json_t *message)
{
    struct client *client = context;
    if (message)
        client->control->serve(client->control->context, client, message);
    else
        drop(client);
}

static bool is_owner(int fd)
{
    struct ucred who;
    socklen_t size = sizeof who;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &who, &size) == 0 &&
           (who.uid == geteuid() || who.uid == 0);
}

static void on_connect(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)events;
    struct control *c = watcher->data;
    int fd = accept4(watcher->fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0 || c->client_count == MOST_CLIENTS || !is_owner(fd)) {
        file_release(&fd);
        return;
    }
    struct client *client = mem_zeroed(1, sizeof *client);
    *client = (struct client){.control = c, .next = c->clients};
    c->clients = client;
    c->client_count++;
    peer_open(&client->peer, loop, fd, hear, client);
}

bool control_listen(struct control *c, struct ev_loop *loop, const json_t *storage,
                    struct error *err)
{
    c->folder_fd = open_folder(storage);
    struct sockaddr_un address = address_in(c->folder_fd);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (c->folder_fd < 0 || fd < 0 ||
        (unlinkat(c->folder_fd, SOCKET_NAME, 0) < 0 && errno != ENOENT) || fchmod(fd, 0600) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, MOST_CLIENTS) < 0) {
        error_system(err, "cannot make a socket in %s", spec_string(storage, "state_dir"));
        file_release(&fd);
        file_release(&c->folder_fd);
        return false;
    }
    c->loop = loop;
    ev_io_init(&c->on_connect, on_connect, fd, EV_READ);
    c->on_connect.data = c;
    ev_io_start(loop, &c->on_connect);
    return true;
}

void control_close(struct control *c)
{
    if (!c->loop)
        return;
    (void)unlinkat(c->folder_fd, SOCKET_NAME, 0); /* one left behind is harmless */
    ev_io_stop(c->loop, &c->on_connect);
    file_release(&c->on_connect.fd);
    file_release(&c->folder_fd);
    for (struct client *client = c->clients, *next = NULL; client; client = next) {
        next = client->next;
        drop(client);
    }
}

void control_reply(struct client *client, json_t *reply)
{
    peer_send(&client->peer, json_pack("{ss so}", "op", "reply", "reply", reply));
}

int control_try(const json_t *storage, struct error *err)
{
    int folder_fd = open_folder(storage);
    struct sockaddr_un address = address_in(folder_fd);
    int fd = folder_fd < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        channel_limit_wait(fd, CONNECT_WAIT_MS);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0) {
        error_system(err, "cannot reach the supervisor in %s", spec_string(storage, "state_dir"));
        file_release(&fd);
    }
    file_release(&folder_fd);
    return fd;
}

int control_connect(const json_t *storage, struct error *err)
{
    for (int64_t deadline = clock_steady() + LISTEN_WAIT_MS;; (void)poll(NULL, 0, RETRY_MS)) {
        int fd = control_try(storage, err);
        if (fd >= 0 || (err->code != ENOENT && err->code != ECONNREFUSED))
            return fd;
        if (!state_dir_is_claimed(storage) || clock_steady() > deadline) {
            error_set(err, "the topology is not running");
            err->code = ESRCH;
            return -1;
        }
    }
}

json_t *control_ask(struct channel *c, json_t *request, peer_listener *on_news, void *context,
                    struct error *err)
{
    channel_limit_wait(c->fd, SILENCE_MS);
    (void)channel_send(c->fd, request); /* receiving finds out if the supervisor is gone */
    json_t *message = NULL;
    int result = 0;
    while ((result = channel_receive(c, true, &message)) > 0 && !spec_is(message, "op", "reply")) {
        if (on_news)
            on_news(context, message);
        json_decref(message);
    }
    if (result <= 0) {
        error_set(err, result == 0 ? "the supervisor does not answer; is it suspended?"
                                   : "the topology stopped before it answered");
        return NULL;
    }
    json_t *reply = json_object_get(message, "reply");
    const char *problem = spec_string(reply, "error");
    if (problem)
        error_set(err, "%s", problem);
    reply = problem ? NULL : json_incref(reply);
    json_decref(message);
    return reply;
}

int control_hold(const json_t *storage, const json_t *names, struct error *err)
{
    struct channel channel = {.fd = control_connect(storage, err)};
    if (channel.fd < 0)
        return -1;
    json_t *reply =
        control_ask(&channel, json_pack("{ss sO}", "op", "hold", "stages", names), NULL, NULL, err);
    if (!reply)
        file_release(&channel.fd);
    json_decref(reply);
    buf_free(&channel.in);
    return channel.fd;
}
