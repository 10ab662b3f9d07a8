/* Takes conditions apart, and makes them. */
#include "flow/rewrite/terms.h"

enum {
    MOST_FACTORED = 100 /* conjuncts in a branch of an OR, since each is compared with each */
};

bool terms_is_call(const struct expr *x, const char *name)
{
    return x->kind == EXPR_CALL && strcmp(x->function->name, name) == 0;
}

bool terms_is_equality(const struct expr *x, struct expr *sides[2], bool *matches_nulls)
{
    *matches_nulls = terms_is_call(x, "not") && terms_is_call(x->args[0], "is distinct from");
    if (*matches_nulls)
        x = x->args[0];
    else if (!terms_is_call(x, "="))
        return false;
    sides[0] = x->args[0];
    sides[1] = x->args[1];
    return true;
}

static bool is_null_with(const struct expr *x, struct column_list columns)
{
    bool is_strict = x->kind == EXPR_CAST || (x->kind == EXPR_CALL && !x->function->sees_nulls);
    for (size_t i = 0; is_strict && i < x->count; i++)
        if (is_null_with(x->args[i], columns))
            return true;
    return x->kind == EXPR_COLUMN && column_list_has(columns, x->column);
}

bool terms_rejects_nulls(const struct expr *x, struct column_list columns)
{
    if (x->kind != EXPR_AND && x->kind != EXPR_OR)
        return is_null_with(terms_is_call(x, "is not null") ? x->args[0] : x, columns);
    size_t rejecting = 0;
    for (size_t i = 0; i < x->count; i++)
        rejecting += terms_rejects_nulls(x->args[i], columns);
    return x->kind == EXPR_AND ? rejecting > 0 : rejecting == x->count;
}

void terms_add(struct binder *b, struct terms *terms, struct expr *x)
{
    *APPEND(b, terms->list, terms->count) = x;
}

static void flatten(struct binder *b, struct terms *terms, struct expr *x, enum expr_kind kind)
{
    if (x->kind != kind)
        terms_add(b, terms, x);
    for (size_t i = 0; x->kind == kind && i < x->count; i++)
        flatten(b, terms, x->args[i], kind);
}

static bool is_mirrored(const struct expr *x, const struct expr *y)
{
    return terms_is_call(x, "=") && terms_is_call(y, "=") &&
           expr_equal(x->args[0], y->args[1], false) && expr_equal(x->args[1], y->args[0], false);
}

static bool is_among(struct terms terms, const struct expr *x)
{
    for (size_t i = 0; i < terms.count; i++)
        if (expr_equal(terms.list[i], x, false) || is_mirrored(terms.list[i], x))
            return true;
    return false;
}

static struct terms common_to(struct binder *b, const struct terms *branches, size_t count)
{
    struct terms common = {0};
    for (size_t i = 0; i < MIN(branches[0].count, MOST_FACTORED); i++) {
        struct expr *x = branches[0].list[i];
        size_t having = 1;
        while (having < count && is_among(branches[having], x))
            having++;
        if (having == count && !terms_hazards(x))
            terms_add(b, &common, x);
    }
    return common;
}

static void factor(struct binder *b, struct terms *terms, struct expr *x)
{
    struct terms choices = {0};
    flatten(b, &choices, x, EXPR_OR);
    struct terms *branches = binder_new(b, choices.count, sizeof *branches);
    for (size_t i = 0; i < choices.count; i++)
        flatten(b, &branches[i], choices.list[i], EXPR_AND);
    struct terms common = common_to(b, branches, choices.count);
    if (common.count == 0) {
        terms_add(b, terms, x);
        return;
    }
    for (size_t i = 0; i < common.count; i++)
        terms_add(b, terms, common.list[i]);
    for (size_t i = 0; i < choices.count; i++) {
        struct terms rest = {0};
        for (size_t k = 0; k < branches[i].count; k++)
            if (!is_among(common, branches[i].list[k]))
                terms_add(b, &rest, branches[i].list[k]);
        if (rest.count == 0)
            return;
        choices.list[i] = terms_conjoin(b, rest);
    }
    terms_add(b, terms, expr_form(b, EXPR_OR, choices.list, choices.count, x->at));
}

void terms_split(struct binder *b, struct terms *terms, struct expr *x)
{
    if (!x || (x->kind == EXPR_CONSTANT && x->constant.type == TYPE_BOOLEAN && x->constant.integer))
        return;
    if (x->kind == EXPR_OR)
        factor(b, terms, x);
    else if (x->kind != EXPR_AND)
        terms_add(b, terms, x);
    for (size_t i = 0; x->kind == EXPR_AND && i < x->count; i++)
        terms_split(b, terms, x->args[i]);
}

struct expr *terms_conjoin(struct binder *b, struct terms terms)
{
    if (terms.count <= 1)
        return terms.count == 1 ? terms.list[0] : NULL;
    return expr_form(b, EXPR_AND, terms.list, terms.count, terms.list[0]->at);
}

struct expr *terms_call(struct binder *b, const char *name, struct expr *x)
{
    return expr_function(b, name, &x, 1, x->at);
}

struct expr *terms_equal(struct binder *b, struct expr *x, struct expr *y, bool matches_nulls)
{
    if (!matches_nulls)
        return expr_function(b, "=", EXPRS(x, y), x->at);
    return terms_call(b, "not", expr_function(b, "is distinct from", EXPRS(x, y), x->at));
}

struct expr *terms_truth(struct binder *b, bool truth, size_t at)
{
    return expr_constant(b, value_of(TYPE_BOOLEAN, truth), at);
}

struct expr *terms_when(struct binder *b, struct expr *condition, struct expr *x)
{
    struct expr *otherwise = expr_null(b, expr_declared(x), x->at);
    return expr_form(b, EXPR_CASE, EXPRS(condition, x, otherwise), x->at);
}
