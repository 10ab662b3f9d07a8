/* `run` as a source: each run starts the program and publishes what it prints. */
#include "adapters/module/child.h"
#include "adapters/module/module.h"
#include "adapters/module/tap.h"
#include "base/clock.h"
#include "base/spec.h"
#include "base/units.h"
#include "operators/cursor.h"
#include "operators/deletes.h"

#include <stdlib.h>

#define ORIGIN "the module's output"

struct source {
    struct host *host;
    const json_t *options;
    struct child child;
    struct splitter splitter;
    int64_t deadline;
    int64_t paused_at;    /* since when the deadline has stood still; or 0 */
    struct error trouble; /* why the run has failed; empty if it has not */
    bool is_tap, has_cursor, has_deletes;
    struct tap tap;
    struct cursor cursor;
    struct deletes deletes;
    bool finding_deletes;
    bool unreadable; /* the rest of its output */
};

static const struct option options[] = {
    {"on_stop", option_word, "term", .words = "term|finish",
     .help = "Whether a stop ends a run, or waits for it"},
    /* `defaults` may name one that is meant for other stages. */
    {"protocol", option_word, .words = "stream|line|json|singer",
     .help = "singer for a Singer tap; a source takes no other"},
    {0},
};

static void source_check(struct draft *d)
{
    command_check(d, "run");
    if (spec_is(d->options, "protocol", "singer")) {
        tap_check(d);
        return;
    }
    if (spec_string(d->options, "protocol"))
        draft_refuse(d, "protocol", "can only be 'singer' on a source; for others, see 'format'");
    feed_check(d);
    cursor_check(d);
    deletes_check(d);
}

static bool has_failed(const struct source *s)
{
    return s->trouble.text[0] != '\0';
}

static bool publish(struct source *s, bool at_end, struct error *err)
{
    if (s->is_tap)
        return tap_read(&s->tap, at_end, err);
    struct ticket *ticket = s->has_cursor ? NULL : host_begin(s->host);
    bool ok = true;
    for (enum piece_kind kind = PIECE_RECORD; ok && kind != PIECE_NONE;) {
        struct piece piece = {0};
        kind = splitter_next(&s->splitter, at_end, &piece);
        if (kind == PIECE_NONE || kind == PIECE_FATAL) {
            ok = kind == PIECE_NONE || feed_fatal(&piece, ORIGIN, err);
        } else if (s->has_cursor) {
            ok = cursor_take(&s->cursor, &piece, ORIGIN, err);
        } else {
            feed_emit(s->host, ticket, &piece, ORIGIN);
            if (s->has_deletes)
                deletes_take(&s->deletes, &piece);
        }
    }
    if (ticket)
        host_finish(s->host, ticket);
    feed_report(s->host, &s->splitter, ORIGIN);
    return ok;
}

static void on_output(void *context)
{
    struct source *s = context;
    struct framer *framer = s->child.output;
    if (s->unreadable) {
        framer_take(framer, framer_rest(framer).size);
        return;
    }
    struct error err;
    s->unreadable = !publish(s, false, &err);
    if (s->unreadable) {
        s->trouble = has_failed(s) ? s->trouble : err;
        child_terminate(&s->child);
    }
}

static void end_run(struct source *s)
{
    s->finding_deletes = false;
    host_end_run(s->host, has_failed(s) ? &(struct failure){.reason = s->trouble.text} : NULL);
}

static void on_end(void *context)
{
    struct source *s = context;
    const struct child *c = &s->child;
    struct error err;
    host_count_busy(s->host, -1);
    if (!has_failed(s) && (c->signalled || !command_succeeded(s->options, c->status)))
        error_set(&s->trouble, "the module %s", spawn_describe(c->status).text);
    else if (!has_failed(s) && !publish(s, true, &err))
        s->trouble = err;
    cursor_end(&s->cursor, !has_failed(s));
    tap_end(&s->tap, !has_failed(s));
    s->finding_deletes = s->has_deletes && !has_failed(s);
    if (!s->finding_deletes)
        end_run(s);
}

