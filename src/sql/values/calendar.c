#include "sql/values/calendar.h"

bool calendar_cast(struct value *v, struct declared_type to, struct arena *a, struct error *err)
{
    (void)a;
    if (v->type != to.type && (v->type != TYPE_INTEGER || to.type != TYPE_TIMESTAMPTZ))
        return error_set(err, "cannot cast type %s to %s", type_name(v->type), type_name(to.type));
    if (v->type == TYPE_INTEGER && __builtin_mul_overflow(v->integer, 1000, &v->integer))
        return error_set(err, "timestamp out of range");
    v->type = (uint16_t)to.type;
    return true;
}

void calendar_add_text(struct buf *out, struct value v)
{
    buf_format(out, "%lld", (long long)v.integer);
}

void calendar_add_json(struct buf *out, struct value v)
{
    calendar_add_text(out, v);
}

bool calendar_operate(char op, struct value x, struct value y, struct arena *a,
                      struct value *result, struct error *err)
{
    (void)a;
    (void)result;
    return error_set(err, "operator does not exist: %s %c %s", type_name(x.type), op,
                     type_name(y.type));
}
