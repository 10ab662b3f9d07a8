/* + - * / % for all the types that have them. */
#include "sql/values/calendar.h"
#include "sql/values/common.h"
#include "sql/values/numeric.h"
#include "sql/values/real.h"

static bool operate_integers(char op, int64_t m, int64_t n, struct value *result, struct error *err)
{
    int64_t r = 0;
    bool overflow = false;
    if (op == '+')
        overflow = __builtin_add_overflow(m, n, &r);
    else if (op == '-')
        overflow = __builtin_sub_overflow(m, n, &r);
    else if (op == '*' || (op == '/' && n == -1))
        overflow = __builtin_mul_overflow(m, n, &r);
    else if (n == 0)
        return error_set(err, "division by zero");
    else if (n != -1)
        r = op == '/' ? m / n : m % n;
    *result = value_of(TYPE_INTEGER, r);
    return !overflow || error_set(err, "bigint out of range");
}

static bool may_be_number(struct value v)
{
    return is_number(v) || v.type == TYPE_TEXT || v.type == TYPE_JSON;
}

bool value_operate(char op, struct value x, struct value y, struct arena *a, struct value *result,
                   struct error *err)
{
    if (x.type == TYPE_INTEGER && y.type == TYPE_INTEGER)
        return operate_integers(op, x.integer, y.integer, result, err);
    if (is_exact(x) && is_exact(y))
        return numeric_operate(op, x, y, a, result, err);
    if (x.type == TYPE_FLOAT && y.type == TYPE_FLOAT)
        return real_operate(op, x, y, result, err);
    if (type_is_temporal(x.type) || type_is_temporal(y.type))
        return calendar_operate(op, x, y, a, result, err);
    if (!may_be_number(x) || !may_be_number(y))
        return error_set(err, "operator does not exist: %s %c %s", type_name(x.type), op,
                         type_name(y.type));
    return value_as_number(&x, a, err) && value_as_number(&y, a, err) &&
           value_unify(&x, &y, a, err) && value_operate(op, x, y, a, result, err);
}
