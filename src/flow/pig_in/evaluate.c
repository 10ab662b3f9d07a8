/* Makes items of the trees of expressions. */
#include "flow/pig_in/reader.h"

enum {
    DEEPEST_VALUE = 500
};

static struct pig_item literal(struct pig_reader *r, const struct pig_node *node)
{
    struct pig_item x = pig_null(r, &node->schema);
    if (x.type == PIG_NULL)
        return x;
    x.expr = expr_text(r->b, node->text, r->at);
    if (x.type != PIG_CHARARRAY)
        x.expr = expr_cast(r->b, x.expr, pig_declared(x.type), r->at);
    if (x.expr->kind != EXPR_CONSTANT && x.type != PIG_CHARARRAY)
        refuse(r->b, r->at, "%s does not fit the type %s%s", node->text, pig_type_name(x.type),
               x.type == PIG_INT ? "; write L after it for a long" : "");
    return x;
}

/* NULL if no scope has it. */
static const struct pig_item *look_up(struct pig_reader *r, const struct pig_scope *scope,
                                      const char *name)
{
    for (; scope; scope = scope->outer) {
        for (size_t i = scope->locals.count; i-- > 0;)
            if (strcmp(scope->locals.members[i].name, name) == 0)
                return &scope->locals.members[i];
        size_t i = pig_find(r, scope->row, name);
        if (i < scope->row->count)
            return &scope->row->members[i];
    }
    return NULL;
}

/* `context` is the plan that it is over. */
static struct pig_item as_subquery(struct pig_reader *r, struct pig_item x, void *context)
{
    struct plan *one = plan_new(r->b, PLAN_PROJECT, context, r->at);
    plan_bind(r->b, one, x.expr->kind == EXPR_COLUMN ? x.expr->column->name : "value", x.expr);
    x.expr = expr_subquery(r->b, EXPR_SCALAR, plan_copy(r->b, one), r->at);
    return x;
}

static struct pig_item select_fields(struct pig_reader *r, const struct pig_item *tuple,
                                     const struct pig_node *node)
{
    struct pig_item chosen = {.type = PIG_TUPLE};
    for (size_t i = 1; i < node->count; i++)
        pig_add(r, &chosen, pig_field(r, tuple, node->args[i]));
    return chosen;
}

static struct pig_item project(struct pig_reader *r, const struct pig_scope *scope,
                               const struct pig_node *node)
{
    const struct pig_node *base = node->args[0];
    struct pig_relation *relation = base->kind == PIG_NAME && !look_up(r, scope, base->text)
                                        ? pig_find_alias(r, base->text)
                                        : NULL;
    struct pig_rows rows = relation ? pig_scan(r, relation) : (struct pig_rows){0};
    struct pig_item x = relation ? rows.row : pig_evaluate(r, scope, base);
    if (x.type == PIG_BAG) {
        struct pig_item open = pig_bag_open(r, &x), row = pig_bag_row(&open);
        row = select_fields(r, &row, node);
        pig_bag_project(r, &open, &row);
        return open;
    }
    if (x.type != PIG_TUPLE)
        x = pig_cast_to(r, &x, &(struct pig_item){.type = PIG_TUPLE});
    x = pig_split(r, &x);
    x = select_fields(r, &x, node);
    if (relation && !flow_failed(r->f))
        x = pig_map_leaves(r, &x, as_subquery, rows.plan);
    return x.count == 1 ? x.members[0] : x;
}

static struct pig_item look_into(struct pig_reader *r, const struct pig_scope *scope,
                                 const struct pig_node *node)
{
    struct pig_item map = pig_evaluate(r, scope, node->args[0]), value = {0};
    map = pig_cast_to(r, &map, &(struct pig_item){.type = PIG_MAP});
    if (map.count > 0)
        value = map.members[0];
    value.name = NULL;
    return pig_extract(r, map.expr, expr_text(r->b, node->text, r->at), &value);
}

struct expr *pig_condition(struct pig_reader *r, const struct pig_scope *scope,
                           const struct pig_node *node)
{
    struct pig_item x = pig_evaluate(r, scope, node);
    if (x.type != PIG_BOOLEAN && x.type != PIG_NULL)
        refuse(r->b, node->at, "a condition must be a boolean, not %s", pig_type_name(x.type));
    return pig_value_as(r, &x, PIG_BOOLEAN);
}

