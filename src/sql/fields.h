/* Finds several fields of a JSON record in one pass, as base/field.h finds one. */
#ifndef ETL_SQL_FIELDS_H
#define ETL_SQL_FIELDS_H

#include "base/buf.h"

struct fields;

/* The paths are copied. There may be none. */
struct fields *fields_new(const char *const *paths, size_t count);
void fields_free(struct fields *f);

/* Sets `found[i]` to the JSON at path i, or to absent. Gives false if the record is not JSON. */
MUST_CHECK bool fields_read(struct fields *f, struct slice record, struct slice *found);

#endif
