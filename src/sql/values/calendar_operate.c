/* The arithmetic of calendar.h. */
#include "sql/values/calendar.h"
#include "sql/values/common.h"
#include "sql/values/interval.h"

static bool no_operator(char op, struct value x, struct value y, struct error *err)
{
    return error_set(err, "operator does not exist: %s %c %s", type_name(x.type), op,
                     type_name(y.type));
}

static bool scale(char op, struct value x, struct value y, struct arena *a, struct value *result,
                  struct error *err)
{
    if (op == '*' && y.type == TYPE_INTERVAL && x.type != TYPE_INTERVAL)
        return scale(op, y, x, a, result, err);
    if (x.type != TYPE_INTERVAL || op == '%' || (!is_number(y) && y.type != TYPE_TEXT))
        return no_operator(op, x, y, err);
    if (!value_coerce(&y, TYPE_FLOAT, a, err))
        return false;
    if (op == '/' && y.real == 0)
        return error_set(err, "division by zero");
    struct interval span = interval_of(x);
    if (!interval_scale(&span, op, y.real))
        return interval_overflow(err);
    *result = interval_value(span, a);
    return true;
}

/* Months first, which stop at the end of a shorter month; then days; then the rest. */
static bool shift(struct value x, struct interval by, enum type type, struct value *result,
                  struct error *err)
{
    int64_t instant = calendar_instant(x);
    int64_t days = floor_div(instant, ONE_DAY);
    if (by.months != 0) {
        struct civil date = civil_of(days);
        date.month += by.months;
        date.day = MIN(date.day, civil_month_length(date.year, date.month));
        days = civil_days(date);
    }
    int64_t moved = 0;
    if (__builtin_mul_overflow(days + by.days, ONE_DAY, &moved) ||
        __builtin_add_overflow(moved, by.microseconds, &moved) ||
        __builtin_add_overflow(moved, floor_mod(instant, ONE_DAY), &moved))
        moved = INT64_MAX;
    return calendar_make(type, moved, result, err);
}

/* `x` is of one of the types of time. */
static bool add_span(struct value x, struct interval span, int sign, struct arena *a,
                     struct value *result, struct error *err)
{
    struct interval sum = x.type == TYPE_INTERVAL ? interval_of(x) : (struct interval){0};
    if (!interval_add(&sum, span, sign))
        return interval_overflow(err);
    if (is_instant(x))
        return shift(x, sum, x.type == TYPE_DATE ? TYPE_TIMESTAMP : x.type, result, err);
    *result = x.type == TYPE_INTERVAL
                  ? interval_value(sum, a)
                  : value_of(TYPE_TIME, floor_mod(x.integer + sum.microseconds % ONE_DAY, ONE_DAY));
    return true;
}

static struct value difference(struct value x, struct value y, struct arena *a)
{
    if (x.type == TYPE_DATE && y.type == TYPE_DATE)
        return value_of(TYPE_INTEGER, x.integer - y.integer);
    int64_t apart = calendar_instant(x) - calendar_instant(y);
    int64_t days = x.type == TYPE_TIME ? 0 : apart / ONE_DAY;
    return interval_value((struct interval){0, (int32_t)days, apart - days * ONE_DAY}, a);
}

/* Gives a type to text or an integer, which is to be added to `other` or subtracted with it. */
static bool settle(struct value *v, struct value other, bool is_left, char op, struct arena *a,
                   struct error *err)
{
    if (v->type == TYPE_INTEGER) {
        bool is_time =
            other.type == TYPE_INTERVAL ||
            (op == '-' && (other.type == TYPE_TIMESTAMP || other.type == TYPE_TIMESTAMPTZ));
        return !is_time || value_coerce(v, TYPE_TIMESTAMPTZ, a, err);
    }
    if (v->type != TYPE_TEXT)
        return true;
    if (other.type == TYPE_INTERVAL) {
        struct interval span;
        bool is_span = interval_parse(text_trimmed(*v), &span) || (op == '-' && !is_left);
        return value_coerce(v, is_span ? TYPE_INTERVAL : TYPE_TIMESTAMPTZ, a, err);
    }
    return value_coerce(v, op == '-' ? other.type : TYPE_INTERVAL, a, err);
}

bool calendar_operate(char op, struct value x, struct value y, struct arena *a,
                      struct value *result, struct error *err)
{
    if (op != '+' && op != '-')
        return scale(op, x, y, a, result, err);
    if (!settle(&x, y, true, op, a, err) || !settle(&y, x, false, op, a, err))
        return false;
    if (op == '+' && !is_instant(x) &&
        (is_instant(y) || (x.type == TYPE_INTERVAL && y.type == TYPE_TIME)))
        return calendar_operate(op, y, x, a, result, err);
    int sign = op == '+' ? 1 : -1;
    if (type_is_temporal(x.type) && y.type == TYPE_INTERVAL)
        return add_span(x, interval_of(y), sign, a, result, err);
    if (is_instant(x) && y.type == TYPE_TIME)
        return add_span(x, (struct interval){.microseconds = y.integer}, sign, a, result, err);
    if (x.type == TYPE_DATE && y.type == TYPE_INTEGER) {
        int32_t days = (int32_t)MAX(MIN(y.integer, INT32_MAX), -INT32_MAX);
        return shift(x, (struct interval){.days = sign * days}, TYPE_DATE, result, err);
    }
    if (op == '+' || (is_instant(x) ? !is_instant(y) : x.type != TYPE_TIME || y.type != TYPE_TIME))
        return no_operator(op, x, y, err);
    *result = difference(x, y, a);
    return true;
}
