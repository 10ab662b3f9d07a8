/* Streamed steps as processors and sinks. Filters and a projection are gathered into one stage for
 * as long as that computes nothing twice. */
#include "flow/topology_out/writer.h"

#include "flow/sql_out/sql_out.h"

#include <ctype.h>
#include <strings.h>

enum {
    SHORT_QUERY = 72
};

static bool has(struct name_list names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (strcasecmp(names.list[i], name) == 0)
            return true;
    return false;
}

/* The wishes, with numbers after those that are taken. */
static struct column **tell_apart(struct topology_writer *w, struct column *const *columns,
                                  const struct dataset_field *wishes, size_t count)
{
    struct column **named = binder_new(w->binder, count + 1, sizeof(struct column *));
    struct name_list names = {0};
    for (size_t i = 0; i < count; i++) {
        const char *wish = wishes ? wishes[i].name : columns[i]->name, *name = wish;
        for (size_t n = 2; has(names, name); n++)
            name = binder_format(w->binder, "%s_%zu", wish, n);
        topw_list(w, &names, name);
        named[i] = column_declare(w->binder, name, columns[i]->declared);
    }
    return named;
}

struct pending topw_records(struct topology_writer *w, struct name_list inputs,
                            struct column **columns, size_t count)
{
    struct pending rows = {.inputs = inputs,
                           .columns = columns,
                           .values = binder_new(w->binder, count + 1, sizeof(char *)),
                           .count = count};
    for (size_t i = 0; i < count; i++) {
        topw_list(w, &rows.fields, columns[i]->name);
        rows.values[i] = topw_field(w, columns[i]->name, columns[i]->declared);
    }
    return rows;
}

static struct name_list begin_processor(struct topology_writer *w, const char *name,
                                        struct name_list from, const char *comment)
{
    struct name_list stage = {0};
    topw_list(w, &stage, name);
    topw_stage(w, SECTION_PROCESSORS, name, comment);
    topw_names(w, "from", from);
    return stage;
}

static void add_filter(struct topology_writer *w, struct pending *rows, const char *wish)
{
    rows->inputs = begin_processor(w, topw_claim(w, wish), rows->inputs, NULL);
    topw_text(w, "filter", rows->where ? rows->where : "1 = 1");
    rows->where = NULL;
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool mentions(const char *text, const char *word)
{
    for (const char *c = text; c && (c = strcasestr(c, word)); c++)
        if ((c == text || !is_in_word(c[-1])) && !is_in_word(c[strlen(word)]))
            return true;
    return false;
}

static const char *query_of(struct topology_writer *w, const struct pending *rows,
                            struct column **named, const char *space, const char *line)
{
    struct buf text = {0};
    const char *table = topw_identifier(w, rows->inputs.list[0]);
    /* A table's name by itself would mean the whole record. */
    bool is_hidden = mentions(rows->where, rows->inputs.list[0]);
    buf_add(&text, SLICE_LITERAL("SELECT"));
    for (size_t i = 0; i < rows->count; i++) {
        const char *name = topw_identifier(w, named[i]->name);
        buf_format(&text, "%s%s%s", i > 0 ? "," : "", space, rows->values[i]);
        if (strcmp(name, rows->values[i]) != 0)
            buf_format(&text, " AS %s", name);
        is_hidden |= mentions(rows->values[i], rows->inputs.list[0]);
    }
    buf_format(&text, "%sFROM %s%s", line, table, is_hidden ? " AS " ID_FIELD : "");
    if (rows->where)
        buf_format(&text, "%sWHERE %s", line, rows->where);
    return topw_keep(w, &text);
}

/* Adds what stages it takes for records to have just these fields, one for each column. */
static struct pending settle(struct topology_writer *w, struct pending rows, struct column **named,
                             const char *wish)
{
    struct pending made = topw_records(w, rows.inputs, named, rows.count);
    bool is_same = rows.fields.count == rows.count;
    for (size_t i = 0; is_same && i < rows.count; i++)
        is_same = strcmp(rows.values[i], made.values[i]) == 0;
    if (is_same ? rows.where != NULL : rows.inputs.count > 1)
        add_filter(w, &rows, is_same ? wish : binder_format(w->binder, "%s_input", wish));
    made.inputs = rows.inputs;
    made.columns = rows.columns;
    if (!is_same) {
        const char *query = query_of(w, &rows, named, " ", " ");
        made.inputs = begin_processor(w, topw_claim(w, wish), rows.inputs, NULL);
        topw_text(w, "sql",
                  strlen(query) <= SHORT_QUERY ? query : query_of(w, &rows, named, "\n  ", "\n"));
    }
    return made;
}

static struct pending gather(struct topology_writer *w, const struct plan *plan, const char *wish);

/* The same rows, with room for the columns of an operator. */
static struct pending reshaped(struct topology_writer *w, struct pending rows,
                               const struct plan *plan)
{
    rows.columns = plan->columns;
    rows.count = plan->column_count;
    rows.values = binder_new(w->binder, rows.count + 1, sizeof(char *));
    return rows;
}

static struct pending gather_scan(struct topology_writer *w, const struct plan *plan)
{
    const struct plan *scan = plan->kind == PLAN_OVER ? plan->left : plan;
    const struct flow_step *s = flow_find(w->flow, scan->scan.table);
    const struct pending *all = &topw_mark(w, s)->rows;
    struct pending rows = reshaped(w, *all, plan);
    rows.values[scan->scan.field_count] = ROW_FIELD;
    for (size_t i = 0; i < scan->scan.field_count; i++)
        rows.values[i] = all->values[flow_column(s, scan->scan.fields[i].path)];
    return rows;
}

static struct pending gather_union(struct topology_writer *w, const struct plan *plan,
                                   const char *wish)
{
    const struct plan *sides[] = {plan->left, plan->right};
    struct column **named = tell_apart(w, plan->columns, NULL, plan->column_count);
    const char *part = binder_format(w->binder, "%s_part", wish);
    struct name_list inputs = {0};
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        struct pending rows = settle(w, gather(w, sides[side], wish), named, part);
        bool repeats = false;
        for (size_t i = 0; i < rows.inputs.count; i++)
            repeats |= has(inputs, rows.inputs.list[i]);
        if (repeats)
            add_filter(w, &rows, part);
        for (size_t i = 0; i < rows.inputs.count; i++)
            topw_list(w, &inputs, rows.inputs.list[i]);
    }
    struct pending rows = topw_records(w, inputs, named, plan->column_count);
    rows.columns = plan->columns;
    return rows;
}

