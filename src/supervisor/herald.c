#include "supervisor/herald.h"

#include "adapters/module/environment.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "base/spec.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_WAITING = 1000,
    LONGEST_RUN_SECONDS = 30,
    MOST_SHOWN = KIB(4), /* of one command's stderr */
    MOST_LINES = 20,
    READS_A_TURN = 16,
};

struct herald {
    struct ev_loop *loop;
    json_t *waiting; /* [{command, folder, alert}] */
    int64_t dropped; /* since the queue was last empty */
    json_t *current; /* the alert that the command has; or NULL */
    struct process process;
    bool timed_out;
    struct buf said;
    ev_io on_stderr;
    ev_child on_exit;
    ev_timer on_timeout;
};

static void complain(const json_t *alert, const char *what)
{
    log_say(LOG_WARN, spec_string(alert, "stage"), "the alert command, for '%s': %s",
            spec_string(alert, "event"), what);
}

/* A file, so that nothing depends on whether the command reads it. */
static int make_input(const json_t *alert, struct error *err)
{
    int fd = memfd_create("alert", MFD_CLOEXEC);
    char *text = json_dumps(alert, JSON_COMPACT);
    char *line = mem_format("%s\n", text);
    if (fd < 0)
        error_system(err, "cannot make its input");
    else if (!file_write_at(fd, slice_of(line), 0, "its input", err))
        file_release(&fd);
    free(line);
    free(text);
    return fd;
}

static bool spawn(struct herald *h, const json_t *job, const int fds[3], struct error *err)
{
    const json_t *words = json_object_get(job, "command");
    const char *folder = spec_string(job, "folder");
    char **argv = mem_zeroed(json_array_size(words) + 1, sizeof(char *));
    for (size_t i = 0; i < json_array_size(words); i++)
        argv[i] = (char *)json_string_value(json_array_get(words, i));
    struct environment env = {0};
    environment_inherit(&env);
    environment_set(&env, "PWD", folder);
    environment_set(&env, "ETL_TOPOLOGY", spec_string(h->current, "topology"));
    environment_set(&env, "ETL_STAGE", spec_string(h->current, "stage"));
    char *program = spawn_locate(argv[0], environment_get(&env, "PATH"), folder, err);
    struct spawn_request request = {
        argv, program, env.entries, folder, {fds[0], fds[1], fds[2], -1}};
    bool ok = program && spawn_start(&h->process, &request, err);
    free(program);
    free(argv);
    environment_free(&env);
    return ok;
}

static bool start(struct herald *h, const json_t *job, struct error *err)
{
    int ends[2] = {-1, -1};
    int input = make_input(h->current, err);
    int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    bool ok = input >= 0 &&
              ((nothing >= 0 && pipe2(ends, O_CLOEXEC) == 0 &&
                fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0) ||
               error_system(err, "cannot make its pipes")) &&
              spawn(h, job, (int[]){input, nothing, ends[1]}, err);
    file_release(&input);
    file_release(&nothing);
    file_release(&ends[1]);
    if (!ok) {
        file_release(&ends[0]);
        return false;
    }
    h->timed_out = false;
    ev_io_set(&h->on_stderr, ends[0], EV_READ);
    ev_child_set(&h->on_exit, h->process.pid, 0);
    ev_io_start(h->loop, &h->on_stderr);
    ev_child_start(h->loop, &h->on_exit);
    ev_timer_again(h->loop, &h->on_timeout);
    return true;
}

static void start_next(struct herald *h)
{
    while (!h->current && json_array_size(h->waiting) > 0) {
        const json_t *job = json_array_get(h->waiting, 0);
        h->current = json_incref(json_object_get(job, "alert"));
        struct error err;
        if (!start(h, job, &err)) {
            complain(h->current, err.text);
            json_decref(h->current);
            h->current = NULL;
        }
        json_array_remove(h->waiting, 0);
    }
    if (!h->current && h->dropped > 0) {
        log_say(LOG_WARN, NULL, "alerts dropped while the command was behind: %lld",
                (long long)h->dropped);
        h->dropped = 0;
    }
}

static void on_stderr(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)events;
    struct herald *h = watcher->data;
    char bytes[MOST_SHOWN];
    ssize_t count = 1;
    for (int i = 0; i < READS_A_TURN && (count = read(watcher->fd, bytes, sizeof bytes)) > 0; i++)
        buf_add(&h->said, (struct slice){bytes, MIN((size_t)count, MOST_SHOWN - h->said.size)});
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
        ev_io_stop(loop, watcher);
}

static void end_command(struct herald *h)
{
    on_stderr(h->loop, &h->on_stderr, EV_READ);
    ev_io_stop(h->loop, &h->on_stderr);
    ev_child_stop(h->loop, &h->on_exit);
    ev_timer_stop(h->loop, &h->on_timeout);
    file_release(&h->on_stderr.fd);
    spawn_release(&h->process);
    char *rest = NULL;
    char *line = strtok_r(buf_string(&h->said), "\n", &rest);
    for (int i = 0; line && i < MOST_LINES; i++, line = strtok_r(NULL, "\n", &rest))
        complain(h->current, line);
    buf_free(&h->said);
}

static void on_command_exit(struct ev_loop *loop, ev_child *watcher, int events)
{
    (void)loop;
    (void)events;
    struct herald *h = watcher->data;
    end_command(h);
    if (watcher->rstatus != 0 && !h->timed_out)
        complain(h->current, spawn_describe(watcher->rstatus).text);
    json_decref(h->current);
    h->current = NULL;
    start_next(h);
}

static void on_timeout(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)events;
    struct herald *h = watcher->data;
    ev_timer_stop(loop, watcher);
    char *text = mem_format("killed, as it had not ended after %d s", LONGEST_RUN_SECONDS);
    complain(h->current, text);
    free(text);
    h->timed_out = true;
    spawn_signal(&h->process, SIGKILL);
}

struct herald *herald_new(struct ev_loop *loop)
{
    struct herald *h = mem_zeroed(1, sizeof *h);
    *h = (struct herald){.loop = loop, .waiting = json_array()};
    ev_init(&h->on_stderr, on_stderr);
    ev_init(&h->on_exit, on_command_exit);
    ev_timer_init(&h->on_timeout, on_timeout, 0, LONGEST_RUN_SECONDS);
    h->on_stderr.data = h->on_exit.data = h->on_timeout.data = h;
    return h;
}

void herald_free(struct herald *h)
{
    if (h->current) {
        end_command(h);
        log_say(LOG_WARN, NULL,
                "not waiting longer for the alert command; alerts not delivered: %lld",
                (long long)json_array_size(h->waiting) + (long long)h->dropped + 1);
    }
    json_decref(h->current);
    json_decref(h->waiting);
    free(h);
}

void herald_send(struct herald *h, const json_t *setup, json_t *alert)
{
    /* The newest say best how things stand. */
    if (json_array_size(h->waiting) == MOST_WAITING) {
        json_array_remove(h->waiting, 0);
        h->dropped++;
    }
    json_array_append_new(h->waiting,
                          json_pack("{sO sO so}", "command", json_object_get(setup, "alert"),
                                    "folder", json_object_get(setup, "folder"), "alert", alert));
    start_next(h);
}

bool herald_is_idle(const struct herald *h)
{
    return !h->current;
}
