/* The log as it is shown on stderr, where a footer of progress may stay below it. Like the log,
 * there is one for the process.
 *
 * A reader that has stopped reading must not stop the supervisor. Lines that it will not take are
 * left out, since the files have them, and it is told how many once it reads again. */
#ifndef ETL_SUPERVISOR_JOURNAL_ECHO_H
#define ETL_SUPERVISOR_JOURNAL_ECHO_H

#include "base/canvas.h"
#include "base/log.h"

/* One line as log_format() has it, with the colours that the canvas allows. */
void journal_draw(struct canvas *c, int64_t time, enum log_level level, const char *stage,
                  const char *text);

/* Takes the footer away, and shows the entry. */
void journal_echo(const struct log_entry *entry);
/* Shows whole lines that fit the terminal, in place of the last footer. Empty, or in a job that
 * is in the background, it shows none. */
void journal_echo_footer(struct slice lines);
bool journal_echo_has_footer(void);

#endif
