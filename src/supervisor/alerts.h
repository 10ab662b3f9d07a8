/* Decides what the `alert` command is told. It compares how each stage is with what has been said
 * of it, so a stage that flaps while an alert is held back piles nothing up. */
#ifndef ETL_SUPERVISOR_ALERTS_H
#define ETL_SUPERVISOR_ALERTS_H

#include "supervisor/roster.h"

struct alerts;

/* The roster is lent until alerts_free(). */
struct alerts *alerts_new(const struct roster *roster);
void alerts_free(struct alerts *a);

/* Call it whenever anything may have changed; it wakes the loop when time alone changes something.
 * `at_end` holds nothing back. Says whether all is told, or there is no more time for that. */
bool alerts_review(struct alerts *a, bool at_end);
/* The member is being removed. */
void alerts_forget(struct alerts *a, const struct member *m);

#endif
