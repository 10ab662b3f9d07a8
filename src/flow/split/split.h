/* Gives the steps of a flow engines, and cuts it into pieces that each run on one.
 *
 * An engine is known by the language that it runs; etlctl's is xLM. Errors are the flow's. */
#ifndef ETL_FLOW_SPLIT_SPLIT_H
#define ETL_FLOW_SPLIT_SPLIT_H

#include "flow/language.h"

#define FLOW_ENGINES "postgres|sqlite|pig|kettle|etlctl"
#define TRAIT_ENGINE "engine"
#define TRAIT_ENGINE_GIVEN "engine given" /* "yes" if the user named it */

struct flow_db;

/* NULL if there is none. */
const struct language *engine_named(const char *name);
const char *engine_name(const struct language *engine);
/* That of its trait, or else of its part's language. */
const struct language *engine_of(const struct flow_step *s);
/* NULL if the engine can compute the step's rows from those of its inputs; else why not. This tries
 * the engine's writer on a copy, and leaves the flow as it is. `is_exact` may be NULL; it is set to
 * whether the writer has nothing to remark. */
const char *engine_lacks(struct flow *f, const struct language *engine, const struct flow_step *s,
                         bool *is_exact);

struct assignment {
    const char *const *wishes; /* each is NODE=ENGINE or "auto" */
    size_t wish_count;
    struct flow_db *db; /* that has the tables, or NULL */
    bool lacks_server;  /* so nothing can run on PostgreSQL */
};

/* The engine that has the flow's tables: PostgreSQL or SQLite. */
const struct language *split_home(const struct flow *f, const struct flow_db *db,
                                  bool lacks_server);
/* Whether a step can run nowhere but in that database: it has no plan, or changes rows in place. */
bool split_is_bound(const struct flow *f, const struct flow_step *s);
/* Pig or Kettle, for a file of its own kind, which it reads if the rows are for it alone; or NULL.
 * etlctl reads all other files. */
const struct language *split_native_reader(const struct dataset *d);
/* Gives each step the trait "engine". */
bool flow_assign(struct flow *f, const struct assignment *a);

/* A file for an engine. Pieces run one after the other, in the flow's working directory. */
struct piece {
    const struct language *engine;
    const char *name;  /* of its file, as "02-totals.pig" */
    const char *title; /* what it does, on one line */
    struct slice text;
    /* A shell command that runs it, after the cut's `prelude`. If the piece `shows`, it prints
     * the results. It may be run again if it has failed. */
    const char *command;
    /* An xLM file that does the same, where etlctl could not read `text`; else NULL. */
    const char *twin_name;
    struct slice twin;
    /* A file that the piece makes together with its other effects, or NULL. */
    const char *receipt;
    bool is_kept;       /* a part with a black box, as it is */
    bool is_repeatable; /* running it again at once does no harm */
    bool shows;         /* results */
};

struct cut_request {
    /* Where the pieces' files will be. Rows cross borders in FOLDER/work, which must exist. */
    const char *folder;
    struct flow_db *db;
    const struct language *home; /* from split_home(), in place of `db`; may be NULL */
    const char *sqlite_path;     /* of `db`, if that is a SQLite file */
    const char *const *dictionaries;
    size_t dictionary_count;
};

struct cut {
    struct piece *pieces;
    size_t count;
    const char *prelude; /* the shell variables and functions that the commands use */
    bool needs_server;   /* whose URL is in $ETLCTL_DB */
};

/* After flow_assign(). The flow gains remarks, and is otherwise left as it is. */
bool flow_cut(struct flow *f, const struct cut_request *request, struct cut *cut);
/* Writes the pieces and run.sh into the folder, which must be missing, empty, or made by this. */
bool flow_save_hybrid(struct flow *f, const struct cut_request *request);
/* Runs them from a temporary folder, which it names in the request. `url` is that of a PostgreSQL
 * `db`, or NULL. */
bool flow_run_hybrid(struct flow *f, struct cut_request request, const char *url);

#endif
