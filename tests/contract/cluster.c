/* The Kafka engine on one host: its topics, partitions, other clients, and failures. */
#include "topics/kafka/cluster.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/units.h"
#include "outsider.h"
#include "relay.h"
#include "topics/properties.h"

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

START_TEST(topics_are_created_as_planned)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    source->outputs[MAIN].partitions = 3;
    source->outputs[MAIN].retention = CLOCK_NEVER;
    struct stage *s = stage_after(source, "work");
    s->plan.scope = SCOPE_ANY;
    stage_start(s);
    const char *state = world_format(w, "%s.work._state", w->storage.topology);
    ck_assert_int_eq(outsider_count_partitions(w, s->inputs[0].name), 3);
    ck_assert_int_eq(outsider_count_partitions(w, s->outputs[MAIN].name), 1);
    ck_assert_int_eq(outsider_count_partitions(w, state), 3);
    ck_assert_str_eq(outsider_read_setting(w, s->inputs[0].name, "retention.ms"), "-1");
    ck_assert_str_eq(outsider_read_setting(w, s->outputs[MAIN].name, "retention.ms"), "3600000");
    ck_assert_str_eq(outsider_read_setting(w, s->outputs[DEAD].name, "retention.ms"), "-1");
    ck_assert_str_eq(outsider_read_setting(w, state, "cleanup.policy"), "compact");
    world_close(w);
}
END_TEST

struct late_topic {
    struct client *client;
    const char *name;
    int partitions;
};

static void *await_late_topic(void *argument)
{
    struct late_topic *t = argument;
    struct error err;
    t->partitions = cluster_await_partitions(t->client, t->name, &err);
    return NULL;
}

/* To a client, a broker that lags behind its cluster looks as if the topic were made later. */
START_TEST(a_topic_that_the_broker_has_yet_to_hear_of_is_awaited)
{
    struct world *w = world_open(_i);
    struct error err;
    rd_kafka_conf_t *conf = client_configure(&w->storage, NULL, &err);
    struct late_topic t = {client_open(&w->storage, NULL, RD_KAFKA_PRODUCER, conf, &err),
                           world_format(w, "%s.late", w->storage.topology), 0};
    ck_assert_int_eq(cluster_count_partitions(t.client, t.name, &err), 0);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, await_late_topic, &t), 0);
    outsider_create_topic(w, t.name, 3, NULL);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    ck_assert_int_eq(t.partitions, 3);
    client_close(t.client);
    world_close(w);
}
END_TEST

START_TEST(an_existing_topic_sets_the_record_limit)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_new(w, "source");
    const struct setting small[] = {{"max.message.bytes", "10000"}, {NULL, NULL}};
    outsider_create_topic(w, s->outputs[MAIN].name, 1, small);
    stage_start(s);
    size_t limit = engine_record_limit(s->engine, MAIN);
    ck_assert(9000 < limit && limit < 10000);
    ck_assert_uint_eq(engine_record_limit(s->engine, DEAD), MIB(16));

    /* Together these are over the limit, which holds for a batch too. */
    static const char bytes[10000];
    for (size_t i = 0; i < 50; i++)
        engine_emit(s->engine, MAIN, SLICE_NONE, (struct slice){bytes, i % 10 ? 1500 : limit});
    stage_publish(s, "last");

    stage_emit(s, MAIN, "never");
    engine_emit(s->engine, MAIN, SLICE_NONE, (struct slice){bytes, limit + 1});
    engine_commit(s->engine);
    const char *message = stage_failure(s);
    ASSERT_HAS(message, "raise the topic's max.message.bytes");
    ck_assert_str_eq(stage_tail(s, MAIN, 1), "last");
    world_close(w);
}
END_TEST

static size_t count_shards(struct world *w, const char *id, enum scope scope, const struct topic *a,
                           const struct topic *b)
{
    struct stage *s = stage_new(w, id);
    s->plan.scope = scope;
    s->plan.output_count = 0;
    stage_add_input(s, a);
    stage_add_input(s, b);
    stage_start(s);
    const int *shards = NULL;
    size_t count = engine_shards(s->engine, &shards);
    for (size_t i = 0; i < count; i++)
        ck_assert_int_eq(shards[i], (int)i);
    stage_close(s);
    return count;
}

