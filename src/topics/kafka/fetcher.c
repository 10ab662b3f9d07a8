#include "topics/kafka/fetcher.h"
#include "protocol/label.h"

#include "base/pack.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    STOP_WAIT_MS = 3000
};

struct feed {
    struct cursor at;
    rd_kafka_topic_t *topic; /* shared by the feeds of one topic, and owned by the first */
    bool started;
    bool dry; /* the broker had no more that was committed */
};

struct fetcher {
    struct client *client;
    rd_kafka_queue_t *queue;
    rd_kafka_message_t *message; /* the last one given */
    struct buf headers;
    rd_kafka_topic_partition_list_t *positions;
    struct feed *feeds;
    size_t count;
    size_t recent;             /* the feed of the last message */
    const struct feed *astray; /* one that was out of bounds from the start */

    /* What fills the queue, and what has been taken from it since it was last empty. */
    int64_t full_offsets, full_bytes;
    int64_t taken_offsets, taken_bytes;
};

static const struct setting defaults[] = {
    /* Room for two answers, so that one is fetched while the other is read. */
    {"queued.min.messages", "15000"},
    {"queued.max.messages.kbytes", "1500"},
    {"max.partition.fetch.bytes", "1000000"},
    {"fetch.max.bytes", "1000000"},
    {"fetch.error.backoff.ms", "100"},
    {"check.crcs", "true"},
    {NULL, NULL},
};

static bool connect_client(struct fetcher *f, const struct storage *storage, const char *stage,
                           struct error *err)
{
    rd_kafka_conf_t *conf = client_configure(storage, defaults, err);
    if (!conf)
        return false;
    client_set(conf, "isolation.level", "read_committed");
    client_set(conf, "auto.offset.reset", "error");
    client_set(conf, "enable.auto.commit", "false");
    client_set(conf, "enable.auto.offset.store", "false");
    client_set(conf, "enable.partition.eof", "true");
    /* Unknown before librdkafka 2.2, where restart_if_stalled() does its job. */
    char unused[128];
    (void)rd_kafka_conf_set(conf, "fetch.queue.backoff.ms", "10", unused, sizeof unused);
    f->full_offsets = client_get_number(conf, "queued.min.messages");
    f->full_bytes = client_get_number(conf, "queued.max.messages.kbytes") * 1000;
    f->client = client_open(storage, stage, RD_KAFKA_CONSUMER, conf, err);
    return f->client != NULL;
}

static bool fail(struct fetcher *f, const struct feed *feed, rd_kafka_resp_err_t code,
                 const char *detail, struct error *err)
{
    client_fail(f->client, code, detail, err);
    return error_wrap(err, "cannot read partition %d of %s at offset %" PRId64, feed->at.partition,
                      feed->at.topic, feed->at.next);
}

static bool start_feeds(struct fetcher *f, struct error *err)
{
    /* A request waits behind a fetch on its connection, so all lookups come first. */
    for (size_t i = 0; i < f->count; i++) {
        struct feed *feed = &f->feeds[i];
        bool same = i > 0 && strcmp(feed->at.topic, feed[-1].at.topic) == 0;
        feed->topic = same ? feed[-1].topic : cluster_open_topic(f->client, feed->at.topic, err);
        if (!feed->topic)
            return false;
        if (feed->at.next < feed->at.first || feed->at.next > feed->at.end)
            f->astray = feed;
    }
    for (size_t i = 0; i < f->count; i++) {
        struct feed *feed = &f->feeds[i];
        if (rd_kafka_consume_start_queue(feed->topic, feed->at.partition, feed->at.next, f->queue))
            return fail(f, feed, rd_kafka_last_error(), NULL, err);
        feed->started = true;
    }
    return true;
}

struct fetcher *fetcher_open(const struct storage *storage, const char *stage,
                             const struct cursor *cursors, size_t count, int waker,
                             struct error *err)
{
    struct fetcher *f = mem_zeroed(1, sizeof *f);
    f->count = count;
    f->feeds = mem_zeroed(count, sizeof *f->feeds);
    for (size_t i = 0; i < count; i++)
        f->feeds[i].at = cursors[i];
    f->positions = cluster_list(cursors, count, RD_KAFKA_OFFSET_INVALID);
    if (connect_client(f, storage, stage, err)) {
        f->queue = rd_kafka_queue_new(client_handle(f->client));
        client_watch_queue(f->queue, waker);
        if (start_feeds(f, err))
            return f;
    }
    fetcher_close(f);
    return NULL;
}

