/* The benchmarks' end of Kafka, the same for every side. Topics have one partition.
 *
 *   topic create BROKERS TOPIC
 *   topic delete BROKERS PREFIX
 *   topic load   BROKERS TOPIC   writes stdin's lines, each a key, a tab and a value
 *   topic send   BROKERS TOPIC   the same, but a record does not wait for others
 *   topic count  BROKERS TOPIC   reads what is committed, for ever, and prints a line for each
 *                                transaction: when it began to arrive, in CLOCK_MONOTONIC's
 *                                seconds, and the count and digest of all records to its end
 *   topic digest                 writes that digest after each of stdin's lines, in binary */
#include <err.h>
#include <inttypes.h>
#include <librdkafka/rdkafka.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>

enum {
    PATIENCE_MS = 60000,
    INPUT_BUFFER = 1 << 16
};

struct record {
    char *key, *value;
    size_t key_size, value_size;
};

struct tally {
    uint64_t count, digest;
    int64_t next_offset;
    bool in_transaction;
    struct timespec arrived;
};

static void check(rd_kafka_resp_err_t code, const char *what)
{
    if (code)
        errx(EXIT_FAILURE, "cannot %s: %s", what, rd_kafka_err2str(code));
}

static void on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *context)
{
    (void)client, (void)context;
    check(message->err, "write a record");
}

/* `settings` has names and values in turn, and then NULL. */
static rd_kafka_t *open_client(rd_kafka_type_t type, const char *brokers,
                               const char *const *settings)
{
    char why[512];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    if (rd_kafka_conf_set(conf, "bootstrap.servers", brokers, why, sizeof why) ||
        rd_kafka_conf_set(conf, "socket.nagle.disable", "true", why, sizeof why))
        errx(EXIT_FAILURE, "%s", why);
    for (; settings && *settings; settings += 2)
        if (rd_kafka_conf_set(conf, settings[0], settings[1], why, sizeof why))
            errx(EXIT_FAILURE, "%s", why);
    if (type == RD_KAFKA_PRODUCER)
        rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    rd_kafka_t *client = rd_kafka_new(type, conf, why, sizeof why);
    if (!client)
        errx(EXIT_FAILURE, "%s", why);
    return client;
}

static rd_kafka_topic_t *open_topic(rd_kafka_t *client, const char *name)
{
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client, name, NULL);
    if (!topic)
        check(rd_kafka_last_error(), "open the topic");
    return topic;
}

/* Waits for the answer to a request about one topic. */
static void await_answer(rd_kafka_queue_t *queue, const char *what)
{
    rd_kafka_event_t *event = rd_kafka_queue_poll(queue, -1);
    check(rd_kafka_event_error(event), what);
    size_t count = 0;
    const rd_kafka_topic_result_t **results =
        rd_kafka_event_type(event) == RD_KAFKA_EVENT_CREATETOPICS_RESULT
            ? rd_kafka_CreateTopics_result_topics(event, &count)
            : rd_kafka_DeleteTopics_result_topics(event, &count);
    for (size_t i = 0; i < count; i++)
        check(rd_kafka_topic_result_error(results[i]), what);
    rd_kafka_event_destroy(event);
}

static void create_topic(const char *brokers, const char *name)
{
    char why[512];
    rd_kafka_t *client = open_client(RD_KAFKA_PRODUCER, brokers, NULL);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(client);
    rd_kafka_NewTopic_t *topic = rd_kafka_NewTopic_new(name, 1, -1, why, sizeof why);
    if (!topic)
        errx(EXIT_FAILURE, "%s", why);
    rd_kafka_CreateTopics(client, &topic, 1, NULL, queue);
    await_answer(queue, "create the topic");
    rd_kafka_NewTopic_destroy(topic);
    rd_kafka_queue_destroy(queue);
    rd_kafka_destroy(client);
}

static void delete_topics(const char *brokers, const char *prefix)
{
    rd_kafka_t *client = open_client(RD_KAFKA_PRODUCER, brokers, NULL);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(client);
    const struct rd_kafka_metadata *all = NULL;
    check(rd_kafka_metadata(client, 1, NULL, &all, PATIENCE_MS), "list the topics");
    for (int i = 0; i < all->topic_cnt; i++) {
        if (strncmp(all->topics[i].topic, prefix, strlen(prefix)) != 0)
            continue;
        rd_kafka_DeleteTopic_t *topic = rd_kafka_DeleteTopic_new(all->topics[i].topic);
        rd_kafka_DeleteTopics(client, &topic, 1, NULL, queue);
        await_answer(queue, "delete a topic");
        rd_kafka_DeleteTopic_destroy(topic);
    }
    rd_kafka_metadata_destroy(all);
    rd_kafka_queue_destroy(queue);
    rd_kafka_destroy(client);
}

