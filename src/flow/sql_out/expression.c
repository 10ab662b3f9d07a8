/* Expressions, by their kind. */
#include "flow/sql_out/writer.h"

bool sqlw_calls(const struct expr *x, const char *name)
{
    return x->kind == EXPR_CALL && strcmp(x->function->name, name) == 0;
}

struct fragment sqlw_meant(struct sql_writer *w, const struct meaning *m)
{
    if (m->expr)
        return sqlw_expr(w, m->expr);
    if (m->summary)
        return sqlw_summary(w, m->summary, m->over);
    const struct block *b = w->scope;
    if (b && b->from_count == 1 && b->from[0].source == m->source && !b->qualifies)
        return sqlw_atom(m->name);
    return sqlw_atom(m->source ? sqlw_format(w, "%s.%s", m->source->alias, m->name) : "NULL");
}

struct fragment sqlw_beside(struct sql_writer *w, struct expr *x, struct expr *const *others,
                            size_t count)
{
    if (x->kind != EXPR_CONSTANT)
        return sqlw_expr(w, x);
    struct declared_type type = expr_declared(x);
    bool is_typed = false;
    for (size_t i = 0; i < count && !is_typed; i++)
        is_typed = others[i]->kind != EXPR_CONSTANT && others[i]->type == x->type &&
                   expr_declared(others[i]).width >= type.width &&
                   (!type.is_padded || expr_declared(others[i]).is_padded);
    return sqlw_constant(w, x->constant, type, is_typed, x->at);
}

/* A CASE in an ELSE becomes further branches, since SQLite's parser allows little depth. */
static struct expr *join_cases(struct sql_writer *w, const struct expr *x)
{
    struct expr *flat = expr_new(w->binder, EXPR_CASE, x->type, x->at);
    for (const struct expr *part = x; part;) {
        struct expr *last = part->args[part->count - 1];
        bool goes_on = last->kind == EXPR_CASE;
        for (size_t i = 0; i < part->count - goes_on; i++)
            expr_add(w->binder, flat, part->args[i]);
        part = goes_on ? last : NULL;
    }
    return flat;
}

static struct fragment write_case(struct sql_writer *w, struct expr *x)
{
    struct expr **results = binder_new(w->binder, x->count, sizeof(struct expr *));
    size_t count = 0, width = 0;
    for (size_t i = 0; i < x->count; i++)
        if ((i % 2 == 1 || i + 1 == x->count) && x->args[i]->kind != EXPR_CONSTANT && count == 0)
            results[count++] = x->args[i];
    const char **lines = sqlw_texts(w, x->count), **line = lines;
    bool varies = false;
    for (size_t i = 0; i < x->count; i += 2) {
        bool is_else = i + 1 == x->count;
        struct expr *result = x->args[i + !is_else];
        if (is_else && i > 0 && result->kind == EXPR_CONSTANT && value_is_null(result->constant))
            break;
        struct fragment test = is_else ? sqlw_atom("") : sqlw_expr(w, x->args[i]);
        struct fragment value = sqlw_beside(w, result, results, count);
        varies |= test.varies || value.varies;
        *line = is_else ? sqlw_format(w, "ELSE %s", value.text)
                        : sqlw_format(w, "WHEN %s THEN %s", sqlw_indent(w, test.text), value.text);
        width += strchr(*line, '\n') ? LINE_WIDTH : strlen(*line);
        line++;
    }
    struct buf out = {0};
    bool is_long = width > LINE_WIDTH - sizeof "CASE END";
    for (line = lines; *line; line++)
        buf_format(&out, "%s%s", is_long ? "\n  " : " ", sqlw_indent(w, *line));
    return (struct fragment){
        sqlw_format(w, "CASE%s%sEND", sqlw_keep(w, &out), is_long ? "\n" : " "), LEVEL_ATOM,
        varies};
}

static struct fragment write_coalesce(struct sql_writer *w, struct expr *x)
{
    struct fragment *args = binder_new(w->binder, x->count, sizeof *args);
    for (size_t i = 0; i < x->count; i++)
        args[i] = sqlw_beside(w, x->args[i], x->args, MIN(x->count, MOST_ARGUMENTS));
    return sqlw_expand(w, "coalesce($*)", args, x->count, x->at);
}

static struct fragment write_kind(struct sql_writer *w, struct expr *x)
{
    switch (x->kind) {
    case EXPR_CONSTANT:
        return sqlw_constant(w, x->constant, expr_declared(x), false, x->at);
    case EXPR_COLUMN:
        return sqlw_meant(w, sqlw_meaning(w, x->column));
    case EXPR_CALL:
    case EXPR_CAST:
        if (sqlw_is_comparison(x))
            return sqlw_comparison(w, x, false);
        return sqlw_calls(x, "not") ? sqlw_negation(w, x) : sqlw_call(w, x);
    case EXPR_AND:
    case EXPR_OR:
        return sqlw_connect(w, x->kind, x->args, x->count);
    case EXPR_CASE:
        return x->count == 1 ? sqlw_expr(w, x->args[0]) : write_case(w, join_cases(w, x));
    case EXPR_COALESCE:
        return x->count == 1 ? sqlw_expr(w, x->args[0]) : write_coalesce(w, x);
    case EXPR_SCALAR:
    case EXPR_EXISTS:
    case EXPR_ANY:
    case EXPR_ALL:
        return sqlw_subquery(w, x, false);
    case EXPR_PARAMETER:
        break;
    }
    refuse(w->binder, x->at, "a parameter cannot be written as SQL");
    return sqlw_atom("NULL");
}

struct fragment sqlw_unrounded(struct sql_writer *w, struct expr *x)
{
    if (!binder_descend(w->binder))
        return sqlw_atom("NULL");
    w->uses_zone |= x->type == TYPE_TIMESTAMPTZ && !sqlw_is_native(w, x->at);
    struct fragment text = write_kind(w, x);
    binder_ascend(w->binder);
    return text;
}

struct fragment sqlw_expr(struct sql_writer *w, struct expr *x)
{
    struct fragment text = sqlw_unrounded(w, x);
    if (w->dialect != SQL_SQLITE || !sqlw_is_arithmetic(x))
        return text;
    return sqlw_round(w, text, sqlw_scale(w, x), x->at);
}
