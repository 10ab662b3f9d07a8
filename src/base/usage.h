/* What processes use of the machine, as /proc tells. One that is gone uses nothing. */
#ifndef ETL_BASE_USAGE_H
#define ETL_BASE_USAGE_H

#include <stdint.h>
#include <sys/types.h>

struct usage {
    int64_t cpu_ms;
    int64_t memory; /* resident bytes; a page that is shared counts for each process */
};

/* Of all that descend from the process; the time includes those that have been reaped. Sets `*own`
 * to that of the process itself. */
struct usage usage_below(pid_t pid, struct usage *own);
/* Of a process group. It looks at every process of the machine. */
struct usage usage_of_group(pid_t group);

#endif
