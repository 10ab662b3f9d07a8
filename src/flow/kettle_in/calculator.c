/* Calculator. What each calculation does is in the dictionary. */
#include "flow/kettle_in/steps.h"

#include "flow/dictionary.h"

enum {
    MOST_OPERANDS = 3
};

static const char *const operand_options[MOST_OPERANDS] = {"field_a", "field_b", "field_c"};

struct expr *ktr_apply_rule(struct ktr *r, const char *name, struct expr *const *args, size_t count,
                            struct plan *grouping)
{
    const struct dictionary_rule *rule =
        dictionary_find(r->flow->dictionary, "kettle", RULE_READ, name, args, count);
    if (rule && rule->template) {
        if (rule->note)
            flow_remark(r->flow, r->at, "%s", rule->note);
        return expr_template(r->b, rule->template, args, count, grouping, r->at);
    }
    const char *types = "";
    for (size_t i = 0; i < count; i++)
        types = binder_format(r->b, "%s%s%s", types, i > 0 ? ", " : "",
                              dictionary_type_word(expr_declared(args[i])));
    ktr_box(r, "it uses %s(%s): %s", name, types,
            rule ? rule->note : "the dictionary has no rule for that; add one with --dictionary");
    return expr_null(r->b, declared_plain(TYPE_TEXT), r->at);
}

/* Kettle has one width for each kind of number. */
static struct expr *widened(struct ktr *r, struct expr *x)
{
    int width = expr_declared(x).width;
    return width > 0 && width < 8 ? expr_cast(r->b, x, declared_plain(x->type), r->at) : x;
}

static bool has_rule(struct ktr *r, const char *name, struct expr *const *args, size_t count)
{
    return dictionary_find(r->flow->dictionary, "kettle", RULE_READ, name, args, count) != NULL;
}

/* Whether a rule takes A with B and C in that type. If so, `args` gets them in it. */
static bool takes_as(struct ktr *r, const char *name, const struct ktr_field *operands,
                     size_t count, enum type type, struct expr **args)
{
    struct expr *stand_ins[MOST_OPERANDS] = {args[0]};
    for (size_t i = 1; i < count; i++)
        stand_ins[i] = expr_null(r->b, declared_plain(type), r->at);
    if (!has_rule(r, name, stand_ins, count))
        return false;
    for (size_t i = 1; i < count; i++)
        args[i] = widened(r, ktr_convert(r, &operands[i], type));
    return true;
}

/* With the fields as they are if a rule takes them; else with B and C in the type of A, as Kettle's
 * arithmetic has it, or as Integers; else with A as text. Spoon keeps the fields that a calculation
 * does not use, so the last may be left out. */
static struct expr *calculate(struct ktr *r, const char *name, const struct ktr_field *operands,
                              size_t given)
{
    struct expr *args[MOST_OPERANDS] = {0};
    for (size_t i = 0; i < given; i++)
        args[i] = widened(r, operands[i].value);
    for (size_t count = given; count > 0; count--)
        if (has_rule(r, name, args, count) ||
            takes_as(r, name, operands, count, args[0]->type, args) ||
            takes_as(r, name, operands, count, TYPE_INTEGER, args))
            return ktr_apply_rule(r, name, args, count, NULL);
    if (has_rule(r, name, EXPRS(ktr_string(r, ""))))
        return ktr_apply_rule(r, name, EXPRS(ktr_plain_text(r, &operands[0])), NULL);
    return ktr_apply_rule(r, name, args, given, NULL);
}

static enum type default_type(const char *name)
{
    if (ktr_is_among(name, "ROUND_1 ROUND_STD_1 CEIL FLOOR ABS"))
        return TYPE_INTEGER;
    return ktr_is_among(name, "ADD ADD3 SUBTRACT MULTIPLY DIVIDE SQUARE SQUARE_ROOT PERCENT_1 "
                              "PERCENT_2 PERCENT_3 COMBINATION_1 COMBINATION_2 ROUND_2 ROUND_STD_2 "
                              "REMAINDER")
               ? TYPE_FLOAT
               : TYPE_ANY;
}

static struct ktr_field computed(struct ktr *r, struct ktr_rows *rows, const struct xml *x,
                                 const char *name)
{
    size_t count = 0;
    /* This may move the fields to other columns, so they are fetched afterwards. */
    for (; count < MOST_OPERANDS && *ktr_text(x, operand_options[count]); count++)
        ktr_operand(r, rows, ktr_text(x, operand_options[count]));
    if (count == 0)
        ktr_refuse(r, "has no field A for '%s'", ktr_text(x, "field_name"));
    struct ktr_field operands[MOST_OPERANDS];
    for (size_t i = 0; i < MAX(count, 1); i++)
        operands[i] = ktr_operand(r, rows, ktr_text(x, operand_options[i]));
    if (ktr_stopped(r) || strcmp(name, "COPY_FIELD") == 0)
        return operands[0];

    struct ktr_field result = ktr_field_of("", calculate(r, name, operands, count));
    if (strcmp(name, "NVL") == 0)
        result.never_null = operands[0].never_null ||
                            (count > 1 && operands[1].never_null && operands[1].never_empty);
    return result;
}

static void add_calculation(struct ktr *r, struct ktr_rows *rows, const struct xml *x)
{
    static const struct ktr_format_names names = {
        "value_type",      "conversion_mask", "decimal_symbol", "grouping_symbol",
        "currency_symbol", "value_length",    "value_precision"};
    const char *name = ktr_text(x, "calc_type");
    struct ktr_format format = ktr_format(r, x, &names);
    ktr_ignore(x, "field_b field_c");
    struct ktr_field field =
        strcmp(name, "CONSTANT") == 0
            ? ktr_field_of("", ktr_constant(r, ktr_text(x, "field_a"), &format))
            : computed(r, rows, x, name);
    field.name = ktr_text(x, "field_name");
    field.mask = format.mask;
    field.ignores_case = false;
    ktr_retype(r, &field, format.type == TYPE_ANY ? default_type(name) : format.type);
    ktr_add(r, &rows->fields, field);
}

static const struct ktr_outlet *read_calculator(struct ktr *r, struct ktr_rows *rows)
{
    ktr_ignore(r->xml, "failIfNoFile");
    size_t next = rows->fields.count;
    XML_EACH(x, r->xml, "calculation")
        if (!ktr_stopped(r))
            add_calculation(r, rows, x);
    if (ktr_stopped(r))
        return NULL;
    XML_EACH(x, r->xml, "calculation") {
        if (ktr_flag(x, "remove"))
            ktr_remove(&rows->fields, &rows->fields.list[next]);
        else
            next++;
    }
    return NULL;
}

const struct ktr_step ktr_calculator_steps[] = {
    {"Calculator", read_calculator, KTR_ROW_BY_ROW},
    {0},
};
