/* A line to the owners of a stage's shards, for the requests of adapters/repairs.c. On the embedded
 * engine it goes through the supervisor, and on Kafka through the stage's control topic to every
 * host. If no adapter runs the stage, one is started for the purpose. */
#ifndef ETL_SUPERVISOR_REPAIRER_H
#define ETL_SUPERVISOR_REPAIRER_H

#include "supervisor/broadcast.h"
#include "supervisor/stand_in.h"

struct repairer {
    const json_t *storage, *hidden, *spec;
    json_t *running; /* what those point into, if they are the supervisor's */
    bool running_only;
    struct channel supervisor; /* this host's, if it runs */
    int64_t seen_pid;          /* of its adapter, at the last look */
    int lock_fd;               /* of the state directory, if it does not, and there is a stand-in */
    struct stand_in stand_in;
    struct broadcast *broadcast; /* on Kafka */
    json_t *replies;             /* to the last request: that of each host that carried it out */
};

/* Close it either way. The arguments must outlive it. */
MUST_CHECK bool repairer_open(struct repairer *r, const json_t *storage, const json_t *hidden,
                              const json_t *spec, struct error *err);
/* The same, but it starts no adapter, and fails with the code ESRCH if none runs the stage. */
MUST_CHECK bool repairer_open_running(struct repairer *r, const json_t *storage,
                                      const json_t *hidden, const json_t *spec, struct error *err);
void repairer_close(struct repairer *r);

/* Takes the request, and gives the reply once the repair has committed in every shard. The hosts'
 * replies are merged: integers add up, arrays join, booleans are true if any is, and of other
 * values the first counts. One host's refusal is a failure, but `skip` needs only one host to
 * succeed. A failure's message says what is known of the repair. */
json_t *repairer_ask(struct repairer *r, json_t *request, struct error *err);

#endif
