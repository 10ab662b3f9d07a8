#include "cli/command.h"

#include "base/log.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const char *argument(const struct arguments *a, const char *flag)
{
    for (int i = 0; a->command->flags[i].name; i++)
        if (strcmp(a->command->flags[i].name, flag) == 0)
            return a->values[i];
    return NULL;
}

enum exit_status complain(enum exit_status status, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    char *masked = log_mask(text);
    struct buf line = {0};
    text_escape(&line, slice_of(masked));
    (void)fflush(stdout); /* for the order on a terminal; main() checks it */
    (void)fprintf(stderr, "etlctl: %s\n", buf_string(&line));
    buf_free(&line);
    free(masked);
    return status;
}

enum exit_status complain_of(const struct error *err)
{
    return complain(STATUS_FAILED, "%s", err->text);
}
