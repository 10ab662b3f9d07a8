/* Kettle's types, constants, and conversions. */
#include "flow/kettle_in/values.h"

#include <strings.h>

enum {
    LONGEST_FIELD = 10000000 /* Kettle's length for text without a limit is just below this */
};

const struct ktr_format_names ktr_usual_names = {"type",     "format", "decimal",  "group",
                                                 "currency", "length", "precision"};

static const struct {
    const char *name;
    enum type type;
} types[] = {
    {"String", TYPE_TEXT},
    {"Integer", TYPE_INTEGER},
    {"Number", TYPE_FLOAT},
    {"BigNumber", TYPE_NUMERIC},
    {"Boolean", TYPE_BOOLEAN},
    {"Date", TYPE_TIMESTAMP},
    {"Timestamp", TYPE_TIMESTAMP},
    {"None", TYPE_ANY},
    {"-", TYPE_ANY},
    {"", TYPE_ANY},
};

/* Those that need no mask. */
static const struct {
    enum type from, to;
    const char *sql;
} conversions[] = {
    {TYPE_INTEGER, TYPE_FLOAT, "$1::float8"},
    {TYPE_INTEGER, TYPE_NUMERIC, "$1::numeric"},
    {TYPE_INTEGER, TYPE_BOOLEAN, "$1 <> 0"},
    {TYPE_INTEGER, TYPE_TIMESTAMP, "timestamp '1970-01-01' + $1 * interval '1 millisecond'"},
    {TYPE_FLOAT, TYPE_INTEGER, "floor($1 + 0.5)::bigint"},
    {TYPE_FLOAT, TYPE_NUMERIC, "$1::numeric"},
    {TYPE_FLOAT, TYPE_BOOLEAN, "abs($1) >= 1"},
    {TYPE_NUMERIC, TYPE_INTEGER, "trunc($1)::bigint"},
    {TYPE_NUMERIC, TYPE_FLOAT, "$1::float8"},
    {TYPE_NUMERIC, TYPE_BOOLEAN, "$1 <> 0"},
    {TYPE_BOOLEAN, TYPE_INTEGER, "(CASE WHEN $1 THEN 1 WHEN NOT $1 THEN 0 END)::bigint"},
    {TYPE_BOOLEAN, TYPE_FLOAT, "(CASE WHEN $1 THEN 1 WHEN NOT $1 THEN 0 END)::float8"},
    {TYPE_BOOLEAN, TYPE_NUMERIC, "(CASE WHEN $1 THEN 1 WHEN NOT $1 THEN 0 END)::numeric"},
    {TYPE_TIMESTAMP, TYPE_INTEGER, "floor(extract(epoch FROM $1) * 1000)::bigint"},
    {TYPE_TIMESTAMP, TYPE_FLOAT, "floor(extract(epoch FROM $1) * 1000)::float8"},
    {TYPE_TIMESTAMP, TYPE_NUMERIC, "floor(extract(epoch FROM $1) * 1000)"},
    {TYPE_TEXT, TYPE_BOOLEAN, "upper(nullif($1, '')) IN ('Y', 'TRUE', 'YES', '1')"},
};

const char *ktr_type_name(enum type type, const struct mask *mask)
{
    if (ktr_kind(type) == TYPE_TIMESTAMP && mask->is_timestamp)
        return "Timestamp";
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].type == ktr_kind(type))
            return types[i].name;
    return type_name(type);
}

static int size_option(struct ktr *r, const struct xml *x, const char *name)
{
    int64_t size = ktr_integer(r, x, name, -1);
    return (int)MAX(-2, MIN(size, LONGEST_FIELD));
}

struct ktr_format ktr_format(struct ktr *r, const struct xml *x,
                             const struct ktr_format_names *names)
{
    const char *name = ktr_text(x, names->type);
    struct ktr_format format = {.mask = {.pattern = ktr_text(x, names->pattern),
                                         .decimal = ktr_text(x, names->decimal),
                                         .group = ktr_text(x, names->group),
                                         .currency = ktr_text(x, names->currency),
                                         .length = size_option(r, x, names->length),
                                         .precision = size_option(r, x, names->precision),
                                         .is_timestamp = strcasecmp(name, "Timestamp") == 0}};
    size_t i = 0;
    while (i < COUNT_OF(types) && strcasecmp(types[i].name, name) != 0)
        i++;
    if (i == COUNT_OF(types))
        ktr_box(r, "it has a field of the type %s, which is not supported; use String", name);
    format.type = i < COUNT_OF(types) ? types[i].type : TYPE_TEXT;
    return format;
}

