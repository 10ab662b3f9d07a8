/* Conversions to and from text. Common masks become what every engine has; the others are left to
 * the functions of sql/functions/kettle.c. */
#include "flow/kettle_in/values.h"

/* The runs of letters of SimpleDateFormat that to_char() has too. */
static const struct {
    const char *java, *sql;
    bool is_read_alike; /* by to_timestamp() */
} date_parts[] = {
    {"yyyy", "YYYY", true}, {"yy", "YY", false},      {"MM", "MM", true},
    {"M", "FMMM", true},    {"MMM", "Mon", true},     {"MMMM", "FMMonth", true},
    {"dd", "DD", true},     {"d", "FMDD", true},      {"DDD", "DDD", true},
    {"EEE", "Dy", false},   {"EEEE", "FMDay", false}, {"HH", "HH24", true},
    {"H", "FMHH24", true},  {"hh", "HH12", false},    {"h", "FMHH12", false},
    {"mm", "MI", true},     {"ss", "SS", true},       {"SSS", "MS", true},
    {"a", "AM", false},
};

static const char *or_else(const char *text, const char *otherwise)
{
    return text && *text ? text : otherwise;
}

static const char *date_mask(const struct mask *m)
{
    return or_else(m->pattern,
                   m->is_timestamp ? "yyyy/MM/dd HH:mm:ss.SSSSSSSSS" : "yyyy/MM/dd HH:mm:ss.SSS");
}

/* Gives how much of the pattern it has translated: a run of letters, or a sign. 0 if it cannot. */
static size_t add_date_part(struct buf *out, const char *java, bool is_for_reading)
{
    if (strncmp(java, "'T'", 3) == 0) {
        buf_add(out, SLICE_LITERAL("\"T\""));
        return 3;
    }
    if (strchr(" -/:.,_", *java)) {
        buf_add_byte(out, *java);
        return 1;
    }
    struct slice run = {java, strspn(java, (const char[]){*java, '\0'})};
    for (size_t i = 0; i < COUNT_OF(date_parts); i++) {
        if (slice_equal(run, slice_of(date_parts[i].java)) &&
            (date_parts[i].is_read_alike || !is_for_reading)) {
            /* Two parts that begin and end with one letter would be read as a third. */
            if (out->size > 0 && out->data[out->size - 1] == date_parts[i].sql[0])
                return 0;
            buf_add(out, slice_of(date_parts[i].sql));
            return run.size;
        }
    }
    return 0;
}

/* The pattern of to_char() or to_timestamp() for a mask, or NULL. */
static struct expr *date_pattern(struct ktr *r, const struct mask *m, bool is_for_reading)
{
    const char *java = date_mask(m);
    if (is_for_reading && (m->is_lenient || !strstr(java, "yyyy")))
        return NULL;
    struct buf sql = {0};
    for (size_t used = 1; *java && used > 0; java += used)
        used = add_date_part(&sql, java, is_for_reading);
    struct expr *pattern = *java ? NULL : ktr_string(r, buf_string(&sql));
    buf_free(&sql);
    return pattern;
}

static bool has_usual_signs(const struct mask *m)
{
    const char *pattern = or_else(m->pattern, "");
    return *or_else(m->decimal, ".") == '.' && !strstr(pattern, "\u00a4") &&
           (*or_else(m->group, ",") == ',' || !strchr(pattern, ','));
}

/* A call with all of the mask that matters. */
static struct expr *call_with_mask(struct ktr *r, const char *name, const struct ktr_field *field,
                                   enum type type)
{
    const struct mask *m = &field->mask;
    struct error err;
    if (!mask_check(m, type, &err))
        ktr_box(r, "%s", err.text);
    struct expr *args[] = {
        ktr_value(r, field),
        ktr_string(r, ktr_kind(type) == TYPE_TIMESTAMP ? date_mask(m) : m->pattern),
        ktr_string(r, m->decimal),
        ktr_string(r, m->group),
        ktr_string(r, m->currency),
        ktr_number(r, m->length),
        ktr_number(r, m->precision),
    };
    bool needs_length =
        field->value->type != TYPE_TEXT && !*or_else(m->pattern, "") && m->length > 0;
    size_t count = ktr_kind(type) == TYPE_TIMESTAMP ? 2
                   : needs_length                   ? 7
                   : has_usual_signs(m)             ? 2
                                                    : 5;
    return expr_function(r->b, name, args, count, r->at);
}

