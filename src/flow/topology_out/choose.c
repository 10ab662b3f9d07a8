/* Decides which steps become stages. */
#include "flow/topology_out/writer.h"

#include "base/text.h"
#include "flow/run/database.h"

#include <fnmatch.h>
#include <strings.h>

enum {
    LONGEST_NAME = 60 /* SQL cuts those that are much longer */
};

static const char *without_dot(const char *path)
{
    while (path[0] == '.' && path[1] == '/')
        path += 1 + strspn(path + 1, "/");
    return path;
}

/* A path may be a folder or a pattern, or list several. */
static bool reaches(const char *pattern, const char *path)
{
    size_t size = strlen(pattern);
    return fnmatch(pattern, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0 ||
           (size > 0 && pattern[size - 1] == '/' && strncmp(pattern, path, size) == 0) ||
           (strchr(pattern, ',') && strstr(pattern, path)) ||
           (strchr(pattern, '{') && strncmp(pattern, path, strcspn(pattern, "{")) == 0);
}

bool topw_meets(const struct dataset *changed, const struct dataset *other)
{
    if (dataset_disturbs(changed, other))
        return true;
    if (changed->kind != DATASET_FILE || !changed->path || !other->path)
        return false;
    const char *x = without_dot(changed->path), *y = without_dot(other->path);
    return reaches(x, y) || reaches(y, x);
}

bool topw_is_kept(const struct topology_writer *w, const struct flow_step *s)
{
    return s->part && flow_black_box(w->flow, s->part);
}

/* A dot would make it a path into the record. */
static bool is_field_name(const char *name)
{
    return *name && strlen(name) <= LONGEST_NAME && !strpbrk(name, ".$") &&
           text_is_utf8(slice_of(name)) && strcasecmp(name, ID_FIELD) != 0 &&
           strcasecmp(name, ROW_FIELD) != 0 && strcmp(name, "_deleted") != 0;
}

/* A field that holds JSON does not tell its null from SQL's. */
static bool fit_records(struct column *const *columns, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        if (columns[i]->type == TYPE_JSON || columns[i]->type == TYPE_ANY ||
            !is_field_name(columns[i]->name))
            return false;
        size += strlen(columns[i]->name) + strlen("::double precision");
    }
    return count > 0 && size < LONGEST_CLAUSE / 2;
}

struct trial {
    struct topology_writer *writer;
    struct pending rows;
    size_t size;
};

static bool is_computable(void *context, struct expr *x)
{
    struct trial *t = context;
    const char *text = topw_expression(t->writer, &t->rows, x, true);
    if (!text || (t->size += strlen(text)) > LONGEST_CLAUSE)
        return false;
    if (x->kind == EXPR_COLUMN)
        return true;
    struct sql_error ignored;
    struct statement *parsed = sql_parse_condition(
        binder_format(t->writer->binder, "%s IS NULL", text), &(struct sql_catalog){0}, &ignored);
    bool is = parsed != NULL;
    statement_free(parsed);
    return is;
}

static struct step_mark *scanned(struct topology_writer *w, const struct plan *scan)
{
    return topw_mark(w, flow_find(w->flow, scan->scan.table));
}

/* Whether it numbers the rows of a file as they are stored. */
static bool is_numbering(struct topology_writer *w, const struct plan *plan)
{
    return plan->kind == PLAN_OVER && plan->binding_count + plan->order_count == 0 &&
           plan->summary_count == 1 && strcmp(plan->summaries[0].name, "row_number") == 0 &&
           plan->left->kind == PLAN_SCAN && !scanned(w, plan->left)->is_from_table &&
           flow_find(w->flow, plan->left->scan.table)->kind == FLOW_READ;
}

