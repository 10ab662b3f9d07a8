/* The folders of the package's service etlctl@NAME; see packaging/systemd. */
#ifndef ETL_CLI_INSTANCE_H
#define ETL_CLI_INSTANCE_H

#include "base/error.h"

/* Fails if `folder` holds the topology of a service that has run, and this process is neither that
 * service nor a command of etlctl-service. Such a command would miss the service's state, or leave
 * files there that the service cannot open. */
MUST_CHECK bool instance_check_access(const char *folder, struct error *err);

#endif
