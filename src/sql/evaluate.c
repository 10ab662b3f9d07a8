#include "sql/evaluate.h"

enum {
    FEW_ARGUMENTS = 4 /* are held on the stack */
};

/* Most arguments are leaves, which need no call. */
static inline bool operand(struct evaluator *e, const struct expr *x, struct value *result)
{
    if (x->kind == EXPR_COLUMN)
        *result = e->row[x->column->number];
    else if (x->kind == EXPR_CONSTANT)
        *result = x->constant;
    else
        return evaluate(e, x, result);
    return true;
}

static inline bool operand_as(struct evaluator *e, const struct expr *x, enum type type,
                              struct value *result)
{
    return operand(e, x, result) &&
           (result->type == type || value_coerce(result, type, e->calling.arena, e->calling.err));
}

static bool call(struct evaluator *e, const struct expr *x, struct value *result)
{
    const struct function *f = x->function;
    struct value few[FEW_ARGUMENTS];
    struct value *args =
        x->count <= FEW_ARGUMENTS ? few : arena_take(e->calling.arena, x->count * sizeof *args);
    bool has_null = false, as_they_are = true;
    for (size_t i = 0; i < x->count; i++) {
        if (!operand(e, x->args[i], &args[i]))
            return false;
        has_null |= value_is_null(args[i]);
        as_they_are = as_they_are && f->takes[i] == '?';
    }
    if (has_null && !f->sees_nulls) {
        *result = VALUE_NULL;
        return true;
    }
    return (as_they_are || function_prepare(&e->calling, f->takes, args, x->count)) &&
           f->body(&e->calling, args, x->count, result);
}

/* AND is decided by a false argument, and OR by a true one. */
static bool connect_all(struct evaluator *e, const struct expr *x, bool deciding,
                        struct value *result)
{
    bool unknown = false;
    for (size_t i = 0; i < x->count; i++) {
        if (!operand_as(e, x->args[i], TYPE_BOOLEAN, result))
            return false;
        if (value_is_null(*result))
            unknown = true;
        else if (result->integer == deciding)
            return true;
    }
    *result = unknown ? VALUE_NULL : value_of(TYPE_BOOLEAN, !deciding);
    return true;
}

static bool choose(struct evaluator *e, const struct expr *x, struct value *result)
{
    for (size_t i = 0; i + 1 < x->count; i += 2) {
        int holds = evaluate_condition(e, x->args[i]);
        if (holds != 0)
            return holds > 0 && operand_as(e, x->args[i + 1], x->type, result);
    }
    return operand_as(e, x->args[x->count - 1], x->type, result);
}

static bool coalesce(struct evaluator *e, const struct expr *x, struct value *result)
{
    *result = VALUE_NULL;
    for (size_t i = 0; i < x->count && value_is_null(*result); i++)
        if (!operand_as(e, x->args[i], x->type, result))
            return false;
    return true;
}

bool evaluate(struct evaluator *e, const struct expr *x, struct value *result)
{
    switch (x->kind) {
    case EXPR_CONSTANT:
        *result = x->constant;
        return true;
    case EXPR_COLUMN:
        *result = e->row[x->column->number];
        return true;
    case EXPR_PARAMETER:
        *result = e->parameters[x->parameter];
        return true;
    case EXPR_CALL:
        return call(e, x, result);
    case EXPR_CAST:
        return operand(e, x->args[0], result) &&
               value_cast(result, x->cast, e->calling.arena, e->calling.err);
    case EXPR_AND:
    case EXPR_OR:
        return connect_all(e, x, x->kind == EXPR_OR, result);
    case EXPR_CASE:
        return choose(e, x, result);
    case EXPR_COALESCE:
        return coalesce(e, x, result);
    case EXPR_SCALAR:
    case EXPR_EXISTS:
    case EXPR_ANY:
    case EXPR_ALL:
        break;
    }
    return e->subquery(e, x, result);
}

int evaluate_condition(struct evaluator *e, const struct expr *x)
{
    struct value v;
    if (!operand_as(e, x, TYPE_BOOLEAN, &v))
        return -1;
    return !value_is_null(v) && v.integer;
}
