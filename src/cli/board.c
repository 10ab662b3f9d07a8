#include "cli/board.h"

#include "base/spec.h"
#include "base/units.h"
#include "cli/facts.h"
#include "cli/figure.h"
#include "cli/grid.h"
#include "cli/output.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    INDENT = 2,
    MOST_LINES = 8,
};

void board_draw_heading(struct canvas *c, const json_t *report)
{
    canvas_put(c, STYLE_BOLD, spec_string(report, "name"));
    canvas_format(c, STYLE_PLAIN, ", on the %s engine, is ", spec_string(report, "engine"));
    if (!spec_bool(report, "running")) {
        canvas_format(c, STYLE_YELLOW | STYLE_BOLD, "not running%s",
                      json_object_size(json_object_get(report, "hosts")) ? " on this host" : "");
        return;
    }
    canvas_put(c, spec_bool(report, "healthy") ? STYLE_GREEN : STYLE_PLAIN, "running");
    canvas_format(c, STYLE_PLAIN, " as process %d", (int)spec_int(report, "pid"));
    if (!c->terminal.present || !spec_string(report, "started"))
        return;
    double up =
        figure_interval(json_object_get(report, "started"), json_object_get(report, "time"));
    canvas_format(c, STYLE_DIM, ", up %s", units_duration((int64_t)MAX(up, 1) * 1000).text);
}

static void draw_notice(struct canvas *c, int style, const char *label, const char *stage,
                        const char *text, int most_lines)
{
    canvas_format(c, style | STYLE_BOLD, "%s: %s", label, stage);
    canvas_put(c, STYLE_PLAIN, ": ");
    canvas_wrap(c, STYLE_PLAIN, text, INDENT, most_lines);
}

static void draw_stale(struct canvas *c, const json_t *report, const char *name,
                       const json_t *stage, int most_lines)
{
    const json_t *last = json_object_get(stage, "last_success");
    char *text = json_is_string(last)
                     ? mem_format("it last succeeded %s",
                                  figure_when(last, json_object_get(report, "time")).text)
                     : mem_string("it has never succeeded");
    draw_notice(c, STYLE_MAGENTA, "Stale", name, text, most_lines);
    free(text);
}

static void draw_bottleneck(struct canvas *c, const json_t *bottleneck, int most_lines)
{
    if (!json_is_object(bottleneck))
        return;
    draw_notice(c, STYLE_YELLOW, "Bottleneck", spec_string(bottleneck, "stage"),
                spec_string(bottleneck, "reason"), most_lines);
    canvas_move_to(c, INDENT);
    canvas_wrap(c, STYLE_CYAN, spec_string(bottleneck, "advice"), INDENT, most_lines);
}

/* A pipe has the errors of failing stages among all the others. */
void board_draw_troubles(struct canvas *c, const json_t *report, int most_lines)
{
    draw_bottleneck(c, json_object_get(report, "bottleneck"), most_lines);
    const char *name = NULL;
    json_t *stage = NULL;
    json_object_foreach(json_object_get(report, "stages"), name, stage) {
        const char *error = spec_string(stage, "last_error");
        if (spec_is(stage, "state", "failing") && c->terminal.present)
            draw_notice(c, STYLE_RED, "Failing", name, error ? error : "see its log", most_lines);
        if (spec_bool(stage, "stale"))
            draw_stale(c, report, name, stage, most_lines);
    }
}

static void draw_title(struct canvas *c, const char *title)
{
    canvas_end_line(c);
    canvas_put(c, STYLE_BOLD, title);
    canvas_end_line(c);
}

static void draw_hosts(struct canvas *c, const json_t *report)
{
    json_t *hosts = json_object_get(report, "hosts");
    if (json_object_size(hosts) > 0)
        draw_title(c, "Hosts:");
    const char *host = NULL;
    json_t *names = NULL;
    json_object_foreach(hosts, host, names) {
        struct buf list = {0};
        for (size_t i = 0; i < json_array_size(names); i++) {
            const char *name = json_string_value(json_array_get(names, i));
            const json_t *stage = json_object_get(json_object_get(report, "stages"), name);
            int64_t shards = spec_int(json_object_get(stage, "hosts"), host);
            buf_format(&list, "%s%s", i ? ", " : "", name);
            if (shards > 1)
                buf_format(&list, " (%lld shards)", (long long)shards);
        }
        canvas_format(c, STYLE_PLAIN, "  %s%s: ", host,
                      spec_is(report, "host", host) ? " (this one)" : "");
        canvas_wrap(c, STYLE_PLAIN, list.size ? buf_string(&list) : "no work", 2 * INDENT,
                    MOST_LINES);
        buf_free(&list);
    }
}

