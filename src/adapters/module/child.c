#include "adapters/module/child.h"

#include "base/file.h"
#include "base/spec.h"
#include "base/units.h"
#include "protocol/logline.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    READ_SIZE = KIB(64),
    PIPE_SIZE = KIB(256),
    /* Enough to empty a pipe, though a process that left the group may keep filling it. */
    MOST_READS = 20,
    KILL_DELAY_MS = 5000,
    LONGEST_LOG_LINE = KIB(8),
    LOG_TAIL_BYTES = KIB(16),
    LOG_TAIL_LINES = 100,
};

static struct ev_loop *loop_of(const struct child *c)
{
    return host_loop(c->host);
}

static const json_t *options_of(const struct child *c)
{
    return json_object_get(host_spec(c->host), "options");
}

static void shut(struct child *c, ev_io *watcher, int *fd)
{
    ev_io_stop(loop_of(c), watcher);
    file_release(fd);
}

/* Whether it got any bytes. */
static bool read_into(struct child *c, ev_io *watcher, int *fd, struct framer *framer)
{
    if (*fd < 0)
        return false;
    ssize_t got = read(*fd, framer_space(framer, READ_SIZE), READ_SIZE);
    c->last_read = (size_t)MAX(got, 0);
    if (got > 0)
        framer_filled(framer, (size_t)got);
    else if (got == 0 || (errno != EAGAIN && errno != EINTR))
        shut(c, watcher, fd);
    return got > 0;
}

static void keep_in_tail(struct buf *tail, struct slice line)
{
    if (tail->size > 0)
        buf_add_byte(tail, '\n');
    buf_add(tail, line);
    if (tail->size > 2UL * LOG_TAIL_BYTES)
        buf_drop_front(tail, tail->size - LOG_TAIL_BYTES - 1);
}

static void relay_lines(struct child *c, bool at_end)
{
    struct frame line;
    while (framer_next(&c->log, at_end, &line)) {
        line.text.size -= line.text.size > 0 && line.text.data[line.text.size - 1] == '\r';
        if (line.text.size == 0)
            continue;
        c->log_level = logline_level(line.text, c->log_level);
        log_relay(&(struct log_entry){c->log_level, host_name(c->host), line.text});
        keep_in_tail(&c->log_tail, line.text);
    }
}

static void drain_log(struct child *c, int most_reads)
{
    for (int i = 0; i < most_reads && read_into(c, &c->on_stderr, &c->stderr_fd, &c->log); i++)
        relay_lines(c, false);
}

struct slice child_log(struct child *c)
{
    if (child_exists(c))
        drain_log(c, 2);
    struct slice tail = buf_slice(&c->log_tail);
    size_t start = tail.size;
    size_t whole = tail.size;
    for (int lines = 0; lines < LOG_TAIL_LINES && tail.size - start <= LOG_TAIL_BYTES; start--) {
        if (start == 0)
            return tail;
        if (tail.data[start - 1] == '\n') {
            whole = start;
            lines++;
        }
    }
    return slice_from(tail, whole);
}

static void on_stderr(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    (void)events;
    drain_log(watcher->data, 1);
}

static void on_stdout(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    (void)events;
    struct child *c = watcher->data;
    if (read_into(c, watcher, &c->stdout_fd, c->output))
        c->on_output(c->context);
}

static void send_more(struct child *c)
{
    if (c->stdin_fd < 0)
        return;
    ssize_t sent = c->unsent.size ? write(c->stdin_fd, c->unsent.data, c->unsent.size) : 0;
    if (sent > 0)
        c->unsent = slice_from(c->unsent, (size_t)sent);
    if (c->unsent.size > 0)
        ev_io_start(loop_of(c), &c->on_stdin);
    else if (c->close_when_sent)
        shut(c, &c->on_stdin, &c->stdin_fd);
    else
        ev_io_stop(loop_of(c), &c->on_stdin);
}

