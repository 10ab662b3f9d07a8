/* The ad-hoc queries that a `sql` stage runs beside those of the topology file.
 *
 * They are kept in its state, so a change commits with the stage's work, and follows the stage to
 * another host. The spec's `adhoc` (supervisor/lodging.h) has those of one state directory as they
 * were when the adapter started. It puts them in force before the first record is read, and takes
 * out any that were removed while the stage was down. */
#ifndef ETL_OPERATORS_SQL_REGISTRY_H
#define ETL_OPERATORS_SQL_REGISTRY_H

#include "config/topology.h"
#include "operators/host.h"

/* The output that has the results of them all, each labelled with its query's `stream`. */
#define REGISTRY_OUTPUT TOPOLOGY_QUERIES

/* Gives [{name, stream, sql, begins, ends, from_start, failure}], oldest first, for the caller to
 * release; or NULL, having aborted the stage. `stream` is never used for another query. A query
 * takes the records that were stored, or the windows that close, from `begins` until `ends`, by
 * the wall clock. One with a `failure` does not run. */
json_t *registry_load(struct host *h);

/* Carries out a request, {add: query} or {remove: query}, and gives the reply. */
json_t *registry_amend(struct host *h, const json_t *request);
void registry_note_failure(struct host *h, const char *stream, const char *reason);
/* Its `ends` has passed, and it has given all its results. It is not loaded again. */
void registry_note_end(struct host *h, const char *stream);

/* A visitor of SPACE_OPERATOR, whose context is an object. It adds each query under its stream,
 * with `ended` if that has been noted; or null for one that this version cannot read. */
bool registry_gather(void *context, struct slice key, struct slice value);

#endif
