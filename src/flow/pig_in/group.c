/* GROUP and COGROUP. The inputs of a COGROUP are put one under the other, each in its own columns,
 * so that its bags too are choices among the rows of one aggregate. */
#include "flow/pig_in/reader.h"

static struct pig_item bind_key(struct pig_reader *r, struct pig_item x, void *context)
{
    struct pig_group *g = context;
    x = pig_packed(r, &x);
    if (x.expr->kind == EXPR_CONSTANT)
        return x;
    const char *name = x.expr->kind == EXPR_COLUMN ? x.expr->column->name : "group_key";
    x.expr = expr_column(r->b, plan_bind(r->b, g->aggregate, name, pig_value(r, &x)), r->at);
    g->key_count++;
    return x;
}

/* A null of the very type of its column, which for an untyped field need not be text. */
static struct pig_item blank(struct pig_reader *r, struct pig_item x, void *context)
{
    (void)context;
    x.expr = expr_null(r->b, expr_declared(x.expr), r->at);
    return x;
}

static struct pig_item pack_key(struct pig_reader *r, struct pig_item x, void *context)
{
    (void)context;
    struct pig_item packed = pig_null(r, &x);
    packed.expr = pig_value(r, &x);
    return packed;
}

/* The row of the result has the number of the input, the keys, and a tuple for each input. */
static struct pig_rows stack(struct pig_reader *r, const struct pig_rows *inputs,
                             const struct pig_item *keys, size_t count)
{
    struct pig_rows *wide = binder_new(r->b, count, sizeof *wide);
    for (size_t i = 0; i < count; i++) {
        struct pig_item number = pig_item_of(expr_integer(r->b, (int64_t)i + 1, r->at));
        number.name = "input";
        wide[i] = (struct pig_rows){.plan = inputs[i].plan, .row.type = PIG_TUPLE};
        pig_add(r, &wide[i].row, number);
        pig_add(r, &wide[i].row, pig_map_leaves(r, &keys[i], pack_key, NULL));
        for (size_t k = 0; k < count; k++)
            pig_add(r, &wide[i].row,
                    k == i ? inputs[k].row : pig_map_leaves(r, &inputs[k].row, blank, NULL));
    }
    struct pig_rows rows = {.plan = pig_unite(r, wide, count)};
    if (!flow_failed(r->f))
        rows.row = pig_map_leaves(r, &wide[0].row, pig_take_column, rows.plan);
    return rows;
}

/* Keys with a null match only within their own input. */
static void part_nulls(struct pig_reader *r, struct pig_group *g, struct expr *input)
{
    struct expr **tests = binder_new(r->b, g->key_count + 1, sizeof(struct expr *));
    for (size_t i = 0; i < g->key_count; i++)
        tests[i] = pig_sql(r, "$1 IS NULL", &g->aggregate->bindings[i].expr, 1);
    if (g->key_count > 0)
        plan_bind(r->b, g->aggregate, "input_of_null",
                  pig_sql(r, "CASE WHEN $1 THEN $2 ELSE 0 END",
                          EXPRS(expr_form(r->b, EXPR_OR, tests, g->key_count, r->at), input)));
}

static struct pig_item group_field(struct pig_reader *r, struct pig_group *g,
                                   const struct pig_item *keys)
{
    struct pig_item key = pig_map_leaves(r, keys, bind_key, g);
    if (key.count == 0)
        key = pig_item_of(expr_text(r->b, "all", r->at));
    else if (key.count == 1 && !pig_is_open(&key))
        key = key.members[0];
    key.name = "group";
    return key;
}

PIG_OPERATOR_BODY(pig_run_group)
{
    const struct pig_statement *s = made->statement;
    struct pig_rows *inputs = pig_scan_inputs(r, made);
    struct pig_item *keys = pig_keys(r, s, inputs);
    r->at = s->at;
    bool is_stacked = s->input_count > 1 && !flow_failed(r->f);
    struct pig_rows all = is_stacked ? stack(r, inputs, keys, s->input_count) : inputs[0];
    if (flow_failed(r->f))
        return all;
    struct pig_group *g = binder_new(r->b, 1, sizeof *g);
    *g = (struct pig_group){.rows = all.plan,
                            .aggregate = plan_new(r->b, PLAN_AGGREGATE, NULL, s->at)};
    struct pig_rows rows = {.group = g, .row.type = PIG_TUPLE};
    pig_add(r, &rows.row, group_field(r, g, is_stacked ? &all.row.members[1] : keys));
    if (is_stacked)
        part_nulls(r, g, all.row.members[0].expr);
    for (size_t i = 0; i < s->input_count; i++) {
        struct pig_item bag = is_stacked ? all.row.members[2 + i] : all.row;
        bag.name = made->inputs[i]->name;
        bag.type = PIG_BAG;
        bag.bag = binder_new(r->b, 1, sizeof *bag.bag);
        *bag.bag = (struct pig_bag){.group = g, .input = i};
        if (is_stacked)
            bag.bag->condition =
                pig_sql(r, "$1 = $2",
                        EXPRS(all.row.members[0].expr, expr_integer(r->b, (int64_t)i + 1, r->at)));
        if (is_stacked && s->inputs[i].is_inner)
            g->having =
                expr_and(r->b, g->having, pig_bag_summarize(r, &bag, "count(*) > 0", NULL, 0));
        pig_add(r, &rows.row, bag);
    }
    return rows;
}