START_TEST(scope_decides_the_shards)
{
    struct world *w = world_open(_i);
    struct topic *wide = stage_new(w, "wide")->outputs;
    struct topic *narrow = stage_new(w, "narrow")->outputs;
    wide[MAIN].partitions = wide[DEAD].partitions = 3;
    narrow->partitions = 2;
    ck_assert_uint_eq(count_shards(w, "single", SCOPE_SINGLE, &wide[MAIN], &wide[DEAD]), 1);
    ck_assert_uint_eq(count_shards(w, "alike", SCOPE_KEYED, &wide[MAIN], &wide[DEAD]), 3);
    ck_assert_uint_eq(count_shards(w, "unlike", SCOPE_KEYED, wide, narrow), 1);
    ck_assert_uint_eq(count_shards(w, "any", SCOPE_ANY, narrow, wide), 3);
    world_close(w);
}
END_TEST

static bool add_partition(void *context, const struct record *record)
{
    ck_assert_int_eq(record->shard, record->partition);
    buf_format(context, " %.*s=%d", (int)record->key.size, record->key.data, record->partition);
    return true;
}

START_TEST(keys_are_partitioned_as_in_java)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    source->outputs[MAIN].partitions = 7;
    stage_start(source);
    stage_publish(source, "=v 21=v 82=v abc=v foobar=v kafka=v");
    struct stage *reader = stage_after(source, "reader");
    reader->plan.scope = SCOPE_KEYED;
    stage_start(reader);
    struct buf text = {0};
    stage_visit(reader, add_partition, &text);
    /* From BuiltInPartitioner.partitionForKey() of Kafka 4.1.2. */
    ck_assert_str_eq(text_sorted(w, text_keep(w, &text)), "21=3 82=0 =2 abc=4 foobar=0 kafka=3");
    world_close(w);
}
END_TEST

START_TEST(one_shard_may_read_every_partition)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    source->outputs[MAIN].partitions = 4;
    stage_start(source);
    struct stage *s = stage_after(source, "relay");
    s->outputs[MAIN].partitions = 3;
    for (int round = 0; round < 2; round++) {
        relay_feed(source, round * 100, (round + 1) * 100);
        stage_restart(s);
        relay_finish(s);
    }
    relay_check(s, 200);
    world_close(w);
}
END_TEST

START_TEST(the_newest_records_are_found_across_partitions)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    source->outputs[MAIN].partitions = 7;
    stage_start(source);
    stage_publish(source, "kafka=1 abc=1");
    stage_publish(source, "foobar=2");
    stage_publish(source, "abc=3 21=3");
    ck_assert_str_eq(text_sorted(w, stage_tail(source, MAIN, 3)), "21=3 abc=3 foobar=2");
    world_close(w);
}
END_TEST

START_TEST(a_changed_partition_count_is_refused)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_after(stage_new(w, "source"), "work");
    s->plan.scope = SCOPE_KEYED;
    stage_start(s);
    outsider_add_partitions(w, s->inputs[0].name, 2);
    const char *message = stage_failure(s);
    ASSERT_HAS(message, "went from 1 to 2 partitions");
    const char *refusal = "in 1 shard, but its inputs' partitions now call for 2";
    message = stage_failure(s);
    ASSERT_HAS(message, refusal);
    /* Widening the changelog to match moves no key's state. */
    outsider_add_partitions(w, world_format(w, "%s.work._state", w->storage.topology), 2);
    message = stage_failure(s);
    ASSERT_HAS(message, refusal);
    world_close(w);
}
END_TEST

START_TEST(a_single_shard_reads_all_of_a_new_partition)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_after(stage_new(w, "source"), "reader");
    s->plan.start_at_latest = true;
    stage_start(s);
    stage_close(s);
    outsider_add_partitions(w, s->inputs[0].name, 2);
    outsider_commit(outsider_begin(w, s->inputs[0].name, 1, SLICE_NONE, "new"));
    stage_start(s);
    ck_assert_str_eq(stage_drain(s), "new");
    world_close(w);
}
END_TEST

