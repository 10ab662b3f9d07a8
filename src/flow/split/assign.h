/* What the choice of engines and the cut share. */
#ifndef ETL_FLOW_SPLIT_ASSIGN_H
#define ETL_FLOW_SPLIT_ASSIGN_H

#include "flow/split/split.h"

/* Whether a step reads, writes or drops a table of the user's database. */
static inline bool split_uses_table(const struct flow_step *s)
{
    return s->dataset && s->dataset->kind == DATASET_TABLE && !s->dataset->path;
}

/* Whether an engine can do a step, with no remark from its writer or at its borders. */
bool engine_fits(struct flow *f, const struct language *engine, const struct flow_step *s);

/* The positions of a flow's steps. The caller frees it. */
struct map split_index(const struct flow *f);
size_t split_position(const struct map *index, const struct flow_step *s);

struct choice {
    const struct language *engine;
    const char *reason; /* NULL while the engine is open */
    double rows, work;  /* that the step gives, and that its operators take in */
    /* The step in a pruned copy of the flow, so with only the columns that are needed. NULL if
     * nothing needs it, or if its part is kept. */
    const struct flow_step *lean;
    const char *basis; /* of `rows`, or NULL */
};

/* These take a choice for each step. The first sets the estimates. */
void split_estimate(struct flow *f, struct flow_db *db, struct choice *choices);
/* Settles those that are open. */
void split_choose(struct flow *f, struct flow *pruned, const struct language *home, bool has_server,
                  struct choice *choices);

#endif
