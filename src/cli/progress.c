#include "cli/progress.h"

#include "base/clock.h"
#include "base/spec.h"
#include "base/units.h"
#include "cli/grid.h"
#include "cli/output.h"
#include "supervisor/journal_echo.h"

#include <unistd.h>

enum {
    TICKS_A_SECOND = 4
};

/* As much of a status document as can be had without reading the storage. */
static json_t *make_report(const struct progress *p)
{
    json_t *live = supervisor_status(p->supervisor);
    json_t *stages = json_object();
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach(json_object_get(live, "stages"), name, member) {
        const json_t *gauge = json_object_get(member, "gauge");
        const char *state = spec_string(member, "state");
        json_t *stage = json_pack("{ss ss?}", "state", strcmp(state, "stopped") ? state : "done",
                                  "role", spec_string(json_object_get(p->specs, name), "role"));
        json_object_update(stage, json_object_get(gauge, "figures"));
        json_object_update(stage, json_object_get(gauge, "done"));
        json_object_del(stage, "next_poll");
        json_object_set_new(stages, name, stage);
    }
    json_decref(live);
    return json_pack("{so}", "stages", stages);
}

static void draw_heading(const struct progress *p, struct canvas *c, size_t done, size_t count)
{
    static const char *const spinner[] = {"⠋", "⠙", "⠸", "⠴", "⠦", "⠇"};
    static const char *const ascii[] = {"|", "/", "-", "\\"};
    canvas_put(c, STYLE_CYAN,
               canvas_glyph(c, spinner[(size_t)p->ticks % COUNT_OF(spinner)],
                            ascii[(size_t)p->ticks % COUNT_OF(ascii)]));
    int64_t seconds = (clock_steady() - p->began) / 1000;
    canvas_format(c, STYLE_PLAIN, " %zu of %zu stage%s done, after %s", done, count,
                  plural((int64_t)count), units_duration(MAX(seconds, 1) * 1000).text);
    canvas_end_line(c);
}

/* In at most half of the screen. Stages that are done are the first to make way. */
static void draw(const struct progress *p, struct canvas *c, const json_t *report)
{
    json_t *stages = json_object_get(report, "stages");
    const char *name = NULL;
    json_t *stage = NULL;
    size_t done = 0;
    json_object_foreach(stages, name, stage)
        done += spec_is(stage, "state", "done");
    draw_heading(p, c, done, json_object_size(stages));
    int most_lines = c->terminal.rows / 2;
    struct grid grid = {.report = report, .history = p->history};
    grid_lay_out(&grid, c);
    if (c->lines + 1 < most_lines)
        grid_draw_titles(&grid, c);
    int excess = c->lines + (int)json_object_size(stages) - most_lines;
    json_object_foreach(stages, name, stage) {
        if (excess > 0 && spec_is(stage, "state", "done"))
            excess--;
        else if (c->lines < most_lines)
            grid_draw_row(&grid, c, name);
    }
}

static void on_tick(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop;
    (void)events;
    struct progress *p = watcher->data;
    struct canvas c = canvas_to_redraw(STDERR_FILENO);
    json_t *report = make_report(p);
    if (p->ticks++ % TICKS_A_SECOND == 0)
        grid_note_rates(&p->history, report);
    draw(p, &c, report);
    json_decref(report);
    buf_free(&p->lines);
    p->lines = c.text;
    journal_echo_footer(buf_slice(&p->lines));
}

/* Log lines have taken it away. */
static void on_turn(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    (void)loop;
    (void)events;
    const struct progress *p = watcher->data;
    if (!journal_echo_has_footer())
        journal_echo_footer(buf_slice(&p->lines));
}

static bool begin(void *context, struct ev_loop *loop, const struct supervisor *s,
                  struct error *err)
{
    (void)err;
    struct progress *p = context;
    p->supervisor = s;
    p->loop = loop;
    p->began = clock_steady();
    ev_timer_init(&p->on_tick, on_tick, 1.0 / TICKS_A_SECOND, 1.0 / TICKS_A_SECOND);
    ev_prepare_init(&p->on_turn, on_turn);
    p->on_tick.data = p->on_turn.data = p;
    ev_timer_start(loop, &p->on_tick);
    ev_prepare_start(loop, &p->on_turn);
    return true;
}

static void end(void *context)
{
    struct progress *p = context;
    ev_timer_stop(p->loop, &p->on_tick);
    ev_prepare_stop(p->loop, &p->on_turn);
    journal_echo_footer(SLICE_LITERAL(""));
    json_decref(p->history);
    buf_free(&p->lines);
}

struct companion progress_companion(struct progress *p, const json_t *specs)
{
    *p = (struct progress){.specs = specs};
    return terminal_of(STDERR_FILENO).steerable ? (struct companion){begin, end, p}
                                                : (struct companion){0};
}
