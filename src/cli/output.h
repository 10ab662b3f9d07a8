/* Printing to stdout. main() checks the writes, once, at the end. */
#ifndef ETL_CLI_OUTPUT_H
#define ETL_CLI_OUTPUT_H

#include "base/canvas.h"
#include "config/problems.h"

#include <jansson.h>

/* One line. Takes the reference. */
void output_json(json_t *value);
/* With control characters escaped, and no line end. */
void output_text(struct slice text);
/* One line: JSON on several is compacted. A terminal gets control characters escaped. */
void output_record(struct slice value, bool to_terminal);

/* Prints what has been drawn, and frees that. */
void output_canvas(struct canvas *c);

/* For commands that follow: flushes, waits `ms`, and says whether anyone still reads. */
bool output_is_read(int ms);
/* How many lines to print, as a user gives it: 0 or more. */
bool output_parse_count(const char *text, int64_t *count);

/* A row for each member of `rows`, which are objects, and a column for each of `fields`, which
 * ends with NULL. Numbers go to the right, and null is "-". */
void output_table(const char *heading, const json_t *rows, const char *const *fields);

/* {valid, errors: [{file, line, column, message}]} */
void output_problems(const char *file, const struct problems *problems);

/* The `warnings` of a status document, on stderr. */
void output_warnings(const json_t *report);

static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
