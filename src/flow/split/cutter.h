/* What the files of the cut share.
 *
 * Steps are put into slots, each of which becomes a piece unless it is empty. The even slots are
 * etlctl's, so between any two other engines there is one for the glue. */
#ifndef ETL_FLOW_SPLIT_CUTTER_H
#define ETL_FLOW_SPLIT_CUTTER_H

#include "flow/split/assign.h"
#include "flow/split/border.h"

/* In the work folder. */
#define SCRATCH_DATABASE "sqlite.db"

struct slot {
    /* In an odd slot, xLM is etlctl on the user's SQLite file, where the even ones have the scratch
     * database. */
    const struct language *engine;
    const struct flow_step *box; /* of the whole flow, if the slot is that part as it is */
    struct map repeated;         /* reads of earlier slots that are done here again, by address */
};

struct crossing {
    struct border border;
    size_t from, to;
};

struct cutter {
    struct flow *whole;
    struct flow *flow; /* a copy that is pruned, with a bare black box for each part that is kept */
    const struct cut_request *request;
    const struct language *home;
    const char *directory; /* the working one */
    const char *folder, *work;

    struct map index;
    size_t *places; /* the slot of each step */
    struct slot *slots;
    size_t slot_count;
    struct crossing *crossings;
    size_t crossing_count;
};

/* Fills in the last group of members. */
void cutter_schedule(struct cutter *c);

/* What a piece's command needs to know. */
struct piece_needs {
    bool has_tables, has_scratch;
    const char **made; /* paths that must not exist */
    size_t made_count;
};

const char *cutter_prelude(struct cutter *c, const struct cut *cut);
const char *cutter_command(struct cutter *c, const struct piece *p,
                           const struct piece_needs *needs);

/* `direction` is FROM or TO. */
void psql_add_copy(struct flow *f, const struct dataset *table, const char *direction,
                   const char *path, struct buf *out);
/* Makes and fills the table of a crossing. */
void psql_add_loading(const struct cutter *c, const struct crossing *x, const struct dataset *table,
                      struct buf *out);
void psql_add_transaction(struct slice loading, struct slice statements, struct slice unloading,
                          struct buf *out);

/* As one word for the shell. */
const char *split_quote(struct flow *f, const char *text);
/* Lower-case letters, digits and underscores, and not many. */
const char *split_word(struct flow *f, const char *text);

#endif
