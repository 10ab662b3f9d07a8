/* A stage's measurements on this host, gathered from the "meter" messages of its adapters. It needs
 * no timer: what is not reported has not happened. */
#ifndef ETL_SUPERVISOR_GAUGE_H
#define ETL_SUPERVISOR_GAUGE_H

#include <jansson.h>
#include <stdint.h>

struct dial;

struct gauge {
    /* Times are on the wall clock. */
    int64_t began;        /* when the stage was first started here */
    int64_t last_success; /* as committed in the shards that it has had; or 0 */
    int64_t letters;      /* dead letters committed here since `began`; it never falls */
    char *reason;         /* of the latest of those; or NULL */
    struct dial *dial;
};

void gauge_init(struct gauge *g);
void gauge_free(struct gauge *g);

void gauge_note(struct gauge *g, const json_t *message);
/* The adapter has ended. */
void gauge_rest(struct gauge *g);

/* For the caller to release: {began, last_success, done: {in, out, dropped, dead}, figures,
 * oldest_age}. `done` counts what has been committed here since `began`, and `figures` has those
 * members of a stage in report.h that are measured. `oldest_age` is that of the oldest record which
 * the adapter has read and not finished, in milliseconds; it is missing if there is none. */
json_t *gauge_read(const struct gauge *g);
/* `figures` for a stage that does not run here: all null. */
json_t *gauge_blank(void);

#endif
