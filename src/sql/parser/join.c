/* JOIN, with ON or USING. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

/* A bare name in `x` that may be a field of several tables; or NULL. */
static const struct expr *find_guess(const struct scope *s, const struct expr *x)
{
    if (expr_is_either(x) && scope_owner(s, scope_column_in(s, x->args[0])) !=
                                 scope_owner(s, scope_column_in(s, x->args[x->count - 1])))
        return x;
    const struct expr *found = NULL;
    for (size_t i = 0; i < x->count && !found; i++)
        found = find_guess(s, x->args[i]);
    return found;
}

static void refuse_guess(struct binder *b, const struct expr *x)
{
    const struct expr *guess = find_guess(b->scope, x);
    if (!guess)
        return;
    const struct column *column = scope_column_in(b->scope, guess);
    refuse(b, guess->at, "a join must say which table a field is of; write it as in %s.%s",
           scope_owner(b->scope, column)->name, column->name);
}

void check_join_keys(struct binder *b, const struct expr *where)
{
    for (size_t i = 0; where->kind == EXPR_AND && i < where->count; i++)
        check_join_keys(b, where->args[i]);
    if (where->kind == EXPR_CALL && strcmp(where->function->name, "=") == 0 &&
        scope_column_in(b->scope, where->args[0]) && scope_column_in(b->scope, where->args[1]))
        refuse_guess(b, where);
}

/* A column of USING in the tables from `first` to `end`, where it is hidden from now on. */
static struct expr *take_side(struct binder *b, struct merged *m, struct name name, size_t first,
                              size_t end, size_t at)
{
    struct scope *s = b->scope;
    struct scope side = {.tables = s->tables, .first = first, .count = end};
    for (size_t i = 0; i < s->merged_count; i++) {
        struct merged *earlier = &s->merged[i];
        if (earlier->first >= first && earlier->first < end && !earlier->is_merged &&
            name_matches(name, earlier->name, !earlier->is_listed)) {
            earlier->is_merged = true;
            m->is_listed |= earlier->is_listed;
            return expr_copy(b, earlier->expr, at);
        }
    }
    b->scope = &side;
    struct expr *x = bind_name(b, &name, 1, at);
    if (find_guess(&side, x))
        refuse(b, at, "\"%s\" may be a field of several tables on one side of USING; write ON",
               name.text);
    b->scope = s;
    for (size_t i = first; i < end; i++) {
        struct entry *e = table_entry(b, s->tables[i], name, at);
        if (e)
            e->is_merged = m->is_listed = true;
    }
    return x;
}

static struct expr *merge(struct binder *b, enum join_kind kind, struct expr *x, struct expr *y)
{
    const struct expr *written = x;
    if (b->is_typed)
        typed_unify(b, (struct expr * *[]){&x, &y}, 2, "USING");
    if (kind != JOIN_FULL)
        return kind == JOIN_RIGHT || (kind == JOIN_INNER && x != written) ? y : x;
    if (x->kind == EXPR_PARAMETER || (uniform_of(b, x) && uniform_of(b, x) == uniform_of(b, y)))
        return expr_parameter(b, uniform_of(b, x), x->at);
    struct expr *either = expr_new(b, EXPR_COALESCE, TYPE_ANY, x->at);
    expr_add(b, either, x);
    expr_add(b, either, y);
    either->type = unify_arguments(b, either, "USING");
    return either;
}

/* The names that `*` gives for the tables from `first` to `end`. */
static struct items side_items(struct binder *b, size_t first, size_t end, size_t at)
{
    struct scope *s = b->scope;
    struct scope side = {.tables = s->tables + first, .count = end - first};
    for (const struct merged *m = s->merged; m && m < s->merged + s->merged_count; m++)
        if (m->first >= first && m->first < end)
            *APPEND(b, side.merged, side.merged_count) = (struct merged){
                m->name, m->expr, m->first - first, m->end - first, m->is_listed, m->is_merged};
    struct items items = {0};
    b->scope = &side;
    if (!b->failed)
        add_all_items(b, &items, at);
    b->scope = s;
    return items;
}

/* Those of USING, or those that both sides of a NATURAL JOIN have. */
static struct name *shared_names(struct binder *b, const PgQuery__JoinExpr *join, size_t middle,
                                 size_t *count, size_t at)
{
    struct name *names = NULL;
    for (size_t i = 0; i < join->n_using_clause; i++)
        *APPEND(b, names, *count) = name_of(b, join->using_clause[i], at);
    if (!join->is_natural)
        return names;
    struct items left = side_items(b, b->scope->first, middle, at);
    struct items right = side_items(b, middle, b->scope->count, at);
    for (size_t i = 0; i < left.count; i++)
        for (size_t j = 0; j < right.count; j++) {
            struct name name = {left.list[i].entry.name, !b->source->ignores_case};
            if (name_matches(name, right.list[j].entry.name, false))
                *APPEND(b, names, *count) = name;
        }
    return names;
}

