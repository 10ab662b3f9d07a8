#include "topics/kafka/tour.h"

#include "base/clock.h"
#include "base/file.h"
#include "topics/kafka/fetcher.h"
#include "topics/thread.h"

static bool visit_fetched(const struct tour *t, struct fetcher *f, int waker, bool follow,
                          record_visitor *visit, void *context, struct error *err)
{
    int64_t idle_since = CLOCK_NEVER;
    for (;;) {
        struct record record;
        int result = fetcher_next(f, &record, err);
        if (result < 0)
            return false;
        bool wanted = result > 0 && (follow || record.offset < t->cursors[record.shard].end);
        if (wanted && !record.filler && !visit(context, &record))
            return true;
        if (wanted) {
            idle_since = CLOCK_NEVER;
            continue;
        }
        if (follow ? !visit(context, NULL) : fetcher_reached(f, t->cursors))
            return true;
        idle_since = MIN(idle_since, clock_steady());
        int64_t idle = follow ? 0 : clock_steady() - idle_since;
        if (idle > TOUR_OPEN_TRANSACTION_MS && fetcher_blocked(f, t->cursors))
            return true;
        if (result > 0)
            continue;
        if (idle > CLIENT_PATIENCE_MS)
            return client_fail(fetcher_client(f), RD_KAFKA_RESP_ERR__TIMED_OUT, NULL, err);
        rd_kafka_poll(client_handle(fetcher_client(f)), 0);
        thread_wait(waker, TOUR_IDLE_MS);
    }
}

bool tour_take(struct tour *t, bool follow, record_visitor *visit, void *context, struct error *err)
{
    bool is_empty = !follow;
    for (size_t i = 0; i < t->count; i++) {
        t->cursors[i].shard = (int)i;
        is_empty &= t->cursors[i].next >= t->cursors[i].end;
    }
    if (is_empty)
        return true;
    int waker = thread_open_waker(err);
    struct fetcher *f =
        waker >= 0 ? fetcher_open(t->storage, NULL, t->cursors, t->count, waker, err) : NULL;
    bool ok = f && visit_fetched(t, f, waker, follow, visit, context, err);
    fetcher_close(f);
    file_release(&waker);
    return ok;
}
