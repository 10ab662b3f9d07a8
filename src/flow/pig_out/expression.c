/* The forms of expressions. Pig's AND, OR and NOT have three values as SQL's do, but its ?: and
 * CASE give null where a condition does. */
#include "flow/pig_out/writer.h"

bool pig_is_call(const struct expr *x, const char *name)
{
    return x->kind == EXPR_CALL && strcmp(x->function->name, name) == 0;
}

static bool is_null(const struct expr *x)
{
    return x->kind == EXPR_CONSTANT && value_is_null(x->constant);
}

static struct pig_term column(struct pig_writer *w, const struct pig_rows *rows,
                              const struct expr *x)
{
    for (size_t i = 0; i < rows->count; i++)
        if (rows->columns[i] == x->column)
            return rows->terms[i];
    refuse(w->binder, x->at, "%s is not at hand where Pig would need it", x->column->name);
    return pig_term("null", LEVEL_ATOM);
}

/* Whether it is x = 1 OR x = 2 and so on; or the same with <> and AND. */
static bool is_membership(const struct expr *x)
{
    bool fits = (x->kind == EXPR_OR || x->kind == EXPR_AND) && x->count > 1;
    for (size_t i = 0; fits && i < x->count; i++) {
        const struct expr *test = x->args[i];
        fits = pig_is_call(test, x->kind == EXPR_OR ? "=" : "<>") &&
               test->args[1]->kind == EXPR_CONSTANT && !is_null(test->args[1]) &&
               expr_equal(test->args[0], x->args[0]->args[0], false);
    }
    return fits;
}

static struct pig_term joined(struct pig_writer *w, const struct pig_term *terms, size_t count,
                              const char *separator, enum pig_level level)
{
    struct buf text = {0};
    bool never_null = true;
    for (size_t i = 0; i < count; i++) {
        /* An AND within an OR is clearer in parentheses. */
        buf_format(&text, "%s%s", i > 0 ? separator : "",
                   pig_operand(w, terms[i], level == LEVEL_OR ? LEVEL_NOT : level));
        never_null &= terms[i].never_null;
    }
    struct pig_term term = pig_term(arena_copy(binder_arena(w->binder), buf_slice(&text)), level);
    term.never_null = never_null;
    buf_free(&text);
    return term;
}

static struct pig_term membership(struct pig_writer *w, const struct pig_rows *rows,
                                  const struct expr *x)
{
    struct pig_term subject = pig_expression(w, rows, x->args[0]->args[0]);
    struct pig_term *members = binder_new(w->binder, x->count, sizeof *members);
    for (size_t i = 0; i < x->count; i++)
        members[i] = pig_expression(w, rows, x->args[i]->args[1]);
    struct pig_term term =
        pig_expand(w, x->kind == EXPR_OR ? "$1 IN ($2)" : "NOT $1 IN ($2)",
                   TERMS(subject, joined(w, members, x->count, ", ", LEVEL_SUM)));
    term.never_null = subject.never_null;
    return term;
}

typedef struct pig_term translator(struct pig_writer *w, const struct pig_rows *rows,
                                   const struct expr *x);

static struct pig_term connective(struct pig_writer *w, const struct pig_rows *rows,
                                  const struct expr *x, translator *translate)
{
    struct pig_term *terms = binder_new(w->binder, x->count, sizeof *terms);
    const char *neutral = x->kind == EXPR_AND ? "true" : "false";
    size_t count = 0;
    for (size_t i = 0; i < x->count; i++) {
        terms[count] = translate(w, rows, x->args[i]);
        count += strcmp(terms[count].text, neutral) != 0;
    }
    if (count <= 1)
        return terms[0];
    return x->kind == EXPR_AND ? joined(w, terms, count, " AND ", LEVEL_AND)
                               : joined(w, terms, count, " OR ", LEVEL_OR);
}

