/* Printing to stdout. main() checks the writes, once, at the end. */
#ifndef ETL_CLI_OUTPUT_H
#define ETL_CLI_OUTPUT_H

#include "config/problems.h"

#include <jansson.h>

/* One line. Takes the reference. */
void output_json(json_t *value);
/* With control characters escaped, and no line end. */
void output_text(struct slice text);
/* One line: JSON on several is compacted. A terminal gets control characters escaped. */
void output_record(struct slice value, bool to_terminal);

/* A row for each member of `rows`, which are objects, and a column for each of `fields`, which
 * ends with NULL. Numbers go to the right, and null is "-". */
void output_table(const char *heading, const json_t *rows, const char *const *fields);

/* {valid, errors: [{file, line, column, message}]} */
void output_problems(const char *file, const struct problems *problems);

static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
