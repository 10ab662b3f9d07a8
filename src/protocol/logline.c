#include "protocol/logline.h"

#include <ctype.h>
#include <strings.h>

enum log_level logline_level(struct slice line, enum log_level before)
{
    static const struct {
        const char *name;
        enum log_level level;
    } names[] = {
        {"TRACE", LOG_DEBUG}, {"DEBUG", LOG_DEBUG}, {"WARN", LOG_WARN},      {"WARNING", LOG_WARN},
        {"ERROR", LOG_ERROR}, {"FATAL", LOG_ERROR}, {"CRITICAL", LOG_ERROR},
    };
    size_t start = 0;
    for (; start < line.size && line.data[start]; start++) {
        bool after_digit = start > 0 && isdigit((unsigned char)line.data[start - 1]);
        if (!strchr("0123456789-+:.,/ []()", line.data[start]) &&
            !(after_digit && strchr("TZ", line.data[start])))
            break;
    }
    struct slice rest = slice_from(line, start);
    if (slice_starts_with(rest, SLICE_LITERAL("==)")))
        return before;
    size_t length = 0;
    while (length < rest.size && isalpha((unsigned char)rest.data[length]))
        length++;
    /* In prose, such as "error count is 0", the word names no level. */
    bool set_off = length < rest.size && rest.data[length] && strchr(")]:", rest.data[length]);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strlen(names[i].name) == length &&
            (set_off ? strncasecmp : strncmp)(names[i].name, rest.data, length) == 0)
            return names[i].level;
    return LOG_INFO;
}
