/* The inputs of a `sql` stage, by the names that its queries use: those of its `from`. */
#ifndef ETL_OPERATORS_SQL_INPUTS_H
#define ETL_OPERATORS_SQL_INPUTS_H

#include "operators/host.h"

/* An array that ends with NULL and borrows from the options. The caller frees it. */
const char **inputs_names(const json_t *options);
/* Which of the spec's inputs it is, or is a stream of. */
size_t inputs_index(const json_t *spec, const char *name);

/* The latest time that the last records of an input have in a field; or FAR_PAST. With no `path`,
 * that at which they were stored. It reads them from outside the stage, and waits. */
MUST_CHECK bool inputs_latest(struct host *h, const char *name, const char *path, int64_t *time,
                              struct error *err);

#endif
