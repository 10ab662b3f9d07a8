/* The members of a supervisor: one for each stage of its setup that this host runs. */
#ifndef ETL_SUPERVISOR_ROSTER_H
#define ETL_SUPERVISOR_ROSTER_H

#include "supervisor/member.h"

/* Zero it, and set `crew`, whose orders it takes, and `on_removal`. */
struct roster {
    struct crew crew;
    /* Is given the crew's context, before the member is freed. */
    void (*on_removal)(void *context, const struct member *m);
    json_t *setup; /* see setup.h */
    struct member **members;
    size_t count;
    json_t *by_name, *by_id; /* indexes of members */
};

/* Takes the setup. A member goes with its id; those that the setup lacks must be down. New ones
 * are held. */
void roster_follow(struct roster *r, json_t *setup);
void roster_free(struct roster *r);

/* NULL if there is none, or the argument is NULL. */
struct member *roster_named(const struct roster *r, const char *name);
struct member *roster_with_id(const struct roster *r, const char *id);

#endif
