/* What can be told of a user's query without a server. It knows only PostgreSQL's quotes and
 * comments, with standard_conforming_strings on. */
#ifndef ETL_OPERATORS_POSTGRES_SOURCE_SQL_H
#define ETL_OPERATORS_POSTGRES_SOURCE_SQL_H

#include "base/buf.h"

struct sql_outline {
    struct slice statement; /* without the semicolons and comments after it */
    bool has_parameter;     /* $1 */
    const char *problem;    /* goes after "'query' "; or NULL */
};

struct sql_outline sql_outline(const char *query);

/* The next word, quoted text or single character, in text whose quotes and comments all end. An
 * empty token stands for the beginning, and for the end. */
struct slice sql_token_after(struct slice token);
/* In any case. `words` has a space after each. */
bool sql_token_is(struct slice token, const char *words);

/* Appends a query that has no problem, as it is run while there is no cursor. One that deals with a
 * null $1 itself stays as it is, and otherwise each plain `> $1` gives way to IS NOT NULL. False if
 * that leaves a $1 whose null could keep every row out. */
bool sql_first_run(struct buf *sql, const char *query);

#endif
