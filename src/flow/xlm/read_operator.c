/* Reads operators and their expressions. They are built as any reader's are, and so checked. */
#include "flow/xlm/xlm.h"

#include "base/text.h"

static bool is_set(struct xlm_reader *r, const struct xml *x, const char *attribute)
{
    const char *value = xlm_optional(r, x, attribute);
    return value && xlm_word(r, x, value, (const char *const[]){"no", "yes", NULL});
}

struct value xlm_value(struct xlm_reader *r, const struct xml *x, struct declared_type type)
{
    if (is_set(r, x, "null"))
        return VALUE_NULL;
    struct value v = value_over(TYPE_TEXT, slice_of(xlm_unescape(r->flow, x->text, x->at)));
    struct error err;
    if (!text_is_utf8(value_bytes(v)))
        refuse(r->b, x->at, "this value is not UTF-8");
    else if (!value_cast(&v, type, binder_arena(r->b), &err))
        refuse(r->b, x->at, "%s", err.text);
    return flow_failed(r->flow) ? VALUE_NULL : v;
}

static struct expr *read_constant(struct xlm_reader *r, const struct xml *x)
{
    if (!xlm_optional(r, x, "type") && is_set(r, x, "null"))
        return expr_constant(r->b, VALUE_NULL, x->at);
    struct declared_type type = xlm_type(r, x);
    return expr_cast(r->b, expr_constant(r->b, xlm_value(r, x, type), x->at), type, x->at);
}

static struct expr *read_reference(struct xlm_reader *r, const struct xml *x)
{
    const char *id = xlm_need(r, x, "ref");
    struct column *const *column = map_find(&r->columns, slice_of(id));
    return column ? expr_column(r->b, *column, x->at)
                  : refuse(r->b, x->at, "no earlier node has a column with the id %s", id);
}

static struct expr *read_subquery(struct xlm_reader *r, const struct xml *x, enum expr_kind kind,
                                  struct expr *const *args)
{
    struct plan *plan = xlm_take_plan(r, xlm_need(r, x, "node"), x->at);
    if (kind != EXPR_EXISTS && plan->column_count != 1)
        return refuse(r->b, x->at, "this subquery must have one column");
    if (kind == EXPR_SCALAR || kind == EXPR_EXISTS)
        return expr_subquery(r->b, kind, plan, x->at);
    struct error err;
    const struct function *test = function_find(xlm_need(r, x, "function"), 2, &err);
    if (!test || test->gives != TYPE_BOOLEAN)
        return refuse(r->b, x->at, "the function here must be a comparison, such as =");
    struct expr *quantified = expr_new(r->b, kind, TYPE_BOOLEAN, x->at);
    expr_add(r->b, quantified, args[0]);
    quantified->function = test;
    quantified->subquery = plan;
    return quantified;
}

static bool takes(enum expr_kind kind, size_t count)
{
    if (kind == EXPR_CAST || kind == EXPR_ANY || kind == EXPR_ALL)
        return count == 1;
    if (kind >= EXPR_AND && kind <= EXPR_COALESCE)
        return kind == EXPR_CASE ? count % 2 == 1 : count > 0;
    return kind == EXPR_CALL || (count == 0 && kind != EXPR_PARAMETER);
}

static struct expr *read_expr(struct xlm_reader *r, struct xml *x)
{
    x->is_seen = true;
    enum expr_kind kind = (enum expr_kind)xlm_word(r, x, x->name, xlm_expr_words);
    struct expr **args = NULL;
    size_t count = 0;
    binder_mark(r->b, x->at);
    for (struct xml *child = x->first; child && binder_descend(r->b); child = child->next) {
        struct expr *arg = read_expr(r, child);
        *APPEND(r->b, args, count) = arg;
        binder_ascend(r->b);
    }
    if (flow_failed(r->flow) || !takes(kind, count))
        return refuse(r->b, x->at, "<%s> cannot have %zu expressions in it", x->name, count);
    if (kind == EXPR_CONSTANT || kind == EXPR_COLUMN)
        return kind == EXPR_COLUMN ? read_reference(r, x) : read_constant(r, x);
    if (kind == EXPR_CALL)
        return expr_function(r->b, xlm_need(r, x, "function"), args, count, x->at);
    if (kind == EXPR_CAST && args)
        return expr_cast(r->b, args[0], xlm_type(r, x), x->at);
    return kind >= EXPR_SCALAR ? read_subquery(r, x, kind, args)
                               : expr_form(r->b, kind, args, count, x->at);
}

struct expr *xlm_read_expr(struct xlm_reader *r, struct xml *holder)
{
    if (holder && (!holder->first || holder->first->next))
        return refuse(r->b, holder->at, "<%s> must have one expression in it", holder->name);
    return holder ? read_expr(r, holder->first) : NULL;
}

static struct expr *read_condition(struct xlm_reader *r, struct xml *x)
{
    struct expr *condition = xlm_read_expr(r, xml_child(x, "condition"));
    if (condition && condition->type != TYPE_BOOLEAN && condition->type != TYPE_ANY)
        refuse(r->b, condition->at, "a condition must be of type boolean");
    return condition;
}

static void read_order(struct xlm_reader *r, struct xml *x, struct sort_key **keys, size_t *count)
{
    XML_EACH(key, x, "order") {
        struct sort_key read = {xlm_read_expr(r, key), is_set(r, key, "descending"),
                                is_set(r, key, "nullsFirst")};
        *APPEND(r->b, *keys, *count) = read;
    }
}