static const char *computed(struct topology_writer *w, const struct pending *rows,
                            const struct expr *x, bool is_operand)
{
    const char *text = topw_expression(w, rows, x, is_operand);
    if (!text)
        refuse(w->binder, x->at, "this is too long for a stage; --assign its step to sqlite");
    return text ? text : "NULL";
}

static struct pending gather(struct topology_writer *w, const struct plan *plan, const char *wish)
{
    if (plan->kind == PLAN_SCAN || plan->kind == PLAN_OVER)
        return gather_scan(w, plan);
    if (plan->kind == PLAN_UNION)
        return gather_union(w, plan, wish);
    struct pending from = gather(w, plan->left, wish);
    if (from.computes || (from.where && plan->condition))
        from = settle(w, from, tell_apart(w, from.columns, NULL, from.count),
                      binder_format(w->binder, "%s_input", wish));
    if (plan->kind == PLAN_FILTER) {
        from.where = computed(w, &from, plan->condition, false);
        return from;
    }
    struct pending rows = reshaped(w, from, plan);
    for (size_t i = 0; i < plan->binding_count; i++) {
        rows.values[i] = computed(w, &from, plan->bindings[i].expr, false);
        rows.computes |= plan->bindings[i].expr->kind != EXPR_COLUMN;
    }
    return rows;
}

/* The command takes and gives lines, so a small flow around it turns records into those. */
static struct pending add_pipe(struct topology_writer *w, struct flow_step *s, struct pending from)
{
    struct flow *f = w->flow;
    struct column **named = tell_apart(w, from.columns, NULL, from.count);
    from = settle(w, from, named, binder_format(w->binder, "%s_input", s->name));
    struct plan *plan = s->plan;
    struct flow_step *steps[] = {
        flow_read(f, "records", topw_lines(w, "/dev/stdin", named, from.count), s->at), s,
        flow_write(f, "answers", flow_scan(f, s, s->at),
                   topw_lines(w, "/dev/stdout", s->columns, s->column_count), WRITE_APPEND, s->at)};
    s->plan = flow_scan(f, steps[0], s->at);
    const char *name = topw_claim(w, s->name);
    const char *command = topw_runner(w, name, steps, COUNT_OF(steps), false);
    s->plan = plan;
    flow_remove(f, steps[0]);
    flow_remove(f, steps[2]);
    struct name_list stage = begin_processor(
        w, name, from.inputs, binder_format(w->binder, "Streams through `%s`.", s->command));
    topw_command(w, "pipe", command, false);
    flow_remark(f, s->at,
                "the command runs once for each batch; if it must see all rows at once, as sort "
                "must, add --assign %s=pig",
                s->name);
    return topw_records(w, stage, s->columns, s->column_count);
}

static const char *add_sink(struct topology_writer *w, const struct flow_step *s,
                            struct pending from)
{
    const struct dataset *d = s->dataset;
    const char *name = topw_claim(w, s->name);
    from = settle(w, from, tell_apart(w, from.columns, d->fields, from.count),
                  binder_format(w->binder, "%s_rows", s->name));
    topw_stage(w, SECTION_SINKS, name, NULL);
    topw_names(w, "from", from.inputs);
    if (d->kind == DATASET_TABLE) {
        topw_line(w, "postgres:");
        topw_option(w, "  url", w->url);
        topw_text(w, "  table", sql_table_name(w->flow, SQL_POSTGRES, d));
    } else {
        topw_text(w, "file", d->path ? topw_outside(w, d->path) : topw_result(w, s, name));
    }
    return name;
}

void topw_stream(struct topology_writer *w, struct flow_step *s)
{
    struct step_mark *m = topw_mark(w, s);
    struct pending rows = s->plan ? gather(w, s->plan, s->name) : topw_source(w, s);
    if (s->kind == FLOW_WRITE)
        m->sink = add_sink(w, s, rows);
    else if (s->kind == FLOW_STREAM)
        m->rows = add_pipe(w, s, rows);
    else if (s->kind == FLOW_READ && !rows.computes)
        m->rows = rows;
    else
        m->rows = settle(w, rows, s->columns, s->name);
}