static void draw_last_errors(struct canvas *c, const json_t *report)
{
    bool first = true;
    const char *name = NULL;
    json_t *stage = NULL;
    json_object_foreach(json_object_get(report, "stages"), name, stage) {
        if (!spec_string(stage, "last_error") ||
            (c->terminal.present && spec_is(stage, "state", "failing")))
            continue;
        if (first)
            draw_title(c, "Last errors:");
        first = false;
        canvas_format(c, STYLE_PLAIN, "  %s: ", name);
        canvas_wrap(c, STYLE_DIM, spec_string(stage, "last_error"), 2 * INDENT, MOST_LINES);
    }
}

static void print_exact_table(const json_t *report)
{
    json_t *rows = json_deep_copy(json_object_get(report, "stages"));
    const char *name = NULL;
    json_t *row = NULL;
    bool has_cache = false;
    json_object_foreach(rows, name, row) {
        has_cache |= json_object_get(row, "hit_rate") != NULL;
        json_object_update_new(row, json_pack("{sO? sO?}", "p95_ms", grid_value("P95", row), "busy",
                                              grid_value("BUSY", row)));
    }
    output_table("STAGE", rows,
                 (const char *const[]){"state", "in", "out", "dropped", "dead", "lag", "restarts",
                                       "last_success", "rate_in", "rate_out", "lag_seconds",
                                       "p95_ms", "busy", "cpu", "memory", "next_poll",
                                       has_cache ? "hit_rate" : NULL, NULL});
    json_decref(rows);
}

static void draw_grid(struct canvas *c, const json_t *report)
{
    struct grid grid = {.report = report};
    grid_lay_out(&grid, c);
    grid_draw_titles(&grid, c);
    const char *name = NULL;
    json_t *stage = NULL;
    json_object_foreach(json_object_get(report, "stages"), name, stage)
        grid_draw_row(&grid, c, name);
}

/* Sets off what has been drawn with a blank line, unless that is nothing. */
static void print_paragraph(struct canvas *c)
{
    if (c->text.size > 0)
        putchar('\n');
    output_canvas(c);
}

void board_print(const json_t *report)
{
    struct canvas c = {.terminal = terminal_of(STDOUT_FILENO)};
    board_draw_heading(&c, report);
    canvas_end_line(&c);
    canvas_end_line(&c);
    if (c.terminal.present)
        draw_grid(&c, report);
    output_canvas(&c);
    if (!c.terminal.present)
        print_exact_table(report);
    board_draw_troubles(&c, report, MOST_LINES);
    print_paragraph(&c);
    draw_hosts(&c, report);
    draw_last_errors(&c, report);
    output_canvas(&c);
}

void board_print_stage(const json_t *report, const char *name)
{
    struct canvas c = {.terminal = terminal_of(STDOUT_FILENO)};
    const struct condition *condition = grid_condition(report, name);
    canvas_put(&c, STYLE_BOLD, name);
    canvas_format(&c, STYLE_PLAIN, ", a stage of %s", spec_string(report, "name"));
    canvas_end_line(&c);
    canvas_end_line(&c);
    json_t *facts = facts_of_stage(report, name);
    const char *label = NULL;
    json_t *text = NULL;
    json_object_foreach(facts, label, text) {
        canvas_put(&c, STYLE_DIM, label);
        canvas_move_to(&c, FACTS_LABEL_WIDTH);
        int style = strcmp(label, "State") == 0        ? condition->style
                    : strcmp(label, "Last error") == 0 ? STYLE_RED
                                                       : STYLE_PLAIN;
        canvas_wrap(&c, style, json_string_value(text), FACTS_LABEL_WIDTH, 4 * MOST_LINES);
    }
    json_decref(facts);
    output_canvas(&c);
    const json_t *bottleneck = json_object_get(report, "bottleneck");
    if (spec_is(bottleneck, "stage", name))
        draw_bottleneck(&c, bottleneck, MOST_LINES);
    print_paragraph(&c);
}
