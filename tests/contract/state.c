/* Both engines: a stage's state, committed or not. */
#include "base/units.h"
#include "harness.h"

#include <stdlib.h>

static void check_layers(struct stage *s)
{
    ck_assert_str_eq(stage_scan(s, 0, ""), "a=1 b=3 d=3 e=2 g=3 h=");
    ck_assert_str_eq(stage_scan(s, 0, "c"), "d=3 e=2 g=3 h=");
    ck_assert_str_eq(stage_scan(s, 0, "e"), "e=2 g=3 h=");
    ck_assert_str_eq(stage_scan(s, 0, "i"), "");
    ck_assert_str_eq(stage_get(s, 0, "a"), "1");
    ck_assert_str_eq(stage_get(s, 0, "b"), "3");
    ck_assert_str_eq(stage_get(s, 0, "c"), "~");
    ck_assert_str_eq(stage_get(s, 0, "e"), "2");
    ck_assert_str_eq(stage_get(s, 0, "f"), "~");
    ck_assert_str_eq(stage_get(s, 0, "h"), "");
}

START_TEST(the_latest_change_shows_at_every_step)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_new(w, "keeper");
    stage_start(s);
    stage_put(s, 0, "d=1 c=1 b=1 a=1");
    stage_commit(s);
    stage_put(s, 0, "b=2 c=~ d=~ e=2 f=2");
    engine_commit(s->engine);
    stage_put(s, 0, "b=x b=3 d=3 f=~ g=3 h= never=~");
    check_layers(s); /* stored, being committed, and pending */
    while (engine_committing(s->engine))
        stage_wait(s);
    check_layers(s);
    stage_commit(s);
    check_layers(s);
    stage_restart(s);
    check_layers(s);
    world_close(w);
}
END_TEST

static bool take_two(void *context, struct slice key, struct slice value)
{
    struct buf *text = context;
    bool first = text->size == 0;
    return text_add_entry(text, key, value) && first;
}

START_TEST(a_scan_stops_when_told)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_new(w, "keeper");
    stage_start(s);
    stage_put(s, 0, "b=1 e=1");
    stage_commit(s);
    stage_put(s, 0, "a=2 c=2 d=2 f=2");
    static const char *const cases[][2] = {{"", "a=2 b=1"}, {"b", "b=1 c=2"}, {"c", "c=2 d=2"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf text = {0};
        MUST(engine_scan(s->engine, 0, SPACE_KEYS, slice_of(cases[i][0]), take_two, &text,
                         &s->error),
             s->error);
        ck_assert_str_eq(text_keep(w, &text), cases[i][1]);
    }
    world_close(w);
}
END_TEST

/* After a restart, and on Kafka with no local copy to go by. */
static struct stage *reopen(struct stage *s)
{
    stage_close(s);
    if (s->storage.kafka)
        s = stage_on_host(s, "elsewhere");
    stage_start(s);
    return s;
}

START_TEST(keys_are_ordered_as_bytes_and_spaces_are_apart)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_new(w, "keeper");
    stage_start(s);
    const struct slice keys[] = {SLICE_LITERAL("\xff"), SLICE_LITERAL("a\0"), SLICE_LITERAL("a"),
                                 SLICE_LITERAL("\0"), SLICE_LITERAL("")};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        engine_put(s->engine, 0, SPACE_OPERATOR, keys[i], SLICE_LITERAL("\0"));
        engine_put(s->engine, 0, SPACE_STAGE, keys[i], SLICE_LITERAL("other"));
    }
    for (int committed = 0; committed < 2; committed++) {
        struct buf text = {0};
        MUST(
            engine_scan(s->engine, 0, SPACE_OPERATOR, SLICE_NONE, text_add_entry, &text, &s->error),
            s->error);
        ck_assert(slice_equal(buf_slice(&text), SLICE_LITERAL("=\0 \0=\0 a=\0 a\0=\0 \xff=\0")));
        buf_free(&text);
        ck_assert_str_eq(stage_scan(s, 0, ""), "");
        if (!committed) {
            stage_commit(s);
            s = reopen(s);
        }
    }
    world_close(w);
}
END_TEST

static bool count_entry(void *context, struct slice key, struct slice value)
{
    *(int *)context += slice_equal(key, value);
    return true;
}

START_TEST(much_state_survives)
{
    const int keys = 50000;
    struct world *w = world_open(_i);
    struct stage *s = stage_new(w, "keeper");
    stage_start(s);
    for (int n = 0; n < keys; n++) {
        struct slice bytes = {(const char *)&n, sizeof n};
        engine_put(s->engine, 0, SPACE_KEYS, bytes, bytes);
    }
    char *bytes = mem_zeroed(MIB(16), 1);
    struct slice large = {memset(bytes, 'x', MIB(16)), MIB(16)};
    engine_put(s->engine, 0, SPACE_OPERATOR, SLICE_LITERAL("large"), large);
    stage_commit(s);

    s = reopen(s);
    int count = 0;
    MUST(engine_scan(s->engine, 0, SPACE_KEYS, SLICE_NONE, count_entry, &count, &s->error),
         s->error);
    ck_assert_int_eq(count, keys);
    struct slice value;
    MUST(engine_get(s->engine, 0, SPACE_OPERATOR, SLICE_LITERAL("large"), &value, &s->error),
         s->error);
    ck_assert(slice_equal(value, large));
    free(bytes);
    world_close(w);
}
END_TEST

Suite *state_suite(void)
{
    const TTest *const tests[] = {
        the_latest_change_shows_at_every_step,
        a_scan_stops_when_told,
        keys_are_ordered_as_bytes_and_spaces_are_apart,
        much_state_survives,
        NULL,
    };
    Suite *suite = suite_create("state");
    suite_add(suite, EMBEDDED, tests);
    suite_add(suite, KAFKA, tests);
    return suite;
}
