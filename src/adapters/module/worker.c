#include "adapters/module/worker.h"

#include "base/clock.h"
#include "base/spec.h"
#include "base/units.h"
#include "base/usage.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <sysexits.h>

enum {
    ROUND_MS = 50,
    PIPE_ROUND_MS = 1000,
    /* More would save a long-lived module no time, and would not stay in the processor's cache. */
    ROUND_BYTES = KIB(512),
    /* A backlog arrives in pieces. A wait for the next costs less than a process for each. */
    BACKLOG_RECORDS = 64,
    BACKLOG_WAIT_MS = 10,
    /* A module that has been up this long can start. */
    STEADY_MS = 5000,
    /* Silence for this long, and then no work for IDLE_WATCH_MS, draws a warning. */
    SILENCE_MS = 2500,
    IDLE_WATCH_MS = 1000,
    IDLE_CPU_MS = 10,
};

static bool starts_each_round(const struct worker *w)
{
    return w->routine->codec->answering == ANSWERS_BY_EXIT;
}

static void set_task(struct worker *w, enum worker_task task)
{
    if ((task == WORKER_ANSWERING) != (w->task == WORKER_ANSWERING))
        host_count_busy(w->routine->host, task == WORKER_ANSWERING ? 1 : -1);
    w->task = task;
    w->round.gathering = task == WORKER_GATHERING;
    w->since = clock_steady();
}

static void succeed(struct worker *w)
{
    pace_learn(&w->pace, w->round.count, clock_steady_us() - w->sent_us, w->slowest_us);
    host_finish_round(w->routine->host, &w->round);
    set_task(w, WORKER_FREE);
}

static void fail(struct worker *w, bool blameless)
{
    enum answering answering = w->routine->codec->answering;
    const struct failure why = {
        .reason = buf_string(&w->trouble),
        .log = child_log(&w->child),
        .blameless = blameless,
        .in_order = answering == ANSWERS_IN_ORDER || answering == ANSWERS_BY_ID,
        .answered = answering == ANSWERS_IN_ORDER ? w->answered : 0,
    };
    if (w->dismissed)
        host_release(w->routine->host, &w->round);
    else
        host_fail(w->routine->host, &w->round, &why);
    pace_fail(&w->pace);
    w->trouble.size = 0;
    set_task(w, WORKER_FREE);
}

static void abandon(struct worker *w)
{
    set_task(w, WORKER_ABANDONED);
    child_terminate(&w->child);
}

static void decode(struct worker *w, bool at_end)
{
    size_t before = w->answered;
    w->heard = false;
    struct frame frame;
    while (framer_next(&w->output, at_end, &frame))
        w->routine->codec->decode(&w->dialog, &frame);
    if (!w->heard)
        return;
    int64_t now = clock_steady_us();
    if (w->answered > before)
        w->slowest_us = MAX(w->slowest_us, (now - w->heard_us) / (int64_t)(w->answered - before));
    w->heard_us = now;
    w->idle_check_at = 0;
}

static void report_violation(struct worker *w)
{
    char *reason =
        mem_format("%s: it must give exactly one for each %s, and log to stderr", w->violation,
                   w->routine->codec->answering == ANSWERS_FOR_ROUND ? "batch" : "record");
    if (w->task == WORKER_ANSWERING && w->round.count == 1 && w->round.tickets[0])
        host_isolate(w->routine->host, w->round.tickets[0]); /* so that it can be skipped */
    host_halt(w->routine->host, reason);
    free(reason);
    w->violation = NULL;
    w->dismissed = true;
    abandon(w);
}

/* A module may know that a record is whole before it has read the marker. */
static bool has_input_left(const struct worker *w)
{
    size_t marker = MAX(MAX(w->dialog.eom.size, w->routine->codec->round_end.size), 1);
    return w->child.unsent.size > 0 || child_unread(&w->child) > marker;
}

static bool may_nap(const struct worker *w)
{
    return !w->routine->tops_up &&
           pace_allows_nap(w->round.count, w->round_bytes, MAX(w->answered, w->lines),
                           clock_steady_us() - w->sent_us);
}

static void on_output(void *context)
{
    struct worker *w = context;
    decode(w, false);
    if (w->task == WORKER_ANSWERING && w->answered == w->round.count && has_input_left(w))
        w->violation = "the module answered before it had read its input";
    if (w->violation)
        report_violation(w);
    else if (w->task != WORKER_ANSWERING)
        return;
    else if (w->trouble.size > 0 && w->module_is_fit)
        fail(w, false);
    else if (w->trouble.size > 0)
        abandon(w);
    else if (w->answered == w->round.count)
        succeed(w);
    else if (may_nap(w))
        child_nap(&w->child);
}

