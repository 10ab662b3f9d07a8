/* Numbers by the patterns of Java's DecimalFormat. */
#include "sql/values/characters.h"
#include "sql/values/mask_parts.h"
#include "sql/values/numeric.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define INFINITE "\u221e"

static struct slice symbol(const char *given, const char *usual)
{
    struct slice text = slice_of(given && *given ? given : usual);
    return characters_next(&text);
}

/* Reads a prefix or a suffix. Gives false for a quote that is not closed. */
static bool read_affix(struct number_mask *n, const struct mask *m, struct slice *rest,
                       struct buf *out)
{
    bool is_quoted = false;
    while (rest->size > 0 && (is_quoted || !strchr("#0,.;", rest->data[0]))) {
        if (mask_skip(rest, SLICE_LITERAL("''"))) {
            buf_add_byte(out, '\'');
        } else if (mask_skip(rest, SLICE_LITERAL("'"))) {
            is_quoted = !is_quoted;
        } else if (!is_quoted && mask_skip(rest, SLICE_LITERAL("\u00a4"))) {
            const char *sign = m->currency && *m->currency ? m->currency : "$";
            buf_add(out, slice_of(mask_skip(rest, SLICE_LITERAL("\u00a4")) ? "USD" : sign));
            n->decimal = SLICE_LITERAL("."); /* money has a point of its own, which is not set */
        } else {
            struct slice c = characters_next(rest);
            if (!is_quoted && (c.data[0] == '%' || slice_equal(c, SLICE_LITERAL("\u2030"))))
                n->shift = c.data[0] == '%' ? 2 : 3;
            buf_add(out, c);
        }
    }
    return !is_quoted;
}

static bool read_digits(struct number_mask *n, struct slice *rest)
{
    int left = 0, zeros = 0, right = 0, point = -1, group = -1;
    for (; rest->size > 0 && strchr("#0,.", rest->data[0]); *rest = slice_from(*rest, 1)) {
        char c = rest->data[0];
        if ((c == '0' && right > 0) || (c == '.' && point >= 0))
            return false;
        if (c == '.') {
            point = left + zeros + right;
        } else if (c == ',') {
            group = 0;
        } else {
            ++*(c == '0' ? &zeros : zeros > 0 ? &right : &left);
            group += group >= 0 && point < 0;
        }
    }
    bool has_exponent = mask_skip(rest, SLICE_LITERAL("E"));
    while (has_exponent && mask_skip(rest, SLICE_LITERAL("0")))
        n->exponent_width++;
    int total = left + zeros + right;
    if (zeros == 0 && left > 0 && point >= 0) { /* #.## is taken for 0.## */
        left = MAX(point, 1) - 1;
        zeros = 1;
    }
    n->most_whole = point >= 0 ? point : total;
    n->least_whole = n->most_whole - left;
    n->most_fraction = total - n->most_whole;
    n->least_fraction = point >= 0 ? left + zeros - point : 0;
    n->group_size = MAX(group, 0);
    n->shows_point = point == 0 || point == total;
    return group != 0 && n->least_whole >= 0 && n->least_fraction >= 0 &&
           (point >= 0 || right == 0) && (!has_exponent || (n->exponent_width > 0 && total > 0));
}

static bool is_same(const struct buf pair[2])
{
    return slice_equal(buf_slice(&pair[0]), buf_slice(&pair[1]));
}

bool number_mask_compile(struct number_mask *n, const struct mask *m, const char *pattern,
                         struct error *err)
{
    *n = (struct number_mask){.decimal = symbol(m->decimal, "."), .group = symbol(m->group, ",")};
    struct slice rest = slice_of(pattern);
    bool ok = read_affix(n, m, &rest, &n->prefix[0]) && read_digits(n, &rest) &&
              read_affix(n, m, &rest, &n->suffix[0]);
    bool has_negative = ok && mask_skip(&rest, SLICE_LITERAL(";")) && rest.size > 0;
    if (has_negative) {
        struct number_mask unused = {0};
        ok = read_affix(&unused, m, &rest, &n->prefix[1]) && read_digits(&unused, &rest) &&
             read_affix(&unused, m, &rest, &n->suffix[1]);
    }
    if (!has_negative || (is_same(n->prefix) && is_same(n->suffix))) {
        n->prefix[1].size = n->suffix[1].size = 0;
        buf_add_byte(&n->prefix[1], '-');
        buf_add(&n->prefix[1], buf_slice(&n->prefix[0]));
        buf_add(&n->suffix[1], buf_slice(&n->suffix[0]));
    }
    return (ok && rest.size == 0) ||
           error_set(err, "'%s' is no format for numbers; write one such as #,##0.00", pattern);
}

