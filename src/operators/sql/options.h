/* The options of a `sql` stage. Its queries are checked with the topology file. */
#ifndef ETL_OPERATORS_SQL_OPTIONS_H
#define ETL_OPERATORS_SQL_OPTIONS_H

#include "config/kind.h"

extern const struct option sql_options[];

void sql_check(struct draft *d);

#endif
