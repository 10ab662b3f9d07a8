/* On Kafka, a host is a state directory. Its name is the machine's, with random digits that keep
 * it apart from others, and it stays what it was when the directory was first used. */
#ifndef ETL_SUPERVISOR_HOST_NAME_H
#define ETL_SUPERVISOR_HOST_NAME_H

#include "base/error.h"

#include <jansson.h>

/* Adds "machine" to `storage`, and "host" if it has a name. With `make`, which needs the state
 * directory's lock, it is given one. */
MUST_CHECK bool host_name_find(json_t *storage, bool make, struct error *err);

#endif
