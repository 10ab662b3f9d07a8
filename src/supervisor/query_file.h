/* The ad-hoc queries of a state directory: {format, origin, serial, queries: {NAME: query}}, as
 * docs/formats.md describes. Anyone may read the file, and only the holder of its lock writes.
 *
 * A query has a `phase`, "adding" or "removing", while a command is at work on it. If that command
 * dies, the next one removes the query, so no change is left half made. */
#ifndef ETL_SUPERVISOR_QUERY_FILE_H
#define ETL_SUPERVISOR_QUERY_FILE_H

#include "base/error.h"

#include <jansson.h>
#include <stdint.h>

#define QUERY_FILE "queries.json"
#define QUERY_LOCK "queries.lock"

enum {
    QUERY_FILE_MOST = 256,
    QUERY_FILE_LONGEST_SQL = 16384,
};

/* A file that does not exist has no queries and no `origin`. */
json_t *query_file_load(const json_t *storage, struct error *err);
MUST_CHECK bool query_file_save(const json_t *storage, const json_t *file, struct error *err);

/* As file_lock(). */
int query_file_lock(const json_t *storage, int64_t wait_ms, struct error *err);
bool query_file_is_locked(const json_t *storage);

/* Lends the query of that name, unless it has a `phase`; or gives NULL. */
json_t *query_file_find(const json_t *file, const char *name);
/* Lends the name that may have been meant; or gives NULL. */
const char *query_file_nearest(const json_t *file, const char *name);

#endif