static bool compares_leaves(const struct expr *x)
{
    static const char *const names[] = {"=", "<>", "<", "<=", ">", ">=", "~~", "!~~"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (pig_is_call(x, names[i]))
            return x->args[0]->type != TYPE_BOOLEAN || x->args[0]->kind == EXPR_COLUMN;
    return false;
}

static bool has_choice(const struct expr *x)
{
    for (size_t i = 0; i < x->count; i++)
        if (has_choice(x->args[i]))
            return true;
    return x->kind == EXPR_CASE || pig_is_call(x, "is true");
}

/* A condition that is false where `x` is null. */
static struct pig_term truth(struct pig_writer *w, const struct pig_rows *rows,
                             const struct expr *x)
{
    const struct expr *test = is_membership(x) ? x->args[0] : x;
    if (test->kind == EXPR_AND || test->kind == EXPR_OR)
        return connective(w, rows, x, truth);
    struct pig_term term = pig_expression(w, rows, x);
    if (term.never_null)
        return term;
    /* The sides are translated again, which must not happen at each level of a nest. */
    bool compares = compares_leaves(test) && !has_choice(test);
    if (!compares)
        term = pig_expand(w, "$1 IS NOT NULL AND $1", &term, 1);
    for (size_t i = test->count; compares && i-- > 0;) {
        struct pig_term side = pig_expression(w, rows, test->args[i]);
        if (!side.never_null)
            term = pig_expand(w, "$1 IS NOT NULL AND $2", TERMS(side, term));
    }
    term.never_null = true;
    return term;
}

static struct pig_term either(struct pig_term term, struct pig_term x, struct pig_term y)
{
    term.never_null = x.never_null && y.never_null;
    term.scale = pig_wider_scale(x.scale, y.scale);
    term.shape = x.shape ? x.shape : y.shape;
    return term;
}

static struct pig_term branch(struct pig_writer *w, const struct pig_rows *rows,
                              const struct expr *x, const struct expr *other)
{
    if (!is_null(x) || is_null(other))
        return pig_expression(w, rows, x);
    return (struct pig_term){"null", LEVEL_ATOM, .field = NO_FIELD};
}

/* Whether `x` is null just where `test` is. */
static bool is_null_with(const struct expr *x, const struct expr *test)
{
    return expr_equal(x, test, false) ||
           (compares_leaves(test) && expr_equal(x, test->args[0], false) &&
            test->args[1]->kind == EXPR_CONSTANT && !is_null(test->args[1]));
}

/* Whether a CASE is c ? a : b as Pig means it, with a second condition for null. */
static bool is_pigs_own(struct expr *const *args, size_t count)
{
    return count == 5 && is_null(args[3]) && pig_is_call(args[2], "is null") &&
           is_null_with(args[2]->args[0], args[0]);
}

/* Of conditions and their results in turn, and last the ELSE. */
static struct pig_term choice(struct pig_writer *w, const struct pig_rows *rows,
                              struct expr *const *args, size_t count)
{
    bool is_own = is_pigs_own(args, count);
    const struct expr *last = args[count - 1];
    count = is_own ? 3 : count;
    struct pig_term all = branch(w, rows, last, args[count - 2]), otherwise = all;
    struct buf whens = {0};
    for (size_t i = 0; i + 1 < count; i += 2) {
        bool may_be_null = is_own || (i + 3 == count && is_null(last));
        struct pig_term test = (may_be_null ? pig_expression : truth)(w, rows, args[i]);
        struct pig_term result = branch(w, rows, args[i + 1], count == 3 ? last : args[i + 1]);
        struct pig_term term = pig_expand(w, "($1 ? $2 : $3)", TERMS(test, result, otherwise));
        all = either(term, all, result);
        all.never_null &= test.never_null;
        buf_format(&whens, "WHEN %s THEN %s ", test.text, pig_operand(w, result, LEVEL_SUM));
    }
    if (count > 3)
        all.text = binder_format(
            w->binder, "(CASE %sELSE %s END)", buf_string(&whens),
            pig_operand(w, is_null(last) ? pig_expression(w, rows, last) : otherwise, LEVEL_SUM));
    buf_free(&whens);
    return all;
}

static struct pig_term coalesce(struct pig_writer *w, const struct pig_rows *rows,
                                const struct expr *x)
{
    struct pig_term rest = pig_expression(w, rows, x->args[x->count - 1]);
    for (size_t i = x->count - 1; i-- > 0;) {
        struct pig_term first = pig_expression(w, rows, x->args[i]);
        bool never_null = first.never_null || rest.never_null;
        rest =
            first.never_null
                ? first
                : either(pig_expand(w, "($1 IS NULL ? $2 : $1)", TERMS(first, rest)), first, rest);
        rest.never_null = never_null;
    }
    return rest;
}

static struct pig_term translate(struct pig_writer *w, const struct pig_rows *rows,
                                 const struct expr *x)
{
    switch (x->kind) {
    case EXPR_CONSTANT:
        pig_type(w, expr_declared(x), x->at);
        return pig_constant(w, x->constant, expr_declared(x), x->at);
    case EXPR_COLUMN:
        return column(w, rows, x);
    case EXPR_CALL:
        if (pig_is_call(x, "not") && pig_is_call(x->args[0], "is not null"))
            return pig_call(w, rows,
                            expr_function(w->binder, "is null", x->args[0]->args, 1, x->at));
        return pig_is_call(x, "is true") ? truth(w, rows, x->args[0]) : pig_call(w, rows, x);
    case EXPR_CAST:
        return pig_cast(w, x->args[0], pig_expression(w, rows, x->args[0]), x->cast);
    case EXPR_AND:
    case EXPR_OR:
        return is_membership(x) ? membership(w, rows, x) : connective(w, rows, x, pig_expression);
    case EXPR_CASE:
        return x->count == 1 ? pig_expression(w, rows, x->args[0])
                             : choice(w, rows, x->args, x->count);
    case EXPR_COALESCE:
        return coalesce(w, rows, x);
    default:
        refuse(w->binder, x->at, "Pig has no such subquery; write it as a join");
        return pig_term("null", LEVEL_ATOM);
    }
}

struct pig_term pig_expression(struct pig_writer *w, const struct pig_rows *rows,
                               const struct expr *x)
{
    if (!binder_descend(w->binder))
        return pig_term("null", LEVEL_ATOM);
    struct pig_term term = translate(w, rows, x);
    binder_ascend(w->binder);
    return term;
}
