/* Ends the process when a call into librdkafka outlasts its own time limit, as some can. Such a
 * call cannot be cancelled, and its client cannot be freed. Ending is as safe as a kill, and the
 * next process begins at the last commit. Any thread may use a watchdog. */
#ifndef ETL_TOPICS_KAFKA_WATCHDOG_H
#define ETL_TOPICS_KAFKA_WATCHDOG_H

#include "base/error.h"
#include "topics/topic.h"

struct watchdog;

/* It says why through the storage's `last_words`, or else in the log. */
struct watchdog *watchdog_start(const struct storage *storage, struct error *err);
/* No watch may be on. */
void watchdog_stop(struct watchdog *dog);

/* The caller's, and left in place from watch_begin() to watch_end(). */
struct watch {
    struct watchdog *dog;
    struct watch *next;
    const char *task;
    int64_t limit, waited;
};

/* `task` goes on from "while", as in "committing a transaction". The call is given a few seconds
 * beyond `limit_ms`. */
void watch_begin(struct watch *w, struct watchdog *dog, const char *task, int64_t limit_ms);
void watch_end(struct watch *w);

#endif
