/* Bags that are not made: choices among the rows of a group, or among the elements of an array. */
#include "flow/pig_in/reader.h"

#define WHOLE_PARTITION ((struct row_frame){FRAME_ROWS, INT64_MIN, INT64_MAX})
#define UP_TO_PEERS ((struct row_frame){FRAME_PEERS, INT64_MIN, 0})

static struct expr *copy(struct pig_reader *r, const struct expr *x)
{
    return x ? expr_copy(r->b, x, r->at) : NULL;
}

static struct sort_key *copy_keys(struct pig_reader *r, const struct sort_key *keys, size_t count)
{
    struct sort_key *twins = NULL;
    for (size_t made = 0; made < count;) {
        struct sort_key key = keys[made];
        key.expr = copy(r, key.expr);
        *APPEND(r->b, twins, made) = key;
    }
    return twins;
}

/* Windows */

static void partition_by(struct pig_reader *r, struct plan *over, const struct expr *key)
{
    if (key)
        APPEND(r->b, over->bindings, over->binding_count)->expr = copy(r, key);
}

static struct plan *add_window(struct pig_reader *r, struct pig_group *g,
                               const struct sort_key *order, size_t count)
{
    struct plan *over = g->rows = plan_new(r->b, PLAN_OVER, g->rows, r->at);
    for (size_t i = 0; g->aggregate && i < g->aggregate->binding_count; i++)
        partition_by(r, over, g->aggregate->bindings[i].expr);
    over->order = copy_keys(r, order, count);
    over->order_count = count;
    return over;
}

static struct column *number(struct pig_reader *r, struct plan *over, const char *function)
{
    return plan_summarize(r->b, over,
                          (struct summary){.name = function, .at = r->at, .frame = UP_TO_PEERS});
}

struct column *pig_number_rows(struct pig_reader *r, struct plan **plan, const char *function,
                               const struct sort_key *order, size_t count)
{
    *plan = add_window(r, &(struct pig_group){.rows = *plan}, order, count);
    return number(r, *plan, function);
}

/* Narrows a condition to the first rows of each partition for which it holds. */
static struct expr *keep_first(struct pig_reader *r, struct plan *over,
                               const struct expr *condition, int64_t count)
{
    partition_by(r, over, condition);
    struct expr *place = expr_column(r->b, number(r, over, "row_number"), r->at);
    struct expr *is_early = expr_function(
        r->b, count == 1 ? "=" : "<=", EXPRS(place, expr_integer(r->b, count, r->at)), r->at);
    return expr_and(r->b, copy(r, condition), is_early);
}

struct spreading {
    struct pig_group *group;
    struct plan *over; /* for the summaries that need none of their own, or NULL */
};

/* SQL has neither DISTINCT nor ORDER BY within a call that has OVER. */
static struct column *as_window(struct pig_reader *r, struct spreading *how,
                                const struct summary *original)
{
    struct summary s = {.name = original->name,
                        .at = original->at,
                        .filter = copy(r, original->filter),
                        .frame = WHOLE_PARTITION};
    for (size_t i = 0; i < original->count; i++)
        *APPEND(r->b, s.args, s.count) = copy(r, original->args[i]);
    if (original->distinct && s.count > 0) {
        struct plan *alike = add_window(r, how->group, NULL, 0);
        partition_by(r, alike, s.args[0]);
        s.filter = keep_first(r, alike, s.filter, 1);
    }
    if (original->order_count > 0)
        return plan_summarize(r->b,
                              add_window(r, how->group, original->order, original->order_count), s);
    if (how->over != how->group->rows)
        how->over = add_window(r, how->group, NULL, 0);
    return plan_summarize(r->b, how->over, s);
}

static struct expr *spread(struct pig_reader *r, const struct column *column, void *context)
{
    struct spreading *how = context;
    struct pig_group *g = how->group;
    for (size_t i = 0; i < g->aggregate->binding_count; i++)
        if (g->aggregate->bindings[i].column == column)
            return copy(r, g->aggregate->bindings[i].expr);
    for (size_t i = 0; i < g->aggregate->summary_count; i++) {
        if (g->aggregate->summaries[i].column != column)
            continue;
        while (g->window_count <= i)
            *APPEND(r->b, g->windows, g->window_count) = NULL;
        if (!g->windows[i])
            g->windows[i] = as_window(r, how, &g->aggregate->summaries[i]);
        return expr_column(r->b, g->windows[i], r->at);
    }
    return NULL;
}

