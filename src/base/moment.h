/* Points in time as people write them. */
#ifndef ETL_BASE_MOMENT_H
#define ETL_BASE_MOMENT_H

#include <stdbool.h>
#include <stdint.h>

/* What to say that moment_parse() takes. */
#define MOMENT_FORMS "a time such as 2026-01-31T12:00:00Z, a date, or a duration such as 2h"

/* RFC 3339, a date, or a duration before `now`. A date, and a time with no offset, are in UTC like
 * all that etlctl prints. Gives milliseconds since 1970, and 0 for anything earlier. */
bool moment_parse(const char *text, int64_t now, int64_t *wall);

#endif
