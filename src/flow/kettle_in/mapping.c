/* Steps that put one value in the place of another. */
#include "flow/kettle_in/steps.h"

#include <strings.h>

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

static struct expr *replacement(struct ktr *r, const struct ktr_field *field, const struct xml *x,
                                const char *text)
{
    const char *pattern = ktr_text(x, "mask");
    return ktr_flag(x, "set_empty_string") && field->value->type == TYPE_TEXT
               ? ktr_string(r, "")
               : constant_like(r, field, text, pattern);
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
        if (ktr_flag(r->xml, "selectValuesType")) {
            if (entry)
                replace_as_listed(r, field, entry);
        } else if (ktr_flag(r->xml, "setEmptyStringAll")) {
            if (field->value->type == TYPE_TEXT)
                replace_null(r, field, ktr_string(r, ""));
        } else {
            replace_null(r, field,
                         constant_like(r, field, ktr_expanded(r, r->xml, "replaceAllByValue"),
                                       ktr_text(r->xml, "replaceAllMask")));
        }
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
        ktr_assign(field, value_is_null(odd->constant)
                              ? ktr_filled(r, field)
                              : KTR_SQL(r, "nullif($1, $2)", field->value, odd));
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

/* Spoon writes the greatest double for a bound that is left open. */
static struct expr *within(struct ktr *r, struct expr *so_far, const char *sql, struct expr *number,
                           const char *bound)
{
    if (!*bound || strstr(bound, "1.7976931348623157E308"))
        return so_far;
    struct expr *limit = ktr_constant(r, bound, &(struct ktr_format){.type = TYPE_FLOAT});
    return ktr_connect(r, EXPR_AND, so_far, KTR_SQL(r, sql, number, limit));
}

static const struct ktr_outlet *read_ranges(struct ktr *r, struct ktr_rows *rows)
{
    static const struct ktr_format text = {.type = TYPE_TEXT};
    struct expr *number =
        ktr_convert(r, ktr_find(r, rows, ktr_text(r->xml, "inputField")), TYPE_FLOAT);
    struct choices c = {0};
    XML_EACH(x, xml_child(r->xml, "rules"), "rule") {
        struct expr *when = within(r, NULL, "$1 >= $2", number, ktr_text(x, "lower_bound"));
        when = within(r, when, "$1 < $2", number, ktr_text(x, "upper_bound"));
        add_choice(r, &c, when ? when : KTR_SQL(r, "$1 IS NOT NULL", number),
                   ktr_constant(r, ktr_text(x, "value"), &text));
    }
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
