#include "cli/diagram.h"

#include "base/spec.h"
#include "cli/facts.h"
#include "config/topology.h"

#include <stdlib.h>

enum {
    WIDEST_ALIGNED = 24
};

/* A stage, or one of its named outputs. */
struct vertex {
    char *name;
    const json_t *stage; /* NULL for an output */
    bool is_dead;
    json_t *readers; /* indexes */
    size_t inputs_left, readers_left;
};

enum stroke {
    UP = 1,
    DOWN = 2,
    LEFT = 4,
    RIGHT = 8,
};

struct diagram {
    struct vertex *vertices;
    size_t count;
    json_t *indexes; /* by name */
    struct vertex **order;
    size_t ordered;
    struct vertex **lanes; /* whose records run down each; NULL if it is free */
    size_t width;          /* the most lanes that have been in use */
    unsigned char *strokes;
    size_t left, right;    /* the lanes between which the row has a line across */
    struct canvas *canvas; /* NULL while the width is being found */
    int name_width;
};

static struct vertex *find(struct diagram *d, const char *stage, const char *output)
{
    char *name = output ? mem_format("%s.%s", stage, output) : mem_string(stage);
    const json_t *index = json_object_get(d->indexes, name);
    if (index) {
        free(name);
        return &d->vertices[json_integer_value(index)];
    }
    json_object_set_new(d->indexes, name, json_integer((json_int_t)d->count));
    d->name_width = MAX(d->name_width, MIN((int)strlen(name), WIDEST_ALIGNED));
    d->vertices[d->count] = (struct vertex){
        name, .is_dead = output && strcmp(output, TOPOLOGY_DEAD) == 0, .readers = json_array()};
    return &d->vertices[d->count++];
}

static void join(struct diagram *d, struct vertex *from, struct vertex *to)
{
    json_array_append_new(from->readers, json_integer(to - d->vertices));
    from->readers_left++;
    to->inputs_left++;
}

static struct vertex *find_output(struct diagram *d, const char *stage, const char *output)
{
    struct vertex *v = find(d, stage, output);
    if (output && v->inputs_left == 0)
        join(d, find(d, stage, NULL), v);
    return v;
}

static void build(struct diagram *d, const json_t *stages)
{
    const char *name = NULL;
    json_t *stage = NULL;
    size_t most = 1;
    json_object_foreach((json_t *)stages, name, stage)
        most += 2 + json_array_size(json_object_get(stage, "outputs")) +
                json_array_size(json_object_get(stage, "from"));
    d->vertices = mem_zeroed(most, sizeof *d->vertices);
    d->order = mem_zeroed(most, sizeof(struct vertex *));
    d->lanes = mem_zeroed(most, sizeof(struct vertex *));
    d->strokes = mem_zeroed(most, 1);
    json_object_foreach((json_t *)stages, name, stage) {
        struct vertex *v = find(d, name, NULL);
        v->stage = stage;
        size_t i = 0;
        const json_t *item = NULL;
        json_array_foreach(json_object_get(stage, "outputs"), i, item)
            (void)find_output(d, name, json_string_value(item));
        json_array_foreach(json_object_get(stage, "from"), i, item)
            join(d, find_output(d, spec_string(item, "stage"), spec_string(item, "output")), v);
        json_array_foreach(json_object_get(stage, "after"), i, item)
            join(d, find(d, json_string_value(item), NULL), v);
    }
}

static struct vertex *reader(const struct diagram *d, const struct vertex *v, size_t i)
{
    return &d->vertices[json_integer_value(json_array_get(v->readers, i))];
}

/* Dead ends come first, and then each branch as far as it goes, which keeps few lanes open. */
static void put_in_order(struct diagram *d, struct vertex *v)
{
    d->order[d->ordered++] = v;
    for (int goes_on = 0; goes_on <= 1; goes_on++) {
        for (size_t i = 0; i < json_array_size(v->readers); i++) {
            struct vertex *next = reader(d, v, i);
            if ((next->readers_left > 0) == goes_on && --next->inputs_left == 0)
                put_in_order(d, next);
        }
    }
}

