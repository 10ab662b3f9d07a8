/* The items of FROM. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

#include "base/text.h"

enum {
    MOST_TABLES = 64 /* in one FROM */
};

static const char *find_in(const char *const *names, struct name name)
{
    for (int exactly = 1; names && exactly >= 0; exactly--)
        for (size_t i = 0; names[i]; i++)
            if (name_matches(name, names[i], exactly))
                return names[i];
    return NULL;
}

const char *find_table_function(const struct binder *b, struct name name)
{
    return find_in(b->catalog->functions, name);
}

static const char *const unnesting[] = {"unnest",
                                        "json_array_elements",
                                        "jsonb_array_elements",
                                        "json_array_elements_text",
                                        "jsonb_array_elements_text",
                                        NULL};

bool is_unnesting(const char *function)
{
    return find_in(unnesting, (struct name){function, true}) != NULL;
}

static void refuse_unknown(struct binder *b, const char *what, const char *name,
                           const char *const *known, size_t at)
{
    struct suggestion near = {.word = name};
    struct buf all = {0};
    for (size_t i = 0; known && known[i]; i++) {
        text_suggest(&near, known[i]);
        buf_format(&all, "%s\"%s\"", i == 0 ? "; use " : known[i + 1] ? ", " : " or ", known[i]);
    }
    if (near.best)
        refuse(b, at, "there is no %s \"%s\"; did you mean \"%s\"?", what, name, near.best);
    else
        refuse(b, at, "there is no %s \"%s\"%s", what, name, buf_string(&all));
    buf_free(&all);
}

/* STAGE or STAGE.OUTPUT; `stage` has no text for the first. */
static struct table *scan_of(struct binder *b, struct name stage, struct name name,
                             const char *function, size_t at)
{
    struct buf whole = {0};
    if (stage.text)
        buf_format(&whole, "%s.", stage.text);
    buf_add(&whole, slice_of(name.text));
    struct name wanted = {buf_string(&whole), name.is_quoted};
    const char *const *tables = b->catalog->tables;
    const char *found = tables ? find_in(tables, wanted) : wanted.text;
    if (!found)
        refuse_unknown(b, "table", wanted.text, tables, at);
    struct table *t = table_scan(b, found ? found : wanted.text, function, at);
    const char *dot = strrchr(t->plan->scan.table, '.');
    t->name = dot ? dot + 1 : t->plan->scan.table;
    buf_free(&whole);
    return t;
}

struct plan *add_table(struct binder *b, struct table *t, const PgQuery__Alias *alias, size_t at)
{
    struct scope *s = b->scope;
    if (alias) {
        t->name = source_name(b->source, alias->aliasname, at).text;
        rename_columns(b, t, alias->colnames, alias->n_colnames);
    }
    for (size_t i = 0; i < s->count; i++)
        if (t->name && name_matches((struct name){.text = t->name}, s->tables[i]->name, true))
            refuse(b, at, "two tables are called \"%s\"; rename one with AS", t->name);
    if (s->count == MOST_TABLES)
        decline(b, at, "FROM has more than %d tables; simplify it", MOST_TABLES);
    *APPEND(b, s->tables, s->count) = t;
    return t->plan;
}

static struct plan *bind_named(struct binder *b, const PgQuery__RangeVar *v, size_t at)
{
    struct name name = source_name(b->source, v->relname, at), stage = {0};
    if (v->catalogname[0])
        decline(b, at, "a table's name has at most two parts");
    if (!v->inh)
        decline(b, at, "ONLY is not supported; remove it");
    if (v->schemaname[0])
        stage = source_name(b->source, v->schemaname, at);
    struct table *t = stage.text ? NULL : bind_with_query(b, name, at);
    if (!t && b->host && !b->failed)
        t = b->host->table(b->host->context, stage.text, name.text, at);
    if (!t && b->is_typed) {
        refuse(b, at, "a template cannot name a table");
        return NULL;
    }
    return add_table(b, t ? t : scan_of(b, stage, name, NULL, at), v->alias, at);
}

