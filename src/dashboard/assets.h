/* The files of web/. The build makes this table; see local.mk. */
#ifndef ETL_DASHBOARD_ASSETS_H
#define ETL_DASHBOARD_ASSETS_H

#include <stddef.h>

struct asset {
    const char *name;
    size_t size;
    const unsigned char *data;
};

/* Ends with an entry that has no name. */
extern const struct asset assets[];

#endif
