/* The tables and views that a script can name, and the steps that hold their rows. */
#include "flow/sql_in/script.h"

#ifdef HAVE_PG_QUERY

#include "base/text.h"

#include <ctype.h>
#include <strings.h>

struct refreshed {
    size_t changes;
    struct flow_step *step;
};

struct table_name table_name_of(struct script *s, const PgQuery__RangeVar *v)
{
    struct source *source = s->b->source;
    size_t at = source_place(source, v->location);
    if (v->catalogname[0])
        decline(s->b, at, "a database in a table's name is not supported; remove it");
    return (struct table_name){v->schemaname[0] ? v->schemaname : NULL,
                               source_name(source, v->relname, at).text, at};
}

bool table_name_is_temporary(const struct script *s, struct table_name name)
{
    return name.schema && strcasecmp(name.schema, s->host.is_sqlite ? "temp" : "pg_temp") == 0;
}

/* NULL for the one that needs no naming. */
static const char *schema_of(const struct script *s, struct table_name name)
{
    bool is_usual = !name.schema || strcmp(name.schema, "public") == 0 ||
                    (s->host.is_sqlite && strcasecmp(name.schema, "main") == 0);
    return is_usual ? NULL : name.schema;
}

static struct relation **slot_of(struct script *s, struct table_name name, bool is_temporary)
{
    struct buf key = {0};
    const char *schema = is_temporary ? NULL : schema_of(s, name);
    buf_format(&key, "%d%s%c%s", is_temporary, schema ? schema : "", '\0', name.name);
    for (size_t i = 0; s->host.is_sqlite && i < key.size; i++)
        key.data[i] = (char)tolower((unsigned char)key.data[i]);
    struct relation **slot = map_add(&s->relations, buf_slice(&key), sizeof(struct relation *));
    buf_free(&key);
    return slot;
}

struct relation *relation_own(struct script *s, struct table_name name, bool is_temporary)
{
    return *slot_of(s, name, is_temporary);
}

void relation_put(struct script *s, struct table_name name, bool is_temporary, struct relation *r)
{
    *slot_of(s, name, is_temporary) = r;
}

struct relation *relation_add(struct script *s, struct table_name name, enum relation_kind kind,
                              bool is_temporary)
{
    struct relation *r = binder_new(s->b, 1, sizeof *r);
    r->kind = kind;
    r->dataset = dataset_new(s->flow, DATASET_TABLE, name.name);
    if (!is_temporary && schema_of(s, name))
        r->dataset->schema = binder_format(s->b, "%s", name.schema);
    relation_put(s, name, is_temporary, r);
    return r;
}

static void own(struct script *s, struct relation *r, struct flow_step *step)
{
    r->step = step;
    *(struct relation **)map_add(&s->owners, ADDRESS_KEY(step), sizeof(struct relation *)) = r;
}

static bool is_named(const struct script *s, const char *name, const char *other)
{
    return (s->host.is_sqlite ? strcasecmp : strcmp)(name, other) == 0;
}

/* One that an earlier part of the flow has made. */
static struct relation *find_earlier_view(struct script *s, struct table_name name)
{
    for (size_t i = s->flow->step_count; !schema_of(s, name) && i-- > 0;) {
        struct flow_step *step = s->flow->steps[i];
        if (!step->view || !is_named(s, step->view, name.name))
            continue;
        struct relation *r = relation_add(s, name, RELATION_VIEW, false);
        for (size_t j = 0; j < step->column_count; j++)
            dataset_add_field(s->flow, r->dataset, step->columns[j]->name,
                              step->columns[j]->declared);
        own(s, r, step);
        return r;
    }
    return NULL;
}

static struct relation *find_declared(struct script *s, struct table_name name)
{
    for (size_t i = 0; s->host.is_sqlite && i < s->flow->table_count; i++)
        if (is_named(s, s->flow->tables[i]->name, name.name))
            name.name = s->flow->tables[i]->name;
    struct dataset *known = flow_table(s->flow, schema_of(s, name), name.name, name.at);
    struct relation *r = known ? relation_add(s, name, RELATION_TABLE, false) : NULL;
    if (r)
        r->dataset = known;
    return r;
}

struct relation *relation_find(struct script *s, struct table_name name)
{
    bool is_temporary = table_name_is_temporary(s, name);
    struct relation *r = is_temporary || !name.schema ? relation_own(s, name, true) : NULL;
    if ((!r || r->is_dropped) && !is_temporary) {
        r = relation_own(s, name, false);
        r = r ? r : find_earlier_view(s, name);
        r = r ? r : find_declared(s, name);
    }
    return r && !r->is_dropped ? r : NULL;
}

