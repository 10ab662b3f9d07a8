/* Comparisons and what is built of them. IN lists and BETWEEN, which plans spell out, come back. */
#include <assert.h>

#include "flow/dictionary.h"
#include "flow/sql_out/writer.h"

#define MICROSECONDS_A_DAY INT64_C(86400000000)

static const struct part *native_part(const struct sql_writer *w, size_t at)
{
    const struct part *part = flow_part_at(w->flow, at);
    if (!part && w->flow->part_count == 1)
        part = w->flow->parts[0];
    return part && part->language == &postgres_language ? part : NULL;
}

bool sqlw_is_native(const struct sql_writer *w, size_t at)
{
    return native_part(w, at) != NULL;
}

/* A plan does not tell where a script asked for the order of bytes. If it may have, all of it gets
 * that order. */
static bool keeps_collation(struct sql_writer *w, size_t at)
{
    const struct part *part = native_part(w, at);
    if (part && part != w->searched) {
        w->searched = part;
        w->names_collation =
            strcasestr(part->text.data, "collate") &&
            (strstr(part->text.data, "\"C\"") || strstr(part->text.data, "\"POSIX\""));
        if (w->names_collation)
            flow_remark(w->flow, at, "%s has COLLATE \"C\", so all its text is ordered by bytes",
                        part->path);
    }
    return part && !w->names_collation;
}

struct fragment sqlw_collate(struct sql_writer *w, struct fragment x, enum type type,
                             bool is_ordered, size_t at)
{
    if (w->dialect == SQL_HOSTED && sql_needs_collation(type))
        return sqlw_expand(w, "$1 COLLATE " HOSTED_COLLATION, &x, 1, at);
    if (w->dialect == SQL_POSTGRES && type == TYPE_TEXT && is_ordered && !keeps_collation(w, at))
        return sqlw_operator(w, "collate", &x, 1);
    return x;
}

struct fragment sqlw_collate_choice(struct sql_writer *w, struct fragment x, enum type type,
                                    size_t at)
{
    struct fragment collated = sqlw_collate(w, x, type, true, at);
    w->picked_by_bytes |= collated.text != x.text;
    return collated;
}

static bool is_ordering(const struct expr *x)
{
    return sqlw_calls(x, "<") || sqlw_calls(x, "<=") || sqlw_calls(x, ">") || sqlw_calls(x, ">=");
}

bool sqlw_is_comparison(const struct expr *x)
{
    return sqlw_calls(x, "=") || sqlw_calls(x, "<>") || sqlw_calls(x, "is distinct from") ||
           is_ordering(x);
}

/* What a cast that loses nothing is of; else `x`. */
static struct expr *narrow(struct expr *x)
{
    if (x->kind != EXPR_CAST || x->cast.precision >= 0)
        return x;
    enum type from = x->args[0]->type;
    bool is_exact = (from == TYPE_DATE && x->type == TYPE_TIMESTAMP) ||
                    (from == TYPE_INTEGER && x->type == TYPE_NUMERIC);
    return is_exact ? x->args[0] : x;
}

/* A midnight that is compared with a date is a date. */
static struct expr *as_date(struct sql_writer *w, struct expr *x, const struct expr *other)
{
    if (other->type != TYPE_DATE || x->kind != EXPR_CONSTANT ||
        x->constant.type != TYPE_TIMESTAMP || x->constant.integer % MICROSECONDS_A_DAY != 0)
        return x;
    return expr_cast(w->binder, x, declared_plain(TYPE_DATE), x->at);
}

/* The sides as they are written. PostgreSQL needs no casts between numbers or between times. The
 * others compare what is stored, so there both have one type, save for SQLite's own numbers. */
static void pair_sides(struct sql_writer *w, const struct expr *x, struct expr *sides[2])
{
    struct expr *left = narrow(x->args[0]), *right = narrow(x->args[1]);
    sides[0] = as_date(w, left, right);
    sides[1] = as_date(w, right, left);
    enum type type = MAX(sides[0]->type, sides[1]->type);
    if (w->dialect == SQL_POSTGRES || (w->dialect == SQL_SQLITE && type <= TYPE_FLOAT))
        return;
    for (size_t i = 0; i < 2; i++)
        if (sides[i]->type != type && sides[i]->type != TYPE_ANY)
            sides[i] = expr_cast(w->binder, sides[i], declared_plain(type), sides[i]->at);
}

static struct fragment write_side(struct sql_writer *w, struct expr *x, const struct expr *other)
{
    if (x->kind != EXPR_CONSTANT || other->kind == EXPR_CONSTANT)
        return sqlw_expr(w, x);
    return sqlw_constant(w, x->constant, expr_declared(x), true, x->at);
}

static struct fragment write_subject(struct sql_writer *w, const struct expr *x,
                                     struct expr *sides[2])
{
    return sqlw_collate(w, write_side(w, sides[0], sides[1]), sides[0]->type, is_ordering(x),
                        x->at);
}

struct fragment sqlw_comparison(struct sql_writer *w, struct expr *x, bool is_negated)
{
    struct expr *sides[2];
    pair_sides(w, x, sides);
    const char *name = is_negated ? "is not distinct from" : x->function->name;
    const char *template =
        w->dialect != SQL_HOSTED
            ? dictionary_template(w->flow, w->engine, RULE_WRITE, name, sides, 2, x->at)
            : sqlw_format(w, "$1 %s $2",
                          is_negated     ? "IS"
                          : *name == 'i' ? "IS NOT"
                                         : name);
    struct fragment left = write_subject(w, x, sides);
    return sqlw_expand(w, template, FRAGMENTS(left, write_side(w, sides[1], sides[0])), x->at);
}

