#include "cli/grid.h"

#include "base/spec.h"
#include "cli/figure.h"

enum {
    GAP = 2,
    BAR_WIDTH = 10,
    SHORT_HISTORY = 8,
    SHORTEST_NAME = 8,
};

enum shape {
    FIGURE,
    RARE,    /* a count that is mostly 0, and then not worth its room */
    SPECIAL, /* a figure that few kinds of stage have */
    WHEN,
    BAR,
    SPARKS,
};

/* In the order in which they are shown. Those of the lowest rank get their room first. */
static const struct column {
    const char *title;
    int rank, steady_width;
    enum shape shape;
    const char *field, *part;
    struct figure (*format)(const json_t *value);
} columns[GRID_COLUMNS] = {
    {"IN", 9, 5, FIGURE, "in", NULL, figure_count},
    {"OUT", 8, 5, FIGURE, "out", NULL, figure_count},
    {"DROPPED", 14, 0, RARE, "dropped", NULL, figure_count},
    {"DEAD", 4, 0, RARE, "dead", NULL, figure_count},
    {"REC/S", 1, 5, FIGURE, "rate_in", NULL, figure_rate},
    {"TREND", 5, SHORT_HISTORY, SPARKS, "rate_in", NULL, NULL},
    {"OUT/S", 16, 5, FIGURE, "rate_out", NULL, figure_rate},
    {"LAG", 0, 5, FIGURE, "lag", NULL, figure_count},
    {"BEHIND", 3, 0, FIGURE, "lag_seconds", NULL, figure_seconds},
    {"P50", 17, 5, FIGURE, "latency_ms", "p50", figure_ms},
    {"P95", 6, 5, FIGURE, "latency_ms", "p95", figure_ms},
    {"BUSY", 2, 4, FIGURE, "busy", "module", figure_share},
    {"", 12, BAR_WIDTH, BAR, "busy", "module", NULL},
    {"HITS", 4, 4, SPECIAL, "hit_rate", NULL, figure_share},
    {"CPU", 7, 4, FIGURE, "cpu", NULL, figure_share},
    {"MEMORY", 10, 0, FIGURE, "memory", NULL, figure_bytes},
    {"RESTARTS", 13, 0, RARE, "restarts", NULL, figure_count},
    {"SUCCESS", 15, 8, WHEN, "last_success", NULL, NULL},
    {"POLL", 11, 7, WHEN, "next_poll", NULL, NULL},
};

const struct condition *grid_condition(const json_t *report, const char *name)
{
    static const struct condition conditions[] = {
        {"failing", "✗", "!", STYLE_RED | STYLE_BOLD, true},
        {"stale", "!", "!", STYLE_MAGENTA | STYLE_BOLD, true},
        {"paused", "‖", "=", STYLE_BLUE | STYLE_BOLD, false},
        {"bottleneck", "▲", "^", STYLE_YELLOW | STYLE_BOLD, true},
        {"running", "●", "*", STYLE_GREEN, false},
        {"idle", "○", "o", STYLE_GREEN, false},
        {"starting", "○", "o", STYLE_CYAN, false},
        {"done", "✓", "+", STYLE_DIM, false},
        {"standby", "·", ".", STYLE_DIM, false},
        {"stopped", "·", ".", STYLE_DIM, false},
    };
    const json_t *stage = json_object_get(json_object_get(report, "stages"), name);
    const struct condition *c = conditions;
    for (; c < conditions + COUNT_OF(conditions) - 1; c++)
        if (spec_is(stage, "state", c->word) || spec_bool(stage, c->word) ||
            spec_is(json_object_get(report, c->word), "stage", name))
            break;
    return c;
}

static const json_t *value_of(const struct column *column, const json_t *stage)
{
    bool is_rate = strcmp(column->field, "rate_in") == 0;
    const json_t *value = json_object_get(
        stage, is_rate && spec_is(stage, "role", "source") ? "rate_out" : column->field);
    if (!column->part)
        return value;
    /* A stage is as busy as the busier of its module and its adapter. */
    const json_t *adapter = json_object_get(value, "adapter");
    value = json_object_get(value, column->part);
    return json_number_value(adapter) > json_number_value(value) ? adapter : value;
}

