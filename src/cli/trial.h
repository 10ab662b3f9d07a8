/* Runs one stage by itself, for `try` and `test`. It is the real adapter on the embedded engine, in
 * a temporary folder; this process stands in for the stages before and after it. */
#ifndef ETL_CLI_TRIAL_H
#define ETL_CLI_TRIAL_H

#include "config/topology.h"

struct trial_record {
    const char *output; /* TOPOLOGY_MAIN, a named output, or TOPOLOGY_DEAD */
    struct slice key, value;
    const char *reason; /* for a dead letter, whose record is the value */
};

/* Is given NULL when there is no more for now. Returns false to end the trial. */
typedef bool trial_visitor(void *context, const struct trial_record *record);

/* Zero what is not needed. */
struct trial {
    const struct topology *topology;
    const json_t *stage;
    const char *from;        /* the input of records that name none; NULL for the first */
    const json_t *key_paths; /* NULL for those of the stages upstream */
    bool shows_log;          /* on stderr; or else it is kept in `log` */
    trial_visitor *visit;
    void *context;

    struct buf input;

    /* The outcome. */
    int64_t dead_letters;
    char *failure; /* why the stage does not work; or NULL */
    bool interrupted;
    struct buf log;
};

/* `from` is one of the stage's inputs, or NULL for the trial's. */
void trial_add_input(struct trial *t, const char *from, struct slice record);
/* Fails if it cannot be held at all. Either way its folder is gone afterwards. */
MUST_CHECK bool trial_run(struct trial *t, struct error *err);
void trial_free(struct trial *t);

#endif
