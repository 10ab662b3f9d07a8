/* Finds the supervisor that a topology file belongs to, even if the file is broken by now. */
#ifndef ETL_CLI_RUNNING_H
#define ETL_CLI_RUNNING_H

#include "config/topology.h"

/* `t` is what could be loaded from `path`, which is absolute. `state_dir` is the user's choice, or
 * NULL. With `widely`, the file's `name` and `state_dir` may have changed. Gives the setup of
 * supervisor/setup.h for the caller to release, or NULL if no supervisor answers. */
json_t *running_find(const struct topology *t, const char *path, const char *state_dir,
                     bool widely);

#endif
