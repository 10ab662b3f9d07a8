/* The tables that a flow reads and writes: those of the user's database, or else held ones. Fields
 * and columns are paired by their names. */
#include "flow/run/run.h"

#include "flow/sql_in/traits.h"

#include <strings.h>

static struct held_table *find_held(struct runner *r, const struct dataset *d)
{
    for (size_t i = 0; i < r->held_count; i++)
        if (dataset_same(r->held[i].dataset, d))
            return &r->held[i];
    return NULL;
}

/* The columns of `table` that the fields of `d` name, in the order of those. */
static struct dataset *pair_fields(struct runner *r, const struct dataset *d,
                                   const struct dataset *table, struct error *err)
{
    struct dataset *paired = dataset_new(r->flow, DATASET_TABLE, table->name);
    for (size_t i = 0; i < d->field_count; i++) {
        const char *name = d->fields[i].name;
        const struct dataset_field *found = NULL;
        for (const struct dataset_field *x = table->fields; x < table->fields + table->field_count;
             x++)
            if (strcmp(x->name, name) == 0
                    ? !found || strcmp(found->name, name) != 0 || x == table->fields + i
                    : !found && strcasecmp(x->name, name) == 0)
                found = x;
        if (!found) {
            error_set(err, "%s has no column %s", dataset_title(r->flow, d), name);
            return NULL;
        }
        dataset_add_field(r->flow, paired, found->name, found->type)->traits = found->traits;
    }
    return paired;
}

static bool describe(struct runner *r, const struct dataset *d, struct dataset **table,
                     struct error *err)
{
    return r->tables->driver->describe(r->tables, r->flow, d->schema, d->name, table, err);
}

static bool is_missing(struct runner *r, const struct dataset *d, struct error *err)
{
    return error_set(err, "%s does not exist", dataset_title(r->flow, d));
}

/* A SELECT of a statement's rows, with a cast for each column that has a type in `types`. */
static const char *cast_columns(struct runner *r, const char *sql, const char *const *types,
                                size_t count)
{
    struct buf list = {0}, names = {0};
    for (size_t i = 0; i < count; i++) {
        const char *comma = i > 0 ? ", " : "";
        buf_format(&names, "%sc%zu", comma, i);
        buf_format(&list, "%sc%zu%s%s", comma, i, types[i] ? "::" : "", types[i] ? types[i] : "");
    }
    if (count > 0)
        sql = binder_format(r->flow->binder, "SELECT %s FROM (%s) AS q (%s)", buf_string(&list),
                            sql, buf_string(&names));
    buf_free(&list);
    buf_free(&names);
    return sql;
}

/* Reading */

/* Whether a statement may use the table itself for the rows that a read sees now. */
static bool stands_for(struct runner *r, size_t position, const struct dataset *paired,
                       bool is_derived)
{
    const struct flow *f = r->flow;
    const struct flow_step *s = f->steps[position];
    for (size_t i = position + 1; i < f->step_count; i++) {
        const struct flow_step *later = f->steps[i];
        if ((later->kind == FLOW_WRITE || later->kind == FLOW_DROP) &&
            (dataset_disturbs(later->dataset, s->dataset) ||
             (is_derived && later->dataset->kind == DATASET_TABLE)))
            return false;
    }
    for (size_t i = 0; i < s->column_count; i++) {
        const struct dataset_field *x = &paired->fields[i];
        if (runner_state(r, s)->is_used[i] &&
            (strcmp(x->name, s->columns[i]->name) != 0 || x->type.type != s->columns[i]->type ||
             x->type.is_padded != s->columns[i]->declared.is_padded ||
             trait(&x->traits, "database type")))
            return false;
    }
    return true;
}

static bool read_from(struct runner *r, size_t position, struct flow_db *db, const char *relation,
                      const struct dataset *table, struct error *err)
{
    struct flow *f = r->flow;
    const struct flow_step *s = f->steps[position];
    struct step_state *state = runner_state(r, s);
    struct dataset *paired = pair_fields(r, s->dataset, table, err);
    if (!paired)
        return false;
    if (db == r->work && stands_for(r, position, paired, trait(&table->traits, "derived"))) {
        state->relation = relation;
        return true;
    }
    const char **names = sql_field_names(f, db->dialect, paired);
    const char **types = binder_new(f->binder, s->column_count + 1, sizeof *types);
    struct buf list = {0};
    for (size_t i = 0; i < s->column_count; i++) {
        buf_format(&list, "%s%s", i > 0 ? ", " : "", state->is_used[i] ? names[i] : "NULL");
        types[i] = declared_name(f->binder, s->columns[i]->declared);
    }
    const char *sql = binder_format(f->binder, "SELECT %s FROM %s",
                                    list.size > 0 ? buf_string(&list) : "NULL", relation);
    buf_free(&list);
    struct row_source inner =
        flow_db_rows(db, sql, db->dialect == SQL_SQLITE ? s->dataset : paired);
    struct row_source rows = source_fitted(&inner, s->dataset);
    if (db->dialect == SQL_POSTGRES)
        rows = flow_db_rows(db, cast_columns(r, sql, types, s->column_count), s->dataset);
    state->relation = runner_store_as(r, s, rows, err);
    return state->relation || error_wrap(err, "%s", dataset_title(f, s->dataset));
}

