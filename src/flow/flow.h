/* A logical flow: what a script or a transformation does, apart from its language and its engine.
 *
 * It is a list of named steps, each of which uses only earlier ones. Their plans are those of
 * sql/plan.h, fully typed and with PostgreSQL's meaning; text is ordered by its bytes. A reader
 * spells out whatever its language does otherwise. A scan's `table` names a step, and the `path` of
 * each of its fields a column of that step.
 *
 * Rows have no order, with two exceptions. A write keeps that of a sort which has only projections
 * and limits above it. And row_number() over no partition and no order, straight on the scan of a
 * read or a stream, numbers the rows as they are stored, from 1.
 *
 * Everything is in the binder's arena, and errors are the binder's: see sql/build.h. A place is the
 * `base` of a part plus an offset in its text; 0 is no place. */
#ifndef ETL_FLOW_FLOW_H
#define ETL_FLOW_FLOW_H

#include "base/map.h"
#include "sql/build.h"

struct dictionary;
struct language;

enum {
    LONGEST_PART = 16 << 20,
    MOST_STEPS = 10000,
};

/* One file of a flow. */
struct part {
    const char *path;
    const struct language *language;
    struct slice text; /* UTF-8 with no byte order mark, and a NUL after it */
    size_t base;
    bool is_amended; /* when it is kept; see flow_amend() */
};

/* Properties that only some languages and styles know. Their names are stored. */
struct trait {
    const char *name, *value;
};

struct traits {
    struct trait *list;
    size_t count;
};

enum dataset_kind {
    DATASET_TABLE,
    DATASET_FILE,
    DATASET_ROWS,    /* that the flow itself lists */
    DATASET_CONSOLE, /* a result that is shown: a bare query, DUMP, a step that leads nowhere */
};

struct dataset_field {
    const char *name; /* as users see it; two may have the same */
    struct declared_type type;
    struct traits traits; /* such as a format mask, or NOT NULL */
};

/* Where rows are kept. Each step has its own; see dataset_same(). */
struct dataset {
    enum dataset_kind kind;
    const char *name;   /* a table's, as its database spells it; else one for people */
    const char *schema; /* a table's, or NULL */
    const char *path;   /* a file's; or that of the file which --input gives for a table, or NULL */
    const char *style;  /* of that file: a name in files/style.h */
    struct traits traits;
    struct dataset_field *fields;
    size_t field_count;
    /* DATASET_ROWS: `field_count` values for each row. The list is given `repeats` times. */
    struct value *values;
    size_t row_count;
    int64_t repeats;
};

enum flow_step_kind {
    FLOW_READ,      /* the rows of `dataset`, as the steps before it have left that */
    FLOW_QUERY,     /* those of `plan` */
    FLOW_WRITE,     /* puts those of `plan` into `dataset`, a column into each field */
    FLOW_DROP,      /* removes `dataset` */
    FLOW_STREAM,    /* sends those of `plan` through a shell command, once */
    FLOW_BLACK_BOX, /* something that only its own language can say */
};

enum write_mode {
    WRITE_CREATE,  /* it is an error if the dataset exists */
    WRITE_REPLACE, /* in place of the rows that it has, if any */
    WRITE_APPEND,  /* after them. Both make a dataset that is missing */
};

/* Of a query, "yes": its rows are made in full before any condition of its readers is tried. */
#define TRAIT_FENCED "fenced"

struct flow_step {
    enum flow_step_kind kind;
    const char *name; /* no other step has it, in any case */
    size_t at;
    const struct part *part; /* that was being read when it was added, or NULL */
    struct traits traits;
    /* What a scan may read. No two have the same name, in any case. A read's and a stream's match
     * the fields of `dataset`, and a query's those of `plan`, by position. */
    struct column **columns;
    size_t column_count;
    size_t *cursor; /* where flow_column() looks first, since scans mostly read in order */

    struct plan *plan; /* NULL in a write of no rows, as for CREATE TABLE */
    struct dataset *dataset;
    enum write_mode mode;
    const char *view; /* a query's, if it stays in the database as a view of that name */

    /* A stream writes to the command's stdin as `feed` says, and reads its stdout as `dataset`
     * does. Both are files with no path. */
    const char *command;
    struct dataset *feed;

    /* A black box is `what`, as in "the step 'Tidy' (ScriptValueMod)". `why` says what keeps it
     * from being translated, and how to mend that. It uses the steps named in `inputs`. */
    const char *what, *why;
    const char **inputs;
    size_t input_count;
};

/* What is to be said of a translation, though it goes on. */
struct remark {
    size_t at;
    const char *text;
};

struct flow {
    struct binder *binder;
    const struct dictionary *dictionary;
    struct traits parameters; /* from --param. Readers put their values in */
    struct part **parts;
    size_t part_count;
    struct flow_step **steps;
    size_t step_count;
    struct remark *remarks;
    size_t remark_count;
    struct remark *changes; /* from flow_tell() */
    size_t change_count;

