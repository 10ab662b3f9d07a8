/* The files that `init` writes. The build makes this table from modules/; see modules/embed.sh. */
#ifndef ETL_CLI_STARTER_H
#define ETL_CLI_STARTER_H

#include <stddef.h>

struct starter_file {
    const char *folder; /* the one that it is in: a language, or "common" */
    const char *name;
    const unsigned char *data;
    size_t size;
};

/* Ends with an entry that has no name. */
extern const struct starter_file starter_files[];

#endif
