/* Which of librdkafka's properties a user may set. */
#ifndef ETL_TOPICS_PROPERTIES_H
#define ETL_TOPICS_PROPERTIES_H

#include "base/error.h"

/* Fails for a name or value that librdkafka refuses, and for a property that the guarantees rest
 * on. The message names the property, and may quote the value. Connects to nothing. */
MUST_CHECK bool properties_check(const char *name, const char *value, struct error *err);

#endif
