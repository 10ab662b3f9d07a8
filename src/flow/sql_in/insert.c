/* INSERT. */
#include "flow/sql_in/script.h"

#ifdef HAVE_PG_QUERY

#include <inttypes.h>
#include <stdio.h>

struct value *listing_add(struct script *s, struct relation *r)
{
    struct listing *l = &s->listing;
    if (!l->into && s->listed.into == r)
        *l = s->listed;
    if (!l->into) {
        *l = (struct listing){.into = r};
        l->rows =
            dataset_new(s->flow, DATASET_ROWS, binder_format(s->b, "%s_rows", r->dataset->name));
        for (size_t i = 0; i < r->dataset->field_count; i++)
            dataset_add_field(s->flow, l->rows, r->dataset->fields[i].name,
                              r->dataset->fields[i].type);
    }
    binder_check_size(s->b, s->at);
    for (size_t i = 0; i < l->rows->field_count; i++)
        *APPEND(s->b, l->rows->values, l->value_count) = VALUE_NULL;
    return l->rows->values + l->rows->row_count++ * l->rows->field_count;
}

bool listing_default(struct script *s, const struct dataset_field *field, struct value *v)
{
    const char *constant = trait(&field->traits, TRAIT_DEFAULT);
    *v = constant ? assign_text(s, slice_of(constant), field, s->at) : VALUE_NULL;
    return !trait(&field->traits, TRAIT_COMPUTED);
}

void listing_write(struct script *s)
{
    const struct listing *l = &s->listing;
    if (!l->into || l->rows == s->listed.rows || s->b->failed)
        return;
    struct flow_step *read = flow_read(s->flow, l->rows->name, l->rows, s->at);
    relation_write(s, l->into, flow_scan(s->flow, read, s->at), WRITE_APPEND);
}

/* The text of a literal that goes into the field just as that text would. Dumps have millions, so
 * these are spared the making of expressions. */
static bool is_plain(node *n, enum type to, char digits[static 16], struct slice *text)
{
    const PgQuery__AConst *c = IS(n, A_CONST) ? n->a_const : NULL;
    *text = SLICE_NONE;
    if (c && c->val_case == PG_QUERY__A__CONST__VAL_SVAL)
        *text = slice_of(c->sval->sval);
    else if (c && c->val_case == PG_QUERY__A__CONST__VAL_FVAL &&
             (to == TYPE_NUMERIC || to == TYPE_FLOAT))
        *text = slice_of(c->fval->fval);
    else if (c && c->val_case == PG_QUERY__A__CONST__VAL_IVAL && to >= TYPE_INTEGER &&
             to <= TYPE_TEXT)
        *text = (struct slice){digits, (size_t)snprintf(digits, 16, "%" PRId32, c->ival->ival)};
    return text->data || (c && c->isnull);
}

static bool list_value(struct script *s, node *n, const struct dataset_field *field,
                       struct value *v)
{
    char digits[16];
    struct slice text;
    if (IS(n, SET_TO_DEFAULT))
        return listing_default(s, field, v);
    if (is_plain(n, field->type.type, digits, &text)) {
        *v = assign_text(s, text, field, source_place(s->b->source, n->a_const->location));
        return true;
    }
    if (IS(n, SUB_LINK))
        return false;
    const struct expr *x = assign_value(s, bind_plain(s->b, n, "VALUES"), field);
    *v = x->constant;
    return x->kind == EXPR_CONSTANT;
}

/* Adds a row to the listing, unless it has more than constants. `row` is room for one. */
static bool list_row(struct script *s, struct relation *r, struct targets targets,
                     const PgQuery__List *list, struct value *row)
{
    const struct dataset *d = r->dataset;
    bool *is_given = arena_zeroed(&s->b->source->arena, d->field_count + 1, sizeof *is_given);
    for (size_t i = 0; i < targets.count; i++) {
        size_t field = targets.fields[i];
        is_given[field] = true;
        if (!list_value(s, list->items[i], &d->fields[field], &row[field]))
            return false;
    }
    for (size_t i = 0; i < d->field_count; i++) {
        if (!is_given[i] && !listing_default(s, &d->fields[i], &row[i]))
            return false;
        if (value_is_null(row[i]) && s->host.is_sqlite &&
            trait_is(&d->fields[i].traits, TRAIT_COMPUTED, SERIAL))
            assign_default(s, &d->fields[i], s->at);
    }
    memcpy(listing_add(s, r), row, d->field_count * sizeof *row);
    return true;
}