struct relation *relation_need(struct script *s, struct table_name name)
{
    struct relation *r = relation_find(s, name);
    if (r)
        return r;
    const char *whole =
        name.schema ? binder_format(s->b, "%s.%s", name.schema, name.name) : name.name;
    struct suggestion near = {.word = name.name};
    for (size_t i = 0; i < s->flow->table_count; i++)
        if (strcmp(s->flow->tables[i]->name, name.name) != 0)
            text_suggest(&near, s->flow->tables[i]->name);
    if (relation_own(s, name, false) || relation_own(s, name, true))
        refuse(s->b, name.at, "\"%s\" has been dropped", whole);
    else if (near.best)
        refuse(s->b, name.at,
               "the table \"%s\" is not known; did you mean \"%s\"? If not, give --schema, --input "
               "or --db",
               whole, near.best);
    else
        refuse(s->b, name.at, "the table \"%s\" is not known; give --schema, --input or --db",
               whole);
    return NULL;
}

struct relation *relation_target(struct script *s, const PgQuery__RangeVar *v)
{
    struct table_name name = table_name_of(s, v);
    struct relation *r = relation_need(s, name);
    if (!v->inh)
        decline(s->b, name.at, "ONLY is not supported; remove it");
    if (r && r->kind == RELATION_VIEW)
        decline(s->b, name.at, "changing a view's rows is not supported; change its table");
    for (size_t i = 0; r && i < r->dataset->field_count; i++) {
        const char *obstacle = trait(&r->dataset->fields[i].traits, TRAIT_OBSTACLE);
        if (obstacle)
            decline(s->b, name.at, "%s", obstacle);
    }
    return s->b->failed ? NULL : r;
}

size_t relation_field(struct script *s, const struct relation *r, const char *name, size_t at)
{
    struct suggestion near = {.word = name};
    for (size_t i = 0; i < r->dataset->field_count; i++) {
        if (is_named(s, r->dataset->fields[i].name, name))
            return i;
        text_suggest(&near, r->dataset->fields[i].name);
    }
    refuse(s->b, at, "there is no column \"%s\" in \"%s\"%s", name, r->dataset->name,
           near.best ? binder_format(s->b, "; did you mean \"%s\"?", near.best) : "");
    return r->dataset->field_count;
}

static struct flow_step *rows_of(struct script *s, struct relation *r, size_t at);
static struct flow_step *refresh_query(struct script *s, struct flow_step *query, size_t at);

/* The step that gives now what this one gave when it was made. */
static struct flow_step *refresh(struct script *s, struct flow_step *step, size_t at)
{
    struct relation **owner = map_find(&s->owners, ADDRESS_KEY(step));
    if (owner)
        return rows_of(s, *owner, at);
    if (step->kind == FLOW_QUERY)
        return refresh_query(s, step, at);
    if (step->kind != FLOW_READ || step->dataset->kind != DATASET_TABLE)
        return step;
    const char *schema = step->dataset->schema ? step->dataset->schema : "public";
    struct relation *r = relation_need(s, (struct table_name){schema, step->dataset->name, at});
    return r ? rows_of(s, r, at) : step;
}

struct refreshing {
    struct script *script;
    size_t at;
};

static bool is_fresh(void *context, struct flow_step *input)
{
    const struct refreshing *r = context;
    return refresh(r->script, input, r->at) == input;
}

static bool redirect(void *context, const struct plan *plan)
{
    const struct refreshing *r = context;
    /* The plan is a copy of our own. */
    struct scan *scan = (struct scan *)&plan->scan;
    if (plan->kind == PLAN_SCAN)
        scan->table = refresh(r->script, flow_find(r->script->flow, scan->table), r->at)->name;
    return !r->script->b->failed;
}

static struct flow_step *refresh_query(struct script *s, struct flow_step *query, size_t at)
{
    struct refreshed *known = map_add(&s->refreshed, ADDRESS_KEY(query), sizeof *known);
    if (known->step && known->changes == s->changes)
        return known->step;
    struct flow_step *step = known->step ? known->step : query;
    if (!binder_descend(s->b))
        return step;
    struct refreshing r = {s, at};
    struct plan *plan =
        flow_visit_inputs(s->flow, step, is_fresh, &r) ? NULL : plan_copy(s->b, query->plan);
    if (plan && !s->b->failed && plan_walk(plan, redirect, &r))
        step = flow_query(s->flow, query->name, plan, query->at);
    binder_ascend(s->b);
    *known = (struct refreshed){s->changes, step};
    return step;
}

static struct flow_step *rows_of(struct script *s, struct relation *r, size_t at)
{
    if (r->kind == RELATION_VIEW)
        return refresh_query(s, r->step, at);
    if (r->step)
        return r->step;
    struct dataset *d = dataset_copy(s->flow, r->dataset);
    if (r->kind == RELATION_TEMPORARY)
        d->kind = DATASET_ROWS;
    r->emptied = NULL;
    own(s, r, flow_read(s->flow, d->name, d, at));
    return r->step;
}