void number_mask_free(struct number_mask *n)
{
    for (size_t i = 0; i < 2; i++) {
        buf_free(&n->prefix[i]);
        buf_free(&n->suffix[i]);
    }
}

/* 0.`digits` times 10 to the `point`. There is no 0 at either end of the digits. */
struct decimal {
    struct buf digits;
    int point;
    int excess; /* above 0 if the true number is a little more, and below if it is less */
};

static void drop_zeros(struct decimal *d)
{
    while (d->digits.size > 0 && d->digits.data[d->digits.size - 1] == '0')
        d->digits.size--;
    if (d->digits.size == 0)
        d->point = 0;
}

/* The fewest digits that tell it from other doubles. */
static void decimal_of_real(struct decimal *d, double x)
{
    char text[32], exact[64];
    for (int places = 14; places <= 16; places++) {
        (void)snprintf(text, sizeof text, "%.*e", places, x);
        if (strtod(text, NULL) == x)
            break;
    }
    size_t size = strcspn(text, "e");
    buf_add_byte(&d->digits, text[0]);
    buf_add(&d->digits, (struct slice){text + 2, size - 2});
    d->point = (int)strtol(text + size + 1, NULL, 10) + 1;
    (void)snprintf(exact, sizeof exact, "%.40e", x);
    d->excess = strncmp(exact, text, size);
    if (d->excess == 0)
        d->excess = exact[size + strspn(exact + size, "0")] != 'e';
}

/* A half goes to the even neighbour. */
static void keep_digits(struct decimal *d, int count)
{
    if (count >= (int)d->digits.size)
        return;
    char *digits = d->digits.data;
    bool is_up = count >= 0 && digits[count] >= '5';
    if (is_up && digits[count] == '5' && count + 1 == (int)d->digits.size)
        is_up = d->excess != 0 ? d->excess > 0 : count > 0 && (digits[count - 1] - '0') % 2 == 1;
    size_t size = (size_t)MAX(count, 0);
    while (is_up && size > 0 && digits[size - 1] == '9')
        size--;
    if (is_up && size > 0) {
        digits[size - 1]++;
    } else if (is_up) {
        digits[size++] = '1';
        d->point++;
    }
    d->digits.size = size;
    drop_zeros(d);
}

static char digit_at(const struct decimal *d, int i)
{
    return (char)(i >= 0 && i < (int)d->digits.size ? d->digits.data[i] : '0');
}

static void add_fraction(const struct number_mask *n, const struct decimal *d, int first, int count,
                         struct buf *out)
{
    if (count > 0 || n->shows_point)
        buf_add(out, n->decimal);
    for (int i = 0; i < count; i++)
        buf_add_byte(out, digit_at(d, first + i));
}

static void add_plain(const struct number_mask *n, struct decimal *d, struct buf *out)
{
    keep_digits(d, d->point + n->most_fraction);
    int fraction = MAX(n->least_fraction, (int)d->digits.size - d->point);
    for (int i = MAX(MAX(n->least_whole, d->point), fraction == 0); i > 0; i--) {
        buf_add_byte(out, digit_at(d, d->point - i));
        if (n->group_size > 0 && i > 1 && (i - 1) % n->group_size == 0)
            buf_add(out, n->group);
    }
    add_fraction(n, d, d->point, fraction, out);
}