static void *source_open(struct host *host, const json_t *all, struct error *err)
{
    (void)err;
    struct source *s = mem_zeroed(1, sizeof *s);
    bool is_tap = spec_is(all, "protocol", "singer");
    *s = (struct source){
        .host = host,
        .options = all,
        .child = {host, is_tap ? &s->tap.output : &s->splitter.framer, on_output, on_end, s,
                  .status = 0},
        .is_tap = is_tap,
        .tap = {.host = host},
        .has_cursor = json_object_get(all, "cursor"),
        .has_deletes = spec_bool(all, "deletes"),
        .cursor = {.host = host},
        .deletes = {.host = host, .options = all},
    };
    return s;
}

static void source_close(void *self)
{
    struct source *s = self;
    child_free(&s->child);
    splitter_free(&s->splitter);
    tap_free(&s->tap);
    cursor_free(&s->cursor);
    deletes_free(&s->deletes);
    free(s);
}

static void source_trigger(void *self)
{
    struct source *s = self;
    splitter_free(&s->splitter);
    if (!s->is_tap)
        feed_begin(&s->splitter, s->options);
    s->trouble.text[0] = '\0';
    s->unreadable = false;
    s->deadline = clock_after(clock_steady(), spec_int(s->options, "timeout"));
    struct launch launch = {0};
    if ((s->is_tap && !tap_begin(&s->tap, s->options, &launch)) ||
        (s->has_cursor && !cursor_begin(&s->cursor, s->options, &launch.cursor)) ||
        (s->has_deletes && !deletes_begin(&s->deletes)))
        return;
    struct error err;
    if (!child_start(&s->child, &launch, &err)) {
        s->trouble = err;
        end_run(s);
        return;
    }
    host_count_busy(s->host, 1);
}

/* A run is not to blame for the time that it is paused. */
static void hold_deadline(struct source *s)
{
    int64_t now = clock_steady();
    if (s->paused_at > 0)
        s->deadline = clock_after(s->deadline, now - s->paused_at);
    s->paused_at = host_is_paused(s->host) && child_exists(&s->child) ? now : 0;
}

static void source_work(void *self)
{
    struct source *s = self;
    hold_deadline(s);
    tap_work(&s->tap);
    child_pause_output(&s->child, !host_has_room(s->host));
    if (child_is_well(&s->child) && clock_steady() >= s->deadline) {
        error_set(&s->trouble, "the run timed out after %s",
                  units_duration(spec_int(s->options, "timeout")).text);
        child_terminate(&s->child);
    } else if (child_is_well(&s->child)) {
        host_wake(s->host, s->deadline);
    }
    if (s->finding_deletes && host_has_room(s->host)) {
        struct error err;
        int result = deletes_step(&s->deletes, &err);
        if (result < 0)
            s->trouble = err;
        if (result <= 0)
            end_run(s);
        host_wake(s->host, clock_steady());
    }
}

static bool source_stop(void *self)
{
    struct source *s = self;
    if (spec_is(s->options, "on_stop", "term"))
        child_interrupt(&s->child);
    return !child_exists(&s->child) && !s->finding_deletes;
}

static bool source_describe(const void *self, json_t *pids)
{
    const struct source *s = self;
    if (child_exists(&s->child))
        json_array_append_new(pids, json_integer(s->child.process.pid));
    return !child_exists(&s->child);
}

const struct operator_kind run_source_kind = {
    .kind = {"run",
             ROLE_SOURCE,
             {run_option, command_options, feed_options, cursor_options, deletes_options, options},
             source_check},
    .needs = needs_single,
    .open = source_open,
    .close = source_close,
    .work = source_work,
    .trigger = source_trigger,
    .stop = source_stop,
    .describe = source_describe,
};