/* No database is behind a held table, to fill the columns that a write leaves to it. */
static bool check_defaults(struct runner *r, size_t position, struct error *err)
{
    const struct dataset *d = r->flow->steps[position]->dataset;
    for (size_t i = 0; i < position; i++) {
        const struct flow_step *s = r->flow->steps[i];
        if (s->kind != FLOW_WRITE || !s->plan || !dataset_same(s->dataset, d))
            continue;
        for (size_t k = 0; s->dataset->field_count < d->field_count && k < d->field_count; k++) {
            struct dataset one = {
                .kind = DATASET_TABLE, .name = d->name, .fields = &d->fields[k], .field_count = 1};
            if (trait_is(&d->fields[k].traits, TRAIT_COMPUTED, BY_DATABASE) &&
                !pair_fields(r, &one, s->dataset, err))
                return error_set(err,
                                 "only the database can give the default of \"%s\" in %s, which "
                                 "the flow then reads; give it a value",
                                 d->fields[k].name, dataset_title(r->flow, d));
        }
    }
    return true;
}

bool runner_read_table(struct runner *r, size_t position, struct error *err)
{
    const struct flow_step *s = r->flow->steps[position];
    const struct dataset *d = s->dataset;
    const struct held_table *held = find_held(r, d);
    if (held && !check_defaults(r, position, err))
        return false;
    if (held)
        return held->relation ? read_from(r, position, r->work, held->relation, held->dataset, err)
                              : is_missing(r, d, err);
    if (d->path || !r->tables) {
        struct row_source inner, rows;
        return runner_source(r, d, &inner, &rows, err) &&
               (runner_state(r, s)->relation = runner_store_as(r, s, rows, err));
    }
    struct dataset *table = NULL;
    return describe(r, d, &table, err) &&
           (table ? read_from(r, position, r->tables,
                              sql_table_name(r->flow, r->tables->dialect, d), table, err)
                  : is_missing(r, d, err));
}

/* Held tables */

static const char *definition_of(struct runner *r, const struct dataset *d)
{
    const char **names = sql_field_names(r->flow, SQL_HOSTED, d);
    struct buf list = {0}, key = {0};
    for (size_t i = 0; i < d->field_count; i++) {
        const struct traits *t = &d->fields[i].traits;
        buf_format(&list, "%s%s %s%s%s", i > 0 ? ", " : "", names[i],
                   sql_column_type(r->flow, SQL_HOSTED, d->fields[i].type),
                   trait(t, TRAIT_NOT_NULL) || trait(t, TRAIT_KEY) ? " NOT NULL" : "",
                   trait(t, TRAIT_UNIQUE) ? " UNIQUE" : "");
        if (trait(t, TRAIT_KEY))
            buf_format(&key, "%s%s", key.size > 0 ? ", " : ", UNIQUE (", names[i]);
    }
    const char *text = binder_format(r->flow->binder, "(%s%s%s)", buf_string(&list),
                                     buf_string(&key), key.size > 0 ? ")" : "");
    buf_free(&list);
    buf_free(&key);
    return text;
}

/* Gives the table a relation of its own, which has its rows if `keeps`. */
static bool renew(struct runner *r, struct held_table *held, bool keeps, struct error *err)
{
    struct flow *f = r->flow;
    const struct dataset *d = held->dataset;
    const char *old = held->relation, *name = held->relation = runner_new_relation(r);
    held->is_borrowed = false;
    if (d->field_count == 0)
        return flow_db_create(r->work, f, false, name, d, err);
    if (!flow_db_run(r->work,
                     binder_format(f->binder, "CREATE TABLE %s %s", name, definition_of(r, d)),
                     err))
        return false;
    if (!keeps || (!old && !d->path))
        return true;
    struct row_source rows = old ? flow_db_rows(r->work, flow_db_select(r->work, f, old, d), d)
                                 : drafts_rows(&r->drafts, d);
    return flow_db_fill(r->work, f, name, rows, err);
}

/* SQLite's messages name the relation, which means nothing to the user. */
static bool explain_failure(struct runner *r, const struct held_table *held, struct error *err)
{
    const char *prefix = binder_format(r->flow->binder, "%s.", held->relation);
    size_t size = strlen(prefix);
    for (char *at = NULL; (at = strstr(err->text, prefix));)
        memmove(at, at + size, strlen(at + size) + 1);
    return r->work->failed_at ? false
                              : error_wrap(err, "%s", dataset_title(r->flow, held->dataset));
}

