/* Casts, written and implied. Those of single values are the dictionary's rules "int(text)" and so
 * on. */
#include "flow/pig_in/reader.h"

#include "flow/dictionary.h"
#include "flow/files/pig.h"

static bool is_nested(enum pig_type type)
{
    return type >= PIG_TUPLE && type <= PIG_REST;
}

static bool is_text(enum pig_type type)
{
    return type == PIG_BYTEARRAY || type == PIG_CHARARRAY;
}

static bool is_null_constant(const struct expr *x)
{
    return x && x->kind == EXPR_CONSTANT && value_is_null(x->constant);
}

static struct expr *convert(struct pig_reader *r, struct expr *x, enum pig_type to)
{
    struct declared_type type = pig_declared(to);
    if (x->kind == EXPR_CONSTANT && x->type == TYPE_TEXT && to != PIG_BIGINTEGER) {
        struct value v = pig_text_parse(value_bytes(x->constant), type, NULL, binder_arena(r->b));
        return value_is_null(v) ? expr_null(r->b, type, r->at)
                                : expr_cast(r->b, expr_constant(r->b, v, r->at), type, r->at);
    }
    const char *name = pig_type_name(is_text(to) ? PIG_CHARARRAY : to);
    const char *template = dictionary_template(r->f, "pig", RULE_READ, name, &x, 1, r->at);
    return template ? pig_sql(r, template, &x, 1) : x;
}

static struct pig_item cast_single(struct pig_reader *r, const struct pig_item *x, enum pig_type to)
{
    pig_note_use(r, x, to == PIG_CHARARRAY ? PIG_BYTEARRAY : to);
    struct pig_item result = {.name = x->name, .type = to, .expr = expr_copy(r->b, x->expr, r->at)};
    /* An untyped field may have been read as that type. */
    bool is_done =
        is_text(to) ? is_text(x->type) : x->type == PIG_BYTEARRAY && x->expr->type != TYPE_TEXT;
    if (!is_done)
        result.expr = convert(r, result.expr, to);
    return result;
}

static bool is_alike(struct pig_reader *r, const struct pig_item *x, const struct pig_item *to)
{
    if (to->type == PIG_BYTEARRAY || (is_text(x->type) && is_text(to->type)))
        return true;
    bool ok = x->type == to->type && (to->count == 0 || to->count == x->count) &&
              pig_spend(r, to->count) && binder_descend(r->b);
    if (!ok)
        return false;
    for (size_t i = 0; ok && i < to->count; i++)
        ok = is_alike(r, &x->members[i], &to->members[i]);
    binder_ascend(r->b);
    return ok;
}

static struct pig_item cast_bag(struct pig_reader *r, const struct pig_item *x,
                                const struct pig_item *to)
{
    if (x->tuples) {
        struct pig_item bag = *x;
        bag.tuples = binder_new(r->b, x->tuple_count, sizeof *bag.tuples);
        for (size_t i = 0; i < x->tuple_count; i++)
            bag.tuples[i] = pig_apply_schema(r, &x->tuples[i], to);
        bag.members = bag.tuples[0].members;
        bag.count = bag.tuples[0].count;
        return bag;
    }
    struct pig_item open = pig_bag_open(r, x), row = pig_bag_row(&open);
    row = pig_apply_schema(r, &row, to);
    pig_bag_project(r, &open, &row);
    return open;
}

static struct pig_item cast_nested(struct pig_reader *r, const struct pig_item *x,
                                   const struct pig_item *to)
{
    if (to->count == 0)
        return *x;
    if (x->expr && is_alike(r, x, to)) {
        struct pig_item renamed = *x;
        renamed.members = NULL;
        renamed.count = 0;
        for (size_t i = 0; i < to->count; i++) {
            struct pig_item member = to->members[i].is_typed ? to->members[i] : x->members[i];
            member.name = to->members[i].name ? to->members[i].name : x->members[i].name;
            pig_add(r, &renamed, member);
        }
        return renamed;
    }
    if (to->type == PIG_BAG)
        return cast_bag(r, x, to);
    if (to->type == PIG_MAP)
        pig_decline(r, "the cast of a map", "cast each value after # instead");
    struct pig_item split = pig_split(r, x);
    return pig_apply_schema(r, &split, to);
}

struct pig_item pig_cast_to(struct pig_reader *r, const struct pig_item *x,
                            const struct pig_item *to)
{
    struct pig_item result = pig_null(r, to);
    result.name = x->name;
    if (x->type == PIG_NULL || (x->type != to->type && is_null_constant(x->expr)) ||
        !binder_descend(r->b))
        return result;
    if (x->type == to->type)
        result = is_nested(x->type) ? cast_nested(r, x, to) : *x;
    else if (!is_nested(x->type) && !is_nested(to->type))
        result = cast_single(r, x, to->type);
    else if (x->type == PIG_BYTEARRAY || to->type == PIG_BYTEARRAY)
        pig_decline(r, binder_format(r->b, "the untyped %s", pig_type_name(MAX(x->type, to->type))),
                    "its type must be known from the start; give it after AS");
    else
        refuse(r->b, r->at, "Pig cannot cast %s to %s", pig_type_name(x->type),
               pig_type_name(to->type));
    binder_ascend(r->b);
    return result;
}

struct expr *pig_value_as(struct pig_reader *r, const struct pig_item *x, enum pig_type type)
{
    if (x->type == type)
        return pig_value(r, x);
    struct pig_item cast = pig_cast_to(r, x, &(struct pig_item){.type = type});
    return cast.expr;
}

bool pig_have_common(const struct pig_item *x, const struct pig_item *y)
{
    return x->type == y->type || (pig_is_number(x->type) && pig_is_number(y->type)) ||
           MIN(x->type, y->type) == PIG_BYTEARRAY || MAX(x->type, y->type) == PIG_NULL;
}

struct pig_item pig_common(struct pig_reader *r, const struct pig_item *x, const struct pig_item *y)
{
    if (!pig_have_common(x, y))
        refuse(r->b, r->at, "%s and %s do not go together; cast one of them",
               pig_type_name(x->type), pig_type_name(y->type));
    bool takes_y = x->type == PIG_NULL || (y->type != PIG_NULL && y->type > x->type) ||
                   (x->type == y->type && x->count == 0);
    const struct pig_item *wider = takes_y ? y : x;
    struct pig_item common = {.name = x->name, .type = wider->type, .is_typed = true};
    if (!binder_descend(r->b))
        return common;
    bool pairs = x->type == y->type && x->count == y->count;
    for (size_t i = 0; i < wider->count; i++) {
        const struct pig_item *member = &wider->members[i];
        pig_add(r, &common, pig_common(r, member, pairs ? &y->members[i] : member));
    }
    binder_ascend(r->b);
    return common;
}