static bool has_subject(struct sql_writer *w, const struct expr *x, const char *name,
                        const struct expr *subject)
{
    if (!sqlw_calls(x, name))
        return false;
    struct expr *sides[2];
    pair_sides(w, x, sides);
    return expr_equal(sides[0], subject, false) &&
           (is_ordering(x) || sides[1]->kind == EXPR_CONSTANT);
}

/* How many of the arguments, from the first on, are one IN, NOT IN or BETWEEN. */
static size_t measure_run(struct sql_writer *w, enum expr_kind kind, struct expr *const *args,
                          size_t count)
{
    if (count < 2 || !sqlw_is_comparison(args[0]))
        return 1;
    struct expr *sides[2];
    pair_sides(w, args[0], sides);
    if (kind == EXPR_AND && sqlw_calls(args[0], ">="))
        return 1 + has_subject(w, args[1], "<=", sides[0]);
    size_t size = 0;
    while (size < count && has_subject(w, args[size], kind == EXPR_OR ? "=" : "<>", sides[0]))
        size++;
    return MAX(size, 1);
}

static struct fragment write_run(struct sql_writer *w, struct expr *const *args, size_t count,
                                 bool is_negated)
{
    assert(count > 0);
    struct expr *sides[2];
    struct fragment *values = binder_new(w->binder, count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        pair_sides(w, args[i], sides);
        values[i] = write_side(w, sides[1], sides[0]);
    }
    struct fragment subject = write_subject(w, args[0], sides);
    if (is_ordering(args[0]))
        return sqlw_operator(w, is_negated ? "not between" : "between",
                             FRAGMENTS(subject, values[0], values[1]));
    return sqlw_operator(w, sqlw_calls(args[0], "=") != is_negated ? "in" : "not in",
                         FRAGMENTS(subject, sqlw_expand(w, "($*)", values, count, 0)));
}

struct fragment sqlw_negation(struct sql_writer *w, struct expr *x)
{
    struct expr *arg = x->args[0];
    if (sqlw_calls(arg, "is distinct from"))
        return sqlw_comparison(w, arg, true);
    if (arg->kind == EXPR_ANY || arg->kind == EXPR_ALL)
        return sqlw_subquery(w, arg, true);
    if ((arg->kind == EXPR_AND || arg->kind == EXPR_OR) && arg->count > 1 &&
        measure_run(w, arg->kind, arg->args, arg->count) == arg->count)
        return write_run(w, arg->args, arg->count, true);
    return sqlw_call(w, x);
}

struct fragment sqlw_connect(struct sql_writer *w, enum expr_kind kind, struct expr *const *args,
                             size_t count)
{
    struct fragment *parts = binder_new(w->binder, count + 1, sizeof *parts);
    struct fragment all = {.level = kind == EXPR_AND ? LEVEL_AND : LEVEL_OR};
    size_t part_count = 0, width = 0;
    for (size_t i = 0, size = 0; i < count; i += size, part_count++) {
        size = measure_run(w, kind, args + i, count - i);
        struct fragment part =
            size > 1 ? write_run(w, args + i, size, false) : sqlw_expr(w, args[i]);
        width += strchr(part.text, '\n') ? LINE_WIDTH : strlen(part.text) + sizeof " AND";
        all.varies |= part.varies;
        parts[part_count] = part;
    }
    if (part_count == 1)
        return parts[0];
    struct buf out = {0};
    for (size_t i = 0; i < part_count; i++) {
        if (i > 0)
            buf_format(&out, "%c%s ", width > LINE_WIDTH ? '\n' : ' ',
                       kind == EXPR_AND ? "AND" : "OR");
        buf_add(&out, slice_of(sqlw_at_least(w, parts[i], LEVEL_NOT)));
    }
    all.text = sqlw_keep(w, &out);
    return all;
}

static bool entails(const struct expr *x, const struct expr *condition)
{
    for (size_t i = 0; x->kind == EXPR_AND && i < x->count; i++)
        if (entails(x->args[i], condition))
            return true;
    return expr_equal(x, condition, false);
}

/* SQLite joins by an equality only if it stands by itself, and not in each branch of an OR. */
static void require_common(struct sql_writer *w, struct conditions *to, const struct expr *either,
                           struct expr *x)
{
    for (size_t i = 0; x->kind == EXPR_AND && i < MIN(x->count, MOST_ARGUMENTS); i++)
        require_common(w, to, either, x->args[i]);
    bool is_common =
        sqlw_calls(x, "=") && x->args[0]->kind == EXPR_COLUMN && x->args[1]->kind == EXPR_COLUMN;
    for (size_t i = 1; is_common && i < either->count; i++)
        is_common = entails(either->args[i], x);
    if (is_common)
        *APPEND(w->binder, to->list, to->count) = x;
}

void sqlw_require(struct sql_writer *w, struct conditions *to, struct expr *x)
{
    if (!x || (x->kind == EXPR_CONSTANT && !value_is_null(x->constant) && x->constant.integer))
        return;
    if (x->kind == EXPR_OR && x->count > 1 && w->dialect != SQL_POSTGRES)
        require_common(w, to, x, x->args[0]);
    if (x->kind != EXPR_AND)
        *APPEND(w->binder, to->list, to->count) = x;
    for (size_t i = 0; x->kind == EXPR_AND && i < x->count; i++)
        sqlw_require(w, to, x->args[i]);
}
