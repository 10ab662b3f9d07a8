/* The requests of control.h that take stages down and bring them up: hold, restart, apply, queries.
 * An errand starts and stops nothing itself. It says which members are not wanted, and watches. */
#ifndef ETL_SUPERVISOR_ERRANDS_H
#define ETL_SUPERVISOR_ERRANDS_H

#include "supervisor/control.h"
#include "supervisor/roster.h"

struct errand;

struct errands {
    struct roster *roster;
    struct errand *first; /* in the order of their arrival */
    bool cancelled;
    ev_timer on_beat;   /* runs only while one is under way */
    ev_timer on_expiry; /* for a stage whose ad-hoc queries have ended; see lodging.h */
};

void errands_open(struct errands *all, struct roster *roster);
/* Fails those that are under way, and any that come later. */
void errands_cancel(struct errands *all);

bool errands_include(const json_t *request);
/* With no client and no request, it is an apply of the running file, told only to the log. */
void errands_take(struct errands *all, struct client *client, const json_t *request);
/* The client has gone. Its hold ends, and what has begun to change goes on. */
void errands_disown(struct errands *all, const struct client *client);

/* Whether the member is wanted down. */
bool errands_hold(const struct errands *all, const struct member *m);
/* Takes the next step, if one can be taken, and says so. What is wanted may then differ. */
bool errands_advance(struct errands *all);

#endif