struct expr *pig_for_each_row(struct pig_reader *r, struct pig_group *g, struct expr *x)
{
    return g->aggregate ? pig_replace(r, x, spread, &(struct spreading){g, NULL}) : x;
}

static struct pig_item spread_item(struct pig_reader *r, struct pig_item x, void *context)
{
    x = pig_packed(r, &x);
    x.expr = pig_replace(r, copy(r, x.expr), spread, context);
    return x;
}

struct pig_item pig_item_for_each_row(struct pig_reader *r, struct pig_group *g,
                                      const struct pig_item *x)
{
    return g->aggregate ? pig_map_leaves(r, x, spread_item, &(struct spreading){g, NULL}) : *x;
}

/* Bags */

struct pig_item pig_bag_over(struct pig_reader *r, struct expr *array,
                             const struct pig_item *schema)
{
    struct pig_group *g = binder_new(r->b, 1, sizeof *g);
    g->rows = g->unnest =
        plan_new(r->b, PLAN_UNNEST, plan_new(r->b, PLAN_ONE_ROW, NULL, r->at), r->at);
    struct column *column = plan_bind(r->b, g->unnest, schema->name ? schema->name : "item", array);
    bool has_tuples = schema->type != PIG_CHARARRAY;
    column->declared = pig_declared(schema->type);
    column->type = column->declared.type;

    struct pig_item element = pig_null(r, schema), row = {.type = PIG_TUPLE};
    element.expr = expr_column(r->b, column, r->at);
    if (has_tuples)
        row = pig_split(r, &element);
    else
        pig_add(r, &row, element);
    struct pig_bag *bag = binder_new(r->b, 1, sizeof *bag);
    *bag = (struct pig_bag){.group = g, .is_whole = true};
    return (struct pig_item){.name = schema->name,
                             .type = PIG_BAG,
                             .members = row.members,
                             .count = row.count,
                             .bag = bag};
}

struct pig_item pig_bag_open(struct pig_reader *r, const struct pig_item *bag)
{
    if (!bag->bag)
        return pig_bag_over(r, pig_value(r, bag), bag);
    struct pig_item open = *bag;
    open.bag = memcpy(binder_new(r->b, 1, sizeof *open.bag), bag->bag, sizeof *open.bag);
    return open;
}

struct pig_item pig_bag_row(const struct pig_item *open)
{
    return (struct pig_item){.type = PIG_TUPLE, .members = open->members, .count = open->count};
}

void pig_bag_filter(struct pig_reader *r, struct pig_item *open, struct expr *condition)
{
    struct pig_bag *bag = open->bag;
    bag->condition =
        expr_and(r->b, copy(r, bag->condition), pig_for_each_row(r, bag->group, condition));
    bag->is_whole = false;
}

void pig_bag_settle(struct pig_reader *r, struct pig_item *open)
{
    struct pig_bag *bag = open->bag;
    if (!bag->is_distinct)
        return;
    struct pig_item row = pig_bag_row(open), leaves = pig_leaves(r, &row);
    struct plan *alike = add_window(r, bag->group, NULL, 0);
    for (size_t i = 0; i < leaves.count; i++)
        partition_by(r, alike, pig_value(r, &leaves.members[i]));
    bag->condition = keep_first(r, alike, bag->condition, 1);
    bag->is_distinct = bag->is_whole = false;
}

void pig_bag_limit(struct pig_reader *r, struct pig_item *open, int64_t count)
{
    struct pig_bag *bag = open->bag;
    pig_bag_settle(r, open);
    struct plan *over = add_window(r, bag->group, bag->order, bag->order_count);
    bag->condition = keep_first(r, over, bag->condition, count);
    bag->is_whole = false;
}

