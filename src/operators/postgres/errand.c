#include "operators/postgres/errand.h"
#include "topics/thread.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct trip {
    struct errand errand;
    int returned;
    atomic_bool one_left; /* whichever side is the second to leave cleans up */
};

static void end_trip(struct trip *t, bool discard)
{
    if (discard)
        t->errand.discard(t->errand.data);
    if (t->returned >= 0)
        close(t->returned);
    free(t);
}

static void *travel(void *data)
{
    struct trip *t = data;
    t->errand.call(t->errand.data);
    if (atomic_exchange(&t->one_left, true))
        end_trip(t, true);
    else
        eventfd_write(t->returned, 1);
    return NULL;
}

bool errand_run(struct errand errand, int give_up, int patience, struct error *err)
{
    struct trip *t = mem_zeroed(1, sizeof *t);
    t->errand = errand;
    t->returned = eventfd(0, EFD_CLOEXEC);
    pthread_t thread = 0;
    if (t->returned < 0 ? !error_system(err, "cannot make an eventfd")
                        : !thread_start(&thread, travel, t, err)) {
        end_trip(t, true);
        return false;
    }
    struct pollfd events[] = {{t->returned, POLLIN, 0}, {give_up, POLLIN, 0}};
    while (poll(events, COUNT_OF(events), patience) < 0 && errno == EINTR)
        continue;
    if (!atomic_exchange(&t->one_left, true)) {
        pthread_detach(thread);
        return error_set(err, "interrupted");
    }
    pthread_join(thread, NULL);
    end_trip(t, false);
    return true;
}
