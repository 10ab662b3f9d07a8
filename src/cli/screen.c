#include "cli/screen.h"

#include "base/file.h"

#include <poll.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define ESCAPE "\033"
/* The second screen, no cursor, and no wrapping, in case a character is wider than we think. */
#define TAKE_OVER ESCAPE "[?1049h" ESCAPE "[?25l" ESCAPE "[?7l"
#define GIVE_BACK ESCAPE "[?7h" ESCAPE "[?25h" ESCAPE "[?1049l"

/* main() reports a failure. */
static void send_text(const char *text)
{
    (void)fputs(text, stdout);
    (void)fflush(stdout);
}

static void take_over(struct screen *s)
{
    if (s->key_fd >= 0) {
        /* A job in the background is stopped here, where any signal can still end it. */
        (void)tcdrain(s->key_fd);
        s->key_fd = tcgetattr(s->key_fd, &s->modes) < 0 ? -1 : s->key_fd;
    }
    (void)sigprocmask(SIG_BLOCK, &s->signals, &s->mask);
    struct termios modes = s->modes;
    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    if (s->key_fd >= 0)
        (void)tcsetattr(s->key_fd, TCSANOW, &modes); /* keys would then need Enter */
    send_text(TAKE_OVER);
    s->shown.size = 0;
}

static void give_back(struct screen *s)
{
    send_text(GIVE_BACK);
    if (s->key_fd >= 0)
        (void)tcsetattr(s->key_fd, TCSAFLUSH, &s->modes); /* fails only once it has hung up */
    (void)sigprocmask(SIG_SETMASK, &s->mask, NULL);
}

bool screen_open(struct screen *s, struct error *err)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    *s = (struct screen){.key_fd = isatty(STDIN_FILENO) ? STDIN_FILENO : -1};
    (void)sigemptyset(&s->signals);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        (void)sigaddset(&s->signals, signals[i]);
    s->signal_fd = signalfd(-1, &s->signals, SFD_CLOEXEC);
    if (s->signal_fd < 0)
        return error_system(err, "cannot watch for signals");
    take_over(s);
    return true;
}

void screen_close(struct screen *s)
{
    give_back(s);
    file_release(&s->signal_fd);
    buf_free(&s->shown);
}

/* Absent once there is none. */
static struct slice take_line(struct slice *text)
{
    const char *end = memchr(text->data, '\n', text->size);
    if (!end)
        return SLICE_NONE;
    struct slice line = slice_between(text->data, end);
    *text = slice_from(*text, line.size + 1);
    return line;
}

/* Only lines that have changed are sent, each over the old one, so nothing flickers. */
void screen_show(struct screen *s, struct canvas *c)
{
    while (c->lines < c->terminal.rows)
        canvas_end_line(c);
    struct buf out = {0};
    struct slice old = buf_slice(&s->shown);
    struct slice new = buf_slice(&c->text);
    for (int row = 1; row <= c->terminal.rows; row++) {
        struct slice before = take_line(&old);
        struct slice line = take_line(&new);
        if (before.data && slice_equal(before, line))
            continue;
        buf_format(&out, ESCAPE "[%dH", row);
        buf_add(&out, line);
        buf_add(&out, SLICE_LITERAL(ESCAPE "[K"));
    }
    send_text(buf_string(&out));
    buf_free(&out);
    buf_free(&s->shown);
    s->shown = c->text;
    c->text = (struct buf){0};
}

static int take_signal(struct screen *s)
{
    struct signalfd_siginfo info;
    if (read(s->signal_fd, &info, sizeof info) != sizeof info)
        return SCREEN_END;
    if (info.ssi_signo == SIGTSTP) {
        give_back(s);
        (void)raise(SIGTSTP);
        take_over(s);
    }
    s->shown.size = 0;
    return info.ssi_signo == SIGTSTP || info.ssi_signo == SIGWINCH ? SCREEN_REDRAW : SCREEN_END;
}

/* `code` is what follows "ESC [" or "ESC O". */
static int key_of(struct slice code)
{
    static const struct {
        const char *code;
        int key;
    } keys[] = {
        {"A", SCREEN_UP},    {"B", SCREEN_DOWN},   {"5~", SCREEN_PAGE_UP}, {"6~", SCREEN_PAGE_DOWN},
        {"H", SCREEN_FIRST}, {"1~", SCREEN_FIRST}, {"F", SCREEN_LAST},     {"4~", SCREEN_LAST},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (slice_equal(code, slice_of(keys[i].code)))
            return keys[i].key;
    return SCREEN_REDRAW;
}

static int take_key(struct screen *s)
{
    const char *typed = s->typed;
    size_t length = 1;
    int key = (unsigned char)typed[0];
    if (key == ESCAPE[0] && s->typed_count > 2 && (typed[1] == '[' || typed[1] == 'O')) {
        for (length = 3; length < s->typed_count && typed[length - 1] < '@';)
            length++;
        key = key_of((struct slice){typed + 2, length - 2});
    }
    s->typed_count -= length;
    memmove(s->typed, typed + length, s->typed_count);
    return key;
}

int screen_wait(struct screen *s, int fd, int ms)
{
    if (s->typed_count > 0)
        return take_key(s);
    struct pollfd watched[] = {{s->signal_fd, POLLIN, 0}, {s->key_fd, POLLIN, 0}, {fd, POLLIN, 0}};
    if (ferror(stdout))
        return SCREEN_END;
    if (poll(watched, COUNT_OF(watched), ms) <= 0)
        return SCREEN_REDRAW;
    if (watched[0].revents)
        return take_signal(s);
    if (!watched[1].revents)
        return SCREEN_READABLE;
    ssize_t count = read(s->key_fd, s->typed, sizeof s->typed);
    s->typed_count = (size_t)MAX(count, 0);
    return count > 0 ? take_key(s) : SCREEN_END;
}
