/* How the records that a stage gave differ from those that a test expects. */
#ifndef ETL_CLI_DIFFERENCE_H
#define ETL_CLI_DIFFERENCE_H

#include <jansson.h>
#include <stdbool.h>

/* Both are arrays of strings, or NULL for none. Records that are JSON are equal whatever their
 * field order, spacing, escapes and spelling of numbers; others must have the same bytes.
 *
 * Gives NULL if they agree, or else {missing, unexpected, reordered}. If only the order is wrong,
 * `reordered` is true and the two arrays hold the stretch in which they differ. */
json_t *difference_find(const json_t *expected, const json_t *actual, bool in_order);

#endif
