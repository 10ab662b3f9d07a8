/* The plans of all of a program's statements as one graph, in which equal expressions are one term
 * and equal operators on equal inputs are one node. Its columns are slots of one row. */
#ifndef ETL_SQL_RUN_GRAPH_H
#define ETL_SQL_RUN_GRAPH_H

#include "base/map.h"
#include "sql/plan.h"
#include "sql/run/index.h"

struct node;

struct terms {
    struct expr **list;
    size_t count;
};

struct slot {
    struct column column;
    struct node *maker;
    struct slot *origin; /* has the number of the record that it comes from; or NULL */
    struct slot *copied; /* for NODE_COPY */
    struct field field;  /* for NODE_SCAN, but for its origin */
};

/* A subquery, and what is known of its rows while a statement runs. */
struct subquery {
    struct node *root;
    struct slot *result;
    struct subquery *next_open;
    bool is_open, has_null, is_mixed;
    size_t rows;
    struct value least, greatest;
    struct buf least_bytes, greatest_bytes;
    struct index members;
    struct map answers; /* of a correlated one, by what it reads */
    struct buf question;
    size_t calls, held;
};

/* What a comparison of a slot with a whole number comes to if the slot has one too. */
struct range {
    bool is_known;
    size_t slot;
    uint64_t first, span; /* it holds just if the number less `first` is at most `span` */
};

/* Each `struct expr` of the graph is the first member of one. */
struct term {
    struct expr expr;
    size_t serial;
    bool is_pure; /* it has no subquery, and nothing that varies */
    struct subquery *subquery;
    struct range range;
};

/* A summary, as it is computed. */
struct tally {
    struct summary summary;
    struct layout args; /* adjoining slots for its arguments, and one for whether the row counts */
    size_t offset;      /* of its state among those of the node */
    bool coerces, may_refuse, sorts;
    bool is_mixed;     /* it has been given other things than numbers */
    size_t plain_slot; /* its argument's, if the node's summaries are plain */
    struct sorter sorter;
    struct buf key;
};

enum node_kind {
    NODE_SCAN,
    NODE_ONE_ROW,
    NODE_COPY, /* the rows of `in[0]` in other slots, so that a statement can hold two at once */
    NODE_FILTER,
    NODE_PROJECT,
    NODE_UNNEST,
    NODE_JOIN,
    NODE_AGGREGATE,
    NODE_OVER,
    NODE_SORT,
    NODE_LIMIT,
    NODE_UNION,
    NODE_INTERSECT,
    NODE_EXCEPT,
    NODE_KINDS,
};

/* What tells a node from the others. */
struct recipe {
    enum node_kind kind;
    struct node *in[2];
    size_t variant;        /* a scan's source, or a number to keep it apart */
    struct terms terms[2]; /* on each input: keys, or what to compute */
    struct terms conditions;
    struct summary *summaries;
    size_t summary_count;
    struct sort_key *order;
    size_t order_count;
    int64_t offset, limit;
    bool all;
    bool preserves[2]; /* a join gives that input's rows even if they have no partner */
};

struct node {
    struct recipe is;
    struct layout made;     /* for terms[0] first, and then for the summaries */
    struct layout gives;    /* the slots that any node above it reads */
    struct layout reads[2]; /* those that it must have of each input */
    struct layout outer;    /* those that it reads of the row around its subquery */
    struct slot *origin;
    size_t spare[2];        /* the first of some adjoining slots that are among `reads` */
    struct terms sieves[2]; /* what rows of a join's inputs will have to pass above it */
    struct tally *tallies;
    size_t state_size;
    bool has_intricate_tally; /* one is more than count(*), or an aggregate of a slot as it is */
    struct node **subqueries; /* the roots of those in its terms */
    size_t subquery_count;
    size_t number, users, first_source, visit;
    bool varies;     /* it, or a node below it, calls a function that does */
    bool is_spooled; /* its rows are computed once in a run */

    /* What it works with. No node runs within itself. */
    struct spool spool;
    bool is_filled;
    struct node *next_filled, *next_open;
    struct index index;
    struct sorter sorter;
    struct arena arena;
    struct spool numbered;
    struct buf key, scratch;
    struct value *row;
};

/* Zeroed, it is empty. */
struct graph {
    struct arena arena;
    struct map known;
    struct node **nodes;
    struct slot **slots;
    struct subquery **subqueries;
    size_t node_count, slot_count, subquery_count;
    size_t serial, edges;
};

/* Gives a new zeroed item at the end of a list in the graph's arena. */
#define GRAPH_APPEND(g, list, count)                                                               \
    ((list) = graph_grow(g, list, count, sizeof(__typeof__(*(list)))), &(list)[(count)++])
NEVER_NULL void *graph_grow(struct graph *g, void *list, size_t count, size_t size);

static inline const struct term *term_of(const struct expr *x)
{
    return (const struct term *)x;
}

static inline struct slot *slot_of(const struct graph *g, const struct expr *column)
{
    return g->slots[column->column->number];
}

/* The term that is like `x`, whose arguments are terms. It keeps those. */
struct expr *graph_term(struct graph *g, const struct expr *x, struct node *root,
                        struct slot *result);
struct expr *graph_column(struct graph *g, const struct slot *s);
/* The node with that recipe. It keeps the recipe's lists. */
struct node *graph_node(struct graph *g, struct recipe r);
struct slot *graph_field(struct graph *g, struct node *scan, const struct field *f);
struct slot *graph_copy(struct graph *g, struct node *copy, struct slot *s);
/* Has a node give a slot, for a user that is no node. */
void graph_demand(struct graph *g, struct node *n, struct slot *s);
void graph_free(struct graph *g);

bool layout_has(struct layout l, size_t slot);
bool node_provides(const struct node *n, const struct slot *s);
/* Visits the slots that a term reads, but for a subquery's own, until the visitor gives false. */
typedef bool slot_visitor(void *context, struct slot *s);
bool term_visit_slots(const struct graph *g, const struct expr *x, slot_visitor *visit,
                      void *context);

/* Adds a statement, and gives its root and the slots of its columns. */
struct node *graph_add_statement(struct graph *g, const struct statement *s, struct layout *result);
/* Joins `count` inputs, which it reorders, and filters their rows by the conjuncts. */
struct node *graph_join(struct graph *g, struct node **inputs, size_t count,
                        struct terms conjuncts);
/* An outer join. */
struct node *graph_join_pair(struct graph *g, struct recipe r, struct terms conjuncts);
/* Is called when all statements are there. */
void graph_place_sieves(struct graph *g);

#endif
