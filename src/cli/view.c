#include "cli/view.h"

#include "base/spec.h"
#include "cli/board.h"
#include "cli/facts.h"
#include "cli/grid.h"
#include "cli/screen.h"
#include "supervisor/journal_echo.h"
#include "supervisor/journal_read.h"

#include <stdlib.h>

enum {
    FIXED_LINES = 4, /* the heading, a gap, the titles and the keys */
    FEWEST_ROWS = 3,
    FEWEST_DETAILS = 5,
    FACT_WIDTH = 58,
};

static const struct {
    char key;
    const char *word, *title;
} sorts[] = {
    {'f', "file", NULL},   {'l', "lag", "LAG"}, {'r', "rate", "REC/S"},
    {'b', "busy", "BUSY"}, {'c', "cpu", "CPU"}, {'m', "memory", "MEMORY"},
};

void view_free(struct view *v)
{
    json_decref(v->report);
    json_decref(v->history);
    json_decref(v->order);
    free(v->notice);
    free(v->selected);
}

static const json_t *stage_named(const struct view *v, const char *name)
{
    return json_object_get(json_object_get(v->report, "stages"), name);
}

static int count_of(const struct view *v)
{
    return (int)json_array_size(v->order);
}

static const char *name_at(const struct view *v, int index)
{
    return json_string_value(json_array_get(v->order, (size_t)index));
}

static double sort_value(const struct view *v, const char *name)
{
    const char *title = sorts[v->sort].title;
    return title ? json_number_value(grid_value(title, stage_named(v, name))) : 0;
}

/* Highest first; equals stay in the order of the file. */
static void sort_stages(struct view *v)
{
    json_decref(v->order);
    v->order = json_array();
    const char *name = NULL;
    json_t *stage = NULL;
    json_object_foreach(json_object_get(v->report, "stages"), name, stage) {
        double value = sort_value(v, name);
        int place = count_of(v);
        while (place > 0 && sort_value(v, name_at(v, place - 1)) < value)
            place--;
        json_array_insert_new(v->order, (size_t)place, json_string(name));
    }
}

void view_note_trouble(struct view *v, const char *text)
{
    free(v->notice);
    v->notice = text ? mem_string(text) : NULL;
}

void view_note_report(struct view *v, json_t *report)
{
    json_decref(v->report);
    v->report = json_incref(report);
    grid_note_rates(&v->history, report);
    view_note_trouble(v, NULL);
    sort_stages(v);
}

static int find_selected(const struct view *v)
{
    int neediest = -1;
    for (int i = 0; i < count_of(v); i++) {
        if (v->selected && strcmp(v->selected, name_at(v, i)) == 0)
            return i;
        const struct condition *condition = grid_condition(v->report, name_at(v, i));
        if (condition->stands_out &&
            (neediest < 0 || condition < grid_condition(v->report, name_at(v, neediest))))
            neediest = i;
    }
    return MAX(neediest, 0);
}

static void move_by(struct view *v, int rows)
{
    if (count_of(v) == 0)
        return;
    int index = find_selected(v) + rows;
    free(v->selected);
    v->selected = mem_string(name_at(v, MAX(MIN(index, count_of(v) - 1), 0)));
}

void view_press(struct view *v, int key)
{
    const struct {
        int key, letter, rows;
    } moves[] = {
        {SCREEN_UP, 'k', -1},
        {SCREEN_DOWN, 'j', 1},
        {SCREEN_PAGE_UP, 'K', -v->page},
        {SCREEN_PAGE_DOWN, 'J', v->page},
        {SCREEN_FIRST, 'g', -count_of(v)},
        {SCREEN_LAST, 'G', count_of(v)},
    };
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        if (key == moves[i].key || key == moves[i].letter)
            move_by(v, moves[i].rows);
    for (size_t i = 0; i < COUNT_OF(sorts); i++) {
        if (key == sorts[i].key) {
            v->sort = i;
            sort_stages(v);
            move_by(v, -count_of(v));
        }
    }
    v->hides_details ^= key == 'd';
}

static void draw_notices(const struct view *v, struct canvas *c)
{
    int most_lines = c->terminal.rows < 20 ? 1 : 2;
    if (v->notice) {
        canvas_put(c, STYLE_RED | STYLE_BOLD, "Not up to date: ");
        canvas_wrap(c, STYLE_PLAIN, v->notice, 2, most_lines);
    }
    board_draw_troubles(c, v->report, most_lines);
    size_t i = 0;
    const json_t *warning = NULL;
    json_array_foreach(json_object_get(v->report, "warnings"), i, warning) {
        canvas_put(c, STYLE_YELLOW | STYLE_BOLD, "Warning: ");
        canvas_wrap(c, STYLE_PLAIN, json_string_value(warning), 2, most_lines);
    }
}

static void copy_lines(struct canvas *c, const struct canvas *from, int count)
{
    for (size_t i = 0; i < from->text.size && count > 0; i++) {
        buf_add_byte(&c->text, from->text.data[i]);
        c->lines += from->text.data[i] == '\n';
        count -= from->text.data[i] == '\n';
    }
}

static void draw_rule(struct canvas *c, const char *name, const json_t *stage)
{
    struct buf text = {0};
    facts_add_kind(&text, stage);
    if (json_array_size(json_object_get(stage, "from")) > 0)
        buf_add(&text, SLICE_LITERAL(", from "));
    facts_add_inputs(&text, stage);
    canvas_put(c, STYLE_DIM, canvas_glyph(c, "── ", "-- "));
    canvas_put(c, STYLE_BOLD, name);
    canvas_format(c, STYLE_DIM, " (%s) ", buf_string(&text));
    text.size = 0;
    for (int i = c->column; i < c->terminal.columns; i++)
        buf_add(&text, slice_of(canvas_glyph(c, "─", "-")));
    canvas_put(c, STYLE_DIM, buf_string(&text));
    canvas_end_line(c);
    buf_free(&text);
}

