/* etl-adapter: runs one stage for the supervisor. */
#include "adapters/link.h"
#include "adapters/schedule.h"
#include "adapters/stage.h"
#include "base/units.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

int main(void)
{
    mem_adopt_jansson();
#ifdef M_MMAP_THRESHOLD
    /* Left alone, glibc moves large buffers into the heap, where regrowing them leaves holes. */
    (void)mallopt(M_MMAP_THRESHOLD, MIB(1));
    (void)mallopt(M_TRIM_THRESHOLD, MIB(8));
#endif
    /* Writes report these as errors, which name the file. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    /* A module's orphans are reaped here, so that its group is seen to empty. */
    (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
    (void)unsetenv("ETL_HTTP_TOKEN"); /* it is the dashboard's, and no module's */
    struct link link;
    json_t *orders = link_open(&link);
    struct ev_loop *loop = orders ? ev_default_loop(EVFLAG_NOENV | EVBACKEND_POLL) : NULL;
    int status = 2;
    if (loop) {
        schedule_use_timezone(json_object_get(json_object_get(orders, "stage"), "options"));
        status = stage_run(loop, &link, orders);
        ev_loop_destroy(loop);
    } else {
        (void)fputs("etl-adapter is started by etlctl; see etlctl --help\n", stderr);
    }
    link_close(&link);
    json_decref(orders);
    return status;
}
