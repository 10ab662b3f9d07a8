/* Calls and casts, as the dictionary has them. */
#include "flow/sql_out/call.h"

#include "flow/dictionary.h"

#include <ctype.h>

struct lookup sqlw_lookup(struct sql_writer *w, const char *name, struct expr *const *args,
                          size_t count)
{
    struct expr **copy = binder_new(w->binder, count + 1, sizeof(struct expr *));
    for (size_t i = 0; i < count; i++)
        copy[i] = args[i];
    return (struct lookup){name, copy, count};
}

static bool may_overflow(struct declared_type to, struct declared_type from)
{
    if (to.type == TYPE_INTEGER)
        return from.type == TYPE_INTEGER && to.width < from.width;
    return to.type == TYPE_NUMERIC && to.precision >= 0 &&
           (from.type != TYPE_NUMERIC || from.precision < 0 ||
            to.precision - to.scale < from.precision - from.scale);
}

/* A cast is looked up as "cast_date(text)", and with its modifiers as further arguments. */
static struct lookup lookup_of_cast(struct sql_writer *w, struct expr *x)
{
    struct binder *b = w->binder;
    struct expr *arg = x->args[0];
    const char *name = sqlw_format(w, "cast_%s", dictionary_type_word(x->cast));
    if (w->dialect == SQL_SQLITE && may_overflow(x->cast, expr_declared(arg)))
        sqlw_note_limits(w, x->at);
    if (w->dialect == SQL_SQLITE && x->type == TYPE_INTEGER && sqlw_is_drawn(w, arg))
        return sqlw_lookup(w, "whole number", EXPRS(expr_function(b, "round", &arg, 1, x->at)));
    bool is_whole = sqlw_calls(arg, "floor") || sqlw_calls(arg, "ceil") ||
                    (sqlw_calls(arg, "trunc") && arg->count == 1) || sqlw_scale(w, arg) == 0;
    if (w->dialect == SQL_SQLITE && x->type == TYPE_INTEGER && arg->type != TYPE_INTEGER &&
        is_whole)
        return sqlw_lookup(w, "whole number", EXPRS(arg));
    if (x->cast.precision < 0) {
        int scale =
            arg->type == TYPE_NUMERIC && x->type == TYPE_TEXT ? sqlw_scale(w, arg) : NO_SCALE;
        return scale == NO_SCALE
                   ? sqlw_lookup(w, name, EXPRS(arg))
                   : sqlw_lookup(w, "numeric text", EXPRS(arg, expr_integer(b, scale, x->at)));
    }
    if (w->dialect == SQL_SQLITE && arg->type != x->type &&
        (x->type != TYPE_NUMERIC || arg->type != TYPE_FLOAT))
        arg = expr_cast(b, arg, declared_plain(x->type), x->at);
    struct expr *precision = expr_integer(b, x->cast.precision, x->at);
    if (x->type != TYPE_NUMERIC)
        return sqlw_lookup(w, name, EXPRS(arg, precision));
    return sqlw_lookup(w, name, EXPRS(arg, precision, expr_integer(b, x->cast.scale, x->at)));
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
    return ranks && i == 0 ? sqlw_collate_choice(w, text, arg->type, x->at) : text;
}

/* What PostgreSQL picks under COLLATE "C" keeps that collation. */
static void check_case(struct sql_writer *w, const struct expr *x)
{
    static const char *const names[] = {"lower", "upper", "initcap", "~~*", "!~~*", "~*", "!~*"};
    for (size_t i = 0; w->picked_by_bytes && i < COUNT_OF(names); i++)
        if (sqlw_calls(x, names[i]))
            flow_remark(w->flow, x->at,
                        "in text that min, max, least or greatest has picked by its bytes, "
                        "PostgreSQL knows the case of ASCII letters only");
}

struct fragment sqlw_call(struct sql_writer *w, struct expr *x)
{
    if (w->dialect == SQL_HOSTED && (x->kind == EXPR_CAST || x->function->body))
        return sqlw_hosted_call(w, x);
    struct fragment text;
    bool is_adapted = w->dialect == SQL_SQLITE && x->kind == EXPR_CALL;
    if (is_adapted && sqlw_shift(w, x, &text))
        return text;
    struct lookup l = is_adapted             ? sqlw_adapt(w, x)
                      : x->kind == EXPR_CAST ? lookup_of_cast(w, x)
                                             : sqlw_lookup(w, x->function->name, x->args, x->count);
    if (is_adapted && sqlw_concatenate(w, x, l, &text))
        return text;
    const char *template =
        dictionary_template(w->flow, w->engine, RULE_WRITE, l.name, l.args, l.count, x->at);
    struct fragment *args = binder_new(w->binder, l.count + 1, sizeof *args);
    for (size_t i = 0; i < l.count; i++)
        args[i] = write_argument(w, x, l, i);
    check_case(w, x);
    text = sqlw_expand(w, template, args, l.count, x->at);
    text.varies |= sqlw_calls(x, "random");
    return text;
}
