/* One request to a stage, running or not. */
#ifndef ETL_CLI_REQUEST_H
#define ETL_CLI_REQUEST_H

#include "cli/site.h"

/* Takes the request. Gives the reply once it has committed; or NULL, with a complaint made. */
json_t *request_make(const struct site *site, const json_t *spec, json_t *request);

#endif
