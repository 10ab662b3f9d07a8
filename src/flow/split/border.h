/* Flows that are made of some steps of another, and the stores by which rows pass between them. */
#ifndef ETL_FLOW_SPLIT_BORDER_H
#define ETL_FLOW_SPLIT_BORDER_H

#include "flow/split/split.h"

/* An empty flow in the binder of `whole`, whose places it knows. */
struct flow *excerpt_new(const struct flow *whole);
void excerpt_free(struct flow *excerpt);
/* Adds a copy of a step, under its name. */
struct flow_step *excerpt_copy(struct flow *excerpt, const struct flow_step *s);
/* A name that no step of either has. */
const char *excerpt_name(const struct flow *excerpt, const struct flow *whole, const char *stem,
                         const char *suffix);
/* Whether the rows of a step have the order of a sort. */
bool excerpt_is_sorted(const struct flow *f, const struct flow_step *s);
/* Appends it for an engine, after which it is good only for its remarks. */
bool excerpt_write(struct flow *excerpt, const struct language *engine, struct buf *out);

/* The rows of a step on their way from one piece to another. One end is etlctl's, and the store is
 * what the engine at the other end can reach; or both ends take plain CSV. */
struct border {
    const struct flow *whole; /* that has `source` */
    const struct flow_step *source;
    bool *is_needed;               /* for each of its columns */
    const struct language *engine; /* at the other end; xLM for plain CSV */
    bool is_outward;               /* from that engine */
    const char *name;              /* of a table: a plain word */
    const char *path;              /* of a file */
};

/* Marks the columns of `source` that a step reads. */
void border_note_needs(const struct flow_step *source, const struct flow_step *user,
                       bool *is_needed);
/* These add steps to a piece for `engine`, and give the store as that sees it. The first makes the
 * rows known under the source's name, and the second takes them from there. */
const struct dataset *border_import(struct flow *excerpt, const struct language *engine,
                                    const struct border *b);
const struct dataset *border_export(struct flow *excerpt, const struct language *engine,
                                    const struct border *b);

#endif
