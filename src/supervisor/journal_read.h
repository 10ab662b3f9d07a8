/* Reads the log of a topology, running or not, from the files that journal.h keeps for each stage.
 * Holds nothing open between calls, and takes no lock. */
#ifndef ETL_SUPERVISOR_JOURNAL_READ_H
#define ETL_SUPERVISOR_JOURNAL_READ_H

#include "base/error.h"
#include "base/log.h"

#define JOURNAL_ALL SIZE_MAX

struct journal_query {
    const char *stage;    /* NULL for every stage, and the supervisor's own entries */
    enum log_level level; /* the lowest */
    int64_t since;        /* the earliest time, or 0 */
    int64_t after;        /* to follow the log: the last page's `cursor`; or 0 */
    size_t last;          /* how many of the newest that match, or JOURNAL_ALL */
};

struct journal_entry {
    int64_t serial; /* ascends across stages and restarts, and is below 2^53 */
    int64_t time;
    enum log_level level;
    char *stage; /* or NULL */
    char *text;  /* one line of UTF-8, with control characters but the tab escaped */
};

struct journal_page {
    struct journal_entry *entries; /* oldest first */
    size_t count;
    int64_t cursor; /* above 0 */
    /* Entries that were asked for are missing: rotation took some that came `after`, or they were
     * more than a page can hold. */
    bool incomplete;
};

/* A log that does not exist is empty. Either way the caller frees the page. */
MUST_CHECK bool journal_read(const char *state_dir, struct journal_query query,
                             struct journal_page *page, struct error *err);
void journal_page_free(struct journal_page *page);

/* {time, level, stage, text}: RFC 3339; a word of journal_level_name(); a name or null; a line. */
json_t *journal_entry_json(const struct journal_entry *entry);

/* debug, info, warn or error. */
const char *journal_level_name(enum log_level level);
/* In either case. */
bool journal_parse_level(const char *word, enum log_level *level);

#endif
