/* Gives types to the conditions and queries of stages. These see JSON: a whole number is a bigint,
 * any other is numeric, a time is text, and text is read as whatever it meets. */
#include "flow/topology_in/reader.h"

#include "operators/postgres/source_sql.h"

#include <ctype.h>

struct typer {
    struct binder *b;
    const struct scan *scan;
    const struct plan *rows;
    size_t at;
};

struct column *records_column(const struct plan *rows, const char *name)
{
    for (size_t i = 0; i < rows->column_count; i++)
        if (strcmp(rows->columns[i]->name, name) == 0)
            return rows->columns[i];
    return NULL;
}

const struct scan *records_scan(const struct statement *statement)
{
    static const struct scan none;
    return statement->scan_count > 0 ? &statement->scans[0]->scan : &none;
}

const char *records_path(const struct scan *scan, const struct expr *x)
{
    for (size_t i = 0; x->kind == EXPR_COLUMN && i < scan->field_count; i++)
        if (scan->fields[i].column == x->column && scan->fields[i].source == FIELD_PATH)
            return scan->fields[i].path;
    return NULL;
}

static bool calls(const struct expr *x, const char *names)
{
    return x->kind == EXPR_CALL && sql_token_is(slice_of(x->function->name), names);
}

bool records_is_comparison(const struct expr *x)
{
    return calls(x, "= <> < <= > >= ") ||
           (x->kind == EXPR_CALL && strcmp(x->function->name, "is distinct from") == 0);
}

bool records_time_sorts(enum type type, const char *symbol, struct slice constant)
{
    static const char shape[] = "0000-00-00";
    bool is_date = constant.size == strlen(shape);
    for (size_t i = 0; is_date && i < constant.size; i++)
        is_date = shape[i] == (isdigit((unsigned char)constant.data[i]) ? '0' : constant.data[i]);
    struct value v = value_over(TYPE_TEXT, constant);
    struct arena scratch = {0};
    struct error ignored;
    is_date = is_date && value_coerce(&v, TYPE_DATE, &scratch, &ignored);
    arena_free(&scratch);
    /* The text of a day's midnight is longer than that of the day. */
    return is_date && (type == TYPE_DATE || ((type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ) &&
                                             sql_token_is(slice_of(symbol), ">= < ")));
}

static bool is_number(enum type type)
{
    return type >= TYPE_INTEGER && type <= TYPE_FLOAT;
}

static struct expr *as_it_is(struct typer *t, const struct expr *x)
{
    const char *path = records_path(t->scan, x);
    const struct column *column = path ? records_column(t->rows, path) : NULL;
    if (column)
        return expr_column(t->b, column, t->at);
    return path ? refuse(t->b, t->at, "'%s' is no field at the top of its records", path)
                : refuse(t->b, t->at, "it uses a whole record, or a column of a subquery");
}

static struct expr *give_type(struct typer *t, const struct expr *x);

/* Whether a field's JSON serves as its value does, for an argument of `user`. */
static bool serves(const struct expr *field, const struct expr *user, size_t position)
{
    struct declared_type type = expr_declared(field);
    if (user->kind == EXPR_CALL && strstr(user->function->name, " null"))
        return type.type != TYPE_JSON;
    if (type.type == TYPE_FLOAT)
        return type.width == 8 && records_is_comparison(user);
    if (type.type < TYPE_DATE)
        return !type.is_padded;
    if (type.type == TYPE_JSON || type.type == TYPE_INTERVAL)
        return false;
    if (user->kind == EXPR_CAST)
        return user->type >= TYPE_DATE && user->type <= TYPE_TIMESTAMPTZ;
    return records_is_comparison(user) && position == 0 && user->args[1]->kind == EXPR_CONSTANT &&
           user->args[1]->type == TYPE_TEXT &&
           records_time_sorts(type.type, user->function->name,
                              value_bytes(user->args[1]->constant));
}

static struct expr *type_argument(struct typer *t, const struct expr *user, size_t position)
{
    struct expr *x = give_type(t, user->args[position]);
    if (x->kind != EXPR_COLUMN)
        return x;
    if (!serves(x, user, position))
        return refuse(t->b, t->at, "it sees the field '%s' as JSON, and not as a value of type %s",
                      x->column->name, declared_name(t->b, x->column->declared));
    bool widens = x->type == TYPE_INTEGER && calls(user, "+ - * / abs ");
    return widens ? expr_cast(t->b, x, declared_plain(TYPE_INTEGER), t->at) : x;
}

static bool has_fraction(const struct expr *x)
{
    return x->type == TYPE_FLOAT ||
           (x->type == TYPE_NUMERIC && (x->kind == EXPR_CONSTANT || x->kind == EXPR_CAST));
}

static struct expr *type_call(struct typer *t, const struct expr *x, struct expr **args)
{
    bool computes = calls(x, "+ - * / % abs round floor ceil "), meets_number = false;
    for (size_t i = 0; i < x->count; i++)
        meets_number |= is_number(args[i]->type);
    /* Which division it is depends on whether a value has a fraction. */
    if (calls(x, "/ ") && (args[0]->type != TYPE_INTEGER || args[1]->type != TYPE_INTEGER) &&
        !has_fraction(x->args[0]) && !has_fraction(x->args[1]))
        return refuse(t->b, t->at,
                      "its '/' drops the remainder for some records only; add ::numeric");
    for (size_t i = 0; i < x->count; i++)
        if (args[i]->type == TYPE_TEXT && args[i]->kind != EXPR_CONSTANT &&
            (computes || (meets_number && records_is_comparison(x))))
            args[i] = expr_cast(t->b, args[i], declared_plain(TYPE_NUMERIC), t->at);
    return expr_function(t->b, x->function->name, args, x->count, t->at);
}

