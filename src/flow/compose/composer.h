/* What the files of flow_compose() share. All links are found first, in the flow as it was read,
 * and then they are made. */
#ifndef ETL_FLOW_COMPOSE_COMPOSER_H
#define ETL_FLOW_COMPOSE_COMPOSER_H

#include "flow/compose/compose.h"

/* One --connect. */
struct connect_request {
    const char *given, *out, *in;
    const char *kind, *period; /* or NULL */
};

enum link_cause {
    LINK_ASKED,
    LINK_SHARED, /* both name one file or table */
    LINK_NAMED,  /* a table is named like a file */
    LINK_MATCHED,
};

struct link {
    enum link_cause cause;
    struct flow_step *from, *read;
    const struct connect_request *request; /* for LINK_ASKED */
    /* What `from` gives: its dataset as it was read, or DATASET_ROWS with a step's columns. */
    const struct dataset *given;
    const char *title; /* of `from`, likewise */
    /* The read is of the file that is written, in a layout that agrees. So it is to get what it
     * would by reading the text, and its columns go by position. */
    bool is_literal;
};

struct composer {
    struct flow *flow;
    const struct flow_inputs *inputs;
    struct connect_request *requests;
    size_t request_count;
    struct link *links;
    size_t link_count;
    /* The last table that nothing could describe, and the part that asked. */
    const char *unknown;
    const struct part *asker;
    /* What flow->describe was. */
    struct dataset *(*describe)(void *context, struct flow *f, const char *schema, const char *name,
                                size_t at);
    void *describe_context;
};

/* ends.c: steps as the ends of links. */

/* Whether both are parts, and the first comes before the second. */
bool compose_precedes(const struct part *x, const struct part *y);
/* Whether it is in a part that is kept whole. */
bool compose_is_boxed(const struct flow *f, const struct flow_step *s);
/* Whether it puts rows into its dataset. */
bool compose_fills(const struct flow_step *s);
/* The last step before `end` that changes a dataset's rows, or NULL. `end` may be NULL. */
struct flow_step *compose_last_change(const struct flow *f, const struct dataset *d,
                                      const struct flow_step *end);
/* Whether a read has the rows of what is written and no others: by its name, or as the files in its
 * folder. */
bool compose_is_shared(const struct dataset *written, const struct dataset *read);
/* The absolute path, with no links or dots in as much of it as exists. The caller frees it. */
char *compose_real_path(const char *path);
/* Whether a read may have any rows of what is written, however the two paths are spelled. */
bool compose_reaches(const struct dataset *written, const struct dataset *read);
/* For `given` above. */
const struct dataset *compose_given(struct flow *f, const struct flow_step *from);
/* As in "the file out of a.pig". */
const char *compose_title(struct flow *f, const struct flow_step *s);
/* As in "(id integer, name text)". */
const char *compose_fields(struct flow *f, const struct dataset *d);
/* What --connect may call it. */
const char *compose_name(const struct flow *f, const struct flow_step *s);
/* NULL if the read has none. */
struct link *compose_link_of(const struct composer *c, const struct flow_step *read);
struct link *compose_link(struct composer *c, enum link_cause cause, struct flow_step *from,
                          struct flow_step *read);

/* names.c: what --connect names. */

/* The output that a request names in the parts before one; or NULL, which is refused. */
struct flow_step *compose_find_out(struct flow *f, const struct connect_request *r,
                                   const struct part *before);
/* Those of the parts before one, for a message. */
const char *compose_list_outputs(struct flow *f, const struct part *before);
void compose_link_asked(struct composer *c, const struct connect_request *r);

/* match.c: links that nobody has asked for. */

void compose_link_shared(struct composer *c);
void compose_link_matching(struct composer *c);
/* Whether --input gives the rows of a read. */
bool compose_has_input(const struct composer *c, const struct dataset *d);

/* layouts.c: what the text of a file does to values. */

/* Why reading a file as `read` says gives other rows than reading it as it was written and casting
 * those; or NULL. */
const char *compose_layouts_differ(struct flow *f, const struct dataset *written,
                                   const struct dataset *read);
/* Whether both put the same text in quotes. */
bool compose_quote_alike(const struct dataset *x, const struct dataset *y);
/* The first field that a file does not give back as it got it, empty text aside; or NULL. */
const struct dataset_field *compose_lossy_field(const struct dataset *d);
/* Whether fields are found by name, as in a table, so that a read needs to know nothing of the
 * write. */
bool compose_goes_by_name(const struct dataset *d);
bool compose_is_style(const struct dataset *d, const char *style);
bool compose_is_excel(const struct dataset *d);

/* columns.c */

/* Whether both have the same names, with types that go together. */
bool compose_schemas_match(const struct dataset *given, const struct dataset *wanted);
/* A projection of `rows`, which have the fields of the link's `given`, to those of its read. */
struct plan *compose_map(struct flow *f, const struct link *l, struct plan *rows);

/* join.c */

void compose_join(struct composer *c, struct link *l);

#endif
