/* Calls of aggregates, and calls with OVER. */
#include "flow/dictionary.h"
#include "flow/sql_out/writer.h"

#include <inttypes.h>

static bool is(const struct summary *s, const char *name)
{
    return strcmp(s->name, name) == 0;
}

const char *sqlw_direct(struct sql_writer *w, const char *text, const struct sort_key *key)
{
    bool usually_first = key->descending == (w->dialect == SQL_POSTGRES);
    return sqlw_format(w, "%s%s%s", text, key->descending ? " DESC" : "",
                       key->nulls_first == usually_first ? ""
                       : key->nulls_first                ? " NULLS FIRST"
                                                         : " NULLS LAST");
}

static const char *write_key(struct sql_writer *w, struct expr *x, bool is_ordered)
{
    return sqlw_collate(w, sqlw_expr(w, x), x->type, is_ordered, x->at).text;
}

/* With a space before it, if there are keys. */
static const char *write_order(struct sql_writer *w, const struct sort_key *keys, size_t count)
{
    const char **items = sqlw_texts(w, count);
    for (size_t i = 0; i < count; i++)
        items[i] = sqlw_direct(w, write_key(w, keys[i].expr, true), &keys[i]);
    return count > 0 ? sqlw_format(w, " ORDER BY %s", sqlw_commas(w, items, count)) : "";
}

static const char *write_edge(struct sql_writer *w, int64_t edge)
{
    const char *side = edge < 0 ? "PRECEDING" : "FOLLOWING";
    if (edge == INT64_MIN || edge == INT64_MAX)
        return sqlw_format(w, "UNBOUNDED %s", side);
    return edge == 0 ? "CURRENT ROW" : sqlw_format(w, "%" PRId64 " %s", imaxabs(edge), side);
}

static const char *write_frame(struct sql_writer *w, const struct summary *s)
{
    struct row_frame f = s->frame;
    bool sees_frame = s->aggregate || strstr(s->name, "_value");
    if (!sees_frame || (f.unit == FRAME_PEERS && f.first == INT64_MIN && f.last == 0))
        return "";
    return sqlw_format(w, " %s BETWEEN %s AND %s", f.unit == FRAME_ROWS ? "ROWS" : "RANGE",
                       write_edge(w, f.first), write_edge(w, f.last));
}

static const char *write_window(struct sql_writer *w, const struct summary *s,
                                const struct plan *over)
{
    const char **keys = sqlw_texts(w, over->binding_count);
    for (size_t i = 0; i < over->binding_count; i++)
        keys[i] = write_key(w, over->bindings[i].expr, false);
    const char *text =
        sqlw_format(w, "%s%s%s%s", over->binding_count > 0 ? " PARTITION BY " : "",
                    sqlw_commas(w, keys, over->binding_count),
                    write_order(w, over->order, over->order_count), write_frame(w, s));
    return sqlw_format(w, " OVER (%s)", text + (*text == ' '));
}

static struct fragment write_hosted(struct sql_writer *w, const struct summary *s, bool is_window,
                                    const char *after)
{
    bool is_native = !s->aggregate || (is(s, "count") && !s->distinct);
    size_t count = s->count + (is_native ? 0 : s->order_count);
    const char *name = sqlw_format(
        w, "%s", is_native ? s->name : w->host->aggregate(w->host->context, s, is_window));
    const char **args = sqlw_texts(w, count);
    for (size_t i = 0; i < count; i++)
        args[i] = sqlw_expr(w, i < s->count ? s->args[i] : s->order[i - s->count].expr).text;
    return sqlw_atom(sqlw_format(w, "%s(%s)%s", name, sqlw_commas(w, args, count), after));
}

static struct fragment write_argument(struct sql_writer *w, const struct summary *s, size_t i)
{
    struct expr *x = s->args[i];
    if (x->kind == EXPR_CONSTANT && x->type == TYPE_INTEGER && i == !is(s, "ntile") &&
        !s->aggregate)
        return sqlw_constant(w, x->constant, expr_declared(x), true, x->at);
    struct fragment text = is(s, "sum") && !s->distinct ? sqlw_unrounded(w, x) : sqlw_expr(w, x);
    if (is(s, "min") || is(s, "max"))
        return sqlw_collate_choice(w, text, x->type, s->at);
    /* With DISTINCT, PostgreSQL wants the keys of the order among the arguments, to the letter. */
    bool is_ordered = false;
    for (size_t k = 0; s->distinct && k < s->order_count; k++)
        is_ordered |= expr_equal(s->order[k].expr, x, false);
    return sqlw_collate(w, text, x->type, is_ordered, s->at);
}

/* SQLite's lag and lead look only in their own direction. */
static struct fragment write_either_way(struct sql_writer *w, const struct summary *s,
                                        const char *window)
{
    struct fragment args[3] = {[2] = sqlw_atom("NULL")};
    for (size_t i = 0; i < s->count; i++)
        args[i] = sqlw_expr(w, s->args[i]);
    const char *template = sqlw_format(
        w, "CASE WHEN $2 >= 0 THEN %s($1, $2, $3) $4 WHEN $2 < 0 THEN %s($1, -$2, $3) $4 END",
        s->name, is(s, "lag") ? "lead" : "lag");
    return sqlw_expand(w, template, FRAGMENTS(args[0], args[1], args[2], sqlw_atom(window + 1)),
                       s->at);
}

