/* The Kafka engine on several hosts, each of which is a state directory: handover, fencing, and
 * restoring state. */
#include "base/file.h"
#include "outsider.h"
#include "relay.h"
#include "topics/kafka/tenure.h"
#include "topics/thread.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

static size_t held(const struct stage *s)
{
    const int *shards = NULL;
    return s->assigned ? engine_shards(s->engine, &shards) : 0;
}

static void wait_for_either(struct stage *a, struct stage *b)
{
    engine_rest(a->engine);
    engine_rest(b->engine);
    struct pollfd fds[] = {{engine_fd(a->engine), POLLIN, 0}, {engine_fd(b->engine), POLLIN, 0}};
    ck_assert_int_gt(poll(fds, COUNT_OF(fds), PATIENCE_MS), 0);
    MUST(stage_poll(a), a->error);
    MUST(stage_poll(b), b->error);
}

static const char *changelog_of(const struct stage *s)
{
    return world_format(s->world, "%s.%s._state", s->storage.topology, s->plan.id);
}

static void set_session_timeout(struct world *w, const char *ms)
{
    json_object_set_new(w->properties, "session.timeout.ms", json_string(ms));
}

START_TEST(a_source_runs_on_one_host_and_is_handed_over)
{
    struct world *w = world_open(_i);
    set_session_timeout(w, "120000"); /* so that only leaving the group can hand it over */
    struct stage *a = stage_new(w, "source");
    struct stage *b = stage_on_host(a, "b");
    stage_start(a);
    stage_emit(a, MAIN, "dropped");
    stage_put(a, 0, "dropped=1");
    stage_open(b);
    while (a->revocations == 0 || !a->assigned || !b->assigned)
        wait_for_either(a, b);
    ck_assert_uint_eq(held(a) + held(b), 1);
    ck_assert_uint_eq(engine_pending(a->engine), 0);

    struct stage *holder = held(a) ? a : b;
    struct stage *standby = held(a) ? b : a;
    ck_assert_str_eq(stage_drain(standby), "");
    stage_put(holder, 0, "cursor=7");
    stage_publish(holder, "one");
    stage_close(holder);
    while (!held(standby))
        stage_wait(standby);
    ck_assert_str_eq(stage_scan(standby, 0, ""), "cursor=7");
    stage_publish(standby, "two");
    ck_assert_str_eq(stage_tail(standby, MAIN, INSPECT_ALL), "one two");
    world_close(w);
}
END_TEST

static int relay_a_little(struct stage *s)
{
    if (!s->assigned || engine_committing(s->engine))
        return 0;
    int count = relay_some(s, 40);
    if (engine_pending(s->engine) > 0)
        engine_commit(s->engine);
    return count;
}

START_TEST(a_host_joins_and_leaves_in_mid_stream)
{
    const int count = 100000;
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    source->outputs[MAIN].partitions = 4;
    stage_start(source);
    relay_feed(source, 0, count);
    struct stage *a = stage_after(source, "relay");
    a->plan.scope = SCOPE_KEYED;
    a->outputs[MAIN].partitions = 2;
    struct stage *b = stage_on_host(a, "b");
    stage_start(a);
    while (relay_a_little(a) == 0)
        stage_wait(a);

    stage_open(b);
    for (int by_a = 0, by_b = 0; by_a < 400 || by_b < 400;) {
        int done = relay_a_little(a);
        by_a += a->revocations > 0 ? done : 0;
        by_b += relay_a_little(b);
        wait_for_either(a, b);
    }
    ck_assert_uint_eq(held(a), 2);
    ck_assert_uint_eq(held(b), 2);
    stage_close(a);
    while (held(b) < 4) {
        relay_a_little(b);
        stage_wait(b);
    }
    relay_finish(b);
    relay_check(b, count);
    world_close(w);
}
END_TEST

static void stall_then_commit(struct stage *s)
{
    stage_start(s);
    stage_publish(s, "before");
    stage_emit(s, MAIN, "zombie");
    stage_put(s, 0, "owner=zombie");
    (void)raise(SIGSTOP);
    engine_commit(s->engine);
    while (s->revocations == 0)
        stage_wait(s);
    ck_assert_int_eq(s->commits, 1);
    stage_close(s);
}

