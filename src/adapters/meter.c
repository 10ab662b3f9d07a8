#include "adapters/meter.h"

#include "adapters/link.h"
#include "adapters/stage.h"
#include "base/clock.h"
#include "base/histogram.h"
#include "base/text.h"

#include <stdlib.h>
#include <unistd.h>

/* Records that were stored together and handed over together, as most are, and so cost one look at
 * the clock between them. */
struct run {
    int64_t stored, handed_over;
    int64_t count;
};

struct meter {
    struct host *host;
    ev_check on_wake;
    int64_t amounts[METER_AMOUNTS];
    int64_t committing[METER_AMOUNTS];
    struct histogram latency, work;
    struct run run;
    char *reason;
    int64_t last_success;
    int busy;
    int64_t busy_since, woke, commit_began, sent; /* in microseconds */

    bool has_news;
    size_t taken; /* these two, as of the last turn */
    int64_t next_poll;
};

static void on_wake(struct ev_loop *loop, ev_check *watcher, int events)
{
    (void)loop;
    (void)events;
    ((struct meter *)watcher->data)->woke = clock_steady_us();
}

struct meter *meter_start(struct host *h)
{
    struct meter *m = mem_zeroed(1, sizeof *m);
    m->host = h;
    m->woke = m->busy_since = clock_steady_us();
    ev_check_init(&m->on_wake, on_wake);
    ev_set_priority(&m->on_wake, EV_MAXPRI);
    m->on_wake.data = m;
    ev_check_start(h->loop, &m->on_wake);
    return m;
}

static void end_run(struct meter *m)
{
    const struct run *r = &m->run;
    if (r->count == 0)
        return;
    histogram_add(&m->work, clock_steady() - r->handed_over, (double)r->count);
    if (r->stored > 0)
        histogram_add(&m->latency, clock_wall() - r->stored, (double)r->count);
    m->run.count = 0;
    m->has_news = true;
}

void meter_record(struct meter *m, const struct slot *s)
{
    if (s->ticket.record.time != m->run.stored || s->history.handed_over != m->run.handed_over) {
        end_run(m);
        m->run = (struct run){s->ticket.record.time, s->history.handed_over, 0};
    }
    m->run.count++;
}

void meter_letter(struct meter *m, const char *reason)
{
    free(m->reason);
    m->reason = mem_string(reason);
}

static void add_busy_time(struct meter *m, int64_t now)
{
    m->amounts[METER_MODULE] += m->busy * (now - m->busy_since);
    m->busy_since = now;
}

void meter_busy(struct meter *m, int change)
{
    add_busy_time(m, clock_steady_us());
    m->busy += change;
    m->has_news = true;
}

void meter_count(struct meter *m, const struct shard *shard)
{
    static const enum counter counters[] = {
        [METER_IN] = COUNT_IN,
        [METER_OUT] = COUNT_OUT,
        [METER_DROPPED] = COUNT_DROPPED,
        [METER_LETTERS] = COUNT_LETTERS,
    };
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        m->committing[i] += shard->counts.of[counters[i]] - shard->stored[counters[i]];
}

void meter_commit_begun(struct meter *m)
{
    m->commit_began = clock_steady_us();
}

static void note_success(struct meter *m)
{
    const struct tenure *t = &m->host->tenure;
    for (size_t i = 0; i < t->shard_count; i++)
        m->last_success = MAX(m->last_success, t->shards[i].counts.last_success);
    m->has_news = true;
}

void meter_commit_ended(struct meter *m)
{
    m->committing[METER_COMMIT] = clock_steady_us() - m->commit_began;
    for (int i = 0; i < METER_AMOUNTS; i++) {
        m->amounts[i] += m->committing[i];
        m->committing[i] = 0;
    }
    note_success(m);
}

void meter_new_tenure(struct meter *m)
{
    memset(m->committing, 0, sizeof m->committing);
    meter_busy(m, -m->busy);
    note_success(m);
    m->sent = 0;
}

static void set_time(json_t *message, const char *name, int64_t time)
{
    if (time != CLOCK_NEVER)
        json_object_set_new(message, name, json_integer(time));
}

static void describe_window(const struct window *w, json_t *message)
{
    int64_t oldest = CLOCK_NEVER;
    int64_t handed_over = CLOCK_NEVER;
    json_int_t in_flight = 0;
    for (const struct slot *s = w->head; s; s = s->next) {
        if (s->lane)
            oldest = MIN(oldest, s->ticket.record.time);
        if (slot_is_under_way(s)) {
            in_flight++;
            handed_over = MIN(handed_over, s->history.handed_over);
        }
    }
    json_object_set_new(message, "in_flight", json_integer(in_flight));
    set_time(message, "oldest", oldest);
    set_time(message, "handed_over", handed_over);
}

static void send_news(struct meter *m, int64_t now)
{
    struct host *h = m->host;
    add_busy_time(m, now);
    bool has_letters = m->amounts[METER_LETTERS] > 0 && m->reason;
    json_t *amounts = json_array();
    for (int i = 0; i < METER_AMOUNTS; i++) {
        json_array_append_new(amounts, json_integer(m->amounts[i]));
        m->amounts[i] = 0;
    }
    json_t *message = json_pack(
        "{ss sI so so so so* si sI si si}", "op", "meter", "time", (json_int_t)now, "amounts",
        amounts, "latency", histogram_take(&m->latency), "work", histogram_take(&m->work), "reason",
        has_letters ? text_json(slice_of(m->reason)) : NULL, "pid", (int)getpid(), "last_success",
        (json_int_t)m->last_success, "busy", m->busy, "workers", MAX(h->workers, 1));
    describe_window(&h->tenure.window, message);
    set_time(message, "next_poll", m->next_poll);
    link_send(h->link, message);
    m->sent = now;
    m->has_news = false;
}

void meter_turn(struct meter *m)
{
    struct host *h = m->host;
    int64_t now = clock_steady_us();
    m->amounts[METER_ADAPTER] += now - m->woke;
    m->woke = now;
    end_run(m);
    size_t taken = h->tenure.window.counts[SLOT_TAKEN];
    int64_t next_poll = polls_next(h);
    m->has_news |= taken != m->taken || next_poll != m->next_poll;
    m->taken = taken;
    m->next_poll = next_poll;
    int64_t due = m->sent + METER_GAP_MS * 1000L;
    if (m->has_news && now >= due)
        send_news(m, now);
    else if (m->has_news)
        host_wake(h, due / 1000 + 1);
}

void meter_stop(struct meter *m)
{
    m->sent = 0;
    meter_turn(m);
    ev_check_stop(m->host->loop, &m->on_wake);
    free(m->reason);
    free(m);
}