static void on_stdin(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    (void)events;
    send_more(watcher->data);
}

void child_send(struct child *c, struct slice bytes)
{
    c->unsent = bytes;
    send_more(c);
}

void child_close_input(struct child *c)
{
    c->close_when_sent = true;
    send_more(c);
}

void child_pause_output(struct child *c, bool paused)
{
    if (child_exists(c) && c->stdout_fd >= 0)
        (paused ? ev_io_stop : ev_io_start)(loop_of(c), &c->on_stdout);
}

void child_nap(struct child *c)
{
    if (!child_is_well(c) || c->last_read == READ_SIZE || ev_is_active(&c->on_nap))
        return;
    child_pause_output(c, true);
    ev_io_stop(loop_of(c), &c->on_stdin);
    ev_timer_set(&c->on_nap, 0.001, 0);
    ev_timer_start(loop_of(c), &c->on_nap);
}

static void on_nap(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop;
    (void)events;
    child_pause_output(watcher->data, false);
    send_more(watcher->data);
}

static void release(struct child *c)
{
    shut(c, &c->on_stdin, &c->stdin_fd);
    shut(c, &c->on_stdout, &c->stdout_fd);
    shut(c, &c->on_stderr, &c->stderr_fd);
    file_release(&c->stdin_peek_fd);
    ev_child_stop(loop_of(c), &c->on_exit);
    ev_timer_stop(loop_of(c), &c->on_deadline);
    ev_timer_stop(loop_of(c), &c->on_group);
    ev_timer_stop(loop_of(c), &c->on_nap);
    spawn_release(&c->process);
}

size_t child_unread(const struct child *c)
{
    int in_pipe = 0;
    if (c->stdin_peek_fd >= 0 && ioctl(c->stdin_peek_fd, FIONREAD, &in_pipe) < 0)
        in_pipe = 0;
    return c->unsent.size + (size_t)in_pipe;
}

static void end(struct child *c)
{
    for (int i = 0; i < MOST_READS && read_into(c, &c->on_stdout, &c->stdout_fd, c->output); i++)
        c->on_output(c->context);
    drain_log(c, MOST_READS);
    relay_lines(c, true);
    c->unread = child_unread(c);
    release(c);
    c->on_end(c->context);
}

/* With `patient`, the next step follows after `stop_timeout`. */
static void press(struct child *c, enum child_pressure pressure, bool patient)
{
    if (!child_exists(c) || c->pressure >= pressure)
        return;
    c->pressure = pressure;
    int64_t wait = patient ? spec_int(options_of(c), "stop_timeout") : KILL_DELAY_MS;
    if (pressure != CHILD_ASKED) {
        c->signalled |= !c->exited;
        spawn_signal(&c->process, pressure == CHILD_TERMED ? SIGTERM : SIGKILL);
        spawn_signal(&c->process, SIGCONT);
    }
    ev_timer_stop(loop_of(c), &c->on_deadline);
    ev_timer_set(&c->on_deadline, (double)wait / 1000, 0);
    ev_timer_start(loop_of(c), &c->on_deadline);
}

void child_stop(struct child *c)
{
    if (child_exists(c))
        child_close_input(c);
    press(c, CHILD_ASKED, true);
}

void child_interrupt(struct child *c)
{
    press(c, CHILD_TERMED, true);
}

void child_terminate(struct child *c)
{
    press(c, CHILD_TERMED, false);
}

static void on_deadline(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop;
    (void)events;
    struct child *c = watcher->data;
    if (c->pressure == CHILD_ASKED)
        log_say(LOG_WARN, host_name(c->host), "%s after 'stop_timeout', and gets TERM",
                c->exited ? "a process that the module left behind is still there"
                          : "the module is still there");
    if (c->pressure < CHILD_KILLED) {
        press(c, c->pressure + 1, false);
        return;
    }
    log_say(LOG_WARN, host_name(c->host), "process group %d does not die; going on without it",
            (int)c->process.pid);
    c->status = c->exited ? c->status : SIGKILL;
    end(c);
}

