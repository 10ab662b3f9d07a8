/* The flow as XML, in the style of the HFMS paper's xLM. docs/formats.md has the format. */
#ifndef ETL_FLOW_XLM_XLM_H
#define ETL_FLOW_XLM_XLM_H

#include "flow/graph.h"
#include "flow/language.h"
#include "flow/xml.h"

#define XLM_VERSION "1"

/* The names of the elements of expressions. Indexed by their kind, and ends with NULL. */
extern const char *const xlm_expr_words[];

/* XML cannot hold every character, so such a one is \xNN for each byte, and a backslash two. */
const char *xlm_escape(struct flow *f, struct slice text);
/* Refuses what that would not have written. */
const char *xlm_unescape(struct flow *f, const char *text, size_t at);

void xlm_write(struct flow *f, enum nesting nesting, struct buf *out);
void xlm_read(struct flow *f, const struct part *part);

/* What the two halves of the reader share. */
struct xlm_reader {
    struct flow *flow;
    struct binder *b;
    struct map columns; /* by their ids */
    struct map nodes;   /* `struct xlm_node`, likewise */
    struct map seen;    /* the attributes that have been read, by the addresses of their values */
};

struct xlm_node {
    const struct xml *first_edge, *second_edge; /* that lead to it, other than from subqueries */
    struct plan *plan;
    struct flow_step *step;
    bool is_taken;
};

/* These refuse what is missing or wrong, and give a stand-in. */
const char *xlm_need(struct xlm_reader *r, const struct xml *x, const char *attribute);
/* NULL if it is missing. */
const char *xlm_optional(struct xlm_reader *r, const struct xml *x, const char *attribute);
int64_t xlm_number(struct xlm_reader *r, const struct xml *x, const char *attribute,
                   int64_t fallback);
int xlm_word(struct xlm_reader *r, const struct xml *x, const char *word, const char *const *words);
struct declared_type xlm_type(struct xlm_reader *r, const struct xml *x);
struct value xlm_value(struct xlm_reader *r, const struct xml *x, struct declared_type type);
/* The plan of an earlier node, which no other may then have. */
struct plan *xlm_take_plan(struct xlm_reader *r, const char *id, size_t at);
/* The only expression in an element, which may be NULL; then so is the result. */
struct expr *xlm_read_expr(struct xlm_reader *r, struct xml *holder);
struct plan *xlm_read_operator(struct xlm_reader *r, struct xml *x, const struct xlm_node *node);

#endif
