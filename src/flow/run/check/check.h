/* Runs a flow and its translations, and compares what they write. No file and no table of the
 * user's changes: files are drafts that are never published, and the database is rolled back. */
#ifndef ETL_FLOW_RUN_CHECK_CHECK_H
#define ETL_FLOW_RUN_CHECK_CHECK_H

#include "flow/language.h"
#include "flow/run/database.h"

struct check_request {
    /* The flow anew, since writing it uses it up. NULL if that cannot be done. */
    struct flow *(*read)(const void *context);
    const void *context;
    /* What `read` gives, if that is not the reference but is optimized or has engines; else NULL.
     * It is run too, and stays the caller's. */
    struct flow *changed;
    const char *change;                /* as "optimized" */
    struct flow_db *db;                /* or NULL */
    const struct language *const *via; /* ends with NULL */
    bool forgives_refusals;
    bool is_rewired; /* by --connect, so the files as they are do something else */
    FILE *report;
};

/* Gives how many translations are wrong. If `f` itself cannot be run, it has the error. */
size_t flow_check(struct flow *f, const struct check_request *request);

#endif
