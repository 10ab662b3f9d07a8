#include "adapters/blame.h"

#include <stdlib.h>

enum {
    USUAL_STREAK = 5,
    SWEEPS_OF_HOPE = 3,
};

static int64_t wait_until(const struct blame *b, int failures, struct moment at)
{
    return at.now + backoff_delay(b->policy.backoff, failures, at.noise);
}

static bool is_troubled(const struct blame *b, const struct slot *s)
{
    return s->history.first_failed_at > b->proven;
}

static void note(struct slot *s, const struct failure *why)
{
    free(s->history.reason);
    s->history.reason = mem_string(why->reason);
    s->history.log.size = 0;
    buf_add(&s->history.log, why->log);
}

static void conclude(struct blame *b, struct slot *s, enum verdict verdict)
{
    b->troubled -= is_troubled(b, s);
    b->stuck -= s->history.stuck;
    s->verdict = verdict;
    if (verdict != VERDICT_OK)
        s->effects.size = 0;
    window_move(b->window, s, SLOT_DONE);
}

static void convict(struct blame *b, struct slot *s)
{
    conclude(b, s, b->policy.on_error == ON_ERROR_DROP ? VERDICT_DROPPED : VERDICT_DEAD);
}

static void suspect(struct blame *b, struct slot *s, struct moment at)
{
    window_move(b->window, s, SLOT_SUSPECT);
    if (++b->streak < b->policy.failure_streak || b->outage)
        return;
    b->outage = true;
    b->sweeps = 0;
    b->reach = 0;
    b->hold_until = wait_until(b, 1, at);
}

static void charge(struct blame *b, struct slot *s, const struct failure *why, struct moment at)
{
    struct history *h = &s->history;
    note(s, why);
    if (h->attempts++ == 0) {
        h->first_failed_at = b->clock;
        b->troubled++;
    }
    h->limit = 1;
    h->not_before = wait_until(b, h->attempts, at);
    if (h->attempts <= b->policy.retries)
        return;
    if (b->policy.on_error == ON_ERROR_STOP) {
        b->must_stop = true;
    } else if (b->policy.on_error == ON_ERROR_RETRY) {
        b->hopeless |= h->stuck;
        b->stuck += !h->stuck;
        h->stuck = true;
    } else if (b->policy.failure_streak == 0 || !is_troubled(b, s)) {
        convict(b, s);
    } else {
        suspect(b, s, at);
    }
}

/* Those that were answered can go together, and the next alone. A module may have held answers
 * back, though, so the rest is halved in any case. */
static void split(const struct round *round, size_t count, const struct failure *why)
{
    size_t good = why->in_order ? MIN(why->answered, count - 1) : 0;
    size_t rank = 0;
    for (size_t i = 0; i < round->count; i++) {
        if (!round->tickets[i])
            continue;
        size_t *limit = &slot_of(round->tickets[i])->history.limit;
        if (rank < good)
            *limit = good;
        else if (!why->blameless)
            *limit = why->in_order && rank == good ? 1 : (count - good + 1) / 2;
        rank++;
    }
}

/* Several workers that fail together count once. */
static void stall(struct blame *b, struct moment at)
{
    if (at.now < b->hold_until)
        return;
    b->hopeless |= b->stalls > b->policy.retries;
    b->hold_until = wait_until(b, ++b->stalls, at);
}

/* Whether the round is to be tried again whole. */
static bool resend(struct blame *b, const struct round *round, struct moment at)
{
    bool any_new = false;
    for (size_t i = 0; i < round->count; i++) {
        struct history *h = round->tickets[i] ? &slot_of(round->tickets[i])->history : NULL;
        if (h && !h->resent) {
            any_new = h->resent = true;
            h->not_before = wait_until(b, 1, at);
        }
    }
    return any_new;
}

void blame_release(struct blame *b, struct slot *s)
{
    bool was_suspect = s->history.probe && s->history.attempts > b->policy.retries;
    window_move(b->window, s, was_suspect && b->outage ? SLOT_SUSPECT : SLOT_WAITING);
    for (struct slot *later = s->key_after; later && b->policy.is_sink; later = later->key_after) {
        if (later->state == SLOT_DONE && later->verdict == VERDICT_OK) {
            later->history.first_failed_at = 0;
            later->history.attempts = 0;
            later->history.stuck = false;
            window_move(b->window, later, SLOT_WAITING);
        } else if (later->state == SLOT_WAITING) {
            break;
        }
    }
}

