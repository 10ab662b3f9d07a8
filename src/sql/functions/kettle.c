/* Conversions by Kettle's format masks, for flows that were read from its transformations.
 *
 * After the value come the mask and, for a number, perhaps its decimal, group and currency signs,
 * and then its length and precision. */
#include "sql/functions/results.h"
#include "sql/values/mask.h"

static const char *string_at(struct calling *c, const struct value *args, size_t count, size_t i)
{
    return i < count ? arena_copy(c->arena, value_bytes(args[i])) : "";
}

static int size_at(const struct value *args, size_t count, size_t i)
{
    return i < count ? (int)MAX(-1, MIN(args[i].integer, INT16_MAX)) : -1;
}

static struct mask mask_of(struct calling *c, const struct value *args, size_t count)
{
    return (struct mask){.pattern = string_at(c, args, count, 1),
                         .decimal = string_at(c, args, count, 2),
                         .group = string_at(c, args, count, 3),
                         .currency = string_at(c, args, count, 4),
                         .length = size_at(args, count, 5),
                         .precision = size_at(args, count, 6)};
}

static bool format(struct calling *c, const struct mask *m, struct value v, struct value *result)
{
    struct buf text = {0};
    return mask_format(m, v, &text, c->err) ? give_built(c, TYPE_TEXT, &text, result)
                                            : give_up(&text);
}

static FUNCTION_BODY(format_value)
{
    struct mask m = mask_of(c, args, count);
    return format(c, &m, args[0], result);
}

static FUNCTION_BODY(format_timestamp)
{
    struct mask m = mask_of(c, args, count);
    m.is_timestamp = true;
    return format(c, &m, args[0], result);
}

static FUNCTION_BODY(parse_number)
{
    struct mask m = mask_of(c, args, count);
    return mask_parse(&m, value_bytes(args[0]), TYPE_NUMERIC, c->arena, result, c->err);
}

static FUNCTION_BODY(parse_date)
{
    struct mask m = mask_of(c, args, count);
    return mask_parse(&m, value_bytes(args[0]), TYPE_TIMESTAMP, c->arena, result, c->err);
}

static FUNCTION_BODY(parse_timestamp)
{
    struct mask m = mask_of(c, args, count);
    m.is_timestamp = true;
    return mask_parse(&m, value_bytes(args[0]), TYPE_TIMESTAMP, c->arena, result, c->err);
}

const struct function kettle_functions[] = {
    {"kettle_format", "?t|tttii", TYPE_TEXT, .body = format_value},
    {"kettle_format_timestamp", "?t", TYPE_TEXT, .body = format_timestamp},
    {"kettle_number", "tt|ttt", TYPE_NUMERIC, .body = parse_number},
    {"kettle_date", "tt", TYPE_TIMESTAMP, .body = parse_date},
    {"kettle_timestamp", "tt", TYPE_TIMESTAMP, .body = parse_timestamp},
    {0},
};
