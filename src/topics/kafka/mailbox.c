#include "topics/kafka/mailbox.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/pack.h"
#include "topics/kafka/fetcher.h"
#include "topics/kafka/mail.h"
#include "topics/thread.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#define PLACE_KEY SLICE_LITERAL("control")

enum {
    /* One request tends to follow another, or the start of a stage, so looks begin close together
     * and then spread out. */
    SHORTEST_GAP_MS = 20,
    LONGEST_GAP_MS = 1000,
    GAP_AFTER_FAILURE_MS = 10000,
    LOOK_WAIT_MS = 2000,
};

/* How far a shard has got. Zeroed, it has had no request. */
struct place {
    int shard;
    int64_t next;
    uint64_t last_id; /* of the request before `next`, which tells the topic from one made anew */
};

struct mailbox {
    const struct layout *layout;
    struct client *probe;
    struct wakers wakers;

    /* The keeper's thread's own. */
    struct place *places;
    size_t count;
    bool exists;
    bool has_warned;
    struct cursor at;        /* `end` is how far the topic has been, or is being, read */
    struct fetcher *fetcher; /* while there is something to read */
    int64_t gap, look_at;

    /* What follows is the engine's thread's while `full`, and borrows from the fetcher. */
    atomic_bool full;
    struct mail mail;
    int *asked;
    struct place after; /* where the asked shards are once they have answered */
};

static bool load_place(struct store *store, struct place *place, struct error *err)
{
    struct state_change entry = {place->shard, SPACE_ENGINE, PLACE_KEY, SLICE_NONE};
    bool ok = store_get(store, &entry, err);
    struct unpacker u = {.rest = entry.value};
    place->next = (int64_t)unpack_u64(&u);
    place->last_id = unpack_u64(&u);
    store_refresh(store);
    return ok;
}

struct mailbox *mailbox_open(const struct layout *layout, struct client *probe, struct store *store,
                             const struct grant *grant, struct wakers wakers, struct error *err)
{
    struct mailbox *m = mem_zeroed(1, sizeof *m);
    m->layout = layout;
    m->probe = probe;
    m->wakers = wakers;
    m->count = grant->count;
    m->places = mem_zeroed(m->count, sizeof *m->places);
    m->asked = mem_zeroed(m->count, sizeof *m->asked);
    m->at = (struct cursor){.topic = layout->control, .partition = MAIL_REQUESTS};
    for (size_t i = 0; i < m->count; i++) {
        m->places[i].shard = grant->shards[i];
        if (!load_place(store, &m->places[i], err)) {
            mailbox_close(m);
            return NULL;
        }
    }
    return m;
}

void mailbox_close(struct mailbox *m)
{
    if (!m)
        return;
    fetcher_close(m->fetcher);
    free(m->places);
    free(m->asked);
    free(m);
}

/* Unlike those of cluster.h, these two questions are asked once, and wait only briefly. */

static rd_kafka_resp_err_t ask_if_there(struct mailbox *m)
{
    rd_kafka_t *handle = client_handle(m->probe);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(handle, m->at.topic, NULL);
    if (!topic)
        return rd_kafka_last_error();
    const rd_kafka_metadata_t *found = NULL;
    rd_kafka_resp_err_t code = rd_kafka_metadata(handle, 0, topic, &found, LOOK_WAIT_MS);
    if (!code) {
        code = found->topic_cnt > 0 ? found->topics->err : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
        rd_kafka_metadata_destroy(found);
    }
    rd_kafka_topic_destroy(topic);
    return code;
}

static rd_kafka_resp_err_t ask_for_end(struct mailbox *m, int64_t *end)
{
    rd_kafka_topic_partition_list_t *list = cluster_list(&m->at, 1, RD_KAFKA_OFFSET_END);
    rd_kafka_resp_err_t code =
        rd_kafka_offsets_for_times(client_handle(m->probe), list, LOOK_WAIT_MS);
    if (!code)
        code = list->elems->err;
    *end = list->elems->offset;
    rd_kafka_topic_partition_list_destroy(list);
    return code;
}

/* Each shard's last request is read again, to see that it is the same. */
static bool begin_reading(struct mailbox *m, struct error *err)
{
    if (!cluster_measure(m->probe, &m->at, 1, err))
        return false;
    m->at.next = m->at.end;
    for (struct place *p = m->places; p < m->places + m->count; p++) {
        if (p->next > m->at.end)
            *p = (struct place){.shard = p->shard};
        m->at.next = MIN(m->at.next, MAX(p->next - 1, m->at.first));
    }
    if (m->at.next == m->at.end)
        return true;
    const struct stage_plan *plan = m->layout->plan;
    m->fetcher = fetcher_open(plan->storage, plan->id, &m->at, 1, m->wakers.keeper, err);
    return m->fetcher != NULL;
}

