/* A topology file, checked.
 *
 * Each stage becomes a spec, a JSON object that holds all that its adapter needs:
 *
 *   name, id, role, kind, folder, options
 *   inputs:  [{from, upstream, topic, keyed, in_order, streams}]
 *   outputs: [topic]   the main output unless it is a sink, named outputs, then dead letters
 *   readers: [{stage, output}]   the id of each stage that reads this one, and what it reads
 *
 * where a topic is {stage, output, name, partitions, retention, max_record}. `try` and `test` add
 * `trial: true`. An input that others write has no `upstream`, and its topic has `foreign`.
 * One that is `in_order` is written in one sequence, however many partitions it is dealt to.
 * A stage with `lacks_main` writes only to named outputs, and its main one may not be read.
 *
 * A Singer tap has `streams`, whose keys are those that stages read by name. The streams that one
 * stage reads of one tap are one input, whose `streams` gives the `from` for each name. */
#ifndef ETL_CONFIG_TOPOLOGY_H
#define ETL_CONFIG_TOPOLOGY_H

#include "base/units.h"
#include "config/kind.h"

#define TOPOLOGY_MAIN "_out"
#define TOPOLOGY_DEAD "dead"
/* The output of ad-hoc queries, which no stage reads and no view shows. */
#define TOPOLOGY_QUERIES "_queries"

enum {
    TOPOLOGY_LARGEST_FILE = MIB(4),
    TOPOLOGY_MOST_STAGES = 1000,
};

struct topology_section {
    const char *name;
    enum role role; /* of its stages; those that hold none come last */
    const char *help;
};

/* What the top level of the file may have. Each ends with an entry that has no name. */
extern const struct topology_section topology_sections[];
extern const struct option topology_options[];

enum topology_use {
    TOPOLOGY_INSPECT, /* variables may be unset, unless they say where things are stored */
    TOPOLOGY_RUN,     /* every value is needed, and programs are looked for */
    TOPOLOGY_WRITTEN, /* no variable is read, and each value that has one is JSON null */
};

struct topology {
    char *folder;
    json_t *top;    /* the top-level options: name, state_dir, kafka, alert */
    json_t *stages; /* specs by name: sources, processors, then sinks, as the file has them */
    json_t *tests;  /* see config/tests.h */
    json_t *hidden; /* for log_hide() */
    struct problems problems;
    struct problems absences; /* programs and files that are not there now */
    json_t *lacking;          /* the names of the stages that need those, as keys */
    char digest[17];          /* of the file's bytes; empty if it cannot be read */
    bool placed_by_variable;  /* one file may then stand for several topologies */
    struct place name_at, state_dir_at, kafka_at;
};

/* Fails only if the file cannot be read. With `problems`, the rest is incomplete. Either way the
 * caller frees the topology. */
MUST_CHECK bool topology_load(struct topology *t, const char *path, const struct catalog *catalog,
                              enum topology_use use, struct error *err);
/* Checks text that is at hand, as TOPOLOGY_WRITTEN. Its paths are made absolute as if it were at
 * the root. */
void topology_parse(struct topology *t, struct slice text, const struct catalog *catalog);
/* Loads only the lines of `name` and `state_dir`, whatever is wrong with the others. */
MUST_CHECK bool topology_glimpse(struct topology *t, const char *path, struct error *err);
void topology_free(struct topology *t);

/* Adds a processor that etlctl makes itself, with these options as a file would have them. Lends
 * its spec. */
json_t *topology_append(json_t *stages, const char *topology, const char *name,
                        const json_t *written, const struct catalog *catalog, struct error *err);

/* Whether a stage's name or id is that of such a one. No file can give it. */
static inline bool topology_is_made(const char *name)
{
    return name[0] == '_';
}

/* Both lend their result. An output is STAGE or STAGE.OUTPUT, and gives a topic. */
json_t *topology_find_stage(const json_t *stages, const char *name, struct error *err);
json_t *topology_find_output(const json_t *stages, const char *text, struct error *err);
/* Takes TAP.STREAM too, for which it gives the main output. `*stream` is part of `text`, or NULL.
 */
json_t *topology_find_records(const json_t *stages, const char *text, const char **stream,
                              struct error *err);

#endif
