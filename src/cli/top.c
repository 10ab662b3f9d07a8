#include "base/channel.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/board.h"
#include "cli/output.h"
#include "cli/sampler.h"
#include "cli/screen.h"
#include "cli/view.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    USUAL_INTERVAL_MS = 1000,
    SHORTEST_INTERVAL_MS = 50,
    LONGEST_INTERVAL_MS = 86400000,
    OVERDUE_MS = 3000,
};

static int time_left(int64_t began, int64_t interval)
{
    return (int)MAX(began + interval - clock_steady(), SHORTEST_INTERVAL_MS);
}

static enum exit_status print_frames(struct site *site, int64_t count, int64_t interval)
{
    struct sampler sampler;
    sampler_open(&sampler, site);
    enum exit_status status = STATUS_OK;
    for (int64_t frame = 1;; frame++) {
        int64_t began = clock_steady();
        struct error err;
        json_t *report = sampler_take(&sampler, &err);
        if (!report) {
            status = complain_of(&err);
        } else if (argument(site->arguments, "--json")) {
            output_json(json_incref(report));
        } else {
            printf("%s%s\n", frame > 1 ? "\n" : "", spec_string(report, "time"));
            board_print(report);
        }
        output_warnings(report);
        json_decref(report);
        if (frame == count || !output_is_read(time_left(began, interval)))
            break;
    }
    sampler_close(&sampler);
    return status;
}

/* Stderr is the screen too, and the report has its own warnings. */
static void discard(void *context, const struct log_entry *entry)
{
    (void)context;
    (void)entry;
}

/* Sends {report} or {error}, until the other end is closed. */
static void send_samples(const struct site *site, int fd, int64_t interval)
{
    log_redirect(discard, NULL);
    struct sampler sampler;
    sampler_open(&sampler, site);
    for (bool more = true; more;) {
        int64_t began = clock_steady();
        struct error err;
        json_t *report = sampler_take(&sampler, &err);
        char *error = report ? NULL : log_mask(err.text);
        more = channel_send(fd, json_pack("{so* so*}", "report", report, "error",
                                          error ? text_json(slice_of(error)) : NULL)) &&
               poll(&(struct pollfd){fd, POLLIN, 0}, 1, time_left(began, interval)) <= 0;
        free(error);
    }
    sampler_close(&sampler);
}

/* False once the sampler has ended. */
static bool hear_samples(struct channel *samples, struct view *view)
{
    json_t *message = NULL;
    int result = 0;
    while ((result = channel_receive(samples, false, &message)) > 0) {
        if (spec_string(message, "error"))
            view_note_trouble(view, spec_string(message, "error"));
        else
            view_note_report(view, json_object_get(message, "report"));
        json_decref(message);
    }
    return result == 0;
}

static bool watch(const struct site *site, struct channel *samples, int64_t interval,
                  struct error *err)
{
    struct screen screen;
    if (!screen_open(&screen, err))
        return false;
    struct view view = {.state_dir = site->storage.state_dir};
    bool ok = true;
    int64_t heard_at = clock_steady();
    for (int event = SCREEN_REDRAW; ok && event != SCREEN_END && event != 'q';
         event = ok ? screen_wait(&screen, samples->fd, USUAL_INTERVAL_MS) : SCREEN_END) {
        if (event == SCREEN_READABLE) {
            ok = hear_samples(samples, &view) || error_set(err, "the sampling process has ended");
            heard_at = clock_steady();
        } else if (!view.notice && clock_steady() - heard_at > interval + OVERDUE_MS) {
            view_note_trouble(&view, "waiting for the supervisor or the storage to answer");
        }
        view_press(&view, event);
        struct canvas c = canvas_to_redraw(STDOUT_FILENO);
        view_draw(&view, &c);
        screen_show(&screen, &c);
    }
    view_free(&view);
    screen_close(&screen);
    return ok;
}

/* A sample can block for many seconds on a broker that is away, and keys must work meanwhile.
 * So samples are taken by a process of their own, which only reads and can be killed at any time.
 */
static enum exit_status show_live(struct site *site, int64_t interval)
{
    int ends[2];
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid < 0)
        return complain(STATUS_FAILED, "cannot start a process: %s", strerror(errno));
    file_release(&ends[pid == 0 ? 0 : 1]);
    if (pid == 0) {
        send_samples(site, ends[1], interval);
        return STATUS_OK;
    }
    struct channel samples = {.fd = ends[0]};
    struct error err;
    bool ok = watch(site, &samples, interval, &err);
    (void)kill(pid, SIGKILL);
    (void)waitpid(pid, NULL, 0);
    channel_close(&samples);
    return ok ? STATUS_OK : complain_of(&err);
}

static enum exit_status show(struct site *site)
{
    const char *frames = argument(site->arguments, "-n");
    const char *every = argument(site->arguments, "--interval");
    int64_t count = 1;
    int64_t interval = USUAL_INTERVAL_MS;
    if (frames && !output_parse_count(frames, &count))
        return complain(STATUS_USAGE, "-n takes a number of frames, or 0 for no end, not '%s'",
                        frames);
    if (every && (!units_parse_duration(every, &interval) || interval < SHORTEST_INTERVAL_MS ||
                  interval > LONGEST_INTERVAL_MS))
        return complain(STATUS_USAGE,
                        "--interval takes a duration from 50ms to 1d, such as 2s, not '%s'", every);
    return frames || argument(site->arguments, "--json") || !terminal_of(STDOUT_FILENO).steerable
               ? print_frames(site, count, interval)
               : show_live(site, interval);
}

static enum exit_status top(const struct arguments *a)
{
    return site_with(a, SITE_INSPECT, show);
}

const struct command top_command = {
    .name = "top",
    .usage = "",
    .summary = "watch the stages live, on the whole screen",
    .flags = {{"-n", "COUNT", "print this many frames in turn; 0 for no end (piped: 1)", NULL},
              {"--interval", "TIME", "between frames (1s)", NULL},
              FLAG_JSON,
              FLAG_STATE_DIR,
              FLAG_BROKERS},
    .run = top,
};
