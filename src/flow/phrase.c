#include "flow/phrase.h"

#include "flow/compose/connector.h"

#include <ctype.h>
#include <inttypes.h>

struct phrase {
    struct flow *flow;
    const struct flow_graph *graph;
    const struct plan *plan;
    struct buf *out;
};

static void say(const struct phrase *p, const char *text)
{
    buf_add(p->out, slice_of(text));
}

/* With its number, where the name alone might mean another: a namesake, or one from outside. */
static void say_column(const struct phrase *p, const struct column *column)
{
    size_t namesakes = 0;
    bool is_input = false;
    const struct plan *inputs[] = {p->plan->left, p->plan->right};
    for (size_t side = 0; side < COUNT_OF(inputs); side++)
        for (size_t i = 0; inputs[side] && i < inputs[side]->column_count; i++) {
            namesakes += strcmp(inputs[side]->columns[i]->name, column->name) == 0;
            is_input |= inputs[side]->columns[i] == column;
        }
    say(p, is_input ? "" : "outer ");
    say(p, column->name);
    if (is_input && namesakes > 1)
        buf_format(p->out, "#%zu", column->number);
}

static void say_constant(const struct phrase *p, struct value v)
{
    bool is_quoted = v.type >= TYPE_TEXT;
    if (value_is_null(v)) {
        say(p, "NULL");
        return;
    }
    if (v.type > TYPE_TEXT)
        buf_format(p->out, "%s ", type_name(v.type));
    say(p, is_quoted ? "'" : "");
    value_add_text(p->out, v);
    say(p, is_quoted ? "'" : "");
}

static bool is_infix(const struct expr *x)
{
    const char *name = x->kind == EXPR_CALL ? x->function->name : "x";
    return x->kind == EXPR_AND || x->kind == EXPR_OR || !isalpha((unsigned char)*name) ||
           strncmp(name, "is ", strlen("is ")) == 0;
}

static void say_expr(const struct phrase *p, const struct expr *x);

static void say_list(const struct phrase *p, struct expr *const *list, size_t count,
                     const char *between)
{
    for (size_t i = 0; i < count; i++) {
        bool is_wrapped = *between != ',' && is_infix(list[i]);
        say(p, i > 0 ? between : "");
        say(p, is_wrapped ? "(" : "");
        say_expr(p, list[i]);
        say(p, is_wrapped ? ")" : "");
    }
}

static void say_call(const struct phrase *p, const struct expr *x)
{
    const char *name = x->kind == EXPR_CALL ? x->function->name : "coalesce";
    name = strcmp(name, "~~") == 0 ? "like" : name;
    const char *spaced = binder_format(p->flow->binder, " %s ", name);
    if (is_infix(x) && x->count == 2) {
        say_list(p, x->args, x->count, spaced);
    } else if (is_infix(x) && isalpha((unsigned char)*name)) {
        say_list(p, x->args, x->count, " ");
        buf_format(p->out, " %s", name);
    } else {
        buf_format(p->out, "%s(", name);
        say_list(p, x->args, x->count, ", ");
        say(p, ")");
    }
}

static void say_expr(const struct phrase *p, const struct expr *x)
{
    if (x->kind == EXPR_CONSTANT) {
        say_constant(p, x->constant);
    } else if (x->kind == EXPR_COLUMN) {
        say_column(p, x->column);
    } else if (x->kind == EXPR_AND || x->kind == EXPR_OR) {
        say_list(p, x->args, x->count, x->kind == EXPR_AND ? " and " : " or ");
    } else if (x->kind == EXPR_CAST) {
        say_list(p, x->args, x->count, " ");
        buf_format(p->out, "::%s", declared_name(p->flow->binder, x->cast));
    } else if (x->kind == EXPR_CASE) {
        for (size_t i = 0; i < x->count; i++) {
            say(p, i == 0              ? "case when "
                   : i + 1 == x->count ? " else "
                   : i % 2             ? " then "
                                       : " when ");
            say_expr(p, x->args[i]);
        }
        say(p, " end");
    } else if (x->subquery) {
        say_list(p, x->args, x->count, " ");
        if (x->function)
            buf_format(p->out, " %s %s ", x->function->name, x->kind == EXPR_ANY ? "any" : "all");
        buf_format(p->out, "%s(subquery %zu)", x->kind == EXPR_EXISTS ? "exists " : "",
                   flow_graph_number(p->graph, x->subquery));
    } else {
        say_call(p, x);
    }
}

static void say_order(const struct phrase *p, const char *opening, const struct sort_key *keys,
                      size_t count)
{
    for (size_t i = 0; i < count; i++) {
        say(p, i > 0 ? ", " : opening);
        say_expr(p, keys[i].expr);
        say(p, keys[i].descending ? " descending" : "");
        if (keys[i].nulls_first != keys[i].descending)
            say(p, keys[i].nulls_first ? " nulls first" : " nulls last");
    }
}

