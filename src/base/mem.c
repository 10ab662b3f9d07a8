#include "base/mem.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        (void)fputs("etlctl: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *mem_zeroed(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), size));
}

void *mem_resize(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, MAX(count, 1), size));
}

char *mem_string(const char *text)
{
    return checked(strdup(text));
}

char *mem_format(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return checked(length < 0 ? NULL : text);
}

static void *allocate(size_t size)
{
    return checked(malloc(size));
}

void mem_adopt_jansson(void)
{
    json_set_alloc_funcs(allocate, free);
}
