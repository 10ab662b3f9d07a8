/* JOIN, CROSS and UNION. */
#include "flow/pig_in/reader.h"

/* Keys */

static struct pig_item split_key(struct pig_reader *r, struct pig_item x, void *context)
{
    (void)context;
    return x.type == PIG_TUPLE && x.count > 0 && !pig_is_open(&x) ? pig_split(r, &x) : x;
}

struct pig_item *pig_keys(struct pig_reader *r, const struct pig_statement *s,
                          const struct pig_rows *inputs)
{
    struct pig_item *keys = binder_new(r->b, s->input_count, sizeof *keys), common = {0};
    for (size_t i = 0; i < s->input_count && !flow_failed(r->f); i++) {
        keys[i].type = PIG_TUPLE;
        for (size_t k = 0; k < s->inputs[i].key_count; k++)
            pig_evaluate_into(r, &(struct pig_scope){.row = &inputs[i].row},
                              s->inputs[i].keys[k].node, &keys[i]);
        if (s->input_count > 1)
            keys[i] = pig_map_leaves(r, &keys[i], split_key, NULL);
        if (keys[i].count != keys[0].count ||
            pig_leaves(r, &keys[i]).count != pig_leaves(r, &keys[0]).count)
            refuse(r->b, s->inputs[i].at, "each input needs the same number of keys");
        if (s->input_count > 1 && pig_is_open(&keys[i]))
            pig_decline(r, "the key", "its fields are not known; give a schema with AS");
        common = i == 0 ? keys[0] : pig_common(r, &common, &keys[i]);
    }
    for (size_t i = 0; s->input_count > 1 && i < s->input_count && !flow_failed(r->f); i++)
        for (size_t k = 0; k < common.count; k++)
            if (keys[i].members[k].type != PIG_INT || common.members[k].type != PIG_LONG ||
                s->verb == PIG_GROUP)
                keys[i].members[k] = pig_cast_to(r, &keys[i].members[k], &common.members[k]);
    return keys;
}

/* Joins */

/* A tuple that an outer join may not find must be able to be null. */
static void pack_tuples(struct pig_reader *r, struct pig_rows *rows, struct pig_item *keys)
{
    bool has_tuples = false;
    struct pig_item row = {.type = PIG_TUPLE}, both = {.type = PIG_TUPLE};
    for (size_t i = 0; i < rows->row.count; i++) {
        has_tuples |= pig_is_split(&rows->row.members[i]);
        pig_add(r, &row, pig_packed(r, &rows->row.members[i]));
    }
    if (!has_tuples)
        return;
    pig_add(r, &both, row);
    pig_add(r, &both, *keys);
    rows->row = both;
    pig_project(r, rows);
    if (flow_failed(r->f))
        return;
    *keys = rows->row.members[1];
    rows->row = rows->row.members[0];
}

static struct expr *equal_keys(struct pig_reader *r, const struct pig_item *x,
                               const struct pig_item *y)
{
    struct pig_item left = pig_leaves(r, x), right = pig_leaves(r, y);
    struct expr *all = NULL;
    for (size_t i = 0; i < left.count && i < right.count; i++) {
        struct expr *first = pig_value(r, &left.members[i]);
        all = expr_and(
            r->b, all,
            expr_function(r->b, "=", EXPRS(first, pig_value(r, &right.members[i])), r->at));
    }
    return all;
}

struct pig_rows *pig_scan_inputs(struct pig_reader *r, const struct pig_relation *made)
{
    const struct pig_statement *s = made->statement;
    struct pig_rows *inputs = binder_new(r->b, s->input_count, sizeof *inputs);
    if (s->input_count > MOST_ARGUMENTS)
        refuse(r->b, s->at, "an operator takes %d inputs at most; use several", MOST_ARGUMENTS);
    for (size_t i = 0; i < s->input_count; i++) {
        inputs[i] = pig_scan(r, made->inputs[i]);
        for (size_t k = 0; s->verb != PIG_UNION && k < i && !flow_failed(r->f); k++)
            if (s->inputs[i].alias && made->inputs[k] == made->inputs[i])
                refuse(r->b, s->inputs[i].at,
                       "%s is here twice; give it a second alias, as in B = FOREACH %s GENERATE *;",
                       s->inputs[i].alias, s->inputs[i].alias);
    }
    return inputs;
}

PIG_OPERATOR_BODY(pig_run_join)
{
    const struct pig_statement *s = made->statement;
    struct pig_rows *inputs = pig_scan_inputs(r, made), rows = {.row.type = PIG_TUPLE};
    struct pig_item *keys = pig_keys(r, s, inputs);
    r->at = s->at;
    for (size_t i = 0; i < s->input_count && !flow_failed(r->f); i++) {
        bool may_miss = s->join == JOIN_FULL || s->join == (i == 0 ? JOIN_RIGHT : JOIN_LEFT);
        if (may_miss && pig_is_open(&inputs[i].row))
            refuse(r->b, s->inputs[i].at, "an outer join needs the schema of %s; give one with AS",
                   made->inputs[i]->name);
        if (may_miss)
            pack_tuples(r, &inputs[i], &keys[i]);
        /* Its fields are read, so that the places of the next input's are known. */
        for (size_t k = 0; i + 1 < s->input_count && k < inputs[i].row.count; k++)
            if (inputs[i].row.members[k].type == PIG_REST)
                pig_note_use(r, &inputs[i].row.members[k], PIG_BYTEARRAY);
        rows.plan = i == 0 ? inputs[0].plan
                           : plan_join(r->b, s->join, rows.plan, inputs[i].plan,
                                       equal_keys(r, &keys[0], &keys[i]), s->at);
        pig_add_all(r, &rows.row, &inputs[i].row, made->inputs[i]->name);
    }
    return rows;
}