const json_t *grid_value(const char *title, const json_t *stage)
{
    for (const struct column *column = columns; column < columns + GRID_COLUMNS; column++)
        if (strcmp(column->title, title) == 0)
            return value_of(column, stage);
    return NULL;
}

void grid_note_rates(json_t **history, const json_t *report)
{
    json_t *kept = json_object();
    const char *name = NULL;
    json_t *stage = NULL;
    json_object_foreach(json_object_get(report, "stages"), name, stage) {
        json_t *rates = json_object_get(*history, name);
        rates = rates ? json_incref(rates) : json_array();
        json_array_append_new(rates, json_real(json_number_value(grid_value("REC/S", stage))));
        if (json_array_size(rates) > GRID_HISTORY)
            json_array_remove(rates, 0);
        json_object_set_new(kept, name, rates);
    }
    json_decref(*history);
    *history = kept;
}

static struct figure figure_of(const struct grid *g, const struct column *column,
                               const json_t *stage)
{
    const json_t *value = value_of(column, stage);
    return column->shape == WHEN ? figure_when(value, json_object_get(g->report, "time"))
           : column->format      ? column->format(value)
                                 : (struct figure){""};
}

/* The width that the column needs, or 0 if it has nothing to show. */
static int measure(const struct grid *g, const struct column *column, bool *all_zero)
{
    int width = MAX((int)strlen(column->title),
                    g->history || column->shape == BAR ? column->steady_width : 0);
    bool known = g->history && spec_bool(g->report, "running") && column->shape != WHEN &&
                 column->shape != SPECIAL;
    const char *name = NULL;
    json_t *stage = NULL;
    *all_zero = column->shape == RARE;
    json_object_foreach(json_object_get(g->report, "stages"), name, stage) {
        const json_t *value = value_of(column, stage);
        known |= value && !json_is_null(value);
        *all_zero &= json_number_value(value) == 0;
        width = MAX(width, (int)strlen(figure_of(g, column, stage).text));
    }
    return known && (column->shape != SPARKS || g->history) ? width : 0;
}

static int margin(const struct grid *g)
{
    return g->history ? 4 : 2;
}

static void measure_labels(struct grid *g, int room)
{
    g->name_width = (int)strlen("STAGE");
    g->state_width = (int)strlen(g->history ? "bottleneck" : "STATE");
    const char *name = NULL;
    json_t *stage = NULL;
    json_object_foreach(json_object_get(g->report, "stages"), name, stage) {
        g->name_width = MAX(g->name_width, (int)strlen(name));
        g->state_width = MAX(g->state_width, (int)strlen(grid_condition(g->report, name)->word));
    }
    g->name_width = MIN(g->name_width, MAX(room * 3 / 10, SHORTEST_NAME));
}

void grid_lay_out(struct grid *g, const struct canvas *c)
{
    measure_labels(g, c->terminal.columns);
    int room = c->terminal.columns - margin(g) - g->name_width - GAP - g->state_width;
    int needs[GRID_COLUMNS];
    int turns[GRID_COLUMNS];
    for (int i = 0; i < GRID_COLUMNS; i++) {
        bool all_zero = false;
        needs[i] = measure(g, &columns[i], &all_zero);
        turns[i] = columns[i].rank + all_zero * GRID_COLUMNS;
        g->widths[i] = 0;
    }
    for (int turn = 0; turn < 2 * GRID_COLUMNS; turn++) {
        for (int i = 0; i < GRID_COLUMNS; i++) {
            if (turns[i] == turn && needs[i] > 0 && GAP + needs[i] <= room) {
                g->widths[i] = needs[i];
                room -= GAP + needs[i];
            }
        }
    }
    for (int i = 0; i < GRID_COLUMNS; i++)
        if (columns[i].shape == SPARKS && g->widths[i] > 0)
            g->widths[i] = MIN(g->widths[i] + room, GRID_HISTORY);
}

static void put_right(struct canvas *c, int style, const char *text, int end)
{
    canvas_move_to(c, end - (int)strlen(text));
    canvas_put(c, style, text);
}