enum type ktr_held_as(const struct ktr_format *format)
{

    if (format->type == TYPE_TIMESTAMP && !format->mask.is_timestamp &&
        mask_is_daily(format->mask.pattern))
        return TYPE_DATE;
    return format->type == TYPE_ANY ? TYPE_TEXT : format->type;
}

struct value ktr_parse_value(struct ktr *r, const char *text, const struct ktr_format *format)
{
    enum type type = ktr_held_as(format);
    struct value v = VALUE_NULL;
    struct error err;
    if (!*text || ktr_stopped(r))
        return VALUE_NULL;
    if (!mask_check(&format->mask, type, &err))
        ktr_box(r, "%s", err.text);
    else if (!mask_parse(&format->mask, slice_of(text), type, binder_arena(r->b), &v, &err))
        ktr_refuse(r, "has a value that is no %s: %s", ktr_type_name(type, &format->mask),
                   err.text);
    return ktr_stopped(r) ? VALUE_NULL : v;
}

struct expr *ktr_constant(struct ktr *r, const char *text, const struct ktr_format *format)
{
    struct declared_type type = declared_plain(ktr_held_as(format));
    struct value v = ktr_parse_value(r, text, format);
    return value_is_null(v) ? expr_null(r->b, type, r->at)
                            : expr_cast(r->b, expr_constant(r->b, v, r->at), type, r->at);
}

struct expr *ktr_convert(struct ktr *r, const struct ktr_field *field, enum type to)
{
    enum type from = ktr_kind(field->value->type);
    to = ktr_kind(to);
    if (from == to || to == TYPE_ANY)
        return ktr_value(r, field);
    if (field->value->kind == EXPR_CONSTANT && value_is_null(field->value->constant))
        return expr_null(r->b, declared_plain(to), r->at);
    for (size_t i = 0; i < COUNT_OF(conversions); i++)
        if (conversions[i].from == from && conversions[i].to == to)
            return KTR_SQL(r, conversions[i].sql, field->value);

    enum type other = from == TYPE_TEXT ? to : from;
    bool has_mask = other != TYPE_TIME && other != TYPE_INTERVAL && other != TYPE_JSON;
    if (from == TYPE_TEXT && has_mask)
        return ktr_parse_text(r, field, to);
    if (to == TYPE_TEXT && has_mask)
        return ktr_format_text(r, field);
    ktr_box(r, "it converts the %s '%s' to %s, which is not supported",
            ktr_type_name(from, &field->mask), field->name, ktr_type_name(to, &field->mask));
    return expr_null(r->b, declared_plain(to), r->at);
}

struct expr *ktr_plain_text(struct ktr *r, const struct ktr_field *field)
{
    return field->value->type == TYPE_INTEGER ? KTR_SQL(r, "$1::text", field->value)
                                              : ktr_convert(r, field, TYPE_TEXT);
}

void ktr_retype(struct ktr *r, struct ktr_field *field, enum type to)
{
    if (to == TYPE_ANY || ktr_kind(field->value->type) == ktr_kind(to))
        return;
    bool has_value = field->never_null && field->value->type != TYPE_TEXT;
    ktr_assign(field, ktr_convert(r, field, to));
    field->never_null |= has_value;
    field->never_empty = true;
}

/* A date is compared with a date where that changes nothing, as a person would write it. */
static void narrow_to_date(struct ktr *r, struct ktr_field *field, const struct ktr_field *other)
{
    if (other->value->type != TYPE_DATE || field->value->type != TYPE_TIMESTAMP ||
        field->value->kind != EXPR_CONSTANT)
        return;
    const struct expr *is_midnight = KTR_SQL(r, "$1::date = $1", field->value);
    if (is_midnight->kind == EXPR_CONSTANT && is_midnight->constant.integer)
        ktr_assign(field, KTR_SQL(r, "$1::date", field->value));
}

void ktr_align(struct ktr *r, struct ktr_field *left, struct ktr_field *right)
{
    if (left->value->type == TYPE_INTEGER && right->value->type == TYPE_FLOAT)
        ktr_retype(r, left, TYPE_FLOAT);
    ktr_retype(r, right, left->value->type);
    narrow_to_date(r, right, left);
    right->ignores_case = left->ignores_case;
}
