/* The whole terminal, for a program that redraws it and reads single keys. However the program is
 * stopped or ended, SIGKILL and SIGSTOP apart, the terminal is left as it was found. */
#ifndef ETL_CLI_SCREEN_H
#define ETL_CLI_SCREEN_H

#include "base/canvas.h"
#include "base/error.h"

#include <signal.h>
#include <termios.h>

/* Other keys are their characters. */
enum screen_event {
    SCREEN_REDRAW = 256, /* time is up, or the screen has changed its size or come back */
    SCREEN_READABLE,
    SCREEN_END,
    SCREEN_UP,
    SCREEN_DOWN,
    SCREEN_PAGE_UP,
    SCREEN_PAGE_DOWN,
    SCREEN_FIRST,
    SCREEN_LAST,
};

struct screen {
    int signal_fd;
    int key_fd; /* -1 if stdin is no terminal */
    struct termios modes;
    sigset_t signals, mask;
    char typed[64];
    size_t typed_count;
    struct buf shown;
};

MUST_CHECK bool screen_open(struct screen *s, struct error *err);
void screen_close(struct screen *s);

/* Shows as many lines of a canvas_to_redraw() as fit, and frees its text. */
void screen_show(struct screen *s, struct canvas *c);

/* Gives a key, or an event; SCREEN_READABLE is about `fd`. */
int screen_wait(struct screen *s, int fd, int ms);

#endif