/* Of one operator. */
static bool goes_by_record(struct topology_writer *w, const struct plan *plan)
{
    if (plan->kind == PLAN_SCAN)
        return scanned(w, plan)->may_stream;
    if (!plan->left)
        return false;
    if (plan->kind == PLAN_OVER)
        return is_numbering(w, plan);
    if (!fit_records(plan->columns, plan->column_count))
        return false;
    if (plan->kind != PLAN_FILTER && plan->kind != PLAN_PROJECT)
        return plan->kind == PLAN_UNION && plan->all;
    struct trial t = {.writer = w,
                      .rows = topw_records(w, (struct name_list){0}, plan->left->columns,
                                           plan->left->column_count)};
    return plan_visit_expressions(plan, is_computable, &t);
}

/* What is known of an operator and all below it. */
struct verdict {
    bool may_stream, is_from_table;
    bool works; /* it does more than choose columns */
};

/* Makes a query of a plan, and scans that in its place. */
static void split_off(struct topology_writer *w, const struct flow_step *user, struct plan **plan)
{
    struct flow *f = w->flow;
    const struct plan *base = *plan;
    while (base->left)
        base = base->left;
    const char *name = binder_format(w->binder, "%s_for_%s", base->scan.table, user->name);
    struct flow_step *query = flow_query(f, name, plan_copy(w->binder, *plan), (*plan)->at);
    query->part = user->part;
    flow_move_before(f, user);
    struct plan *scan = flow_scan(f, query, (*plan)->at);
    for (size_t i = 0; i < scan->scan.field_count; i++)
        scan->scan.fields[i].column = (*plan)->columns[i];
    plan_list_columns(w->binder, scan);
    *plan = scan;
    *topw_mark(w, query) = (struct step_mark){.may_stream = true, .is_streamed = true};
}

/* A piece that needs a table reads it there, and so sees updates too. */
static bool is_worth_stages(struct verdict v)
{
    return v.may_stream && v.works && !v.is_from_table;
}

static struct verdict judge(struct topology_writer *w, const struct flow_step *s, struct plan *plan)
{
    struct plan **inputs[] = {&plan->left, &plan->right};
    struct verdict below[2] = {0}, v = {.may_stream = true};
    for (size_t i = 0; i < COUNT_OF(inputs) && *inputs[i]; i++) {
        below[i] = judge(w, s, *inputs[i]);
        v.may_stream &= below[i].may_stream;
        v.is_from_table |= below[i].is_from_table;
        v.works |= below[i].works;
    }
    v.may_stream = v.may_stream && goes_by_record(w, plan);
    v.is_from_table |= plan->kind == PLAN_SCAN && scanned(w, plan)->is_from_table;
    v.works |= plan->kind == PLAN_FILTER;
    for (size_t i = 0; i < plan->binding_count; i++)
        v.works |= plan->bindings[i].expr->kind != EXPR_COLUMN;
    for (size_t i = 0; !v.may_stream && i < COUNT_OF(inputs); i++)
        if (is_worth_stages(below[i]))
            split_off(w, s, inputs[i]);
    return v;
}

static bool may_be_source(struct topology_writer *w, const struct flow_step *read)
{
    const struct dataset *d = read->dataset;
    bool may = d->path || (d->kind == DATASET_TABLE && w->is_postgres &&
                           !strchr(dataset_title(w->flow, d), '$'));
    bool is_before = true;
    for (size_t i = 0; may && i < w->flow->step_count; i++) {
        const struct flow_step *s = w->flow->steps[i];
        is_before = is_before && s != read;
        may = !(topw_changes(s) && topw_meets(s->dataset, d)) && !(s->view && !d->path) &&
              !(is_before && s->kind == FLOW_BLACK_BOX);
    }
    return may && fit_records(read->columns, read->column_count);
}

static bool has_columns(struct topology_writer *w, const struct dataset *d)
{
    struct flow_db *db = w->request->db;
    struct dataset *table = NULL;
    struct error err;
    if (db && !db->driver->describe(db, w->flow, d->schema, d->name, &table, &err))
        refuse(w->binder, 0, "%s", err.text);
    size_t found = 0;
    for (size_t i = 0; table && i < d->field_count; i++)
        for (size_t k = 0; k < table->field_count; k++)
            found += strcmp(d->fields[i].name, table->fields[k].name) == 0;
    return !db || found == d->field_count;
}