static bool says_not_my_record(int status)
{
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    return code == EX_TEMPFAIL || code == 126 || code == 127;
}

static void explain_end(struct worker *w, bool owed)
{
    const struct child *c = &w->child;
    bool exited_well = command_succeeded(w->routine->options, c->status);
    buf_format(&w->trouble, "the module %s", spawn_describe(c->status).text);
    if (owed && c->unread >= w->round_bytes)
        buf_format(&w->trouble, " before it read any input");
    else if (owed && exited_well && starts_each_round(w))
        buf_format(&w->trouble, " before it read all of its input");
    else if (owed && exited_well)
        buf_format(&w->trouble, " without answering; it should go on until its input ends");
    else if (owed && starts_each_round(w) && WIFEXITED(c->status) && c->log_tail.size == 0)
        buf_format(&w->trouble, "; if that means success, list it in 'ok_exit'");
}

static void on_end(void *context)
{
    struct worker *w = context;
    const struct child *c = &w->child;
    bool owed = w->task == WORKER_ANSWERING || w->task == WORKER_ABANDONED;
    bool exited_well = command_succeeded(w->routine->options, c->status) && !c->signalled;
    if (w->task == WORKER_ANSWERING && starts_each_round(w) && exited_well && c->unread == 0) {
        decode(w, true);
        if (w->trouble.size == 0) {
            succeed(w);
            return;
        }
    }
    if (w->dismissed && !exited_well && !c->signalled)
        log_say(LOG_WARN, host_name(w->routine->host), "when told to stop, the module %s",
                spawn_describe(c->status).text);
    if (w->dismissed && !owed)
        return;
    if (!w->dismissed)
        host_count_restart(w->routine->host);
    if (w->trouble.size == 0)
        explain_end(w, owed);
    fail(w,
         !owed || c->unread >= w->round_bytes || (!c->signalled && says_not_my_record(c->status)));
}

void worker_init(struct worker *w, const struct routine *routine, int index)
{
    *w = (struct worker){
        .routine = routine,
        .index = index,
        .since = clock_steady(),
        .child = {routine->host, &w->output, on_output, on_end, w, .status = 0},
        .dialog = {.eom = spec_slice(routine->options, "eom"),
                   .eop = spec_slice(routine->options, "eop"),
                   .max_record = (size_t)spec_int(routine->options, "max_record"),
                   .expects_outputs = !routine->is_sink,
                   .reply = worker_take_reply,
                   .context = w},
    };
    if (!routine->round_size && !starts_each_round(w))
        w->round.most_bytes = ROUND_BYTES;
    int64_t target = MIN(starts_each_round(w) ? PIPE_ROUND_MS : ROUND_MS, routine->timeout / 4);
    w->pace = pace_begin(MAX(target, 1) * 1000, starts_each_round(w));
}

void worker_free(struct worker *w)
{
    child_free(&w->child);
    round_free(&w->round);
    framer_free(&w->output);
    dialog_free(&w->dialog);
    buf_free(&w->request);
    buf_free(&w->ids);
    buf_free(&w->trouble);
    free(w->id_ends);
}

void worker_shrink(struct worker *w)
{
    if (w->task != WORKER_FREE)
        return;
    round_free(&w->round);
    buf_free(&w->request);
    framer_shrink(&w->output);
    dialog_free(&w->dialog);
}

static bool start(struct worker *w)
{
    const struct routine *r = w->routine;
    framer_free(&w->output);
    r->codec->prepare(&w->dialog, &w->output);
    w->resting = w->dismissed = w->has_surplus = false;
    w->started_at = clock_steady();
    struct error err;
    if (child_start(&w->child, &(struct launch){w->index, r->unbuffered, .with_input = true}, &err))
        return true;
    buf_format(&w->trouble, "%s", err.text);
    fail(w, true);
    return false;
}

static void send_round(struct worker *w)
{
    if (worker_isolate_risks(w))
        host_release(w->routine->host, &w->round);
    else
        worker_encode(w, 0);
    if (w->round.count == 0) {
        round_clear(&w->round);
        set_task(w, WORKER_FREE);
        return;
    }
    if (!child_exists(&w->child) && !start(w))
        return;
    set_task(w, WORKER_ANSWERING);
    w->answered = w->lines = w->output_bytes = w->next_id = 0;
    w->sent_us = w->heard_us = clock_steady_us();
    w->slowest_us = w->idle_check_at = 0;
    w->module_is_fit = false;
    child_send(&w->child, buf_slice(&w->request));
    if (starts_each_round(w))
        child_close_input(&w->child);
}

/* Whether the time has come; if not, asks to be called when it does. */
static bool is_due(const struct worker *w, int64_t since, int64_t wait)
{
    int64_t due = clock_after(since, wait);
    if (due == CLOCK_NEVER || clock_steady() < due) {
        host_wake(w->routine->host, due);
        return false;
    }
    return true;
}

