#include "supervisor/journal_echo.h"

#include "base/clock.h"
#include "base/text.h"
#include "supervisor/systemd.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 3000
};

static struct {
    bool known, to_systemd, stuck, mid_line;
    struct terminal terminal;
    volatile sig_atomic_t footer_lines;
    int64_t left_out;
} echo;

/* The same in every process, so that a stage has one colour wherever its lines are shown. */
static int colour_of_stage(const char *name)
{
    static const int colours[] = {STYLE_CYAN, STYLE_MAGENTA, STYLE_GREEN, STYLE_BLUE};
    size_t sum = 0;
    for (; *name; name++)
        sum += (unsigned char)*name;
    return colours[sum % COUNT_OF(colours)];
}

void journal_draw(struct canvas *c, int64_t time, enum log_level level, const char *stage,
                  const char *text)
{
    static const struct {
        const char *label;
        int style, text_style;
    } levels[] = {
        [LOG_DEBUG] = {"DEBUG", STYLE_DIM, STYLE_DIM},
        [LOG_INFO] = {"INFO ", STYLE_PLAIN, STYLE_PLAIN},
        [LOG_WARN] = {"WARN ", STYLE_YELLOW | STYLE_BOLD, STYLE_YELLOW},
        [LOG_ERROR] = {"ERROR", STYLE_RED | STYLE_BOLD, STYLE_RED},
    };
    canvas_format(c, STYLE_DIM, "%s ", clock_format(time).text);
    canvas_format(c, levels[level].style, "%s ", levels[level].label);
    if (stage)
        canvas_format(c, colour_of_stage(stage), "[%s] ", stage);
    canvas_put(c, levels[level].text_style, text);
    canvas_end_line(c);
}

/* Stderr is shared with other processes, so it cannot be made non-blocking. */
static bool show(struct slice text)
{
    while (text.size > 0) {
        struct pollfd reader = {STDERR_FILENO, POLLOUT, 0};
        int ready = poll(&reader, 1, echo.stuck ? 0 : PATIENCE_MS);
        ssize_t count = ready > 0 ? write(STDERR_FILENO, text.data, MIN(text.size, PIPE_BUF)) : -1;
        if (count < 0 && ready != 0 && (errno == EINTR || errno == EAGAIN))
            continue;
        echo.stuck = count <= 0;
        if (echo.stuck)
            return false;
        echo.mid_line = text.data[count - 1] != '\n' && (size_t)count < text.size;
        text = slice_from(text, (size_t)count);
    }
    return true;
}

static void draw_entry(struct canvas *c, const struct log_entry *entry)
{
    struct buf text = {0};
    text_escape(&text, entry->text);
    if (c->terminal.colour)
        journal_draw(c, clock_wall(), entry->level, entry->stage, buf_string(&text));
    else if (echo.to_systemd)
        systemd_format(&c->text, entry);
    else
        log_format(&c->text, entry);
    buf_free(&text);
}

void journal_echo(const struct log_entry *entry)
{
    if (!echo.known) {
        echo.terminal = terminal_of(STDERR_FILENO);
        echo.to_systemd = systemd_has_stderr();
    }
    echo.known = true;
    journal_echo_footer(SLICE_LITERAL(""));
    struct canvas c = {.terminal = echo.terminal};
    if (echo.mid_line)
        canvas_end_line(&c);
    if (echo.left_out > 0) {
        char *text = mem_format("stderr was not being read; 'etlctl logs' has the %lld lines that "
                                "are left out here",
                                (long long)echo.left_out);
        draw_entry(&c, &(struct log_entry){LOG_WARN, NULL, slice_of(text)});
        free(text);
    }
    draw_entry(&c, entry);
    echo.left_out = show(buf_slice(&c.text)) ? 0 : echo.left_out + 1;
    buf_free(&c.text);
}

/* After Ctrl-Z, the lines above the cursor are the shell's. The event loop would hear of it only
 * after its timers had drawn over them. */
static void abandon_footer(int number)
{
    (void)number;
    echo.footer_lines = 0;
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

/* Each line is written over the old one, since erasing first would flicker. */
static void draw_footer(struct slice lines)
{
    int shown = echo.footer_lines;
    struct buf out = {0};
    if (shown > 0)
        buf_format(&out, "\r\033[%dA", shown);
    else
        (void)sigaction(SIGCONT,
                        &(struct sigaction){.sa_handler = abandon_footer, .sa_flags = SA_RESTART},
                        NULL);
    int count = 0;
    for (size_t i = 0; i < lines.size; i++) {
        if (lines.data[i] == '\n')
            buf_add(&out, SLICE_LITERAL("\033[K"));
        buf_add_byte(&out, lines.data[i]);
        count += lines.data[i] == '\n';
    }
    buf_add(&out, SLICE_LITERAL("\033[J"));
    if (show(buf_slice(&out)))
        echo.footer_lines = count;
    buf_free(&out);
}

/* Ctrl-Z must wait, or the count of lines would be taken from before it to after. */
void journal_echo_footer(struct slice lines)
{
    if (lines.size == 0 && echo.footer_lines == 0)
        return;
    sigset_t suspension, before;
    sigemptyset(&suspension);
    sigaddset(&suspension, SIGTSTP);
    (void)pthread_sigmask(SIG_BLOCK, &suspension, &before);
    if (!is_in_background())
        draw_footer(lines);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool journal_echo_has_footer(void)
{
    return echo.footer_lines > 0;
}