/* NULL if it is anything but a plain call. */
static const PgQuery__FuncCall *call_of(const PgQuery__RangeFunction *f)
{
    node *first = f->functions[0]->list->items[0];
    return IS(first, FUNC_CALL) && !f->is_rowsfrom && f->n_coldeflist == 0 &&
                   !call_modifier(first->func_call)
               ? first->func_call
               : NULL;
}

static const char *name_of_call(struct binder *b, const PgQuery__RangeFunction *f)
{
    size_t at = place_of(b, f->functions[0]->list->items[0]);
    const PgQuery__FuncCall *call = call_of(f);
    if (f->ordinality)
        decline(b, source_find(b->source, TOKEN(ORDINALITY), at),
                "WITH ORDINALITY is not supported");
    if (!call)
        decline(b, at, "a function in FROM must be a plain call, without ROWS FROM or types");
    return b->failed || !call ? NULL : builtin_name(b, call->funcname, call->n_funcname, at);
}

static bool is_json_each(const struct binder *b, const char *name)
{
    return name && b->host && b->host->is_sqlite && strcmp(name, "json_each") == 0;
}

struct plan *bind_unnest(struct binder *b, node *n, struct plan *left)
{
    const char *name = IS(n, RANGE_FUNCTION) ? name_of_call(b, n->range_function) : NULL;
    bool is_each = is_json_each(b, name);
    if (!name || (!is_each && !is_unnesting(name)))
        return NULL;
    const PgQuery__FuncCall *call = call_of(n->range_function);
    const PgQuery__Alias *alias = n->range_function->alias;
    size_t at = b->at;
    struct expr *array = call->n_args == 1 ? bind_plain(b, call->args[0], "FROM")
                                           : refuse(b, at, "%s takes one array", name);
    if (b->is_typed && strcmp(name, "unnest") == 0)
        decline(b, at, "unnest is not supported, since arrays are not; use jsonb_array_elements");
    struct expr *own = is_each ? apply_rule(b, name, &array, 1, at) : NULL;
    array = own ? own : array;
    if (b->is_typed)
        array = typed_coerce(b, array, declared_plain(TYPE_JSON));
    else if (array->kind == EXPR_CONSTANT)
        array = convert(b, array, TYPE_JSON);
    struct table *t = table_new(
        b, plan_new(b, PLAN_UNNEST, left ? left : plan_new(b, PLAN_ONE_ROW, NULL, at), at));
    t->name = alias ? source_name(b->source, alias->aliasname, at).text : name;
    struct entry *e = APPEND(b, t->entries, t->count);
    e->name = strcmp(name, "unnest") == 0 ? t->name : "value";
    e->as_text = is_each || strstr(name, "_text") != NULL;
    e->column = plan_bind(b, t->plan, e->name, array);
    if (!b->is_typed)
        e->column->type = TYPE_ANY;
    return add_table(b, t, alias, at);
}

static void bind_arguments(struct binder *b, struct table *t, const PgQuery__FuncCall *call)
{
    struct scope *around = b->scope;
    struct scan *scan = &t->plan->scan;
    struct scope own = {.tables = &t, .count = 1};
    b->scope = &own;
    for (size_t i = 1; i < call->n_args; i++) {
        struct expr *arg = bind_plain(b, call->args[i], "FROM");
        *APPEND(b, scan->args, scan->arg_count) = arg;
    }
    b->scope = around;
}

