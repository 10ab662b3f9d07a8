/* SQL in a topology file, for the checks of kinds. */
#ifndef ETL_OPERATORS_STATEMENT_H
#define ETL_OPERATORS_STATEMENT_H

#include "config/option.h"
#include "sql/parse.h"

/* Adds the error as a problem, at its place in the file and without what variables have put in.
 * `expanded` is the node's text as option_text() gives it. Where that gives none, as for a variable
 * that is unset and not needed, the option is JSON null and there is nothing to check. */
void statement_report(struct checker *c, const struct node *node, const char *expanded,
                      const struct sql_error *err);

#endif