static void draw_facts(const struct view *v, struct canvas *c, const char *name, int most_lines)
{
    /* What the table does not say comes first. */
    static const char *const labels[] = {
        "Busy",       "Work",         "In flight",  "Latency",    "Records",
        "Time spent", "Lag",          "Module CPU", "Memory",     "Next poll",
        "Processes",  "Last success", "Hosts",      "Last error",
    };
    json_t *facts = facts_of_stage(v->report, name);
    int across = MAX(c->terminal.columns / FACT_WIDTH, 1);
    int width = c->terminal.columns / across;
    int shown = 0;
    for (size_t i = 0; i < COUNT_OF(labels) && shown < across * most_lines; i++) {
        if (!spec_string(facts, labels[i]))
            continue;
        int start = shown % across * width;
        canvas_move_to(c, start);
        canvas_put(c, STYLE_DIM, labels[i]);
        canvas_move_to(c, start + FACTS_LABEL_WIDTH);
        canvas_put_within(c, STYLE_PLAIN, spec_string(facts, labels[i]),
                          width - FACTS_LABEL_WIDTH - 1);
        if (++shown % across == 0)
            canvas_end_line(c);
    }
    if (c->column > 0)
        canvas_end_line(c);
    json_decref(facts);
}

static void draw_details(const struct view *v, struct canvas *c, const char *name, int lines)
{
    int end = c->lines + lines;
    draw_rule(c, name, stage_named(v, name));
    struct journal_page page;
    struct error err;
    struct journal_query query = {.stage = name, .last = (size_t)lines};
    bool ok = journal_read(v->state_dir, query, &page, &err);
    draw_facts(v, c, name, lines - 1 - MIN((int)page.count + !ok, lines / 2));
    if (!ok)
        canvas_wrap(c, STYLE_RED, err.text, 0, 1);
    if (end - c->lines > 4)
        canvas_end_line(c);
    for (size_t i = page.count - MIN(page.count, (size_t)(end - c->lines)); i < page.count; i++)
        journal_draw(c, page.entries[i].time, page.entries[i].level, NULL, page.entries[i].text);
    journal_page_free(&page);
}

static void draw_key(struct canvas *c, const char *key, const char *meaning)
{
    canvas_put(c, STYLE_BOLD, key);
    canvas_format(c, STYLE_DIM, " %s  ", meaning);
}

static void draw_keys(const struct view *v, struct canvas *c)
{
    draw_key(c, "q", "quit");
    draw_key(c, canvas_glyph(c, "↑↓", "j/k"), "select");
    draw_key(c, "d", "details");
    canvas_put(c, STYLE_DIM, "sort:");
    for (size_t i = 0; i < COUNT_OF(sorts); i++) {
        int chosen = i == v->sort ? STYLE_REVERSE : 0;
        canvas_put(c, STYLE_PLAIN, " ");
        canvas_format(c, STYLE_BOLD | chosen, c->terminal.colour ? "%c" : "[%c]", sorts[i].key);
        canvas_put(c, chosen ? chosen : STYLE_DIM, sorts[i].word + 1);
    }
    canvas_end_line(c);
}

static void draw_table(struct view *v, struct canvas *c, int selected)
{
    v->first = MIN(MAX(v->first, selected - v->page + 1), MIN(selected, count_of(v) - v->page));
    board_draw_heading(c, v->report);
    canvas_end_line(c);
    if (v->page < count_of(v))
        canvas_format(c, STYLE_DIM, "stages %d to %d of %d", v->first + 1, v->first + v->page,
                      count_of(v));
    canvas_end_line(c);
    struct grid grid = {v->report, v->history, name_at(v, selected),
                        .sorted_by = sorts[v->sort].title};
    grid_lay_out(&grid, c);
    grid_draw_titles(&grid, c);
    for (int i = v->first; i < v->first + v->page; i++)
        grid_draw_row(&grid, c, name_at(v, i));
}

/* Notices may have a third of the lines and details a third; the table has what it needs of the
 * rest, and details whatever is then left. */
void view_draw(struct view *v, struct canvas *c)
{
    if (count_of(v) == 0) {
        canvas_wrap(c, STYLE_DIM, v->notice ? v->notice : "Reading the status...", 0, FEWEST_ROWS);
        return;
    }
    int room = MAX(c->terminal.rows - FIXED_LINES, 1);
    struct canvas notices = {c->terminal, .clips = true};
    draw_notices(v, &notices);
    int notice_lines = MIN(notices.lines, room / 3);
    int for_details = v->hides_details || room < 3 * FEWEST_DETAILS ? 0 : room * 3 / 10;
    v->page = MIN(count_of(v), room - notice_lines - for_details);
    int selected = find_selected(v);
    draw_table(v, c, selected);
    int spare = room - v->page - notice_lines;
    if (notice_lines > 0 && spare > for_details)
        canvas_end_line(c);
    copy_lines(c, &notices, notice_lines);
    buf_free(&notices.text);
    if (spare > for_details + 1)
        canvas_end_line(c);
    int left = c->terminal.rows - 1 - c->lines;
    if (!v->hides_details && left >= FEWEST_ROWS)
        draw_details(v, c, name_at(v, selected), left);
    while (c->lines < c->terminal.rows - 1)
        canvas_end_line(c);
    draw_keys(v, c);
}
