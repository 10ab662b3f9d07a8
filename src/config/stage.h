/* Checks one stage of a topology, and then how all are linked. For config/ only. */
#ifndef ETL_CONFIG_STAGE_H
#define ETL_CONFIG_STAGE_H

#include "config/kind.h"

/* What says where a stage's records come from and are kept. */
extern const struct option stage_link_options[];

/* The tables that a stage of one kind draws on, ending with NULL. */
struct stage_tables {
    const struct option *list[KIND_TABLES + 3];
};

/* With no kind, only those of every stage. */
struct stage_tables stage_tables_of(const struct catalog *catalog, const struct kind *kind);
/* Whether the option may be in `defaults`. */
bool stage_can_default(const struct catalog *catalog, const char *name);

/* Fills in `d->options`, and gives the stage's kind, or NULL if it has none. */
const struct kind *stage_check(struct draft *d, const struct catalog *catalog);
/* Finds the mistakes in `defaults`, also where no stage takes an option. */
void stage_check_defaults(struct checker *c, const struct node *defaults,
                          const struct catalog *catalog);
const char *stage_role_name(enum role role);

/* Adds "inputs" and "outputs" to each spec in `stages`; `drafts` are in the same order. */
void graph_link(json_t *stages, const struct draft *drafts, const json_t *top);
/* The same for one more spec, which no other reads. Unless that has problems, it joins `stages`. */
bool graph_append(json_t *stages, json_t *spec, const struct draft *d, const json_t *top);

#endif
