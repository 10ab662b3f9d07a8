/* to_char() of numbers. */
#include "sql/functions/results.h"
#include "sql/values/cursor.h"
#include "sql/values/numeric.h"

struct number_format {
    bool unpadded;
    struct slice whole;    /* of 9, 0 and separators */
    struct slice fraction; /* of 9 and 0; absent if there is no point */
    size_t places;         /* for digits, in `whole` */
};

static bool is_place(char byte)
{
    return byte == '9' || byte == '0';
}

static struct slice take_all(struct cursor *r, const char *allowed)
{
    const char *start = r->at;
    while (cursor_peek(r) && strchr(allowed, *r->at))
        r->at++;
    return slice_between(start, r->at);
}

static bool read_format(struct slice text, struct number_format *f)
{
    *f = (struct number_format){.unpadded = text.size >= 2 &&
                                            word_among((struct slice){text.data, 2}, "fm")};
    struct cursor r = cursor_over(slice_from(text, f->unpadded ? 2 : 0));
    f->whole = take_all(&r, "90,G");
    if (cursor_take(&r, '.') || cursor_take(&r, 'D'))
        f->fraction = take_all(&r, "90");
    for (size_t i = 0; i < f->whole.size; i++)
        f->places += is_place(f->whole.data[i]);
    return cursor_done(&r) && f->places > 0 && is_place(*f->whole.data) &&
           (!f->fraction.data || f->fraction.size > 0);
}

/* A number that does not fit has # in each place. */
static void add_whole(struct buf *out, const struct number_format *f, struct slice digits,
                      bool negative)
{
    bool overflows = digits.size > f->places;
    bool begun = false;
    size_t left = f->places;
    for (size_t i = 0; i < f->whole.size; i++) {
        char place = f->whole.data[i];
        if (!begun && is_place(place) && (place == '0' || left <= digits.size)) {
            buf_add(out, slice_of(negative ? "-" : f->unpadded ? "" : " "));
            begun = true;
        }
        if (!begun)
            buf_add(out, slice_of(f->unpadded ? "" : " "));
        else if (!is_place(place))
            buf_add_byte(out, ',');
        else
            buf_add_byte(out, (char)(overflows             ? '#'
                                     : left <= digits.size ? digits.data[digits.size - left]
                                                           : '0'));
        left -= is_place(place);
    }
    if (!begun)
        buf_add(out, slice_of(negative ? "-" : f->unpadded ? "" : " "));
}

/* `text` is the number without a sign, with as many decimals as the format has. */
static void add_formatted(struct buf *out, const struct number_format *f, struct slice text,
                          bool negative)
{
    struct slice digits = {text.data, text.size - f->fraction.size - (f->fraction.size > 0)};
    const char *decimals = text.data + text.size - f->fraction.size;
    bool overflows = digits.size > f->places;
    size_t shown = f->fraction.size;
    while (f->unpadded && !overflows && shown > 0 && decimals[shown - 1] == '0' &&
           f->fraction.data[shown - 1] == '9')
        shown--;
    if (shown > 0 && *digits.data == '0')
        digits.size = 0;
    add_whole(out, f, digits, negative);
    if (f->fraction.data)
        buf_add_byte(out, '.');
    for (size_t i = 0; i < shown; i++)
        buf_add_byte(out, (char)(overflows ? '#' : decimals[i]));
}

FUNCTION_BODY(number_to_char)
{
    struct number_format f;
    if (!read_format(value_bytes(args[1]), &f) || f.fraction.size > NUMERIC_INEXACT_SCALE)
        return error_set(c->err,
                         "format \"%.*s\" is not supported for numbers; write it like FM999,990.00",
                         SHOWN(value_bytes(args[1])));
    struct value n = args[0];
    if (!value_coerce(&n, TYPE_NUMERIC, c->arena, c->err))
        return false;
    if (!numeric_is_finite(n))
        return error_set(c->err, "to_char() takes only finite numbers");
    if (!numeric_round(&n, (int64_t)f.fraction.size, ROUND_NEAREST, c->arena, c->err))
        return false;
    struct buf text = {0};
    struct buf out = {0};
    numeric_print(&text, n);
    bool negative = numeric_sign(n) < 0;
    add_formatted(&out, &f, slice_from(buf_slice(&text), negative), negative);
    buf_free(&text);
    return give_built(c, TYPE_TEXT, &out, result);
}
