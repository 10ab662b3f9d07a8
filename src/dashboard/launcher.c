#include "dashboard/launcher.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/random.h"
#include "base/sibling.h"
#include "base/spec.h"
#include "base/units.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define TOKEN_VARIABLE "ETL_HTTP_TOKEN"

enum {
    SHORTEST_TOKEN = 16,
    LONGEST_TOKEN = 1024,
    /* A process that lasted this long was well. */
    HEALTHY_MS = 10000,
};

static const struct backoff after_exit = {100, 30000};

static void take_variable(struct buf *token)
{
    char *value = getenv(TOKEN_VARIABLE);
    if (!value)
        return;
    buf_add(token, slice_of(value));
    explicit_bzero(value, strlen(value)); /* or /proc would go on showing it */
    (void)unsetenv(TOKEN_VARIABLE);
}

static bool set_token(struct launcher *l, struct buf *token, const char *file, struct error *err)
{
    if (file) {
        token->size = 0;
        if (!file_load(file, KIB(64), token, err))
            return error_wrap(err, "--http-token-file");
    }
    if (!file && token->size == 0)
        return address_is_loopback(&l->address) ||
               error_set(
                   err,
                   "other machines could reach %s, so --http needs a token there; set "
                   "%s or give --http-token-file, or give only a port to keep to this machine",
                   l->address.host, TOKEN_VARIABLE);
    while (token->size > 0 && isspace((unsigned char)token->data[token->size - 1]))
        token->size--;
    bool is_fit = token->size >= SHORTEST_TOKEN && token->size <= LONGEST_TOKEN;
    for (size_t i = 0; i < token->size; i++)
        is_fit &= token->data[i] > ' ' && token->data[i] <= '~';
    if (!is_fit)
        return error_set(err,
                         "the token in %s must be %d to %d ASCII characters, with no spaces; "
                         "'openssl rand -hex 16' makes one",
                         file ? file : TOKEN_VARIABLE, SHORTEST_TOKEN, LONGEST_TOKEN);
    json_object_set_new(l->orders, "token", json_string(buf_string(token)));
    return true;
}

static bool set_hosts(struct launcher *l, const char *list, struct error *err)
{
    json_t *names = json_array();
    json_object_set_new(l->orders, "hosts", names);
    json_array_append_new(names, json_string(l->address.host));
    char own[256] = {0};
    if (!address_is_loopback(&l->address) && gethostname(own, sizeof own - 1) == 0)
        json_array_append_new(names, json_string(own));
    for (const char *rest = list; rest; rest = *rest ? rest + 1 : NULL) {
        const char *name = rest += strspn(rest, " ");
        while (isalnum((unsigned char)*rest) || (*rest && strchr("._-", *rest)))
            rest++;
        if (rest == name || (*rest && *rest != ','))
            return error_set(err, "--http-host takes names with no scheme or port, not '%s'", list);
        json_array_append_new(names, json_stringn(name, (size_t)(rest - name)));
    }
    return true;
}

static bool find_program(struct launcher *l, struct error *err)
{
    l->program = sibling_path("etl-dashboard", err);
    return l->program &&
           (access(l->program, X_OK) == 0 ||
            error_set(err,
                      "--http needs %s, which is built only with libmicrohttpd; on Debian or "
                      "Ubuntu, install libmicrohttpd-dev, then configure and build again",
                      l->program));
}

bool launcher_prepare(struct launcher *l, struct launcher_options options, struct error *err)
{
    *l = (struct launcher){.socket_fd = -1, .orders = json_pack("{sn}", "token")};
    struct buf token = {0};
    take_variable(&token);
    bool ok = options.address ? find_program(l, err) &&
                                    address_parse(&l->address, "--http", options.address, err) &&
                                    address_resolve(&l->address, err) &&
                                    set_token(l, &token, options.token_file, err) &&
                                    set_hosts(l, options.hosts, err)
                              : (!options.token_file && !options.hosts) ||
                                    error_set(err, "%s is for the dashboard; give --http too",
                                              options.hosts ? "--http-host" : "--http-token-file");
    buf_free(&token);
    return ok;
}