/* Each record gets one of the results as it is, so none may be converted to fit another. */
static struct expr *type_choice(struct typer *t, const struct expr *x, struct expr **args)
{
    enum type known = TYPE_ANY;
    for (size_t i = 0; i < x->count; i++) {
        enum type type = args[i]->type == TYPE_INTEGER ? TYPE_NUMERIC : args[i]->type;
        if (type == TYPE_ANY || (x->kind == EXPR_CASE && i % 2 == 0 && i + 1 < x->count))
            continue;
        if (known != TYPE_ANY && type != known)
            return refuse(t->b, t->at, "a CASE or coalesce() in it gives values of several types");
        known = type;
    }
    return expr_form(t->b, x->kind, args, x->count, t->at);
}

static struct expr *type_form(struct typer *t, const struct expr *x)
{
    struct expr **args = binder_new(t->b, x->count + 1, sizeof(struct expr *));
    for (size_t i = 0; i < x->count; i++)
        args[i] = type_argument(t, x, i);
    switch (binder_error(t->b) ? EXPR_PARAMETER : x->kind) {
    case EXPR_CALL:
        return type_call(t, x, args);
    case EXPR_CAST:
        return expr_cast(t->b, args[0], x->cast, t->at);
    case EXPR_AND:
    case EXPR_OR:
        return expr_form(t->b, x->kind, args, x->count, t->at);
    case EXPR_CASE:
    case EXPR_COALESCE:
        return type_choice(t, x, args);
    default:
        return refuse(t->b, t->at, "it has a subquery");
    }
}

static struct expr *give_type(struct typer *t, const struct expr *x)
{
    if (x->kind == EXPR_COLUMN)
        return as_it_is(t, x);
    if (x->kind == EXPR_CONSTANT) {
        struct value v = value_keep(x->constant, binder_arena(t->b));
        if (v.type == TYPE_TEXT)
            return expr_text(t->b, arena_copy(binder_arena(t->b), value_bytes(v)), t->at);
        return v.type == TYPE_INTEGER ? expr_integer(t->b, v.integer, t->at)
                                      : expr_constant(t->b, v, t->at);
    }
    if (!binder_descend(t->b))
        return expr_constant(t->b, VALUE_NULL, t->at);
    struct expr *typed = type_form(t, x);
    binder_ascend(t->b);
    return typed;
}

static struct expr *type_condition(struct typer *t, const struct expr *x)
{
    struct expr *typed = give_type(t, x);
    if (typed->type != TYPE_BOOLEAN && typed->type != TYPE_TEXT && typed->type != TYPE_ANY)
        return refuse(t->b, t->at, "its condition is of type %s", type_name(typed->type));
    return expr_cast(t->b, typed, declared_plain(TYPE_BOOLEAN), t->at);
}

struct expr *records_condition(struct blueprint *p, const struct station *s,
                               const struct plan *rows, const char *text)
{
    struct sql_error err;
    struct statement *statement = records_parse_condition(text, &err);
    if (!statement)
        return refuse(p->b, s->at, "%s", err.error.text);
    struct typer t = {p->b, records_scan(statement), rows, s->at};
    const struct expr *x = statement->plan->left->condition;
    struct expr *typed = x ? type_condition(&t, x) : refuse(p->b, s->at, "it has no condition");
    statement_free(statement);
    return typed;
}

struct statement *records_parse_condition(const char *text, struct sql_error *err)
{
    static const char *const none[] = {NULL};
    return sql_parse_condition(text, &(struct sql_catalog){.tables = none, .functions = none}, err);
}

static void bind_result(struct typer *t, struct plan *result, const char *name, struct expr *x)
{
    if (records_column(result, name))
        refuse(t->b, t->at, "its result has the field '%s' twice", name);
    plan_bind(t->b, result, binder_format(t->b, "%s", name), x);
}

struct plan *records_query(struct blueprint *p, const struct station *s, struct plan *rows,
                           const char *table, const char *text)
{
    const char *const tables[] = {table, NULL};
    struct sql_error err;
    struct statement *statement =
        sql_parse(text, &(struct sql_catalog){.tables = tables, .functions = tables + 1}, &err);
    const struct plan *top = statement ? statement->plan : NULL, *below = top ? top->left : NULL;
    const struct expr *condition = below && below->kind == PLAN_FILTER ? below->condition : NULL;
    if (!below || (condition ? below->left : below)->kind != PLAN_SCAN) {
        refuse(p->b, s->at, "its query has a window, or more than SELECT, FROM and WHERE");
        statement_free(statement);
        return NULL;
    }
    struct typer t = {p->b, records_scan(statement), rows, s->at};
    struct plan *kept = plan_filter(p->b, rows, condition ? type_condition(&t, condition) : NULL);
    struct plan *result = plan_new(p->b, PLAN_PROJECT, kept, s->at);
    for (const struct binding *x = top->bindings; x < top->bindings + top->binding_count; x++) {
        for (size_t i = 0; x->column->spreads && i < rows->column_count; i++)
            bind_result(&t, result, rows->columns[i]->name,
                        expr_column(p->b, rows->columns[i], s->at));
        if (!x->column->spreads)
            bind_result(&t, result, x->column->name, give_type(&t, x->expr));
    }
    statement_free(statement);
    return result;
}

struct plan *records_having(struct blueprint *p, const struct station *s, struct plan *rows,
                            const char *field)
{
    const struct column *column = records_column(rows, field);
    struct expr *x = column
                         ? expr_column(p->b, column, s->at)
                         : refuse(p->b, s->at, "'%s' is no field at the top of its records", field);
    return plan_filter(p->b, rows, expr_function(p->b, "is not null", EXPRS(x), s->at));
}