static void drop_message(struct fetcher *f)
{
    if (f->message)
        rd_kafka_message_destroy(f->message);
    f->message = NULL;
}

void fetcher_close(struct fetcher *f)
{
    if (!f)
        return;
    drop_message(f);
    for (size_t i = 0; i < f->count && f->feeds[i].started; i++) {
        struct watch watch;
        client_guard(f->client, &watch, "stopping a fetch", STOP_WAIT_MS);
        (void)rd_kafka_consume_stop(f->feeds[i].topic, f->feeds[i].at.partition);
        watch_end(&watch);
    }
    if (f->queue) {
        client_watch_queue(f->queue, -1);
        rd_kafka_queue_destroy(f->queue);
    }
    rd_kafka_topic_partition_list_destroy(f->positions);
    for (size_t i = 0; i < f->count; i++)
        if (f->feeds[i].topic && (i == 0 || f->feeds[i].topic != f->feeds[i - 1].topic))
            rd_kafka_topic_destroy(f->feeds[i].topic);
    client_close(f->client);
    buf_free(&f->headers);
    free(f->feeds);
    free(f);
}

static bool report_gap(const struct cursor *at, struct error *err)
{
    if (at->next < at->first)
        error_set(err,
                  "it now starts at %" PRId64
                  ", so records were deleted before they were read, as happens "
                  "when the topic's retention is too short",
                  at->first);
    else
        error_set(err, "it no longer holds that offset: records were deleted before they were "
                       "read, or the topic was made anew");
    err->code = ERANGE;
    return error_wrap(err, "gap in partition %d of %s at offset %" PRId64, at->partition, at->topic,
                      at->next);
}

static struct feed *feed_of(struct fetcher *f, const rd_kafka_message_t *message)
{
    for (size_t tried = 0; tried < f->count; tried++) {
        struct feed *feed = &f->feeds[f->recent];
        if (feed->topic == message->rkt && feed->at.partition == message->partition)
            return feed;
        f->recent = (f->recent + 1) % f->count;
    }
    return NULL;
}

/* Moves the feed past `offset`, and makes the record a filler for it. */
static void advance(struct fetcher *f, struct feed *feed, int64_t offset, struct record *record)
{
    *record = (struct record){
        .offset = offset,
        .partition = feed->at.partition,
        .input = feed->at.input,
        .shard = feed->at.shard,
        .filler = true,
    };
    f->taken_offsets += offset + 1 - feed->at.next;
    feed->at.next = offset + 1;
}

static void take_own_headers(const rd_kafka_message_t *m, struct record *record)
{
    rd_kafka_headers_t *headers = NULL;
    const void *data = NULL;
    size_t size = 0;
    if (rd_kafka_message_headers(m, &headers))
        return;
    if (!rd_kafka_header_get_last(headers, CLIENT_LABEL_HEADER, &data, &size) &&
        size <= LONGEST_LABEL)
        record->label = (struct slice){data, size};
    if (rd_kafka_header_get_last(headers, CLIENT_ORIGIN_HEADER, &data, &size) ||
        size != 2 * sizeof(uint64_t))
        return;
    struct unpacker u = {.rest = {data, size}};
    record->moved = true;
    record->origin = (int64_t)unpack_u64(&u);
    record->time = (int64_t)unpack_u64(&u);
}

