/* The topology file as a JSON Schema (draft 7) for editors, made from the tables of options.
 *
 * It takes every file that topology_load() does. It knows each option's type and place, but not
 * the rules between options or stages. */
#ifndef ETL_CONFIG_SCHEMA_H
#define ETL_CONFIG_SCHEMA_H

#include "config/kind.h"

json_t *schema_of_topology(const struct catalog *catalog);

/* For config/ only. Each gives a new reference. */
json_t *schema_of_option(const struct option *option);
/* A map that may have `properties`, which it takes, and nothing else. */
json_t *schema_of_members(json_t *properties);
/* Takes `item`. */
json_t *schema_of_one_or_list(json_t *item, bool not_empty);
/* Adds the options of `table` that a stage of this role takes, unless they are there. */
void schema_add_options(json_t *properties, const struct option *table, unsigned role);

#endif