static struct pig_item operate(struct pig_reader *r, const struct pig_scope *scope,
                               const struct pig_node *node)
{
    bool is_and = strcmp(node->text, "and") == 0;
    if (is_and || strcmp(node->text, "or") == 0) {
        struct expr **args = binder_new(r->b, node->count, sizeof(struct expr *));
        for (size_t i = 0; i < node->count; i++)
            args[i] = pig_condition(r, scope, node->args[i]);
        return pig_item_of(
            expr_form(r->b, is_and ? EXPR_AND : EXPR_OR, args, node->count, node->at));
    }
    if (strcmp(node->text, "not") == 0 || strcmp(node->text, "is true") == 0)
        return pig_item_of(expr_function(r->b, node->text,
                                         EXPRS(pig_condition(r, scope, node->args[0])), node->at));
    struct pig_item x = pig_evaluate(r, scope, node->args[0]);
    struct pig_item y = node->count > 1 ? pig_evaluate(r, scope, node->args[1]) : x;
    r->at = node->at;
    return pig_operate(r, node->text, &x, node->count > 1 ? &y : NULL);
}

static struct pig_item apply(struct pig_reader *r, const struct pig_scope *scope,
                             const struct pig_node *node)
{
    struct pig_item args = {.type = PIG_TUPLE};
    for (size_t i = 0; i < node->count; i++) {
        if (node->kind == PIG_CHOICE && i % 2 == 0 && i + 1 < node->count)
            pig_add(r, &args, pig_item_of(pig_condition(r, scope, node->args[i])));
        else
            pig_evaluate_into(r, scope, node->args[i], &args);
    }
    r->at = node->at;
    if (flow_failed(r->f))
        return args;
    return node->kind == PIG_CALL   ? pig_invoke(r, node->text, &args)
           : node->kind == PIG_CAST ? pig_cast_to(r, &args.members[0], &node->schema)
                                    : pig_choose(r, &args);
}

static struct pig_item evaluate_node(struct pig_reader *r, const struct pig_scope *scope,
                                     const struct pig_node *node)
{
    const struct pig_item *found = node->kind == PIG_NAME ? look_up(r, scope, node->text) : NULL;
    switch (node->kind) {
    case PIG_LITERAL:
        return literal(r, node);
    case PIG_NAME:
    case PIG_INDEX:
        if (!found && node->text && pig_find_alias(r, node->text))
            refuse(r->b, r->at, "%s is a relation; name one of its fields, as in %s.$0", node->text,
                   node->text);
        return found ? *found : pig_field(r, scope->row, node);
    case PIG_PROJECT:
        return project(r, scope, node);
    case PIG_LOOKUP:
        return look_into(r, scope, node);
    case PIG_OPERATOR:
        return operate(r, scope, node);
    default:
        return apply(r, scope, node);
    }
}

static bool is_shallow(const struct expr *x, size_t room)
{
    for (size_t i = 0; room > 0 && i < x->count; i++)
        if (!is_shallow(x->args[i], room - 1))
            return false;
    return room > 0;
}

/* Aliases in a block can make a value much deeper than any one expression. */
struct pig_item pig_evaluate(struct pig_reader *r, const struct pig_scope *scope,
                             const struct pig_node *node)
{
    struct pig_item x = {0};
    binder_mark(r->b, r->at = node->at);
    if (pig_spend(r, 1) && binder_descend(r->b)) {
        x = evaluate_node(r, scope, node);
        binder_ascend(r->b);
    }
    if (x.expr && !flow_failed(r->f) && !is_shallow(x.expr, DEEPEST_VALUE))
        refuse(r->b, node->at, "this is nested too deeply; simplify it");
    return flow_failed(r->f) ? pig_null(r, &(struct pig_item){.type = PIG_NULL}) : x;
}

void pig_evaluate_into(struct pig_reader *r, const struct pig_scope *scope,
                       const struct pig_node *node, struct pig_item *to)
{
    r->at = node->at;
    if (node->kind == PIG_RANGE)
        pig_add_range(r, to, scope->row, node);
    else
        pig_add(r, to, pig_evaluate(r, scope, node));
}

struct sort_key *pig_sort_keys(struct pig_reader *r, const struct pig_scope *scope,
                               const struct pig_statement *s, size_t *count)
{
    struct sort_key *keys = NULL;
    *count = 0;
    for (const struct pig_term *t = s->terms; t < s->terms + s->term_count; t++) {
        struct pig_item fields = {.type = PIG_TUPLE};
        pig_evaluate_into(r, scope, t->node, &fields);
        fields = pig_leaves(r, &fields);
        for (size_t i = 0; i < fields.count; i++)
            if (fields.members[i].type == PIG_TUPLE)
                fields.members[i] = pig_split(r, &fields.members[i]);
        fields = pig_leaves(r, &fields);
        for (size_t i = 0; i < fields.count; i++) {
            if (pig_declared(fields.members[i].type).type == TYPE_JSON)
                pig_decline(r, "the sort key", "it must be fields of simple types; name those");
            *APPEND(r->b, keys, *count) = (struct sort_key){pig_value(r, &fields.members[i]),
                                                            t->is_descending, !t->is_descending};
        }
    }
    return keys;
}
