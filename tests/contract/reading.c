/* Both engines: what a stage reads, and where it starts. */
#include "base/clock.h"
#include "base/units.h"
#include "harness.h"

#include <stdlib.h>

static struct stage *started_source(struct world *w, const char *id)
{
    struct stage *s = stage_new(w, id);
    stage_start(s);
    return s;
}

static struct stage *started_reader(struct stage *from, const char *id)
{
    struct stage *s = stage_after(from, id);
    stage_start(s);
    return s;
}

START_TEST(absent_and_empty_differ)
{
    struct world *w = world_open(_i);
    struct stage *source = started_source(w, "source");
    const char *records = "k=v v =v k= k=~ = =~ ~";
    stage_publish(source, records);
    ck_assert_str_eq(stage_drain(started_reader(source, "reader")), records);
    world_close(w);
}
END_TEST

/* Every byte value, in no pattern that a short period or compression would hide. */
static struct slice noise(char *bytes, size_t size)
{
    uint64_t state = size;
    for (size_t i = 0; i < size; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        bytes[i] = (char)(state >> 56);
    }
    return (struct slice){bytes, size};
}

START_TEST(any_bytes_up_to_the_limit_arrive_unchanged)
{
    struct world *w = world_open(_i);
    struct stage *source = started_source(w, "source");
    size_t limit = engine_record_limit(source->engine, MAIN);
    ck_assert_uint_eq(limit, MIB(16));
    const struct slice key = SLICE_LITERAL("\0\n\xff");
    const size_t sizes[] = {1, 4000, MIB(3), limit - key.size, limit - key.size, 10};
    char *bytes = mem_zeroed(limit, 1);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        engine_emit(source->engine, MAIN, key, noise(bytes, sizes[i]));
    stage_commit(source);

    struct stage *reader = started_reader(source, "reader");
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct record record = stage_next(reader);
        ck_assert(slice_equal(record.key, key));
        ck_assert(slice_equal(record.value, noise(bytes, sizes[i])));
    }
    free(bytes);
    world_close(w);
}
END_TEST

START_TEST(a_waiting_reader_is_woken)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    struct stage *reader = started_reader(source, "reader"); /* before its input exists */
    ck_assert_str_eq(stage_drain(reader), "");
    stage_start(source);
    for (int i = 0; i < 5; i++) {
        const char *value = world_format(w, "%d", i);
        stage_publish(source, value);
        ck_assert(slice_equal(stage_next(reader).value, slice_of(value)));
    }
    world_close(w);
}
END_TEST

START_TEST(only_advancing_moves_a_position)
{
    struct world *w = world_open(_i);
    struct stage *source = started_source(w, "source");
    int64_t before = clock_wall();
    stage_publish(source, "a b");
    int64_t after = clock_wall();
    stage_publish(source, "c");

    struct stage *reader = started_reader(source, "reader");
    struct record a = stage_next(reader);
    struct record b = stage_next(reader);
    ck_assert_int_gt(b.offset, a.offset);
    ck_assert(before <= b.time && b.time <= after);
    stage_next(reader);
    stage_advance(reader, &a);
    stage_commit(reader);

    stage_restart(reader);
    struct record again = stage_next(reader);
    ck_assert(slice_equal(again.value, SLICE_LITERAL("b")));
    ck_assert_int_eq(again.offset, b.offset);
    ck_assert_int_eq(again.time, b.time);

    /* A position may go back too. */
    engine_advance(reader->engine, a.shard, a.input, a.partition, a.offset);
    stage_commit(reader);
    stage_restart(reader);
    ck_assert_str_eq(stage_drain(reader), "a b c");
    world_close(w);
}
END_TEST

static bool add_by_input(void *context, const struct record *record)
{
    struct buf *texts = context;
    return text_add_record(&texts[record->input], record);
}

START_TEST(fan_in_keeps_a_position_for_each_input)
{
    struct world *w = world_open(_i);
    struct stage *left = started_source(w, "left");
    struct stage *right = started_source(w, "right");
    stage_emit(left, DEAD, "d1");
    stage_publish(left, "l1 l2 l3");
    stage_publish(right, "r1 r2");

    struct stage *both = stage_after(left, "both");
    stage_add_input(both, &right->outputs[MAIN]);
    stage_add_input(both, &left->outputs[DEAD]);
    stage_start(both);
    struct buf texts[3] = {0};
    stage_visit(both, add_by_input, texts);
    ck_assert_str_eq(text_keep(w, &texts[0]), "l1 l2 l3");
    ck_assert_str_eq(text_keep(w, &texts[1]), "r1 r2");
    ck_assert_str_eq(text_keep(w, &texts[2]), "d1");
    stage_commit(both);
    stage_close(both);

    /* A position follows its topic, not its place in the list. */
    both->inputs[0] = right->outputs[MAIN];
    both->inputs[1] = left->outputs[MAIN];
    stage_publish(left, "l4");
    stage_publish(right, "r3");
    stage_start(both);
    ck_assert_str_eq(text_sorted(w, stage_drain(both)), "l4 r3");
    world_close(w);
}
END_TEST

