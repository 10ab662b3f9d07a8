/* FLATTEN of bags: a group gives its rows back, a list of tuples is a product, and JSON is
 * unnested. */
#include "flow/pig_in/reader.h"

static bool is_of(const struct pig_item *x, const struct pig_group *g)
{
    return g && x->type == PIG_BAG && x->bag && x->bag->group == g;
}

static struct pig_item flat(const struct pig_item *bag, struct pig_item row)
{
    row.name = bag->name;
    return row;
}

static struct expr *copy_or_none(struct pig_reader *r, const struct expr *x)
{
    return x ? expr_copy(r->b, x, r->at) : NULL;
}

/* Columns that take the place of others */

struct exchange {
    struct column *const *from, *const *to;
    size_t count;
};

static struct expr *exchange_column(struct pig_reader *r, const struct column *column,
                                    void *context)
{
    const struct exchange *e = context;
    for (size_t i = 0; i < e->count; i++)
        if (e->from[i] == column)
            return expr_column(r->b, e->to[i], r->at);
    return NULL;
}

static struct expr *exchanged(struct pig_reader *r, const struct expr *x, struct exchange *e)
{
    return pig_replace(r, copy_or_none(r, x), exchange_column, e);
}

static struct pig_item exchange_leaf(struct pig_reader *r, struct pig_item x, void *context)
{
    x.expr = exchanged(r, x.expr, context);
    return x;
}

/* Groups */

/* Joins a copy of the group's rows to `plan`, which has them too. Bags of different inputs share
 * no group whose key is null. */
static struct plan *join_bag(struct pig_reader *r, struct plan *plan, const struct pig_bag *first,
                             struct pig_item *bag)
{
    const struct pig_group *g = first->group;
    struct plan *twin = plan_copy(r->b, g->rows);
    struct exchange e = {g->rows->columns, twin->columns, twin->column_count};
    const char *equal = bag->bag->input == first->input ? "$1 IS NOT DISTINCT FROM $2" : "$1 = $2";
    struct expr *condition = NULL;
    for (size_t i = 0; i < g->key_count; i++) {
        struct expr *key = g->aggregate->bindings[i].expr;
        condition = expr_and(r->b, condition, pig_sql(r, equal, EXPRS(key, exchanged(r, key, &e))));
    }
    twin = plan_filter(r->b, twin, exchanged(r, bag->bag->condition, &e));
    struct pig_item row = pig_bag_row(bag);
    *bag = flat(bag, pig_map_leaves(r, &row, exchange_leaf, &e));
    return plan_join(r->b, JOIN_INNER, plan, twin, condition, r->at);
}

/* What was said of each group is now said of each of its rows. */
static void spread_outputs(struct pig_reader *r, struct pig_group *g, struct pig_item *outputs,
                           size_t count)
{
    struct pig_item all = {.type = PIG_TUPLE};
    for (size_t i = 0; i < count; i++) {
        if (is_of(&outputs[i], g)) {
            outputs[i] = pig_bag_open(r, &outputs[i]);
            pig_bag_settle(r, &outputs[i]);
        } else {
            pig_add(r, &all, outputs[i]);
        }
    }
    all = pig_map_leaves(r, &all, pig_pack_leaf, NULL);
    all = pig_item_for_each_row(r, g, &all);
    for (size_t i = 0, k = 0; i < count && k < all.count; i++)
        if (!is_of(&outputs[i], g))
            outputs[i] = all.members[k++];
}

static void ungroup(struct pig_reader *r, struct pig_rows *rows, struct pig_item *outputs,
                    size_t count)
{
    struct pig_group *g = rows->group;
    spread_outputs(r, g, outputs, count);
    struct expr *having = pig_for_each_row(r, g, g->having);
    for (size_t i = 0; i < rows->order_count; i++)
        pig_for_each_row(r, g, rows->order[i].expr);
    const struct pig_bag *first = NULL;
    for (struct pig_item *x = outputs; x < outputs + count && !flow_failed(r->f); x++) {
        if (!is_of(x, g))
            continue;
        if (first) {
            rows->plan = join_bag(r, rows->plan, first, x);
            continue;
        }
        first = x->bag;
        rows->plan =
            plan_filter(r->b, g->rows, expr_and(r->b, copy_or_none(r, first->condition), having));
        *x = flat(x, pig_bag_row(x));
    }
    if (!first)
        return;
    rows->group = NULL;
    /* The order of a bag shows, within that of the groups. */
    for (size_t i = 0, keys = rows->order_count > 0 ? 0 : g->key_count;
         first->order_count > 0 && i < keys; i++)
        *APPEND(r->b, rows->order, rows->order_count) =
            (struct sort_key){copy_or_none(r, g->aggregate->bindings[i].expr), false, true};
    for (size_t i = 0; i < first->order_count; i++)
        *APPEND(r->b, rows->order, rows->order_count) = first->order[i];
}

/* Lists of tuples */

static bool is_constant(const struct pig_item *bag)
{
    for (size_t i = 0; i < bag->tuple_count; i++)
        for (size_t k = 0; k < bag->count; k++)
            if (!bag->tuples[i].members[k].expr ||
                bag->tuples[i].members[k].expr->kind != EXPR_CONSTANT)
                return false;
    return bag->count > 0;
}

