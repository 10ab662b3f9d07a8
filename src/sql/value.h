/* SQL values, with PostgreSQL's rules for them.
 *
 * A field of a record has no declared type, so each value carries its own. Text is taken as
 * PostgreSQL takes a quoted literal: where another type is called for, it is read as that. An
 * integer where a time is called for counts milliseconds since 1970. The time zone is UTC, and
 * text is ordered by its bytes.
 *
 * A function that makes a value takes any memory for it from an arena. Its result may also point
 * into its arguments. An error says what is wrong with the value, in PostgreSQL's words. */
#ifndef ETL_SQL_VALUE_H
#define ETL_SQL_VALUE_H

#include "base/arena.h"
#include "base/error.h"

enum type {
    TYPE_ANY,     /* of an expression: not known until it is evaluated. Of a value: NULL */
    TYPE_BOOLEAN, /* `integer` is 0 or 1 */
    TYPE_INTEGER,
    TYPE_NUMERIC, /* `integer` / 10^`scale`; or if `size` is not 0, as numeric.c has it */
    TYPE_FLOAT,
    TYPE_TEXT,        /* UTF-8 */
    TYPE_DATE,        /* `integer` counts days since 1970 */
    TYPE_TIME,        /* microseconds since midnight */
    TYPE_TIMESTAMP,   /* microseconds since 1970 */
    TYPE_TIMESTAMPTZ, /* likewise */
    TYPE_INTERVAL,    /* `bytes` has a `struct interval` */
    TYPE_JSON, /* valid and trimmed text; a field has this type if it is an array or object */
};

/* Zeroed, it is NULL. If `size` is not 0, the value is the bytes at `bytes`, which need no
 * alignment and hold no pointers; so any value can be copied or stored without regard to its type.
 * `bytes` of empty text is not to be read. */
struct value {
    uint16_t type;
    int16_t scale;
    uint32_t size;
    union {
        int64_t integer;
        double real;
        const char *bytes;
    };
};

struct interval {
    int32_t months, days;
    int64_t microseconds;
};

/* The target of a cast, or the type of a table's column. */
struct declared_type {
    enum type type;
    int width;     /* bytes of an integer (2, 4, 8) or a float (4, 8) */
    int precision; /* as in numeric(p,s), varchar(p) and timestamp(p); -1 for none */
    int scale;
    bool is_padded; /* char(p). Its values are held without the spaces at their end */
};

/* With no modifiers, and the greatest width. */
static inline struct declared_type declared_plain(enum type type)
{
    return (struct declared_type){
        .type = type, .width = type == TYPE_INTEGER || type == TYPE_FLOAT ? 8 : 0, .precision = -1};
}

static inline bool declared_equal(struct declared_type x, struct declared_type y)
{
    return x.type == y.type && x.width == y.width && x.precision == y.precision &&
           x.scale == y.scale && x.is_padded == y.is_padded;
}

enum {
    LONGEST_VALUE = 64 << 20 /* bytes that an expression may make */
};

#define VALUE_NULL ((struct value){0})

static inline bool value_is_null(struct value v)
{
    return v.type == TYPE_ANY;
}

/* For the types that are held in `integer`. */
static inline struct value value_of(enum type type, int64_t integer)
{
    return (struct value){.type = (uint16_t)type, .integer = integer};
}

/* For text and JSON. The bytes are borrowed. */
static inline struct value value_over(enum type type, struct slice bytes)
{
    return (struct value){
        .type = (uint16_t)type, .size = (uint32_t)bytes.size, .bytes = bytes.data};
}

static inline struct slice value_bytes(struct value v)
{
    return (struct slice){v.size > 0 ? v.bytes : "", v.size};
}

/* A copy that points into the arena only. */
static inline struct value value_keep(struct value v, struct arena *a)
{
    if (v.size > 0)
        v.bytes = memcpy(arena_take(a, v.size), v.bytes, v.size);
    return v;
}

/* As PostgreSQL calls it. */
const char *type_name(enum type type);

/* `json` is as for jwalk.h, or absent for NULL. A whole number of 64 bits is an integer, and any
 * other is numeric, so no digit is lost. Fails if it is beyond what numeric holds. */
MUST_CHECK bool value_from_json(struct slice json, struct arena *a, struct value *v,
                                struct error *err);
/* Appends valid JSON on one line. Times are RFC 3339. */
void value_add_json(struct buf *out, struct value v);
/* Appends what a cast to text gives. `v` is not NULL. */
void value_add_text(struct buf *out, struct value v);

/* Both change `v` in place, and leave NULL as it is. The second converts only as is done without
 * being asked: for an operator, an argument, a condition. */
MUST_CHECK bool value_cast(struct value *v, struct declared_type to, struct arena *a,
                           struct error *err);
MUST_CHECK bool value_coerce(struct value *v, enum type to, struct arena *a, struct error *err);

/* As `<` and `=` see two values, neither of them NULL: `*order` is below, at or above 0. */
MUST_CHECK bool value_compare(struct value x, struct value y, struct arena *a, int *order,
                              struct error *err);

/* Appends bytes that sort as ORDER BY sorts the values, and are equal just where GROUP BY takes the
 * values for one. No key is the beginning of another, and NULL comes last. Nothing is converted,
 * save among numbers and among dates and timestamps: text sorts apart from both. */
void value_add_key(struct buf *out, struct value v);
/* For joins: values that `=` finds equal have the same hash, even text and a number. Text and a
 * time, text and a JSON string, array or object, or an integer and a time, do not. */
uint64_t value_hash(struct value v);

#endif
