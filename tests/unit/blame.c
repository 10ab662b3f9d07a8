#include "adapters/blame.h"
#include "unit.h"

enum {
    RECORDS = 12
};

struct scene {
    struct window window;
    struct blame blame;
    struct slot *slots[RECORDS];
    int64_t now;
};

static void set_up(struct scene *s)
{
    *s = (struct scene){0};
    s->blame = (struct blame){
        .policy = {.retries = 1, .backoff = {100, 1000}, .failure_streak = 3},
        .window = &s->window,
    };
    for (int i = 0; i < RECORDS; i++)
        s->slots[i] = window_add(&s->window, &(struct record){.offset = i});
}

static void hand_over(struct scene *s, struct slot *slot, bool probe)
{
    window_move(&s->window, slot, SLOT_TAKEN);
    slot->history.taken_at = s->blame.clock;
    slot->history.probe = probe;
}

static void fail_round(struct scene *s, int first, int count, struct failure why, bool probe)
{
    struct ticket *tickets[RECORDS];
    for (int i = 0; i < count; i++) {
        hand_over(s, s->slots[first + i], probe);
        tickets[i] = &s->slots[first + i]->ticket;
    }
    why.reason = "it failed";
    s->now += 10000;
    blame_failure(&s->blame, &(struct round){.tickets = tickets, .count = (size_t)count}, &why,
                  (struct moment){s->now, 0});
}

static void exhaust(struct scene *s, int index)
{
    for (int i = 0; i <= s->blame.policy.retries; i++)
        fail_round(s, index, 1, (struct failure){0}, false);
}

static void succeed(struct scene *s, int index, bool probe)
{
    hand_over(s, s->slots[index], probe);
    blame_success(&s->blame, s->slots[index]);
}

static bool is_convicted(const struct slot *slot)
{
    return slot->state == SLOT_DONE && slot->verdict == VERDICT_DEAD;
}

START_TEST(a_round_is_split_at_the_last_answer_and_nobody_is_charged)
{
    struct scene s;
    set_up(&s);
    fail_round(&s, 0, 10, (struct failure){.in_order = true, .answered = 4}, false);
    static const size_t limits[] = {4, 4, 4, 4, 1, 3, 3, 3, 3, 3};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        ck_assert_uint_eq(s.slots[i]->history.limit, limits[i]);
        ck_assert_int_eq(s.slots[i]->history.attempts, 0);
    }
    window_free(&s.window);
}
END_TEST

START_TEST(blameless_failures_charge_nothing_and_back_off)
{
    struct scene s;
    set_up(&s);
    for (int i = 0; i < 3; i++) {
        fail_round(&s, 0, 1, (struct failure){.blameless = true}, false);
        ck_assert_int_eq(s.blame.hold_until - s.now, 100 << i);
        ck_assert(blame_is_failing(&s.blame) == (i >= 1) && s.blame.hopeless == (i >= 2));
    }
    ck_assert_int_eq(s.slots[0]->history.attempts, 0);
    succeed(&s, 0, false);
    ck_assert(!blame_is_failing(&s.blame) && !s.blame.hopeless);
    window_free(&s.window);
}
END_TEST

START_TEST(only_a_record_that_was_handed_over_after_the_failure_convicts)
{
    struct scene s;
    set_up(&s);
    hand_over(&s, s.slots[1], false);
    exhaust(&s, 0);
    blame_success(&s.blame, s.slots[1]);
    ck_assert_int_eq(s.slots[0]->state, SLOT_SUSPECT);
    succeed(&s, 2, false);
    ck_assert(is_convicted(s.slots[0]));
    ck_assert_int_eq(s.blame.troubled, 0);
    window_free(&s.window);
}
END_TEST

START_TEST(an_outage_is_probed_further_and_further_ahead)
{
    struct scene s;
    set_up(&s);
    for (int i = 0; i < 3; i++)
        exhaust(&s, i);
    blame_run_out(&s.blame);
    ck_assert(s.blame.outage && s.window.counts[SLOT_SUSPECT] == 3);
    static const int sweep[] = {0, 3, 5, 7, 11, 11};
    for (size_t i = 0; i < COUNT_OF(sweep); i++) {
        ck_assert_ptr_eq(blame_probe(&s.blame, (struct moment){.noise = 1}), s.slots[sweep[i]]);
        fail_round(&s, sweep[i], 1, (struct failure){0}, true);
    }
    ck_assert(!blame_probe(&s.blame, (struct moment){0}) && s.blame.sweeps == 1);
    ck_assert_int_eq(s.slots[3]->history.attempts, 0);
    ck_assert_ptr_eq(blame_probe(&s.blame, (struct moment){0}), s.slots[1]);

    succeed(&s, 6, true);
    ck_assert(!blame_is_failing(&s.blame));
    ck_assert_uint_eq(s.window.counts[SLOT_WAITING], RECORDS);
    fail_round(&s, 0, 1, (struct failure){0}, false);
    ck_assert(is_convicted(s.slots[0]));
    window_free(&s.window);
}
END_TEST

START_TEST(a_round_that_outlasts_an_outage_convicts_nobody)
{
    struct scene s;
    set_up(&s);
    for (int i = 0; i < 3; i++)
        fail_round(&s, i, 1, (struct failure){0}, false);
    hand_over(&s, s.slots[5], false);
    for (int i = 0; i < 3; i++)
        fail_round(&s, i, 1, (struct failure){0}, false);
    ck_assert(s.blame.outage);
    blame_success(&s.blame, s.slots[5]);
    ck_assert(!s.blame.outage);
    ck_assert_uint_eq(s.window.counts[SLOT_WAITING], RECORDS - 1);
    window_free(&s.window);
}
END_TEST

TCase *blame_tests(void)
{
    TCase *tests = tcase_create("blame");
    tcase_add_test(tests, a_round_is_split_at_the_last_answer_and_nobody_is_charged);
    tcase_add_test(tests, blameless_failures_charge_nothing_and_back_off);
    tcase_add_test(tests, only_a_record_that_was_handed_over_after_the_failure_convicts);
    tcase_add_test(tests, an_outage_is_probed_further_and_further_ahead);
    tcase_add_test(tests, a_round_that_outlasts_an_outage_convicts_nobody);
    return tests;
}
