/* What a supervisor is to run: its topology, as of one reading of the file. It is a JSON object
 * that never changes:
 *
 *   path, folder, digest, placed_by_variable   of the file; see config/topology.h
 *   stages, hidden, alert                      as the file has them
 *   warnings    of ad-hoc queries, which `stages` has too; see lodging.h
 *   storage                                    see adapters/plan.h
 *   only   the names that --only has chosen, as keys; missing if all are
 *   here   the specs that this host runs, by id */
#ifndef ETL_SUPERVISOR_SETUP_H
#define ETL_SUPERVISOR_SETUP_H

#include "base/buf.h"
#include "supervisor/supervisor.h"

json_t *setup_first(const struct supervision *asked);

/* Reads the file at `path`, with this process's variables, as a successor to `running`. If it
 * cannot be one, gives NULL and appends lines to `problems`, which call the file `label`. */
json_t *setup_read(const json_t *running, const char *path, const char *label,
                   struct buf *problems);
/* The successor that differs only in its ad-hoc queries, which it has as they are now. */
json_t *setup_with_queries(const json_t *running, struct error *err);

#endif
