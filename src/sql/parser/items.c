/* The select list: its items, their names, and references to them. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

enum {
    MOST_ITEMS = 1664
};

static const char *name_item(struct binder *b, node *n, bool *is_weak);

static const char *last_name(struct binder *b, PgQuery__Node *const *parts, size_t count)
{
    while (count-- > 0)
        if (IS(parts[count], STRING))
            return name_of(b, parts[count], b->at).text;
    return NULL;
}

/* A cast or a CASE is named for what is in it, and only failing that for itself. */
static const char *name_around(struct binder *b, node *inner, const char *own, bool *is_weak)
{
    const char *name = inner ? name_item(b, inner, is_weak) : NULL;
    if (name && !*is_weak)
        return name;
    *is_weak = true;
    return own;
}

static const char *name_subquery(struct binder *b, const PgQuery__SubLink *link, bool *is_weak)
{
    if (link->sub_link_type != PG_QUERY__SUB_LINK_TYPE__EXPR_SUBLINK)
        return link->testexpr ? NULL : "exists";
    const PgQuery__SelectStmt *select = link->subselect->select_stmt;
    while (select->larg)
        select = select->larg;
    if (select->n_target_list == 0)
        return "column1";
    const PgQuery__ResTarget *first = select->target_list[0]->res_target;
    const char *name =
        first->name[0] ? source_label(b->source, first).text : name_item(b, first->val, is_weak);
    *is_weak = false;
    return name ? name : "?column?";
}

/* As PostgreSQL names it; NULL for none. */
static const char *name_item(struct binder *b, node *n, bool *is_weak)
{
    size_t at = place_of(b, n);
    switch (n->node_case) {
    case PG_QUERY__NODE__NODE_COLUMN_REF:
        return last_name(b, n->column_ref->fields, n->column_ref->n_fields);
    case PG_QUERY__NODE__NODE_A_INDIRECTION: {
        const PgQuery__AIndirection *e = n->a_indirection;
        const char *name = last_name(b, e->indirection, e->n_indirection);
        return name ? name : name_item(b, e->arg, is_weak);
    }
    case PG_QUERY__NODE__NODE_FUNC_CALL:
        return builtin_name(b, n->func_call->funcname + n->func_call->n_funcname - 1, 1, at);
    case PG_QUERY__NODE__NODE_TYPE_CAST: {
        const PgQuery__TypeName *type = n->type_cast->type_name;
        return name_around(b, n->type_cast->arg, builtin_name(b, type->names, type->n_names, at),
                           is_weak);
    }
    case PG_QUERY__NODE__NODE_CASE_EXPR:
        return name_around(b, n->case_expr->defresult, "case", is_weak);
    case PG_QUERY__NODE__NODE_SUB_LINK:
        return name_subquery(b, n->sub_link, is_weak);
    case PG_QUERY__NODE__NODE_A_EXPR:
        return n->a_expr->kind == PG_QUERY__A__EXPR__KIND__AEXPR_NULLIF ? "nullif" : NULL;
    case PG_QUERY__NODE__NODE_A_ARRAY_EXPR:
        return "array";
    case PG_QUERY__NODE__NODE_COLLATE_CLAUSE:
        return name_item(b, n->collate_clause->arg, is_weak);
    case PG_QUERY__NODE__NODE_GROUPING_FUNC:
        return "grouping";
    case PG_QUERY__NODE__NODE_COALESCE_EXPR:
        return "coalesce";
    case PG_QUERY__NODE__NODE_MIN_MAX_EXPR:
        return n->min_max_expr->op == PG_QUERY__MIN_MAX_OP__IS_GREATEST ? "greatest" : "least";
    case PG_QUERY__NODE__NODE_SQLVALUE_FUNCTION:
        return source_folded(b->source, (struct name){.text = source_word(b->source, at)});
    default:
        return NULL;
    }
}

static void add_item(struct binder *b, struct items *items, struct entry entry, node *n,
                     struct expr *x)
{
    if (items->count == MOST_ITEMS)
        refuse(b, x->at, "a select list can have at most %d columns", MOST_ITEMS);
    entry.uniform = uniform_of(b, x);
    *APPEND(b, items->list, items->count) = (struct item){entry, n, x};
}

static void add_table_items(struct binder *b, struct items *items, struct table *t, bool is_named,
                            size_t at)
{
    for (size_t i = 0; i < t->count && !b->failed; i++) {
        const struct entry *e = &t->entries[i];
        struct entry own = {.name = e->name, .spreads = e->spreads, .origin = t, .original = e};
        if (is_named || !e->is_merged)
            add_item(b, items, own, NULL, table_column(b, t, e, at));
    }
}

