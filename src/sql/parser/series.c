/* Series of integers: one row, repeated and numbered. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

static struct table *count_up(struct binder *b, struct expr *first, int64_t last, int64_t step,
                              size_t at)
{
    int64_t start = first->constant.integer, span = 0;
    if (step == 0 || __builtin_sub_overflow(last, start, &span) || span == INT64_MIN ||
        span == INT64_MAX || span == -INT64_MAX)
        refuse(b, at, step == 0 ? "the step of a series cannot be 0" : "the series is too long");
    if (b->failed || step == 0)
        return table_new(b, plan_new(b, PLAN_ONE_ROW, NULL, at));
    bool is_empty = span != 0 && (span < 0) != (step < 0);
    struct column *seed = column_declare(b, "first", expr_declared(first));
    struct plan *rows = b->host->rows(b->host->context, &seed, 1, &first->constant, !is_empty,
                                      is_empty ? 1 : span / step + 1, at);
    struct plan *over = plan_new(b, PLAN_OVER, rows, at);
    struct summary number = {.name = "row_number", .at = at, .frame = {FRAME_PEERS, INT64_MIN, 0}};
    struct expr *x = expr_column(b, plan_summarize(b, over, number), at);
    if (start != 1 || step != 1)
        x = expr_template(b, step == 1 ? "$1 - 1 + $2" : "($1 - 1) * $3 + $2",
                          EXPRS(x, first, expr_integer(b, step, at)), NULL, at);
    struct plan *series = plan_new(b, PLAN_PROJECT, over, at);
    plan_bind(b, series, "generate_series", expr_cast(b, x, seed->declared, at));
    struct table *t = table_over(b, series);
    t->name = "generate_series";
    return t;
}

struct table *bind_series(struct binder *b, const PgQuery__FuncCall *call, size_t at)
{
    struct expr *args[] = {NULL, NULL, expr_integer(b, 1, at)};
    struct declared_type type = declared_sized(TYPE_INTEGER, 4);
    bool is_plain = call->n_args == 2 || call->n_args == 3;
    for (size_t i = 0; is_plain && i < call->n_args; i++) {
        args[i] = bind_plain(b, call->args[i], "FROM");
        is_plain = args[i]->kind == EXPR_CONSTANT && args[i]->constant.type == TYPE_INTEGER;
        type.width = MAX(type.width, expr_declared(args[i]).width);
    }
    if (is_plain && args[0] && args[1])
        return count_up(b, expr_cast(b, args[0], type, at), args[1]->constant.integer,
                        args[2]->constant.integer, at);
    decline(b, at, "generate_series is supported only with integer constants");
    return table_new(b, plan_new(b, PLAN_ONE_ROW, NULL, at));
}

static bool is_integer(node *n, int64_t *value)
{
    bool fits = IS(n, A_CONST) && n->a_const->val_case == PG_QUERY__A__CONST__VAL_IVAL;
    *value = fits ? n->a_const->ival->ival : 0;
    return fits;
}

/* COLUMN SYMBOL INTEGER */
static bool is_step(node *n, const char *column, const char *symbol, int64_t *value)
{
    const PgQuery__AExpr *e = n && IS(n, A_EXPR) ? n->a_expr : NULL;
    if (!e || e->kind != PG_QUERY__A__EXPR__KIND__AEXPR_OP || !e->lexpr ||
        !IS(e->lexpr, COLUMN_REF) || !IS(e->lexpr->column_ref->fields[0], STRING))
        return false;
    return strcmp(e->lexpr->column_ref->fields[0]->string->sval, column) == 0 &&
           e->lexpr->column_ref->n_fields == 1 && strcmp(e->name[0]->string->sval, symbol) == 0 &&
           is_integer(e->rexpr, value);
}

static bool has_no_clauses(const PgQuery__SelectStmt *s)
{
    return s->n_group_clause + s->n_sort_clause + s->n_distinct_clause == 0 && !s->having_clause &&
           !s->limit_count && !s->limit_offset && !s->with_clause;
}

/* The one item of a select list. */
static node *lone_item(const PgQuery__SelectStmt *s, size_t tables)
{
    return has_no_clauses(s) && s->n_target_list == 1 && s->n_from_clause == tables
               ? s->target_list[0]->res_target->val
               : NULL;
}

/* s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 100) */
struct table *bind_counter(struct binder *b, const PgQuery__CommonTableExpr *query, size_t at)
{
    const PgQuery__SelectStmt *s =
        IS(query->ctequery, SELECT_STMT) ? query->ctequery->select_stmt : NULL;
    if (!s || query->n_aliascolnames != 1 || s->op != PG_QUERY__SET_OPERATION__SETOP_UNION ||
        !has_no_clauses(s))
        return NULL;
    const char *column = query->aliascolnames[0]->string->sval;
    node *seed = lone_item(s->larg, 0), *next = lone_item(s->rarg, 1);
    int64_t first = 0, step = 0, last = 0;
    if (!seed || !next || s->larg->where_clause || !is_integer(seed, &first) ||
        !is_step(next, column, "+", &step) || step != 1 ||
        !is_step(s->rarg->where_clause, column, "<", &last))
        return NULL;
    node *from = s->rarg->from_clause[0];
    if (!IS(from, RANGE_VAR) || from->range_var->schemaname[0] ||
        strcmp(from->range_var->relname, query->ctename) != 0)
        return NULL;
    return count_up(b, expr_integer(b, first, at), MAX(first, last), 1, at);
}

#endif
