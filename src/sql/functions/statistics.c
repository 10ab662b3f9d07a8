/* The aggregates that compute: sums, means and deviations. */
#include "sql/functions/held.h"
#include "sql/functions/tables.h"
#include "sql/values/common.h"
#include "sql/values/numeric.h"
#include "sql/values/real.h"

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

const struct aggregate number_aggregates[] = {
    {"sum", "?", TYPE_ANY, sizeof(struct sum), add_sum, finish_sum, false},
    {"avg", "?", TYPE_ANY, sizeof(struct sum), add_mean, finish_mean, false},
    {0},
};
