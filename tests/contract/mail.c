/* The Kafka engine's mail: a courier's request reaches each shard exactly once. */
#include "base/clock.h"
#include "base/units.h"
#include "outsider.h"
#include "topics/courier.h"

#include <stdlib.h>

static const char *control_of(const struct stage *s)
{
    return world_format(s->world, "%s.%s._control", s->storage.topology, s->plan.id);
}

static struct courier *courier_for(struct stage *s)
{
    struct error err;
    struct courier *c = courier_open(&s->plan, &err);
    MUST(c, err);
    return c;
}

static void post(struct courier *c, const char *request)
{
    struct error err;
    MUST(courier_send(c, slice_of(request), CLOCK_NEVER, &err), err);
}

static void expect_reply(struct courier *c, const char *wanted)
{
    struct error err = {.text = "no reply came"};
    struct slice reply;
    MUST(courier_receive(c, PATIENCE_MS, &reply, &err) == 1, err);
    ck_assert(slice_equal(reply, slice_of(wanted)));
}

static const struct mail *expect_mail(struct stage *s, const char *wanted)
{
    const struct mail *mail = NULL;
    while (!s->assigned || !(mail = engine_mail(s->engine)))
        stage_wait(s);
    ck_assert_str_eq(world_format(s->world, "%.*s", (int)mail->body.size, mail->body.data), wanted);
    return mail;
}

static void answer(struct stage *s, const char *reply)
{
    engine_answer(s->engine, slice_of(reply));
    stage_commit(s);
}

START_TEST(a_request_comes_again_until_its_answer_has_committed)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_new(w, "source");
    stage_start(s);
    ck_assert_int_eq(outsider_count_topics(w, control_of(s)), 0);
    struct courier *c = courier_for(s);
    post(c, "first");
    ck_assert_int_eq(expect_mail(s, "first")->expires, CLOCK_NEVER);
    engine_answer(s->engine, SLICE_LITERAL("dropped"));
    stage_restart(s);
    expect_mail(s, "first");
    answer(s, "kept");
    expect_reply(c, "kept");
    ck_assert(turnout_is_full(courier_turnout(c)));

    stage_close(s);
    post(c, "second");
    ck_assert(!turnout_is_full(courier_turnout(c)));
    struct stage *heir = stage_on_host(s, "heir");
    stage_start(heir);
    expect_mail(heir, "second");
    courier_close(c);
    world_close(w);
}
END_TEST

START_TEST(shards_that_move_get_what_they_have_not_answered)
{
    struct world *w = world_open(_i);
    struct stage *source = stage_new(w, "source");
    source->outputs[MAIN].partitions = 3;
    struct stage *a = stage_after(source, "work");
    a->plan.scope = SCOPE_ANY;
    struct stage *b = stage_on_host(a, "b");
    stage_start(a);
    stage_start(b);
    while (a->revocations == 0 || !a->assigned)
        stage_wait(a);
    struct courier *c = courier_for(a);
    post(c, "request");
    size_t share = expect_mail(a, "request")->shard_count;
    answer(a, "from a");
    expect_reply(c, "from a");
    ck_assert_uint_eq(courier_turnout(c).answered, share);
    ck_assert_uint_eq(courier_turnout(c).shards, 3);

    const struct mail *mail = expect_mail(b, "request");
    int first_of_b = mail->shards[0];
    ck_assert_uint_eq(mail->shard_count, 3 - share);
    stage_close(b);
    mail = expect_mail(a, "request");
    ck_assert_uint_eq(mail->shard_count, 3 - share);
    ck_assert_int_eq(mail->shards[0], first_of_b);
    answer(a, "for b");
    expect_reply(c, "for b");
    ck_assert(turnout_is_full(courier_turnout(c)));
    courier_close(c);
    world_close(w);
}
END_TEST

START_TEST(a_courier_gets_only_replies_to_its_last_request)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_new(w, "source");
    struct courier *c = courier_for(s);
    post(c, "ignored");
    struct client *stranger = outsider_begin(w, control_of(s), 0, SLICE_NONE, "no request");
    outsider_commit(stranger);
    post(c, "abandoned");
    post(c, "last");
    stage_start(s);
    expect_mail(s, "ignored");
    engine_answer(s->engine, SLICE_NONE);
    expect_mail(s, "abandoned");
    engine_answer(s->engine, SLICE_LITERAL("late"));
    expect_mail(s, "last");
    answer(s, "wanted");
    expect_reply(c, "wanted");
    courier_close(c);
    world_close(w);
}
END_TEST

START_TEST(a_place_in_a_deleted_topic_hides_no_request)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_new(w, "source");
    /* The stored place is in turn absent, past the new topic's end, and at its end. */
    static const int counts[] = {2, 1, 1};
    for (size_t round = 0; round < COUNT_OF(counts); round++) {
        struct courier *c = courier_for(s);
        for (int i = 0; i < counts[round]; i++)
            post(c, world_format(w, "%zu.%d", round, i));
        stage_start(s);
        for (int i = 0; i < counts[round]; i++) {
            expect_mail(s, world_format(w, "%zu.%d", round, i));
            answer(s, "");
        }
        stage_close(s);
        courier_close(c);
        outsider_delete_topics(w, control_of(s));
    }
    world_close(w);
}
END_TEST

START_TEST(mail_passes_a_backlog_that_is_not_read)
{
    struct world *w = world_open(_i);
    json_object_set_new(w->properties, "queued.min.messages", json_string("1"));
    struct stage *source = stage_new(w, "source");
    stage_start(source);
    stage_publish(source, "a b c");
    struct stage *reader = stage_after(source, "reader");
    stage_start(reader);
    struct courier *c = courier_for(reader);
    struct slice large = {mem_zeroed(MIB(20), 1), MIB(20)};
    MUST(courier_send(c, large, CLOCK_NEVER, &reader->error), reader->error);
    ck_assert_uint_eq(expect_mail(reader, "")->body.size, large.size);
    free((void *)large.data);
    courier_close(c);
    world_close(w);
}
END_TEST

START_TEST(a_topic_that_cannot_carry_a_request_is_named)
{
    struct world *w = world_open(_i);
    struct stage *s = stage_new(w, "source");
    outsider_create_topic(w, control_of(s), 1,
                          (struct setting[]){{"max.message.bytes", "100"}, {NULL, NULL}});
    struct error err;
    ck_assert_ptr_null(courier_open(&s->plan, &err));
    ASSERT_HAS(err.text, "._control needs 2 partitions");
    outsider_add_partitions(w, control_of(s), 2);
    struct courier *c = courier_for(s);
    ck_assert(!courier_send(c, slice_of(world_format(w, "%200s", "")), CLOCK_NEVER, &err));
    ASSERT_HAS(err.text, "raise the topic's max.message.bytes");
    ck_assert_int_eq(err.code, 0);
    courier_close(c);
    world_close(w);
}
END_TEST

Suite *mail_suite(void)
{
    const TTest *const tests[] = {
        a_request_comes_again_until_its_answer_has_committed,
        shards_that_move_get_what_they_have_not_answered,
        a_courier_gets_only_replies_to_its_last_request,
        a_place_in_a_deleted_topic_hides_no_request,
        mail_passes_a_backlog_that_is_not_read,
        a_topic_that_cannot_carry_a_request_is_named,
        NULL,
    };
    Suite *suite = suite_create("mail");
    suite_add(suite, KAFKA, tests);
    return suite;
}
