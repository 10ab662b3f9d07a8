/* Expressions, by the kind of their node. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

#include <errno.h>
#include <stdlib.h>

static struct expr *bind_constant(struct binder *b, const PgQuery__AConst *c, size_t at)
{
    switch (c->val_case) {
    case PG_QUERY__A__CONST__VAL_IVAL:
        return expr_constant(b, value_of(TYPE_INTEGER, c->ival->ival), at);
    case PG_QUERY__A__CONST__VAL_BOOLVAL:
        return expr_constant(b, value_of(TYPE_BOOLEAN, c->boolval->boolval != 0), at);
    case PG_QUERY__A__CONST__VAL_FVAL: {
        char *end;
        errno = 0;
        int64_t whole = strtoll(c->fval->fval, &end, 10);
        return errno == 0 && !*end ? expr_constant(b, value_of(TYPE_INTEGER, whole), at)
                                   : convert(b, expr_text(b, c->fval->fval, at), TYPE_NUMERIC);
    }
    case PG_QUERY__A__CONST__VAL_SVAL: {
        /* The grammar makes text of the name in EXTRACT(epoch FROM ...). */
        struct name name = source_token(b->source, c->location)->name;
        return expr_text(b, name.text ? source_folded(b->source, name) : c->sval->sval, at);
    }
    case PG_QUERY__A__CONST__VAL_BSVAL:
        return decline(b, at, "bit strings are not supported; use an integer");
    default:
        return expr_constant(b, VALUE_NULL, at);
    }
}

static struct expr *bind_list(struct binder *b, enum expr_kind kind, PgQuery__Node *const *list,
                              size_t count, size_t at)
{
    struct expr *x = expr_new(b, kind, TYPE_ANY, at);
    for (size_t i = 0; i < count; i++)
        expr_add(b, x, bind_expr(b, list[i]));
    return x;
}

static struct expr *bind_logic(struct binder *b, const PgQuery__BoolExpr *e, size_t at)
{
    if (e->boolop == PG_QUERY__BOOL_EXPR_TYPE__NOT_EXPR)
        return expr_apply(b, "not", as_condition(b, bind_expr(b, e->args[0]), "NOT"), NULL, at);
    bool is_and = e->boolop == PG_QUERY__BOOL_EXPR_TYPE__AND_EXPR;
    struct expr *x = expr_new(b, is_and ? EXPR_AND : EXPR_OR, TYPE_BOOLEAN, at);
    for (size_t i = 0; i < e->n_args; i++)
        expr_add(b, x, as_condition(b, bind_expr(b, e->args[i]), is_and ? "AND" : "OR"));
    return expr_fold(b, x);
}

static struct expr *bind_null_test(struct binder *b, const PgQuery__NullTest *e, size_t at)
{
    const char *name =
        e->nulltesttype == PG_QUERY__NULL_TEST_TYPE__IS_NULL ? "is null" : "is not null";
    if (!IS(e->arg, ROW_EXPR))
        return expr_apply(b, name, bind_expr(b, e->arg), NULL, at);
    struct expr *all = expr_new(b, EXPR_AND, TYPE_BOOLEAN, at);
    for (size_t i = 0; i < e->arg->row_expr->n_args; i++)
        expr_add(b, all, expr_apply(b, name, bind_expr(b, e->arg->row_expr->args[i]), NULL, at));
    return all->count > 0 ? expr_fold(b, all) : refuse(b, at, "the row is empty");
}

static struct expr *bind_truth_test(struct binder *b, const PgQuery__BooleanTest *e, size_t at)
{
    static const char *const names[] = {"is true", "is false", "is null"};
    size_t test = e->booltesttype - PG_QUERY__BOOL_TEST_TYPE__IS_TRUE;
    struct expr *x = as_condition(b, bind_expr(b, e->arg), "IS");
    x = expr_apply(b, names[test / 2], x, NULL, at);
    return test % 2 ? expr_apply(b, "not", x, NULL, at) : x;
}