/* Unions */

struct plan *pig_unite(struct pig_reader *r, struct pig_rows *inputs, size_t count)
{
    struct plan *plan = NULL;
    for (size_t i = 0; i < count && !flow_failed(r->f); i++) {
        pig_project(r, &inputs[i]);
        plan =
            plan ? plan_set(r->b, PLAN_UNION, true, plan, inputs[i].plan, r->at) : inputs[i].plan;
    }
    return plan ? plan : inputs[0].plan;
}

static bool is_whole_line(const struct pig_item *row)
{
    return row->count == 1 && row->members[0].type == PIG_REST && row->members[0].origin &&
           row->members[0].position == 0;
}

/* Files without a schema are read alike, so that their fields stay in columns. */
static bool unite_origins(struct pig_reader *r, const struct pig_rows *inputs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!r->is_survey || !is_whole_line(&inputs[i].row))
            return false;
    struct pig_origin *first = pig_origin_of(inputs[0].row.members[0].origin);
    for (size_t i = 1; i < count; i++) {
        struct pig_origin *other = pig_origin_of(inputs[i].row.members[0].origin);
        if (other == first)
            continue;
        while (first->width < other->width)
            *APPEND(r->b, first->uses, first->width) = 0;
        for (size_t k = 0; k < other->width; k++)
            first->uses[k] |= other->uses[k];
        first->needs_rest |= other->needs_rest;
        other->same = first;
    }
    return true;
}

static bool are_alike(const struct pig_rows *inputs, size_t count)
{
    const struct pig_item *first = &inputs[0].row;
    for (size_t i = 1; i < count; i++) {
        const struct pig_item *row = &inputs[i].row;
        if (row->count != first->count)
            return false;
        for (size_t k = 0; k < row->count; k++)
            if ((row->members[k].type == PIG_REST) != (first->members[k].type == PIG_REST))
                return false;
    }
    return true;
}

static void pair_by_name(struct pig_reader *r, struct pig_rows *inputs, size_t count)
{
    struct pig_item all = {.type = PIG_TUPLE};
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < inputs[i].row.count && pig_spend(r, all.count / 16); k++) {
            const struct pig_item *x = &inputs[i].row.members[k];
            const char *end = x->name ? strrchr(x->name, ':') : NULL;
            size_t found = x->name ? pig_find(r, &all, x->name) : all.count;
            if (!x->name)
                refuse(r->b, r->at,
                       "UNION ONSCHEMA needs a name for each field; give them with AS");
            else if (found < all.count && i > 0)
                all.members[found].name = x->name;
            else if (i == 0 || !end || !pig_has_exactly(&all, end + 1))
                pig_add(r, &all, (struct pig_item){.name = x->name, .type = PIG_NULL});
        }
    }
    for (size_t i = 0; i < count && !flow_failed(r->f); i++) {
        struct pig_item row = {.type = PIG_TUPLE};
        for (size_t k = 0; k < all.count && pig_spend(r, all.count / 16); k++) {
            size_t found = pig_find(r, &inputs[i].row, all.members[k].name);
            pig_add(r, &row,
                    found < inputs[i].row.count ? inputs[i].row.members[found]
                                                : pig_null(r, &all.members[k]));
            row.members[k].name = all.members[k].name;
        }
        inputs[i].row = row;
    }
}

/* Brings one field of all inputs to one type: where Pig has none for them, untyped. */
static void pair_field(struct pig_reader *r, struct pig_rows *inputs, size_t count, size_t k)
{
    struct pig_item common = inputs[0].row.members[k], *first = &inputs[0].row.members[k];
    bool agree = true, shares_origin = true;
    for (size_t i = 1; i < count; i++) {
        const struct pig_item *x = &inputs[i].row.members[k];
        agree = agree && pig_have_common(&common, x);
        common = agree ? pig_common(r, &common, x) : (struct pig_item){0};
        shares_origin &= x->origin && x->position == first->position &&
                         pig_origin_of(x->origin) == pig_origin_of(first->origin);
    }
    for (size_t i = 0; i < count && !shares_origin; i++) {
        struct pig_item *x = &inputs[i].row.members[k], cast = pig_cast_to(r, x, &common);
        *x = pig_null(r, &cast);
        x->expr = pig_value(r, &cast);
    }
}

PIG_OPERATOR_BODY(pig_run_union)
{
    size_t count = made->statement->input_count;
    struct pig_rows *inputs = pig_scan_inputs(r, made);
    if (made->statement->is_on_schema)
        pair_by_name(r, inputs, count);
    bool pairs = unite_origins(r, inputs, count) || are_alike(inputs, count);
    for (size_t i = 0; !pairs && i < count; i++) {
        struct pig_item rest = pig_as_rest(r, &inputs[i].row);
        inputs[i].row = (struct pig_item){.type = PIG_TUPLE};
        pig_add(r, &inputs[i].row, rest);
    }
    for (size_t k = 0; k < inputs[0].row.count && !flow_failed(r->f); k++)
        pair_field(r, inputs, count, k);
    struct pig_rows rows = {.plan = pig_unite(r, inputs, count)};
    if (!flow_failed(r->f))
        rows.row = pig_map_leaves(r, &inputs[0].row, pig_take_column, rows.plan);
    return rows;
}
