/* Values as a hosted connection holds them, so that SQLite compares, groups and sorts them as
 * PostgreSQL does, and none loses a digit.
 *
 * What a value keeps in `integer` is an integer, and text is text. A float is a float, save NaN,
 * which SQLite would make NULL: it is the text "NaN", equal to itself and above all numbers.
 * Numerics, intervals and JSON are equal in more than one form, so they are boxed: text that no
 * UTF-8 can be, which the collation unpacks. For all other text, the collation goes by bytes. */
#include "flow/run/sqlite.h"

#include "sql/values/real.h"

#include <math.h>

/* A box is these and then the value's `integer` or its bytes. */
struct lid {
    uint8_t mark; /* one of the two below */
    uint8_t type;
    int16_t scale;
};

enum {
    MARK_INTEGER = 0xfe,
    MARK_BYTES = 0xff,
};

static bool is_boxed(struct slice text)
{
    return text.size > 0 && (uint8_t)text.data[0] >= MARK_INTEGER;
}

static struct slice box(struct value v, struct arena *a)
{
    struct lid lid = {v.size > 0 ? MARK_BYTES : MARK_INTEGER, (uint8_t)v.type, v.scale};
    size_t size = v.size > 0 ? v.size : sizeof v.integer;
    char *bytes = arena_take(a, sizeof lid + size);
    memcpy(mempcpy(bytes, &lid, sizeof lid), v.size > 0 ? v.bytes : (const char *)&v.integer, size);
    return (struct slice){bytes, sizeof lid + size};
}

static struct value unbox(struct slice text)
{
    struct lid lid;
    memcpy(&lid, text.data, sizeof lid);
    struct value v = value_over(lid.type, slice_from(text, sizeof lid));
    if (lid.mark == MARK_INTEGER) {
        v.size = 0;
        memcpy(&v.integer, text.data + sizeof lid, sizeof v.integer);
    }
    v.scale = lid.scale;
    return v;
}

bool hosted_encode(struct value v, enum type type, struct arena *a, struct stored *out,
                   struct error *err)
{
    if (v.type != type && !value_cast(&v, declared_plain(type), a, err))
        return false;
    if (value_is_null(v))
        *out = (struct stored){.kind = SQLITE_NULL};
    else if (v.type == TYPE_TEXT && is_boxed(value_bytes(v)))
        return error_set(err, "the text is not UTF-8");
    else if (v.type == TYPE_TEXT)
        *out = (struct stored){.kind = SQLITE_TEXT, .text = value_bytes(v)};
    else if (sql_needs_collation(v.type))
        *out = (struct stored){.kind = SQLITE_TEXT, .text = box(v, a)};
    else if (v.type != TYPE_FLOAT)
        *out = (struct stored){.kind = SQLITE_INTEGER, .integer = v.integer};
    else if (isnan(v.real))
        *out = (struct stored){.kind = SQLITE_TEXT, .text = SLICE_LITERAL("NaN")};
    else
        *out = (struct stored){.kind = SQLITE_FLOAT, .real = v.real};
    return true;
}

struct value hosted_decode(sqlite3_value *in, struct declared_type type)
{
    int kind = sqlite3_value_type(in);
    if (kind == SQLITE_NULL)
        return VALUE_NULL;
    if (type.type == TYPE_FLOAT) {
        double real = kind == SQLITE_TEXT ? NAN : sqlite3_value_double(in);
        return type.width == 4 ? real_single((float)real) : value_real(real);
    }
    if (kind != SQLITE_TEXT)
        return value_of(type.type, sqlite3_value_int64(in));
    /* Asking for it as text would have it copied, to put a NUL after it. */
    const char *bytes = sqlite3_value_blob(in);
    struct slice text = {bytes, (size_t)sqlite3_value_bytes(in)};
    return is_boxed(text) ? unbox(text) : value_over(TYPE_TEXT, text);
}

static int collate(void *context, int left_size, const void *left, int right_size,
                   const void *right)
{
    struct slice x = {left, (size_t)left_size}, y = {right, (size_t)right_size};
    if (!is_boxed(x) || !is_boxed(y))
        return slice_compare(x, y);
    struct sqlite *db = context;
    int order = 0;
    return value_compare(unbox(x), unbox(y), &db->scratch, &order, &db->failure)
               ? order
               : slice_compare(x, y);
}

int hosted_add_collation(struct sqlite *db)
{
    return sqlite3_create_collation(db->handle, HOSTED_COLLATION, SQLITE_UTF8, db, collate);
}