static struct plan *compute_row(struct script *s, const struct relation *r, struct targets targets,
                                const PgQuery__List *list)
{
    struct expr **values = binder_new(s->b, targets.count + 1, sizeof(struct expr *));
    for (size_t i = 0; i < targets.count; i++)
        values[i] =
            IS(list->items[i], SET_TO_DEFAULT) ? NULL : bind_plain(s->b, list->items[i], "VALUES");
    return assign_row(s, r, targets, values, plan_new(s->b, PLAN_ONE_ROW, NULL, s->at));
}

/* Without a list of columns, those that are left over get their defaults. */
static bool check_count(struct script *s, const PgQuery__InsertStmt *insert,
                        struct targets *targets, size_t count, size_t at)
{
    if (count > targets->count ||
        (count < targets->count && (insert->n_cols > 0 || s->host.is_sqlite)))
        refuse(s->b, at, "INSERT has %zu value%s for %zu column%s", count, count == 1 ? "" : "s",
               targets->count, targets->count == 1 ? "" : "s");
    targets->count = MIN(count, targets->count);
    return !s->b->failed;
}

static bool has_subquery(const struct source *source)
{
    for (const struct token *t = source->tokens; t->kind; t++)
        if (t->kind == TOKEN(SELECT))
            return true;
    return false;
}

static void insert_values(struct script *s, const PgQuery__InsertStmt *insert, struct relation *r,
                          struct targets targets)
{
    const PgQuery__SelectStmt *select = insert->select_stmt->select_stmt;
    struct value *row = binder_new(s->b, r->dataset->field_count + 1, sizeof *row);
    struct plan **computed = NULL;
    size_t count = 0, width = select->values_lists[0]->list->n_items;
    bool may_list = !has_subquery(s->b->source);
    check_count(s, insert, &targets, width,
                place_of(s->b, select->values_lists[0]->list->items[0]));
    for (size_t i = 0; i < select->n_values_lists && !s->b->failed; i++) {
        const PgQuery__List *list = select->values_lists[i]->list;
        if (list->n_items != width)
            refuse(s->b, place_of(s->b, list->items[0]),
                   "each row of VALUES must have the same number of values");
        else if (!may_list || !list_row(s, r, targets, list, row))
            *APPEND(s->b, computed, count) = compute_row(s, r, targets, list);
    }
    listing_write(s);
    if (count == 0 || s->b->failed)
        return;
    s->listing = (struct listing){0};
    struct plan *rows = append_plans(s->b, computed, count);
    for (size_t i = 0; count > 1 && i < rows->column_count; i++)
        rows->columns[i]->declared = r->dataset->fields[i].type;
    relation_write(s, r, rows, WRITE_APPEND);
}

static void insert_rows(struct script *s, const PgQuery__InsertStmt *insert, struct relation *r,
                        struct targets targets)
{
    if (!insert->select_stmt) {
        struct plan *one = plan_new(s->b, PLAN_ONE_ROW, NULL, s->at);
        relation_write(s, r, assign_row(s, r, (struct targets){0}, NULL, one), WRITE_APPEND);
        return;
    }
    const PgQuery__SelectStmt *select = insert->select_stmt->select_stmt;
    if (select->n_values_lists > 0 && select->n_sort_clause == 0 && !select->limit_count &&
        !select->limit_offset && !select->with_clause) {
        insert_values(s, insert, r, targets);
        return;
    }
    struct plan *rows = script_query(s, select, NULL, 0);
    if (rows && check_count(s, insert, &targets, rows->column_count, rows->at))
        assign_rows(s, r, targets, rows);
}

void sql_insert(struct script *s, node *n)
{
    const PgQuery__InsertStmt *insert = n->insert_stmt;
    struct binder *b = s->b;
    if (insert->on_conflict_clause)
        decline(b, source_place(b->source, insert->on_conflict_clause->location),
                "ON CONFLICT is not supported; insert the rows for which NOT EXISTS a match");
    if (insert->n_returning_list > 0)
        decline(b, place_of(b, insert->returning_list[0]), "RETURNING is not supported");
    if (insert->override == PG_QUERY__OVERRIDING_KIND__OVERRIDING_USER_VALUE)
        decline(b, s->at, "OVERRIDING USER VALUE is not supported");
    struct relation *r = relation_target(s, insert->relation);
    if (r && r->dataset->field_count == 0)
        decline(b, s->at, "a table with no columns is not supported");
    struct targets targets =
        r ? assign_targets(s, r, insert->cols, insert->n_cols) : (struct targets){0};
    if (!r || b->failed)
        return;
    struct scope scope = {0};
    struct with with;
    scope_open(b, &scope, &with, insert->with_clause);
    r = assign_narrow(s, r, &targets);
    insert_rows(s, insert, r, targets);
    scope_close(b, &with, NULL);
}

#endif