void blame_failure(struct blame *b, const struct round *round, const struct failure *why,
                   struct moment at)
{
    size_t count = 0;
    struct slot *last = NULL;
    for (size_t i = 0; i < round->count; i++) {
        if (round->tickets[i]) {
            last = slot_of(round->tickets[i]);
            blame_release(b, last);
            count++;
        }
    }
    b->clock++;
    if (why->blameless || !last) {
        stall(b, at);
        if (last)
            split(round, count, why);
        return;
    }
    b->stalls = 0;
    if (last->history.probe)
        return;
    if (count == 1)
        charge(b, last, why, at);
    else if (!b->policy.is_sink || b->policy.retries == 0 || !resend(b, round, at))
        split(round, count, why);
}

static void prove(struct blame *b, uint64_t time, bool retry_suspects)
{
    for (struct slot *s = b->troubled ? b->window->head : NULL; s; s = s->next) {
        if (s->state == SLOT_DONE || !is_troubled(b, s) || s->history.first_failed_at > time)
            continue;
        if (s->state == SLOT_SUSPECT && !retry_suspects) {
            convict(b, s);
            continue;
        }
        b->troubled--;
        if (s->state == SLOT_SUSPECT) {
            s->history.not_before = 0;
            window_move(b->window, s, SLOT_WAITING);
        }
    }
    b->proven = time;
    b->streak = (int)b->window->counts[SLOT_SUSPECT];
    b->outage &= b->streak >= b->policy.failure_streak;
}

void blame_success(struct blame *b, struct slot *s)
{
    b->stalls = 0;
    if (s->history.taken_at > b->proven)
        prove(b, s->history.taken_at, b->outage);
    /* If it has overtaken a record that gets another try, it must be done again after that. */
    bool out_of_turn = s->history.probe ? s != b->window->head
                                        : s->key_before && s->key_before->state == SLOT_WAITING;
    if (out_of_turn)
        window_move(b->window, s, SLOT_WAITING);
    else
        conclude(b, s, VERDICT_OK);
    b->hopeless &= blame_is_failing(b);
}

void blame_reject(struct blame *b, struct slot *s, const struct failure *why)
{
    note(s, why);
    s->history.attempts++;
    conclude(b, s, VERDICT_DEAD);
}

void blame_convict(struct blame *b, struct slot *s, const struct failure *why)
{
    note(s, why);
    s->history.attempts++;
    convict(b, s);
}

void blame_defer(struct blame *b, struct slot *s, int64_t after, struct moment at)
{
    struct history *h = &s->history;
    h->deferrals += h->deferrals < INT32_MAX;
    h->not_before = after < 0 ? wait_until(b, h->deferrals, at) : at.now + after;
    blame_release(b, s);
}

void blame_run_out(struct blame *b)
{
    for (struct slot *s = b->window->head; s && !b->outage; s = s->next)
        if (s->state == SLOT_SUSPECT)
            convict(b, s);
}

void blame_pardon(struct blame *b)
{
    for (struct slot *s = b->window->head; s; s = s->next) {
        if (s->state == SLOT_SUSPECT)
            window_move(b->window, s, SLOT_WAITING);
        s->history.not_before = 0;
    }
    b->outage = b->hopeless = false;
    b->streak = b->stalls = 0;
    b->hold_until = 0;
}

static struct slot *find(const struct window *w, enum slot_state state, size_t rank)
{
    struct slot *s = w->head;
    while (s && (s->state != state || rank-- > 0))
        s = s->next;
    return s;
}

/* A sweep tries one suspect, then the next record, one of the two after that, one of the next
 * four and so on, and last the furthest. Chance decides which, so that each has its turn. */
struct slot *blame_probe(struct blame *b, struct moment at)
{
    const struct window *w = b->window;
    size_t suspects = w->counts[SLOT_SUSPECT];
    size_t waiting = w->counts[SLOT_WAITING];
    size_t passed = b->reach / 2; /* waiting records that this sweep has covered */
    bool begins = b->reach == 0;
    b->reach = b->reach * 2 + 1;
    if (begins && suspects > 0)
        return find(w, SLOT_SUSPECT, (size_t)b->sweeps % suspects);
    if (waiting > passed)
        return find(w, SLOT_WAITING, passed + at.noise % MIN(passed + 1, waiting - passed));
    if (waiting > 2 && waiting > passed / 2)
        return find(w, SLOT_WAITING, waiting - 1);
    b->reach = 0;
    b->hopeless = ++b->sweeps >= SWEEPS_OF_HOPE;
    b->hold_until = wait_until(b, b->sweeps + 1, at);
    return NULL;
}

bool blame_is_wary(const struct blame *b)
{
    return b->troubled >= (b->policy.failure_streak ? b->policy.failure_streak : USUAL_STREAK);
}

bool blame_is_failing(const struct blame *b)
{
    return b->outage || b->stuck > 0 || b->stalls > b->policy.retries;
}
