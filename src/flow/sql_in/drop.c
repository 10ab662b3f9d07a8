/* DROP TABLE and DROP VIEW. A view that a script makes and drops again leaves nothing behind. */
#include "flow/sql_in/script.h"

#ifdef HAVE_PG_QUERY

static void forget(struct script *s, struct relation *r, bool cascades)
{
    r->is_dropped = true;
    if (r->kind == RELATION_VIEW)
        r->step->view = NULL;
    for (size_t i = 0; i < r->view_count && binder_descend(s->b); i++, binder_ascend(s->b)) {
        struct relation *view = r->views[i];
        if (view->is_dropped)
            continue;
        if (cascades)
            forget(s, view, true);
        else if (s->host.is_sqlite)
            decline(s->b, s->at, "dropping what the view \"%s\" reads is not supported",
                    view->dataset->name);
        else
            refuse(s->b, s->at, "the view \"%s\" reads \"%s\"; drop it first, or add CASCADE",
                   view->dataset->name, r->dataset->name);
    }
}

static bool is_cascading(const PgQuery__DropStmt *d)
{
    return d->behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE;
}

static void drop_table(struct script *s, const PgQuery__DropStmt *d, struct table_name name,
                       struct relation *r)
{
    r = r ? r : relation_add(s, name, RELATION_TABLE, false);
    r->is_dropped = true;
    struct flow_step *step =
        flow_add(s->flow, FLOW_DROP, binder_format(s->b, "drop_%s", name.name), s->at);
    step->dataset = dataset_copy(s->flow, r->dataset);
    trait_set(s->flow, &step->traits, TRAIT_IF_EXISTS, d->missing_ok ? "yes" : NULL);
    trait_set(s->flow, &step->traits, TRAIT_CASCADE, is_cascading(d) ? "yes" : NULL);
}

static struct table_name name_in(struct script *s, const PgQuery__List *parts)
{
    size_t count = parts->n_items;
    if (count > 2)
        decline(s->b, s->at, "a database in a table's name is not supported; remove it");
    return (struct table_name){count > 1 ? parts->items[count - 2]->string->sval : NULL,
                               name_of(s->b, parts->items[count - 1], s->at).text, s->at};
}

static void drop_one(struct script *s, const PgQuery__DropStmt *d, struct table_name name,
                     struct relation *r)
{
    bool is_view = d->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_VIEW;
    bool is_gone = !r && (table_name_is_temporary(s, name) || relation_own(s, name, false));
    if (r && (r->is_created || r->kind == RELATION_VIEW) && is_view != (r->kind == RELATION_VIEW))
        refuse(s->b, s->at, "\"%s\" is not a %s", name.name, is_view ? "view" : "table");
    else if (r && !is_view && trait(&r->dataset->traits, "view"))
        refuse(s->b, s->at, "\"%s\" is not a table", name.name);
    else if (is_gone && !d->missing_ok)
        relation_need(s, name);
    else if (is_view && !is_gone && (!r || r->kind != RELATION_VIEW))
        *APPEND(s->b, s->dropped, s->dropped_count) = (struct dropped_view){
            binder_format(s->b, "%s", name.name), s->at, is_cascading(d), false};
    else if (!is_view && !is_gone && (!r || r->kind == RELATION_TABLE))
        drop_table(s, d, name, r);
}

void sql_drop(struct script *s, node *n)
{
    const PgQuery__DropStmt *d = n->drop_stmt;
    if (d->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_INDEX) {
        sql_leave_out(s, n);
        return;
    }
    if (d->remove_type != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE &&
        d->remove_type != PG_QUERY__OBJECT_TYPE__OBJECT_VIEW) {
        decline(s->b, s->at, "a flow has only tables and views to drop");
        return;
    }
    struct relation **found = binder_new(s->b, d->n_objects, sizeof(struct relation *));
    for (size_t i = 0; i < d->n_objects && !s->b->failed; i++) {
        struct table_name name = name_in(s, d->objects[i]->list);
        found[i] = relation_find(s, name);
        drop_one(s, d, name, found[i]);
        if (found[i])
            found[i]->is_dropped = true;
    }
    /* Only now, since one statement may drop a view together with what it reads. */
    for (size_t i = 0; i < d->n_objects; i++)
        if (found[i])
            forget(s, found[i], is_cascading(d));
}

void drop_place_views(struct script *s)
{
    struct flow *f = s->flow;
    for (size_t i = 0; i < s->dropped_count; i++) {
        const struct dropped_view *v = &s->dropped[i];
        struct flow_step *first = NULL;
        bool stays = false;
        for (size_t k = 0; k < f->step_count && !stays; k++) {
            struct flow_step *step = f->steps[k];
            if (step->at > v->at && (step->kind == FLOW_DROP || step->view))
                first = first ? first : step;
            stays = first && step->view && strcmp(step->view, v->name) == 0;
        }
        if (stays)
            trait_set(f, &first->traits, binder_format(s->b, TRAIT_DROPS_VIEW "%s", v->name),
                      v->cascades ? TRAIT_CASCADE : "yes");
    }
}

#endif
