/* The process's log. Any thread may write to it; set it up before starting one. */
#ifndef ETL_BASE_LOG_H
#define ETL_BASE_LOG_H

#include "base/buf.h"

#include <jansson.h>

enum log_level {
    LOG_DEBUG,
    LOG_INFO,
    LOG_WARN,
    LOG_ERROR,
};

struct log_entry {
    enum log_level level;
    const char *stage; /* or NULL */
    struct slice text; /* any bytes */
};

typedef void log_handler(void *context, const struct log_entry *entry);

/* Sends entries to `handler`, one at a time; NULL sends them to stderr again. */
void log_redirect(log_handler *handler, void *context);

/* Appends the entry as one line, with the time, and with control characters escaped. */
void log_format(struct buf *out, const struct log_entry *entry);

/* A message of etlctl's own, with hidden values masked. */
PRINTF_LIKE(3, 4) void log_say(enum log_level level, const char *stage, const char *format, ...);
/* Someone else's text, as it is. */
void log_relay(const struct log_entry *entry);

/* Values expanded in a topology may be secrets. `hidden` maps how each was written ("${TOKEN}")
 * to its value, and messages show the former. The log keeps a reference. */
void log_hide(json_t *hidden);
/* A masked copy of a message that goes elsewhere than the log, for the caller to free. */
char *log_mask(const char *text);

#endif
