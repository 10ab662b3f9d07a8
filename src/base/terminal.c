#include "base/terminal.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    USUAL_COLUMNS = 80,
    USUAL_ROWS = 24,
    LARGEST = 1000,
};

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool locale_is_utf8(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *locale = setting(names[i]);
        if (locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

struct terminal terminal_of(int fd)
{
    struct terminal t = {.present = isatty(fd), .utf8 = locale_is_utf8()};
    if (!t.present)
        return t;
    const char *kind = setting("TERM");
    t.steerable = kind && strcmp(kind, "dumb") != 0;
    t.colour = t.steerable && !setting("NO_COLOR");
    struct winsize size = {0};
    (void)ioctl(fd, TIOCGWINSZ, &size); /* a serial line has none */
    t.columns = size.ws_col ? MIN(size.ws_col, LARGEST) : USUAL_COLUMNS;
    t.rows = size.ws_row ? MIN(size.ws_row, LARGEST) : USUAL_ROWS;
    return t;
}
