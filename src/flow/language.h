/* The languages of flows, and the way from files to a flow and from there to text. */
#ifndef ETL_FLOW_LANGUAGE_H
#define ETL_FLOW_LANGUAGE_H

#include "flow/flow.h"

/* How much of a flow goes into one SQL statement. */
enum nesting {
    NESTING_FULL,   /* one statement for each write */
    NESTING_STAGED, /* a temporary table for each step that is shared, grouped or sorted */
    NESTING_NONE,   /* one for each operator */
};

/* Its functions report errors through the flow's binder. */
struct language {
    const char *name;      /* for --to and --from, and in the dictionary */
    const char *title;     /* for messages */
    const char *extension; /* with its dot */
    /* Adds the steps of a part. What is valid but cannot be translated becomes a black box. Since
     * its part is then only ever kept whole, the steps after it need be no more than a sketch. */
    void (*read)(struct flow *f, const struct part *part);
    /* Changes the dataset of a step into the nearest that the language can reach, if it cannot
     * reach that one, with a remark. Its fields keep their order. May be NULL. */
    void (*settle)(struct flow *f, struct flow_step *s);
    /* Appends the flow, whose datasets are settled. It may rewrite the flow on the way. Only xLM is
     * given black boxes. */
    void (*write)(struct flow *f, enum nesting nesting, struct buf *out);
    /* Appends the text of a part, improved where it stands, with a remark on each change. With a
     * NULL `out` it only tells of them. May be NULL. A language that has it says more than a flow
     * holds, so a part of it that is the whole flow is kept as text: see flow_sole_part(). */
    void (*amend)(struct flow *f, const struct part *part, struct buf *out);
    bool joins; /* whether two texts, one after the other, are a text */
};

extern const struct language xlm_language, postgres_language, sqlite_language, pig_language,
    kettle_language, topology_language;
/* Ends with NULL. */
extern const struct language *const languages[];

/* NULL if there is none. */
const struct language *language_named(const char *name);

/* Fills an empty `text` with a file's content as UTF-8, without a byte order mark. What is not in
 * the file's encoding stays invalid. */
void language_decode(struct slice bytes, struct buf *text);

/* Adds a file as users save it, without reading its steps. `language` may be NULL, for the one that
 * its name and its text show. NULL on failure. */
const struct part *flow_load_part(struct flow *f, const char *path,
                                  const struct language *language);
/* Likewise for bytes that are at hand. */
const struct part *flow_take_part(struct flow *f, const char *path, const struct language *language,
                                  struct slice bytes);
/* Adds its steps. Takes NULL, and fails then. */
bool flow_read_part(struct flow *f, const struct part *part);

/* The part that is all of the flow, if its language has `amend` and no step has been given another
 * engine or file; else NULL. flow_convert() to that language gives its text. */
const struct part *flow_sole_part(const struct flow *f);
/* For a part that is kept, of which nothing is lost. */
void flow_forget_remarks(struct flow *f, const struct part *part);
/* Lets the parts that are kept be amended, and tells what that does to those with black boxes. */
void flow_amend(struct flow *f);
/* Appends the text of a part that is kept: amended, after flow_amend(). */
void flow_add_kept_text(struct flow *f, const struct part *part, struct buf *out);

/* Refuses the first black box by name and place. `purpose` is as in "be run". */
bool flow_refuse_black_boxes(struct flow *f, const char *purpose);
/* Settles every dataset. flow_convert() does so too, and a second time changes nothing. */
void flow_settle(struct flow *f, const struct language *to);
/* Appends the flow in a language, after which it is good only for its remarks and its error. A part
 * with a black box is kept as it is if it is in that language, and refused if not. */
bool flow_convert(struct flow *f, const struct language *to, enum nesting nesting, struct buf *out);

#endif