struct table *relation_scan(struct script *s, struct relation *r, size_t at)
{
    if (s->defining)
        *APPEND(s->b, r->views, r->view_count) = s->defining;
    struct table *t = table_over(s->b, flow_scan(s->flow, rows_of(s, r, at), at));
    t->name = r->dataset->name;
    for (size_t i = 0; i < t->count; i++) {
        const struct dataset_field *field = &r->dataset->fields[i];
        t->entries[i].name = field->name;
        t->entries[i].is_key = trait(&field->traits, TRAIT_KEY) != NULL;
        t->entries[i].obstacle = trait(&field->traits, TRAIT_OBSTACLE);
    }
    return t;
}

void relation_hold(struct script *s, struct relation *r, struct plan *plan)
{
    own(s, r, flow_query(s->flow, r->dataset->name, plan, s->at));
    s->changes++;
}

static void write_temporary(struct script *s, struct relation *r, struct plan *plan,
                            enum write_mode mode)
{
    bool has_rows = r->step && r->step->kind == FLOW_QUERY;
    if (plan && has_rows && mode == WRITE_APPEND)
        plan = plan_set(s->b, PLAN_UNION, true, flow_scan(s->flow, r->step, s->at), plan, s->at);
    if (plan)
        relation_hold(s, r, plan);
    else if (mode != WRITE_APPEND)
        r->step = NULL;
}

/* Whether a write can be put off until now. Foreign keys and views may rely on a table having been
 * emptied, and CREATE TABLE IF NOT EXISTS is more than a later write says. */
static bool can_wait(const struct flow *f, const struct flow_step *write)
{
    for (size_t i = f->step_count; write->mode == WRITE_REPLACE && f->steps[--i] != write;) {
        const struct flow_step *later = f->steps[i];
        if (later->dataset &&
            (later->kind == FLOW_READ ? dataset_disturbs(write->dataset, later->dataset)
                                      : later->dataset->kind == DATASET_TABLE))
            return false;
    }
    return write->mode != WRITE_APPEND;
}

static void outdate_reads(struct script *s, const struct dataset *changed)
{
    size_t cursor = 0;
    struct slice key;
    for (struct relation **r = NULL; (r = map_next(&s->relations, &cursor, &key));)
        if (*r && (*r)->kind == RELATION_TABLE && dataset_disturbs(changed, (*r)->dataset))
            (*r)->step = NULL;
}

void relation_write(struct script *s, struct relation *r, struct plan *plan, enum write_mode mode)
{
    if (plan)
        finish_plan(s->b, plan);
    if (s->b->failed)
        return;
    s->changes++;
    if (r->kind == RELATION_TEMPORARY) {
        write_temporary(s, r, plan, mode);
        return;
    }
    struct dataset *to = dataset_copy(s->flow, r->dataset);
    struct traits traits = {0};
    r = r->whole ? r->whole : r;
    if (r->emptied && can_wait(s->flow, r->emptied) &&
        (mode == WRITE_APPEND || r->emptied->mode == WRITE_CREATE)) {
        mode = r->emptied->mode;
        traits = r->emptied->traits;
        flow_remove(s->flow, r->emptied);
    }
    struct flow_step *write = flow_write(s->flow, to->name, plan, to, mode, s->at);
    write->traits = traits;
    r->emptied = plan ? NULL : write;
    outdate_reads(s, to);
}

static struct table *host_table(void *context, const char *schema, const char *name, size_t at)
{
    struct relation *r = relation_need(context, (struct table_name){schema, name, at});
    return r ? relation_scan(context, r, at) : NULL;
}

static const void *host_share(void *context, const char *name, struct plan *plan, size_t at)
{
    return flow_query(((struct script *)context)->flow, name, plan, at);
}

static struct plan *host_scan(void *context, const void *shared, size_t at)
{
    return flow_scan(((struct script *)context)->flow, shared, at);
}

static struct plan *host_rows(void *context, struct column *const *columns, size_t column_count,
                              struct value *values, size_t row_count, int64_t repeats, size_t at)
{
    struct flow *f = ((struct script *)context)->flow;
    struct dataset *d = dataset_new(f, DATASET_ROWS, repeats == 1 ? "listed" : "series");
    for (size_t i = 0; i < column_count; i++)
        dataset_add_field(f, d, columns[i]->name, columns[i]->declared);
    d->values = values;
    d->row_count = row_count;
    d->repeats = repeats;
    return flow_scan(f, flow_read(f, d->name, d, at), at);
}

void relations_serve(struct script *s)
{
    s->host.table = host_table;
    s->host.share = host_share;
    s->host.scan = host_scan;
    s->host.rows = host_rows;
}

void relations_free(struct script *s)
{
    map_free(&s->relations);
    map_free(&s->owners);
    map_free(&s->refreshed);
}

#endif
