/* Both engines: looking at a stage from outside. */
#include "base/clock.h"
#include "outsider.h"

#include <unistd.h>

static const char *inspected_state(const struct stage *s)
{
    struct error err;
    struct buf text = {0};
    struct inspector *in = inspect_open(&s->storage);
    MUST(inspect_shared_state(in, s->plan.id, SPACE_KEYS, SLICE_NONE, text_add_entry, &text, &err),
         err);
    inspect_close(in);
    return text_keep(s->world, &text);
}

START_TEST(what_never_ran_is_empty_and_is_not_created)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_after(stage_new(w, "source"), "reader");
    ck_assert_str_eq(stage_tail(s, MAIN, INSPECT_ALL), "");
    ck_assert_str_eq(stage_tail(s, DEAD, 10), "");
    ck_assert_str_eq(inspected_state(s), "");
    ck_assert_int_eq(stage_lag(s), 0);
    ck_assert_int_ne(access(w->storage.state_dir, F_OK), 0);
    if (_i == KAFKA)
        ck_assert_int_eq(outsider_count_topics(w, w->storage.topology), 0);
    world_close(w);
}
END_TEST

START_TEST(only_committed_state_shows)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_new(w, "keeper");
    stage_start(s);
    stage_put(s, 0, "b=1 a=1");
    stage_commit(s);
    stage_put(s, 0, "a=2 c=2");
    ck_assert_str_eq(inspected_state(s), "a=1 b=1");
    stage_close(s);
    ck_assert_str_eq(inspected_state(s), "a=1 b=1");
    world_close(w);
}
END_TEST

START_TEST(lag_counts_what_is_uncommitted_and_reaches_zero)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    struct stage *reader = stage_after(source, "reader");
    const int marker = _i == KAFKA;
    stage_start(source);
    stage_publish(source, "a b c");
    ck_assert_str_eq(stage_tail(source, MAIN, 1), "c"); /* by now the marker is written */
    ck_assert_int_eq(stage_lag(reader), 3 + marker);

    stage_start(reader);
    struct record first = stage_next(reader);
    stage_advance(reader, &first);
    stage_commit(reader);
    ck_assert_str_eq(stage_drain(reader), "b c");
    ck_assert_int_eq(stage_lag(reader), 2 + marker);
    stage_commit(reader);
    ck_assert_int_eq(stage_lag(reader), 0);
    stage_close(reader);
    ck_assert_int_eq(stage_lag(reader), 0);
    world_close(w);
}
END_TEST

static int64_t backlog_of(const struct stage *s)
{
    struct error err;
    int64_t oldest = 0;
    struct inspector *in = inspect_open(&s->storage);
    MUST(inspect_backlog(in, &s->plan, &oldest, &err), err);
    inspect_close(in);
    return oldest;
}

/* On the embedded engine, there are enough frames for the search to leap over some. */
START_TEST(the_backlog_is_as_old_as_its_first_record)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    struct stage *reader = stage_after(source, "reader");
    const int commits = _i == KAFKA ? 3 : 40;
    char value[3000] = "";
    memset(value, 'x', sizeof value - 1);
    stage_start(source);
    ck_assert_int_eq(backlog_of(reader), CLOCK_NEVER);
    for (int i = 0; i < commits; i++) {
        stage_publish(source, value);
        for (int64_t now = clock_wall(); clock_wall() == now;)
            continue;
    }
    stage_start(reader);
    for (int i = 0; i < commits; i++) {
        struct record record = stage_next(reader);
        ck_assert_int_eq(backlog_of(reader), record.time);
        stage_advance(reader, &record);
        stage_commit(reader);
    }
    ck_assert_int_eq(backlog_of(reader), CLOCK_NEVER);
    world_close(w);
}
END_TEST

START_TEST(a_range_counts_records)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_new(w, "source");
    stage_start(s);
    ck_assert_str_eq(stage_tail(s, MAIN, 10), "");
    static const char *const commits[] = {"a b c", "d", "e", "k=f"};
    for (size_t i = 0; i < COUNT_OF(commits); i++)
        stage_publish(s, commits[i]);
    ck_assert_str_eq(stage_tail(s, MAIN, 0), "");
    ck_assert_str_eq(stage_tail(s, MAIN, 1), "k=f");
    ck_assert_str_eq(stage_tail(s, MAIN, 4), "c d e k=f");
    ck_assert_str_eq(stage_tail(s, MAIN, 7), "a b c d e k=f");
    ck_assert_str_eq(stage_tail(s, MAIN, INSPECT_ALL), "a b c d e k=f");
    world_close(w);
}
END_TEST

/* Publishes more each time that it has caught up, and stops at the record "stop". */
struct follower {
    struct stage *source;
    const char *const *script;
    bool caught_up;
    struct buf text;
};

static bool follow(void *context, const struct record *record)
{
    struct follower *f = context;
    if (record) {
        text_add_record(&f->text, record);
        f->caught_up = true;
        return !slice_equal(record->value, SLICE_LITERAL("stop"));
    }
    if (f->caught_up && *f->script) {
        if (!f->source->engine)
            stage_start(f->source);
        stage_publish(f->source, *f->script++);
        f->caught_up = false;
    }
    return true;
}

static const char *follow_script(struct stage *source, int64_t last)
{
    static const char *const script[] = {"x", "y stop unseen", NULL};
    struct follower f = {.source = source, .script = script, .caught_up = true};
    struct error err;
    struct inspector *in = inspect_open(&source->storage);
    MUST(inspect_records(in, &source->outputs[MAIN], (struct inspect_range){last, true}, follow, &f,
                         &err),
         err);
    inspect_close(in);
    return text_keep(source->world, &f.text);
}

START_TEST(following_goes_on_from_the_range)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    stage_start(source);
    stage_publish(source, "a b");
    ck_assert_str_eq(follow_script(source, 1), "b x y stop");
    world_close(w);
}
END_TEST

START_TEST(following_waits_for_the_topic)
{
    struct world *w = world_open(_i);
    ck_assert_str_eq(follow_script(stage_new(w, "source"), 0), "x y stop");
    world_close(w);
}
END_TEST

Suite *inspection_suite(void)
{
    const TTest *const tests[] = {
        what_never_ran_is_empty_and_is_not_created,
        only_committed_state_shows,
        lag_counts_what_is_uncommitted_and_reaches_zero,
        the_backlog_is_as_old_as_its_first_record,
        a_range_counts_records,
        following_goes_on_from_the_range,
        following_waits_for_the_topic,
        NULL,
    };
    Suite *suite = suite_create("inspection");
    suite_add(suite, EMBEDDED, tests);
    suite_add(suite, KAFKA, tests);
    return suite;
}
