/* Kettle's types, its conversions between them, its conditions, and Java's patterns.
 *
 * Integer is TYPE_INTEGER, Number TYPE_FLOAT and BigNumber TYPE_NUMERIC. Date and Timestamp are
 * TYPE_TIMESTAMP, or TYPE_DATE where there can be no time of day. */
#ifndef ETL_FLOW_KETTLE_IN_VALUES_H
#define ETL_FLOW_KETTLE_IN_VALUES_H

#include "flow/kettle_in/rows.h"

/* The one type for all that Kettle does not tell apart. */
static inline enum type ktr_kind(enum type type)
{
    return type == TYPE_DATE || type == TYPE_TIMESTAMPTZ ? TYPE_TIMESTAMP : type;
}

/* What a step declares of a field. */
struct ktr_format {
    enum type type; /* TYPE_ANY for None */
    struct mask mask;
};

/* What a kind of step calls the options of a format; NULL for those that it lacks. */
struct ktr_format_names {
    const char *type, *pattern, *decimal, *group, *currency, *length, *precision;
};

/* type, format, decimal, group, currency, length and precision. */
extern const struct ktr_format_names ktr_usual_names;

struct ktr_format ktr_format(struct ktr *r, const struct xml *x,
                             const struct ktr_format_names *names);
/* The type in which text of that format is held. */
enum type ktr_held_as(const struct ktr_format *format);
const char *ktr_type_name(enum type type, const struct mask *mask);

/* Empty text is null. Text that does not fit is refused. */
struct value ktr_parse_value(struct ktr *r, const char *text, const struct ktr_format *format);
struct expr *ktr_constant(struct ktr *r, const char *text, const struct ktr_format *format);
/* A new expression for the field in another type, by the field's own mask. */
struct expr *ktr_convert(struct ktr *r, const struct ktr_field *field, enum type to);
/* Converts it in its place. TYPE_ANY leaves it as it is. */
void ktr_retype(struct ktr *r, struct ktr_field *field, enum type to);
/* As ktr_convert() to text, but an Integer is written plainly, whatever its mask. */
struct expr *ktr_plain_text(struct ktr *r, const struct ktr_field *field);
/* The two conversions that use the mask. */
struct expr *ktr_format_text(struct ktr *r, const struct ktr_field *field);
struct expr *ktr_parse_text(struct ktr *r, const struct ktr_field *field, enum type to);

/* Calls a rule that reads Kettle, on copies of the arguments; `grouping` is as for expr_template().
 * Where the dictionary has none, the step is a black box. */
struct expr *ktr_apply_rule(struct ktr *r, const char *name, struct expr *const *args, size_t count,
                            struct plan *grouping);

/* Brings two fields to the type in which Kettle compares them. */
void ktr_align(struct ktr *r, struct ktr_field *left, struct ktr_field *right);
/* Whether two aligned fields are equal. Null is equal to null. */
struct expr *ktr_equal(struct ktr *r, const struct ktr_field *left, const struct ktr_field *right);
/* Joins conditions by EXPR_AND or EXPR_OR, and uses them up. `x` may be NULL. */
struct expr *ktr_connect(struct ktr *r, enum expr_kind kind, struct expr *x, struct expr *y);
/* Keeps the rows for which a <condition> gives `wanted`. */
void ktr_keep(struct ktr *r, struct ktr_rows *rows, const struct xml *condition, bool wanted);

/* A regular expression of Java as one of PostgreSQL. */
struct ktr_regex {
    const char *pattern;
    bool ignores_case;
};

struct ktr_regex ktr_regex(struct ktr *r, const char *java);
/* A pattern for just that text, in either dialect. */
const char *ktr_regex_quote(struct ktr *r, const char *text);
/* The replacement for regexp_replace() that means what Java's does. */
const char *ktr_regex_replacement(struct ktr *r, const char *java);

#endif