START_TEST(a_stalled_host_loses_its_shards_and_its_work)
{
    struct world *w = world_open(_i);
    set_session_timeout(w, "2000");
    struct stage *a = stage_new(w, "source");
    struct stage *b = stage_on_host(a, "b");
    pid_t zombie = child_start(a, stall_then_commit);
    int status = 0;
    ck_assert_int_eq(waitpid(zombie, &status, WUNTRACED), zombie);
    ck_assert(WIFSTOPPED(status));
    stage_start(b);
    stage_put(b, 0, "owner=b");
    stage_publish(b, "after");
    stage_close(b);

    ck_assert_int_eq(kill(zombie, SIGCONT), 0);
    child_await_kill(zombie);
    stage_start(a);
    ck_assert_str_eq(stage_get(a, 0, "owner"), "b");
    ck_assert_str_eq(stage_tail(a, MAIN, INSPECT_ALL), "before after");
    world_close(w);
}
END_TEST

/* A host that wakes may hear of its loss before it commits. This one, built from the engine's
 * parts, never does, so only the brokers can stop it. */
START_TEST(the_brokers_refuse_a_former_owner)
{
    struct world *w = world_open(_i);
    struct stage *a = stage_new(w, "source");
    struct stage *b = stage_on_host(a, "b");
    struct error err;
    int waker = thread_open_waker(&err);
    struct equipment e = {.lease = lease_open(&a->plan, "former", waker, &err)};
    MUST(e.lease && layout_open(&e.layout, &a->plan, lease_client(e.lease), &err), err);
    MUST(file_make_folders(stage_path(a, ""), 0700, &err), err);
    e.store = store_open(&a->storage, a->plan.id, STORE_COPY, &err);
    e.producer = producer_open(&e.layout, w->storage.topology, &err);
    MUST(e.store && e.producer && lease_join(e.lease, e.layout.changelog, &err), err);
    struct grant grant = {0};
    while (lease_poll(e.lease, &grant, &err) == LEASE_QUIET)
        thread_wait(waker, PATIENCE_MS);
    MUST(grant.count == 1, err);
    struct tenure *t = tenure_new(&e, &grant);
    MUST(tenure_start(t, (struct wakers){waker, waker}, &err) == OUTCOME_COMMITTED, err);

    struct changes changes;
    changes_init(&changes, a->plan.output_count);
    changes_emit(&changes, MAIN, SLICE_NONE, SLICE_LITERAL("former"));
    MUST(tenure_commit(t, &changes, &err) == OUTCOME_COMMITTED, err);
    lease_close(e.lease);
    stage_start(b);
    ck_assert_int_eq(tenure_commit(t, &changes, &err), OUTCOME_FENCED);
    stage_publish(b, "present");
    ck_assert_str_eq(stage_tail(b, MAIN, INSPECT_ALL), "former present");

    changes_free(&changes);
    tenure_free(t);
    producer_close(e.producer);
    store_close(e.store);
    layout_close(&e.layout);
    file_release(&waker);
    world_close(w);
}
END_TEST

START_TEST(a_copied_state_directory_fences_the_original)
{
    struct world *w = world_open(_i);
    struct stage *a = stage_new(w, "source");
    struct stage *twin = stage_on_host(a, "twin");
    stage_start(a);
    stage_close(a);
    struct error err;
    struct buf database = {0};
    MUST(file_load(stage_path(a, "stage.db"), SIZE_MAX - 1, &database, &err) &&
             file_make_folders(stage_path(twin, ""), 0700, &err) &&
             file_replace(stage_path(twin, "stage.db"), buf_slice(&database), &err),
         err);
    buf_free(&database);

    stage_start(a);
    stage_start(twin);
    stage_emit(a, MAIN, "original");
    engine_commit(a->engine);
    const char *message = stage_failure(a);
    ASSERT_HAS(message, "a copy of its state directory");
    stage_publish(twin, "twin");
    ck_assert_str_eq(stage_tail(twin, MAIN, INSPECT_ALL), "twin");
    world_close(w);
}
END_TEST

START_TEST(a_lost_state_directory_is_restored)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    source->outputs[MAIN].partitions = 3;
    struct stage *s = stage_after(source, "relay");
    s->plan.scope = SCOPE_KEYED;
    stage_start(source);
    relay_feed(source, 0, 100);
    stage_start(s);
    relay_finish(s);
    stage_close(s);

    struct error err;
    MUST(file_remove_tree(stage_path(s, ""), &err), err);
    relay_feed(source, 100, 200);
    stage_start(s);
    relay_finish(s);
    relay_check(s, 200);
    world_close(w);
}
END_TEST

static void commit_on(struct stage *s, const char *entries)
{
    stage_start(s);
    stage_put(s, 0, entries);
    stage_commit(s);
    stage_close(s);
}

/* Adds an entry that is in no changelog, so a test can tell whether the copy was kept. */
static void stain_copy(const struct stage *s)
{
    struct error err;
    struct state_change stain = {0, SPACE_KEYS, SLICE_LITERAL("stain"), SLICE_LITERAL("1")};
    struct store *store = store_open(&s->storage, s->plan.id, STORE_COPY, &err);
    MUST(store && store_put(store, &stain, &err), err);
    store_close(store);
}

