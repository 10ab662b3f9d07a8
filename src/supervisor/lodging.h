/* Which stage runs each ad-hoc query (query_file.h). Working it out changes nothing.
 *
 * A query runs in its *home*: a `sql` stage of the topology file, or one that was made for ad-hoc
 * queries. If that is gone, or no longer reads the query's inputs, the query moves for good to its
 * *refuge*, a stage of its own that works its results out again. A made stage is part of the
 * topology only while it has a query that has yet to end, and all its inputs exist. */
#ifndef ETL_SUPERVISOR_LODGING_H
#define ETL_SUPERVISOR_LODGING_H

#include "base/error.h"

#include <jansson.h>

/* Gives a copy of `stages` with the made ones that `file` calls for, in place of any that it had.
 * Each `sql` stage gets `adhoc`: {origin, serial, queries: {STREAM: query}}, and a made one whose
 * queries all end gets `expires`. Texts are added to `warnings`, unless that is NULL. */
json_t *lodging_arrange(const json_t *stages, const json_t *storage, const json_t *file,
                        json_t *warnings);
/* The same for the file as it is now. NULL if that cannot be read. */
json_t *lodging_load(const json_t *stages, const json_t *storage, json_t *warnings,
                     struct error *err);
/* The same, with the made stages that have finished too, as their results are still stored. */
json_t *lodging_load_all(const json_t *stages, const json_t *storage, struct error *err);

/* These lend a spec of `stages`, or give NULL. */
json_t *lodging_with_id(const json_t *stages, const char *id);
json_t *lodging_host(const json_t *stages, const json_t *query);
json_t *lodging_host_of(const json_t *stages, const char *query_name);
/* Whether it is a `sql` stage that reads all of these names. */
bool lodging_reads(const json_t *spec, const json_t *inputs);
/* The first of the names that no stage writes; or NULL. */
const char *lodging_missing(const json_t *stages, const json_t *inputs);

struct lodging_id {
    char text[80];
};

/* The id of the stage that is made for a query, as its home or as its refuge. */
struct lodging_id lodging_made_id(const json_t *query, bool refuge);
bool lodging_has_moved(const json_t *storage, const json_t *query);
/* That of the stage which has its results, even if that is not in the topology now. */
struct lodging_id lodging_place(const json_t *storage, const json_t *query);

#endif
