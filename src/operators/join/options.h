/* What a topology file says of a `join`. */
#ifndef ETL_OPERATORS_JOIN_OPTIONS_H
#define ETL_OPERATORS_JOIN_OPTIONS_H

#include "config/kind.h"

#define JOIN_UNMATCHED "unmatched"

extern const struct option join_options[];
void join_check(struct draft *d);

/* The field paths that give the key of an input's records, or NULL if that is their own key.
 * `options` may be those of any stage. */
const json_t *join_key_paths(const json_t *options, const char *input);

#endif
