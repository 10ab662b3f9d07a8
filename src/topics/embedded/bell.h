/* How a stage's readers learn of its commits without polling. Each reader has a FIFO, with a link
 * to it in the folder of every stage that it reads; a writer rings whatever links it finds.
 * inotify would do too, but a user gets only 128 of its instances. */
#ifndef ETL_TOPICS_EMBEDDED_BELL_H
#define ETL_TOPICS_EMBEDDED_BELL_H

#include "base/error.h"
#include "topics/topic.h"

struct bell;

/* `name` is unique among the topology's live readers. The storage must outlive the bell. */
struct bell *bell_open(const struct storage *storage, const char *name, const struct topic *topics,
                       size_t count, struct error *err);
void bell_close(struct bell *b);

int bell_fd(const struct bell *b);
/* Whether it has rung since the last call. */
bool bell_take(struct bell *b);

MUST_CHECK bool bell_ring(const struct storage *storage, const char *stage, struct error *err);

#endif
