/* A topology whose `name` is changed gets a new state directory, and so does all its work again. */
#ifndef ETL_CLI_RENAMING_H
#define ETL_CLI_RENAMING_H

#include "cli/site.h"

/* For a topology on its first run. Warns if it is the only one in its folder, and yet another name
 * has stored one of its stages in the usual place. */
void renaming_warn(const struct site *site);

#endif