START_TEST(a_copy_that_is_behind_catches_up)
{
    struct world *w = world_open(_i);
    struct stage *a = stage_new(w, "keeper");
    commit_on(a, "changed=1 deleted=1 kept=1");
    stain_copy(a);
    commit_on(stage_on_host(a, "b"), "added=2 changed=2 deleted=~");
    stage_start(a);
    ck_assert_str_eq(stage_scan(a, 0, ""), "added=2 changed=2 kept=1 stain=1");
    world_close(w);
}
END_TEST

START_TEST(a_copy_older_than_the_tombstones_is_discarded)
{
    struct world *w = world_open(_i);
    struct stage *a = stage_new(w, "keeper");
    const struct setting forgetful[] = {
        {"cleanup.policy", "compact"}, {"delete.retention.ms", "1"}, {NULL, NULL}};
    outsider_create_topic(w, changelog_of(a), 1, forgetful);
    commit_on(a, "a=1");
    stain_copy(a);
    stage_start(a); /* it is old, but has missed nothing */
    ck_assert_str_eq(stage_scan(a, 0, ""), "a=1 stain=1");
    stage_close(a);
    commit_on(stage_on_host(a, "b"), "b=2");
    stage_start(a);
    ck_assert_str_eq(stage_scan(a, 0, ""), "a=1 b=2");
    world_close(w);
}
END_TEST

START_TEST(a_copy_of_an_earlier_changelog_is_discarded)
{
    struct world *w = world_open(_i);
    struct stage *a = stage_new(w, "keeper");
    commit_on(a, "old=1");
    outsider_delete_topics(w, changelog_of(a));
    /* The new changelog grows past the old copy's offset. */
    commit_on(stage_on_host(a, "b"), "a=2 b=2 c=2 d=2");
    stage_start(a);
    ck_assert_str_eq(stage_scan(a, 0, ""), "a=2 b=2 c=2 d=2");
    stage_close(a);

    outsider_delete_topics(w, changelog_of(a));
    stage_start(a);
    ck_assert_str_eq(stage_scan(a, 0, ""), "");
    world_close(w);
}
END_TEST

START_TEST(a_restore_waits_for_an_open_transaction)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_new(w, "keeper");
    commit_on(s, "a=1");
    struct client *open = outsider_begin(w, changelog_of(s), 0, SLICE_LITERAL("\1\2late"), "2");
    stage_open(s);
    /* Reading up to the open transaction takes longer than a restore that did not wait would. */
    s->outputs[2] = (struct topic){.name = changelog_of(s)};
    stage_tail(s, 2, INSPECT_ALL);
    MUST(stage_poll(s), s->error);
    ck_assert(!s->assigned);
    outsider_commit(open);
    while (!s->assigned)
        stage_wait(s);
    ck_assert_str_eq(stage_scan(s, 0, ""), "a=1 late=2");
    world_close(w);
}
END_TEST

START_TEST(a_changelog_that_cannot_be_trusted_is_refused)
{
    struct world *w = world_open(_i);
    struct stage *newer = stage_new(w, "newer");
    commit_on(newer, "a=1");
    outsider_commit(outsider_begin(w, changelog_of(newer), 0, SLICE_LITERAL("\2\2a"), "2"));
    const char *message = stage_failure(newer);
    ASSERT_HAS(message, "has format 2, but this etlctl reads up to 1");

    struct stage *expiring = stage_new(w, "expiring");
    outsider_create_topic(w, changelog_of(expiring), 1, NULL);
    message = stage_failure(expiring);
    ASSERT_HAS(message, "cleanup.policy=compact");
    world_close(w);
}
END_TEST

Suite *hosts_suite(void)
{
    const TTest *const tests[] = {
        a_source_runs_on_one_host_and_is_handed_over,
        a_host_joins_and_leaves_in_mid_stream,
        a_stalled_host_loses_its_shards_and_its_work,
        the_brokers_refuse_a_former_owner,
        a_copied_state_directory_fences_the_original,
        a_lost_state_directory_is_restored,
        a_copy_that_is_behind_catches_up,
        a_copy_older_than_the_tombstones_is_discarded,
        a_copy_of_an_earlier_changelog_is_discarded,
        a_restore_waits_for_an_open_transaction,
        a_changelog_that_cannot_be_trusted_is_refused,
        NULL,
    };
    Suite *suite = suite_create("hosts");
    suite_add(suite, KAFKA, tests);
    return suite;
}
