/* The parts of `etlctl query`. */
#ifndef ETL_CLI_QUERY_H
#define ETL_CLI_QUERY_H

#include "cli/site.h"
#include "operators/sql/query.h"

enum exit_status query_add(struct site *site);
enum exit_status query_list(struct site *site);

/* A change to the queries of supervisor/query_file.h, under its lock. */
struct change {
    struct site *site; /* whose stages follow the file */
    json_t *file;
    int lock_fd;
};

/* End it either way. Unless it `waits` for the lock, it may fail with the code EAGAIN. */
MUST_CHECK bool change_begin(struct change *c, struct site *site, bool waits, struct error *err);
void change_end(struct change *c);
/* Takes the query, and returns once it is in force. A sweep removes it until it is settled. */
MUST_CHECK bool change_add(struct change *c, json_t *query, struct error *err);
MUST_CHECK bool change_settle(struct change *c, json_t *query, struct error *err);
/* Removes each query that has a `phase`, and each made stage that is then left with none. */
MUST_CHECK bool change_sweep(struct change *c, struct error *err);

/* Gives the queries of a stage, those of the topology file first, by the names that `query list`
 * has for them: each as in the query file, or as {sql}. None unless it is a `sql` stage. */
json_t *tenants_of(const json_t *spec);
/* Whether the topology is running, but `start --only` has left the stage to no host at all. */
bool tenants_are_idle(const struct site *site, const json_t *spec);
/* NULL if its text is not known, or is not valid. */
struct query *tenants_parse(const json_t *spec, const json_t *tenant);
/* Gives what query_add_signature() appends, for the caller to free. */
char *tenants_signature(const struct query *q);

#endif
