/* All the queries that a `sql` stage runs now, in *groups* that have one signature. A group reads
 * and parses its records once, and has one program and one set of windows. */
#ifndef ETL_OPERATORS_SQL_CREW_H
#define ETL_OPERATORS_SQL_CREW_H

#include "operators/sql/lineup.h"
#include "operators/sql/windows.h"
#include "sql/fields.h"

struct group {
    struct lineup *lineup;
    struct windows *windows; /* NULL if it goes record by record */
    bool *wanted;            /* for the use of whoever runs the lineup */
};

/* A stream of a group. */
struct tap {
    struct group *group;
    size_t stream;
    const char *time; /* the path; or NULL */
    size_t field;     /* its place among the intake's */
};

/* What becomes of the records of one input. */
struct intake {
    const char *name;
    struct tap *taps;
    size_t count;
    struct fields *times; /* NULL if no group has windows */
    struct slice *found;
};

struct crew {
    struct host *host;
    const char **names; /* of the inputs */
    struct intake *intakes;
    char *folder;
    struct tenant **tenants;
    size_t tenant_count;
    struct group *groups;
    size_t group_count;
    struct windows **sets; /* of the groups that have windows */
    size_t set_count;
    json_t *registry;
    int64_t ended_by; /* queries that end by then have had all their records */
    bool is_outdated; /* it is for crew_update() to run */
};

/* Close it either way. */
MUST_CHECK bool crew_open(struct crew *c, struct host *h, struct error *err);
void crew_close(struct crew *c);
/* Catches up with the registry. Groups move, but their windows stay. A failure has aborted the
 * stage. */
MUST_CHECK bool crew_update(struct crew *c);

/* Each may give NULL. */
struct intake *crew_intake(const struct crew *c, const char *name);
struct group *crew_group(const struct crew *c, int64_t set);
/* When the first of its queries ends; or CLOCK_NEVER. */
int64_t crew_next_end(const struct crew *c);
/* Whether the results of an ad-hoc query are still wanted. */
bool crew_knows(const struct crew *c, const char *stream);

/* Counts a dead letter against a query. */
void crew_blame(struct crew *c, struct tenant *m, const char *reason);
/* Stops an ad-hoc query for good. */
void crew_dismiss(struct crew *c, struct tenant *m, const char *reason);

#endif