/* The tuples themselves, or else their numbers. */
static struct plan *list_rows(struct pig_reader *r, const struct pig_item *bag, bool has_values)
{
    struct dataset *d = dataset_new(r->f, DATASET_ROWS, has_values ? "tuples" : "choices");
    for (size_t k = 0; has_values && k < bag->count; k++)
        dataset_add_field(
            r->f, d, bag->members[k].name ? bag->members[k].name : binder_format(r->b, "f%zu", k),
            pig_declared(bag->members[k].type));
    if (!has_values)
        dataset_add_field(r->f, d, "choice", pig_declared(PIG_INT));
    d->row_count = bag->tuple_count;
    d->repeats = 1;
    d->values = binder_new(r->b, d->row_count * d->field_count, sizeof *d->values);
    for (size_t i = 0; i < d->row_count; i++)
        for (size_t k = 0; k < d->field_count; k++)
            d->values[i * d->field_count + k] = has_values
                                                    ? bag->tuples[i].members[k].expr->constant
                                                    : value_of(TYPE_INTEGER, (int64_t)i);
    return flow_scan(r->f, flow_read(r->f, d->name, d, r->at), r->at);
}

static struct expr *chosen_field(struct pig_reader *r, const struct pig_item *bag, size_t field,
                                 const struct column *choice)
{
    struct expr **args = binder_new(r->b, 2 * bag->tuple_count, sizeof(struct expr *));
    size_t count = 0;
    for (size_t i = 0; i < bag->tuple_count; i++) {
        if (i + 1 < bag->tuple_count)
            args[count++] = expr_function(
                r->b, "=",
                EXPRS(expr_column(r->b, choice, r->at), expr_integer(r->b, (int64_t)i, r->at)),
                r->at);
        args[count++] = pig_value(r, &bag->tuples[i].members[field]);
    }
    return expr_form(r->b, EXPR_CASE, args, count, r->at);
}

static struct pig_item flatten_list(struct pig_reader *r, struct plan **plan,
                                    const struct pig_item *bag)
{
    if (bag->tuple_count == 1)
        return bag->tuples[0];
    bool has_values = is_constant(bag);
    struct plan *list = list_rows(r, bag, has_values);
    struct pig_item row = {.type = PIG_TUPLE};
    for (size_t k = 0; k < bag->count; k++) {
        struct pig_item x = pig_null(r, &bag->members[k]);
        x.expr = has_values ? expr_column(r->b, list->columns[k], r->at)
                            : chosen_field(r, bag, k, list->columns[0]);
        pig_add(r, &row, x);
    }
    *plan = plan_join(r->b, JOIN_INNER, *plan, list, NULL, r->at);
    return row;
}

/* Arrays */

static bool is_direct(const struct pig_bag *bag)
{
    return bag && !bag->is_distinct && bag->order_count == 0 &&
           bag->group->rows == bag->group->unnest;
}

/* A null bag gives a row of nulls. */
static struct pig_item unnest(struct pig_reader *r, struct plan **plan, const struct pig_item *bag)
{
    struct pig_item packed = is_direct(bag->bag) ? *bag : pig_packed(r, bag);
    struct pig_item open = pig_bag_open(r, &packed), row = pig_bag_row(&open);
    const struct binding *original = &open.bag->group->unnest->bindings[0];
    *plan = plan_new(r->b, PLAN_UNNEST, *plan, r->at);
    struct column *element =
        plan_bind(r->b, *plan, original->column->name,
                  pig_sql(r, open.bag->is_whole ? "coalesce($1, '[null]'::jsonb)" : "$1",
                          &original->expr, 1));
    element->type = original->column->type;
    element->declared = original->column->declared;
    struct exchange e = {&original->column, &element, 1};
    *plan = plan_filter(r->b, *plan, exchanged(r, open.bag->condition, &e));
    return pig_map_leaves(r, &row, exchange_leaf, &e);
}

void pig_flatten(struct pig_reader *r, struct pig_rows *rows, struct pig_item *outputs,
                 size_t count)
{
    bool has_bags = false, has_grouped = false;
    for (size_t i = 0; i < count; i++) {
        has_bags |= outputs[i].type == PIG_BAG;
        has_grouped |= is_of(&outputs[i], rows->group);
    }
    if (!has_bags)
        return;
    rows->row = (struct pig_item){.type = PIG_TUPLE};
    rows->state = rows->state == PIG_AS_STORED && !has_grouped ? rows->state : PIG_TO_SORT;
    if (has_grouped)
        ungroup(r, rows, outputs, count);
    /* An aggregate must have all its summaries before anything is put on it. */
    for (struct pig_item *x = outputs; x < outputs + count; x++)
        if (x->type != PIG_BAG || (x->bag && !is_direct(x->bag)))
            *x = pig_map_leaves(r, x, pig_pack_leaf, NULL);
    pig_close(r, rows);
    for (struct pig_item *x = outputs; x < outputs + count && !flow_failed(r->f); x++)
        if (x->type == PIG_BAG)
            *x = flat(x, x->tuples ? flatten_list(r, &rows->plan, x) : unnest(r, &rows->plan, x));
}
