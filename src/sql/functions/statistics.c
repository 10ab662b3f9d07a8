/* The aggregates that compute: sums, means and deviations. */
#include "sql/functions/held.h"
#include "sql/functions/tables.h"
#include "sql/values/common.h"
#include "sql/values/numeric.h"
#include "sql/values/powers.h"
#include "sql/values/real.h"

#include <math.h>

struct sum {
    int64_t count;
    int64_t integers; /* those that have fitted */
    struct held rest;
};

static bool add_to_rest(struct calling *c, struct sum *s, struct arena *kept, struct value v)
{
    struct value rest = s->rest.value;
    if (s->count > 0 && (rest.type == TYPE_INTERVAL) != (v.type == TYPE_INTERVAL))
        return error_set(c->err, "intervals and numbers cannot be added up together");
    if (v.type == TYPE_INTEGER)
        v.type = TYPE_NUMERIC;
    if (!value_is_null(rest) && !value_operate('+', rest, v, c->arena, &v, c->err))
        return false;
    held_set(&s->rest, v, kept);
    s->count++;
    return true;
}

static bool as_addend(struct calling *c, struct value *v, const struct sum *s)
{
    if (v->type == TYPE_TIME || (v->type == TYPE_TEXT && s->rest.value.type == TYPE_INTERVAL))
        return value_coerce(v, TYPE_INTERVAL, c->arena, c->err);
    return v->type == TYPE_INTERVAL || value_as_number(v, c->arena, c->err);
}

static AGGREGATE_ADD(add_sum)
{
    struct sum *s = state;
    if (args[0].type != TYPE_INTEGER && !as_addend(c, &args[0], s))
        return false;
    int64_t total;
    if (args[0].type != TYPE_INTEGER || s->rest.value.type == TYPE_INTERVAL ||
        __builtin_add_overflow(s->integers, args[0].integer, &total))
        return add_to_rest(c, s, kept, args[0]);
    s->integers = total;
    s->count++;
    return true;
}

static AGGREGATE_ADD(add_mean)
{
    if (args[0].type == TYPE_FLOAT)
        args[0] = value_real(args[0].real);
    return add_sum(c, state, kept, args);
}

static AGGREGATE_FINISH(finish_sum)
{
    const struct sum *s = state;
    struct value integers = numeric_of(s->integers, 0);
    if (value_is_null(s->rest.value)) {
        *result = s->count > 0 ? integers : VALUE_NULL;
        return true;
    }
    *result = value_keep(s->rest.value, c->arena);
    return s->integers == 0 || value_operate('+', *result, integers, c->arena, result, c->err);
}

static AGGREGATE_FINISH(finish_mean)
{
    struct value count = value_of(TYPE_INTEGER, ((const struct sum *)state)->count);
    return finish_sum(c, state, result) &&
           (count.integer == 0 || value_operate('/', *result, count, c->arena, result, c->err));
}

/* The first value decides whether it is worked out exactly, or in floats. */
struct spread {
    int64_t count;
    struct held sum;
    struct held squares; /* of the values; or in floats, of their distances from the mean */
};

/* The method of Youngs and Cramer, which PostgreSQL has too: another would give other last digits.
 */
static bool spread_float(struct calling *c, struct spread *s, double x)
{
    double n = (double)s->count + 1, before = s->sum.value.real;
    double sum = before + x, gap = x * n - sum;
    double squares = s->count > 0 ? s->squares.value.real + gap * gap / (n * (n - 1)) : 0;
    if ((isinf(sum) || isinf(squares)) && !isinf(before) && !isinf(x))
        return error_set(c->err, "value out of range: overflow");
    s->sum.value = value_real(sum);
    s->squares.value = value_real(isfinite(sum) ? squares : NAN);
    s->count++;
    return true;
}

static AGGREGATE_ADD(add_spread)
{
    struct spread *s = state;
    struct value x = args[0], sum, squares;
    if (!value_as_number(&x, c->arena, c->err))
        return false;
    bool in_floats = (s->count > 0 ? s->sum.value : x).type == TYPE_FLOAT;
    if (!value_coerce(&x, in_floats ? TYPE_FLOAT : TYPE_NUMERIC, c->arena, c->err))
        return false;
    if (in_floats)
        return spread_float(c, s, x.real);
    if (!numeric_operate('+', s->sum.value, x, c->arena, &sum, c->err) ||
        !numeric_operate('*', x, x, c->arena, &squares, c->err) ||
        !numeric_operate('+', s->squares.value, squares, c->arena, &squares, c->err))
        return false;
    held_set(&s->sum, sum, kept);
    held_set(&s->squares, squares, kept);
    s->count++;
    return true;
}

/* (n * squares - sum^2) / (n * freedom) */
static bool exact_variance(struct calling *c, const struct spread *s, int64_t freedom,
                           struct value *result)
{
    struct value n = numeric_of(s->count, 0), sum = s->sum.value, above, below;
    if (!numeric_operate('*', n, s->squares.value, c->arena, &above, c->err) ||
        !numeric_operate('*', sum, sum, c->arena, &sum, c->err) ||
        !numeric_operate('-', above, sum, c->arena, &above, c->err) ||
        !numeric_operate('*', n, numeric_of(freedom, 0), c->arena, &below, c->err))
        return false;
    *result = numeric_of(0, 0);
    return numeric_sign(above) <= 0 || numeric_operate('/', above, below, c->arena, result, c->err);
}

static bool variance(struct calling *c, const struct spread *s, bool of_sample,
                     struct value *result)
{
    int64_t freedom = s->count - of_sample;
    if (freedom > 0 && s->sum.value.type != TYPE_FLOAT)
        return exact_variance(c, s, freedom, result);
    *result = freedom > 0 ? value_real(s->squares.value.real / (double)freedom) : VALUE_NULL;
    return true;
}

static bool take_root(struct calling *c, struct value *v)
{
    if (v->type == TYPE_FLOAT)
        v->real = sqrt(v->real);
    return v->type != TYPE_NUMERIC || !numeric_is_finite(*v) ||
           numeric_sqrt_to(v, v->scale, c->arena, c->err);
}

static AGGREGATE_FINISH(finish_var_samp)
{
    return variance(c, state, true, result);
}

static AGGREGATE_FINISH(finish_var_pop)
{
    return variance(c, state, false, result);
}

static AGGREGATE_FINISH(finish_stddev_samp)
{
    return variance(c, state, true, result) && take_root(c, result);
}

static AGGREGATE_FINISH(finish_stddev_pop)
{
    return variance(c, state, false, result) && take_root(c, result);
}

#define SPREAD sizeof(struct spread)

const struct aggregate number_aggregates[] = {
    {"variance", "?", TYPE_ANY, SPREAD, add_spread, finish_var_samp, false},
    {"var_samp", "?", TYPE_ANY, SPREAD, add_spread, finish_var_samp, false},
    {"var_pop", "?", TYPE_ANY, SPREAD, add_spread, finish_var_pop, false},
    {"stddev", "?", TYPE_ANY, SPREAD, add_spread, finish_stddev_samp, false},
    {"stddev_samp", "?", TYPE_ANY, SPREAD, add_spread, finish_stddev_samp, false},
    {"stddev_pop", "?", TYPE_ANY, SPREAD, add_spread, finish_stddev_pop, false},
    {"sum", "?", TYPE_ANY, sizeof(struct sum), add_sum, finish_sum, false},
    {"avg", "?", TYPE_ANY, sizeof(struct sum), add_mean, finish_mean, false},
    {0},
};
