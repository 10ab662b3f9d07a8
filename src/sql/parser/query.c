/* A query with what may surround it: WITH, and the scope of another. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

enum {
    MOST_QUERIES = 10000
};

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

static struct table *scan_shared(struct binder *b, const struct shared *shared, size_t at)
{
    struct table *t = table_over(b, b->host->scan(b->host->context, shared->rows, at));
    t->name = shared->table->name;
    for (size_t i = 0; i < t->count; i++)
        t->entries[i].name = shared->table->entries[i].name;
    return t;
}

/* So that it is bound once, and keeps its name. */
static void share(struct binder *b, struct shared *shared, const struct table *t, size_t at)
{
    finish_plan(b, t->plan);
    if (b->failed)
        return;
    for (size_t i = 0; i < t->count; i++)
        t->entries[i].column->name = binder_format(b, "%s", t->entries[i].name);
    shared->rows = b->host->share(b->host->context, t->name, t->plan, at);
    shared->table = t;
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
    struct table *t = with->clause->recursive && b->host ? bind_counter(b, query, b->at) : NULL;
    if (!t)
        t = bind_subquery(b, query->ctequery, with->scope);
    b->with = around;
    b->at = at;
    t->name = with->shared[i].name.text;
    rename_columns(b, t, query->aliascolnames, query->n_aliascolnames);
    return t;
}

static struct table *use_with_item(struct binder *b, const struct with *with, size_t i, size_t at)
{
    struct shared *shared = &with->shared[i];
    if (!shared->rows) {
        size_t first_column = b->statement->column_count;
        struct table *t = bind_with_item(b, with, i);
        if (b->host && !b->failed && !plan_is_correlated(t->plan, first_column))
            share(b, shared, t, place_of(b, with->clause->ctes[i]));
        b->at = at;
        if (!shared->rows)
            return t;
    }
    return scan_shared(b, shared, at);
}

/* Within WITH RECURSIVE, a query sees itself and those after it too. */
static void decline_recursion(struct binder *b, const struct with *with, struct name name,
                              size_t at)
{
    bool sees_all = with->clause && b->host && (with->clause->recursive || b->host->is_sqlite);
    for (size_t i = with->count; sees_all && i < with->clause->n_ctes; i++)
        if (name_matches(name, with->shared[i].name.text, false))
            decline(b, at, "the query \"%s\" is recursive, which is not supported", name.text);
}

struct table *bind_with_query(struct binder *b, struct name name, size_t at)
{
    b->at = at;
    for (const struct with *with = b->with; with; with = with->outer) {
        decline_recursion(b, with, name, at);
        for (int exactly = 1; exactly >= 0; exactly--)
            for (size_t i = 0; i < with->count; i++)
                if (name_matches(name, with->shared[i].name.text, exactly))
                    return use_with_item(b, with, i, at);
    }
    return NULL;
}

static void open_with(struct binder *b, struct with *with, const PgQuery__WithClause *clause)
{
    with->clause = clause;
    with->count = clause->n_ctes;
    with->used = arena_zeroed(&b->source->arena, with->count, sizeof *with->used);
    with->shared = arena_zeroed(&b->source->arena, with->count, sizeof *with->shared);
    if (clause->n_ctes > MOST_QUERIES)
        refuse(b, b->at, "WITH has more than %d queries; split it", MOST_QUERIES);
    if (clause->recursive && !b->host)
        decline(b, source_place(b->source, clause->location), "WITH RECURSIVE is not supported");
    for (size_t i = 0; i < with->count; i++) {
        struct name name = with->shared[i].name = name_of_with(b, clause, i);
        for (size_t j = 0; j < i && !b->failed; j++)
            if (name_matches(name, with->shared[j].name.text, true))
                refuse(b, place_of(b, clause->ctes[i]),
                       "WITH has two queries called \"%s\"; rename one", name.text);
    }
}

static struct table *no_table(struct binder *b)
{
    return table_new(b, plan_new(b, PLAN_PROJECT, NULL, b->at));
}

void scope_open(struct binder *b, struct scope *scope, struct with *with,
                const PgQuery__WithClause *clause)
{
    scope->first_column = b->statement->column_count;
    *with = (struct with){.outer = b->with, .scope = scope->outer};
    if (clause)
        open_with(b, with, clause);
    b->scope = scope;
    b->with = with;
    /* In their order, so that a long chain of them is no deep recursion. */
    for (size_t i = 0; b->host && !scope->outer && i < with->count && !b->failed; i++)
        use_with_item(b, with, i, b->at);
}

void scope_close(struct binder *b, struct with *with, struct scope *around)
{
    /* What is never used has no part in the plan, but its mistakes are reported. */
    for (size_t i = with->count; i-- > 0 && !b->failed;)
        if (!with->used[i])
            bind_with_item(b, with, i);
    b->with = with->outer;
    b->scope = around;
}

struct table *bind_query(struct binder *b, const PgQuery__SelectStmt *select, struct scope *outer)
{
    if (!binder_descend(b))
        return no_table(b);
    struct scope *around = b->scope;
    struct scope scope = {.outer = outer, .select = select};
    struct with with;
    scope_open(b, &scope, &with, select->with_clause);
    struct table *t = bind_select(b, select);
    scope_close(b, &with, around);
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
