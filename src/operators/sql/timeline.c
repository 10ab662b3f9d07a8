#include "operators/sql/timeline.h"

#include "base/jwalk.h"
#include "sql/value.h"

#include <math.h>

/* The years 1 to 9999. */
#define EARLIEST INT64_C(-62135596800000)
#define LATEST INT64_C(253402300799999)

enum {
    LONGEST_SHOWN = 60
};

struct timeline timeline_of(int64_t size, int64_t slide)
{
    int64_t pane = size;
    for (int64_t other = slide; other != 0;) {
        int64_t rest = pane % other;
        pane = other;
        other = rest;
    }
    return (struct timeline){size, slide, pane};
}

/* A table's numbers are text. */
static bool is_digits(struct slice text)
{
    size_t i = 0;
    while (i < text.size && text.data[i] >= '0' && text.data[i] <= '9')
        i++;
    return i == text.size;
}

static bool to_milliseconds(struct value v, struct arena *a, int64_t *time, struct error *err)
{
    if (v.type == TYPE_TEXT && !is_digits(value_bytes(v))) {
        bool ok = value_coerce(&v, TYPE_TIMESTAMPTZ, a, err) && v.integer > INT64_MIN / 2;
        *time = ok ? timeline_floor(v.integer, 1000) / 1000 : 0;
        return ok;
    }
    *time = v.integer;
    if (v.type == TYPE_INTEGER)
        return true;
    if ((v.type != TYPE_TEXT && v.type != TYPE_NUMERIC) || !value_coerce(&v, TYPE_FLOAT, a, err))
        return false;
    *time = fabs(v.real) <= (double)LATEST ? (int64_t)floor(v.real) : INT64_MAX;
    return true;
}

bool timeline_read(struct slice field, const char *path, int64_t *time, struct error *err)
{
    if (jwalk_is_null(field))
        return error_set(err, "the record's time field '%s' is %s", path,
                         field.data ? "null" : "missing");
    struct arena a = {0};
    struct value v;
    bool ok = value_from_json(field, &a, &v, err) && to_milliseconds(v, &a, time, err) &&
              *time >= EARLIEST && *time <= LATEST;
    if (a.blocks)
        arena_free(&a);
    return ok || error_set(err,
                           "the record's time field '%s' is %.*s; a time is RFC 3339, or "
                           "milliseconds since 1970, in the years 1 to 9999",
                           path, (int)MIN(field.size, LONGEST_SHOWN), field.data);
}
