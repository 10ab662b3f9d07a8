/* Writes a plan on one line, for tests to compare. Rows flow from left to right through "|", the
 * two inputs of an operator are in braces before it, a column is NAME#NUMBER and a parameter $N. */
#include "sql/plan.h"
#include "unit.h"

#include <inttypes.h>

static void add_column(struct buf *out, const struct column *c)
{
    buf_format(out, "%s#%zu", c->spreads ? "*" : c->name, c->number);
}

static void add_expr(struct buf *out, const struct expr *x)
{
    static const char *const kinds[] = {
        [EXPR_AND] = "and",           [EXPR_OR] = "or",         [EXPR_CASE] = "case",
        [EXPR_COALESCE] = "coalesce", [EXPR_SCALAR] = "scalar", [EXPR_EXISTS] = "exists",
        [EXPR_ANY] = "any",           [EXPR_ALL] = "all"};
    if (x->kind == EXPR_CONSTANT) {
        value_add_json(out, x->constant);
    } else if (x->kind == EXPR_COLUMN) {
        add_column(out, x->column);
    } else if (x->kind == EXPR_PARAMETER) {
        buf_format(out, "$%zu", x->parameter);
    } else {
        buf_format(out, "%s%s(", x->function ? x->function->name : "",
                   x->kind == EXPR_CALL   ? ""
                   : x->kind == EXPR_CAST ? type_name(x->cast.type)
                                          : kinds[x->kind]);
        for (size_t i = 0; i < x->count; i++) {
            buf_add(out, slice_of(i > 0 ? " " : ""));
            add_expr(out, x->args[i]);
        }
        if (x->subquery) {
            buf_add(out, slice_of(x->count > 0 ? " " : ""));
            describe_plan(out, x->subquery);
        }
        buf_add_byte(out, ')');
    }
}

static void add_spaced(struct buf *out, const char *before, const struct expr *x)
{
    if (!x)
        return;
    buf_add(out, slice_of(before));
    add_expr(out, x);
}

static void add_order(struct buf *out, const struct sort_key *keys, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        add_spaced(out, keys[i].descending ? " desc:" : " asc:", keys[i].expr);
        buf_add(out, slice_of(keys[i].nulls_first ? ":nulls" : ""));
    }
}

static void add_summary(struct buf *out, const struct summary *s, bool has_frame)
{
    buf_add_byte(out, ' ');
    add_column(out, s->column);
    buf_add(out, slice_of(s->distinct ? "[distinct" : "[all"));
    for (size_t i = 0; i < s->count; i++)
        add_spaced(out, " ", s->args[i]);
    add_order(out, s->order, s->order_count);
    add_spaced(out, " if:", s->filter);
    if (has_frame)
        buf_format(out, " %s:%" PRId64 "..%" PRId64, s->frame.unit == FRAME_ROWS ? "rows" : "peers",
                   MAX(s->frame.first, -99), MIN(s->frame.last, 99));
    buf_add_byte(out, ']');
}

void describe_plan(struct buf *out, const struct plan *p)
{
    static const char *const kinds[] = {"",       "one",       "filter", "project", "join",
                                        "unnest", "group",     "over",   "sort",    "limit",
                                        "union",  "intersect", "except"};
    static const char *const joins[] = {"", "left ", "right ", "full "};
    if (p->right)
        buf_add_byte(out, '{');
    if (p->left) {
        describe_plan(out, p->left);
        buf_add(out, slice_of(p->right ? "} {" : " | "));
    }
    if (p->right) {
        describe_plan(out, p->right);
        buf_add(out, SLICE_LITERAL("} "));
    }
    buf_format(out, "%s%s%s", joins[p->join], p->scan.table ? p->scan.table : kinds[p->kind],
               p->all ? " all" : "");
    for (size_t i = 0; i < p->column_count && (p->scan.table || p->kind >= PLAN_UNION); i++) {
        buf_add_byte(out, ' ');
        add_column(out, p->columns[i]);
    }
    if (p->scan.function)
        buf_format(out, " in %s", p->scan.function);
    for (size_t i = 0; i < p->scan.arg_count; i++)
        add_spaced(out, " ", p->scan.args[i]);
    for (size_t i = 0; i < p->binding_count; i++) {
        buf_add_byte(out, ' ');
        if (p->bindings[i].column)
            add_column(out, p->bindings[i].column);
        add_spaced(out, p->bindings[i].column ? "=" : "", p->bindings[i].expr);
    }
    add_spaced(out, " ", p->condition);
    add_order(out, p->order, p->order_count);
    for (size_t i = 0; i < p->summary_count; i++)
        add_summary(out, &p->summaries[i], p->kind == PLAN_OVER);
    if (p->kind == PLAN_LIMIT)
        buf_format(out, " %" PRId64 " after %" PRId64, MIN(p->limit, 99), p->offset);
}