void grid_draw_titles(const struct grid *g, struct canvas *c)
{
    canvas_move_to(c, margin(g));
    canvas_put(c, STYLE_BOLD, "STAGE");
    int end = margin(g) + g->name_width + GAP;
    canvas_move_to(c, end);
    canvas_put(c, STYLE_BOLD, "STATE");
    end += g->state_width;
    for (int i = 0; i < GRID_COLUMNS; i++) {
        if (g->widths[i] == 0)
            continue;
        end += GAP + g->widths[i];
        bool sorts = g->sorted_by && strcmp(g->sorted_by, columns[i].title) == 0;
        put_right(c, STYLE_BOLD | (sorts ? STYLE_REVERSE : 0), columns[i].title, end);
    }
    canvas_end_line(c);
}

static void draw_bar(struct canvas *c, int style, double share)
{
    int full = (int)(share * BAR_WIDTH + 0.5);
    for (int i = 0; i < BAR_WIDTH; i++)
        canvas_put(c, i < full ? style : STYLE_DIM,
                   i < full ? canvas_glyph(c, "■", "#") : canvas_glyph(c, "·", "."));
}

/* A steady rate runs at half height, so that a peak can be seen. Only 0 gets the lowest mark. */
static void draw_sparks(struct canvas *c, const json_t *rates, int width)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    static const char *const marks[] = {"_", ".", ":", "-", "=", "+", "#"};
    size_t count = json_array_size(rates);
    size_t first = count - MIN(count, (size_t)width);
    double highest = 0;
    double sum = 0;
    for (size_t i = first; i < count; i++) {
        highest = MAX(highest, json_number_value(json_array_get(rates, i)));
        sum += json_number_value(json_array_get(rates, i));
    }
    double top = MAX(highest, 2 * sum / (double)MAX(count - first, 1));
    canvas_move_to(c, c->column + width - (int)(count - first));
    struct buf line = {0};
    for (size_t i = first; i < count; i++) {
        double rate = json_number_value(json_array_get(rates, i));
        int level = rate > 0 ? 1 + (int)(rate / top * 5.2) : 0;
        buf_add(&line, slice_of(canvas_glyph(c, blocks[level], marks[level])));
    }
    canvas_put(c, highest > 0 ? STYLE_CYAN : STYLE_DIM, buf_string(&line));
    buf_free(&line);
}

static void draw_cell(const struct grid *g, struct canvas *c, int index, const char *name, int end)
{
    const struct column *column = &columns[index];
    const json_t *stage = json_object_get(json_object_get(g->report, "stages"), name);
    const json_t *value = value_of(column, stage);
    const struct condition *condition = grid_condition(g->report, name);
    int style = condition->stands_out ? condition->style : STYLE_PLAIN;
    if (column->shape == SPARKS) {
        canvas_move_to(c, end - g->widths[index]);
        draw_sparks(c, json_object_get(g->history, name), g->widths[index]);
    } else if (column->shape == BAR && json_is_number(value)) {
        canvas_move_to(c, end - g->widths[index]);
        draw_bar(c, style ? style : STYLE_GREEN, json_number_value(value));
    } else {
        if (!json_is_string(value) && json_number_value(value) == 0)
            style = STYLE_DIM;
        else if (strcmp(column->field, "dead") == 0)
            style = STYLE_RED;
        put_right(c, style, figure_of(g, column, stage).text, end);
    }
}

void grid_draw_row(const struct grid *g, struct canvas *c, const char *name)
{
    const struct condition *condition = grid_condition(g->report, name);
    bool selected = g->selected && strcmp(g->selected, name) == 0;
    if (selected)
        canvas_put(c, STYLE_BOLD, canvas_glyph(c, "▸", ">"));
    canvas_move_to(c, margin(g) - 2);
    canvas_put(c, condition->style, canvas_glyph(c, condition->glyph, condition->ascii_glyph));
    canvas_move_to(c, margin(g));
    canvas_put_within(
        c, (condition->stands_out ? condition->style : 0) | (selected ? STYLE_REVERSE : 0), name,
        g->name_width);
    int end = margin(g) + g->name_width + GAP;
    canvas_move_to(c, end);
    canvas_put(c, condition->style, condition->word);
    end += g->state_width;
    for (int i = 0; i < GRID_COLUMNS; i++) {
        if (g->widths[i] > 0) {
            end += GAP + g->widths[i];
            draw_cell(g, c, i, name, end);
        }
    }
    canvas_end_line(c);
}
