/* A query with what may surround it: WITH, and the scope of another. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

static struct name name_of_with(struct binder *b, const PgQuery__WithClause *clause, size_t i)
{
    const PgQuery__CommonTableExpr *query = clause->ctes[i]->common_table_expr;
    return source_name(b->source, query->ctename, source_place(b->source, query->location));
}

void rename_columns(struct binder *b, struct table *t, PgQuery__Node *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i == t->count || t->entries[i].spreads) {
            refuse(b, t->plan->at, "\"%s\" is given %zu column names, but %s", t->name, count,
                   i == t->count ? "has fewer columns" : "its fields have no order; remove them");
            return;
        }
        t->entries[i].name = name_of(b, names[i], t->plan->at).text;
    }
}

static struct table *bind_with_item(struct binder *b, const struct with *with, size_t i)
{
    const PgQuery__CommonTableExpr *query = with->clause->ctes[i]->common_table_expr;
    size_t at = b->at;
    place_of(b, with->clause->ctes[i]);
    if (query->search_clause || query->cycle_clause)
        decline(b, b->at, "SEARCH and CYCLE are not supported");
    const struct with *around = b->with;
    struct with earlier = *with;
    earlier.count = i;
    with->used[i] = true;
    b->with = &earlier;
    struct table *t = bind_subquery(b, query->ctequery, with->scope);
    b->with = around;
    b->at = at;
    t->name = name_of_with(b, with->clause, i).text;
    rename_columns(b, t, query->aliascolnames, query->n_aliascolnames);
    return t;
}

struct table *bind_with_query(struct binder *b, struct name name, size_t at)
{
    b->at = at;
    for (const struct with *with = b->with; with; with = with->outer)
        for (int exactly = 1; exactly >= 0; exactly--)
            for (size_t i = 0; i < with->count; i++)
                if (name_matches(name, name_of_with(b, with->clause, i).text, exactly))
                    return bind_with_item(b, with, i);
    return NULL;
}

static void open_with(struct binder *b, struct with *with, const PgQuery__WithClause *clause)
{
    with->clause = clause;
    with->count = clause->n_ctes;
    with->used = arena_zeroed(&b->source->arena, with->count, sizeof *with->used);
    if (clause->recursive)
        decline(b, source_place(b->source, clause->location), "WITH RECURSIVE is not supported");
    for (size_t i = 0; i < with->count && !b->failed; i++) {
        struct name name = name_of_with(b, clause, i);
        for (size_t j = 0; j < i; j++)
            if (name_matches(name, name_of_with(b, clause, j).text, true))
                refuse(b, place_of(b, clause->ctes[i]),
                       "WITH has two queries called \"%s\"; rename one", name.text);
    }
}

static struct table *no_table(struct binder *b)
{
    return table_new(b, plan_new(b, PLAN_PROJECT, NULL, b->at));
}

struct table *bind_query(struct binder *b, const PgQuery__SelectStmt *select, struct scope *outer)
{
    if (!binder_descend(b))
        return no_table(b);
    struct scope *around = b->scope;
    struct scope scope = {.outer = outer, .select = select};
    struct with with = {.outer = b->with, .scope = outer};
    if (select->with_clause)
        open_with(b, &with, select->with_clause);
    b->scope = &scope;
    b->with = &with;
    struct table *t = bind_select(b, select);
    /* What is never used has no part in the plan, but its mistakes are reported. */
    for (size_t i = with.count; i-- > 0 && !b->failed;)
        if (!with.used[i])
            bind_with_item(b, &with, i);
    b->with = with.outer;
    b->scope = around;
    b->depth--;
    return t;
}

struct table *bind_subquery(struct binder *b, node *n, struct scope *outer)
{
    if (IS(n, SELECT_STMT))
        return bind_query(b, n->select_stmt, outer);
    decline(b, b->at, "only SELECT is supported, and this is another statement");
    return no_table(b);
}

struct table *bind_lone_condition(struct binder *b, const PgQuery__SelectStmt *select)
{
    static const int clauses[] = {TOKEN(GROUP_P), TOKEN(HAVING), TOKEN(WINDOW),   TOKEN(ORDER),
                                  TOKEN(LIMIT),   TOKEN(OFFSET), TOKEN(FETCH),    TOKEN(FOR),
                                  TOKEN(UNION),   TOKEN(EXCEPT), TOKEN(INTERSECT)};
    int depth = 0;
    for (const struct token *t = b->source->tokens; t->kind; t++) {
        depth += (t->kind == '(') - (t->kind == ')');
        for (size_t i = 0; depth == 0 && !t->name.text && i < COUNT_OF(clauses); i++)
            if (t->kind == clauses[i])
                refuse(b, t->start, "a condition cannot have this clause; remove it");
    }
    if (b->failed)
        return no_table(b);
    struct table *records = table_scan(b, "", NULL, 0);
    struct scope scope = {.tables = &records, .count = 1};
    b->scope = &scope;
    struct expr *x =
        as_condition(b, bind_plain(b, select->where_clause, "a condition"), "a condition");
    b->scope = NULL;
    return table_new(b, plan_new(b, PLAN_PROJECT, plan_filter(b, records->plan, x), 0));
}

#endif
