/* The newest of what is stored for a stage, newest first. These block. Each result is of bounded
 * size: a text that is too long is cut, and NAME_size then has its whole size in bytes. */
#ifndef ETL_DASHBOARD_RECENT_H
#define ETL_DASHBOARD_RECENT_H

#include "topics/inspect.h"

struct source {
    struct inspector *inspector;
    const char *state_dir;
    const json_t *subject; /* a topic for records, and else a stage's spec */
};

/* NULL on failure. */
typedef json_t *recent_reader(const struct source *from, struct error *err);

/* {records: [{time, partition, offset, key, record}]} */
recent_reader recent_records;
/* {entries: [{serial, time, level, stage, text}]} */
recent_reader recent_log;
/* {letters: [{number, time, attempts, reason, key, input, record, stderr}], more}, of those that
 * are neither retried nor dropped. `more` says that there may be older ones. */
recent_reader recent_letters;

#endif
