/* Gathers operators into blocks: each goes into the SELECT of its input if SQL lets it. */
#include "flow/dictionary.h"
#include "flow/sql_out/writer.h"

enum {
    MOST_LAYERS = 16,
    /* Engines put the expressions of a WITH query back wherever its columns are used. Along a chain
     * of such queries their size would multiply, so every so many is materialized. */
    MOST_REPEATS = 4,
    /* SQLite joins 64 tables at most, and a compound SELECT has 500 parts at most. */
    MOST_SOURCES = 60,
    MOST_ARMS = 400,
};

/* Whether it only joins, filters and computes. */
static bool is_rowwise(const struct block *b)
{
    return !b->grouping && !b->has_windows && !sqlw_is_limited(b) && !b->is_sealed && !b->varies;
}

static bool only_chooses(const struct plan *plan)
{
    for (size_t i = 0; i < plan->binding_count; i++)
        if (plan->bindings[i].expr->kind != EXPR_COLUMN)
            return false;
    return plan->kind == PLAN_PROJECT;
}

static bool numbers_rows(const struct plan *plan)
{
    return plan->kind == PLAN_OVER && plan->binding_count == 0 && plan->order_count == 0 &&
           plan->summary_count > 0 && !plan->summaries[0].aggregate;
}

/* FROM a, b WHERE ... is one join. Apart, the whole product would be stored. */
static bool awaits_condition(const struct block *b)
{
    for (size_t i = 1; i < b->from_count && b->where.count == 0 && !b->grouping; i++)
        if (b->from[i].kind == JOIN_INNER && b->from[i].on.count == 0)
            return true;
    return false;
}

static bool nesting_cuts(const struct sql_writer *w, const struct block *b, const struct plan *plan)
{
    if (w->scope || w->nesting == NESTING_FULL || only_chooses(plan))
        return false;
    if ((plan->kind == PLAN_JOIN || plan->kind == PLAN_FILTER) && awaits_condition(b))
        return false;
    if (w->nesting == NESTING_STAGED)
        return b->grouping && (plan->kind == PLAN_SORT || plan->kind == PLAN_OVER);
    return sqlw_is_plain(b) ? !b->from[0].source->text : b->from_count > 0 || b->computes;
}

static bool takes(const struct sql_writer *w, const struct block *b, const struct plan *plan,
                  struct survey s)
{
    if (s.repeats_work || b->layers >= MOST_LAYERS || nesting_cuts(w, b, plan) ||
        (b->is_sealed && !only_chooses(plan)))
        return false;
    switch (plan->kind) {
    case PLAN_FILTER:
        return !b->has_windows && !sqlw_is_limited(b);
    case PLAN_OVER:
        return !sqlw_is_limited(b) && !s.reads_window && !b->numbers_rows &&
               !(numbers_rows(plan) && b->has_windows);
    case PLAN_SORT:
    case PLAN_LIMIT:
        return !sqlw_is_limited(b);
    case PLAN_AGGREGATE:
        /* Within a subquery, an aggregate of what is only the outer query's would be that one's. */
        return is_rowwise(b) && !(w->scope && b->computes);
    case PLAN_UNNEST:
        return is_rowwise(b);
    default:
        return true;
    }
}

static void define_bindings(struct sql_writer *w, struct block *b, const struct plan *plan)
{
    for (size_t i = 0; i < plan->binding_count; i++) {
        sqlw_define(w, plan->bindings[i].column, plan->bindings[i].expr);
        const struct source *source = sqlw_meaning(w, plan->bindings[i].column)->source;
        /* A source has an alias by now only if it is of an outer query. */
        b->computes |= !source || source->alias;
    }
    b->layers += !only_chooses(plan);
}

static void add_elements(struct sql_writer *w, struct block *b, const struct plan *plan)
{
    struct binder *binder = w->binder;
    const struct binding *element = &plan->bindings[0];
    enum type type = element->column->type;
    const char *name =
        type == TYPE_JSON && w->dialect == SQL_POSTGRES ? "elements" : "text elements";
    const char *template = w->dialect == SQL_HOSTED
                               ? sqlw_format(w, HOSTED_ELEMENTS "($1, %d)", (int)type)
                               : dictionary_operator(w->flow->dictionary, w->engine, name);
    struct source *source = sqlw_add_source(w, b, template, "elements", 1);
    source->array = element->expr;
    source->alias_columns = w->dialect == SQL_POSTGRES ? " (value)" : NULL;
    source->columns[0].name = "value";
    if (w->dialect == SQL_SQLITE && type == TYPE_JSON)
        refuse(binder, plan->at,
               "the elements of a JSON array cannot be translated to SQLite; choose PostgreSQL");
    if (w->dialect != SQL_POSTGRES || type == TYPE_JSON || type == TYPE_TEXT) {
        sqlw_mean(w, element->column, source->columns);
        return;
    }
    struct column *text = column_new(binder, "value", TYPE_TEXT);
    sqlw_mean(w, text, source->columns);
    sqlw_define(w, element->column,
                expr_cast(binder, expr_column(binder, text, plan->at), element->column->declared,
                          plan->at));
    b->computes = true;
}

