#include "base/log.h"

#include "base/clock.h"
#include "base/text.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Masking a shorter value would garble ordinary words and numbers. */
enum {
    SHORTEST_HIDDEN = 5
};

static struct {
    pthread_mutex_t lock;
    log_handler *handler;
    void *context;
    pthread_mutex_t hidden_lock; /* a handler may mask too */
    json_t *hidden;
} logger = {.lock = PTHREAD_MUTEX_INITIALIZER, .hidden_lock = PTHREAD_MUTEX_INITIALIZER};

void log_redirect(log_handler *handler, void *context)
{
    pthread_mutex_lock(&logger.lock);
    logger.handler = handler;
    logger.context = context;
    pthread_mutex_unlock(&logger.lock);
}

void log_format(struct buf *out, const struct log_entry *entry)
{
    static const char *const levels[] = {"DEBUG", "INFO", "WARN", "ERROR"};
    buf_format(out, "%s %-5s ", clock_format(clock_wall()).text, levels[entry->level]);
    if (entry->stage)
        buf_format(out, "[%s] ", entry->stage);
    text_escape(out, entry->text);
    buf_add_byte(out, '\n');
}

void log_relay(const struct log_entry *entry)
{
    pthread_mutex_lock(&logger.lock);
    if (logger.handler) {
        logger.handler(logger.context, entry);
    } else {
        struct buf line = {0};
        log_format(&line, entry);
        (void)fwrite(line.data, 1, line.size, stderr); /* nowhere left to report a failure */
        buf_free(&line);
    }
    pthread_mutex_unlock(&logger.lock);
}

void log_say(enum log_level level, const char *stage, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    char *masked = log_mask(text);
    log_relay(&(struct log_entry){level, stage, slice_of(masked)});
    free(masked);
}

void log_hide(json_t *hidden)
{
    json_incref(hidden);
    pthread_mutex_lock(&logger.hidden_lock);
    json_decref(logger.hidden);
    logger.hidden = hidden;
    pthread_mutex_unlock(&logger.hidden_lock);
}

char *log_mask(const char *text)
{
    struct buf masked = {0};
    pthread_mutex_lock(&logger.hidden_lock);
    for (struct slice rest = slice_of(text); rest.size > 0;) {
        struct slice shown = {rest.data, 1};
        size_t taken = 1;
        const char *name = NULL;
        json_t *value = NULL;
        json_object_foreach(logger.hidden, name, value) {
            struct slice secret = {json_string_value(value), json_string_length(value)};
            if (secret.size >= SHORTEST_HIDDEN && secret.size > taken &&
                slice_starts_with(rest, secret)) {
                shown = slice_of(name);
                taken = secret.size;
            }
        }
        buf_add(&masked, shown);
        rest = slice_from(rest, taken);
    }
    pthread_mutex_unlock(&logger.hidden_lock);
    return buf_string(&masked);
}
