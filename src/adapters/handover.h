/* One stage's part in a migration: what its stored state means, and so in which shard each piece
 * belongs on Kafka. It only reads the embedded data, and each step may be repeated. */
#ifndef ETL_ADAPTERS_HANDOVER_H
#define ETL_ADAPTERS_HANDOVER_H

#include "topics/transfer.h"

struct handover {
    const json_t *spec;
    const struct storage *from;
    struct stage_plan plan; /* on Kafka */
    int lock_fd;
    struct store *store; /* the embedded one; NULL if the stage has never run */
    struct landing *landing;
    struct crossing *inputs;

    /* What has been moved. */
    int64_t records, letters, keys;
};

/* The arguments must outlive the handover, which is to be freed whatever happens later. */
void handover_init(struct handover *h, const json_t *spec, const struct storage *from,
                   const struct storage *to);
void handover_free(struct handover *h);

/* The steps. Take each for all stages, which must have their `landing`, before the next. */

/* Waits for the stage's last adapter to be gone, and finds where it was in its inputs. */
MUST_CHECK bool handover_load(struct handover *h, struct error *err);
/* Copies the outputs, for the stages in `all` to read. */
MUST_CHECK bool handover_records(struct handover *h, struct handover *all, size_t count,
                                 struct error *err);
/* Copies the state and the positions, and checks that Kafka gives them back. A stage on local files
 * is pinned to the host of `storage`, which is as in plan.h. */
MUST_CHECK bool handover_state(struct handover *h, const json_t *storage, struct error *err);

#endif
