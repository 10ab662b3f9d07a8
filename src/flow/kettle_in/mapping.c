/* Steps that put one value in the place of another. */
#include "flow/kettle_in/steps.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum {
    MOST_RANGES = 1000
};

/* The arguments of an EXPR_CASE so far. */
struct choices {
    struct expr **args;
    size_t count;
};

static void add_choice(struct ktr *r, struct choices *c, struct expr *when, struct expr *then)
{
    *APPEND(r->b, c->args, c->count) = when;
    *APPEND(r->b, c->args, c->count) = then;
}

static struct expr *choose(struct ktr *r, struct choices *c, struct expr *otherwise)
{
    *APPEND(r->b, c->args, c->count) = otherwise;
    return c->count == 1 ? otherwise : expr_form(r->b, EXPR_CASE, c->args, c->count, r->at);
}

static struct expr *constant_like(struct ktr *r, const struct ktr_field *field, const char *text,
                                  const char *pattern)
{
    struct ktr_format format = {ktr_kind(field->value->type),
                                {.pattern = pattern, .is_timestamp = field->mask.is_timestamp}};
    return ktr_constant(r, text, &format);
}

/* Of two entries for one value, the later counts. */
static void add_entries(struct ktr *r, struct choices *c, struct expr *key,
                        const struct ktr_field *target)
{
    struct map places = {0};
    XML_EACH(x, xml_child(r->xml, "fields"), "field") {
        const char *source = ktr_text(x, "source_value");
        struct expr *result = constant_like(r, target, ktr_text(x, "target_value"), NULL);
        size_t *place =
            map_add(&places, slice_of(binder_format(r->b, "=%s", source)), sizeof *place);
        if (*place > 0 && !*source)
            ktr_refuse(r, "maps the empty value twice");
        if (*place > 0 && *place < c->count) {
            c->args[*place] = result;
        } else if (*source && !ktr_stopped(r)) {
            struct expr *text = ktr_string(r, source);
            add_choice(r, c,
                       expr_function(r->b, "=", EXPRS(expr_copy(r->b, key, r->at), text), r->at),
                       result);
            *place = c->count - 1;
        } else {
            add_choice(r, c, KTR_SQL(r, "nullif($1, '') IS NULL", key), result);
            *place = c->count - 1;
        }
    }
    map_free(&places);
}

static const struct ktr_outlet *read_mapper(struct ktr *r, struct ktr_rows *rows)
{
    struct ktr_field *source = ktr_find(r, rows, ktr_text(r->xml, "field_to_use"));
    const char *name = ktr_text(r->xml, "target_field"),
               *fallback = ktr_text(r->xml, "non_match_default");
    struct ktr_field added = ktr_field_of(name, expr_null(r->b, declared_plain(TYPE_TEXT), r->at));
    struct ktr_field *target = *name ? &added : source;

    struct choices c = {0};
    struct expr *key = ktr_plain_text(r, source);
    add_entries(r, &c, key, target);
    if (*fallback)
        add_choice(r, &c, KTR_SQL(r, "$1 <> ''", key), constant_like(r, target, fallback, NULL));
    bool never_empty = target->never_empty;
    ktr_assign(target, choose(r, &c, ktr_value(r, target)));
    target->never_empty = never_empty;
    if (*name)
        ktr_add(r, &rows->fields, added);
    return NULL;
}

/* A replacement is written as the field itself is, unless it has a mask of its own. */
static struct ktr_format replacement_format(const struct ktr_field *field, const char *pattern)
{
    struct ktr_format format = {ktr_kind(field->value->type), field->mask};
    if (*pattern)
        format.mask.pattern = pattern;
    return format;
}

static struct expr *replacement(struct ktr *r, const struct ktr_field *field, const struct xml *x,
                                const char *text)
{
    struct ktr_format format = replacement_format(field, ktr_expanded(r, x, "mask"));
    return ktr_flag(x, "set_empty_string") && field->value->type == TYPE_TEXT
               ? ktr_string(r, "")
               : ktr_constant(r, text, &format);
}

static void replace_null(struct ktr *r, struct ktr_field *field, struct expr *with)
{
    struct ktr_field other = ktr_field_of("", with);
    ktr_assign(field, expr_form(r->b, EXPR_COALESCE, EXPRS(ktr_filled(r, field), with), r->at));
    field->never_null = other.never_null;
    field->never_empty = other.never_empty;
}

