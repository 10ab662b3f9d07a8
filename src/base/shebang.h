/* Finds faults in a script's #! line. A shell reports them as the script's being "not found". */
#ifndef ETL_BASE_SHEBANG_H
#define ETL_BASE_SHEBANG_H

#include "base/error.h"

/* A program that is about to be started, as spawn_locate() has found it. */
struct shebang_subject {
    const char *name; /* as the user wrote it */
    const char *path;
    const char *search_path;
    const char *folder;
};

/* Fails only if the program is sure not to work. One that cannot be read passes. */
MUST_CHECK bool shebang_check(const struct shebang_subject *s, struct error *err);

#endif
