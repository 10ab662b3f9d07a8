/* How many records go in a round: enough that the cost of a round is small beside the work, and
 * few enough that a crash repeats little. Times are in microseconds. */
#ifndef ETL_ADAPTERS_PACE_H
#define ETL_ADAPTERS_PACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pace {
    size_t size; /* of the next round */
    int64_t target;
    bool pays_start; /* each round starts a process, and that time is not the records' */
    int64_t start_cost;
    int64_t slowest; /* of recent records; it fades */
};

struct pace pace_begin(int64_t target, bool pays_start);
/* `slowest` is the longest that one record of the round was seen to take; 0 if unknown. */
void pace_learn(struct pace *p, size_t count, int64_t elapsed, int64_t slowest);
void pace_fail(struct pace *p);

/* A module that flushes each answer spends much of its time on waking its reader. Says whether a
 * round of `count` records and `bytes` is so far from its end that the reader may look away. */
bool pace_allows_nap(size_t count, size_t bytes, size_t answered, int64_t elapsed);

#endif
