/* Runs a graph. A node writes each of its rows to its slots, and then calls the sink above it.
 *
 * A function that gives false wants no more rows: either a limit has been reached, or the machine
 * has halted. */
#ifndef ETL_SQL_RUN_MACHINE_H
#define ETL_SQL_RUN_MACHINE_H

#include "sql/evaluate.h"
#include "sql/program.h"
#include "sql/run/graph.h"

struct source {
    struct node *scan; /* or NULL */
    struct fields *fields;
    struct slice *found;
    size_t count;
    struct buf blamed; /* a bit for each record that the statement has reported */
};

struct machine {
    struct evaluator e; /* its arena is one of `arenas` */
    struct graph graph;
    struct store store;
    struct source *sources;
    size_t source_count;
    struct arena *arenas; /* one for each loop that may be running */
    struct error failure; /* of an expression */
    struct buf text;
    struct value **rows; /* for the inputs of NODE_COPY */
    size_t row_count, rows_in_use;
    const struct entry *sorted; /* the row that drain_sorter() has just loaded */

    const struct audience *audience;
    size_t statement;
    unsigned fuel;
    bool has_given_up, has_ended, has_blamed;
    struct spool *notes;     /* where mishaps go while shared rows are being computed */
    struct node *filled;     /* the nodes whose spools last for the run */
    struct node *open_joins; /* these two have what lasts for the statement */
    struct subquery *open_subqueries;
};

/* The first member of a consumer's own state. */
struct sink {
    bool (*take)(struct machine *m, struct sink *self);
};

/* An operator's view of the sink above it. */
struct relay {
    struct sink sink;
    struct node *node;
    struct sink *next;
};

typedef bool node_runner(struct machine *m, struct node *n, struct sink *next);
/* For any node. The others are for it to call. */
node_runner run_node;
node_runner run_join, run_aggregate, run_over, run_sort, run_set_operation;

static inline bool machine_has_halted(const struct machine *m)
{
    return m->has_given_up || m->has_ended || m->store.has_failed;
}

/* Asks the audience whether to go on. */
bool machine_ask(struct machine *m);

/* A loop over rows has an arena of its own, so that what was computed outside of it lasts. */
static inline void loop_enter(struct machine *m)
{
    m->e.calling.arena++;
}

/* Comes before each row. */
static inline bool loop_turn(struct machine *m)
{
    struct arena *a = m->e.calling.arena;
    if (a->left != a->size)
        arena_clear(a);
    return --m->fuel > 0 || machine_ask(m);
}

static inline bool loop_leave(struct machine *m, bool goes_on)
{
    m->e.calling.arena--;
    return goes_on && !m->store.has_failed;
}

static inline bool compute(struct machine *m, const struct expr *x, struct value *result)
{
    if (x->kind != EXPR_COLUMN)
        return evaluate(&m->e, x, result);
    *result = m->e.row[x->column->number];
    return true;
}

/* As evaluate_condition(). */
static inline int condition_holds(struct machine *m, const struct expr *x)
{
    const struct range *r = &term_of(x)->range;
    const struct value *v = &m->e.row[r->slot];
    if (r->is_known && v->type == TYPE_INTEGER)
        return (uint64_t)v->integer - r->first <= r->span;
    return evaluate_condition(&m->e, x);
}

/* Gives 1 if all hold, 0 if one does not, and else -1 with the first that failed. So the result
 * does not depend on their order. */
int conditions_hold(struct machine *m, struct terms conditions, const struct expr **failed);
/* Appends a sort key. Gives the expression that failed, or NULL. */
const struct expr *add_sort_key(struct machine *m, struct buf *key, const struct sort_key *order,
                                size_t count);
/* Gives the entries of a sorter as rows, and empties it. */
bool drain_sorter(struct machine *m, struct sorter *s, struct layout l, struct sink *next);
/* Empties an arena, and keeps little of it. */
void recycle_arena(struct arena *a);

/* Reports `failure`, which `x` of that node met with in the present row; `x` may be NULL. Gives
 * whether to go on with the next row. */
bool mishap_report(struct machine *m, const struct node *n, const struct expr *x);
/* Reports one that was put in `notes`. */
bool mishap_replay(struct machine *m, struct slice note);

bool subquery_evaluate(struct evaluator *e, const struct expr *x, struct value *result);
void subquery_reset(struct subquery *q, struct store *store, size_t keep);

/* For comparing by hash with a value of that type: converts `v` if its hash would differ. Gives
 * false if it is equal to nothing. */
bool key_prepare(struct machine *m, struct value *v, enum type other);
bool key_equals(struct machine *m, struct value x, struct value y);

static inline bool bit_get(const struct buf *bits, size_t index)
{
    return index / 8 < bits->size && (bits->data[index / 8] >> index % 8 & 1);
}

static inline void bit_set(struct buf *bits, size_t index)
{
    while (bits->size <= index / 8)
        buf_add_byte(bits, 0);
    bits->data[index / 8] = (char)(bits->data[index / 8] | 1 << index % 8);
}

#endif
