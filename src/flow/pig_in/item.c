/* Items: their types, their values and their parts. */
#include "flow/pig_in/reader.h"

struct declared_type pig_declared(enum pig_type type)
{
    static const enum type types[] = {
        [PIG_BYTEARRAY] = TYPE_TEXT,     [PIG_BOOLEAN] = TYPE_BOOLEAN,
        [PIG_INT] = TYPE_INTEGER,        [PIG_LONG] = TYPE_INTEGER,
        [PIG_FLOAT] = TYPE_FLOAT,        [PIG_DOUBLE] = TYPE_FLOAT,
        [PIG_BIGINTEGER] = TYPE_NUMERIC, [PIG_BIGDECIMAL] = TYPE_NUMERIC,
        [PIG_CHARARRAY] = TYPE_TEXT,     [PIG_DATETIME] = TYPE_TIMESTAMP,
        [PIG_TUPLE] = TYPE_JSON,         [PIG_BAG] = TYPE_JSON,
        [PIG_MAP] = TYPE_JSON,           [PIG_REST] = TYPE_JSON,
        [PIG_NULL] = TYPE_TEXT};
    struct declared_type declared = declared_plain(types[type]);
    if (type == PIG_INT || type == PIG_FLOAT)
        declared.width = 4;
    return declared;
}

struct pig_item pig_item_of(struct expr *x)
{
    static const enum pig_type types[TYPE_JSON + 1] = {
        [TYPE_ANY] = PIG_NULL,           [TYPE_BOOLEAN] = PIG_BOOLEAN, [TYPE_INTEGER] = PIG_LONG,
        [TYPE_NUMERIC] = PIG_BIGDECIMAL, [TYPE_FLOAT] = PIG_DOUBLE,    [TYPE_TEXT] = PIG_CHARARRAY,
        [TYPE_TIMESTAMP] = PIG_DATETIME, [TYPE_JSON] = PIG_TUPLE};
    struct pig_item item = {.type = types[x->type], .expr = x};
    if ((item.type == PIG_LONG || item.type == PIG_DOUBLE) && expr_declared(x).width < 8)
        item.type = item.type == PIG_LONG ? PIG_INT : PIG_FLOAT;
    return item;
}

struct pig_item pig_null(struct pig_reader *r, const struct pig_item *like)
{
    return (struct pig_item){.name = like->name,
                             .type = like->type,
                             .members = like->members,
                             .count = like->count,
                             .expr = expr_null(r->b, pig_declared(like->type), r->at)};
}

void pig_add(struct pig_reader *r, struct pig_item *tuple, struct pig_item member)
{
    pig_spend(r, 1);
    *APPEND(r->b, tuple->members, tuple->count) = member;
}

struct expr *pig_sql(struct pig_reader *r, const char *template, struct expr *const *args,
                     size_t count)
{
    if (flow_failed(r->f))
        return expr_null(r->b, pig_declared(PIG_NULL), r->at);
    return expr_template(r->b, template, args, count, NULL, r->at);
}

struct pig_origin *pig_origin_of(struct pig_origin *origin)
{
    while (origin && origin->same)
        origin = origin->same;
    return origin;
}

void pig_note_use(struct pig_reader *r, const struct pig_item *x, enum pig_type type)
{
    struct pig_origin *origin = r->is_survey ? pig_origin_of(x->origin) : NULL;
    if (origin && x->type == PIG_REST) {
        origin->needs_rest = true;
    } else if (origin) {
        while (origin->width <= x->position)
            *APPEND(r->b, origin->uses, origin->width) = 0;
        origin->uses[x->position] |= type == PIG_NULL ? 0 : 1U << type;
    }
}

static struct expr *array_of(struct pig_reader *r, const struct pig_item *items, size_t count)
{
    struct expr **args = binder_new(r->b, count + 1, sizeof(struct expr *)), *whole = NULL;
    for (size_t i = 0; i < count || !whole;) {
        struct expr *next = NULL;
        size_t taken = 0;
        while (i < count && items[i].type != PIG_REST && taken < MOST_ARGUMENTS)
            args[taken++] = pig_value(r, &items[i++]);
        if (taken == 0 && i < count)
            next = pig_value(r, &items[i++]);
        else
            next = expr_function(r->b, "jsonb_build_array", args, taken, r->at);
        whole = whole ? expr_function(r->b, "||", EXPRS(whole, next), r->at) : next;
    }
    return whole;
}

