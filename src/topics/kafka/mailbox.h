/* The requests in a stage's control topic, for the shards of one tenure.
 *
 * Requests are rare, and the topic does not exist until the first. So nothing is fetched while
 * there is none: about once a second, the lease's client asks where the topic ends. No failure here
 * stops the stage; it draws a warning, and the mailbox tries again. */
#ifndef ETL_TOPICS_KAFKA_MAILBOX_H
#define ETL_TOPICS_KAFKA_MAILBOX_H

#include "topics/kafka/layout.h"
#include "topics/kafka/lease.h"
#include "topics/store.h"

struct mailbox;

struct wakers {
    int keeper; /* is woken when a step is due early */
    int engine; /* is woken when there is a request */
};

/* Reads each shard's place from its restored state. The layout and `probe` must outlive it. */
struct mailbox *mailbox_open(const struct layout *layout, struct client *probe, struct store *store,
                             const struct grant *grant, struct wakers wakers, struct error *err);
void mailbox_close(struct mailbox *m);

/* For the keeper's thread. Gives the steady time at which the next step is due. */
int64_t mailbox_step(struct mailbox *m);

/* For the engine's thread, as engine_mail() and engine_answer(). */
const struct mail *mailbox_peek(struct mailbox *m);
void mailbox_answer(struct mailbox *m, struct slice reply, struct changes *changes);

#endif
