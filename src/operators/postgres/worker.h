/* Runs a stage's talks with PostgreSQL beside its loop, one job at a time.
 *
 * A job is plain code that waits for the server. It calls no host function, and from its start
 * until pg_worker_is_busy() says false, what it works on is its own. The connection lasts from one
 * job to the next, with its transaction and a statement that has rows left. */
#ifndef ETL_OPERATORS_POSTGRES_WORKER_H
#define ETL_OPERATORS_POSTGRES_WORKER_H

#include "operators/host.h"
#include "operators/postgres/connection.h"

struct pg_worker;

typedef void pg_job(struct pg *pg, void *context);

/* `url` is borrowed. The first job has to connect. */
struct pg_worker *pg_worker_open(struct host *host, const char *url, struct error *err);
/* Cancels the job, if any. Takes NULL. */
void pg_worker_close(struct pg_worker *w);

/* The worker must not be busy. The operator's `work` is called when the job has ended. If no thread
 * can be had, the stage is aborted and the worker stays busy. */
void pg_worker_start(struct pg_worker *w, pg_job *job, void *context);
bool pg_worker_is_busy(struct pg_worker *w);
/* Makes the job's calls fail, waits for it to end, which takes a second at most, and disconnects.
 */
void pg_worker_cancel(struct pg_worker *w);

#endif
