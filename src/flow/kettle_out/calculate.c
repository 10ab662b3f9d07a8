/* Expressions as fields, most of them from a Calculator. */
#include "flow/kettle_out/writer.h"

struct kout_field kout_calculate(struct kout *w, struct kout_rows *rows,
                                 struct kout_calculation line, struct declared_type type,
                                 const char *wish)
{
    if (rows->node->calculation_count == 0 || rows->node->is_closed)
        kout_then(w, rows, kout_operator(w, "calculate"), "Calculate");
    struct kout_node *node = rows->node;
    struct kout_field *field = kout_add(w, rows, wish, type);
    if (line.kind)
        field->kind = line.kind;
    line.name = field->name;
    line.kind = field->kind;
    line.node = node;
    if (!line.mask)
        line.mask = kout_mask(w, *field);
    /* Or else they would be those of the machine's language. */
    if (line.mask && strpbrk(line.mask, "0#") && !line.decimal && !line.group) {
        line.decimal = ".";
        line.group = ",";
    }
    field->calculation = binder_new(w->b, 1, sizeof line);
    *field->calculation = line;
    *APPEND(w->b, node->calculations, node->calculation_count) = field->calculation;
    return *field;
}

struct kout_field kout_duplicate(struct kout *w, struct kout_rows *rows, struct kout_field field,
                                 const char *wish)
{
    struct kout_calculation line = {.operation = "COPY_FIELD", .operands = {kout_use(w, field)}};
    kout_calculate(w, rows, line, field.type, wish);
    rows->fields[rows->count - 1].is_filled = field.is_filled;
    return rows->fields[rows->count - 1];
}

static struct kout_field apply(struct kout *w, struct kout_rows *rows, const char *name,
                               struct expr *const *args, size_t count, const struct expr *x,
                               const char *wish)
{
    struct kout_call call = kout_prepare(w, rows, name, args, count, x->at);
    struct expr *rest = kout_expand(w, rows, &call, expr_declared(x), wish);
    if (rest->type != x->type && !flow_failed(w->flow))
        rest = expr_cast(w->b, rest, declared_plain(x->type), x->at);
    return kout_compute(w, rows, rest, wish);
}

/* The SQL that gives a value of the right type the cast's length or scale; NULL if it has them. */
static const char *modifier(struct declared_type from, struct declared_type to)
{
    bool is_bounded = from.type == to.type && from.precision >= 0;
    bool is_cut = to.precision >= 0 && !(is_bounded && from.precision <= to.precision);
    if (to.type == TYPE_NUMERIC)
        return to.precision < 0 || (is_bounded && from.scale <= to.scale) ||
                       (from.type == TYPE_INTEGER && to.scale >= 0)
                   ? NULL
                   : "round($1, $3)";
    if (to.type == TYPE_TEXT && to.is_padded && (is_cut || !from.is_padded))
        return is_cut ? "rtrim(left($1, $2))" : "rtrim($1)";
    if (to.type == TYPE_TEXT)
        return is_cut ? "left($1, $2)" : NULL;
    return is_cut && to.precision < 6 && from.type != TYPE_DATE ? "" : NULL;
}

static struct kout_field compute_cast(struct kout *w, struct kout_rows *rows, struct expr *x,
                                      const char *wish)
{
    struct declared_type to = x->cast;
    const char *sql = modifier(expr_declared(x->args[0]), to);
    if (sql && !*sql)
        refuse(w->b, x->at, "Kettle cannot round a time to %s; cast it to a plain timestamp",
               declared_name(w->b, to));
    struct kout_field field =
        apply(w, rows, "cast", EXPRS(x->args[0], expr_null(w->b, to, x->at)), x, sql ? NULL : wish);
    if (!sql || !*sql)
        return field;
    field.type = declared_plain(to.type);
    struct expr *args[] = {kout_expr_of(w, field), expr_integer(w->b, to.precision, x->at),
                           expr_integer(w->b, to.scale, x->at)};
    return kout_compute(w, rows, expr_template(w->b, sql, args, 3, NULL, x->at), wish);
}

bool kout_may_fail(const struct expr *x)
{
    const char *name = x->kind == EXPR_CALL ? x->function->name : "";
    bool divides = strcmp(name, "/") == 0 || strcmp(name, "%") == 0 || strcmp(name, "mod") == 0;
    if (divides && x->args[1]->kind != EXPR_CONSTANT)
        return true;
    bool is_parsed = x->kind == EXPR_CAST || strncmp(name, "kettle_", strlen("kettle_")) == 0;
    if (is_parsed && x->type != TYPE_TEXT && x->count > 0 && x->args[0]->type == TYPE_TEXT)
        return true;
    for (size_t i = 0; i < x->count; i++)
        if (kout_may_fail(x->args[i]))
            return true;
    return false;
}

/* The same call without its first argument. */
static struct expr *remainder_of(struct kout *w, const struct expr *x)
{
    if (x->count == 2)
        return x->args[1];
    struct expr *rest = expr_new(w->b, x->kind, x->type, x->at);
    *rest = *x;
    rest->args++;
    rest->count--;
    return rest;
}

