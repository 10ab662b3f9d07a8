/* Both engines: a commit counts whole or not at all, and one process at a time makes them. */
#include "base/clock.h"
#include "base/random.h"
#include "relay.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* A stage with "a b" committed to its input. All is closed. */
static struct stage *stage_with_input(struct world *w)
{
    struct stage *source = stage_new(w, "source");
    stage_start(source);
    stage_publish(source, "a b");
    stage_close(source);
    return stage_after(source, "work");
}

/* Handles one record, touching everything that a commit holds. */
static void work_on_next(struct stage *s)
{
    struct record record = stage_next(s);
    engine_emit(s->engine, MAIN, SLICE_NONE, record.value);
    engine_emit(s->engine, DEAD, SLICE_LITERAL("dead"), record.value);
    engine_put(s->engine, 0, SPACE_KEYS, record.value, SLICE_LITERAL("seen"));
    stage_advance(s, &record);
}

static void commit_one_of_two(struct stage *s)
{
    stage_start(s);
    work_on_next(s);
    stage_commit(s);
    work_on_next(s);
}

static void check_first_alone_counts(struct stage *s)
{
    stage_start(s);
    ck_assert_str_eq(stage_tail(s, MAIN, INSPECT_ALL), "a");
    ck_assert_str_eq(stage_tail(s, DEAD, INSPECT_ALL), "dead=a");
    ck_assert_str_eq(stage_scan(s, 0, ""), "a=seen");
    ck_assert_str_eq(stage_drain(s), "b");
}

START_TEST(close_drops_what_is_uncommitted)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_with_input(w);
    commit_one_of_two(s);
    stage_close(s);
    check_first_alone_counts(s);
    world_close(w);
}
END_TEST

START_TEST(kill_drops_what_is_uncommitted)
{
    struct world *w = world_open(_i);
    /* If the restart had to wait for the dead member's session to end, the test would time out. */
    json_object_set_new(w->properties, "session.timeout.ms", json_string("120000"));
    struct stage *s = stage_with_input(w);
    child_await_kill(child_start(s, commit_one_of_two));
    check_first_alone_counts(s);
    world_close(w);
}
END_TEST

START_TEST(close_finishes_a_commit_that_has_begun)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_with_input(w);
    stage_start(s);
    work_on_next(s);
    engine_commit(s->engine);
    stage_close(s);
    check_first_alone_counts(s);
    world_close(w);
}
END_TEST

START_TEST(work_during_a_commit_belongs_to_the_next)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_new(w, "source");
    stage_start(s);
    ck_assert_uint_eq(engine_pending(s->engine), 0);
    stage_emit(s, MAIN, "first");
    ck_assert_uint_gt(engine_pending(s->engine), 0);
    engine_commit(s->engine);
    ck_assert(engine_committing(s->engine));
    ck_assert_uint_eq(engine_pending(s->engine), 0);
    stage_emit(s, MAIN, "second");
    while (engine_committing(s->engine))
        stage_wait(s);
    ck_assert_str_eq(stage_tail(s, MAIN, INSPECT_ALL), "first");
    stage_commit(s);
    stage_commit(s); /* of nothing */
    ck_assert_str_eq(stage_tail(s, MAIN, INSPECT_ALL), "first second");
    world_close(w);
}
END_TEST

enum {
    KILLS = 8,
    RECORDS_PER_COMMIT = 50,
};

/* Dies within its second commit or just after, at a moment scaled by how long the first took. */
static void relay_until_killed(struct stage *s)
{
    stage_start(s);
    while (relay_some(s, RECORDS_PER_COMMIT) == 0)
        stage_wait(s);
    int64_t began = clock_steady_us();
    stage_commit(s);
    uint64_t span = (uint64_t)(clock_steady_us() - began) * 3 / 2 + 1;
    relay_some(s, RECORDS_PER_COMMIT);
    engine_commit(s->engine);
    int64_t death = clock_steady_us() + (int64_t)(random_u64() % span);
    while (clock_steady_us() < death)
        sched_yield();
}

START_TEST(kills_during_commits_lose_and_repeat_nothing)
{
    const int count = (2 * KILLS + 1) * RECORDS_PER_COMMIT;
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    stage_start(source);
    relay_feed(source, 0, count);
    stage_close(source);
    struct stage *s = stage_after(source, "relay");
    for (int i = 0; i < KILLS; i++)
        child_await_kill(child_start(s, relay_until_killed));
    stage_start(s);
    relay_finish(s);
    relay_check(s, count);
    world_close(w);
}
END_TEST

struct rival {
    struct stage *stage;
    atomic_bool opened;
};

static void *open_rival(void *argument)
{
    struct rival *r = argument;
    r->stage->engine = engine_open(&r->stage->plan, &r->stage->error);
    r->opened = true;
    return NULL;
}

START_TEST(a_second_owner_waits_for_the_lock)
{
    struct world *w = world_open(_i);
    struct stage *first = stage_new(w, "source");
    stage_start(first);
    struct rival rival = {.stage = stage_new(w, "source")};
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, open_rival, &rival), 0);
    /* Another stage opens several times over while the rival would have, but for the lock. */
    struct stage *other = stage_new(w, "other");
    for (int i = 0; i < 3; i++)
        stage_restart(other);
    stage_put(first, 0, "last=word");
    stage_commit(first);
    ck_assert(!rival.opened);

    stage_close(first);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    MUST(rival.stage->engine && stage_poll(rival.stage), rival.stage->error);
    while (!rival.stage->assigned)
        stage_wait(rival.stage);
    ck_assert_str_eq(stage_get(rival.stage, 0, "last"), "word");
    world_close(w);
}
END_TEST

Suite *commits_suite(void)
{
    const TTest *const tests[] = {
        close_drops_what_is_uncommitted,
        kill_drops_what_is_uncommitted,
        close_finishes_a_commit_that_has_begun,
        work_during_a_commit_belongs_to_the_next,
        kills_during_commits_lose_and_repeat_nothing,
        a_second_owner_waits_for_the_lock,
        NULL,
    };
    Suite *suite = suite_create("commits");
    suite_add(suite, EMBEDDED, tests);
    suite_add(suite, KAFKA, tests);
    return suite;
}
