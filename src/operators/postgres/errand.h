/* A call that nothing can interrupt, made on a thread of its own so that its caller can give up. */
#ifndef ETL_OPERATORS_POSTGRES_ERRAND_H
#define ETL_OPERATORS_POSTGRES_ERRAND_H

#include "base/error.h"

#include <pthread.h>

struct errand {
    void (*call)(void *data);
    void (*discard)(void *data);
    void *data;
};

/* Waits until the call has returned, `give_up` (or -1) is readable, or `patience` milliseconds (or
 * -1) have passed. On failure the data is no longer the caller's: it is discarded, now or later. */
bool errand_run(struct errand errand, int give_up, int patience, struct error *err);

#endif
