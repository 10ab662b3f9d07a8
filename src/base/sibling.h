/* What comes with the program that runs: etlctl's other programs, its data and its documents.
 *
 * They are where configure put them; or, if the whole prefix has been moved, as far from the
 * program as they were; or, in a build tree, beside it. */
#ifndef ETL_BASE_SIBLING_H
#define ETL_BASE_SIBLING_H

#include "base/error.h"

/* Where the program would be; it may not exist. The caller frees it. */
char *sibling_path(const char *name, struct error *err);
/* The real path of a file or folder of share/etlctl, which must exist. The caller frees it. */
char *sibling_data(const char *name, struct error *err);

#endif