static struct expr *bind_case(struct binder *b, const PgQuery__CaseExpr *e, size_t at)
{
    struct expr *x = expr_new(b, EXPR_CASE, TYPE_ANY, at);
    for (size_t i = 0; i < e->n_args; i++) {
        const PgQuery__CaseWhen *when = e->args[i]->case_when;
        struct expr *subject = e->arg ? bind_expr(b, e->arg) : NULL;
        if (subject && i == 1)
            expr_refuse_random(b, subject);
        struct expr *test = bind_expr(b, when->expr);
        expr_add(b, x,
                 subject ? operate(b, "=", subject, test, test->at)
                         : as_condition(b, test, "WHEN"));
        expr_add(b, x, bind_expr(b, when->result));
    }
    expr_add(b, x, e->defresult ? bind_expr(b, e->defresult) : expr_constant(b, VALUE_NULL, at));
    x->type = unify_arguments(b, x, "CASE");
    return expr_fold(b, x);
}

static struct expr *bind_coalesce(struct binder *b, const PgQuery__CoalesceExpr *e, size_t at)
{
    struct expr *x = bind_list(b, EXPR_COALESCE, e->args, e->n_args, at);
    x->type = unify_arguments(b, x, "COALESCE");
    return expr_fold(b, x);
}

static struct expr *bind_extreme(struct binder *b, const PgQuery__MinMaxExpr *e, size_t at)
{
    bool greatest = e->op == PG_QUERY__MIN_MAX_OP__IS_GREATEST;
    struct expr *x = bind_list(b, EXPR_CALL, e->args, e->n_args, at);
    if (!b->is_typed)
        x->type = unify_arguments(b, x, greatest ? "GREATEST" : "LEAST");
    return expr_call(b, greatest ? "greatest" : "least", x);
}

static struct expr *bind_array(struct binder *b, const PgQuery__AArrayExpr *e, size_t at)
{
    if (b->host)
        return decline(b, at, "arrays are not supported; use jsonb");
    struct expr *x = bind_list(b, EXPR_CALL, e->elements, e->n_elements, at);
    unify_arguments(b, x, "ARRAY");
    return expr_call(b, "jsonb_build_array", x);
}

static struct expr *bind_indirection(struct binder *b, const PgQuery__AIndirection *e)
{
    struct expr *x = bind_expr(b, e->arg);
    size_t depth = b->depth;
    for (size_t i = 0; i < e->n_indirection && binder_descend(b); i++) {
        node *step = e->indirection[i];
        if (IS(step, STRING))
            x = expr_field(b, x, name_of(b, step, x->at).text);
        else if (IS(step, A_STAR))
            x = decline(b, x->at, ".* is supported only after the name of a table");
        else if (step->a_indices->is_slice)
            x = decline(b, x->at, "slices of arrays are not supported");
        else
            x = expr_apply(b, "subscript", x, bind_expr(b, step->a_indices->uidx), x->at);
    }
    b->depth = depth;
    return x;
}

static struct expr *refuse_word(struct binder *b, size_t at)
{
    const char *word = source_word(b->source, at);
    if (b->is_typed)
        return decline(b, at, "%s is not supported", word);
    return decline(b, at, "%s is not supported; if it is a field, write \"%s\"", word, word);
}

static struct expr *bind_clock(struct binder *b, const PgQuery__SQLValueFunction *e, size_t at)
{
    struct declared_type to = {.precision = MIN(e->typmod, 6)};
    switch (e->op) {
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_DATE:
        to.type = TYPE_DATE;
        break;
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIMESTAMP:
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIMESTAMP_N:
        to.type = TYPE_TIMESTAMPTZ;
        break;
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIME:
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIME_N:
        to.type = TYPE_TIME;
        break;
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIMESTAMP:
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIMESTAMP_N:
        to.type = TYPE_TIMESTAMP;
        break;
    default:
        return refuse_word(b, at);
    }
    return expr_cast(b, expr_call(b, "now", expr_new(b, EXPR_CALL, TYPE_ANY, at)), to, at);
}

bool collation_is_bytes(const PgQuery__CollateClause *c)
{
    const char *name = c->collname[c->n_collname - 1]->string->sval;
    return strcmp(name, "C") == 0 || strcmp(name, "POSIX") == 0 || strcmp(name, "binary") == 0;
}

static struct expr *bind_collated(struct binder *b, const PgQuery__CollateClause *c, size_t at)
{
    if (b->is_typed && collation_is_bytes(c))
        return bind_expr(b, c->arg);
    return decline(b, at, "COLLATE is not supported; text is ordered by its bytes");
}

