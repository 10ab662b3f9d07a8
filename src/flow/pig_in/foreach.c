/* FOREACH, and the operators in its block. */
#include "flow/pig_in/reader.h"

static void run_block(struct pig_reader *r, struct pig_scope *scope, const struct pig_statement *s);

static struct pig_item with_schema(struct pig_reader *r, const struct pig_item *fields,
                                   const struct pig_term *term)
{
    r->at = term->node->at;
    if (term->schema.count == 0)
        return *fields;
    /* t AS (a, b) names the fields of the tuple. */
    if (fields->count == 1 && fields->members[0].type == PIG_TUPLE && term->schema.count > 1) {
        struct pig_item tuple = pig_split(r, fields->members), result = {.type = PIG_TUPLE};
        pig_add(r, &result, pig_apply_schema(r, &tuple, &term->schema));
        return result;
    }
    return pig_apply_schema(r, fields, &term->schema);
}

/* A tuple of the fields that it adds; or a bag that is to be flattened. */
static struct pig_item generate(struct pig_reader *r, const struct pig_scope *scope,
                                const struct pig_term *term)
{
    struct pig_item fields = {.type = PIG_TUPLE};
    pig_evaluate_into(r, scope, term->node, &fields);
    if (!term->is_flattened)
        return with_schema(r, &fields, term);
    struct pig_item x = fields.members[0];
    r->at = term->node->at;
    if (x.type == PIG_MAP)
        pig_decline(r, "FLATTEN of a map", "look up each key with # instead");
    if (x.type == PIG_BAG && term->schema.count > 0) {
        struct pig_item to = term->schema;
        to.type = PIG_BAG;
        x = pig_cast_to(r, &x, &to);
        x.name = NULL;
    }
    if (x.type != PIG_TUPLE)
        return x.type == PIG_BAG ? x : with_schema(r, &fields, term);
    if (x.expr && x.count == 0 && term->schema.count > 0)
        flow_remark(r->f, r->at,
                    "a flattened tuple with other fields than AS names is cut or filled with "
                    "nulls, where Pig shifts the fields after it or fails");
    x = pig_split(r, &x);
    fields = (struct pig_item){.type = PIG_TUPLE};
    pig_add_all(r, &fields, &x, x.name);
    return term->schema.count > 0 ? pig_apply_schema(r, &fields, &term->schema) : fields;
}

static void refuse_twins(struct pig_reader *r, const struct pig_item *row, size_t at)
{
    struct map seen = {0};
    for (size_t i = 0; i < row->count; i++) {
        const char *name = row->members[i].name;
        if (name && (*(size_t *)map_add(&seen, slice_of(name), sizeof(size_t)))++ > 0)
            refuse(r->b, at, "two fields are named %s; give one another name with AS", name);
    }
    map_free(&seen);
}

/* Of a FOREACH within a block. */
static void project_bag(struct pig_reader *r, struct pig_scope *inner,
                        const struct pig_statement *s, struct pig_item *open)
{
    struct pig_item row = {.type = PIG_TUPLE};
    run_block(r, inner, s);
    for (size_t i = 0; i < s->term_count; i++) {
        struct pig_item fields = generate(r, inner, &s->terms[i]);
        if (fields.type == PIG_BAG)
            pig_decline(r, "FLATTEN of a bag in a nested FOREACH",
                        "flatten it in a FOREACH of its own, before the GROUP");
        for (size_t k = 0; k < fields.count && !flow_failed(r->f); k++)
            pig_add(r, &row,
                    pig_is_split(&fields.members[k]) ? fields.members[k]
                                                     : pig_packed(r, &fields.members[k]));
    }
    if (!flow_failed(r->f))
        pig_bag_project(r, open, &row);
}

static void sort_bag(struct pig_reader *r, const struct pig_scope *inner,
                     const struct pig_statement *s, struct pig_bag *bag)
{
    bag->order = pig_sort_keys(r, inner, s, &bag->order_count);
    for (size_t i = 0; i < bag->order_count; i++)
        pig_for_each_row(r, bag->group, bag->order[i].expr);
}

static struct pig_item change_bag(struct pig_reader *r, const struct pig_scope *scope,
                                  const struct pig_statement *s)
{
    struct pig_item x = pig_evaluate(r, scope, s->inputs[0].bag);
    if (x.type != PIG_BAG && x.type != PIG_BYTEARRAY)
        refuse(r->b, s->inputs[0].at, "an operator in a block takes a bag, not %s",
               pig_type_name(x.type));
    x = pig_cast_to(r, &x, &(struct pig_item){.type = PIG_BAG});
    if (flow_failed(r->f))
        return x;
    struct pig_item open = pig_bag_open(r, &x), row = pig_bag_row(&open);
    struct pig_scope inner = {.row = &row, .outer = scope};
    switch (s->verb) {
    case PIG_FILTER:
        pig_bag_filter(r, &open, pig_condition(r, &inner, s->node));
        break;
    case PIG_DISTINCT:
        open.bag->is_distinct = true;
        open.bag->order_count = 0;
        break;
    case PIG_ORDER:
        sort_bag(r, &inner, s, open.bag);
        break;
    case PIG_LIMIT:
        x = pig_evaluate(r, scope, s->node);
        pig_bag_limit(r, &open, pig_constant_count(r, &x, "LIMIT in a block"));
        break;
    case PIG_FOREACH:
        project_bag(r, &inner, s, &open);
        break;
    default:
        r->at = s->at;
        pig_decline(r, binder_format(r->b, "%s in a block", s->text ? s->text : "CROSS"),
                    "it is translated only as a statement of its own, if at all");
    }
    return open;
}

static void run_block(struct pig_reader *r, struct pig_scope *scope, const struct pig_statement *s)
{
    for (size_t i = 0; i < s->block_count && pig_spend(r, i / 16); i++) {
        const struct pig_statement *inner = s->block[i];
        struct pig_item x = inner->verb == PIG_ASSIGN ? pig_evaluate(r, scope, inner->node)
                                                      : change_bag(r, scope, inner);
        x.name = inner->alias;
        pig_add(r, &scope->locals, x);
    }
}

static bool has_bags_of(struct pig_reader *r, const struct pig_rows *rows)
{
    struct pig_item leaves = pig_leaves(r, &rows->row);
    for (size_t i = 0; i < leaves.count; i++)
        if (leaves.members[i].bag && leaves.members[i].bag->group == rows->group)
            return true;
    return false;
}

PIG_OPERATOR_BODY(pig_run_foreach)
{
    const struct pig_statement *s = made->statement;
    struct pig_rows rows = pig_open(r, made->inputs[0]);
    struct pig_item input = rows.row,
                    *outputs = binder_new(r->b, s->term_count + 1, sizeof *outputs);
    struct pig_scope scope = {.row = &input};
    run_block(r, &scope, s);
    for (size_t i = 0; i < s->term_count; i++)
        outputs[i] = generate(r, &scope, &s->terms[i]);
    r->at = s->at;
    if (flow_failed(r->f))
        return rows;
    pig_flatten(r, &rows, outputs, s->term_count);
    rows.row = (struct pig_item){.type = PIG_TUPLE};
    for (size_t i = 0; i < s->term_count; i++)
        pig_add_all(r, &rows.row, &outputs[i], outputs[i].name);
    refuse_twins(r, &rows.row, s->at);
    if (!rows.group || !has_bags_of(r, &rows))
        pig_project(r, &rows);
    return rows;
}