static void for_each_line(void (*take)(struct record record, void *context), void *context)
{
    static char buffer[INPUT_BUFFER];
    if (setvbuf(stdin, buffer, _IOFBF, sizeof buffer) != 0)
        errx(EXIT_FAILURE, "cannot set a buffer");
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length = 0;
    while ((length = getline(&line, &capacity, stdin)) > 0) {
        char *tab = memchr(line, '\t', (size_t)length);
        if (!tab || line[length - 1] != '\n')
            errx(EXIT_FAILURE, "a line lacks its tab or its end");
        size_t key_size = (size_t)(tab - line);
        take((struct record){line, tab + 1, key_size, (size_t)length - key_size - 2}, context);
    }
    free(line);
    if (ferror(stdin))
        err(EXIT_FAILURE, "cannot read the input");
}

struct writer {
    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
};

static void write_record(struct record record, void *context)
{
    const struct writer *writer = context;
    while (rd_kafka_produce(writer->topic, 0, RD_KAFKA_MSG_F_COPY, record.value, record.value_size,
                            record.key, record.key_size, NULL) != 0) {
        if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL)
            check(rd_kafka_last_error(), "write a record");
        rd_kafka_poll(writer->client, PATIENCE_MS);
    }
    rd_kafka_poll(writer->client, 0);
}

static void write_lines(const char *brokers, const char *name, const char *linger_ms)
{
    const char *settings[] = {"enable.idempotence", "true", "linger.ms", linger_ms, NULL};
    struct writer writer = {.client = open_client(RD_KAFKA_PRODUCER, brokers, settings)};
    writer.topic = open_topic(writer.client, name);
    for_each_line(write_record, &writer);
    check(rd_kafka_flush(writer.client, PATIENCE_MS), "write the last records");
    rd_kafka_topic_destroy(writer.topic);
    rd_kafka_destroy(writer.client);
}

static uint64_t digest_with(uint64_t digest, struct record record)
{
    digest = XXH64(record.key, record.key_size, digest);
    return XXH64(record.value, record.value_size, digest);
}

static void write_digest(struct record record, void *context)
{
    uint64_t *digest = context;
    *digest = digest_with(*digest, record);
    if (fwrite(digest, sizeof *digest, 1, stdout) != 1)
        err(EXIT_FAILURE, "cannot write the output");
}

static void end_transaction(struct tally *tally)
{
    if (tally->in_transaction &&
        (printf("%lld.%09ld %" PRIu64 " %" PRIu64 "\n", (long long)tally->arrived.tv_sec,
                tally->arrived.tv_nsec, tally->count, tally->digest) < 0 ||
         fflush(stdout) != 0))
        err(EXIT_FAILURE, "cannot write the output");
    tally->in_transaction = false;
}

static void count_record(rd_kafka_message_t *message, void *context)
{
    struct tally *tally = context;
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        end_transaction(tally);
        return;
    }
    check(message->err, "read a record");
    /* A commit's marker takes up an offset. */
    if (message->offset != tally->next_offset)
        end_transaction(tally);
    if (!tally->in_transaction)
        clock_gettime(CLOCK_MONOTONIC, &tally->arrived);
    tally->in_transaction = true;
    tally->next_offset = message->offset + 1;
    tally->count++;
    struct record record = {message->key, message->payload, message->key_len, message->len};
    tally->digest = digest_with(tally->digest, record);
}

static void count_records(const char *brokers, const char *name)
{
    /* A full queue would stop the fetching for a second. */
    /* clang-format off */
    const char *settings[] = {
        "isolation.level", "read_committed",
        "enable.partition.eof", "true",
        "fetch.wait.max.ms", "100",
        "max.partition.fetch.bytes", "8388608",
        "queued.min.messages", "10000000",
        "queued.max.messages.kbytes", "2097151",
        NULL,
    };
    /* clang-format on */
    rd_kafka_topic_t *topic = open_topic(open_client(RD_KAFKA_CONSUMER, brokers, settings), name);
    struct tally tally = {0};
    if (rd_kafka_consume_start(topic, 0, 0) == 0)
        while (rd_kafka_consume_callback(topic, 0, PATIENCE_MS, count_record, &tally) >= 0)
            continue;
    check(rd_kafka_last_error(), "read the topic");
}

int main(int argc, char **argv)
{
    uint64_t digest = 0;
    const char *action = argc == 4 ? argv[1] : "";
    if (argc == 2 && strcmp(argv[1], "digest") == 0)
        for_each_line(write_digest, &digest);
    else if (strcmp(action, "create") == 0)
        create_topic(argv[2], argv[3]);
    else if (strcmp(action, "delete") == 0 && *argv[3])
        delete_topics(argv[2], argv[3]);
    else if (strcmp(action, "load") == 0)
        write_lines(argv[2], argv[3], "100");
    else if (strcmp(action, "send") == 0)
        write_lines(argv[2], argv[3], "0");
    else if (strcmp(action, "count") == 0)
        count_records(argv[2], argv[3]);
    else
        errx(EXIT_FAILURE, "usage: topic create|delete|load|send|count BROKERS NAME, or digest");
    if (fflush(stdout) != 0)
        err(EXIT_FAILURE, "cannot write the output");
    return EXIT_SUCCESS;
}