static void add_scientific(const struct number_mask *n, struct decimal *d, struct buf *out)
{
    keep_digits(d, n->most_whole + n->most_fraction);
    int whole = n->least_whole, step = n->most_whole;
    if (step > 1 && step > whole) /* the exponent is a multiple of it */
        whole = d->digits.size > 0 ? ((d->point - 1) % step + step) % step + 1 : 1;
    int exponent = d->digits.size > 0 ? d->point - whole : 0;
    int total = MAX(MAX((int)d->digits.size, n->least_whole + n->least_fraction), whole);
    for (int i = 0; i < whole; i++)
        buf_add_byte(out, digit_at(d, i));
    add_fraction(n, d, whole, total - whole, out);
    buf_format(out, "E%s%0*d", exponent < 0 ? "-" : "", n->exponent_width, abs(exponent));
}

void number_mask_format(const struct number_mask *n, struct value v, struct buf *out)
{
    bool is_real = v.type == TYPE_FLOAT || !numeric_is_finite(v);
    double x = !is_real ? 0 : v.type == TYPE_FLOAT ? v.real : numeric_to_double(v);
    if (isnan(x)) {
        buf_add(out, SLICE_LITERAL("NaN"));
        return;
    }
    bool is_negative = is_real ? signbit(x) != 0 : numeric_sign(v) < 0;
    x = fabs(x) * pow(10, n->shift);
    buf_add(out, buf_slice(&n->prefix[is_negative]));
    struct decimal d = {0};
    char room[NUMERIC_ROOM];
    if (!is_real) {
        buf_add(&d.digits, numeric_digits(v, room));
        d.point = (int)d.digits.size - (v.type == TYPE_NUMERIC ? v.scale : 0) + n->shift;
    } else if (!isinf(x)) {
        decimal_of_real(&d, x);
    }
    drop_zeros(&d);
    if (isinf(x))
        buf_add(out, SLICE_LITERAL(INFINITE));
    else
        (n->exponent_width > 0 ? add_scientific : add_plain)(n, &d, out);
    buf_add(out, buf_slice(&n->suffix[is_negative]));
    buf_free(&d.digits);
}

static bool parse_digits(const struct number_mask *n, struct slice text, struct buf *out)
{
    if (slice_equal(text, SLICE_LITERAL(INFINITE))) {
        buf_add(out, SLICE_LITERAL("Infinity"));
        return true;
    }
    bool has_digit = false, has_point = false, ends_in_group = false;
    for (;;) {
        if (mask_at_digit(text)) {
            buf_add(out, (struct slice){text.data, 1});
            text = slice_from(text, 1);
            has_digit = true;
            ends_in_group = false;
        } else if (!has_point && mask_skip(&text, n->decimal)) {
            buf_add_byte(out, '.');
            has_point = true;
        } else if (!has_point && n->group_size > 0 && mask_skip(&text, n->group)) {
            ends_in_group = true;
        } else {
            break;
        }
    }
    int exponent = 0;
    if (mask_skip(&text, SLICE_LITERAL("E"))) {
        int sign = mask_skip(&text, SLICE_LITERAL("-")) ? -1 : 1;
        has_digit = has_digit && mask_at_digit(text);
        for (; mask_at_digit(text) && abs(exponent) < 100000; text = slice_from(text, 1))
            exponent = exponent * 10 + sign * (text.data[0] - '0');
    }
    if (exponent != n->shift)
        buf_format(out, "e%d", exponent - n->shift);
    return has_digit && !ends_in_group && text.size == 0;
}

bool number_mask_parse(const struct number_mask *n, struct slice text, struct buf *out)
{
    if (slice_equal(text, SLICE_LITERAL("NaN")) || slice_equal(text, SLICE_LITERAL("\ufffd"))) {
        buf_add(out, SLICE_LITERAL("NaN"));
        return true;
    }
    for (size_t is_negative = 0; is_negative < 2; is_negative++) {
        struct slice rest = text, suffix = buf_slice(&n->suffix[is_negative]);
        if (!mask_skip(&rest, buf_slice(&n->prefix[is_negative])) || rest.size < suffix.size ||
            !slice_equal(slice_from(rest, rest.size - suffix.size), suffix))
            continue;
        size_t start = out->size;
        buf_add(out, (struct slice){"-", is_negative});
        if (parse_digits(n, (struct slice){rest.data, rest.size - suffix.size}, out))
            return true;
        out->size = start;
    }
    return false;
}
