/* Calls and casts, as the dictionary has them. For SQLite, some arguments are first brought into a
 * form that no template could make. */
#include "flow/dictionary.h"
#include "flow/sql_out/writer.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

/* A call that is to be looked up, which may differ from the one in the plan. */
struct lookup {
    const char *name;
    struct expr **args;
    size_t count;
};

static bool is_given(const struct expr *x, enum type type)
{
    return x->kind == EXPR_CONSTANT && x->constant.type == type;
}

static struct lookup lookup_of(struct sql_writer *w, const char *name, struct expr *const *args,
                               size_t count)
{
    struct expr **copy = binder_new(w->binder, count + 1, sizeof(struct expr *));
    for (size_t i = 0; i < count; i++)
        copy[i] = args[i];
    return (struct lookup){name, copy, count};
}

static struct expr *glob_pattern(struct sql_writer *w, const struct expr *like)
{
    struct slice pattern = value_bytes(like->constant);
    struct buf out = {0};
    for (size_t i = 0; i < pattern.size; i++) {
        bool is_escaped = pattern.data[i] == '\\' && i + 1 < pattern.size;
        char c = pattern.data[i += is_escaped];
        if (!is_escaped && (c == '%' || c == '_'))
            buf_add_byte(&out, c == '%' ? '*' : '?');
        else
            buf_format(&out, c == '*' || c == '?' || c == '[' ? "[%c]" : "%c", c);
    }
    return expr_text(w->binder, sqlw_keep(w, &out), like->at);
}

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
    return is_given(span->unit, TYPE_INTERVAL);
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

/* SQLite would print a numeric as a float, a boolean as a number, and so on. */
static struct expr *as_text(struct sql_writer *w, struct expr *x)
{
    return x->type == TYPE_TEXT ? x : expr_cast(w->binder, x, declared_plain(TYPE_TEXT), x->at);
}