START_TEST(fan_out_lets_each_read_at_its_own_pace)
{
    struct world *w = world_open(_i);
    struct stage *source = started_source(w, "source");
    struct stage *fast = started_reader(source, "fast");
    struct stage *slow = started_reader(source, "slow");
    stage_publish(source, "a");
    ck_assert_str_eq(stage_drain(fast), "a");
    stage_commit(fast);
    stage_publish(source, "b");
    ck_assert_str_eq(stage_drain(fast), "b");
    stage_commit(fast);
    stage_restart(slow);
    ck_assert_str_eq(stage_drain(slow), "a b");
    world_close(w);
}
END_TEST

START_TEST(latest_is_settled_once)
{
    struct world *w = world_open(_i);
    struct stage *source = started_source(w, "source");
    stage_publish(source, "old");
    struct stage *reader = stage_after(source, "reader");
    reader->plan.start_at_latest = true;
    ck_assert_int_eq(stage_lag(reader), 0);
    stage_start(reader);
    stage_close(reader);
    stage_publish(source, "new");
    stage_start(reader);
    ck_assert_str_eq(stage_drain(reader), "new");
    world_close(w);
}
END_TEST

START_TEST(the_end_is_reached_only_by_reading)
{
    struct world *w = world_open(_i);
    struct stage *source = started_source(w, "source");
    struct stage *reader = started_reader(source, "reader");
    ck_assert_str_eq(stage_drain(source), ""); /* no inputs */
    for (int round = 0; round < 3; round++) {
        stage_publish(source, "a");
        stage_publish(source, "b");
        MUST(engine_mark_end(reader->engine, &reader->error), reader->error);
        ck_assert(!engine_at_end(reader->engine));
        stage_next(reader);
        ck_assert(!engine_at_end(reader->engine));
        ck_assert_str_eq(stage_drain(reader), "b");
    }
    world_close(w);
}
END_TEST

enum {
    BACKLOG = 300000,
    BACKLOG_RECORD_SIZE = 200,
};

static bool check_sequence(void *context, const struct record *record)
{
    int *expected = context;
    if (record->value.size != BACKLOG_RECORD_SIZE ||
        memcmp(record->value.data, expected, sizeof *expected) != 0)
        ck_abort_msg("record %d is missing or out of order", *expected);
    ++*expected;
    return true;
}

START_TEST(a_backlog_beyond_every_buffer_arrives_in_order)
{
    struct world *w = world_open(_i);
    struct stage *source = started_source(w, "source");
    struct stage *reader = started_reader(source, "reader");
    char value[BACKLOG_RECORD_SIZE] = {0};
    for (int n = 0; n < BACKLOG; n++) {
        memcpy(value, &n, sizeof n);
        engine_emit(source->engine, MAIN, SLICE_NONE, (struct slice){value, sizeof value});
        if (n == BACKLOG / 10)
            stage_commit(source);
    }
    stage_commit(source);
    int count = 0;
    stage_visit(reader, check_sequence, &count);
    ck_assert_int_eq(count, BACKLOG);
    world_close(w);
}
END_TEST

START_TEST(a_position_can_step_back)
{
    struct world *w = world_open(_i);
    struct stage *source = started_source(w, "source");
    stage_publish(source, "a b c");
    struct stage *reader = started_reader(source, "reader");
    ck_assert_str_eq(stage_drain(reader), "a b c");
    stage_commit(reader);
    ck_assert_int_eq(stage_lag(reader), 0);
    engine_advance(reader->engine, 0, 0, 0, 1);
    stage_commit(reader);
    ck_assert_int_eq(stage_lag(reader), _i == KAFKA ? 3 : 2); /* Kafka's marker counts */
    stage_restart(reader);
    ck_assert_str_eq(stage_drain(reader), "b c");
    world_close(w);
}
END_TEST

static bool check_shard(void *context, const struct record *record)
{
    const struct stage *s = context;
    ck_assert_int_eq(engine_shard_of(s->engine, record->input, record->partition), record->shard);
    ck_assert_int_eq(engine_shard_of_key(s->engine, record->key), record->shard);
    return true;
}

START_TEST(the_shard_of_a_key_is_the_one_that_reads_it)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    source->outputs[MAIN].partitions = 3;
    stage_start(source);
    stage_publish(source, "a=1 b=1 c=1 d=1 e=1 f=1 g=1 =1 longer-than-a-word=1");
    struct stage *reader = stage_after(source, "reader");
    reader->plan.scope = SCOPE_KEYED;
    stage_start(reader);
    stage_visit(reader, check_shard, reader);
    world_close(w);
}
END_TEST

Suite *reading_suite(void)
{
    const TTest *const tests[] = {
        absent_and_empty_differ,
        any_bytes_up_to_the_limit_arrive_unchanged,
        a_waiting_reader_is_woken,
        only_advancing_moves_a_position,
        fan_in_keeps_a_position_for_each_input,
        fan_out_lets_each_read_at_its_own_pace,
        latest_is_settled_once,
        the_end_is_reached_only_by_reading,
        a_backlog_beyond_every_buffer_arrives_in_order,
        a_position_can_step_back,
        the_shard_of_a_key_is_the_one_that_reads_it,
        NULL,
    };
    Suite *suite = suite_create("reading");
    suite_add(suite, EMBEDDED, tests);
    suite_add(suite, KAFKA, tests);
    return suite;
}