START_TEST(aborted_and_open_transactions_stay_unseen)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    struct stage *reader = stage_after(source, "reader");
    const char *topic = source->outputs[MAIN].name;
    stage_start(source);
    stage_start(reader);
    stage_publish(source, "a");
    for (int i = 0; i < 3; i++)
        outsider_abort(outsider_begin(w, topic, 0, SLICE_NONE, "aborted"));
    ck_assert_str_eq(stage_tail(source, MAIN, 1), "a");
    ck_assert_str_eq(stage_drain(reader), "a");
    stage_commit(reader);
    ck_assert_int_eq(stage_lag(reader), 0);

    /* The end lies behind an open transaction, which holds back what was committed after it. */
    struct client *open = outsider_begin(w, topic, 0, SLICE_NONE, "open");
    stage_publish(source, "b");
    MUST(engine_mark_end(reader->engine, &reader->error), reader->error);
    ck_assert_str_eq(stage_tail(source, MAIN, INSPECT_ALL), "a");
    struct record record;
    ck_assert(stage_poll(reader));
    ck_assert_int_eq(engine_read(reader->engine, &record, &reader->error), 0);
    ck_assert(!engine_at_end(reader->engine));
    outsider_abort(open);
    ck_assert_str_eq(stage_drain(reader), "b");
    world_close(w);
}
END_TEST

START_TEST(a_gap_is_never_skipped)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    struct stage *reader = stage_after(source, "reader");
    stage_start(source);
    relay_feed(source, 0, 100);
    stage_start(reader);
    engine_advance(reader->engine, 0, 0, 0, 10);
    stage_commit(reader);
    stage_close(reader);
    outsider_delete_records(w, source->outputs[MAIN].name, 50);

    stage_start(reader);
    struct record record;
    ck_assert_int_eq(engine_read(reader->engine, &record, &reader->error), -1);
    ASSERT_HAS(reader->error.text, "at offset 10: it now starts at 50");
    stage_mend_gap(reader, 50);
    struct stage *fresh = stage_after(source, "fresh");
    stage_start(fresh);
    ck_assert_int_eq(stage_next(fresh).offset, 50);
    world_close(w);
}
END_TEST

START_TEST(a_gap_that_opens_while_reading_is_reported)
{
    struct world *w = world_open(_i);
    json_object_set_new(w->properties, "queued.max.messages.kbytes", json_string("1"));
    struct stage *source = stage_new(w, "source");
    struct stage *reader = stage_after(source, "reader");
    stage_start(source);
    stage_start(reader);
    /* The reader fetches only the first of these ahead. */
    struct slice large = {mem_zeroed(MIB(1), 1), MIB(1)};
    for (int i = 0; i < 5; i++)
        engine_emit(source->engine, MAIN, SLICE_NONE, large);
    free((void *)large.data);
    stage_commit(source);
    outsider_delete_records(w, source->outputs[MAIN].name, 4);
    const char *message = stage_failure(reader);
    ASSERT_HAS(message, "gap in partition 0");
    ck_assert_int_eq(reader->error.code, ERANGE);
    world_close(w);
}
END_TEST

/* Whichever limit makes a commit wait, it goes on where it was. */
START_TEST(a_commit_may_be_larger_than_the_queues)
{
    const char *const limits[] = {"batch.num.messages", "queue.buffering.max.messages"};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct world *w = world_open(_i);
        json_object_set_new(w->properties, limits[i], json_string("50"));
        json_object_set_new(w->properties, "linger.ms", json_string("5"));
        struct stage *source = stage_new(w, "source");
        struct stage *reader = stage_after(source, "reader");
        stage_start(source);
        stage_start(reader);
        for (int n = 0; n < 600; n++) {
            if (n % 200 == 70)
                engine_label(source->engine, MAIN, slice_of("label"));
            stage_emit(source, MAIN, world_format(w, "%d", n));
        }
        stage_commit(source);
        for (int n = 0; n < 600; n++) {
            struct record record = stage_next(reader);
            ck_assert(slice_equal(record.value, slice_of(world_format(w, "%d", n))));
            ck_assert_uint_eq(record.label.size, n % 200 == 70 ? strlen("label") : 0);
        }
        ck_assert_str_eq(stage_drain(reader), "");
        world_close(w);
    }
}
END_TEST