static struct expr *bind_node(struct binder *b, node *n, size_t at)
{
    switch (n->node_case) {
    case PG_QUERY__NODE__NODE_A_CONST:
        return bind_constant(b, n->a_const, at);
    case PG_QUERY__NODE__NODE_COLUMN_REF:
        return bind_reference(b, n->column_ref);
    case PG_QUERY__NODE__NODE_A_EXPR:
        return bind_operator(b, n->a_expr);
    case PG_QUERY__NODE__NODE_FUNC_CALL:
        return bind_call(b, n->func_call);
    case PG_QUERY__NODE__NODE_TYPE_CAST:
        return bind_cast(b, n->type_cast);
    case PG_QUERY__NODE__NODE_SUB_LINK:
        return bind_sublink(b, n->sub_link);
    case PG_QUERY__NODE__NODE_BOOL_EXPR:
        return bind_logic(b, n->bool_expr, at);
    case PG_QUERY__NODE__NODE_NULL_TEST:
        return bind_null_test(b, n->null_test, at);
    case PG_QUERY__NODE__NODE_BOOLEAN_TEST:
        return bind_truth_test(b, n->boolean_test, at);
    case PG_QUERY__NODE__NODE_CASE_EXPR:
        return bind_case(b, n->case_expr, at);
    case PG_QUERY__NODE__NODE_COALESCE_EXPR:
        return bind_coalesce(b, n->coalesce_expr, at);
    case PG_QUERY__NODE__NODE_MIN_MAX_EXPR:
        return bind_extreme(b, n->min_max_expr, at);
    case PG_QUERY__NODE__NODE_A_ARRAY_EXPR:
        return bind_array(b, n->a_array_expr, at);
    case PG_QUERY__NODE__NODE_A_INDIRECTION:
        return bind_indirection(b, n->a_indirection);
    case PG_QUERY__NODE__NODE_SQLVALUE_FUNCTION:
        return bind_clock(b, n->sqlvalue_function, at);
    case PG_QUERY__NODE__NODE_ROW_EXPR:
        return decline(b, at,
                       "a row can only be compared with another; to make a value, use "
                       "jsonb_build_array or jsonb_build_object");
    case PG_QUERY__NODE__NODE_PARAM_REF:
        if (b->filling)
            return bind_argument(b, n->param_ref->number, at);
        return decline(b, at, "parameters such as $1 are not supported; write the value");
    case PG_QUERY__NODE__NODE_NAMED_ARG_EXPR:
        return decline(b, at, "named arguments are not supported; give them in order");
    case PG_QUERY__NODE__NODE_COLLATE_CLAUSE:
        return bind_collated(b, n->collate_clause, at);
    case PG_QUERY__NODE__NODE_GROUPING_SET:
        return decline(b, at,
                       "ROLLUP, CUBE and GROUPING SETS are not supported; write a SELECT for "
                       "each grouping, with UNION ALL between them");
    case PG_QUERY__NODE__NODE_GROUPING_FUNC:
        if (b->host)
            return bind_grouping_call(b, n->grouping_func, at);
        return decline(b, at, "GROUPING is not supported");
    case PG_QUERY__NODE__NODE_XML_EXPR:
    case PG_QUERY__NODE__NODE_XML_SERIALIZE:
        return decline(b, at, "XML is not supported");
    default:
        return refuse_word(b, at);
    }
}

struct expr *bind_expr(struct binder *b, node *n)
{
    size_t at = place_of(b, n);
    if (!binder_descend(b))
        return expr_constant(b, VALUE_NULL, at);
    struct expr *x = bind_node(b, n, at);
    b->depth--;
    return x;
}

struct expr *bind_plain(struct binder *b, node *n, const char *part)
{
    struct scope *s = b->scope;
    const char *aggregates = s->bars_aggregates, *windows = s->bars_windows;
    s->bars_aggregates = s->bars_windows = part;
    struct expr *x = bind_expr(b, n);
    s->bars_aggregates = aggregates;
    s->bars_windows = windows;
    return x;
}

int64_t bind_count(struct binder *b, node *n, const char *part, int64_t if_null)
{
    struct expr *x = convert(b, bind_plain(b, n, part), TYPE_INTEGER);
    expr_check(b, x);
    int64_t count = value_is_null(x->constant) ? if_null : x->constant.integer;
    if (x->kind == EXPR_CONSTANT && count >= 0)
        return count;
    if (x->kind == EXPR_CONSTANT && b->host && b->host->is_sqlite && if_null >= 0)
        return if_null;
    if (x->kind == EXPR_CONSTANT)
        refuse(b, x->at, "%s must be a constant, 0 or more", part);
    decline(b, x->at, "%s must be a constant, 0 or more", part);
    return 0;
}

#endif