static void give_up_on_idler(struct worker *w)
{
    bool wrote = w->output_bytes > 0 || framer_rest(&w->output).size > 0;
    char *reason = mem_format("the module %s, and sits idle: %s. If it is only slow, set 'timeout'",
                              wrote ? "has not ended its answer" : "has not answered",
                              w->routine->codec->idle_advice);
    host_halt(w->routine->host, reason);
    free(reason);
    w->dismissed = true;
    abandon(w);
}

static void watch_for_idling(struct worker *w)
{
    const char *advice = w->routine->codec->idle_advice;
    if (!advice || w->warned ||
        !(w->idle_check_at ? is_due(w, w->idle_check_at, IDLE_WATCH_MS)
                           : is_due(w, w->heard_us / 1000, SILENCE_MS)))
        return;
    int64_t cpu = usage_of_group(w->child.process.pid).cpu_ms;
    w->warned = w->idle_check_at && cpu <= w->idle_cpu + IDLE_CPU_MS;
    w->idle_check_at = clock_steady();
    w->idle_cpu = cpu;
    host_wake(w->routine->host, w->idle_check_at + IDLE_WATCH_MS);
    if (w->warned && w->routine->on_trial && w->routine->timeout == CLOCK_NEVER)
        give_up_on_idler(w);
    else if (w->warned)
        log_say(LOG_WARN, host_name(w->routine->host),
                "the module owes an answer, and sits idle. Unless it is waiting for something, %s",
                advice);
}

/* Where answers come by id and commit one by one, each makes room for another record. */
static void top_up(struct worker *w)
{
    if (!w->routine->tops_up || w->round.limit || w->child.unsent.size > 0 ||
        !child_is_well(&w->child))
        return;
    if (w->answered > 0)
        worker_forget_answered(w);
    size_t first = w->round.count;
    host_fill(w->routine->host, &w->round, w->routine->round_size);
    if (w->round.count > first) {
        worker_encode(w, first);
        child_send(&w->child, buf_slice(&w->request));
    }
}

static void await_answers(struct worker *w)
{
    if (w->child.exited)
        return;
    if (is_due(w, w->heard_us / 1000, w->routine->timeout)) {
        buf_format(&w->trouble, "the module timed out: no answer within %s",
                   units_duration(w->routine->timeout).text);
        if (child_unread(&w->child) >= w->round_bytes)
            buf_format(&w->trouble,
                       "; it had read no input, and the time it takes to start counts");
        abandon(w);
        return;
    }
    top_up(w);
    watch_for_idling(w);
}

static void be_idle(struct worker *w)
{
    if (!child_is_well(&w->child))
        return;
    if (w->started_at && is_due(w, w->started_at, STEADY_MS)) {
        w->started_at = 0;
        host_recovered(w->routine->host);
    }
    if (is_due(w, w->since, w->routine->idle_stop)) {
        w->resting = w->dismissed = true;
        child_stop(&w->child);
    }
}

static void find_work(struct worker *w, bool may_take)
{
    const struct routine *r = w->routine;
    if (child_exists(&w->child) && !child_is_well(&w->child))
        return;
    if (!host_may_start(r->host))
        return;
    if (!child_exists(&w->child) && !starts_each_round(w) && !w->resting && !start(w))
        return;
    size_t had = w->round.count;
    bool full =
        may_take && host_fill(r->host, &w->round, r->round_size ? r->round_size : w->pace.size);
    if (w->round.count == 0) {
        be_idle(w);
        return;
    }
    if (w->task == WORKER_FREE)
        set_task(w, WORKER_GATHERING);
    if (starts_each_round(w) && !r->round_size && w->round.count >= had + BACKLOG_RECORDS)
        w->flowed_at = clock_steady();
    if (full || (is_due(w, w->since, r->wait) && is_due(w, w->flowed_at, BACKLOG_WAIT_MS)))
        send_round(w);
}

void worker_work(struct worker *w, bool may_take)
{
    if (w->task == WORKER_FREE || w->task == WORKER_GATHERING)
        find_work(w, may_take);
    if (w->task == WORKER_ANSWERING)
        await_answers(w);
}

bool worker_stop(struct worker *w)
{
    w->dismissed = true;
    child_stop(&w->child);
    return !child_exists(&w->child);
}

void worker_recall(struct worker *w, const struct ticket *t)
{
    for (size_t i = 0; i < w->round.count; i++) {
        if (w->round.tickets[i] != t)
            continue;
        host_release(w->routine->host, &w->round);
        if (w->task == WORKER_GATHERING) {
            set_task(w, WORKER_FREE);
        } else {
            w->dismissed = true;
            abandon(w);
        }
    }
}
