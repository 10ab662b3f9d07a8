/* UPDATE, DELETE and TRUNCATE, each as a write of all the rows that it leaves. */
#include "flow/sql_in/script.h"

#ifdef HAVE_PG_QUERY

/* The rows that a statement changes. */
struct change {
    struct relation *relation;
    struct table *table;
    PgQuery__Node **from; /* other tables, of FROM or USING */
    size_t from_count;
    node *where;
    struct scope scope;
    struct with with;
};

static bool open_change(struct script *s, struct change *c, const PgQuery__RangeVar *v,
                        const PgQuery__WithClause *with, size_t returning_count)
{
    if (returning_count > 0)
        decline(s->b, source_find(s->b->source, TOKEN(RETURNING), s->at),
                "RETURNING is not supported");
    if (c->where && IS(c->where, CURRENT_OF_EXPR))
        decline(s->b, s->at, "WHERE CURRENT OF is not supported");
    c->relation = relation_target(s, v);
    if (!c->relation)
        return false;
    size_t at = source_place(s->b->source, v->location);
    scope_open(s->b, &c->scope, &c->with, with);
    c->table = relation_scan(s, c->relation, at);
    add_table(s->b, c->table, v->alias, at);
    return true;
}

static void close_change(struct script *s, struct change *c, struct plan *rows)
{
    scope_close(s->b, &c->with, NULL);
    relation_write(s, c->relation, rows, WRITE_REPLACE);
}

static struct expr *bind_where(struct binder *b, node *where)
{
    return where ? as_condition(b, bind_plain(b, where, "WHERE"), "WHERE") : NULL;
}

/* A subquery on the rows of the other tables that match the row: for `value`, or else EXISTS. */
static struct expr *ask_others(struct script *s, struct change *c, node *value)
{
    struct binder *b = s->b;
    PgQuery__SelectStmt select = {.n_from_clause = c->from_count, .from_clause = c->from};
    struct scope scope = {.outer = &c->scope, .select = &select};
    b->scope = &scope;
    struct plan *rows = bind_from(b, &select);
    rows = plan_new(b, PLAN_PROJECT, plan_filter(b, rows, bind_where(b, c->where)), s->at);
    struct expr *x = value ? bind_plain(b, value, "SET") : expr_integer(b, 1, s->at);
    b->scope = &c->scope;
    if (value && x->kind == EXPR_CONSTANT)
        return x;
    plan_bind(b, rows, "value", x);
    if (value)
        flow_remark(
            s->flow, x->at,
            "where several rows of FROM match, UPDATE takes any one, but its translation may fail");
    return expr_subquery(b, value ? EXPR_SCALAR : EXPR_EXISTS, rows, s->at);
}

/* NULL if every row is changed. */
static struct expr *bind_match(struct script *s, struct change *c)
{
    return c->from_count > 0 ? ask_others(s, c, NULL) : bind_where(s->b, c->where);
}

/* Gives the write, unless the table is temporary or has only just been made. */
static struct flow_step *empty_table(struct script *s, struct relation *r, const char *how)
{
    if (r)
        relation_write(s, r, NULL, WRITE_REPLACE);
    if (!r || s->b->failed || !r->emptied || r->emptied->mode != WRITE_REPLACE)
        return NULL;
    trait_set(s->flow, &r->emptied->traits, TRAIT_EMPTIES, how);
    return r->emptied;
}

void sql_delete(struct script *s, node *n)
{
    const PgQuery__DeleteStmt *d = n->delete_stmt;
    if (!d->where_clause && d->n_using_clause + d->n_returning_list == 0 && !d->with_clause) {
        empty_table(s, relation_target(s, d->relation), BY_DELETE);
        return;
    }
    struct change c = {
        .from = d->using_clause, .from_count = d->n_using_clause, .where = d->where_clause};
    if (!open_change(s, &c, d->relation, d->with_clause, d->n_returning_list))
        return;
    struct expr *match = bind_match(s, &c);
    struct plan *rest = NULL;
    if (match) {
        if (match->kind != EXPR_EXISTS)
            match = expr_function(s->b, "is true", &match, 1, match->at);
        rest = plan_filter(s->b, c.table->plan, expr_function(s->b, "not", &match, 1, match->at));
    }
    close_change(s, &c, rest);
}

static struct expr *bind_setting(struct script *s, struct change *c, node *value,
                                 const struct dataset_field *field)
{
    struct binder *b = s->b;
    if (IS(value, MULTI_ASSIGN_REF)) {
        const PgQuery__MultiAssignRef *ref = value->multi_assign_ref;
        if (!IS(ref->source, ROW_EXPR))
            return decline(b, place_of(b, ref->source),
                           "setting several columns from a subquery is not supported; set each");
        if (ref->source->row_expr->n_args != (size_t)ref->ncolumns)
            return refuse(b, place_of(b, ref->source), "there must be a value for each column");
        value = ref->source->row_expr->args[ref->colno - 1];
    }
    if (IS(value, SET_TO_DEFAULT))
        return assign_default(s, field, place_of(b, value));
    return assign_value(
        s, c->from_count > 0 ? ask_others(s, c, value) : bind_plain(b, value, "SET"), field);
}

void sql_update(struct script *s, node *n)
{
    const PgQuery__UpdateStmt *u = n->update_stmt;
    struct binder *b = s->b;
    struct change c = {
        .from = u->from_clause, .from_count = u->n_from_clause, .where = u->where_clause};
    if (!open_change(s, &c, u->relation, u->with_clause, u->n_returning_list))
        return;
    struct targets targets = assign_targets(s, c.relation, u->target_list, u->n_target_list);
    struct expr *match = bind_match(s, &c);
    if (match && targets.count > 1)
        expr_refuse_random(b, match);
    struct plan *rows = plan_projected(b, c.table->plan);
    for (size_t i = 0; i < targets.count && !b->failed; i++) {
        const struct dataset_field *field = &c.relation->dataset->fields[targets.fields[i]];
        struct binding *binding = &rows->bindings[targets.fields[i]];
        struct expr *x = bind_setting(s, &c, u->target_list[i]->res_target->val, field);
        if (match)
            x = expr_form(b, EXPR_CASE, EXPRS(expr_copy(b, match, match->at), x, binding->expr),
                          x->at);
        binding->expr = assign_held(s, c.relation, x, field);
        binding_retype(binding);
    }
    close_change(s, &c, rows);
}

void sql_truncate(struct script *s, node *n)
{
    const PgQuery__TruncateStmt *t = n->truncate_stmt;
    if (t->behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE)
        decline(s->b, s->at, "CASCADE is not supported; name the tables");
    if (t->restart_seqs)
        flow_remark(s->flow, s->at, "RESTART IDENTITY has its effect only on PostgreSQL");
    struct flow_step *before = NULL;
    for (size_t i = 0; i < t->n_relations; i++) {
        struct relation *r = relation_target(s, t->relations[i]->range_var);
        struct flow_step *write = empty_table(s, r, BY_TRUNCATE);
        if (!write)
            continue;
        trait_set(s->flow, &write->traits, TRAIT_RESTARTS, t->restart_seqs ? "yes" : NULL);
        if (before)
            trait_set(s->flow, &before->traits, TRAIT_EMPTIES, BY_TRUNCATE_WITH_NEXT);
        before = write;
        if (t->n_relations > 1)
            r->emptied = NULL;
    }
}

#endif
