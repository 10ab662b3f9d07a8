/* Calls of functions, by the dictionary's rules. The rule for a function of a bag is named as in
 * "bag SUM(whole)": its first argument is the first field of the bag's tuples. */
#include "flow/pig_in/reader.h"

#include "flow/dictionary.h"

enum {
    MOST_GUESSES = 4 /* arguments whose types are tried in all combinations */
};

/* The types that an untyped argument may be taken as, in Pig's order of preference. */
static const enum pig_type guesses[] = {PIG_CHARARRAY, PIG_DOUBLE, PIG_INT, PIG_DATETIME};

static bool is_untyped(const struct pig_item *x)
{
    return x->type == PIG_BYTEARRAY || x->type == PIG_NULL;
}

/* Each guess is a digit of `choice`. */
static enum pig_type next_guess(size_t *choice)
{
    enum pig_type type = guesses[*choice % COUNT_OF(guesses)];
    *choice /= COUNT_OF(guesses);
    return type;
}

/* NULL if no rule fits them. */
static struct expr **fit(struct pig_reader *r, const char *name, const struct pig_item *args)
{
    struct expr **values = binder_new(r->b, args->count + 1, sizeof(struct expr *));
    size_t choices = 1;
    for (size_t i = 0, untyped = 0; i < args->count; i++) {
        if (!is_untyped(&args->members[i]))
            values[i] = pig_value(r, &args->members[i]);
        else if (untyped++ < MOST_GUESSES)
            choices *= COUNT_OF(guesses);
    }
    for (size_t choice = 0; choice < choices && !flow_failed(r->f); choice++) {
        for (size_t i = 0, digits = choice; i < args->count; i++)
            if (is_untyped(&args->members[i]))
                values[i] = expr_null(r->b, pig_declared(next_guess(&digits)), r->at);
        if (!dictionary_find(r->f->dictionary, "pig", RULE_READ, name, values, args->count))
            continue;
        for (size_t i = 0, digits = choice; i < args->count; i++)
            if (is_untyped(&args->members[i]))
                values[i] = pig_value_as(r, &args->members[i], next_guess(&digits));
        return values;
    }
    return NULL;
}

static void decline_call(struct pig_reader *r, const char *name, const struct pig_item *args,
                         const char *why)
{
    struct buf types = {0};
    for (size_t i = 0; i < args->count; i++)
        buf_format(&types, "%s%s", i > 0 ? ", " : "", pig_type_name(args->members[i].type));
    pig_decline(r, binder_format(r->b, "the function %s(%s)", name, buf_string(&types)), "%s",
                why ? why : "the dictionary has no rule for it; add one with --dictionary");
    buf_free(&types);
}

static struct pig_item result_of(struct pig_reader *r, struct expr *x)
{
    if (x->type == TYPE_DATE || x->type == TYPE_TIMESTAMPTZ)
        x = expr_cast(r->b, x, pig_declared(PIG_DATETIME), r->at);
    if (x->type == TYPE_TIME || x->type == TYPE_INTERVAL)
        x = expr_cast(r->b, x, pig_declared(PIG_CHARARRAY), r->at);
    return pig_item_of(x);
}

/* `open` is the bag whose rows the first argument is over, or NULL. */
static struct pig_item follow(struct pig_reader *r, const char *name, const struct pig_item *args,
                              struct pig_item *open)
{
    const char *key = open ? binder_format(r->b, "bag %s", name) : name;
    struct expr **values = fit(r, key, args);
    const struct dictionary_rule *rule =
        values ? dictionary_find(r->f->dictionary, "pig", RULE_READ, key, values, args->count)
               : NULL;
    if (!rule || !rule->template) {
        decline_call(r, name, args, rule ? rule->note : NULL);
        return pig_null(r, &(struct pig_item){.type = PIG_NULL});
    }
    if (rule->note)
        flow_remark(r->f, r->at, "%s", rule->note);
    return result_of(r, open ? pig_bag_summarize(r, open, rule->template, values, args->count)
                             : pig_sql(r, rule->template, values, args->count));
}

/* MIN and MAX take an untyped field as a double, though they have rules for text. */
static struct pig_item first_field(struct pig_reader *r, const char *name,
                                   const struct pig_item *open)
{
    struct pig_item row = pig_bag_row(open);
    if (strcmp(name, "COUNT_STAR") == 0 || strcmp(name, "SIZE") == 0 ||
        strcmp(name, "IsEmpty") == 0)
        return pig_item_of(expr_integer(r->b, 1, r->at));
    struct pig_item x = pig_field_at(r, &row, 0);
    if (x.type == PIG_BYTEARRAY && (strcmp(name, "MIN") == 0 || strcmp(name, "MAX") == 0))
        return pig_cast_to(r, &x, &(struct pig_item){.type = PIG_DOUBLE});
    return x;
}

struct pig_item pig_call_rule(struct pig_reader *r, const char *name, const struct pig_item *args)
{
    bool is_summary =
        dictionary_knows(r->f->dictionary, "pig", RULE_READ, binder_format(r->b, "bag %s", name));
    if (!is_summary || args->count == 0)
        return follow(r, name, args, NULL);
    if (args->members[0].type != PIG_BAG) {
        if (args->members[0].type != PIG_BYTEARRAY &&
            !dictionary_knows(r->f->dictionary, "pig", RULE_READ, name))
            refuse(r->b, r->at, "%s takes a bag, not %s; GROUP the rows first", name,
                   pig_type_name(args->members[0].type));
        return follow(r, name, args, NULL);
    }
    struct pig_item open = pig_bag_open(r, &args->members[0]), inner = {.type = PIG_TUPLE};
    pig_add(r, &inner, first_field(r, name, &open));
    for (size_t i = 1; i < args->count; i++)
        pig_add(r, &inner, pig_item_for_each_row(r, open.bag->group, &args->members[i]));
    return follow(r, name, &inner, &open);
}

struct pig_item pig_invoke(struct pig_reader *r, const char *name, const struct pig_item *args)
{
    const struct pig_statement *defined = pig_definition(r, name);
    struct pig_item all = {.type = PIG_TUPLE}, result = {0};
    pig_add_all(r, &all, args, NULL);
    if (defined && defined->function.name) {
        name = defined->function.name;
        for (size_t i = 0; i < defined->function.args.count; i++)
            pig_add(r, &all, pig_item_of(expr_text(r->b, defined->function.args.list[i], r->at)));
    }
    name = pig_builtin_name(name);
    if (pig_call_builtin(r, name, &all, &result))
        return result;
    if (pig_is_open(&all))
        pig_decline(r, binder_format(r->b, "the function %s", name),
                    "its arguments are not known without a schema; give one with AS");
    return pig_call_rule(r, name, &all);
}

static const struct value *constant_of(struct pig_reader *r, const struct pig_item *x,
                                       enum type type, const char *function)
{
    if (x->expr && x->expr->kind == EXPR_CONSTANT && x->expr->constant.type == type)
        return &x->expr->constant;
    pig_decline(r, binder_format(r->b, "this use of %s", function), "it needs a constant %s",
                type == TYPE_TEXT ? "in quotes" : "whole number");
    return NULL;
}

const char *pig_constant_text(struct pig_reader *r, const struct pig_item *x, const char *function)
{
    const struct value *v = constant_of(r, x, TYPE_TEXT, function);
    return v ? arena_copy(binder_arena(r->b), value_bytes(*v)) : "";
}

int64_t pig_constant_count(struct pig_reader *r, const struct pig_item *x, const char *function)
{
    const struct value *v = constant_of(r, x, TYPE_INTEGER, function);
    return v ? v->integer : 0;
}