static bool feeds(const struct diagram *d, const struct vertex *from, const struct vertex *to)
{
    for (size_t i = 0; from && i < json_array_size(from->readers); i++)
        if (reader(d, from, i) == to)
            return true;
    return false;
}

static int style_of(const struct vertex *v)
{
    return v->is_dead                            ? STYLE_RED
           : !v->stage                           ? STYLE_YELLOW
           : spec_is(v->stage, "role", "source") ? STYLE_GREEN
           : spec_is(v->stage, "role", "sink")   ? STYLE_MAGENTA
                                                 : STYLE_CYAN;
}

static const char *glyph_of(const struct canvas *c, const struct vertex *v)
{
    return !v->stage                             ? canvas_glyph(c, "◇", ":")
           : spec_is(v->stage, "role", "source") ? canvas_glyph(c, "○", "o")
           : spec_is(v->stage, "role", "sink")   ? canvas_glyph(c, "■", "#")
                                                 : canvas_glyph(c, "●", "*");
}

static void draw_label(const struct diagram *d, const struct vertex *v)
{
    struct canvas *c = d->canvas;
    int start = 2 * (int)d->width + 1;
    canvas_move_to(c, start);
    canvas_put(c, v->stage ? STYLE_BOLD : style_of(v), v->name);
    struct buf text = {0};
    if (v->stage)
        facts_add_kind(&text, v->stage);
    else
        buf_add(&text, slice_of(v->is_dead ? "dead letters" : "output"));
    if (json_array_size(json_object_get(v->stage, "from")) > 0)
        buf_add(&text, SLICE_LITERAL(", from "));
    facts_add_inputs(&text, v->stage);
    if (json_object_get(v->stage, "after"))
        buf_add(&text, SLICE_LITERAL(", after "));
    facts_add_awaited(&text, v->stage);
    if (json_array_size(v->readers) == 0 && !spec_is(v->stage, "role", "sink"))
        buf_add(&text, SLICE_LITERAL(", not read"));
    canvas_move_to(c, MAX(start + d->name_width, c->column) + 2);
    canvas_put(c, STYLE_DIM, buf_string(&text));
    buf_free(&text);
}

/* Draws the strokes, and `v` in its lane if it is not NULL. */
static void draw_row(const struct diagram *d, const struct vertex *v, size_t lane)
{
    static const char *const lines[] = {" ", "│", "│", "│", "─", "╯", "╮", "┤",
                                        "─", "╰", "╭", "├", "─", "┴", "┬", "┼"};
    static const char *const ascii[] = {" ", "|", "|", "|", "-", "'", ".", "+",
                                        "-", "`", ".", "+", "-", "+", "+", "+"};
    struct canvas *c = d->canvas;
    if (!c)
        return;
    for (size_t i = 0; i < d->width; i++) {
        int strokes = d->strokes[i];
        if (strokes || (v && i == lane))
            canvas_move_to(c, 2 * (int)i);
        if (v && i == lane)
            canvas_put(c, style_of(v), glyph_of(c, v));
        else if (strokes)
            canvas_put(c, STYLE_PLAIN, canvas_glyph(c, lines[strokes], ascii[strokes]));
        if (i >= d->left && i < d->right)
            canvas_put(c, STYLE_PLAIN, canvas_glyph(c, "─", "-"));
    }
    if (v)
        draw_label(d, v);
    canvas_end_line(c);
}

static void begin_row(struct diagram *d)
{
    d->left = d->right = 0;
    for (size_t i = 0; i < d->width; i++)
        d->strokes[i] = d->lanes[i] ? UP | DOWN : 0;
}

