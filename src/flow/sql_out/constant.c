/* Values as literals. */
#include "flow/sql_out/writer.h"

#include "sql/values/numeric.h"

#include <math.h>

static bool is_control(char c)
{
    return (unsigned char)c < ' ' || c == 0x7f;
}

/* With E a backslash means the same whatever standard_conforming_strings is. */
static struct fragment postgres_string(struct sql_writer *w, struct slice text)
{
    struct buf out = {0};
    bool escapes = false;
    for (const char *c = text.data; c < text.data + text.size; c++) {
        escapes |= is_control(*c) || *c == '\\';
        if (*c == '\n' || *c == '\t' || *c == '\r')
            buf_format(&out, "\\%c", *c == '\n' ? 'n' : *c == '\t' ? 't' : 'r');
        else if (is_control(*c))
            buf_format(&out, "\\x%02x", (unsigned)*c);
        else
            buf_add(&out, *c == '\'' || *c == '\\' ? slice_of(*c == '\'' ? "''" : "\\\\")
                                                   : (struct slice){c, 1});
    }
    return sqlw_atom(sqlw_format(w, "%s'%s'", escapes ? "E" : "", sqlw_keep(w, &out)));
}

/* The shell drops a carriage return at the end of a line, so that one is spelled out. */
static struct fragment sqlite_string(struct sql_writer *w, struct slice text)
{
    struct buf out = {0};
    enum level level = LEVEL_ATOM;
    buf_add_byte(&out, '\'');
    for (const char *c = text.data; c < text.data + text.size; c++) {
        if (*c == '\r')
            level = LEVEL_CONCATENATION;
        buf_add(&out, *c == '\r'   ? slice_of("' || \"char\"(13) || '")
                      : *c == '\'' ? slice_of("''")
                                   : (struct slice){c, 1});
    }
    buf_add_byte(&out, '\'');
    return (struct fragment){.text = sqlw_keep(w, &out), .level = level};
}

struct fragment sqlw_string(struct sql_writer *w, struct slice text, size_t at)
{
    if (memchr(text.data, 0, text.size))
        refuse(w->binder, at, "text in SQL cannot hold the character 0; remove it");
    return w->dialect == SQL_POSTGRES ? postgres_string(w, text) : sqlite_string(w, text);
}

static const char *text_of(struct sql_writer *w, struct value v)
{
    struct buf text = {0};
    value_add_text(&text, v);
    return sqlw_keep(w, &text);
}

static struct fragment number(const char *text)
{
    return (struct fragment){.text = text, .level = *text == '-' ? LEVEL_PRODUCT : LEVEL_ATOM};
}

static struct fragment cast(struct sql_writer *w, const char *text, struct declared_type type)
{
    type.precision = type.is_padded ? type.precision : -1;
    return sqlw_atom(
        sqlw_format(w, "CAST(%s AS %s)", text, sql_column_type(w->flow, w->dialect, type)));
}

static bool is_finite(struct value v)
{
    return v.type == TYPE_FLOAT ? isfinite(v.real) : v.type != TYPE_NUMERIC || numeric_is_finite(v);
}

/* Whether PostgreSQL gives the digits that type by themselves. */
static bool has_own_type(struct value v, struct declared_type type)
{
    if (v.type == TYPE_INTEGER)
        return type.width == (v.integer >= INT32_MIN && v.integer <= INT32_MAX ? 4 : 8);
    return v.type == TYPE_NUMERIC && v.scale > 0;
}

static struct fragment postgres_constant(struct sql_writer *w, struct value v,
                                         struct declared_type type, bool is_typed, size_t at)
{
    static const char *const prefixes[] = {
        [TYPE_DATE] = "DATE",           [TYPE_TIME] = "TIME",
        [TYPE_TIMESTAMP] = "TIMESTAMP", [TYPE_TIMESTAMPTZ] = "TIMESTAMPTZ",
        [TYPE_INTERVAL] = "INTERVAL",   [TYPE_JSON] = "JSONB"};
    const char *text = text_of(w, v);
    if (prefixes[v.type])
        return sqlw_atom(
            sqlw_format(w, "%s %s", prefixes[v.type], sqlw_string(w, slice_of(text), at).text));
    if (!is_finite(v) || (v.type == TYPE_FLOAT && v.real == 0 && signbit(v.real)))
        return cast(w, sqlw_format(w, "'%s'", text), type);
    bool is_single = v.type == TYPE_FLOAT && type.width == 4;
    return (is_typed && !is_single) || has_own_type(v, type) ? number(text) : cast(w, text, type);
}

static struct fragment sqlite_number(struct sql_writer *w, struct value v, bool is_typed, size_t at)
{
    const char *text = text_of(w, v);
    if (*text == 'N')
        refuse(w->binder, at, "SQLite has no NaN; use NULL");
    if (!is_finite(v))
        return number(*text == '-' ? "-9e999" : "9e999");
    bool looks_whole = v.type != TYPE_INTEGER && !strpbrk(text, ".e");
    return number(looks_whole && (v.type == TYPE_FLOAT || !is_typed) ? sqlw_format(w, "%s.0", text)
                                                                     : text);
}

/* The function around a time changes nothing, but tells a reader its type. */
static struct fragment sqlite_constant(struct sql_writer *w, struct value v, bool is_typed,
                                       size_t at)
{
    static const char *const functions[] = {[TYPE_DATE] = "date",
                                            [TYPE_TIME] = "\"time\"",
                                            [TYPE_TIMESTAMP] = "datetime",
                                            [TYPE_JSON] = "json"};
    if (v.type <= TYPE_FLOAT)
        return sqlite_number(w, v, is_typed, at);
    if (v.type == TYPE_TIMESTAMPTZ)
        v.type = TYPE_TIMESTAMP;
    const char *text = text_of(w, v);
    if (v.type == TYPE_INTERVAL)
        refuse(w->binder, at, "SQLite has no intervals; add this to a date or a timestamp");
    else if ((v.type == TYPE_DATE || v.type == TYPE_TIMESTAMP) &&
             (strspn(text, "0123456789") != 4 || strchr(text, 'B')))
        refuse(w->binder, at, "SQLite's dates are in the years 1 to 9999, and %s is not", text);
    struct fragment literal = sqlw_string(w, slice_of(text), at);
    if (!functions[v.type] || (v.type != TYPE_JSON && (is_typed || strchr(text, '.'))))
        return literal;
    return sqlw_atom(sqlw_format(w, "%s(%s)", functions[v.type], literal.text));
}

struct fragment sqlw_constant(struct sql_writer *w, struct value v, struct declared_type type,
                              bool is_typed, size_t at)
{
    if (value_is_null(v))
        return is_typed || type.type == TYPE_ANY || w->dialect == SQL_HOSTED
                   ? sqlw_atom("NULL")
                   : cast(w, "NULL", type);
    if (w->dialect == SQL_HOSTED)
        return number(sqlw_format(w, "%s", w->host->constant(w->host->context, v)));
    if (v.type == TYPE_BOOLEAN)
        return sqlw_atom(v.integer ? "TRUE" : "FALSE");
    if (v.type == TYPE_TEXT) {
        struct fragment text = sqlw_string(w, value_bytes(v), at);
        bool pads = type.is_padded && !is_typed && w->dialect == SQL_POSTGRES;
        return pads ? cast(w, text.text, type) : text;
    }
    return w->dialect == SQL_POSTGRES ? postgres_constant(w, v, type, is_typed, at)
                                      : sqlite_constant(w, v, is_typed, at);
}
