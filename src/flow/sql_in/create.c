/* CREATE TABLE and CREATE VIEW, and ALTER TABLE as far as schemas have it. */
#include "flow/sql_in/script.h"

#ifdef HAVE_PG_QUERY

#include "flow/compose/connector.h"

#define ALTER(name) PG_QUERY__ALTER_TABLE_TYPE__AT_##name

static bool is_temporary(struct script *s, const PgQuery__RangeVar *v)
{
    return v->relpersistence[0] == 't' || table_name_is_temporary(s, table_name_of(s, v));
}

/* Whether the script itself has made one of that name, which is an error unless `may_exist`. */
static bool is_taken(struct script *s, const PgQuery__RangeVar *v, bool may_exist)
{
    struct table_name name = table_name_of(s, v);
    const struct relation *r = relation_own(s, name, is_temporary(s, v));
    bool exists = r && r->is_created && !r->is_dropped;
    if (exists && !may_exist)
        refuse(s->b, name.at, "\"%s\" exists already; drop it first", name.name);
    return exists;
}

static void check_storage(struct script *s, const PgQuery__RangeVar *v, bool has_options,
                          PgQuery__OnCommitAction on_commit)
{
    if (on_commit == PG_QUERY__ON_COMMIT_ACTION__ONCOMMIT_DELETE_ROWS)
        decline(s->b, s->at, "ON COMMIT DELETE ROWS is not supported; use TRUNCATE");
    if ((has_options || v->relpersistence[0] == 'u') && !s->is_schema)
        flow_remark(s->flow, s->at, "tables are made without UNLOGGED and options of storage");
}

/* Makes a relation that has its fields known by its name. */
static struct relation *enter(struct script *s, const PgQuery__RangeVar *v,
                              const struct relation *draft)
{
    struct relation *r = relation_add(s, table_name_of(s, v), draft->kind, is_temporary(s, v));
    r->dataset->fields = draft->dataset->fields;
    r->dataset->field_count = draft->dataset->field_count;
    r->is_created = true;
    return r;
}

static struct relation draft_of(struct script *s, const PgQuery__RangeVar *v)
{
    return (struct relation){.kind = is_temporary(s, v) ? RELATION_TEMPORARY : RELATION_TABLE,
                             .dataset =
                                 dataset_new(s->flow, DATASET_TABLE, table_name_of(s, v).name)};
}

/* What is known from outside the script of a table that it is about to make; or NULL. */
static const struct relation *known_before(struct script *s, const PgQuery__RangeVar *v)
{
    struct table_name name = table_name_of(s, v);
    name.schema = name.schema ? name.schema : "public";
    return is_temporary(s, v) || s->is_schema ? NULL : relation_find(s, name);
}

void sql_create_table(struct script *s, node *n)
{
    const PgQuery__CreateStmt *c = n->create_stmt;
    if (c->n_inh_relations > 0 || c->of_typename || (c->partspec && !s->is_schema))
        decline(s->b, s->at, "partitions, inheritance and typed tables are not supported");
    check_storage(s, c->relation, c->n_options > 0 || c->tablespacename[0] || c->access_method[0],
                  c->oncommit);
    if (is_taken(s, c->relation, c->if_not_exists))
        return;
    struct relation draft = draft_of(s, c->relation);
    for (int constraints = 0; constraints <= 1; constraints++)
        for (size_t i = 0; i < c->n_table_elts; i++)
            if (IS(c->table_elts[i], CONSTRAINT) == constraints)
                sql_declare_element(s, &draft, c->table_elts[i]);
    if (c->n_table_elts == 0)
        decline(s->b, s->at, "a table with no columns is not supported");
    const struct relation *known = s->b->failed ? NULL : known_before(s, c->relation);
    if (s->b->failed)
        return;
    struct relation *r = enter(s, c->relation, &draft);
    /* For a table whose rows --input gives, the statement only says what the columns are. */
    if (known && known->dataset->path) {
        r->dataset->path = known->dataset->path;
        r->dataset->style = known->dataset->style;
        r->dataset->traits = known->dataset->traits;
    } else if (known && c->if_not_exists && !trait(&known->dataset->traits, TRAIT_COLUMNS_FROM)) {
        r->dataset = known->dataset;
    }
    if (r->kind == RELATION_TABLE)
        flow_declare(s->flow, r->dataset);
    if (!s->is_schema && !r->dataset->path)
        relation_write(s, r, NULL, c->if_not_exists ? WRITE_APPEND : WRITE_CREATE);
}

static void take_columns(struct script *s, struct dataset *d, const struct plan *plan)
{
    for (size_t i = 0; i < plan->column_count; i++) {
        const struct column *column = plan->columns[i];
        for (size_t j = 0; j < i; j++)
            if (strcmp(plan->columns[j]->name, column->name) == 0)
                refuse(s->b, plan->bindings[i].expr->at,
                       "two columns are called \"%s\"; rename one with AS", column->name);
        dataset_add_field(s->flow, d, column->name, column->declared);
    }
}