struct expr *pig_value(struct pig_reader *r, const struct pig_item *x)
{
    if (!binder_descend(r->b))
        return expr_null(r->b, pig_declared(x->type), r->at);
    pig_note_use(r, x, PIG_BYTEARRAY);
    struct expr *value = x->expr              ? expr_copy(r->b, x->expr, r->at)
                         : x->bag             ? pig_bag_json(r, x)
                         : x->type == PIG_BAG ? array_of(r, x->tuples, x->tuple_count)
                                              : array_of(r, x->members, x->count);
    binder_ascend(r->b);
    return value;
}

struct pig_item pig_packed(struct pig_reader *r, const struct pig_item *x)
{
    if (x->expr)
        return *x;
    struct pig_item packed = pig_null(r, x);
    packed.expr = pig_value(r, x);
    return packed;
}

struct pig_item pig_map_leaves(struct pig_reader *r, const struct pig_item *x, pig_change *change,
                               void *context)
{
    if (!pig_is_split(x))
        return change(r, *x, context);
    struct pig_item twin = {.name = x->name, .type = PIG_TUPLE};
    if (!binder_descend(r->b))
        return twin;
    for (size_t i = 0; i < x->count; i++)
        pig_add(r, &twin, pig_map_leaves(r, &x->members[i], change, context));
    binder_ascend(r->b);
    return twin;
}

struct pig_item pig_pack_leaf(struct pig_reader *r, struct pig_item x, void *context)
{
    (void)context;
    return pig_packed(r, &x);
}

struct pig_item pig_take_column(struct pig_reader *r, struct pig_item x, void *plan)
{
    x.expr = expr_column(r->b, ((const struct plan *)plan)->columns[x.column], r->at);
    return x;
}

static struct pig_item collect(struct pig_reader *r, struct pig_item x, void *context)
{
    pig_add(r, context, x);
    return x;
}

struct pig_item pig_leaves(struct pig_reader *r, const struct pig_item *x)
{
    struct pig_item leaves = {.type = PIG_TUPLE};
    pig_map_leaves(r, x, collect, &leaves);
    return leaves;
}

static void add_shape(struct pig_reader *r, struct buf *out, const struct pig_item *x)
{
    static const char *const brackets[][2] = {{"(", ")"}, {"{(", ")}"}, {"[", "]"}};
    buf_add(out, slice_of(pig_type_name(x->type == PIG_NULL ? PIG_BYTEARRAY : x->type)));
    if (x->type < PIG_TUPLE || x->type > PIG_MAP || !pig_spend(r, x->count) ||
        !binder_descend(r->b))
        return;
    buf_add(out, slice_of(brackets[x->type - PIG_TUPLE][0]));
    for (size_t i = 0; i < x->count && x->members[i].type != PIG_REST; i++) {
        const char *name = x->members[i].name, *colon = name ? strrchr(name, ':') : NULL;
        buf_format(out, "%s", i > 0 ? "," : "");
        if (x->type != PIG_MAP && name)
            buf_format(out, "%s:", colon ? colon + 1 : name);
        else if (x->type != PIG_MAP)
            buf_format(out, "f%zu:", i);
        add_shape(r, out, &x->members[i]);
    }
    buf_add(out, slice_of(brackets[x->type - PIG_TUPLE][1]));
    binder_ascend(r->b);
}

const char *pig_shape(struct pig_reader *r, const struct pig_item *x)
{
    struct buf out = {0};
    add_shape(r, &out, x);
    const char *shape = arena_copy(binder_arena(r->b), buf_slice(&out));
    buf_free(&out);
    return shape;
}

struct replacement {
    struct pig_reader *r;
    pig_replacer *replace;
    void *context;
};

static bool replace_in_plan(struct replacement *how, const struct plan *plan);

static bool replace_in_expr(void *context, struct expr *x)
{
    struct replacement *how = context;
    struct expr *other =
        x->kind == EXPR_COLUMN ? how->replace(how->r, x->column, how->context) : NULL;
    if (other) {
        *x = *other;
        return true;
    }
    for (size_t i = 0; i < x->count; i++)
        replace_in_expr(how, x->args[i]);
    return replace_in_plan(how, x->subquery);
}

static bool replace_in_plan(struct replacement *how, const struct plan *plan)
{
    return !plan || (plan_visit_expressions(plan, replace_in_expr, how) &&
                     replace_in_plan(how, plan->left) && replace_in_plan(how, plan->right));
}

struct expr *pig_replace(struct pig_reader *r, struct expr *x, pig_replacer *replace, void *context)
{
    if (x && !flow_failed(r->f))
        replace_in_expr(&(struct replacement){r, replace, context}, x);
    return x;
}
