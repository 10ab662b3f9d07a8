/* What the parts of the reader of topologies share. They refuse through the flow's binder, and a
 * stage that is refused becomes a black box. */
#ifndef ETL_FLOW_TOPOLOGY_IN_READER_H
#define ETL_FLOW_TOPOLOGY_IN_READER_H

#include "base/spec.h"
#include "config/topology.h"
#include "flow/flow.h"

/* A topology file, with no variable put in. */
struct blueprint {
    struct flow *flow;
    struct binder *b;
    const struct part *part;
    struct topology topology;
    struct document document;
    struct map outputs; /* the step of each STAGE or STAGE.OUTPUT */
    const char *url;    /* of the flow's database, as it is written */
};

struct station {
    const char *name;
    const json_t *spec, *options;
    const struct node *node; /* its options as they are written */
    size_t at;
};

/* blueprint.c */

/* Refuses the file's first problem. Close it in either case. */
bool blueprint_open(struct blueprint *p, struct flow *f, const struct part *part);
void blueprint_close(struct blueprint *p);
struct station blueprint_stage(const struct blueprint *p, const char *name);
/* The offset of a place in text; its size if it has no such place. */
size_t blueprint_offset(struct slice text, struct place place);
/* "sources", "processors" or "sinks". */
const char *station_section(const struct station *s);
/* A member of its options, or of a map among them. One with a variable is refused, and NULL. */
const json_t *station_option(struct blueprint *p, const struct station *s, const json_t *map,
                             const char *name);
/* Its option "file", from the working directory; NULL after refusing. */
const char *station_path(struct blueprint *p, const struct station *s);
/* Refuses a `postgres` stage whose database may be another than that of those before it. */
void station_check_url(struct blueprint *p, const struct station *s);

/* records.c. The fields of records have no types but those of their values, and these give what
 * means the same for columns. */

/* NULL if there is none of exactly that name. */
struct column *records_column(const struct plan *rows, const char *name);
struct expr *records_condition(struct blueprint *p, const struct station *s,
                               const struct plan *rows, const char *text);
/* Of a query without a window on one table, which it calls `table`. */
struct plan *records_query(struct blueprint *p, const struct station *s, struct plan *rows,
                           const char *table, const char *text);
/* Without the rows that lack a field, and so would be dead letters. */
struct plan *records_having(struct blueprint *p, const struct station *s, struct plan *rows,
                            const char *field);
/* As a `filter` parses it. The caller frees it. */
struct statement *records_parse_condition(const char *text, struct sql_error *err);
/* The scan at the bottom of a statement without joins. */
const struct scan *records_scan(const struct statement *statement);
/* The path of the field that an expression is; or NULL. */
const char *records_path(const struct scan *scan, const struct expr *x);
bool records_is_comparison(const struct expr *x);
/* Whether times of that type, which are text in a record, compare with a constant that is text as
 * their values do with what it spells. */
bool records_time_sorts(enum type type, const char *symbol, struct slice constant);

/* sources.c. Each gives a source's rows, or NULL after refusing. */

struct plan *source_read_file(struct blueprint *p, const struct station *s);
struct plan *source_read_postgres(struct blueprint *p, const struct station *s);
/* The query of a `postgres` source as its first run has it; NULL after refusing. */
const char *source_first_query(struct blueprint *p, const struct station *s);

/* sinks.c */

/* What it writes, as far as that is known, with no fields; or NULL. */
struct dataset *sink_target(struct blueprint *p, const struct station *s);
void sink_write_file(struct blueprint *p, const struct station *s, struct plan *rows);
void sink_write_postgres(struct blueprint *p, const struct station *s, struct plan *rows);

#endif