/* Draws a line across, which passes behind the lanes that it has nothing to do with. */
static void connect_lanes(struct diagram *d, size_t a, size_t b)
{
    d->left = MIN(a, b);
    d->right = MAX(a, b);
    if (a == b)
        return;
    d->strokes[d->left] |= RIGHT;
    d->strokes[d->right] |= LEFT;
    for (size_t i = d->left + 1; i < d->right; i++)
        if (!(d->strokes[i] & (UP | DOWN)))
            d->strokes[i] |= LEFT | RIGHT;
}

/* Under an input whose line ends here, or else in the first free lane beside its inputs. */
static size_t choose_lane(const struct diagram *d, const struct vertex *v)
{
    size_t lane = 0;
    for (size_t i = 0; i < d->width; i++) {
        if (!d->lanes[i] || !feeds(d, d->lanes[i], v))
            continue;
        if (d->lanes[i]->readers_left == 1)
            return i;
        lane = i;
    }
    while (lane < d->width && d->lanes[lane])
        lane++;
    return lane;
}

static void place(struct diagram *d, struct vertex *v, size_t lane)
{
    d->width = MAX(d->width, lane + 1);
    begin_row(d);
    size_t first = lane;
    size_t last = lane;
    for (size_t i = 0; i < d->width; i++) {
        first = feeds(d, d->lanes[i], v) ? MIN(first, i) : first;
        last = feeds(d, d->lanes[i], v) ? MAX(last, i) : last;
    }
    connect_lanes(d, first, last);
    for (size_t i = first; i <= last; i++) {
        if (!d->lanes[i] || !feeds(d, d->lanes[i], v))
            continue;
        d->strokes[i] |= (i > first ? LEFT : 0) | (i < last ? RIGHT : 0);
        if (--d->lanes[i]->readers_left == 0) {
            d->strokes[i] &= ~DOWN;
            d->lanes[i] = NULL;
        }
    }
    v->readers_left = json_array_size(v->readers);
    d->lanes[lane] = v->readers_left > 0 ? v : NULL;
    draw_row(d, v, lane);
}

/* Lines that lead to the same stage and no other become one, so that a wide fan stays narrow. */
static bool merge(struct diagram *d, const struct vertex *v, size_t lane)
{
    for (size_t i = 0; i < d->width && v->readers_left == 1; i++) {
        const struct vertex *other = d->lanes[i];
        if (i == lane || !feeds(d, other, reader(d, v, 0)) || json_array_size(other->readers) > 1)
            continue;
        begin_row(d);
        connect_lanes(d, i, lane);
        d->strokes[lane] &= ~DOWN;
        d->lanes[lane] = NULL;
        draw_row(d, NULL, 0);
        return true;
    }
    return false;
}

static void draw_all(struct diagram *d)
{
    size_t above = SIZE_MAX;
    for (size_t i = 0; i < d->ordered; i++) {
        struct vertex *v = d->order[i];
        size_t lane = choose_lane(d, v);
        /* Of two marks that touch, nobody could tell whether they are joined. */
        if (lane == above) {
            begin_row(d);
            draw_row(d, NULL, 0);
        }
        place(d, v, lane);
        above = lane;
        if (i + 1 < d->ordered && !feeds(d, v, d->order[i + 1]) && merge(d, v, lane))
            above = SIZE_MAX;
    }
}

void diagram_draw(struct canvas *c, const json_t *stages)
{
    struct diagram d = {.indexes = json_object()};
    build(&d, stages);
    for (struct vertex *v = d.vertices; v < d.vertices + d.count; v++)
        if (v->stage && json_array_size(json_object_get(v->stage, "from")) == 0 &&
            !json_object_get(v->stage, "after"))
            put_in_order(&d, v);
    draw_all(&d);
    d.canvas = c;
    draw_all(&d);
    for (size_t i = 0; i < d.count; i++) {
        free(d.vertices[i].name);
        json_decref(d.vertices[i].readers);
    }
    free(d.vertices);
    free((void *)d.order);
    free((void *)d.lanes);
    free(d.strokes);
    json_decref(d.indexes);
}
