/* PostgreSQL's regular expressions, run by PCRE2. */
#ifndef ETL_SQL_FUNCTIONS_REGEX_H
#define ETL_SQL_FUNCTIONS_REGEX_H

#include "sql/function.h"

struct regex;

/* `flags` are PostgreSQL's letters, of which g is passed over. The result is in the calling's
 * cache. */
struct regex *regex_get(struct calling *c, struct slice pattern, struct slice flags);

/* Looks from the byte `start`, where a character begins. `text` is valid UTF-8. Gives 1; 0 if
 * there is no match; or -1 if the search took too much work. */
int regex_find(struct regex *r, struct slice text, size_t start, struct error *err);

size_t regex_group_count(const struct regex *r);
/* Of the last match: group 0 is all of it. Absent if there is no such group, or it took no part. */
struct slice regex_group(const struct regex *r, size_t group);

#endif
