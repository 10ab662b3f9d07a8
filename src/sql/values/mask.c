/* Chooses the pattern for a conversion, and makes values of what it reads. */
#include "sql/values/civil.h"
#include "sql/values/common.h"
#include "sql/values/mask_parts.h"
#include "sql/values/numeric.h"
#include "sql/values/real.h"

#include <stdlib.h>
#include <strings.h>

enum mask_trim mask_trim_named(const char *name)
{
    static const char *const names[] = {"none", "left", "right", "both"};
    for (size_t i = 0; name && i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return (enum mask_trim)i;
    return MASK_TRIM_NONE;
}

static bool is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

struct slice mask_trimmed(struct slice text, enum mask_trim trim)
{
    while ((trim & MASK_TRIM_LEFT) && text.size > 0 && is_blank(text.data[0]))
        text = slice_from(text, 1);
    while ((trim & MASK_TRIM_RIGHT) && text.size > 0 && is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

static bool has_pattern(const struct mask *m)
{
    return m->pattern && *m->pattern;
}

static const char *date_pattern(const struct mask *m)
{
    if (has_pattern(m))
        return m->pattern;
    return m->is_timestamp ? "yyyy/MM/dd HH:mm:ss.SSSSSSSSS" : "yyyy/MM/dd HH:mm:ss.SSS";
}

/* Zeros up to the field's length, after a space where the sign would be. */
static void add_sized_pattern(const struct mask *m, enum type type, struct buf *out)
{
    int length = MIN(m->length, LONGEST_MASK);
    bool has_precision = type != TYPE_INTEGER && m->precision >= 0;
    buf_add_byte(out, ' ');
    for (int i = 0; i < length + has_precision; i++)
        buf_add_byte(out, has_precision && i == length - m->precision ? '.' : '0');
    buf_format(out, "%s;-0", type != TYPE_INTEGER && !has_precision ? ".00" : "");
}

static bool format_number(const struct mask *m, struct value v, struct buf *out, struct error *err)
{
    struct buf made = {0};
    const char *pattern = v.type == TYPE_INTEGER ? "0"
                          : v.type == TYPE_FLOAT ? "0.0#########"
                                                 : "0.0###################";
    if (has_pattern(m)) {
        pattern = m->pattern;
    } else if (m->length > 0) {
        add_sized_pattern(m, v.type, &made);
        pattern = buf_string(&made);
    }
    struct number_mask n;
    bool ok = number_mask_compile(&n, m, pattern, err);
    if (ok)
        number_mask_format(&n, v, out);
    number_mask_free(&n);
    buf_free(&made);
    return ok;
}

bool mask_check(const struct mask *m, enum type type, struct error *err)
{
    struct value zero = {.type = (uint16_t)type};
    if (!has_pattern(m) || (!is_number(zero) && !is_instant(zero)))
        return true;
    if (strlen(m->pattern) > LONGEST_MASK)
        return error_set(err, "a format may have %d bytes at most", LONGEST_MASK);
    if (is_instant(zero))
        return date_mask_check(m->pattern, err);
    struct number_mask n;
    bool ok = number_mask_compile(&n, m, m->pattern, err);
    number_mask_free(&n);
    return ok;
}

bool mask_format(const struct mask *m, struct value v, struct buf *out, struct error *err)
{
    static const char *const truths[2][2] = {{"N", "Y"}, {"false", "true"}};
    if (is_number(v))
        return format_number(m, v, out, err);
    if (!mask_check(m, v.type, err))
        return false;
    if (is_instant(v))
        date_mask_format(m, date_pattern(m), v.integer * (v.type == TYPE_DATE ? ONE_DAY : 1), out);
    else if (v.type == TYPE_BOOLEAN)
        buf_add(out, slice_of(truths[m->length >= 3][v.integer != 0]));
    else
        value_add_text(out, v);
    return true;
}

static bool misfit(struct slice text, const char *what, const char *pattern, struct error *err)
{
    return error_set(err, "'%.*s' is not %s of the format %s", (int)MIN(text.size, 80), text.data,
                     what, pattern);
}

/* An Integer drops what is after the point. */
static bool make_number(struct buf *plain, enum type to, struct arena *a, struct value *v,
                        struct error *err)
{
    if (to == TYPE_FLOAT) {
        *v = value_real(strtod(buf_string(plain), NULL));
        return true;
    }
    if (numeric_parse((struct slice){arena_copy(a, buf_slice(plain)), plain->size}, a, v) <= 0)
        return numeric_overflow(err);
    return (to != TYPE_INTEGER || v->type == to || numeric_round(v, 0, ROUND_TO_ZERO, a, err)) &&
           value_cast(v, declared_plain(to), a, err);
}

static bool parse_number(const struct mask *m, struct slice text, enum type to, struct arena *a,
                         struct value *v, struct error *err)
{
    const char *pattern = has_pattern(m) ? m->pattern : "#,##0.###";
    struct number_mask n;
    struct buf plain = {0};
    bool ok = number_mask_compile(&n, m, pattern, err);
    if (ok && !number_mask_parse(&n, text, &plain)) {
        /* A BigNumber gets a second chance, with no pattern. */
        ok = (to == TYPE_NUMERIC && numeric_parse(text, a, v) > 0 && numeric_is_finite(*v)) ||
             misfit(text, "a number", pattern, err);
        buf_add(&plain, text);
    }
    ok = ok && make_number(&plain, to, a, v, err);
    number_mask_free(&n);
    buf_free(&plain);
    return ok;
}

static bool parse_date(const struct mask *m, struct slice text, enum type to, struct value *v,
                       struct error *err)
{
    if (!mask_check(m, to, err))
        return false;
    /* A Timestamp is first tried as JDBC writes it. */
    static const struct mask jdbc = {.is_timestamp = true};
    int64_t time = 0;
    bool is_jdbc = m->is_timestamp && text.size > 4 && text.data[4] == '-' &&
                   (date_mask_parse(&jdbc, "y-M-d H:m:s.S", text, &time) ||
                    date_mask_parse(&jdbc, "y-M-d H:m:s", text, &time));
    if (!is_jdbc && !date_mask_parse(m, date_pattern(m), text, &time))
        return misfit(text, "a date", date_pattern(m), err);
    *v = value_of(to, to == TYPE_DATE ? floor_div(time, ONE_DAY) : time);
    return true;
}

static bool is_true(struct slice text)
{
    static const char *const words[] = {"y", "yes", "true", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text.size == strlen(words[i]) && strncasecmp(text.data, words[i], text.size) == 0)
            return true;
    return false;
}

bool mask_parse(const struct mask *m, struct slice text, enum type to, struct arena *a,
                struct value *v, struct error *err)
{
    struct value kind = {.type = (uint16_t)to};
    text = mask_trimmed(text, m->trim);
    *v = VALUE_NULL;
    if (text.size == 0)
        return true;
    if (is_number(kind))
        return parse_number(m, text, to, a, v, err);
    if (is_instant(kind))
        return parse_date(m, text, to, v, err);
    *v = to == TYPE_BOOLEAN ? value_of(to, is_true(text)) : value_over(TYPE_TEXT, text);
    return v->type == to || value_cast(v, declared_plain(to), a, err);
}