/* No event says that a group is empty. */
static void on_group(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)events;
    struct child *c = watcher->data;
    if (!spawn_group_lives(&c->process)) {
        end(c);
        return;
    }
    bool succeeded = command_succeeded(options_of(c), c->status);
    if (c->pressure == CHILD_AT_EASE)
        press(c, succeeded ? CHILD_ASKED : CHILD_TERMED, succeeded);
    watcher->repeat = MIN(watcher->repeat * 2 + 0.002, 0.1);
    ev_timer_again(loop, watcher);
}

static void on_leader_exit(struct ev_loop *loop, ev_child *watcher, int events)
{
    struct child *c = watcher->data;
    ev_child_stop(loop, watcher);
    c->exited = true;
    c->status = watcher->rstatus;
    child_close_input(c);
    on_group(loop, &c->on_group, events);
}

static void watch(struct child *c)
{
    ev_io_init(&c->on_stdin, on_stdin, MAX(c->stdin_fd, 0), EV_WRITE);
    ev_io_init(&c->on_stdout, on_stdout, c->stdout_fd, EV_READ);
    ev_io_init(&c->on_stderr, on_stderr, c->stderr_fd, EV_READ);
    ev_child_init(&c->on_exit, on_leader_exit, c->process.pid, 0);
    ev_timer_init(&c->on_deadline, on_deadline, 0, 0);
    ev_timer_init(&c->on_group, on_group, 0, 0);
    ev_timer_init(&c->on_nap, on_nap, 0, 0);
    c->on_stdin.data = c->on_stdout.data = c->on_stderr.data = c;
    c->on_exit.data = c->on_deadline.data = c->on_group.data = c->on_nap.data = c;
    ev_io_start(loop_of(c), &c->on_stdout);
    ev_io_start(loop_of(c), &c->on_stderr);
    ev_child_start(loop_of(c), &c->on_exit);
}

/* The module's end stays blocking. */
static bool open_pipe(int *ours, int *theirs, bool we_write, bool large, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(err, "cannot make a pipe for the module");
    *ours = ends[we_write];
    *theirs = ends[!we_write];
    if (large)
        (void)fcntl(*ours, F_SETPIPE_SZ, PIPE_SIZE); /* only saves context switches */
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0 || error_system(err, "cannot set up a pipe");
}

bool child_start(struct child *c, const struct launch *launch, struct error *err)
{
    child_free(c);
    *c = (struct child){.host = c->host,
                        .output = c->output,
                        .on_output = c->on_output,
                        .on_end = c->on_end,
                        .context = c->context,
                        .log = {.limit = LONGEST_LOG_LINE, .markers = {SLICE_LITERAL("\n")}},
                        .log_level = LOG_INFO};
    c->stdin_fd = c->stdin_peek_fd = c->stdout_fd = c->stderr_fd = -1;
    int theirs[3] = {-1, -1, -1};
    bool ok = open_pipe(&c->stdin_fd, &theirs[0], true, launch->with_input, err) &&
              open_pipe(&c->stdout_fd, &theirs[1], false, true, err) &&
              open_pipe(&c->stderr_fd, &theirs[2], false, false, err) &&
              command_start(&c->process, c->host, launch, theirs, err);
    /* Its end of stdin stays open here too, to tell afterwards how much it read. */
    c->stdin_peek_fd = theirs[0];
    file_release(&theirs[1]);
    file_release(&theirs[2]);
    if (!ok) {
        release(c);
        return false;
    }
    watch(c);
    if (!launch->with_input)
        child_close_input(c);
    return true;
}

void child_free(struct child *c)
{
    if (child_exists(c))
        release(c);
    framer_free(&c->log);
    buf_free(&c->log_tail);
}