static bool is_written_plainly(const struct mask *m)
{
    return *or_else(m->pattern, "") ? ktr_is_among(m->pattern, "# 0 #;-# #0 0;-0 ####0;-####0 #.#")
                                    : m->length <= 0;
}

struct expr *ktr_format_text(struct ktr *r, const struct ktr_field *field)
{
    const struct mask *m = &field->mask;
    enum type type = ktr_kind(field->value->type);
    if (type == TYPE_BOOLEAN)
        return KTR_SQL(r,
                       m->length >= 3 ? "CASE WHEN $1 THEN 'true' WHEN NOT $1 THEN 'false' END"
                                      : "CASE WHEN $1 THEN 'Y' WHEN NOT $1 THEN 'N' END",
                       field->value);
    if (type == TYPE_INTEGER && is_written_plainly(m))
        return KTR_SQL(r, "$1::text", field->value);
    struct expr *pattern = type == TYPE_TIMESTAMP ? date_pattern(r, m, false) : NULL;
    if (pattern)
        return KTR_SQL(r, "to_char($1, $2)", field->value, pattern);
    if (type == TYPE_TIMESTAMP && m->is_timestamp)
        return call_with_mask(r, "kettle_format_timestamp", field, type);
    return call_with_mask(r, "kettle_format", field, type);
}

static struct expr *parse_date(struct ktr *r, const struct ktr_field *field, struct expr *text)
{
    const struct mask *m = &field->mask;
    bool is_day = ktr_held_as(&(struct ktr_format){TYPE_TIMESTAMP, *m}) == TYPE_DATE;
    struct expr *pattern = date_pattern(r, m, true);
    if (pattern && strcmp(date_mask(m), "yyyy-MM-dd") == 0)
        return KTR_SQL(r, "$1::date", text);
    if (pattern)
        return KTR_SQL(r, is_day ? "to_date($1, $2)" : "to_timestamp($1, $2)::timestamp", text,
                       pattern);
    if (m->is_lenient)
        ktr_box(r, "it reads the dates of '%s' leniently, which is not supported", field->name);
    return call_with_mask(r, m->is_timestamp ? "kettle_timestamp" : "kettle_date", field,
                          TYPE_TIMESTAMP);
}

static struct expr *parse_number(struct ktr *r, const struct ktr_field *field, struct expr *text,
                                 enum type to)
{
    const struct mask *m = &field->mask;
    const char *pattern = or_else(m->pattern, "#"), *rest = pattern + strspn(pattern, "#0,.");
    if (*rest && (strncmp(rest, ";-", 2) != 0 || rest[2 + strspn(rest + 2, "#0,.")])) {
        text = call_with_mask(r, "kettle_number", field, to);
    } else {
        if (strchr(pattern, ','))
            text = KTR_SQL(r, "replace($1, $2, '')", text, ktr_string(r, or_else(m->group, ",")));
        if (*or_else(m->decimal, ".") != '.')
            text = KTR_SQL(r, "replace($1, $2, '.')", text, ktr_string(r, m->decimal));
    }
    return KTR_SQL(r,
                   to == TYPE_INTEGER ? "trunc($1::numeric)::bigint"
                   : to == TYPE_FLOAT ? "$1::float8"
                                      : "$1::numeric",
                   text);
}

struct expr *ktr_parse_text(struct ktr *r, const struct ktr_field *field, enum type to)
{
    if (field->value->kind == EXPR_CONSTANT)
        return ktr_constant(r, arena_copy(binder_arena(r->b), value_bytes(field->value->constant)),
                            &(struct ktr_format){to, field->mask});
    struct expr *text = ktr_filled(r, field);
    return to == TYPE_TIMESTAMP ? parse_date(r, field, text) : parse_number(r, field, text, to);
}