/* Gives a column that has been made the name, the type and the id that the file has for it. */
static void adopt(struct xlm_reader *r, const struct xml *x, struct column *column)
{
    const char *id = xlm_need(r, x, "id");
    struct column **known = map_add(&r->columns, slice_of(id), sizeof(struct column *));
    if (*known)
        refuse(r->b, x->at, "two columns have the id %s", id);
    *known = column;
    column->name = xlm_need(r, x, "name");
    column->declared = xlm_type(r, x);
}

static void read_summary(struct xlm_reader *r, struct xml *x, struct plan *plan)
{
    struct summary s = {.name = xlm_need(r, x, "function"),
                        .at = x->at,
                        .distinct = is_set(r, x, "distinct"),
                        .filter = read_condition(r, x)};
    XML_EACH(argument, x, "argument") {
        struct expr *arg = xlm_read_expr(r, argument);
        *APPEND(r->b, s.args, s.count) = arg;
    }
    read_order(r, x, &s.order, &s.order_count);
    const struct xml *frame = plan->kind == PLAN_OVER ? xml_child(x, "frame") : NULL;
    if (frame)
        s.frame = (struct row_frame){is_set(r, frame, "peers") ? FRAME_PEERS : FRAME_ROWS,
                                     xlm_number(r, frame, "first", INT64_MIN),
                                     xlm_number(r, frame, "last", INT64_MAX)};
    if (!flow_failed(r->flow))
        adopt(r, x, plan_summarize(r->b, plan, s));
}

static void read_bindings(struct xlm_reader *r, struct xml *x, struct plan *plan)
{
    XML_EACH(attr, x, plan->kind == PLAN_OVER ? "partition" : "attr") {
        struct expr *value = xlm_read_expr(r, attr);
        if (plan->kind == PLAN_OVER) {
            APPEND(r->b, plan->bindings, plan->binding_count)->expr = value;
            continue;
        }
        struct column *column = plan_bind(r->b, plan, "", value);
        adopt(r, attr, column);
        if (plan->kind == PLAN_UNNEST)
            column->type = column->declared.type;
    }
    if (plan->kind == PLAN_UNNEST && plan->binding_count != 1)
        refuse(r->b, x->at, "an unnest must have one <attr>");
}

static struct plan *read_scan(struct xlm_reader *r, struct xml *x, const struct xlm_node *node)
{
    struct plan *scan = plan_new(r->b, PLAN_SCAN, NULL, x->at);
    const struct xlm_node *from =
        map_find(&r->nodes, slice_of(xlm_need(r, node->first_edge, "from")));
    scan->scan.table = from && from->step ? from->step->name : "a node that is no earlier step";
    XML_EACH(attr, x, "attr") {
        adopt(r, attr, plan_read(r->b, scan, xlm_need(r, attr, "reads"), xlm_type(r, attr)));
    }
    return scan;
}

static struct plan *read_set(struct xlm_reader *r, struct xml *x, enum plan_kind kind,
                             struct plan *left, struct plan *right)
{
    struct plan *plan = plan_new(r->b, kind, left, x->at);
    plan->right = right;
    plan->all = is_set(r, x, "all");
    XML_EACH(attr, x, "attr") {
        struct column *column = column_declare(r->b, "", xlm_type(r, attr));
        adopt(r, attr, column);
        *APPEND(r->b, plan->columns, plan->column_count) = column;
    }
    return plan;
}

static struct plan *input_of(struct xlm_reader *r, const struct xml *edge)
{
    return edge ? xlm_take_plan(r, xlm_need(r, edge, "from"), edge->at) : NULL;
}

static struct plan *read_limit(struct xlm_reader *r, const struct xml *x, struct plan *left)
{
    int64_t offset = xlm_number(r, x, "offset", 0), limit = xlm_number(r, x, "limit", INT64_MAX);
    if (offset < 0 || limit < 0)
        refuse(r->b, x->at, "a limit and an offset cannot be negative");
    return plan_limit(r->b, left, offset, limit, x->at);
}

struct plan *xlm_read_operator(struct xlm_reader *r, struct xml *x, const struct xlm_node *node)
{
    enum plan_kind kind = (enum plan_kind)xlm_word(r, x, xlm_need(r, x, "opType"), plan_words);
    bool has_two = kind == PLAN_JOIN || kind >= PLAN_UNION;
    if (!node->first_edge != (kind == PLAN_ONE_ROW) || !node->second_edge == has_two)
        refuse(r->b, x->at, "the wrong number of edges lead to this node");
    if (flow_failed(r->flow))
        return NULL;
    if (kind == PLAN_SCAN)
        return read_scan(r, x, node);
    struct plan *left = input_of(r, node->first_edge), *right = input_of(r, node->second_edge);
    if (kind >= PLAN_UNION)
        return read_set(r, x, kind, left, right);
    if (kind == PLAN_LIMIT)
        return read_limit(r, x, left);
    if (kind == PLAN_JOIN)
        return plan_join(r->b, (enum join_kind)xlm_word(r, x, xlm_need(r, x, "join"), join_words),
                         left, right, read_condition(r, x), x->at);

    struct plan *plan = plan_new(r->b, kind, left, x->at);
    if (kind == PLAN_FILTER && !(plan->condition = read_condition(r, x)))
        refuse(r->b, x->at, "a filter must have a <condition>");
    if (kind == PLAN_PROJECT || (kind >= PLAN_UNNEST && kind <= PLAN_OVER))
        read_bindings(r, x, plan);
    if (kind == PLAN_OVER || kind == PLAN_SORT)
        read_order(r, x, &plan->order, &plan->order_count);
    if (kind == PLAN_SORT && plan->order_count == 0)
        refuse(r->b, x->at, "a sort must have an <order>");
    XML_EACH(summary, kind == PLAN_AGGREGATE || kind == PLAN_OVER ? x : NULL, "summary") {
        read_summary(r, summary, plan);
    }
    return plan;
}
