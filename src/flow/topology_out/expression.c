/* Expressions in the SQL of stages. That has the functions of flows, but knows a field only by its
 * JSON, so a cast gives each its type again. */
#include "flow/topology_out/writer.h"

#include "flow/sql_out/sql_out.h"

#include <ctype.h>

static const struct {
    const char *name, *before, *between, *after;
} operators[] = {
    {"not", "NOT ", "", ""},
    {"is null", "", "", " IS NULL"},
    {"is not null", "", "", " IS NOT NULL"},
    {"is true", "", "", " IS TRUE"},
    {"is false", "", "", " IS FALSE"},
    {"is distinct from", "", " IS DISTINCT FROM ", ""},
    {"~~", "", " LIKE ", ""},
    {"~~*", "", " ILIKE ", ""},
    {"!~~", "", " NOT LIKE ", ""},
    {"!~~*", "", " NOT ILIKE ", ""},
};

struct printer {
    struct topology_writer *writer;
    const struct pending *rows;
    struct buf text;
    bool has_failed;
};

const char *topw_identifier(struct topology_writer *w, const char *name)
{
    return sql_name(w->flow, SQL_POSTGRES, name);
}

/* With none of the modifiers, which the value already obeys. */
static const char *type_for(struct topology_writer *w, struct declared_type type)
{
    struct declared_type plain = declared_plain(type.type);
    plain.width = type.type == TYPE_FLOAT ? type.width : plain.width;
    return declared_name(w->binder, plain);
}

static bool is_native(enum type type)
{
    return type == TYPE_BOOLEAN || type == TYPE_INTEGER || type == TYPE_TEXT;
}

const char *topw_field(struct topology_writer *w, const char *name, struct declared_type type)
{
    name = topw_identifier(w, name);
    return is_native(type.type) ? name
                                : binder_format(w->binder, "%s::%s", name, type_for(w, type));
}

const char *topw_value(const struct pending *rows, const struct column *column)
{
    for (size_t i = 0; i < rows->count; i++)
        if (rows->columns[i] == column)
            return rows->values[i];
    return "NULL";
}

static void say(struct printer *p, const char *text)
{
    buf_add(&p->text, slice_of(text));
}

static void print_constant(struct printer *p, const struct expr *x)
{
    struct value v = x->constant;
    if (value_is_null(v)) {
        say(p, "NULL");
        return;
    }
    struct buf text = {0};
    value_add_text(&text, v);
    const char *digits = buf_string(&text);
    p->has_failed |= strlen(digits) != text.size;
    if (v.type == TYPE_BOOLEAN) {
        say(p, v.integer ? "TRUE" : "FALSE");
    } else if ((v.type == TYPE_INTEGER && v.integer > INT64_MIN) ||
               (v.type == TYPE_NUMERIC && strchr(digits, '.'))) {
        buf_format(&p->text, *digits == '-' ? "(%s)" : "%s", digits);
    } else if (v.type <= TYPE_FLOAT && !digits[strspn(digits, "0123456789.")]) {
        buf_format(&p->text, "%s::%s", digits, type_for(p->writer, expr_declared(x)));
    } else {
        say(p, "'");
        for (const char *c = digits; *c; c++)
            buf_add(&p->text, *c == '\'' ? SLICE_LITERAL("''") : (struct slice){c, 1});
        say(p, v.type == TYPE_TEXT ? "'" : "'::");
        say(p, v.type == TYPE_TEXT ? "" : type_for(p->writer, expr_declared(x)));
    }
    buf_free(&text);
}

static void print(struct printer *p, const struct expr *x, bool is_operand);

static void print_list(struct printer *p, const struct expr *x, const char *before,
                       const char *between, const char *after)
{
    say(p, before);
    for (size_t i = 0; i < x->count; i++) {
        say(p, i > 0 ? between : "");
        print(p, x->args[i], *between != ',');
    }
    say(p, after);
}

