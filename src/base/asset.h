/* A file that is built into a program. EMBED in Makefile.am makes lists of these, which end with an
 * entry that has no name. */
#ifndef ETL_BASE_ASSET_H
#define ETL_BASE_ASSET_H

#include <stddef.h>

struct asset {
    const char *name;
    size_t size;
    const unsigned char *data;
};

#endif
