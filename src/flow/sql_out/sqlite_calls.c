/* Brings the arguments of some calls into a form for SQLite that no template could make. */
#include "flow/dictionary.h"
#include "flow/sql_out/call.h"
#include "sql/values/characters.h"

#include <ctype.h>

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

/* A rule such as "positive left" is for calls whose whole numbers are constants above 0. */
static const char *simpler_name(struct sql_writer *w, struct lookup l)
{
    for (size_t i = 0; i < l.count; i++)
        if (l.args[i]->type == TYPE_INTEGER &&
            (!sqlw_is_given(l.args[i], TYPE_INTEGER) || l.args[i]->constant.integer <= 0))
            return l.name;
    const char *name = sqlw_format(w, "positive %s", l.name);
    return dictionary_find(w->flow->dictionary, w->engine, RULE_WRITE, name, l.args, l.count)
               ? name
               : l.name;
}

static bool has_rule(struct sql_writer *w, struct lookup l)
{
    return dictionary_find(w->flow->dictionary, w->engine, RULE_WRITE, l.name, l.args, l.count) !=
           NULL;
}

/* For calls whose second argument is a constant pattern or format. */
static struct lookup adapt_pattern(struct sql_writer *w, const struct expr *x, struct lookup l)
{
    struct expr *made = NULL;
    if (sqlw_calls(x, "~~") || sqlw_calls(x, "!~~"))
        return sqlw_lookup(w, *l.name == '!' ? "not glob" : "glob",
                           EXPRS(l.args[0], glob_pattern(w, l.args[1])));
    if (sqlw_calls(x, "to_char") && l.args[0]->type > TYPE_TEXT)
        made = sqlw_strftime_format(w, l.args[1]);
    if (made)
        return sqlw_lookup(w, "strftime", EXPRS(l.args[0], made));
    if ((sqlw_calls(x, "to_date") || sqlw_calls(x, "to_timestamp")) && !has_rule(w, l))
        made = sqlw_as_iso(w, l.args[0], l.args[1]);
    return made ? sqlw_lookup(w, x->type == TYPE_DATE ? "iso date" : "iso timestamp", EXPRS(made))
                : l;
}

bool sqlw_is_drawn(const struct sql_writer *w, const struct expr *x)
{
    if (x->kind == EXPR_COLUMN)
        x = sqlw_meaning(w, x->column)->expr;
    if (!x || x->kind != EXPR_CALL || x->type != TYPE_FLOAT)
        return false;
    if (x->count != 2 || !strchr("+-*/", x->function->name[0]))
        return sqlw_calls(x, "random");
    /* Only one side is followed, or columns that are used twice would make this exponential. */
    return sqlw_is_drawn(w, x->args[x->args[0]->kind == EXPR_CONSTANT]);
}

/* One replace() for each character, unless one would undo another. */
static struct lookup adapt_translation(struct sql_writer *w, struct lookup l)
{
    enum {
        MOST_REPLACED = 16
    }; /* SQLite's parser has a small stack */
    struct binder *b = w->binder;
    struct slice from = value_bytes(l.args[1]->constant), to = value_bytes(l.args[2]->constant);
    struct expr *text = l.args[0];
    for (size_t count = 0; from.size > 0; count++) {
        struct slice old = characters_next(&from), fresh = to.size > 0 ? characters_next(&to) : to;
        if (count == MOST_REPLACED || (fresh.size > 0 && slice_find(from, fresh)))
            return l;
        struct expr *was = expr_constant(b, value_over(TYPE_TEXT, old), text->at);
        struct expr *is = expr_constant(b, value_over(TYPE_TEXT, fresh), text->at);
        if (from.size == 0)
            return sqlw_lookup(w, "replace", EXPRS(text, was, is));
        text = expr_function(b, "replace", EXPRS(text, was, is), text->at);
    }
    return l;
}

struct lookup sqlw_adapt(struct sql_writer *w, struct expr *x)
{
    struct lookup l = sqlw_lookup(w, x->function->name, x->args, x->count);
    if (l.count == 2 && sqlw_is_given(l.args[1], TYPE_TEXT))
        l = adapt_pattern(w, x, l);
    if (sqlw_calls(x, "translate") && sqlw_is_given(l.args[1], TYPE_TEXT) &&
        sqlw_is_given(l.args[2], TYPE_TEXT))
        l = adapt_translation(w, l);
    if (sqlw_calls(x, "extract") || sqlw_calls(x, "date_part") || sqlw_calls(x, "date_trunc"))
        l.args[0] = sqlw_is_given(l.args[0], TYPE_TEXT) ? in_lower_case(w, l.args[0]) : l.args[0];
    if (sqlw_calls(x, "||") || sqlw_calls(x, "concat") || sqlw_calls(x, "concat_ws"))
        for (size_t i = 0; i < l.count && x->type == TYPE_TEXT; i++)
            l.args[i] = as_text(w, l.args[i]);
    l.name =
        sqlw_calls(x, "round") && sqlw_is_drawn(w, l.args[0]) ? "random round" : simpler_name(w, l);
    return l;
}

/* Each argument has a template of its own, as "concat item". */
bool sqlw_concatenate(struct sql_writer *w, struct expr *x, struct lookup l, struct fragment *text)
{
    bool has_separator = sqlw_calls(x, "concat_ws");
    if ((!has_separator && !sqlw_calls(x, "concat")) || has_rule(w, l))
        return false;
    const char *name = sqlw_format(w, "%s item", l.name);
    struct fragment separator = has_separator ? sqlw_expr(w, l.args[0]) : sqlw_atom("");
    *text = separator;
    for (size_t i = has_separator; i < l.count; i++) {
        const char *template = dictionary_template(w->flow, w->engine, RULE_WRITE, name,
                                                   EXPRS(l.args[i], l.args[0]), x->at);
        struct fragment item =
            sqlw_expand(w, template, FRAGMENTS(sqlw_expr(w, l.args[i]), separator), x->at);
        *text =
            i == has_separator ? item : sqlw_expand(w, "$1 || $2", FRAGMENTS(*text, item), x->at);
    }
    if (has_separator)
        *text = sqlw_operator(w, "concat_ws", FRAGMENTS(*text, separator));
    return true;
}