/* As fetcher_next(), but 0 says only that this message holds nothing new. */
static int take_message(struct fetcher *f, struct record *record, struct error *err)
{
    const rd_kafka_message_t *m = f->message;
    struct feed *feed = feed_of(f, m);
    if (m->err && (!feed || m->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)) {
        if (!feed)
            client_fail(f->client, m->err, rd_kafka_message_errstr(m), err);
        else if (m->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET)
            report_gap(&feed->at, err);
        else
            fail(f, feed, m->err, rd_kafka_message_errstr(m), err);
        return -1;
    }
    if (!feed)
        return 0;
    feed->dry = m->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    int64_t offset = feed->dry ? m->offset - 1 : m->offset;
    if (offset < feed->at.next)
        return 0;
    advance(f, feed, offset, record);
    if (!feed->dry) {
        record->filler = false;
        record->key = (struct slice){m->key, m->key_len};
        record->value = (struct slice){m->payload, m->len};
        record->time = rd_kafka_message_timestamp(m, NULL);
        take_own_headers(m, record);
        f->taken_bytes += (int64_t)m->len;
    }
    return 1;
}

static bool take_known_filler(struct fetcher *f, struct record *record)
{
    for (size_t i = 0; i < f->count; i++) {
        if (f->positions->elems[i].offset > f->feeds[i].at.next) {
            advance(f, &f->feeds[i], f->positions->elems[i].offset - 1, record);
            return true;
        }
    }
    return false;
}

/* librdkafka swallows transaction markers, but its position moves past them. That shows them at
 * once, whereas the end of a partition is reported only after a fetch has waited in vain. */
static bool take_filler(struct fetcher *f, struct record *record)
{
    return take_known_filler(f, record) ||
           (!rd_kafka_position(client_handle(f->client), f->positions) &&
            take_known_filler(f, record));
}

/* Having filled the queue, librdkafka sleeps for up to a second however soon it is emptied. A seek
 * wakes it, and with the queue empty throws nothing away. */
static bool restart_if_stalled(struct fetcher *f, struct error *err)
{
    bool stalled = f->taken_offsets >= f->full_offsets || f->taken_bytes >= f->full_bytes;
    f->taken_offsets = f->taken_bytes = 0;
    for (size_t i = 0; stalled && i < f->count; i++) {
        const struct feed *feed = &f->feeds[i];
        rd_kafka_resp_err_t code = rd_kafka_seek(feed->topic, feed->at.partition, feed->at.next, 0);
        if (code)
            return fail(f, feed, code, NULL, err);
    }
    return true;
}

int fetcher_next(struct fetcher *f, struct record *record, struct error *err)
{
    if (f->astray) {
        report_gap(&f->astray->at, err);
        return -1;
    }
    for (;;) {
        drop_message(f);
        f->message = rd_kafka_consume_queue(f->queue, 0);
        if (!f->message)
            break;
        int result = take_message(f, record, err);
        if (result != 0)
            return result;
    }
    if (take_filler(f, record))
        return 1;
    return restart_if_stalled(f, err) ? 0 : -1;
}

bool fetcher_add_headers(struct fetcher *f, struct record *record, struct error *err)
{
    rd_kafka_headers_t *headers = NULL;
    rd_kafka_resp_err_t code = rd_kafka_message_headers(f->message, &headers);
    if (code && code != RD_KAFKA_RESP_ERR__NOENT)
        return error_set(err,
                         "cannot read the headers at offset %" PRId64 " in partition %d of %s: %s",
                         record->offset, record->partition, f->feeds[f->recent].at.topic,
                         rd_kafka_err2str(code));
    f->headers.size = 0;
    const char *name = NULL;
    const void *value = NULL;
    size_t size = 0;
    for (size_t i = 0; !code && !rd_kafka_header_get_all(headers, i, &name, &value, &size); i++) {
        pack_slice(&f->headers, slice_of(name));
        pack_slice(&f->headers, (struct slice){value, size});
    }
    record->headers = buf_slice(&f->headers);
    return true;
}

bool fetcher_reached(const struct fetcher *f, const struct cursor *cursors)
{
    for (size_t i = 0; i < f->count; i++)
        if (f->feeds[i].at.next < cursors[i].end)
            return false;
    return !f->astray;
}

bool fetcher_blocked(const struct fetcher *f, const struct cursor *cursors)
{
    for (size_t i = 0; i < f->count; i++)
        if (f->feeds[i].at.next < cursors[i].end && !f->feeds[i].dry)
            return false;
    return !fetcher_reached(f, cursors);
}

struct client *fetcher_client(const struct fetcher *f)
{
    return f->client;
}