/* A cluster that is out of reach is for the keeper to report. */
static bool look(struct mailbox *m, struct error *err)
{
    int64_t end = 0;
    struct watch watch;
    client_guard(m->probe, &watch, "looking for requests", CLIENT_PATIENCE_MS);
    rd_kafka_resp_err_t code = m->exists ? RD_KAFKA_RESP_ERR_NO_ERROR : ask_if_there(m);
    if (!code)
        code = ask_for_end(m, &end);
    watch_end(&watch);
    m->exists = !code && end >= 0;
    m->gap = MIN(MAX(m->gap * 3 / 2, SHORTEST_GAP_MS), LONGEST_GAP_MS);
    m->look_at = clock_steady() + m->gap;
    if (m->exists)
        return end == m->at.end || begin_reading(m, err);
    m->at.end = 0;
    return code != RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
           client_fail_for(m->probe, "Read and Write", code, NULL, err);
}

static void stop_reading(struct mailbox *m, bool has_read_all)
{
    fetcher_close(m->fetcher);
    m->fetcher = NULL;
    m->gap = m->look_at = 0;
    if (!has_read_all)
        m->at.end = 0;
}

/* Sends back to the beginning the shards whose place is in an earlier topic of this name. */
static bool places_hold(struct mailbox *m, int64_t offset, uint64_t id)
{
    bool hold = true;
    for (struct place *p = m->places; p < m->places + m->count; p++) {
        if (p->next == offset + 1 && p->last_id != id) {
            *p = (struct place){.shard = p->shard};
            hold = false;
        }
    }
    return hold;
}

static void take_record(struct mailbox *m, const struct record *record)
{
    struct request_record request;
    if (!mail_unpack_request(record->value, &request))
        request = (struct request_record){0};
    if (!places_hold(m, record->offset, request.id)) {
        stop_reading(m, false);
        return;
    }
    size_t count = 0;
    m->after = (struct place){.next = record->offset + 1, .last_id = request.id};
    for (struct place *p = m->places; p < m->places + m->count; p++) {
        if (p->next <= record->offset) {
            *p = (struct place){p->shard, m->after.next, m->after.last_id};
            m->asked[count++] = p->shard;
        }
    }
    if (count > 0 && request.body.data) {
        m->mail = (struct mail){request.body, request.expires, m->asked, count};
        m->full = true;
        thread_wake(m->wakers.engine);
    } else if (count > 0) {
        log_say(LOG_WARN, m->layout->plan->id,
                "passing over offset %" PRId64 " of %s: it is from a newer etlctl, or from none",
                record->offset, m->at.topic);
    }
}

static bool read_on(struct mailbox *m, struct error *err)
{
    while (m->fetcher && !m->full) {
        struct record record;
        int result = fetcher_next(m->fetcher, &record, err);
        if (result < 0)
            return false;
        if (result == 0) {
            if (fetcher_reached(m->fetcher, &m->at))
                stop_reading(m, true);
            break;
        }
        m->has_warned = false;
        if (!record.filler)
            take_record(m, &record);
    }
    return true;
}

int64_t mailbox_step(struct mailbox *m)
{
    struct error err;
    bool is_due = !m->fetcher && clock_steady() >= m->look_at;
    if ((is_due && !look(m, &err)) || !read_on(m, &err)) {
        if (!m->has_warned)
            log_say(LOG_WARN, m->layout->plan->id, "repairs cannot reach the stage by %s: %s",
                    m->at.topic, err.text);
        m->has_warned = true;
        stop_reading(m, false);
        m->look_at = clock_steady() + GAP_AFTER_FAILURE_MS;
    }
    return m->fetcher ? CLOCK_NEVER : m->look_at;
}

const struct mail *mailbox_peek(struct mailbox *m)
{
    return m->full ? &m->mail : NULL;
}

void mailbox_answer(struct mailbox *m, struct slice reply, struct changes *changes)
{
    struct buf bytes = {0};
    struct buf shards = {0};
    pack_u64(&bytes, (uint64_t)m->after.next);
    pack_u64(&bytes, m->after.last_id);
    for (size_t i = 0; i < m->mail.shard_count; i++) {
        changes_put(changes,
                    (struct state_change){m->asked[i], SPACE_ENGINE, PLACE_KEY, buf_slice(&bytes)});
        pack_u32(&shards, (uint32_t)m->asked[i]);
    }
    if (reply.data) {
        mail_pack_reply(&bytes,
                        &(struct reply_record){m->after.last_id, (uint32_t)m->layout->shards,
                                               buf_slice(&shards), reply});
        changes_reply(changes, buf_slice(&bytes));
    }
    buf_free(&shards);
    buf_free(&bytes);
    m->full = false;
    thread_wake(m->wakers.keeper);
}
