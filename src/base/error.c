#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(struct error *err, const char *separator, const char *text)
{
    size_t used = strlen(err->text);
    int length = snprintf(err->text + used, sizeof err->text - used, "%s%s", separator, text);
    if (length < 0 || (size_t)length >= sizeof err->text - used)
        memcpy(err->text + sizeof err->text - sizeof "...", "...", sizeof "...");
}

bool error_set(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    (void)vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    err->code = 0;
    return false;
}

bool error_system(struct error *err, const char *format, ...)
{
    err->code = errno;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    char meaning[128];
    append(err, ": ", strerror_r(err->code, meaning, sizeof meaning));
    return false;
}

bool error_wrap(struct error *err, const char *format, ...)
{
    struct error cause = *err;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    append(err, ": ", cause.text);
    return false;
}

bool error_advise(struct error *err, const char *advice)
{
    append(err, "; ", advice);
    return false;
}