static void say_bindings(const struct phrase *p, const char *opening)
{
    for (size_t i = 0; i < p->plan->binding_count; i++) {
        const struct binding *x = &p->plan->bindings[i];
        say(p, i > 0 ? ", " : opening);
        say_expr(p, x->expr);
        if (x->column && (!x->expr->column || strcmp(x->expr->column->name, x->column->name) != 0))
            buf_format(p->out, " as %s", x->column->name);
    }
}

static void say_summaries(const struct phrase *p)
{
    for (size_t i = 0; i < p->plan->summary_count; i++) {
        const struct summary *s = &p->plan->summaries[i];
        buf_format(p->out, "%s%s(%s", i > 0 ? ", " : " ", s->name, s->distinct ? "distinct " : "");
        say_list(p, s->args, s->count, ", ");
        say_order(p, " in order of ", s->order, s->order_count);
        say(p, s->filter ? " where " : "");
        say_list(p, &s->filter, s->filter != NULL, ", ");
        say(p, ")");
        for (size_t k = 0; k < p->plan->summary_count; k++)
            if (k != i && strcmp(p->plan->summaries[k].column->name, s->column->name) == 0) {
                buf_format(p->out, " as %s#%zu", s->column->name, s->column->number);
                break;
            }
    }
}

static void say_operator(const struct phrase *p)
{
    const struct plan *plan = p->plan;
    if (plan->kind == PLAN_JOIN)
        buf_format(p->out, "%s ",
                   plan->join == JOIN_INNER && !plan->condition ? "cross" : join_words[plan->join]);
    say(p, plan_words[plan->kind]);
    say(p, plan->all ? " all" : "");
    if (plan->kind == PLAN_SCAN)
        buf_format(p->out, " %s", plan->scan.table);
    if (plan->condition) {
        say(p, plan->kind == PLAN_JOIN ? " on " : " ");
        say_expr(p, plan->condition);
    }
    say_summaries(p);
    say_bindings(p, plan->kind == PLAN_AGGREGATE || plan->kind == PLAN_OVER ? " for each " : " ");
    say_order(p, plan->kind == PLAN_SORT ? " by " : " in order of ", plan->order,
              plan->order_count);
    if (plan->kind == PLAN_LIMIT && plan->limit < INT64_MAX)
        buf_format(p->out, " %" PRId64, plan->limit);
    if (plan->kind == PLAN_LIMIT && plan->offset > 0)
        buf_format(p->out, " after %" PRId64, plan->offset);
}

static void say_fields(const struct phrase *p, const struct dataset *d)
{
    for (size_t i = 0; i < d->field_count; i++)
        buf_format(p->out, "%s%s %s%s", i > 0 ? ", " : " (", d->fields[i].name,
                   declared_name(p->flow->binder, d->fields[i].type),
                   i + 1 == d->field_count ? ")" : "");
}

static void say_step(const struct phrase *p, const struct flow_step *s)
{
    static const char *const verbs[] = {
        [WRITE_CREATE] = "create", [WRITE_REPLACE] = "overwrite", [WRITE_APPEND] = "append to"};
    const struct dataset *d = s->dataset;
    if (s->kind == FLOW_BLACK_BOX) {
        buf_format(p->out, "black box, %s", s->what);
        for (size_t i = 0; i < s->input_count; i++)
            buf_format(p->out, "%s %s", i > 0 ? "," : ", on", s->inputs[i]);
    } else if (s->kind == FLOW_QUERY) {
        buf_format(p->out, "query%s%s", s->view ? ", kept as the view " : "",
                   s->view ? s->view : "");
    } else if (s->kind == FLOW_STREAM) {
        buf_format(p->out, "stream through `%s`", s->command);
    } else if (d->kind == DATASET_CONSOLE) {
        say(p, "show");
    } else if (d->kind == DATASET_ROWS) {
        buf_format(p->out, "%zu given row%s", d->row_count, d->row_count == 1 ? "" : "s");
        if (d->repeats != 1)
            buf_format(p->out, ", %" PRId64 " times", d->repeats);
    } else {
        buf_format(p->out, "%s %s",
                   s->kind == FLOW_WRITE ? verbs[s->mode] : flow_step_words[s->kind],
                   dataset_title(p->flow, d));
    }
    if (d && s->kind != FLOW_DROP)
        say_fields(p, d);
    const char *kind = trait(&s->traits, TRAIT_CONNECTOR);
    const char *from = trait(&s->traits, TRAIT_CONNECTOR_FROM);
    if (kind && from)
        buf_format(p->out, ", %s from %s", kind, from);
}

void phrase_vertex(struct flow *f, const struct flow_graph *g, const struct vertex *v,
                   struct buf *out)
{
    const struct phrase p = {f, g, v->plan, out};
    if (v->plan)
        say_operator(&p);
    else
        say_step(&p, v->step);
}