void pig_bag_project(struct pig_reader *r, struct pig_item *open, const struct pig_item *row)
{
    if (open->count > 1 || row->count > 1 || !row->count ||
        !expr_equal(open->members[0].expr, row->members[0].expr, false) || !row->members[0].expr)
        pig_bag_settle(r, open);
    struct pig_item spread_row = pig_item_for_each_row(r, open->bag->group, row);
    open->members = spread_row.members;
    open->count = spread_row.count;
}

/* Summaries */

static bool is_among(const char *name, const char *names)
{
    for (const char *at = names; (at = strstr(at, name)); at++)
        if (at[-1] == ' ' && at[strlen(name)] == ' ')
            return true;
    return false;
}

/* Whether DISTINCT in the call does what it would do to the bag. */
static bool takes_distinct(const struct pig_item *open, const struct summary *s)
{
    return is_among(s->name, " min max ") ||
           (open->count == 1 && s->count == 1 && is_among(s->name, " count sum avg ") &&
            expr_equal(s->args[0], open->members[0].expr, false));
}

struct moving {
    const struct plan *from;
    struct column **to;
};

static struct expr *move(struct pig_reader *r, const struct column *column, void *context)
{
    const struct moving *m = context;
    for (size_t i = 0; i < m->from->summary_count; i++)
        if (m->from->summaries[i].column == column)
            return expr_column(r->b, m->to[i], r->at);
    return NULL;
}

/* The subquery that gives an expression over an aggregate of an array's elements. */
static struct expr *ask(struct pig_reader *r, const struct pig_bag *bag, struct plan *aggregate,
                        struct expr *x)
{
    aggregate->left = plan_filter(r->b, bag->group->rows, bag->condition);
    struct plan *one = plan_new(r->b, PLAN_PROJECT, aggregate, r->at);
    plan_bind(r->b, one, "value", x);
    x = expr_subquery(r->b, EXPR_SCALAR, plan_copy(r->b, one), r->at);
    return pig_sql(r, "CASE WHEN $1 IS NOT NULL THEN $2 END",
                   EXPRS(bag->group->unnest->bindings[0].expr, x));
}

struct expr *pig_bag_summarize(struct pig_reader *r, struct pig_item *open, const char *template,
                               struct expr *const *args, size_t count)
{
    struct pig_bag *bag = open->bag;
    struct plan *asked = plan_new(r->b, PLAN_AGGREGATE, NULL, r->at), *real = bag->group->aggregate;
    struct expr *x = expr_template(r->b, template, args, count, asked, r->at);
    for (size_t i = 0; i < asked->summary_count; i++)
        if (!takes_distinct(open, &asked->summaries[i]))
            pig_bag_settle(r, open);
    if (flow_failed(r->f))
        return x;
    if (!real)
        real = plan_new(r->b, PLAN_AGGREGATE, NULL, r->at);
    struct moving m = {asked, binder_new(r->b, asked->summary_count + 1, sizeof(struct column *))};
    for (size_t i = 0; i < asked->summary_count; i++) {
        struct summary s = asked->summaries[i];
        s.distinct |= bag->is_distinct && !is_among(s.name, " min max ");
        if (bag->group->aggregate)
            s.filter = expr_and(r->b, copy(r, bag->condition), s.filter);
        if (s.order_count == 0 && strstr(s.name, "_agg")) {
            s.order = copy_keys(r, bag->order, bag->order_count);
            s.order_count = bag->order_count;
        }
        m.to[i] = plan_summarize(r->b, real, s);
    }
    pig_replace(r, x, move, &m);
    return bag->group->aggregate ? x : ask(r, bag, real, x);
}

struct expr *pig_bag_json(struct pig_reader *r, const struct pig_item *bag)
{
    struct pig_item open = pig_bag_open(r, bag), row = pig_bag_row(&open);
    bool may_be_empty = open.bag->condition || !open.bag->group->aggregate ||
                        open.bag->group->aggregate->binding_count == 0;
    return pig_bag_summarize(
        r, &open, may_be_empty ? "coalesce(jsonb_agg($1), '[]'::jsonb)" : "jsonb_agg($1)",
        EXPRS(pig_value(r, &row)));
}