static void drop_order(struct block *b)
{
    b->order_count = 0;
    b->sorts = false;
}

static void apply(struct sql_writer *w, struct block *b, const struct plan *plan)
{
    switch (plan->kind) {
    case PLAN_FILTER:
        sqlw_require(w, b->grouping ? &b->having : &b->where, plan->condition);
        break;
    case PLAN_PROJECT:
        define_bindings(w, b, plan);
        break;
    case PLAN_UNNEST:
        add_elements(w, b, plan);
        drop_order(b);
        break;
    case PLAN_AGGREGATE:
        define_bindings(w, b, plan);
        b->grouping = plan;
        drop_order(b);
        break;
    case PLAN_OVER:
        b->has_windows = b->computes = true;
        b->numbers_rows = numbers_rows(plan);
        break;
    case PLAN_SORT:
        b->order = plan->order;
        b->order_count = plan->order_count;
        b->sorts = true;
        break;
    default:
        b->offset = plan->offset;
        b->limit = plan->limit;
    }
    for (size_t i = 0; i < plan->summary_count; i++)
        sqlw_define_summary(w, &plan->summaries[i], plan->kind == PLAN_OVER ? plan : NULL);
}

static struct block *build_unary(struct sql_writer *w, const struct plan *plan)
{
    if (plan->kind == PLAN_AGGREGATE && w->dialect == SQL_SQLITE)
        plan = sqlw_order_by_windows(w, plan);
    struct block *b = sqlw_build(w, plan->left);
    struct survey survey = sqlw_survey(w, plan);
    b->is_fenced = survey.repeats_work && !w->scope && ++w->repeats % MOST_REPEATS == 0;
    if (!takes(w, b, plan, survey))
        b = sqlw_wrap(w, b, plan->left,
                      plan->kind == PLAN_PROJECT || plan->kind == PLAN_LIMIT ||
                          plan->kind == PLAN_FILTER);
    apply(w, b, plan);
    b->varies |= survey.varies;
    if (!only_chooses(plan))
        b->name = NULL;
    return b;
}

/* Whether a side's sources can be among those of the join. `is_padded` if it may be all NULL. */
static bool can_join(const struct block *b, const struct plan *join, bool is_padded)
{
    if (!is_rowwise(b) || b->from_count == 0 || b->from_count >= MOST_SOURCES / 2 ||
        (is_padded && b->computes))
        return false;
    return b->where.count == 0 || join->join != JOIN_FULL;
}

static bool can_follow(const struct block *right, const struct plan *join)
{
    for (size_t i = 0; i < right->from_count; i++)
        if ((i > 0 || right->from[i].source->array) &&
            (join->join != JOIN_INNER || right->from[i].kind >= JOIN_RIGHT))
            return false;
    return true;
}

static void add_conditions(struct sql_writer *w, struct conditions *to, struct conditions *from)
{
    for (size_t i = 0; i < from->count; i++)
        *APPEND(w->binder, to->list, to->count) = from->list[i];
    *from = (struct conditions){0};
}

/* PostgreSQL can neither hash nor merge by IS NOT DISTINCT FROM, so it would try every pair of
 * rows, and refuse a full join. */
static struct expr *as_equalities(struct sql_writer *w, struct expr *x)
{
    static const char *const fillers[TYPE_JSON + 1] = {[TYPE_TEXT] = "",
                                                       [TYPE_DATE] = "1970-01-01",
                                                       [TYPE_TIME] = "00:00",
                                                       [TYPE_TIMESTAMP] = "1970-01-01",
                                                       [TYPE_TIMESTAMPTZ] = "1970-01-01"};
    struct binder *b = w->binder;
    if (x && x->kind == EXPR_AND) {
        struct expr *all = expr_new(b, EXPR_AND, TYPE_BOOLEAN, x->at);
        for (size_t i = 0; i < x->count; i++)
            expr_add(b, all, as_equalities(w, x->args[i]));
        return all;
    }
    if (!x || !sqlw_calls(x, "not") || !sqlw_calls(x->args[0], "is distinct from"))
        return x;
    struct expr **sides = x->args[0]->args;
    const char *filler = fillers[sides[0]->type];
    return expr_template(b, "coalesce($1, $3) = coalesce($2, $3) AND ($1 IS NULL) = ($2 IS NULL)",
                         EXPRS(sides[0], sides[1], expr_text(b, filler ? filler : "0", x->at)),
                         NULL, x->at);
}

static void check_full_join(struct sql_writer *w, const struct plan *plan, struct conditions on)
{
    bool is_possible = w->dialect != SQL_POSTGRES || plan->join != JOIN_FULL || on.count == 0;
    for (size_t i = 0; i < on.count; i++)
        is_possible |= sqlw_calls(on.list[i], "=") || on.list[i]->kind == EXPR_CONSTANT;
    if (!is_possible)
        refuse(w->binder, plan->at, "PostgreSQL has a full join only on an equality; add one");
}