/* The columns of USING in the joins that begin at a table, and end at `end` unless that is 0. */
static void add_merged_items(struct binder *b, struct items *items, size_t first, size_t end,
                             size_t at)
{
    const struct scope *s = b->scope;
    for (const struct merged *m = s->merged; m && m < s->merged + s->merged_count; m++)
        if (m->first == first && (end == 0 || m->end == end) && m->is_listed && !m->is_merged)
            add_item(b, items, (struct entry){.name = m->name}, NULL, expr_copy(b, m->expr, at));
}

void add_all_items(struct binder *b, struct items *items, size_t at)
{
    const struct scope *s = b->scope;
    if (s->count == 0)
        refuse(b, at, "* needs a table; add FROM");
    if (s->merged_count > 0 && b->host && b->host->is_sqlite)
        decline(b, at, "* with USING or NATURAL is not supported for SQLite; name the columns");
    for (size_t i = 0; i < s->count; i++) {
        /* Those of the outermost join come first. */
        for (size_t end = s->count; b->is_typed && s->merged_count > 0 && end > i; end--)
            add_merged_items(b, items, i, end, at);
        if (!b->is_typed)
            add_merged_items(b, items, i, 0, at);
        add_table_items(b, items, s->tables[i], false, at);
    }
}

static bool add_star(struct binder *b, struct items *items, node *n)
{
    const PgQuery__ColumnRef *ref = IS(n, COLUMN_REF) ? n->column_ref : NULL;
    if (!ref || ref->n_fields > 2 || !IS(ref->fields[ref->n_fields - 1], A_STAR))
        return false;
    size_t at = place_of(b, n);
    struct table *t = ref->n_fields == 2 ? find_table(b, name_of(b, ref->fields[0], at), at) : NULL;
    if (t)
        add_table_items(b, items, t, true, at);
    else if (ref->n_fields == 1)
        add_all_items(b, items, at);
    return t || ref->n_fields == 1;
}

struct items bind_items(struct binder *b, const PgQuery__SelectStmt *select)
{
    struct items items = {0};
    for (size_t i = 0; i < select->n_target_list && !b->failed; i++) {
        const PgQuery__ResTarget *target = select->target_list[i]->res_target;
        if (!target->name[0] && add_star(b, &items, target->val))
            continue;
        struct expr *x = bind_expr(b, target->val);
        const char *name = target->name[0] ? source_label(b->source, target).text
                           : b->failed     ? NULL
                                           : name_item(b, target->val, &(bool){false});
        add_item(b, &items, (struct entry){.name = name ? name : "?column?"}, target->val, x);
    }
    return items;
}

static const struct item *item_at(struct binder *b, const struct items *items,
                                  const PgQuery__AConst *c, const char *part)
{
    size_t at = b->at;
    if (c->val_case != PG_QUERY__A__CONST__VAL_IVAL) {
        refuse(b, at, "%s a constant has no effect; a field's name takes double quotes, or none",
               part);
        return NULL;
    }
    for (size_t i = 0; i < items->count; i++) {
        if (items->list[i].entry.spreads) {
            refuse(b, at, "%s cannot count past *, whose fields vary; name the field", part);
            return NULL;
        }
        if ((int64_t)i + 1 == c->ival->ival)
            return &items->list[i];
    }
    refuse(b, at, "%s position %d is not in the select list", part, c->ival->ival);
    return NULL;
}

static const struct item *item_named(struct binder *b, const struct items *items, struct name name,
                                     size_t at)
{
    const struct item *found = NULL;
    for (int exactly = 1; exactly >= 0 && !found; exactly--)
        for (size_t i = 0; i < items->count; i++) {
            const struct item *item = &items->list[i];
            if (item->entry.spreads || !name_matches(name, item->entry.name, exactly))
                continue;
            if (found && !expr_equal(found->expr, item->expr, false) &&
                (!item->entry.uniform || item->entry.uniform != found->entry.uniform))
                refuse(b, at, "two columns are called \"%s\"; rename one with AS", name.text);
            found = found ? found : item;
        }
    return found;
}

struct expr *bind_key(struct binder *b, const struct items *items, node *n, const char *part)
{
    bool groups = strcmp(part, "GROUP BY") == 0;
    size_t at = place_of(b, n);
    const struct item *item = IS(n, A_CONST) ? item_at(b, items, n->a_const, part) : NULL;
    if (IS(n, COLUMN_REF) && n->column_ref->n_fields == 1) {
        struct name name = name_of(b, n->column_ref->fields[0], at);
        item = item_named(b, items, name, at);
        /* GROUP BY prefers a table's column, and one that the query has read must exist. */
        if (item && groups && (b->is_typed || item->expr->kind != EXPR_COLUMN) &&
            scope_knows(b, name, at))
            item = NULL;
    }
    if (item && !item->node)
        return expr_copy(b, item->expr, at);
    if (item && !groups)
        expr_refuse_random(b, item->expr);
    n = item ? item->node : n;
    return groups ? bind_plain(b, n, part) : bind_expr(b, n);
}

#endif
