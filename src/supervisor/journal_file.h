/* The log of one stage, in two files of bounded size: logs/STAGE.log and the older STAGE.log.1.
 * The supervisor's own entries are under JOURNAL_OWN, which no stage can be called.
 *
 *   etl-log 1 SERIAL          the format, and the last entry of the file before; or 0
 *   SERIAL TIME LEVEL TEXT    for each entry */
#ifndef ETL_SUPERVISOR_JOURNAL_FILE_H
#define ETL_SUPERVISOR_JOURNAL_FILE_H

#include "base/error.h"
#include "base/log.h"

#define JOURNAL_FOLDER "logs"
#define JOURNAL_OWN "_etlctl"
#define JOURNAL_ENDING ".log"
#define JOURNAL_MAGIC "etl-log "
#define JOURNAL_HEAD JOURNAL_MAGIC "1 "

struct journal_line {
    int64_t serial, time;
    enum log_level level;
    struct slice text;
};

/* Returns false to stop. */
typedef bool journal_visitor(void *context, const struct journal_line *line);

/* The caller frees it. */
char *journal_file_path(const char *folder, const char *stage);

/* Appends the line, with its text escaped. */
void journal_file_format(struct buf *out, const struct journal_line *line);

/* Visits the whole lines of both files, newest first, each once even if they are being rotated.
 * If the visitor takes them all, `*lost` is the newest serial that is no longer kept; else 0. */
MUST_CHECK bool journal_file_visit(const char *path, journal_visitor *visit, void *context,
                                   int64_t *lost, struct error *err);
/* 0 if there is none. */
MUST_CHECK bool journal_file_newest(const char *path, int64_t *serial, struct error *err);

#endif