static void replace_as_listed(struct ktr *r, struct ktr_field *field, const struct xml *x)
{
    replace_null(r, field, replacement(r, field, x, ktr_expanded(r, x, "value")));
}

static const struct xml *entry_for_type(struct ktr *r, const struct ktr_field *field)
{
    const struct xml *found = NULL;
    XML_EACH(x, xml_child(r->xml, "valuetypes"), "valuetype")
        if (strcasecmp(ktr_text(x, "name"), ktr_type_name(field->value->type, &field->mask)) == 0)
            found = x;
    return found;
}

/* One text serves all fields, and Kettle converts it for one only when that is null. */
static void replace_as_all(struct ktr *r, struct ktr_field *field)
{
    bool is_time = ktr_kind(field->value->type) == TYPE_TIMESTAMP;
    if (ktr_flag(r->xml, "setEmptyStringAll") && !is_time) {
        if (field->value->type == TYPE_TEXT)
            replace_null(r, field, ktr_string(r, ""));
        return;
    }
    const char *text = ktr_expanded(r, r->xml, "replaceAllByValue");
    struct ktr_format format =
        replacement_format(field, is_time ? ktr_expanded(r, r->xml, "replaceAllMask") : "");
    struct value v;
    struct error err;
    if (!*text || (field->never_null && field->never_empty))
        return;
    if (mask_parse(&format.mask, slice_of(text), ktr_held_as(&format), binder_arena(r->b), &v,
                   &err))
        replace_null(r, field, ktr_constant(r, text, &format));
    else
        ktr_remark(r,
                   "leaves nulls in the fields that cannot hold '%.40s', where Kettle would stop",
                   text);
}

static const struct ktr_outlet *read_if_null(struct ktr *r, struct ktr_rows *rows)
{
    ktr_ignore(r->xml, "replaceAllByValue replaceAllMask setEmptyStringAll selectValuesType "
                       "valuetypes fields");
    if (ktr_flag(r->xml, "selectFields")) {
        XML_EACH(x, xml_child(r->xml, "fields"), "field") {
            ktr_operand(r, rows, ktr_text(x, "name"));
            replace_as_listed(r, ktr_find(r, rows, ktr_text(x, "name")), x);
        }
        return NULL;
    }
    for (size_t i = 0; i < rows->fields.count; i++) {
        struct ktr_field *field = &rows->fields.list[i];
        const struct xml *entry = entry_for_type(r, field);
        if (!ktr_flag(r->xml, "selectValuesType"))
            replace_as_all(r, field);
        else if (entry)
            replace_as_listed(r, field, entry);
    }
    return NULL;
}

static const struct ktr_outlet *read_null_if(struct ktr *r, struct ktr_rows *rows)
{
    XML_EACH(x, xml_child(r->xml, "fields"), "field") {
        ktr_operand(r, rows, ktr_text(x, "name"));
        struct ktr_field *field = ktr_find(r, rows, ktr_text(x, "name"));
        struct expr *odd = constant_like(r, field, ktr_text(x, "value"), field->mask.pattern);
        bool never_empty = field->never_empty;
        const char *sql = field->ignores_case && odd->type == TYPE_TEXT
                              ? "CASE WHEN lower($1) <> lower($2) THEN $1 END"
                              : "nullif($1, $2)";
        ktr_assign(field, value_is_null(odd->constant) ? ktr_filled(r, field)
                                                       : KTR_SQL(r, sql, field->value, odd));
        field->never_empty |= never_empty;
    }
    return NULL;
}

static const struct ktr_outlet *read_set_constant(struct ktr *r, struct ktr_rows *rows)
{
    bool expands = ktr_flag(r->xml, "usevar");
    XML_EACH(x, xml_child(r->xml, "fields"), "field") {
        struct ktr_field *field = ktr_find(r, rows, ktr_text(x, "name"));
        const char *text = ktr_text(x, "value");
        ktr_assign(field, replacement(r, field, x, expands ? ktr_expand(r, text) : text));
    }
    return NULL;
}

