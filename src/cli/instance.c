#include "cli/instance.h"

#include "base/buf.h"
#include "base/mem.h"

#include <stdlib.h>
#include <unistd.h>

#define TOPOLOGIES "/etc/etlctl/"

bool instance_check_access(const char *folder, struct error *err)
{
    if (!slice_starts_with(slice_of(folder), SLICE_LITERAL(TOPOLOGIES)) ||
        getenv("STATE_DIRECTORY") || access("/usr/sbin/etlctl-service", F_OK) < 0)
        return true;
    const char *name = folder + strlen(TOPOLOGIES);
    char *state_dir = mem_format("/var/lib/etlctl/%s/state", name);
    bool has_run = access(state_dir, F_OK) == 0;
    free(state_dir);
    return !has_run || error_set(err,
                                 "this topology is the service etlctl@%s; in place of 'etlctl', "
                                 "write 'etlctl-service %s'",
                                 name, name);
}
