/* A stage's view of its topics and state, the same on every engine.
 *
 * Outputs, state changes and input positions gather, and engine_commit() makes them durable
 * together or not at all. Nothing else makes them count. After any failure but a gap (see
 * engine_read) the engine is good only for engine_close(), and opening it again resumes from the
 * last commit.
 *
 * One thread uses an engine, and nothing but opening and closing waits on a network or a sync,
 * except that the embedded engine makes a topic's folder, and now and then frees expired records.
 */
#ifndef ETL_TOPICS_ENGINE_H
#define ETL_TOPICS_ENGINE_H

#include "base/error.h"
#include "topics/topic.h"

struct engine;

/* Takes the stage's lock and creates what is missing. The plan must outlive the engine. */
struct engine *engine_open(const struct stage_plan *plan, struct error *err);
/* Waits for a commit that has begun, and drops what has not. If Kafka is out of reach, that can
 * take as long as its transaction.timeout.ms. */
void engine_close(struct engine *e);

enum engine_event {
    ENGINE_QUIET,     /* nothing more for now */
    ENGINE_ASSIGNED,  /* this process has its shards, perhaps none, with their state restored */
    ENGINE_REVOKED,   /* it has lost them, and all that was not committed; ASSIGNED will follow */
    ENGINE_COMMITTED, /* the commit that was begun is durable */
    ENGINE_FAILED,
};

/* Becomes readable when there may be an event, mail, or a record after engine_read() gave none. */
int engine_fd(const struct engine *e);
/* Call it after opening and whenever the descriptor is readable, until it gives ENGINE_QUIET. */
enum engine_event engine_poll(struct engine *e, struct error *err);

/* Call it before waiting for anything. */
void engine_rest(struct engine *e);
/* Frees buffers and caches. Nothing may be pending, nor a commit under way. */
void engine_shrink(struct engine *e);

int engine_partitions(const struct engine *e, int input);
/* The shard that reads a partition of an input, on whichever host. */
int engine_shard_of(const struct engine *e, int input, int partition);
/* The shard that gets the records with this key, and so holds its state, unless the scope is
 * SCOPE_ANY. */
int engine_shard_of_key(const struct engine *e, struct slice key);

/* The functions below are for the time between ENGINE_ASSIGNED and ENGINE_REVOKED. */

/* The shards that this process holds, in ascending order. Changes are for these alone; with none,
 * the process stands by, and a commit of any change fails. */
size_t engine_shards(const struct engine *e, const int **shards);

/* Gives the next committed input record (1), none for now (0), or fails (-1). The record's bytes
 * are good until the next engine_read() or engine_poll(). Reading moves no position. Advance past
 * fillers too, or the lag never reaches 0.
 *
 * The code ERANGE tells of a gap: an input no longer holds the stage's position. Every read fails
 * so until the shards are assigned again, but all else goes on working, commits included. */
int engine_read(struct engine *e, struct record *record, struct error *err);

/* Notes where the inputs end now. engine_at_end() is true once engine_read() has given all
 * before that mark; ask again after each engine_poll() and each read that gives none. */
MUST_CHECK bool engine_mark_end(struct engine *e, struct error *err);
bool engine_at_end(const struct engine *e);

/* The largest key, value and label, together, that the output takes. */
size_t engine_record_limit(const struct engine *e, int output);
void engine_emit(struct engine *e, int output, struct slice key, struct slice value);
/* Gives a label to the record that is emitted next, which must follow at once. */
void engine_label(struct engine *e, int output, struct slice label);
/* After a restart, reading this partition resumes at `next_offset`, which may be a step back. */
void engine_advance(struct engine *e, int shard, int input, int partition, int64_t next_offset);
/* Where it would resume as of the last commit; -1 if that is still for `start_at` to say. */
MUST_CHECK bool engine_position(struct engine *e, int input, int partition, int64_t *next_offset,
                                struct error *err);

/* Both see uncommitted changes. `value` is absent if the key has none, and is good until the next
 * call of any engine function. A visitor must not call the engine. */
MUST_CHECK bool engine_get(struct engine *e, int shard, enum space space, struct slice key,
                           struct slice *value, struct error *err);
/* Visits the keys from `first` on. */
MUST_CHECK bool engine_scan(struct engine *e, int shard, enum space space, struct slice first,
                            state_visitor *visit, void *context, struct error *err);
/* An absent value deletes the key. */
void engine_put(struct engine *e, int shard, enum space space, struct slice key,
                struct slice value);

/* The oldest request from a courier (courier.h) that a held shard has yet to answer; or NULL, as
 * always on the embedded engine. Ask after each engine_poll(). It is good until it is answered. */
const struct mail *engine_mail(struct engine *e);
/* Adds the reply to the next commit, which also keeps those shards from ever getting the request
 * again. An absent reply passes over the request in silence. */
void engine_answer(struct engine *e, struct slice reply);

/* About how many bytes wait for the next commit; 0 if there is nothing to commit. */
size_t engine_pending(const struct engine *e);
/* How many it is worth gathering at most. */
size_t engine_commit_size(const struct engine *e);
bool engine_committing(const struct engine *e);
/* Begins a commit of all that is pending, when none is under way. It ends in ENGINE_COMMITTED,
 * ENGINE_FAILED, or ENGINE_REVOKED with its outcome unknown. Work may go on meanwhile. */
void engine_commit(struct engine *e);

#endif