static const struct ktr_outlet *read_set_field(struct ktr *r, struct ktr_rows *rows)
{
    XML_EACH(x, xml_child(r->xml, "fields"), "field") {
        struct ktr_field *field = ktr_find(r, rows, ktr_expanded(r, x, "name")),
                         other = *ktr_find(r, rows, ktr_expanded(r, x, "replaceby"));
        if (ktr_kind(field->value->type) != ktr_kind(other.value->type))
            ktr_refuse(r, "sets '%s' to '%s', which is of another type", field->name, other.name);
        other.name = field->name;
        other.mask = field->mask;
        other.ignores_case = field->ignores_case;
        *field = other;
    }
    return NULL;
}

/* A rule of a NumberRange: from `low`, and below `high`. */
struct range {
    double low, high;
    const char *value;
};

/* Spoon writes the greatest double for a bound that is left open. */
static double bound_of(struct ktr *r, const struct xml *x, const char *name, double open)
{
    const char *text = ktr_text(x, name);
    char *end = NULL;
    double bound = *text ? strtod(text, &end) : open;
    if ((end && *end) || isnan(bound))
        ktr_refuse(r, "has the bound '%.40s', which is no number", text);
    return MAX(-DBL_MAX, MIN(bound, DBL_MAX));
}

static struct expr *within(struct ktr *r, struct expr *number, double low, double high)
{
    struct expr *all = NULL;
    for (size_t i = 0; i < 2; i++) {
        struct value bound = {.type = TYPE_FLOAT, .real = i == 0 ? low : high};
        if (bound.real != (i == 0 ? -DBL_MAX : DBL_MAX))
            all = ktr_connect(r, EXPR_AND, all,
                              KTR_SQL(r, i == 0 ? "$1 >= $2" : "$1 < $2", number,
                                      expr_constant(r->b, bound, r->at)));
    }
    return all ? all : KTR_SQL(r, "$1 IS NOT NULL", number);
}

/* A number gets the values of all the ranges that it is in, with commas between them. Adds the
 * choice for those from `low` up to the next bound, and gives that bound. */
static double add_stretch(struct ktr *r, struct choices *c, struct expr *number,
                          const struct range *ranges, size_t count, double low)
{
    double high = DBL_MAX;
    struct buf values = {0};
    for (const struct range *x = ranges; x < ranges + count; x++) {
        if (x->high <= low)
            continue;
        high = MIN(high, x->low > low ? x->low : x->high);
        if (x->low <= low)
            buf_format(&values, "%s%s", values.size > 0 ? "," : "", x->value);
    }
    if (values.size > 0)
        add_choice(r, c, within(r, number, low, high), ktr_string(r, buf_string(&values)));
    buf_free(&values);
    return high;
}

static const struct ktr_outlet *read_ranges(struct ktr *r, struct ktr_rows *rows)
{
    static const struct ktr_format text = {.type = TYPE_TEXT};
    struct ktr_field input = ktr_operand(r, rows, ktr_text(r->xml, "inputField"));
    struct expr *number = ktr_convert(r, &input, TYPE_FLOAT);
    struct range *ranges = NULL;
    size_t count = 0;
    XML_EACH(x, xml_child(r->xml, "rules"), "rule") {
        struct range range = {bound_of(r, x, "lower_bound", -DBL_MAX),
                              bound_of(r, x, "upper_bound", DBL_MAX), ktr_text(x, "value")};
        if (*range.value)
            *APPEND(r->b, ranges, count) = range;
    }
    if (count > MOST_RANGES)
        ktr_refuse(r, "has more than %d ranges; look them up in a table", MOST_RANGES);
    struct choices c = {0};
    for (double low = -DBL_MAX; low < DBL_MAX && !ktr_stopped(r);)
        low = add_stretch(r, &c, number, ranges, count, low);
    struct expr *otherwise = ktr_constant(r, ktr_text(r->xml, "fallBackValue"), &text);
    struct ktr_field field =
        ktr_field_of(ktr_text(r->xml, "outputField"), choose(r, &c, otherwise));
    field.never_empty = true;
    ktr_add(r, &rows->fields, field);
    return NULL;
}

const struct ktr_step ktr_mapping_steps[] = {
    {"ValueMapper", read_mapper, KTR_ROW_BY_ROW},
    {"IfNull", read_if_null, KTR_ROW_BY_ROW},
    {"NullIf", read_null_if, KTR_ROW_BY_ROW},
    {"SetValueConstant", read_set_constant, KTR_ROW_BY_ROW},
    {"SetValueField", read_set_field, KTR_ROW_BY_ROW},
    {"NumberRange", read_ranges, KTR_ROW_BY_ROW},
    {0},
};
