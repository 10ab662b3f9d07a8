/* Arithmetic, comparisons, MATCHES and ?:, with Pig's implied casts and nulls. */
#include "flow/pig_in/reader.h"

/* SQL needs no cast between its integers, nor from those to its decimals. */
static struct pig_item operand(struct pig_reader *r, const struct pig_item *x, enum pig_type type)
{
    bool is_whole = x->type == PIG_INT || x->type == PIG_LONG;
    if (is_whole && (type == PIG_LONG || type >= PIG_BIGINTEGER) && pig_is_number(type))
        return *x;
    return pig_cast_to(r, x, &(struct pig_item){.type = type});
}

static struct pig_item calculate(struct pig_reader *r, const char *symbol, const struct pig_item *x,
                                 const struct pig_item *y)
{
    enum pig_type type = pig_common(r, x, y ? y : x).type;
    if (type == PIG_BYTEARRAY || type == PIG_NULL)
        type = PIG_DOUBLE;
    bool is_whole = type == PIG_INT || type == PIG_LONG || type == PIG_BIGINTEGER;
    if (*symbol == '%' ? !is_whole : !pig_is_number(type))
        refuse(r->b, r->at, "%s takes %snumbers, not %s%s", symbol, *symbol == '%' ? "whole " : "",
               pig_type_name(type), type == PIG_CHARARRAY ? "; join text with CONCAT" : "");
    struct pig_item args = {.type = PIG_TUPLE};
    pig_add(r, &args, operand(r, x, type));
    if (y)
        pig_add(r, &args, operand(r, y, type));
    bool is_big = type == PIG_BIGINTEGER;
    struct pig_item result = pig_call_rule(r, is_big && *symbol == '/' ? "div" : symbol, &args);
    result.type = is_big ? type : result.type;
    return result;
}

static struct expr *compare(struct pig_reader *r, const char *symbol, const struct pig_item *x,
                            const struct pig_item *y)
{
    struct pig_item common = pig_common(r, x, y);
    bool is_equality = strcmp(symbol, "=") == 0 || strcmp(symbol, "<>") == 0;
    if (common.type == PIG_BAG ||
        (!is_equality && (common.type == PIG_TUPLE || common.type == PIG_MAP)))
        refuse(r->b, r->at, "a %s cannot be compared so%s", pig_type_name(common.type),
               common.type == PIG_BAG ? "; flatten it, or give it to a function such as MAX" : "");
    struct pig_item left = operand(r, x, common.type), right = operand(r, y, common.type);
    struct expr *first = pig_value(r, &left);
    return expr_function(r->b, symbol, EXPRS(first, pig_value(r, &right)), r->at);
}

static struct expr *match(struct pig_reader *r, const struct pig_item *x, const struct pig_item *y)
{
    if (x->type != PIG_CHARARRAY && x->type != PIG_BYTEARRAY)
        refuse(r->b, r->at, "MATCHES takes a chararray, not %s", pig_type_name(x->type));
    struct pig_regex regex = pig_regex(r, pig_constant_text(r, y, "MATCHES"));
    const char *pattern = regex.plain ? regex.plain
                          : regex.like
                              ? regex.like
                              : binder_format(r->b, "%s^(?:%s)$", regex.flags, regex.pattern);
    return expr_function(r->b,
                         regex.plain  ? "="
                         : regex.like ? "~~"
                                      : "~",
                         EXPRS(pig_value(r, x), expr_text(r->b, pattern, r->at)), r->at);
}

static struct expr *truth(struct pig_reader *r, bool is_true)
{
    return expr_constant(r->b, value_of(TYPE_BOOLEAN, is_true), r->at);
}

static struct expr *test_null(struct pig_reader *r, const char *test, const struct pig_item *x)
{
    if (!x->expr && !(x->bag && x->bag->is_whole))
        return truth(r, strcmp(test, "is null") != 0);
    return expr_function(r->b, test, EXPRS(pig_value(r, x)), r->at);
}

struct pig_item pig_operate(struct pig_reader *r, const char *symbol, const struct pig_item *x,
                            const struct pig_item *y)
{
    if (strchr("+-*/%", *symbol))
        return calculate(r, symbol, x, y);
    if (!y)
        return pig_item_of(test_null(r, symbol, x));
    return pig_item_of(*symbol == 'm' ? match(r, x, y) : compare(r, symbol, x, y));
}

static bool is_never_null(const struct expr *x)
{
    if (x->kind == EXPR_CONSTANT)
        return !value_is_null(x->constant);
    if (x->kind == EXPR_CALL && strncmp(x->function->name, "is ", strlen("is ")) == 0)
        return true;
    bool holds = x->kind == EXPR_AND || x->kind == EXPR_OR ||
                 (x->kind == EXPR_CALL && strcmp(x->function->name, "not") == 0);
    for (size_t i = 0; holds && i < x->count; i++)
        holds = is_never_null(x->args[i]);
    return holds;
}

/* What alone makes a comparison with a constant null; else the condition itself. */
static struct expr *subject_of(struct expr *condition)
{
    bool is_comparison = condition->kind == EXPR_CALL && condition->count == 2 &&
                         strchr("<=>~", *condition->function->name);
    return is_comparison && is_never_null(condition->args[1]) ? condition->args[0] : condition;
}

/* A null condition gives null, where SQL would go on to the next. Nothing need be said of it if
 * the next is null whenever it is. */
struct pig_item pig_choose(struct pig_reader *r, const struct pig_item *arms)
{
    const struct pig_item *last = &arms->members[arms->count - 1];
    struct pig_item result = *last;
    for (size_t i = 1; i < arms->count; i += 2)
        result = pig_common(r, &result, &arms->members[i]);
    struct expr **args = binder_new(r->b, 2 * arms->count + 1, sizeof(struct expr *));
    struct expr *otherwise = expr_null(r->b, pig_declared(result.type), r->at);
    size_t count = 0;
    for (const struct pig_item *arm = arms->members; arm < last; arm += 2) {
        struct pig_item value = pig_cast_to(r, arm + 1, &result);
        struct expr *subject = subject_of(arm->expr);
        args[count++] = pig_value(r, arm);
        args[count++] = pig_value(r, &value);
        if (is_never_null(subject) ||
            (arm + 2 == last ? last->type == PIG_NULL
                             : expr_equal(subject, subject_of(arm[2].expr), false)))
            continue;
        args[count++] = pig_sql(r, "$1 IS NULL", &subject, 1);
        args[count++] = expr_copy(r->b, otherwise, r->at);
    }
    struct pig_item value = pig_cast_to(r, last, &result);
    args[count++] = pig_value(r, &value);
    result.name = NULL;
    result.expr = expr_form(r->b, EXPR_CASE, args, count, r->at);
    return result;
}