    /* Tables whose columns are known, the latest last; see flow_table(). */
    struct dataset **tables;
    size_t table_count;
    /* Asks elsewhere about a table. May be NULL, and may give NULL. */
    struct dataset *(*describe)(void *context, struct flow *f, const char *schema, const char *name,
                                size_t at);
    void *describe_context;

    const struct part *reading;
    struct map said;  /* remarks and changes */
    struct map names; /* of steps, in lower case */
};

/* The dictionary must outlive it. */
struct flow *flow_new(const struct dictionary *dictionary, struct error *err);
void flow_free(struct flow *f);
static inline bool flow_failed(const struct flow *f)
{
    return binder_error(f->binder) != NULL;
}

/* Places */

/* Keeps a copy of the text. */
struct part *flow_add_part(struct flow *f, const char *path, const struct language *language,
                           struct slice text);
/* NULL for no place. */
const struct part *flow_part_at(const struct flow *f, size_t at);
/* As "report.pig:3:14"; empty for no place. */
const char *flow_place(const struct flow *f, size_t at);
/* A text that has been said before is not said again. */
PRINTF_LIKE(3, 4) void flow_remark(struct flow *f, size_t at, const char *format, ...);
/* Records a change to the flow as a whole, for `explain`: a plain sentence with no capital and no
 * full stop, which names any place that it needs. It too is said only once. */
PRINTF_LIKE(3, 4) void flow_tell(struct flow *f, size_t at, const char *format, ...);

/* Steps. A name is a wish: it gets a number if it is taken. Each of these adds a step at the end.
 */

struct flow_step *flow_read(struct flow *f, const char *name, struct dataset *from, size_t at);
struct flow_step *flow_query(struct flow *f, const char *name, struct plan *plan, size_t at);
/* If the dataset has no fields yet, it gets the plan's columns. */
struct flow_step *flow_write(struct flow *f, const char *name, struct plan *plan,
                             struct dataset *to, enum write_mode mode, size_t at);
/* Of any kind, for the caller to fill; flow_list_columns() follows if it has rows. */
struct flow_step *flow_add(struct flow *f, enum flow_step_kind kind, const char *name, size_t at);
/* Makes `columns` anew, from its dataset or its plan. */
void flow_list_columns(struct flow *f, struct flow_step *s);
/* Moves the last step to just before another. */
void flow_move_before(struct flow *f, const struct flow_step *before);
void flow_remove(struct flow *f, const struct flow_step *s);

/* NULL if there is none. */
struct flow_step *flow_find(const struct flow *f, const char *name);
/* A new scan of all the step's columns, in their order. */
struct plan *flow_scan(struct flow *f, const struct flow_step *s, size_t at);
/* Which of the step's columns a scan's field reads; `column_count` if it has none of that name. */
size_t flow_column(const struct flow_step *s, const char *name);
/* Visits the steps that one uses, once for each use, until the visitor gives false. */
typedef bool flow_visitor(void *context, struct flow_step *input);
bool flow_visit_inputs(const struct flow *f, const struct flow_step *s, flow_visitor *visit,
                       void *context);
/* The first black box; of that part, unless it is NULL. */
const struct flow_step *flow_black_box(const struct flow *f, const struct part *part);
/* Refuses a flow that breaks the rules above, or those of sql/plan.h. */
bool flow_verify(struct flow *f);

/* A table with `size` bytes for each column of a flow, zeroed at first. It is much quicker than a
 * map. The result is good until the next call. */
NEVER_NULL void *column_slot(struct buf *table, const struct column *c, size_t size);

/* Datasets */

struct dataset *dataset_new(struct flow *f, enum dataset_kind kind, const char *name);
struct dataset_field *dataset_add_field(struct flow *f, struct dataset *d, const char *name,
                                        struct declared_type type);
struct dataset *dataset_copy(struct flow *f, const struct dataset *d);
/* Whether both are one table or one file. */
bool dataset_same(const struct dataset *x, const struct dataset *y);
/* Whether a change to one may change the rows of the other. Beside dataset_same(), that goes by two
 * traits of tables: "derived", if its rows are also those of other tables, as a view's or a
 * partition's; and "watched", if it has triggers or the like. */
bool dataset_disturbs(const struct dataset *changed, const struct dataset *other);
/* As in "the table orders", "the file out/totals". */
const char *dataset_title(struct flow *f, const struct dataset *d);

/* A copy of what is known of a table, from flow_declare() or else `describe`; or NULL. */
struct dataset *flow_table(struct flow *f, const char *schema, const char *name, size_t at);
void flow_declare(struct flow *f, const struct dataset *table);

/* NULL if it is not set. */
const char *trait(const struct traits *t, const char *name);
static inline bool trait_is(const struct traits *t, const char *name, const char *value)
{
    const char *found = trait(t, name);
    return found && strcmp(found, value) == 0;
}
/* Keeps copies. A NULL value removes it. */
void trait_set(struct flow *f, struct traits *t, const char *name, const char *value);

#endif
