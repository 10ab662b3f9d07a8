/* A small stateful stage whose output shows any record that is lost, repeated or out of order.
 *
 * Input record n, from 0, has the key n % RELAY_KEYS and the value n. The relay counts each key's
 * records in its state, and emits the value with that count. */
#ifndef ETL_TESTS_CONTRACT_RELAY_H
#define ETL_TESTS_CONTRACT_RELAY_H

#include "harness.h"

enum {
    RELAY_KEYS = 13
};

/* Commits the input records from `first` up to `end`. */
void relay_feed(struct stage *source, int first, int end);
/* Relays up to `most` records that are ready, without committing, and says how many. */
int relay_some(struct stage *s, int most);
/* Relays and commits all that is left. */
void relay_finish(struct stage *s);
/* Checks that the stage's output is that of `count` records. */
void relay_check(const struct stage *s, int count);

#endif
