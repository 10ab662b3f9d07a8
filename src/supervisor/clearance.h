/* What a reset is to delete, and what it must keep. Working it out changes nothing. */
#ifndef ETL_SUPERVISOR_CLEARANCE_H
#define ETL_SUPERVISOR_CLEARANCE_H

#include "topics/erase.h"

/* Zero it, and set the first three. Free it even after a failure. */
struct clearance {
    const struct storage *storage;
    struct inspector *inspector;
    const json_t *specs; /* of the topology, by name */

    struct erasure erasure;
    struct topic **outputs; /* for the erasure's cuts to borrow */
    size_t output_count;
    struct amount records; /* that a stage of the topology loses, but for dead letters */
    json_t *unread;        /* [{output, reader, records}] that are kept for their readers */
    json_t *emptied;       /* names of Kafka topics that the user chose, and may have made */
    json_t *left;          /* and of those that only look like the stages' */
};

/* For a stage of the topology. It fails if the stage cannot become as new. */
MUST_CHECK bool clearance_of_stage(struct clearance *c, const json_t *spec, struct error *err);
/* For a stored stage that the topology does not have. If there is none, the code is ENOENT. */
MUST_CHECK bool clearance_of_stray(struct clearance *c, const char *id, struct error *err);
MUST_CHECK bool clearance_of_topology(struct clearance *c, struct error *err);
void clearance_free(struct clearance *c);

#endif