static bool write_held(struct runner *r, const struct flow_step *s, struct row_source rows,
                       struct error *err)
{
    struct flow *f = r->flow;
    struct held_table *held = find_held(r, s->dataset);
    bool was_dropped = held && !held->relation;
    if (held && held->relation && s->mode == WRITE_CREATE)
        return error_set(err, "%s exists already", dataset_title(f, s->dataset));
    if (!held)
        held = APPEND(f->binder, r->held, r->held_count);
    if (!held->relation)
        held->dataset = s->dataset;
    struct dataset *paired = pair_fields(r, s->dataset, held->dataset, err);
    bool appends = s->mode == WRITE_APPEND && !was_dropped;
    if (!paired ||
        ((!appends || !held->relation || held->is_borrowed) && !renew(r, held, appends, err)))
        return false;
    held->filled_at = s->plan ? MAX(s->at, 1) : appends ? held->filled_at : 0;
    return (flow_db_fill(r->work, f, held->relation, source_fitted(&rows, paired), err) &&
            flow_db_run(r->work, binder_format(f->binder, "ANALYZE %s", held->relation), err)) ||
           explain_failure(r, held, err);
}

/* The user's tables */

/* Whether a write that replaces rows may stand for a change to only some of them. */
static bool is_change(const struct flow *f, const struct flow_step *write)
{
    if (trait(&write->traits, TRAIT_EMPTIES))
        return false;
    for (struct flow_step *const *s = f->steps; *s != write; s++)
        if ((*s)->kind == FLOW_READ && dataset_same((*s)->dataset, write->dataset))
            return true;
    return false;
}

static bool make_ready(struct runner *r, const struct flow_step *s, const struct dataset *table,
                       const char *name, bool keeps, struct error *err)
{
    struct flow *f = r->flow;
    const char *title = dataset_title(f, s->dataset);
    if (!table)
        return flow_db_run(r->tables,
                           binder_format(f->binder, "CREATE TABLE %s %s", name,
                                         sql_table_definition(f, r->tables->dialect, s->dataset)),
                           err);
    if (s->mode == WRITE_CREATE)
        return error_set(err, "%s exists already", title);
    if (s->mode == WRITE_REPLACE && s->plan && trait(&table->traits, "watched") && is_change(f, s))
        return error_set(
            err,
            "%s would be changed by deleting rows and inserting them anew, "
            "which its triggers, rules or foreign keys would act on; make this change with "
            "the database's own client",
            title);
    const char *emptying = keeps ? NULL : sql_emptying(f, r->tables->dialect, s);
    return !emptying || flow_db_run(r->tables, emptying, err);
}

bool runner_write_table(struct runner *r, const struct flow_step *s, struct row_source rows,
                        struct error *err)
{
    struct flow *f = r->flow;
    const struct dataset *d = s->dataset;
    if (!r->tables)
        return write_held(r, s, rows, err);
    if (d->path)
        return error_set(err,
                         "--input gives the rows of %s, which the flow also writes in the "
                         "database; leave out that flag or --db",
                         dataset_title(f, d));
    const char *name = sql_table_name(f, r->tables->dialect, d);
    struct dataset *table = NULL;
    if (!describe(r, d, &table, err))
        return false;
    bool amends = table && s->mode == WRITE_REPLACE && s->plan && is_change(f, s) &&
                  table->field_count == d->field_count && runner_can_amend(r, name);
    if (!make_ready(r, s, table, name, amends || s->mode == WRITE_APPEND, err))
        return false;
    if (!s->plan)
        return true;
    struct dataset *paired = pair_fields(r, d, table ? table : d, err);
    if (!paired)
        return false;
    if (amends)
        return runner_amend(r, name, sql_fields_set(f, s), source_fitted(&rows, paired), err);
    if (r->tables != r->work)
        return flow_db_fill(r->tables, f, name, source_fitted(&rows, paired), err);
    const char **types = binder_new(f->binder, d->field_count + 1, sizeof *types);
    for (size_t i = 0; i < d->field_count; i++)
        types[i] = trait(&paired->fields[i].traits, "database type");
    const char *sql = cast_columns(r, rows.text, types, d->field_count);
    return flow_db_fill(r->tables, f, name, flow_db_rows(r->work, sql, paired), err);
}

bool runner_drop_table(struct runner *r, const struct flow_step *s, struct error *err)
{
    struct flow *f = r->flow;
    if (!r->tables) {
        struct held_table *held = find_held(r, s->dataset);
        *(held ? held : APPEND(f->binder, r->held, r->held_count)) =
            (struct held_table){.dataset = s->dataset};
        return true;
    }
    struct dataset *table = NULL;
    if (!runner_drop_views(r, s, err) || !describe(r, s->dataset, &table, err))
        return false;
    if (!table)
        return trait(&s->traits, TRAIT_IF_EXISTS) || is_missing(r, s->dataset, err);
    return flow_db_run(r->tables, sql_dropping(f, r->tables->dialect, s, false), err);
}
