/* A flow's parts, remarks and steps. */
#include "flow/flow.h"

#include "flow/dictionary.h"
#include "flow/pig_in/pig_in.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_REMARKS = 200
};

struct flow *flow_new(const struct dictionary *dictionary, struct error *err)
{
    struct binder *b = binder_open(err);
    if (!b)
        return NULL;
    struct flow *f = binder_new(b, 1, sizeof *f);
    *f = (struct flow){.binder = b, .dictionary = dictionary};
    pig_declare_functions(b);
    dictionary_declare(dictionary, b);
    return f;
}

void flow_free(struct flow *f)
{
    if (!f)
        return;
    map_free(&f->names);
    map_free(&f->said);
    binder_close(f->binder);
}

struct part *flow_add_part(struct flow *f, const char *path, const struct language *language,
                           struct slice text)
{
    const struct part *last = f->part_count > 0 ? f->parts[f->part_count - 1] : NULL;
    struct part *part = binder_new(f->binder, 1, sizeof *part);
    *part = (struct part){.path = binder_format(f->binder, "%s", path),
                          .language = language,
                          .text = {arena_copy(binder_arena(f->binder), text), text.size},
                          .base = last ? last->base + last->text.size + 1 : 1};
    return *APPEND(f->binder, f->parts, f->part_count) = part;
}

const struct part *flow_part_at(const struct flow *f, size_t at)
{
    for (size_t i = 0; i < f->part_count; i++)
        if (at >= f->parts[i]->base && at - f->parts[i]->base <= f->parts[i]->text.size)
            return f->parts[i];
    return NULL;
}

const char *flow_place(const struct flow *f, size_t at)
{
    const struct part *part = flow_part_at(f, at);
    if (!part)
        return "";
    const char *start = part->text.data, *place = start + (at - part->base);
    size_t line = 1, column = 1;
    for (const char *end = NULL; (end = memchr(start, '\n', (size_t)(place - start))); line++)
        start = end + 1;
    for (; start < place; start++)
        column += (*start & 0xc0) != 0x80;
    return binder_format(f->binder, "%s:%zu:%zu", part->path, line, column);
}

PRINTF_LIKE(6, 0)
static void say(struct flow *f, struct remark **list, size_t *count, size_t at, const char *kind,
                const char *format, va_list args)
{
    char text[1024];
    (void)vsnprintf(text, sizeof text, format, args);
    if (*count > MOST_REMARKS || map_find(&f->said, slice_of(text)))
        return;
    map_add(&f->said, slice_of(text), 1);
    struct remark remark = {at, binder_format(f->binder, "%s", text)};
    if (*count == MOST_REMARKS)
        remark = (struct remark){
            0, binder_format(f->binder, "there are more %s, which are not shown", kind)};
    *APPEND(f->binder, *list, *count) = remark;
}

void flow_remark(struct flow *f, size_t at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(f, &f->remarks, &f->remark_count, at, "notes", format, args);
    va_end(args);
}

void flow_tell(struct flow *f, size_t at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(f, &f->changes, &f->change_count, at, "changes", format, args);
    va_end(args);
}

static struct slice folded(struct buf *out, const char *name)
{
    out->size = 0;
    for (; *name; name++)
        buf_add_byte(out, (char)tolower((unsigned char)*name));
    return buf_slice(out);
}

struct claim {
    void *owner;
    size_t tried; /* the last number that was put after this name */
};

static const char *claim_name(struct flow *f, struct map *taken, const char *wish, void *owner)
{
    struct buf key = {0};
    const char *name = wish = binder_format(f->binder, "%s", *wish ? wish : "unnamed");
    struct claim *first = map_find(taken, folded(&key, wish));
    while (first && map_find(taken, folded(&key, name)))
        name = binder_format(f->binder, "%s_%zu", wish, ++first->tried);
    *(struct claim *)map_add(taken, buf_slice(&key), sizeof(struct claim)) =
        (struct claim){owner, 1};
    buf_free(&key);
    return name;
}

struct flow_step *flow_find(const struct flow *f, const char *name)
{
    struct buf key = {0};
    const struct claim *claim = map_find(&f->names, folded(&key, name));
    buf_free(&key);
    return claim ? claim->owner : NULL;
}

struct flow_step *flow_add(struct flow *f, enum flow_step_kind kind, const char *name, size_t at)
{
    if (f->step_count >= MOST_STEPS)
        refuse(f->binder, at, "the flow has more than %d steps; split it", MOST_STEPS);
    struct flow_step *s = binder_new(f->binder, 1, sizeof *s);
    *s = (struct flow_step){.kind = kind,
                            .name = claim_name(f, &f->names, name, s),
                            .at = at,
                            .cursor = binder_new(f->binder, 1, sizeof *s->cursor),
                            .part = f->reading ? f->reading : flow_part_at(f, at)};
    return *APPEND(f->binder, f->steps, f->step_count) = s;
}

