/* Buffers grow with the work and are kept for more, since regrowing them is slow. Once a burst is
 * over they go back to the system, so a stage that is idle is as small as one that never worked. */
#include "adapters/stage.h"
#include "base/units.h"

#include <malloc.h>

enum {
    BURST_BYTES = KIB(64),
    CALM_MS = 1000,
};

void shrink_note_commit(struct host *h, size_t bytes)
{
    h->swelling += bytes;
    if (h->swelling >= BURST_BYTES) {
        h->shrink_at = h->now + CALM_MS;
        h->swelling = 0;
    }
}

void shrink_if_calm(struct host *h)
{
    if (h->shrink_at == 0 || !commit_is_idle(h))
        return;
    if (h->now < h->shrink_at) {
        host_wake(h, h->shrink_at);
        return;
    }
    h->shrink_at = 0;
    if (h->tenure.self && h->kind->shrink)
        h->kind->shrink(h->tenure.self);
    window_shrink(&h->tenure.window);
    engine_shrink(h->engine);
    buf_free(&h->key);
    buf_free(&h->scratch);
#ifdef __GLIBC__
    (void)malloc_trim(0);
#endif
}
