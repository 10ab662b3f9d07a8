/* What the parts of the reader of transformations share. Everything is in the flow's arena.
 *
 * Steps are read one at a time, each after those that feed it. What is wrong with a step is
 * refused, and what is beyond us goes to ktr_box(); either way the work goes on with stand-ins. */
#ifndef ETL_FLOW_KETTLE_IN_READER_H
#define ETL_FLOW_KETTLE_IN_READER_H

#include "flow/xml.h"

struct ktr_node;
struct ktr_outlet;

/* A hop that is enabled. */
struct ktr_hop {
    struct ktr_node *from, *to;
    bool carries_errors;
    const struct ktr_outlet *outlet; /* its rows, once `from` is read; NULL if it has none */
};

/* A step of the transformation. */
struct ktr_node {
    const char *name, *type;
    struct xml *xml;
    struct xml *errors; /* its entry in step_error_handling, if that is enabled */
    struct ktr_hop **inputs, **outputs;
    size_t input_count, output_count;
    size_t waits_for; /* inputs that have no place in the order yet */
    bool has_disabled_hop;
    const struct flow_step *box; /* if it is a black box, or comes after one */
};

struct ktr {
    struct flow *flow;
    struct binder *b;
    const struct part *part;
    struct xml *root;
    struct map variables;   /* to const char * */
    size_t growth;          /* bytes that their values have added to options */
    struct map counters;    /* that Sequence steps have used */
    const char *connection; /* the first that a step has used, or NULL */

    /* The step that is being read. */
    struct ktr_node *node;
    struct xml *xml;
    size_t at;
    const char *why; /* it is a black box */
};

/* The steps that Kettle would start, each after its inputs. Those that lead nowhere come last, in
 * the file's order. */
struct ktr_node **ktr_graph(struct ktr *r, size_t *count);

/* The first reason counts, and none after an error. */
PRINTF_LIKE(2, 3) void ktr_box(struct ktr *r, const char *format, ...);
/* Both begin with "the step 'NAME' ". */
PRINTF_LIKE(2, 3) void ktr_refuse(struct ktr *r, const char *format, ...);
PRINTF_LIKE(2, 3) void ktr_remark(struct ktr *r, const char *format, ...);
static inline bool ktr_stopped(const struct ktr *r)
{
    return r->why || flow_failed(r->flow);
}

/* Options: the children of an element, which may be NULL. Those that are asked for are seen. */

/* Empty if it is missing. */
const char *ktr_text(const struct xml *x, const char *name);
const char *ktr_text_or(const struct xml *x, const char *name, const char *otherwise);
bool ktr_flag(const struct xml *x, const char *name);
/* Its variables are replaced. */
const char *ktr_expanded(struct ktr *r, const struct xml *x, const char *name);
int64_t ktr_integer(struct ktr *r, const struct xml *x, const char *name, int64_t otherwise);
/* Whether a list of words with spaces between them has that one, in any case. */
bool ktr_is_among(const char *word, const char *list);
/* Sees options that do not change any row, with all that is in them. `names` is such a list. */
void ktr_ignore(const struct xml *x, const char *names);
/* Makes the step a black box if one of these is set. */
void ktr_forbid(struct ktr *r, const struct xml *x, const char *names);
/* Remarks on whatever is set and has not been seen. */
void ktr_report_unseen(struct ktr *r, const struct xml *x);

/* Variables */

void ktr_define_variables(struct ktr *r);
/* A variable without a value makes the step a black box. */
const char *ktr_expand(struct ktr *r, const char *text);

static inline struct expr *ktr_string(struct ktr *r, const char *text)
{
    return expr_text(r->b, text ? text : "", r->at);
}

static inline struct expr *ktr_number(struct ktr *r, int64_t integer)
{
    return expr_integer(r->b, integer, r->at);
}

/* An expression in SQL over copies of the arguments. */
#define KTR_SQL(r, sql, ...) expr_template((r)->b, (sql), EXPRS(__VA_ARGS__), NULL, (r)->at)

#endif
