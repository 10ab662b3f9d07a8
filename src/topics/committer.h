/* The thread that runs a backend's commits, so that a stage works on while one is under way. */
#ifndef ETL_TOPICS_COMMITTER_H
#define ETL_TOPICS_COMMITTER_H

#include "topics/backend.h"

struct committer;

struct committer *committer_start(const struct backend *backend, void *self, struct error *err);
/* Waits for a commit that is under way. */
void committer_stop(struct committer *c);

/* Readable from the end of a commit until committer_collect() has given its outcome. */
int committer_fd(const struct committer *c);
/* `changes` must stay as they are until the outcome is collected. */
void committer_submit(struct committer *c, const struct changes *changes);
/* Whether the commit has ended; if so, gives what the backend returned. */
bool committer_collect(struct committer *c, enum engine_event *outcome, struct error *err);

#endif
