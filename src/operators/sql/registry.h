/* The ad-hoc queries that a `sql` stage runs beside those of the topology file. They are kept in
 * its state, so a change commits with the stage's work. */
#ifndef ETL_OPERATORS_SQL_REGISTRY_H
#define ETL_OPERATORS_SQL_REGISTRY_H

#include "operators/host.h"

/* The output that has the results of them all, each labelled with its query's `stream`. */
#define REGISTRY_OUTPUT "_queries"

/* Gives [{name, stream, sql, begins, ends, from_start, failure}], oldest first, for the caller to
 * release; or NULL, having aborted the stage. `stream` is never used for another query. A query
 * takes the records that were stored, or the windows that close, from `begins` until `ends`, by
 * the wall clock. One with a `failure` does not run. */
json_t *registry_load(struct host *h);

/* Carries out the request of `etlctl query`, and gives the reply. */
json_t *registry_amend(struct host *h, const json_t *request);
void registry_note_failure(struct host *h, const char *stream, const char *reason);

#endif