static struct kout_field compute_coalesce(struct kout *w, struct kout_rows *rows, struct expr *x,
                                          const char *wish)
{
    struct expr *first = x->args[0];
    if (x->count == 1)
        return kout_compute(w, rows, first, wish);
    struct expr *rest = remainder_of(w, x);
    /* NVL takes no Timestamp, works out both sides, and tells empty text from null. */
    bool is_text_test = x->type == TYPE_TEXT && first->kind == EXPR_CALL &&
                        strcmp(first->function->name, "nullif") == 0;
    if (!is_text_test && !kout_may_fail(rest) &&
        dictionary_find(w->flow->dictionary, "kettle", RULE_WRITE, "coalesce", EXPRS(first, rest)))
        return apply(w, rows, "coalesce", EXPRS(first, rest), x, wish);
    first = kout_expr_of(w, kout_compute(w, rows, first, NULL));
    const char *sql = "CASE WHEN $1 IS NOT NULL THEN $1 ELSE $2 END";
    return kout_compute(w, rows, expr_template(w->b, sql, EXPRS(first, rest), NULL, x->at), wish);
}

/* No field can hold an interval. So a call that makes one has a rule together with the call that
 * takes it: t + n * interval '1 day' is "+ *"(t, n, interval '1 day'). */
static struct kout_field compute_with_interval(struct kout *w, struct kout_rows *rows,
                                               struct expr *x, const char *wish)
{
    const struct expr *inner = x->args[1];
    struct expr *first = inner->args[0];
    if (first->kind == EXPR_CAST && first->args[0]->type == TYPE_INTEGER)
        first = first->args[0];
    const char *name = binder_format(w->b, "%s %s", x->function->name, inner->function->name);
    return apply(w, rows, name, EXPRS(x->args[0], first, inner->args[1]), x, wish);
}

static struct kout_field compute_call(struct kout *w, struct kout_rows *rows, struct expr *x,
                                      const char *wish)
{
    const char *name = x->function->name;
    for (size_t i = 0; !x->function->sees_nulls && i < x->count; i++)
        if (x->args[i]->kind == EXPR_CONSTANT && value_is_null(x->args[i]->constant))
            return kout_constant(w, rows, expr_null(w->b, expr_declared(x), x->at), wish);
    const struct expr *last = x->count == 2 ? x->args[1] : NULL;
    if (last && last->type == TYPE_INTERVAL && last->kind == EXPR_CALL && last->count == 2)
        return compute_with_interval(w, rows, x, wish);
    /* A function of any number of arguments needs a rule for two only. */
    if (x->count > 2 && strcmp(x->function->takes, "?*") == 0)
        return apply(w, rows, name, EXPRS(x->args[0], remainder_of(w, x)), x, wish);
    return apply(w, rows, name, x->args, x->count, x, wish);
}

static struct kout_field compute_any(struct kout *w, struct kout_rows *rows, struct expr *x,
                                     const char *wish)
{
    const struct kout_field *run = kout_omit_run(w, rows, x);
    if (run)
        return *run;
    struct expr *mapped = kout_map(w, rows, x, wish);
    if (mapped)
        return kout_compute(w, rows, mapped, wish);
    if (x->kind == EXPR_CASE || kout_is_predicate(w, x))
        return kout_choose(w, rows, x, wish);
    switch (x->kind) {
    case EXPR_COLUMN:
        return kout_field_of(w, rows, x->column);
    case EXPR_CAST:
        return compute_cast(w, rows, x, wish);
    case EXPR_COALESCE:
        return compute_coalesce(w, rows, x, wish);
    case EXPR_CALL:
        return compute_call(w, rows, x, wish);
    case EXPR_CONSTANT:
        return kout_constant(w, rows, x, wish);
    default:
        return kout_constant(w, rows, refuse(w->b, x->at, "Kettle has no subqueries"), wish);
    }
}

/* Of the fields from `first` on, those of the last Calculator need not leave it. */
static void drop_temporaries(struct kout_rows *rows, size_t first, const char *result)
{
    size_t kept = first;
    for (size_t i = first; i < rows->count; i++) {
        struct kout_calculation *line = rows->fields[i].calculation;
        if (line && line->node == rows->node && strcmp(rows->fields[i].name, result) != 0)
            line->is_removed = true;
        else
            rows->fields[kept++] = rows->fields[i];
    }
    rows->count = MIN(kept, rows->count);
}

struct kout_field kout_compute(struct kout *w, struct kout_rows *rows, struct expr *x,
                               const char *wish)
{
    struct kout_field field = {.name = "", .kind = "String"};
    if (binder_descend(w->b)) {
        size_t first = rows->count, at = w->at;
        w->at = x->at ? x->at : at;
        field = compute_any(w, rows, x, wish);
        drop_temporaries(rows, first, field.name);
        w->at = at;
        binder_ascend(w->b);
    }
    field.type = x->type == TYPE_ANY ? declared_plain(TYPE_TEXT) : expr_declared(x);
    return field;
}
