#include "operators/cursor.h"

#include "base/field.h"
#include "base/jwalk.h"
#include "base/spec.h"
#include "base/units.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    MOST_OPEN_BYTES = MIB(512),
    MEMBERS_SEARCHED = 256,
};

const struct option cursor_options[] = {
    {"cursor", .parse = option_field,
     .help = "A field that ascends; the next run gets its last value"},
    {"cursor_start", .parse = option_bytes, .help = "The cursor until a value has been committed"},
    {0},
};

void cursor_check(struct draft *d)
{
    if (!json_object_get(d->options, "cursor"))
        draft_refuse(d, "cursor_start", "needs 'cursor', the field that ascends");
}

/* sign * 0.DIGITS * 10^exponent, exact at any length. */
struct decimal {
    int sign;
    long exponent;
    const char *digits, *end; /* no zero at either end; there may be a point among them */
};

static bool read_decimal(struct slice text, struct decimal *d)
{
    const char *end = text.data + text.size;
    const char *at = text.data + (text.size > 0 && text.data[0] == '-');
    const char *point = NULL;
    *d = (struct decimal){.sign = at > text.data ? -1 : 1};
    if (at == end || !isdigit((unsigned char)*at))
        return false;
    for (; at < end && (isdigit((unsigned char)*at) || (*at == '.' && !point)); at++) {
        point = *at == '.' ? at : point;
        d->digits = *at > '0' && !d->digits ? at : d->digits;
        d->end = *at > '0' ? at + 1 : d->end;
    }
    point = point ? point : at;
    if (d->digits)
        d->exponent = point - d->digits + (d->digits > point);
    else
        d->sign = 0;
    if (at == end)
        return true;
    char *power = slice_string(slice_between(at + 1, end));
    char *rest = NULL;
    d->exponent += strtol(power, &rest, 10) % 1000000;
    bool ok = (*at == 'e' || *at == 'E') && rest > power && !*rest && strlen(power) <= 4;
    free(power);
    return ok;
}

int cursor_compare(struct slice a, struct slice b)
{
    struct decimal x;
    struct decimal y;
    if (!read_decimal(a, &x) || !read_decimal(b, &y))
        return slice_compare(a, b);
    if (x.sign != y.sign || x.sign == 0)
        return x.sign - y.sign;
    if (x.exponent != y.exponent)
        return x.exponent > y.exponent ? x.sign : -x.sign;
    for (; x.digits < x.end && y.digits < y.end; x.digits++, y.digits++) {
        x.digits += *x.digits == '.';
        y.digits += *y.digits == '.';
        if (*x.digits != *y.digits)
            return (*x.digits - *y.digits) * x.sign;
    }
    return ((x.digits < x.end) - (y.digits < y.end)) * x.sign;
}

bool cursor_begin(struct cursor *c, const json_t *options, const char **text)
{
    struct slice stored = SLICE_NONE;
    if (!host_get(c->host, NULL, SPACE_OPERATOR, CURSOR_KEY, &stored))
        return false;
    if (!stored.data)
        stored = spec_slice(options, "cursor_start");
    c->path = spec_slice(options, "cursor");
    c->has_value = stored.data != NULL;
    c->value.size = 0;
    buf_add(&c->value, stored);
    *text = c->has_value ? buf_string(&c->value) : NULL;
    return true;
}

void cursor_end(struct cursor *c, bool complete)
{
    if (c->open && complete) {
        if (c->advanced)
            host_put(c->host, c->open, SPACE_OPERATOR, CURSOR_KEY, buf_slice(&c->value));
        host_finish(c->host, c->open);
    } else if (c->open) {
        host_discard(c->host, c->open);
    }
    c->open = NULL;
    c->open_bytes = 0;
    c->advanced = false;
}

/* Puts the record's value in `c->next`, or says why it has none. */
static const char *read_value(struct cursor *c, const struct frame *frame)
{
    struct slice field =
        jscan_valid(frame->text) ? field_find(jwalk_trim(frame->text), c->path) : SLICE_NONE;
    if (jwalk_is_null(field))
        return "the record has no value in its cursor field";
    c->next.size = 0;
    field_add_text(&c->next, field);
    if (c->next.size > CURSOR_LONGEST || slice_find(buf_slice(&c->next), SLICE_LITERAL("\0")))
        return "the record's cursor value is longer than 4KiB, or holds a NUL";
    return NULL;
}

/* A record that is too long must move the cursor too, or it would come again on every run. Its
 * value may be among the first members, in the head that was kept. */
static bool read_value_in_head(struct cursor *c, struct slice head)
{
    struct buf closed = {0};
    bool found = false;
    for (size_t at = 0, tries = 0; !found && at < head.size && tries < MEMBERS_SEARCHED; at++) {
        if (head.data[at] != ',')
            continue;
        tries++;
        closed.size = 0;
        buf_add(&closed, (struct slice){head.data, at});
        buf_add_byte(&closed, '}');
        found = !read_value(c, &(struct frame){.text = buf_slice(&closed)});
    }
    buf_free(&closed);
    return found;
}

static void set_value(struct cursor *c, struct slice value)
{
    c->value.size = 0;
    buf_add(&c->value, value);
    c->has_value = c->advanced = true;
}

static bool move_on(struct cursor *c, struct error *err)
{
    int order = c->has_value ? cursor_compare(buf_slice(&c->next), buf_slice(&c->value)) : 1;
    if (order < 0)
        return error_set(err,
                         "the cursor fell from %.100s to %.100s; print records in ascending "
                         "order of '%s', and none below ETL_CURSOR",
                         buf_string(&c->value), buf_string(&c->next), c->path.data);
    if (order > 0) {
        cursor_end(c, true);
        set_value(c, buf_slice(&c->next));
    }
    return true;
}

static bool hold(struct cursor *c, size_t size, struct error *err)
{
    c->open_bytes += size + 2 * sizeof(uint64_t);
    if (c->open_bytes > MOST_OPEN_BYTES)
        return error_set(err, "more than %s of records share one cursor value; use a finer field",
                         units_size(MOST_OPEN_BYTES).text);
    if (!c->open)
        c->open = host_begin(c->host);
    return true;
}

bool cursor_take(struct cursor *c, const struct piece *piece, const char *origin, struct error *err)
{
    struct piece checked = *piece;
    bool is_whole = !piece->problem && piece->frame.full_size == piece->frame.text.size;
    bool has_value = is_whole ? !(checked.problem = read_value(c, &piece->frame))
                              : !piece->problem && read_value_in_head(c, piece->frame.text);
    if ((has_value && !move_on(c, err)) || !hold(c, piece->frame.text.size, err))
        return false;
    feed_emit(c->host, c->open, &checked, origin);
    return true;
}

bool cursor_take_sorted(struct cursor *c, struct slice value, const struct output *record,
                        struct error *err)
{
    if (value.data && cursor_compare(value, buf_slice(&c->value)) != 0)
        cursor_end(c, true);
    /* Also for an equal one: 1 and 1.0 may be text, of which the later is the greater. */
    if (value.data)
        set_value(c, value);
    if (!hold(c, record->value.size, err))
        return false;
    host_emit(c->host, c->open, record);
    return true;
}

void cursor_free(struct cursor *c)
{
    buf_free(&c->value);
    buf_free(&c->next);
}