bool launcher_listen(struct launcher *l, json_t *storage, json_t *hidden, struct error *err)
{
    if (!l->program)
        return true;
    json_object_set(l->orders, "storage", storage);
    json_object_set(l->orders, "hidden", hidden);
    l->socket_fd = address_listen(&l->address, err);
    l->url = address_url(&l->address);
    return l->socket_fd >= 0;
}

static void hear(void *context, const json_t *message)
{
    (void)context;
    if (spec_string(message, "text"))
        log_say((enum log_level)spec_int(message, "level"), NULL, "dashboard: %s",
                spec_string(message, "text"));
}

static bool launch(struct launcher *l, struct error *err)
{
    l->began = clock_steady();
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(err, "cannot start %s", l->program);
    const struct spawn_request request = {
        .argv = (char *[]){l->program, NULL},
        .program = l->program,
        .env = environ,
        .fds = {[LAUNCHER_SOCKET_FD] = l->socket_fd,
                [STDOUT_FILENO] = STDOUT_FILENO,
                [STDERR_FILENO] = STDERR_FILENO,
                [LAUNCHER_CHANNEL_FD] = ends[1]},
    };
    bool ok = spawn_start(&l->process, &request, err);
    file_release(&ends[1]);
    if (!ok) {
        file_release(&ends[0]);
        return false;
    }
    ev_child_set(&l->on_exit, l->process.pid, 0);
    ev_child_start(l->loop, &l->on_exit);
    peer_open(&l->peer, l->loop, ends[0], hear, l);
    peer_send(&l->peer, json_incref(l->orders));
    return true;
}

static void let_go(struct launcher *l)
{
    ev_child_stop(l->loop, &l->on_exit);
    spawn_release(&l->process);
    peer_drain(&l->peer);
    peer_close(&l->peer);
}

static void retry_later(struct launcher *l, const char *why)
{
    l->failures = clock_steady() - l->began < HEALTHY_MS ? l->failures + 1 : 1;
    int64_t delay = backoff_delay(after_exit, l->failures, random_u64());
    log_say(LOG_WARN, NULL, "dashboard: %s; starting it again in %s", why,
            units_duration(delay).text);
    ev_timer_set(&l->on_retry, (double)delay / 1000, 0);
    ev_timer_start(l->loop, &l->on_retry);
}

static void on_retry(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop;
    (void)events;
    struct error err;
    if (!launch(watcher->data, &err))
        retry_later(watcher->data, err.text);
}

static void on_end(struct ev_loop *loop, ev_child *watcher, int events)
{
    (void)loop;
    (void)events;
    let_go(watcher->data);
    retry_later(watcher->data, spawn_describe(watcher->rstatus).text);
}

static bool open_companion(void *context, struct ev_loop *loop, const struct supervisor *s,
                           struct error *err)
{
    (void)s;
    struct launcher *l = context;
    l->loop = loop;
    ev_child_init(&l->on_exit, on_end, 0, 0);
    ev_timer_init(&l->on_retry, on_retry, 0, 0);
    l->on_exit.data = l->on_retry.data = l;
    if (!launch(l, err))
        return false;
    log_say(LOG_INFO, NULL, "the dashboard is at %s", l->url);
    return true;
}

/* It stores nothing, so it is simply killed. The wait is for the port to be free. */
static void close_companion(void *context)
{
    struct launcher *l = context;
    pid_t pid = l->process.pid;
    ev_timer_stop(l->loop, &l->on_retry);
    let_go(l);
    if (pid > 0)
        (void)waitpid(pid, NULL, 0);
    file_release(&l->socket_fd);
}

struct companion launcher_companion(struct launcher *l)
{
    return l->program ? (struct companion){open_companion, close_companion, l}
                      : (struct companion){0};
}

void launcher_free(struct launcher *l)
{
    file_release(&l->socket_fd);
    json_decref(l->orders);
    free(l->url);
    free(l->program);
}
