#include "base/channel.h"

#include "base/file.h"
#include "base/units.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>

enum {
    LONGEST_MESSAGE = MIB(600), /* the largest dead letter fits */
    READ_SIZE = KIB(16),
};

bool channel_send(int fd, json_t *message)
{
    char *text = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    if (!text)
        return false;
    struct slice rest = {text, strlen(text) + 1};
    text[rest.size - 1] = '\n';
    while (rest.size > 0) {
        ssize_t sent = send(fd, rest.data, rest.size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            break;
        rest = slice_from(rest, (size_t)MAX(sent, 0));
    }
    free(text);
    return rest.size == 0;
}

static const char *line_end(const struct channel *c)
{
    return c->in.size > c->scanned ? memchr(c->in.data + c->scanned, '\n', c->in.size - c->scanned)
                                   : NULL;
}

bool channel_has_message(const struct channel *c)
{
    return line_end(c) != NULL;
}

int channel_receive(struct channel *c, bool wait, json_t **message)
{
    const char *end = NULL;
    while (!(end = line_end(c))) {
        buf_drop_front(&c->in, c->start);
        c->start = 0;
        c->scanned = c->in.size;
        if (c->in.size > LONGEST_MESSAGE)
            return -1;
        ssize_t got =
            recv(c->fd, buf_reserve(&c->in, READ_SIZE), READ_SIZE, wait ? 0 : MSG_DONTWAIT);
        if (got == 0 || (got < 0 && errno != EINTR))
            return got < 0 && errno == EAGAIN ? 0 : -1;
        c->in.size += (size_t)MAX(got, 0);
    }
    struct slice line = slice_between(c->in.data + c->start, end);
    c->scanned = c->start += line.size + 1;
    *message = json_loadb(line.data, line.size, JSON_ALLOW_NUL, NULL);
    return *message ? 1 : -1;
}

void channel_limit_wait(int fd, int64_t ms)
{
    struct timeval limit = {.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000};
    /* Neither can fail on a socket. */
    (void)setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    (void)setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

void channel_close(struct channel *c)
{
    file_release(&c->fd);
    buf_free(&c->in);
    c->start = c->scanned = 0;
}