static struct expr *bind_using(struct binder *b, const PgQuery__JoinExpr *join, enum join_kind kind,
                               size_t middle)
{
    struct scope *s = b->scope;
    size_t at = source_find(b->source, join->is_natural ? TOKEN(NATURAL) : TOKEN(USING), b->at),
           count = 0;
    const struct name *names = shared_names(b, join, middle, &count, at);
    if (count == 0)
        return NULL;
    struct expr *all = expr_new(b, EXPR_AND, TYPE_BOOLEAN, at);
    for (size_t i = 0; i < count && !b->failed; i++) {
        struct name name = names[i];
        struct merged m = {.name = name.text, .first = s->first, .end = s->count};
        struct expr *x = take_side(b, &m, name, s->first, middle, at);
        struct expr *y = take_side(b, &m, name, middle, s->count, at);
        m.expr = expr_copy(b, merge(b, kind, x, y), at);
        *APPEND(b, s->merged, s->merged_count) = m;
        expr_add(b, all, operate(b, "=", x, y, at));
    }
    return expr_fold(b, all);
}

static enum join_kind kind_of(const PgQuery__JoinExpr *join)
{
    switch (join->jointype) {
    case PG_QUERY__JOIN_TYPE__JOIN_LEFT:
        return JOIN_LEFT;
    case PG_QUERY__JOIN_TYPE__JOIN_RIGHT:
        return JOIN_RIGHT;
    case PG_QUERY__JOIN_TYPE__JOIN_FULL:
        return JOIN_FULL;
    default:
        return JOIN_INNER;
    }
}

/* For LEFT JOIN with an array's elements: where there are none, there is one that is NULL. */
static void keep_empty(struct binder *b, struct plan *elements, const struct expr *on)
{
    size_t at = elements->at;
    if (b->is_typed)
        decline(b, at, "an outer join with an array's elements is not supported");
    if (!on || on->kind != EXPR_CONSTANT || !on->constant.integer)
        decline(b, at, "the only outer join with an array's elements is LEFT JOIN ... ON true");
    struct expr **array = &elements->bindings[0].expr;
    struct expr *x = expr_new(b, EXPR_COALESCE, TYPE_ANY, at);
    expr_add(b, x,
             expr_apply(b, "nullif", *array, convert(b, expr_text(b, "[]", at), TYPE_JSON), at));
    expr_add(b, x, convert(b, expr_text(b, "[null]", at), TYPE_JSON));
    *array = x;
}

struct plan *bind_join(struct binder *b, const PgQuery__JoinExpr *join, struct plan *before)
{
    struct scope *s = b->scope;
    size_t outer_first = s->first;
    s->first = before ? s->first : s->count;
    struct plan *left = bind_from_item(b, join->larg, before);
    size_t middle = s->count, at = source_find(b->source, TOKEN(JOIN), b->at);
    enum join_kind kind = kind_of(join);
    if (join->is_natural && !b->host)
        decline(b, source_find(b->source, TOKEN(NATURAL), b->at),
                "NATURAL JOIN is not supported; name the fields with USING or ON");
    if (join->alias || join->join_using_alias)
        decline(b, at, "a name for a join is not supported; name its tables");

    struct plan *elements = bind_unnest(b, join->rarg, left);
    struct plan *right = NULL, *extended = NULL;
    if (is_lateral(b, join->rarg))
        extended = bind_lateral(b, join->rarg->range_subselect, left, kind == JOIN_LEFT, &right);
    else if (!elements)
        right = bind_from_item(b, join->rarg, NULL);
    struct expr *condition = NULL;
    if (join->quals) {
        condition = as_condition(b, bind_plain(b, join->quals, "ON"), "ON");
        refuse_guess(b, condition);
    } else if ((join->n_using_clause > 0 || join->is_natural) && !b->failed) {
        condition = bind_using(b, join, kind, middle);
    }
    s->first = outer_first;
    if (extended && kind != JOIN_INNER &&
        !(kind == JOIN_LEFT && condition && condition->kind == EXPR_CONSTANT &&
          condition->constant.integer))
        decline(b, at, "the only outer join with a LATERAL subquery is LEFT JOIN ... ON true");
    if (extended)
        return kind == JOIN_INNER ? plan_filter(b, extended, condition) : extended;
    if (elements && kind != JOIN_INNER)
        keep_empty(b, elements, kind == JOIN_LEFT ? condition : NULL);
    if (elements)
        return plan_filter(b, elements, condition);
    struct plan *plan = plan_new(b, PLAN_JOIN, left, at);
    plan->right = right;
    plan->join = kind;
    plan->condition = condition;
    return plan;
}

#endif