static struct expr *in_lower_case(struct sql_writer *w, const struct expr *x)
{
    char *text = arena_copy(binder_arena(w->binder), value_bytes(x->constant));
    for (char *c = text; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return expr_text(w->binder, text, x->at);
}

/* NULL unless each field of the format is one that strftime() has. */
static struct expr *strftime_format(struct sql_writer *w, const struct expr *format)
{
    static const char *const fields[][2] = {{"YYYY", "%Y"}, {"MM", "%m"},   {"DDD", "%j"},
                                            {"DD", "%d"},   {"HH24", "%H"}, {"MI", "%M"},
                                            {"SSSS", NULL}, {"SS", "%S"}};
    const char *c = arena_copy(binder_arena(w->binder), value_bytes(format->constant));
    struct buf out = {0};
    while (*c) {
        size_t i = 0;
        while (i < COUNT_OF(fields) && strncasecmp(c, fields[i][0], strlen(fields[i][0])) != 0)
            i++;
        if (i < COUNT_OF(fields) ? !fields[i][1] : !strchr(" -/:.,_", *c))
            break;
        buf_add(&out, i < COUNT_OF(fields) ? slice_of(fields[i][1]) : (struct slice){c, 1});
        c += i < COUNT_OF(fields) ? strlen(fields[i][0]) : 1;
    }
    const char *text = sqlw_keep(w, &out);
    return *c ? NULL : expr_text(w->binder, text, format->at);
}

/* A rule such as "positive left" is for calls whose whole numbers are constants above 0. */
static const char *simpler_name(struct sql_writer *w, struct lookup l)
{
    for (size_t i = 0; i < l.count; i++)
        if (l.args[i]->type == TYPE_INTEGER &&
            (!is_given(l.args[i], TYPE_INTEGER) || l.args[i]->constant.integer <= 0))
            return l.name;
    const char *name = sqlw_format(w, "positive %s", l.name);
    return dictionary_find(w->flow->dictionary, w->engine, RULE_WRITE, name, l.args, l.count)
               ? name
               : l.name;
}

static struct lookup adapt_for_sqlite(struct sql_writer *w, struct expr *x, struct lookup l)
{
    struct expr *format = NULL;
    if ((sqlw_calls(x, "~~") || sqlw_calls(x, "!~~")) && is_given(l.args[1], TYPE_TEXT))
        return lookup_of(w, *l.name == '!' ? "not glob" : "glob",
                         EXPRS(l.args[0], glob_pattern(w, l.args[1])));
    if (sqlw_calls(x, "to_char") && is_given(l.args[1], TYPE_TEXT) && l.args[0]->type > TYPE_TEXT &&
        (format = strftime_format(w, l.args[1])))
        return lookup_of(w, "strftime", EXPRS(l.args[0], format));
    if (sqlw_calls(x, "extract") || sqlw_calls(x, "date_part") || sqlw_calls(x, "date_trunc"))
        l.args[0] = is_given(l.args[0], TYPE_TEXT) ? in_lower_case(w, l.args[0]) : l.args[0];
    if (sqlw_calls(x, "||") || sqlw_calls(x, "concat") || sqlw_calls(x, "concat_ws"))
        for (size_t i = 0; i < l.count && x->type == TYPE_TEXT; i++)
            l.args[i] = as_text(w, l.args[i]);
    l.name = simpler_name(w, l);
    return l;
}

/* A cast is looked up as "cast_date(text)", and with its modifiers as further arguments. */
static struct lookup lookup_of_cast(struct sql_writer *w, struct expr *x)
{
    struct binder *b = w->binder;
    struct expr *arg = x->args[0];
    const char *name = sqlw_format(w, "cast_%s", dictionary_type_word(x->cast));
    bool is_whole = sqlw_calls(arg, "floor") || sqlw_calls(arg, "ceil") ||
                    (sqlw_calls(arg, "trunc") && arg->count == 1) || sqlw_scale(w, arg) == 0;
    if (w->dialect == SQL_SQLITE && x->type == TYPE_INTEGER && arg->type != TYPE_INTEGER &&
        is_whole)
        return lookup_of(w, "whole number", EXPRS(arg));
    if (x->cast.precision < 0) {
        int scale =
            arg->type == TYPE_NUMERIC && x->type == TYPE_TEXT ? sqlw_scale(w, arg) : NO_SCALE;
        return scale == NO_SCALE
                   ? lookup_of(w, name, EXPRS(arg))
                   : lookup_of(w, "numeric text", EXPRS(arg, expr_integer(b, scale, x->at)));
    }
    if (w->dialect == SQL_SQLITE && arg->type != x->type &&
        (x->type != TYPE_NUMERIC || arg->type != TYPE_FLOAT))
        arg = expr_cast(b, arg, declared_plain(x->type), x->at);
    struct expr *precision = expr_integer(b, x->cast.precision, x->at);
    if (x->type != TYPE_NUMERIC)
        return lookup_of(w, name, EXPRS(arg, precision));
    return lookup_of(w, name, EXPRS(arg, precision, expr_integer(b, x->cast.scale, x->at)));
}

static bool is_operator(const char *name)
{
    return !isalpha((unsigned char)*name);
}

/* PostgreSQL itself makes a numeric of an integer that is beside one. */
static bool is_implied(const struct expr *x, const struct expr *other)
{
    return x->kind == EXPR_CAST && x->type == TYPE_NUMERIC && x->cast.precision < 0 &&
           x->args[0]->type == TYPE_INTEGER && other->type == TYPE_NUMERIC &&
           other->kind != EXPR_CAST && (other->kind != EXPR_CONSTANT || other->constant.scale > 0);
}

static struct fragment write_argument(struct sql_writer *w, struct expr *x, struct lookup l,
                                      size_t i)
{
    struct expr *arg = l.args[i];
    bool ranks = sqlw_calls(x, "greatest") || sqlw_calls(x, "least");
    if (sqlw_is_arithmetic(x) && sqlw_is_arithmetic(arg) && x->function->name[0] != '%')
        return sqlw_unrounded(w, arg);
    if (sqlw_is_arithmetic(x) && is_implied(arg, l.args[!i]))
        return sqlw_expr(w, arg->args[0]);
    if (arg->kind == EXPR_CONSTANT && arg->constant.type == TYPE_INTEGER &&
        (x->kind == EXPR_CAST || (x->type != TYPE_INTEGER && !sqlw_calls(x, "to_hex"))))
        return sqlw_constant(w, arg->constant, expr_declared(arg), true, arg->at);
    if (!is_operator(l.name) && !ranks && !sqlw_calls(x, "nullif"))
        return sqlw_expr(w, arg);
    struct fragment text = sqlw_beside(w, arg, l.args, l.count);
    return ranks && i == 0 ? sqlw_collate(w, text, arg->type, true, x->at) : text;
}

/* SQLite has no call that takes any number of these, so each argument has a template of its own,
 * as "concat item", and they are joined by the operator "concat items". */
static struct fragment write_items(struct sql_writer *w, struct expr *x, struct lookup l)
{
    const char *item = sqlw_format(w, "%s item", l.name);
    bool has_head = strcmp(l.name, "concat_ws") == 0;
    struct fragment head = has_head ? sqlw_expr(w, l.args[0]) : sqlw_atom(""), all = head;
    for (size_t i = has_head; i < l.count; i++) {
        struct fragment one = sqlw_expand(w,
                                          dictionary_template(w->flow, w->engine, RULE_WRITE, item,
                                                              EXPRS(l.args[i], l.args[0]), x->at),
                                          FRAGMENTS(sqlw_expr(w, l.args[i]), head), x->at);
        all = i == has_head ? one : sqlw_expand(w, "$1 || $2", FRAGMENTS(all, one), x->at);
    }
    return has_head ? sqlw_operator(w, "concat_ws", FRAGMENTS(all, head)) : all;
}

struct fragment sqlw_call(struct sql_writer *w, struct expr *x)
{
    if (w->dialect == SQL_HOSTED && (x->kind == EXPR_CAST || x->function->body))
        return sqlw_hosted_call(w, x);
    struct lookup l = x->kind == EXPR_CAST ? lookup_of_cast(w, x)
                                           : lookup_of(w, x->function->name, x->args, x->count);
    if (w->dialect == SQL_SQLITE && x->kind == EXPR_CALL) {
        bool adds = sqlw_calls(x, "+");
        struct span by;
        for (size_t i = !adds; (adds || sqlw_calls(x, "-")) && x->count == 2 && i < 2; i++)
            if (find_span(x->args[i], &by) && x->type != TYPE_INTERVAL)
                return shift(w, x->args[!i], by, adds ? 1 : -1);
        l = adapt_for_sqlite(w, x, l);
        if ((sqlw_calls(x, "concat") || sqlw_calls(x, "concat_ws")) &&
            !dictionary_find(w->flow->dictionary, w->engine, RULE_WRITE, l.name, l.args, l.count))
            return write_items(w, x, l);
    }
    const char *template =
        dictionary_template(w->flow, w->engine, RULE_WRITE, l.name, l.args, l.count, x->at);
    struct fragment *args = binder_new(w->binder, l.count + 1, sizeof *args);
    for (size_t i = 0; i < l.count; i++)
        args[i] = write_argument(w, x, l, i);
    struct fragment text = sqlw_expand(w, template, args, l.count, x->at);
    text.varies |= sqlw_calls(x, "random");
    return text;
}
