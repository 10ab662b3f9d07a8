/* What the parts of the topology writer share.
 *
 * A stage cannot take a row back, so only what grows as its input grows is streamed: the steps that
 * go record by record from an input which the flow does not write. All the rest is in pieces, which
 * are sources that run a file from its beginning, and which replace what they wrote before. Rows go
 * from stages to pieces through file sinks. So a kill repeats nothing in a stage, and does no harm
 * in a piece.
 *
 * A record is a JSON object with a field for each column. All text is in the binder's arena. */
#ifndef ETL_FLOW_TOPOLOGY_OUT_WRITER_H
#define ETL_FLOW_TOPOLOGY_OUT_WRITER_H

#include "flow/split/split.h"
#include "flow/topology_out/topology_out.h"

/* Fields that a source adds to its rows. */
#define ID_FIELD "etl_id"
#define ROW_FIELD "etl_row"
/* The variable that names the database. */
#define DB_VARIABLE "ETLCTL_DB"

enum {
    LONGEST_CLAUSE = 16 << 10 /* so that a few fit in a statement */
};

struct name_list {
    const char **list;
    size_t count;
};

/* Rows that are yet to be made from the records of some stages. */
struct pending {
    struct name_list inputs;
    struct name_list fields; /* all that their records have; none if that is not known */
    struct column **columns;
    const char **values; /* in SQL, for each column */
    size_t count;
    const char *where; /* or NULL */
    bool computes;     /* some value is more than a field */
};

struct step_mark {
    bool may_stream, is_streamed;
    bool is_from_table; /* some of its rows are */
    bool is_numbered;   /* a read, in the order of its rows */
    bool is_in_piece;
    size_t position;     /* among the steps of the pieces */
    struct pending rows; /* once it is streamed */
    const char *sink;    /* that stores them, or NULL */
};

enum section {
    SECTION_SOURCES,
    SECTION_PROCESSORS,
    SECTION_SINKS,
    SECTION_PIECES, /* sources too */
    SECTION_COUNT,
};

struct topology_writer {
    struct flow *flow;
    struct binder *binder;
    const struct topology_request *request;
    struct topology_files *files;
    const char *name;
    const char *real_folder;
    const char *there, *back; /* the ways from the working directory to the folder, and back */
    const char *url;          /* of the database, as a value in a topology; NULL if there is none */
    bool is_postgres;

    struct map marks;  /* by the address of a step */
    struct map stages; /* their names, in lower case */
    struct buf sections[SECTION_COUNT];
    struct buf *out; /* that of the stage in hand */
};

static inline struct step_mark *topw_mark(struct topology_writer *w, const struct flow_step *s)
{
    return map_add(&w->marks, ADDRESS_KEY(s), sizeof(struct step_mark));
}

static inline void topw_list(struct topology_writer *w, struct name_list *names, const char *name)
{
    *APPEND(w->binder, names->list, names->count) = name;
}

static inline bool topw_changes(const struct flow_step *s)
{
    return s->dataset && s->kind != FLOW_READ && s->kind != FLOW_STREAM;
}

/* Whether the user has assigned it to that engine. */
static inline bool topw_is_for(const struct flow_step *s, const struct language *engine)
{
    return trait(&s->traits, TRAIT_ENGINE_GIVEN) && engine_of(s) == engine;
}

/* document.c */

/* Frees the buf. */
const char *topw_keep(struct topology_writer *w, struct buf *text);
/* The nearest that a topology or a stage may be called. */
const char *topw_name(struct topology_writer *w, const char *wish);
/* Such a name that no stage has. */
const char *topw_claim(struct topology_writer *w, const char *wish);
/* Begins a stage. The comment may be NULL. */
void topw_stage(struct topology_writer *w, enum section section, const char *name,
                const char *comment);
/* A key that begins with spaces is a member of the option before. Variables in the value of the
 * first are expanded, and in that of the second are not. */
void topw_option(struct topology_writer *w, const char *key, const char *value);
void topw_text(struct topology_writer *w, const char *key, const char *value);
/* A line of the stage, as it is. */
void topw_line(struct topology_writer *w, const char *line);
void topw_names(struct topology_writer *w, const char *key, struct name_list names);
void topw_document(struct topology_writer *w);

/* commands.c */

/* One word for the shell. */
const char *topw_word(struct topology_writer *w, const char *text);
/* A path of the flow as the topology has it, and the reverse. */
const char *topw_outside(struct topology_writer *w, const char *path);
const char *topw_inside(struct topology_writer *w, const char *path);
/* Adds a file for a stage, and gives its path as a word. */
const char *topw_file(struct topology_writer *w, const char *stage, const char *extension,
                      struct slice text);
/* Saves the steps as a flow, and gives the command that runs it. */
const char *topw_runner(struct topology_writer *w, const char *stage, struct flow_step **steps,
                        size_t count, bool has_db);
/* The option that has the command, and those that it needs. */
void topw_command(struct topology_writer *w, const char *key, const char *command, bool has_db);
/* A file of JSON lines with a field for each column. */
struct dataset *topw_lines(struct topology_writer *w, const char *path,
                           struct column *const *columns, size_t count);
/* Where the topology puts a result that the flow shows. */
const char *topw_result(struct topology_writer *w, const struct flow_step *s, const char *name);

/* choose.c */

/* Whether a change to the first may change the rows of the second. */
bool topw_meets(const struct dataset *changed, const struct dataset *other);
bool topw_is_kept(const struct topology_writer *w, const struct flow_step *s);
/* Marks the steps that are streamed. What can be streamed of a plan becomes a step of its own. */
void topw_choose(struct topology_writer *w);

/* expression.c */

const char *topw_identifier(struct topology_writer *w, const char *name);
/* A field of a record, as a value of that type. */
const char *topw_field(struct topology_writer *w, const char *name, struct declared_type type);
const char *topw_value(const struct pending *rows, const struct column *column);
/* NULL if a stage cannot compute it. An operand has parentheses, if it needs them. */
const char *topw_expression(struct topology_writer *w, const struct pending *rows,
                            const struct expr *x, bool is_operand);

/* sources.c, stages.c */

struct pending topw_source(struct topology_writer *w, struct flow_step *read);
/* The rows of stages whose records have just these columns. */
struct pending topw_records(struct topology_writer *w, struct name_list inputs,
                            struct column **columns, size_t count);
void topw_stream(struct topology_writer *w, struct flow_step *s);

/* repeat.c, pieces.c */

/* Changes the steps so that running them again leaves what running them once would, or refuses. */
void topw_make_repeatable(struct topology_writer *w, struct flow_step **steps, size_t count);
void topw_pieces(struct topology_writer *w);

/* kept.c */

/* The command that runs a part with a black box on its own engine. */
const char *topw_kept(struct topology_writer *w, const char *stage, struct flow_step **steps,
                      size_t count, bool *has_db);

#endif
