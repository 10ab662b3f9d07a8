/* Numerics from text, to text, and to doubles. */
#include "sql/values/numeric.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum {
    HUGE_EXPONENT = INT32_MAX / 2
};

/* A number as it is written. */
struct written {
    bool negative;
    struct slice whole, fraction;
    int64_t exponent;
};

bool numeric_overflow(struct error *err)
{
    return error_set(err, "value overflows numeric format");
}

struct value numeric_unbounded(double x)
{
    const char *word = isnan(x) ? "NaN" : x > 0 ? "Infinity" : "-Infinity";
    return value_over(TYPE_NUMERIC, (struct slice){word, strlen(word) + 1});
}

static bool take_byte(struct slice *text, char byte)
{
    if (text->size == 0 || text->data[0] != byte)
        return false;
    *text = slice_from(*text, 1);
    return true;
}

/* Gives whether it was a minus. */
static bool take_sign(struct slice *text)
{
    return !take_byte(text, '+') && take_byte(text, '-');
}

static struct slice take_digits(struct slice *text)
{
    struct slice digits = {text->data, 0};
    while (digits.size < text->size && (unsigned)(text->data[digits.size] - '0') <= 9)
        digits.size++;
    *text = slice_from(*text, digits.size);
    return digits;
}

static bool take_exponent(struct slice *text, int64_t *exponent)
{
    if (!take_byte(text, 'e') && !take_byte(text, 'E'))
        return true;
    bool negative = take_sign(text);
    struct slice digits = take_digits(text);
    for (size_t i = 0; i < digits.size && *exponent < HUGE_EXPONENT; i++)
        *exponent = *exponent * 10 + (digits.data[i] - '0');
    *exponent = negative ? -*exponent : *exponent;
    return digits.size > 0;
}

static bool is_word(struct slice text, const char *word)
{
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

static int parse_word(struct slice text, struct value *v)
{
    bool nan = is_word(text, "nan");
    bool negative = take_sign(&text);
    if (!nan && !is_word(text, "inf") && !is_word(text, "infinity"))
        return 0;
    *v = numeric_unbounded(nan ? NAN : negative ? -INFINITY : INFINITY);
    return 1;
}

/* They are gathered below 0, where there is room for one more. */
static bool gather(int64_t *sum, struct slice digits)
{
    for (size_t i = 0; i < digits.size; i++)
        if (__builtin_mul_overflow(*sum, 10, sum) ||
            __builtin_sub_overflow(*sum, digits.data[i] - '0', sum))
            return false;
    return true;
}

static bool as_integer(const struct written *w, size_t zeros, int64_t *n)
{
    *n = 0;
    if (!gather(n, w->whole) || !gather(n, w->fraction))
        return false;
    for (size_t i = 0; i < zeros && *n != 0; i++)
        if (__builtin_mul_overflow(*n, 10, n))
            return false;
    return w->negative || !__builtin_sub_overflow(0, *n, n);
}

static bool as_text(struct written w, size_t zeros, struct arena *a, struct value *v)
{
    while (take_byte(&w.whole, '0') || (w.whole.size == 0 && take_byte(&w.fraction, '0')))
        continue;
    size_t digits = w.whole.size + w.fraction.size + zeros;
    if (digits > NUMERIC_MOST_WHOLE + (size_t)v->scale)
        return false;
    v->size = (uint32_t)(w.negative + digits + 1);
    char *at = arena_take(a, v->size);
    v->bytes = at;
    if (w.negative)
        *at++ = '-';
    at = mempcpy(mempcpy(at, w.whole.data, w.whole.size), w.fraction.data, w.fraction.size);
    memset(at, '0', zeros);
    at[zeros] = '\0';
    return true;
}

int numeric_parse(struct slice text, struct arena *a, struct value *v)
{
    struct slice rest = text;
    struct written w = {.negative = take_sign(&rest)};
    w.whole = take_digits(&rest);
    bool only_digits = rest.size == 0;
    w.fraction = take_byte(&rest, '.') ? take_digits(&rest) : SLICE_LITERAL("");
    if (w.whole.size + w.fraction.size == 0)
        return parse_word(text, v);
    if (!take_exponent(&rest, &w.exponent) || rest.size > 0)
        return 0;

    int64_t scale = (int64_t)w.fraction.size - w.exponent;
    if (scale > NUMERIC_MOST_SCALE || w.exponent >= HUGE_EXPONENT)
        return -1;
    size_t zeros = scale < 0 ? (size_t)-scale : 0;
    struct value number = numeric_of(0, (int)MAX(scale, 0));
    if (as_integer(&w, zeros, &number.integer))
        number.type = only_digits ? TYPE_INTEGER : TYPE_NUMERIC;
    else if (!as_text(w, zeros, a, &number))
        return -1;
    *v = number;
    return 1;
}

struct slice numeric_digits(struct value v, char room[NUMERIC_ROOM])
{
    if (v.size > 0)
        return slice_between(v.bytes + (v.bytes[0] == '-'), v.bytes + v.size - 1);
    uint64_t n = v.integer < 0 ? -(uint64_t)v.integer : (uint64_t)v.integer;
    char *at = room + NUMERIC_ROOM;
    do {
        *--at = (char)('0' + n % 10);
        n /= 10;
    } while (n > 0);
    return slice_between(at, room + NUMERIC_ROOM);
}

void numeric_print(struct buf *out, struct value v)
{
    char room[NUMERIC_ROOM];
    struct slice digits = numeric_digits(v, room);
    size_t scale = (size_t)v.scale;
    size_t whole = digits.size > scale ? digits.size - scale : 0;
    if (numeric_sign(v) < 0)
        buf_add_byte(out, '-');
    buf_add(out, whole > 0 ? (struct slice){digits.data, whole} : SLICE_LITERAL("0"));
    if (scale == 0)
        return;
    buf_add_byte(out, '.');
    for (size_t i = digits.size; i < scale; i++)
        buf_add_byte(out, '0');
    buf_add(out, slice_from(digits, whole));
}

double numeric_to_double(struct value v)
{
    /* Where both are exact as doubles, their quotient is rounded just once. */
    const int64_t exact = INT64_C(1) << 53;
    if (v.size == 0 &&
        (v.scale == 0 || (v.scale <= 22 && v.integer > -exact && v.integer < exact))) {
        double power = 1;
        for (int i = 0; i < v.scale; i++)
            power *= 10;
        return (double)v.integer / power;
    }
    struct buf text = {0};
    numeric_print(&text, v);
    double x = strtod(buf_string(&text), NULL);
    buf_free(&text);
    return x;
}
