/* PostgreSQL's scanner and grammar, from libpg_query. It is loaded on first use, so that a stage
 * without SQL spends neither memory nor time on it. Any thread may call these. */
#ifndef ETL_SQL_PARSER_LIBRARY_H
#define ETL_SQL_PARSER_LIBRARY_H
#ifdef HAVE_PG_QUERY

#include "sql/parse.h"

#include <pg_query/pg_query.pb-c.h>

/* The other two do so when they must. */
bool library_load(struct sql_error *err);
/* Each result is in the arena. */
const PgQuery__ScanResult *library_scan(const char *text, struct arena *a, struct sql_error *err);
const PgQuery__ParseResult *library_parse(const char *text, struct arena *a, struct sql_error *err);

#endif
#endif
