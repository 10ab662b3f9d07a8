/* A module's environment. A zeroed one is empty. */
#ifndef ETL_ADAPTERS_ENVIRONMENT_H
#define ETL_ADAPTERS_ENVIRONMENT_H

#include "base/buf.h"
#include "base/error.h"

#include <jansson.h>

struct environment {
    char **entries; /* NAME=VALUE, ending with NULL */
    size_t count;
};

/* This process's own, without what an etlctl above it may have set for a module. */
void environment_inherit(struct environment *e);
void environment_set(struct environment *e, const char *name, const char *value);
const char *environment_get(const struct environment *e, const char *name);

/* Adds a stage's `env_file` and then its `env`, reading and expanding them now; and last, where
 * the module libraries are. */
MUST_CHECK bool environment_add_options(struct environment *e, const json_t *options,
                                        const char *folder, struct error *err);
/* Adds the NAME=VALUE lines of `text`. `path` is for the error. */
MUST_CHECK bool environment_add_lines(struct environment *e, struct slice text, const char *path,
                                      struct error *err);
void environment_free(struct environment *e);

#endif
