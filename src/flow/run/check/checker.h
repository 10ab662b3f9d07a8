/* What the files of `flow check` share. Rows are kept as datasets that list them. */
#ifndef ETL_FLOW_RUN_CHECK_CHECKER_H
#define ETL_FLOW_RUN_CHECK_CHECKER_H

#include "flow/run/check/check.h"
#include "flow/run/run.h"

/* Why a number may differ in its last digits. */
enum blur {
    BLUR_DOUBLE = 1 << 0,
    BLUR_SINGLE = 1 << 1,
    BLUR_DIVISION = 1 << 2, /* each engine has its own scale for a quotient */
    BLUR_NUMERIC = 1 << 3,  /* SQLite has floats in their place */
};

/* Where the flow leaves the order of an output open. */
struct ties {
    const struct flow_step *probe; /* shows the rows with their keys and with no limit; or NULL */
    unsigned *blurs;               /* for each of its columns */
    size_t offset;                 /* where the output begins among its rows */
    size_t count;                  /* of the rows; 0 if nothing is known */
    bool *begins_group;            /* for each row: it sorts after the one before */
    bool *is_cut; /* for each row: a LIMIT may as well have taken another of `pool` */
    struct dataset *pool;
    bool is_sorted;
};

/* A result, or a table or a file as a flow leaves it. */
struct output {
    const struct dataset *dataset;
    const struct flow_step *step; /* the last write */
    size_t writes;                /* with rows, since it was last emptied */
    bool is_dropped;
    struct dataset *written; /* by those */
    struct dataset *rows;    /* with those that it had before */

    /* Of the reference only. */
    unsigned *blurs; /* for each field */
    struct ties ties;
    bool is_partial; /* the optimizer leaves only what later steps need, so it is not compared */
};

struct outputs {
    struct output *list;
    size_t count;
};

/* What is there before the flow runs, loaded once. */
struct check_input {
    const struct flow_step *step; /* that first touches it */
    const struct dataset *dataset;
    const char *relation;
    bool is_in_db;
};

/* A database in which SQL is run as it is, and the tables that have been made there for that. */
struct stage {
    struct flow_db *db;
    const struct dataset **tables;
    size_t table_count;
};

struct checker {
    const struct check_request *request;
    struct flow *flow; /* the reference */
    struct flow_db *work;
    struct check_input *inputs;
    size_t input_count;
    struct outputs expected;
    bool has_inner_limit;
    struct stage sqlite, postgres;
    size_t failures;
};

/* A flow in some language, and where it has the inputs and the outputs of the reference. */
struct translation {
    struct flow *flow; /* that was written; it has the memory for the rest */
    const struct language *language;
    const char *text;
    const struct dataset **inputs, **outputs;
};

/* outputs.c */

struct outputs check_list_outputs(struct flow *f);
/* NULL if there is none. A result is found by how many come before it. */
struct output *check_find_output(const struct outputs *all, const struct dataset *d,
                                 size_t results);
/* As in "the table orders", "the result at report.sql:3:1". */
const char *check_title(struct flow *f, const struct output *o);
/* A dataset with those fields and no rows. */
struct dataset *check_no_rows(struct flow *f, const struct dataset *shape);
/* A row_taker that adds to `rows`. */
struct collector {
    struct flow *flow;
    struct dataset *rows;
};
bool check_collect(void *context, const struct value *row, struct error *err);
/* NULL on failure. */
struct dataset *check_gather(struct flow *f, struct row_source rows, struct error *err);

/* rehearse.c */

/* Errors are those of the reference. */
bool check_load_inputs(struct checker *c);
/* The rows of an input, under the names and with the types of `as`. */
struct row_source check_input_rows(struct checker *c, size_t index, const struct dataset *as,
                                   struct row_source *inner);

struct rehearsal {
    struct runner runner;
    struct outputs outputs;
};

/* Runs `f` on the inputs, as `t` has them. Errors are those of `f`. Free the runner either way. */
bool check_rehearse(struct checker *c, const struct translation *t, struct flow *f,
                    struct rehearsal *r);

/* verbatim.c */

/* Whether the flow is nothing but statements that the server can be given. */
bool check_is_verbatim(const struct checker *c);
/* Runs `t->text`, or if that is NULL the parts of the reference, and undoes it. `rows` gets those
 * of each expected output that is not dropped. */
MUST_CHECK bool check_run_verbatim(struct checker *c, struct stage *stage,
                                   const struct translation *t, struct dataset **rows,
                                   struct error *err);

/* doubts.c */

/* Before the reference runs: sets `blurs`, and adds a result for each write that sorts or limits.
 */
void check_plan_doubts(struct checker *c);
/* Afterwards: sets `ties` from those. */
void check_settle_doubts(struct checker *c, const struct outputs *got);

/* verdict.c */

/* One run of a translation, and how it came out. */
struct check_trial {
    struct checker *checker;
    const struct translation *translation;
    struct rehearsal *rehearsal; /* NULL if the text was run as it is, which gave `rows` */
    struct dataset **rows;
    unsigned allowed;
    struct buf why;
};

/* Says "same" in `why`, or else what differs first. */
bool check_agrees(struct check_trial *t);
/* Appends text that stays on one line. */
PRINTF_LIKE(2, 3) void check_say(struct buf *out, const char *format, ...);

/* compare.c */

struct comparison {
    const struct dataset *wanted, *got;
    const struct ties *ties;
    const struct dataset *pool;
    const unsigned *blurs;
    unsigned allowed; /* those of them that count */
    bool in_order;
};

bool check_is_near(struct value x, struct value y, unsigned blur);
/* If the rows differ, says how in `why`: a phrase, and then lines that show some. */
bool check_compare(struct flow *f, const struct comparison *c, struct buf *why);

#endif