static struct block *build_join(struct sql_writer *w, const struct plan *plan)
{
    struct block *left = sqlw_build(w, plan->left), *right = sqlw_build(w, plan->right);
    struct survey survey = sqlw_survey(w, plan);
    enum join_kind kind = plan->join;
    if (!can_join(left, plan, kind >= JOIN_RIGHT) || nesting_cuts(w, left, plan) ||
        (survey.repeats_work && left->computes))
        left = sqlw_wrap(w, left, plan->left, false);
    if (!can_join(right, plan, kind == JOIN_LEFT || kind == JOIN_FULL) ||
        !can_follow(right, plan) || nesting_cuts(w, right, plan) ||
        (survey.repeats_work && right->computes))
        right = sqlw_wrap(w, right, plan->right, false);

    for (size_t i = 0; i < right->from_count; i++)
        *APPEND(w->binder, left->from, left->from_count) = right->from[i];
    struct joined *last = &left->from[left->from_count - 1];
    bool has_on = right->from_count == 1 && !last->source->array;
    if (has_on)
        last->kind = kind;
    bool is_respelled =
        w->dialect == SQL_POSTGRES && (kind == JOIN_FULL || !sqlw_is_native(w, plan->at));
    sqlw_require(w, has_on ? &last->on : &left->where,
                 is_respelled ? as_equalities(w, plan->condition) : plan->condition);
    check_full_join(w, plan, last->on);
    if (kind == JOIN_RIGHT)
        add_conditions(w, &last->on, &left->where);
    add_conditions(w, kind == JOIN_LEFT ? &last->on : &left->where, &right->where);
    left->computes |= right->computes;
    left->layers = MAX(left->layers, right->layers);
    left->varies = survey.varies;
    left->name = NULL;
    drop_order(left);
    return left;
}

static void add_arm(struct sql_writer *w, struct block *b, const struct plan *plan, bool is_first)
{
    struct source *set = b->from[0].source;
    struct block *side = sqlw_build(w, plan);
    struct source *whole = sqlw_whole_source(w, side, plan->columns, plan->column_count);
    bool is_alike = whole && whole->set && whole->set->kind == set->set->kind &&
                    whole->set->all == set->set->all && whole->arm_count < MOST_ARMS / 2 &&
                    (is_first || set->set->kind == PLAN_UNION) && w->nesting != NESTING_NONE;
    for (size_t i = 0; is_alike && i < whole->arm_count; i++)
        *APPEND(w->binder, set->arms, set->arm_count) = whole->arms[i];
    if (!is_alike) {
        if (sqlw_is_limited(side) || (whole && whole->set) || side->layers >= MOST_LAYERS ||
            side->is_sealed || nesting_cuts(w, side, set->set))
            side = sqlw_wrap(w, side, plan, false);
        *APPEND(w->binder, set->arms, set->arm_count) = (struct arm){side, plan};
    }
    b->layers = MAX(b->layers, side->layers + (is_alike ? 0 : MOST_LAYERS / 4));
    b->varies |= side->varies;
    for (size_t i = 0; i < plan->column_count; i++) {
        int scale = sqlw_meaning(w, plan->columns[i])->scale, *all = &set->columns[i].scale;
        *all = is_first || scale == NO_SCALE ? scale : *all == NO_SCALE ? *all : MAX(*all, scale);
    }
}

static struct block *build_set(struct sql_writer *w, const struct plan *plan)
{
    if (w->dialect != SQL_POSTGRES && plan->all && plan->kind != PLAN_UNION)
        refuse(w->binder, plan->at, "SQLite has no INTERSECT ALL and no EXCEPT ALL");
    struct block *b = sqlw_block(w);
    struct source *set = sqlw_add_source(w, b, NULL, "combined", plan->column_count);
    const char **names = sqlw_column_names(w->flow, w->dialect, plan->columns, plan->column_count);
    set->set = plan;
    add_arm(w, b, plan->left, true);
    add_arm(w, b, plan->right, false);
    for (size_t i = 0; i < plan->column_count; i++) {
        set->columns[i].name = names[i];
        sqlw_mean(w, plan->columns[i], &set->columns[i]);
    }
    return b;
}

struct block *sqlw_build(struct sql_writer *w, const struct plan *plan)
{
    if (plan->kind == PLAN_ONE_ROW || !binder_descend(w->binder))
        return sqlw_block(w);
    struct block *b = plan->kind == PLAN_SCAN   ? sqlw_scan(w, plan)
                      : plan->kind == PLAN_JOIN ? build_join(w, plan)
                      : plan->right             ? build_set(w, plan)
                                                : build_unary(w, plan);
    binder_ascend(w->binder);
    return b;
}