START_TEST(positions_outlast_the_group)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    struct stage *reader = stage_after(source, "reader");
    stage_start(source);
    stage_start(reader);
    stage_publish(source, "a");
    ck_assert_str_eq(stage_drain(reader), "a");
    stage_commit(reader);
    stage_close(reader);
    struct stage *elsewhere = stage_on_host(reader, "elsewhere");
    ck_assert_int_eq(stage_lag(elsewhere), 0);

    outsider_delete_group(w, world_format(w, "%s.reader", w->storage.topology));
    ck_assert_int_eq(stage_lag(reader), 0);
    stage_publish(source, "b");
    stage_start(elsewhere);
    ck_assert_str_eq(stage_drain(elsewhere), "b");
    world_close(w);
}
END_TEST

static void collect_log(void *context, const struct log_entry *entry)
{
    log_format(context, entry);
}

START_TEST(a_healthy_run_logs_nothing)
{
    struct buf log = {0};
    log_redirect(collect_log, &log);
    struct world *w = world_open(_i);
    /* Each of these draws a warning from the kind of client that it does not apply to. */
    json_object_set_new(w->properties, "compression.type", json_string("zstd"));
    json_object_set_new(w->properties, "fetch.min.bytes", json_string("2"));
    struct stage *source = stage_new(w, "source");
    struct stage *s = stage_after(source, "relay");
    stage_start(source);
    relay_feed(source, 0, 100);
    stage_start(s);
    relay_finish(s);
    stage_restart(s);
    relay_check(s, 100);
    world_close(w);
    log_redirect(NULL, NULL);
    ck_assert_str_eq(buf_string(&log), "");
    buf_free(&log);
}
END_TEST

START_TEST(an_unreachable_broker_is_named_with_the_cause)
{
    /* A port that is this test's own, and on which nothing listens. */
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, size), 0);
    ck_assert_int_eq(getsockname(fd, (struct sockaddr *)&address, &size), 0);

    struct world *w = world_open(_i);
    struct stage *s = stage_new(w, "source");
    s->storage.brokers = world_format(w, "127.0.0.1:%d", ntohs(address.sin_port));
    int64_t began = clock_steady();
    const char *message = stage_failure(s);
    ck_assert_int_lt(clock_steady() - began, 15000);
    ASSERT_HAS(message, s->storage.brokers);
    ASSERT_HAS(message, "Connection refused");
    file_release(&fd);
    world_close(w);
}
END_TEST

START_TEST(properties_are_checked)
{
    static const char *const refused[][3] = {
        {"isolation.level", "read_uncommitted", "never read what was not committed"},
        {"topic.acks", "1", "every replica"},
        {"bootstrap.servers", "", "kafka.brokers"},
        {"compresion.type", "zstd", "has no property compresion.type"},
        {"compression.type", "zip", "refuses the property compression.type"},
    };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        ck_assert(!properties_check(refused[i][0], refused[i][1], &err));
        ASSERT_HAS(err.text, refused[i][2]);
    }
    MUST(properties_check("security.protocol", "SASL_SSL", &err), err);
    MUST(properties_check("compression.type", "zstd", &err), err);
}
END_TEST

Suite *cluster_suite(void)
{
    const TTest *const tests[] = {
        topics_are_created_as_planned,
        a_topic_that_the_broker_has_yet_to_hear_of_is_awaited,
        an_existing_topic_sets_the_record_limit,
        scope_decides_the_shards,
        keys_are_partitioned_as_in_java,
        one_shard_may_read_every_partition,
        the_newest_records_are_found_across_partitions,
        a_changed_partition_count_is_refused,
        a_single_shard_reads_all_of_a_new_partition,
        aborted_and_open_transactions_stay_unseen,
        a_gap_is_never_skipped,
        a_gap_that_opens_while_reading_is_reported,
        a_commit_may_be_larger_than_the_queues,
        positions_outlast_the_group,
        a_healthy_run_logs_nothing,
        an_unreachable_broker_is_named_with_the_cause,
        properties_are_checked,
        NULL,
    };
    Suite *suite = suite_create("cluster");
    suite_add(suite, KAFKA, tests);
    return suite;
}
