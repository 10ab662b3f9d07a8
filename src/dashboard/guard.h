/* Who may ask: decisions on the headers of a request, with no I/O. A header may be NULL. */
#ifndef ETL_DASHBOARD_GUARD_H
#define ETL_DASHBOARD_GUARD_H

#include <jansson.h>
#include <stdbool.h>

/* A page elsewhere can have its own name resolve to this machine, and a browser then lets it read
 * the answers. So a Host must be a numeric address, `localhost` or in the array `names`. Its port
 * does not count, since tunnels and proxies change that. */
bool guard_knows_host(const json_t *names, const char *host);

/* Takes the token as a Bearer token, or as the password of Basic with any user name. The time
 * that it takes does not tell how much of it was right. */
bool guard_accepts(const char *token, const char *authorization);

#endif