static bool may_turn_around(const struct summary *s)
{
    if ((!is(s, "lag") && !is(s, "lead")) || s->count < 2)
        return false;
    const struct expr *offset = s->args[1];
    return offset->kind != EXPR_CONSTANT || value_is_null(offset->constant) ||
           offset->constant.integer < 0;
}

struct fragment sqlw_summary(struct sql_writer *w, const struct summary *s, const struct plan *over)
{
    if (!over && w->scope)
        w->scope->wrote_summary = true;
    const char *filter =
        s->filter ? sqlw_format(w, " FILTER (WHERE %s)", sqlw_expr(w, s->filter).text) : "";
    const char *after = over ? sqlw_format(w, "%s%s", filter, write_window(w, s, over)) : filter;
    if (w->dialect != SQL_POSTGRES && may_turn_around(s))
        return write_either_way(w, s, after);
    if (w->dialect == SQL_HOSTED)
        return write_hosted(w, s, over != NULL, after);

    const char *template =
        dictionary_template(w->flow, w->engine, RULE_WRITE, s->name, s->args, s->count, s->at);
    if (!template)
        return sqlw_atom("NULL");
    if (w->dialect == SQL_SQLITE && s->distinct && (over || strstr(template, "$1 *")))
        refuse(w->binder, s->at, "SQLite cannot compute %s with DISTINCT; group the rows first",
               s->name);
    struct fragment *args = binder_new(w->binder, s->count + 1, sizeof *args);
    for (size_t i = 0; i < s->count; i++)
        args[i] = write_argument(w, s, i);
    struct call_parts parts = {
        s->distinct ? "DISTINCT " : "",
        w->dialect == SQL_POSTGRES ? write_order(w, s->order, s->order_count) : "", after};
    struct fragment text = sqlw_expand(w, sqlw_decorate(w, template, parts), args, s->count, s->at);
    if (is(s, "sum") && s->column->type == TYPE_NUMERIC)
        return sqlw_round(w, text, sqlw_summary_scale(w, s), s->at);
    return text;
}

static struct plan *window_over_groups(struct binder *b, struct plan *input,
                                       const struct plan *grouping)
{
    struct plan *over = plan_new(b, PLAN_OVER, input, grouping->at);
    for (size_t i = 0; i < grouping->binding_count; i++)
        APPEND(b, over->bindings, over->binding_count)->expr = grouping->bindings[i].expr;
    return over;
}

/* Turns DISTINCT into a filter that takes the first row of each value. */
static struct plan *mark_firsts(struct binder *b, struct plan *input, const struct plan *grouping,
                                struct summary *s)
{
    struct plan *over = window_over_groups(b, input, grouping);
    for (size_t i = 0; i <= s->count; i++) {
        struct expr *key = i < s->count ? s->args[i] : s->filter;
        if (key && key->kind != EXPR_CONSTANT)
            APPEND(b, over->bindings, over->binding_count)->expr = key;
    }
    struct summary number = {.name = "row_number", .at = s->at};
    struct expr *place = expr_column(b, plan_summarize(b, over, number), s->at);
    s->filter = expr_and(b, expr_function(b, "=", EXPRS(place, expr_integer(b, 1, s->at)), s->at),
                         s->filter);
    s->distinct = false;
    return over;
}

/* Each row gets the result of its group from a window, which can be ordered. */
const struct plan *sqlw_order_by_windows(struct sql_writer *w, const struct plan *grouping)
{
    struct binder *b = w->binder;
    struct plan *twin = binder_new(b, 1, sizeof *twin);
    *twin = *grouping;
    twin->summaries = binder_new(b, twin->summary_count + 1, sizeof *twin->summaries);
    for (size_t i = 0; i < twin->summary_count; i++) {
        struct summary s = twin->summaries[i] = grouping->summaries[i];
        bool collects = strstr(s.name, "_agg") != NULL;
        if (!collects || (s.order_count == 0 && !s.distinct))
            continue;
        if (s.distinct)
            twin->left = mark_firsts(b, twin->left, grouping, &s);
        struct plan *over = window_over_groups(b, twin->left, grouping);
        over->order = s.order;
        over->order_count = s.order_count;
        s.order_count = 0;
        s.frame = (struct row_frame){FRAME_ROWS, INT64_MIN, INT64_MAX};
        s.column = column_declare(b, s.column->name, s.column->declared);
        *APPEND(b, over->summaries, over->summary_count) = s;
        plan_list_columns(b, over);
        twin->left = over;

        struct summary *any = &twin->summaries[i];
        *any = (struct summary){.column = any->column, .name = "min", .at = s.at};
        *APPEND(b, any->args, any->count) = expr_column(b, s.column, s.at);
    }
    return twin;
}