static size_t operator_of(const struct expr *x)
{
    size_t i = 0;
    while (i < COUNT_OF(operators) && strcmp(operators[i].name, x->function->name) != 0)
        i++;
    return i;
}

/* In a script of its own, PostgreSQL orders text by the database's collation. */
static bool is_collated(struct topology_writer *w, const struct expr *x)
{
    static const char *const names[] = {"<", "<=", ">", ">=", "least", "greatest"};
    const struct part *part = flow_part_at(w->flow, x->at);
    bool orders = false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        orders |= strcmp(x->function->name, names[i]) == 0;
    return orders && x->args[0]->type == TYPE_TEXT && w->is_postgres && part &&
           part->language == &postgres_language;
}

static void print_call(struct printer *p, const struct expr *x)
{
    struct topology_writer *w = p->writer;
    const char *name = x->function->name;
    struct error ignored;
    size_t i = operator_of(x);
    p->has_failed |= function_find(name, x->count, &ignored) != x->function || is_collated(w, x);
    bool is_syntax =
        strcmp(name, "nullif") == 0 || strcmp(name, "greatest") == 0 || strcmp(name, "least") == 0;
    if (i < COUNT_OF(operators))
        print_list(p, x, operators[i].before, operators[i].between, operators[i].after);
    else if (!isalpha((unsigned char)*name))
        print_list(p, x, x->count == 1 ? name : "", binder_format(w->binder, " %s ", name), "");
    else
        print_list(p, x,
                   binder_format(w->binder, "%s(", is_syntax ? name : topw_identifier(w, name)),
                   ", ", ")");
}

static void print_case(struct printer *p, const struct expr *x)
{
    say(p, x->count > 1 ? "CASE" : "");
    for (size_t i = 0; i < x->count; i++) {
        if (x->count > 1)
            say(p, i + 1 == x->count ? " ELSE " : i % 2 ? " THEN " : " WHEN ");
        print(p, x->args[i], x->count == 1);
    }
    say(p, x->count > 1 ? " END" : "");
}

static void print_kind(struct printer *p, const struct expr *x)
{
    struct binder *b = p->writer->binder;
    if (x->kind == EXPR_CONSTANT)
        print_constant(p, x);
    else if (x->kind == EXPR_COLUMN)
        say(p, topw_value(p->rows, x->column));
    else if (x->kind == EXPR_CALL)
        print_call(p, x);
    else if (x->kind == EXPR_CAST)
        print_list(p, x, "", "", binder_format(b, "::%s", declared_name(b, x->cast)));
    else if (x->kind == EXPR_AND || x->kind == EXPR_OR)
        print_list(p, x, "", x->kind == EXPR_AND ? " AND " : " OR ", "");
    else if (x->kind == EXPR_CASE)
        print_case(p, x);
    else if (x->kind == EXPR_COALESCE)
        print_list(p, x, "coalesce(", ", ", ")");
    else
        p->has_failed = true;
}

static void print(struct printer *p, const struct expr *x, bool is_operand)
{
    p->has_failed |= p->text.size > LONGEST_CLAUSE;
    if (p->has_failed || !binder_descend(p->writer->binder))
        return;
    bool is_open = x->kind == EXPR_AND || x->kind == EXPR_OR ||
                   (x->kind == EXPR_CALL && (operator_of(x) < COUNT_OF(operators) ||
                                             !isalpha((unsigned char)*x->function->name)));
    say(p, is_operand && is_open ? "(" : "");
    print_kind(p, x);
    say(p, is_operand && is_open ? ")" : "");
    binder_ascend(p->writer->binder);
}

const char *topw_expression(struct topology_writer *w, const struct pending *rows,
                            const struct expr *x, bool is_operand)
{
    struct printer p = {.writer = w, .rows = rows};
    print(&p, x, is_operand);
    const char *text = topw_keep(w, &p.text);
    return p.has_failed ? NULL : text;
}