/* FUNCTION(table, arguments) */
static struct table *bind_table_function(struct binder *b, const PgQuery__RangeFunction *f)
{
    const char *name = name_of_call(b, f);
    size_t at = b->at;
    if (!name)
        return NULL;
    const PgQuery__FuncCall *call = call_of(f);
    if (b->host && strcmp(name, "generate_series") == 0) {
        struct table *t = bind_series(b, call, at);
        if (f->alias && t->count > 0)
            t->entries[0].name = source_name(b->source, f->alias->aliasname, at).text;
        return t;
    }
    if (b->is_typed) {
        decline(b, at, "%s is not supported in FROM", name);
        return NULL;
    }
    if (!find_table_function(b, (struct name){.text = name})) {
        refuse_unknown(b, "table function", name, b->catalog->functions, at);
        return NULL;
    }
    const PgQuery__ColumnRef *ref =
        call->n_args > 0 && IS(call->args[0], COLUMN_REF) ? call->args[0]->column_ref : NULL;
    size_t table_at = call->n_args > 0 ? place_of(b, call->args[0]) : at;
    if (!ref || ref->n_fields > 2 || IS(ref->fields[ref->n_fields - 1], A_STAR)) {
        refuse(b, table_at,
               "the first argument of %s must be a table's name, in double quotes if "
               "it has a '-'",
               name);
        return NULL;
    }
    struct name table = name_of(b, ref->fields[ref->n_fields - 1], table_at), stage = {0};
    if (ref->n_fields == 2)
        stage = name_of(b, ref->fields[0], table_at);
    else if (bind_with_query(b, table, table_at))
        refuse(b, table_at, "%s cannot take a WITH query; call it inside that query", name);
    struct table *t = scan_of(b, stage, table, name, table_at);
    t->plan->at = at;
    bind_arguments(b, t, call);
    return t;
}

static struct plan *bind_item(struct binder *b, node *n, struct plan *before, size_t at)
{
    if (IS(n, RANGE_VAR))
        return bind_named(b, n->range_var, at);
    if (IS(n, JOIN_EXPR))
        return bind_join(b, n->join_expr, before);
    if (IS(n, RANGE_FUNCTION)) {
        struct plan *elements = bind_unnest(b, n, before);
        struct table *t = elements ? NULL : bind_table_function(b, n->range_function);
        return t ? add_table(b, t, n->range_function->alias, t->plan->at) : elements;
    }
    if (!IS(n, RANGE_SUBSELECT)) {
        decline(b, at, "%s is not supported",
                IS(n, RANGE_TABLE_SAMPLE) ? "TABLESAMPLE" : "this kind of table");
        return NULL;
    }
    if (before) {
        struct plan *own = NULL,
                    *extended = bind_lateral(b, n->range_subselect, before, false, &own);
        return extended ? extended : plan_join(b, JOIN_INNER, before, own, NULL, at);
    }
    if (n->range_subselect->lateral && !(b->host && b->scope->count == 0))
        decline(b, source_find(b->source, TOKEN(LATERAL_P), at),
                "a LATERAL subquery is not supported; join it with ON, or put it in the select "
                "list");
    struct table *t = bind_subquery(b, n->range_subselect->subquery, b->scope->outer);
    return add_table(b, t, n->range_subselect->alias, t->plan->at);
}

struct plan *bind_from_item(struct binder *b, node *n, struct plan *before)
{
    size_t at = place_of(b, n);
    struct plan *plan = NULL;
    if (binder_descend(b)) {
        plan = bind_item(b, n, before, at);
        b->depth--;
    }
    return plan ? plan : plan_new(b, PLAN_ONE_ROW, NULL, at);
}

/* Whether an item needs the rows of those before it. */
static bool needs_rows_before(struct binder *b, node *n)
{
    while (IS(n, JOIN_EXPR) && (n->join_expr->jointype == PG_QUERY__JOIN_TYPE__JOIN_INNER ||
                                n->join_expr->jointype == PG_QUERY__JOIN_TYPE__JOIN_LEFT))
        n = n->join_expr->larg;
    const char *name = IS(n, RANGE_FUNCTION) ? name_of_call(b, n->range_function) : NULL;
    return is_lateral(b, n) || is_json_each(b, name) || (name && is_unnesting(name));
}

struct plan *bind_from(struct binder *b, const PgQuery__SelectStmt *select)
{
    if (select->n_from_clause == 0)
        return plan_new(b, PLAN_ONE_ROW, NULL, b->at);
    struct plan *plan = bind_from_item(b, select->from_clause[0], NULL);
    for (size_t i = 1; i < select->n_from_clause && !b->failed; i++) {
        node *n = select->from_clause[i];
        if (needs_rows_before(b, n)) {
            plan = bind_from_item(b, n, plan);
        } else {
            struct plan *right = bind_from_item(b, n, NULL);
            plan = plan_new(b, PLAN_JOIN, plan, right->at);
            plan->right = right;
        }
    }
    return plan;
}

#endif
