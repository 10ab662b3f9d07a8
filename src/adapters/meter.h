/* Measures where a stage's time goes, and tells the supervisor:
 *
 *   {op: "meter",
 *    time                     on the steady clock, in microseconds
 *    amounts                  since the last message, as enum meter_amount orders them
 *    latency, work            since then too, as histogram_take() gives them
 *    reason                   of the latest dead letter, if there are new ones
 *    pid, last_success, busy, workers, in_flight,
 *    handed_over, oldest, next_poll}   each a time, or missing
 *
 * The last two lines hold until the next message. One goes out when something has happened and
 * METER_GAP_MS have passed since the last, so a stage that is idle, or stuck, sends none. */
#ifndef ETL_ADAPTERS_METER_H
#define ETL_ADAPTERS_METER_H

#include <stdint.h>

enum {
    METER_GAP_MS = 500
};

enum meter_amount {
    /* Records, counted when they have committed. */
    METER_IN,
    METER_OUT,
    METER_DROPPED,
    METER_LETTERS,
    /* Microseconds. */
    METER_MODULE,
    METER_ADAPTER,
    METER_COMMIT,
    METER_AMOUNTS,
};

struct host;
struct meter;
struct shard;
struct slot;

struct meter *meter_start(struct host *h);
/* Sends what is left to tell. */
void meter_stop(struct meter *m);

/* Call it last in each turn; it may ask for a wake-up. */
void meter_turn(struct meter *m);
void meter_busy(struct meter *m, int change);
/* The operator has finished a record that it was handed. */
void meter_record(struct meter *m, const struct slot *s);
void meter_letter(struct meter *m, const char *reason);

/* The shard's counts go into the commit that is about to begin. */
void meter_count(struct meter *m, const struct shard *shard);
void meter_commit_begun(struct meter *m);
void meter_commit_ended(struct meter *m);
/* A tenure has begun or ended, and what was under way is void. */
void meter_new_tenure(struct meter *m);

#endif
