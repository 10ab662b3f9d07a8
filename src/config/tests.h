/* The cases under a topology's `tests:`.
 *
 * Each becomes {stage, name, line, from, key, input, inputs, expect}, of which all but the first
 * three and the last may be missing. `key` has field paths. `input` is an array of records,
 * `inputs` has such an array for each input that the case names, and `expect` for each output:
 * TOPOLOGY_MAIN, a named one, or TOPOLOGY_DEAD. A record is a string of its bytes. */
#ifndef ETL_CONFIG_TESTS_H
#define ETL_CONFIG_TESTS_H

#include "base/error.h"
#include "config/option.h"

/* Gives an array of cases. `tests` may be NULL. The stages must have been linked. */
json_t *tests_read(struct checker *c, const struct node *tests, const json_t *stages);

/* The entry of the stage's `inputs` that reads `from`, or the first if that is NULL; lent. */
json_t *tests_find_input(const json_t *stage, const char *from, struct error *err);

/* The fields of a case, as the "properties" of a JSON Schema. */
json_t *tests_describe(void);

#endif
