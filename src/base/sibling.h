/* etlctl's other programs, which are installed in the folder of the one that runs. */
#ifndef ETL_BASE_SIBLING_H
#define ETL_BASE_SIBLING_H

#include "base/error.h"

/* Where the program would be; it may not exist. The caller frees it. */
char *sibling_path(const char *name, struct error *err);

#endif
