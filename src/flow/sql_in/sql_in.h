/* Reads SQL scripts. */
#ifndef ETL_FLOW_SQL_IN_SQL_IN_H
#define ETL_FLOW_SQL_IN_SQL_IN_H

#include "flow/flow.h"

/* The `read` of both dialects; the part's language says which. */
void sql_read(struct flow *f, const struct part *part);
/* Declares the tables of a file of CREATE TABLE statements, and adds no step. */
void sql_read_schema(struct flow *f, const struct part *part);
/* The plan of one query within another language, whose errors are all at `at`. It adds the steps
 * that the plan scans. NULL if the flow is refused. */
struct plan *sql_read_query(struct flow *f, const char *text, size_t at);

#endif