void flow_list_columns(struct flow *f, struct flow_step *s)
{
    bool is_query = s->kind == FLOW_QUERY;
    size_t count = is_query ? s->plan->column_count : s->dataset->field_count;
    struct map taken = {0};
    s->columns = NULL;
    s->column_count = 0;
    for (size_t i = 0; i < count; i++) {
        const char *wish = is_query ? s->plan->columns[i]->name : s->dataset->fields[i].name;
        struct column *column =
            column_declare(f->binder, claim_name(f, &taken, wish, s),
                           is_query ? s->plan->columns[i]->declared : s->dataset->fields[i].type);
        *APPEND(f->binder, s->columns, s->column_count) = column;
    }
    map_free(&taken);
}

struct flow_step *flow_read(struct flow *f, const char *name, struct dataset *from, size_t at)
{
    struct flow_step *s = flow_add(f, FLOW_READ, name, at);
    s->dataset = from;
    flow_list_columns(f, s);
    return s;
}

struct flow_step *flow_query(struct flow *f, const char *name, struct plan *plan, size_t at)
{
    struct flow_step *s = flow_add(f, FLOW_QUERY, name, at);
    s->plan = plan;
    flow_list_columns(f, s);
    return s;
}

struct flow_step *flow_write(struct flow *f, const char *name, struct plan *plan,
                             struct dataset *to, enum write_mode mode, size_t at)
{
    struct flow_step *s = flow_add(f, FLOW_WRITE, name, at);
    s->plan = plan;
    s->dataset = to;
    s->mode = mode;
    for (size_t i = 0, count = plan && to->field_count == 0 ? plan->column_count : 0; i < count;
         i++)
        dataset_add_field(f, to, plan->columns[i]->name, plan->columns[i]->declared);
    return s;
}

static size_t position_of(const struct flow *f, const struct flow_step *s)
{
    size_t i = 0;
    while (f->steps[i] != s)
        i++;
    return i;
}

void flow_move_before(struct flow *f, const struct flow_step *before)
{
    struct flow_step *last = f->steps[f->step_count - 1];
    size_t place = position_of(f, before);
    for (size_t i = f->step_count - 1; i > place; i--)
        f->steps[i] = f->steps[i - 1];
    f->steps[place] = last;
}

void flow_remove(struct flow *f, const struct flow_step *s)
{
    struct buf key = {0};
    map_remove(&f->names, folded(&key, s->name));
    buf_free(&key);
    for (size_t i = position_of(f, s) + 1; i < f->step_count; i++)
        f->steps[i - 1] = f->steps[i];
    f->step_count--;
}

struct plan *flow_scan(struct flow *f, const struct flow_step *s, size_t at)
{
    struct plan *scan = plan_new(f->binder, PLAN_SCAN, NULL, at);
    scan->scan.table = s->name;
    for (size_t i = 0; i < s->column_count; i++)
        plan_read(f->binder, scan, s->columns[i]->name, s->columns[i]->declared);
    return scan;
}

size_t flow_column(const struct flow_step *s, const char *name)
{
    size_t unkept = 0, *cursor = s->cursor ? s->cursor : &unkept;
    for (size_t tries = 0; tries < s->column_count; tries++) {
        size_t i = *cursor < s->column_count ? *cursor : 0;
        *cursor = i + 1;
        if (strcmp(s->columns[i]->name, name) == 0)
            return i;
    }
    return s->column_count;
}

void *column_slot(struct buf *table, const struct column *c, size_t size)
{
    size_t end = (c->number + 1) * size;
    if (end > table->size) {
        memset(buf_reserve(table, end - table->size), 0, end - table->size);
        table->size = end;
    }
    return table->data + c->number * size;
}

struct visit {
    const struct flow *flow;
    flow_visitor *visit;
    void *context;
};

static bool visit_scan(void *context, const struct plan *plan)
{
    const struct visit *v = context;
    return plan->kind != PLAN_SCAN || v->visit(v->context, flow_find(v->flow, plan->scan.table));
}

bool flow_visit_inputs(const struct flow *f, const struct flow_step *s, flow_visitor *visit,
                       void *context)
{
    for (size_t i = 0; i < s->input_count; i++)
        if (!visit(context, flow_find(f, s->inputs[i])))
            return false;
    return !s->plan || plan_walk(s->plan, visit_scan, &(struct visit){f, visit, context});
}

const struct flow_step *flow_black_box(const struct flow *f, const struct part *part)
{
    for (size_t i = 0; i < f->step_count; i++)
        if (f->steps[i]->kind == FLOW_BLACK_BOX && (!part || f->steps[i]->part == part))
            return f->steps[i];
    return NULL;
}