void sql_create_from(struct script *s, const PgQuery__IntoClause *into,
                     const PgQuery__SelectStmt *select, bool if_missing)
{
    const PgQuery__RangeVar *v = into->rel;
    check_storage(s, v, into->n_options > 0 || into->table_space_name[0] || into->access_method[0],
                  into->on_commit);
    if (is_taken(s, v, if_missing))
        return;
    struct relation draft = draft_of(s, v);
    if (if_missing && draft.kind == RELATION_TABLE) {
        const struct relation *before = relation_own(s, table_name_of(s, v), false);
        if (!before || !before->is_dropped)
            decline(s->b, s->at,
                    "what IF NOT EXISTS does here depends on the database; drop the table first");
    }
    struct plan *plan = script_query(s, select, into->col_names, into->n_col_names);
    if (plan)
        take_columns(s, draft.dataset, plan);
    if (s->b->failed)
        return;
    struct relation *r = enter(s, v, &draft);
    if (r->kind == RELATION_TABLE)
        flow_declare(s->flow, r->dataset);
    relation_write(s, r, into->skip_data ? NULL : plan, WRITE_CREATE);
}

void sql_create_table_as(struct script *s, node *n)
{
    const PgQuery__CreateTableAsStmt *c = n->create_table_as_stmt;
    if (c->objtype != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE)
        decline(s->b, s->at, "a materialized view is not supported; use CREATE TABLE AS");
    else if (!IS(c->query, SELECT_STMT))
        decline(s->b, s->at, "EXECUTE is not supported");
    else
        sql_create_from(s, c->into, c->query->select_stmt, c->if_not_exists);
}

static void replace_view(struct script *s, struct relation *old, size_t at)
{
    if (old->kind != RELATION_VIEW)
        refuse(s->b, at, "\"%s\" is not a view", old->dataset->name);
    for (size_t i = 0; i < old->view_count; i++)
        if (!old->views[i]->is_dropped)
            decline(s->b, at, "replacing a view that \"%s\" reads is not supported",
                    old->views[i]->dataset->name);
    if (s->b->failed)
        return;
    old->step->view = NULL;
    old->is_dropped = true;
}

/* Then the view is temporary too. */
static bool reads_temporary(struct script *s, const struct relation *view)
{
    size_t cursor = 0;
    struct slice key;
    for (struct relation **r = NULL; (r = map_next(&s->relations, &cursor, &key));) {
        bool is_passing = *r && (*r)->kind != RELATION_TABLE && !((*r)->step && (*r)->step->view);
        if (is_passing && (*r)->view_count > 0 && (*r)->views[(*r)->view_count - 1] == view)
            return true;
    }
    return false;
}

void sql_create_view(struct script *s, node *n)
{
    const PgQuery__ViewStmt *c = n->view_stmt;
    struct table_name name = table_name_of(s, c->view);
    bool is_passing = is_temporary(s, c->view);
    if (c->n_options > 0 || c->with_check_option > PG_QUERY__VIEW_CHECK_OPTION__NO_CHECK_OPTION)
        decline(s->b, s->at, "the options of a view are not supported");
    if (!is_passing && name.schema && strcmp(name.schema, "public") != 0)
        decline(s->b, name.at, "a view in another schema than public is not supported");
    struct relation *view = binder_new(s->b, 1, sizeof *view);
    *view = draft_of(s, c->view);
    view->is_dropped = true;
    s->defining = view;
    struct plan *plan = script_query(s, c->query->select_stmt, c->aliases, c->n_aliases);
    s->defining = NULL;
    if (plan)
        take_columns(s, view->dataset, plan);
    if (is_taken(s, c->view, c->replace))
        replace_view(s, relation_own(s, name, is_passing), name.at);
    if (s->b->failed)
        return;
    is_passing = is_passing || reads_temporary(s, view);
    *view = (struct relation){.kind = RELATION_VIEW, .dataset = view->dataset, .is_created = true};
    relation_put(s, name, is_passing, view);
    relation_hold(s, view, plan);
    view->step->view = is_passing ? NULL : view->dataset->name;
    for (size_t i = 0; !is_passing && i < s->dropped_count; i++)
        s->dropped[i].is_made_again |= strcmp(s->dropped[i].name, name.name) == 0;
}

static void alter_declared(struct script *s, struct relation *r, const PgQuery__AlterTableCmd *c)
{
    bool adds = c->subtype == ALTER(AddColumn) || c->subtype == ALTER(AddConstraint);
    bool fills = c->subtype == ALTER(ColumnDefault) || c->subtype == ALTER(AddIdentity);
    if (adds)
        sql_declare_element(s, r, c->def);
    if (c->subtype == ALTER(DropColumn) || c->subtype == ALTER(AlterColumnType))
        refuse(s->b, s->at, "a schema cannot change a table's columns; declare it as it is now");
    size_t k = fills ? relation_field(s, r, c->name, s->at) : 0;
    if (!fills || s->b->failed)
        return;
    struct dataset_field *field = &r->dataset->fields[k];
    trait_set(s->flow, &field->traits, TRAIT_DEFAULT, NULL);
    trait_set(s->flow, &field->traits, TRAIT_COMPUTED,
              c->subtype == ALTER(AddIdentity) ? BY_DATABASE : NULL);
    if (c->def && c->subtype == ALTER(ColumnDefault))
        sql_declare_default(s, field, c->def);
}

void sql_alter_table(struct script *s, node *n)
{
    const PgQuery__AlterTableStmt *a = n->alter_table_stmt;
    if (!s->is_schema) {
        decline(s->b, s->at, "ALTER is not supported; make a new table with CREATE TABLE AS");
        return;
    }
    struct relation *r = relation_own(s, table_name_of(s, a->relation), false);
    for (size_t i = 0; r && i < a->n_cmds; i++)
        alter_declared(s, r, a->cmds[i]->alter_table_cmd);
    if (r && !s->b->failed)
        flow_declare(s->flow, r->dataset);
}

#endif
