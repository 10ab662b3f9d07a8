/* The files of web/. The build makes this table; see local.mk. */
#ifndef ETL_DASHBOARD_ASSETS_H
#define ETL_DASHBOARD_ASSETS_H

#include "base/asset.h"

extern const struct asset assets[];

#endif