static bool is_another(void *context, const struct value *row, struct error *err)
{
    const struct dataset *d = context;
    return !slice_equal(value_bytes(row[0]), slice_of(d->name)) || error_set(err, "it is listed");
}

/* Whether a table is known to have no foreign keys and no triggers, which may need other tables to
 * be written first. */
static bool stands_alone(struct topology_writer *w, struct dataset *d)
{
    struct dataset *shape = dataset_new(w->flow, DATASET_ROWS, "tables");
    struct error ignored;
    dataset_add_field(w->flow, shape, "name", declared_plain(TYPE_TEXT));
    const char *sql = "SELECT relname::text FROM pg_catalog.pg_class WHERE relhastriggers";
    return w->request->db &&
           source_pour(flow_db_rows(w->request->db, sql, shape), is_another, d, &ignored);
}

/* A sink appends, at any time. */
static bool may_be_sink(struct topology_writer *w, const struct flow_step *write)
{
    const struct dataset *d = write->dataset;
    bool may = d->kind == DATASET_CONSOLE || write->mode == WRITE_APPEND, is_before = true;
    bool follows_others = false;
    for (size_t i = 0; may && i < d->field_count; i++)
        may = is_field_name(d->fields[i].name) && !d->fields[i].type.is_padded;
    for (size_t i = 0; may && i < w->flow->step_count; i++) {
        const struct flow_step *s = w->flow->steps[i];
        is_before = is_before && s != write;
        if (s != write && s->dataset && (is_before || topw_changes(s)))
            may = !topw_meets(d, s->dataset);
        may = may && !(is_before && s->kind == FLOW_BLACK_BOX);
        follows_others |= is_before && topw_changes(s) && s->dataset->kind == DATASET_TABLE;
    }
    if (d->kind == DATASET_TABLE)
        return may && w->is_postgres && !d->path && !strchr(d->name, '.') && has_columns(w, d) &&
               (!follows_others || stands_alone(w, write->dataset));
    return may &&
           (d->kind == DATASET_CONSOLE || (d->path && d->style && strcmp(d->style, "jsonl") == 0 &&
                                           fnmatch("*.gz", d->path, FNM_CASEFOLD) != 0));
}

static void judge_step(struct topology_writer *w, struct flow_step *s)
{
    struct step_mark *m = topw_mark(w, s);
    if (topw_is_kept(w, s) ||
        (trait(&s->traits, TRAIT_ENGINE_GIVEN) && !topw_is_for(s, &xlm_language)))
        return;
    if (s->kind == FLOW_READ) {
        m->may_stream = may_be_source(w, s);
        m->is_from_table = !s->dataset->path;
    }
    if (!s->plan || s->view)
        return;
    struct verdict v = judge(w, s, s->plan);
    m->is_from_table = v.is_from_table;
    m->may_stream =
        v.may_stream &&
        (s->kind == FLOW_WRITE ? may_be_sink(w, s) : fit_records(s->columns, s->column_count));
    m->is_streamed = m->may_stream && (s->kind != FLOW_QUERY || is_worth_stages(v));
    if (!m->may_stream && is_worth_stages(v))
        split_off(w, s, &s->plan);
}

static bool demand(void *context, const struct plan *plan)
{
    struct topology_writer *w = context;
    if (plan->kind == PLAN_SCAN)
        scanned(w, plan)->is_streamed = true;
    else if (plan->kind == PLAN_OVER)
        scanned(w, plan->left)->is_numbered = true;
    return true;
}

void topw_choose(struct topology_writer *w)
{
    struct flow *f = w->flow;
    /* Steps are added only before the one in hand, so those to come are counted from the end. */
    for (size_t left = f->step_count; left > 0 && !flow_failed(f); left--)
        judge_step(w, f->steps[f->step_count - left]);
    for (size_t i = f->step_count; i-- > 0 && !flow_failed(f);)
        if (f->steps[i]->plan && topw_mark(w, f->steps[i])->is_streamed)
            plan_walk(f->steps[i]->plan, demand, w);
}
