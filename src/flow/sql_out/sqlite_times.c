/* Intervals and formats of times, which SQLite has only as text for its date functions. */
#include "flow/dictionary.h"
#include "flow/sql_out/call.h"

#include <inttypes.h>
#include <strings.h>

/* An interval as SQLite can take it: a constant, perhaps times a whole number. */
struct span {
    const struct expr *unit;
    struct expr *times; /* or NULL */
};

static bool find_span(struct expr *x, struct span *span)
{
    *span = (struct span){x, NULL};
    for (size_t i = 0; i < 2 && sqlw_calls(x, "*"); i++) {
        struct expr *times = x->args[!i]->kind == EXPR_CAST && x->args[!i]->type == TYPE_FLOAT
                                 ? x->args[!i]->args[0]
                                 : x->args[!i];
        if (times->type == TYPE_INTEGER)
            *span = (struct span){x->args[i], times};
    }
    return sqlw_is_given(span->unit, TYPE_INTERVAL);
}

static struct expr *modifier(struct sql_writer *w, struct span by, int64_t count, const char *unit)
{
    struct binder *b = w->binder;
    size_t at = by.unit->at;
    if (!by.times)
        return expr_text(b, sqlw_format(w, "%+" PRId64 " %s", count, unit), at);
    return expr_template(
        b, count == 1 ? "$1 || $3" : "$1 * $2 || $3",
        EXPRS(by.times, expr_integer(b, count, at), expr_text(b, sqlw_format(w, " %s", unit), at)),
        NULL, at);
}

/* A time plus an interval is "add months" and then "add days" and "add seconds". */
static struct fragment shift(struct sql_writer *w, struct expr *time, struct span by, int sign)
{
    struct interval v;
    memcpy(&v, by.unit->constant.bytes, sizeof v);
    if (v.microseconds % 1000000 != 0)
        refuse(w->binder, time->at, "SQLite cannot add a fraction of a second; use whole seconds");
    const struct {
        const char *name, *unit;
        int64_t count;
    } parts[] = {{"add months", "months", v.months},
                 {"add days", "days", v.days},
                 {"add seconds", "seconds", v.microseconds / 1000000}};
    while (time->kind == EXPR_CAST && time->args[0]->type == TYPE_DATE)
        time = time->args[0];
    struct fragment text = sqlw_expr(w, time);
    bool has_part = v.months != 0 || v.days != 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].count == 0 && (has_part || i + 1 < COUNT_OF(parts)))
            continue;
        struct expr *amount = modifier(w, by, sign * parts[i].count, parts[i].unit);
        const char *template = dictionary_template(w->flow, w->engine, RULE_WRITE, parts[i].name,
                                                   EXPRS(time, amount), time->at);
        text = sqlw_expand(w, template, FRAGMENTS(text, sqlw_expr(w, amount)), time->at);
    }
    return text;
}

bool sqlw_shift(struct sql_writer *w, struct expr *x, struct fragment *text)
{
    bool adds = sqlw_calls(x, "+");
    if ((!adds && !sqlw_calls(x, "-")) || x->count != 2 || x->type == TYPE_INTERVAL)
        return false;
    struct span by;
    for (size_t i = !adds; i < 2; i++)
        if (find_span(x->args[i], &by)) {
            *text = shift(w, x->args[!i], by, adds ? 1 : -1);
            return true;
        }
    return false;
}

/* The first six are ISO's, in its order. The last two only begin as one of those does. */
static const struct time_field {
    const char *word, *strftime;
    const char *before, *otherwise; /* in ISO's text */
} fields[] = {
    {"YYYY", "%Y", "", "0001"}, {"MM", "%m", "-", "01"},    {"DD", "%d", "-", "01"},
    {"HH24", "%H", " ", "00"},  {"MI", "%M", ":", "00"},    {"SS", "%S", ":", "00"},
    {"DDD", "%j", NULL, NULL},  {"SSSS", NULL, NULL, NULL},
};

enum {
    ISO_FIELDS = 6
};

static const char punctuation[] = " -/:.,_";

static const struct time_field *field_at(const char *format)
{
    for (size_t i = COUNT_OF(fields); i-- > 0;)
        if (strncasecmp(format, fields[i].word, strlen(fields[i].word)) == 0)
            return &fields[i];
    return NULL;
}

struct expr *sqlw_strftime_format(struct sql_writer *w, const struct expr *format)
{
    const char *c = arena_copy(binder_arena(w->binder), value_bytes(format->constant));
    struct buf out = {0};
    while (*c) {
        const struct time_field *field = field_at(c);
        if (field ? !field->strftime : !strchr(punctuation, *c))
            break;
        buf_add(&out, field ? slice_of(field->strftime) : (struct slice){c, 1});
        c += field ? strlen(field->word) : 1;
    }
    const char *text = sqlw_keep(w, &out);
    return *c ? NULL : expr_text(w->binder, text, format->at);
}

struct expr *sqlw_as_iso(struct sql_writer *w, struct expr *text, const struct expr *format)
{
    const char *c = arena_copy(binder_arena(w->binder), value_bytes(format->constant));
    size_t places[ISO_FIELDS] = {0}, count = 3;
    for (size_t place = 1; *c;) {
        const struct time_field *field = field_at(c);
        if (field ? !field->before : !strchr(punctuation, *c))
            return NULL;
        if (field)
            places[field - fields] = place;
        count = field && field - fields >= 3 ? ISO_FIELDS : count;
        place += field ? strlen(field->otherwise) : 1;
        c += field ? strlen(field->word) : 1;
    }
    if (places[0] == 0)
        return NULL;
    struct buf sql = {0};
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buf_format(&sql, " || '%s%s'", fields[i].before, places[i] ? "" : fields[i].otherwise);
        if (places[i])
            buf_format(&sql, "%ssubstr($1, %zu, %zu)", i > 0 ? " || " : "", places[i],
                       strlen(fields[i].otherwise));
    }
    return expr_template(w->binder, sqlw_keep(w, &sql), &text, 1, NULL, format->at);
}
