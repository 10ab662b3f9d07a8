/* Makes a link: the read takes what was written, from its store or straight from its query. */
#include "flow/compose/composer.h"

#include "flow/language.h"
#include "flow/sql_in/traits.h"

#include <ctype.h>

static bool is_store(const struct dataset *d)
{
    return d->kind == DATASET_TABLE || d->kind == DATASET_FILE;
}

static const char *kind_of(const struct link *l)
{
    if (l->request && l->request->kind)
        return l->request->kind;
    return is_store(l->given) ? CONNECTOR_BLOCKING : CONNECTOR_PIPELINE;
}

static bool is_pipeline(const struct link *l)
{
    return strcmp(kind_of(l), CONNECTOR_PIPELINE) == 0;
}

static void mark(struct flow *f, const struct link *l, const struct flow_step *from,
                 struct flow_step *s)
{
    const struct connect_request *r = l->request;
    trait_set(f, &s->traits, TRAIT_CONNECTOR, kind_of(l));
    trait_set(f, &s->traits, TRAIT_CONNECTOR_FROM, from->name);
    trait_set(f, &s->traits, TRAIT_CONNECTOR_PERIOD, r ? r->period : NULL);
    trait_set(f, &s->traits, TRAIT_CONNECTOR_GIVEN, r && r->kind ? "yes" : NULL);
}

static void announce(struct flow *f, const struct link *l)
{
    static const char *const causes[] = {[LINK_ASKED] = "as --connect says",
                                         [LINK_SHARED] = "since both name it",
                                         [LINK_NAMED] = "since they have the same name",
                                         [LINK_MATCHED] = "since their columns match"};
    const char *from = l->title, *to = compose_title(f, l->read);
    const char *period = l->request ? l->request->period : NULL;
    flow_tell(f, l->read->at, "%s feeds %s through a %s connector%s%s, %s", from,
              l->cause == LINK_SHARED ? l->read->part->path : to, kind_of(l),
              period ? " with a period of " : "", period ? period : "", causes[l->cause]);
    if (l->cause == LINK_MATCHED || l->cause == LINK_NAMED)
        flow_remark(f, l->read->at, "nothing else gives the rows of %s, so %s feeds it, %s",
                    dataset_title(f, l->read->dataset), from, causes[l->cause]);
}

/* Removes the steps that only make, empty or drop a dataset: all, or those of one part. */
static void remove_upkeep(struct flow *f, const struct dataset *d, const struct part *part)
{
    for (size_t i = f->step_count; i-- > 0;) {
        const struct flow_step *s = f->steps[i];
        if ((s->kind == FLOW_DROP || (s->kind == FLOW_WRITE && !s->plan)) &&
            (!part || s->part == part) && dataset_same(s->dataset, d) && !compose_is_boxed(f, s))
            flow_remove(f, s);
    }
}

/* A table that is fed from elsewhere is no more than declared by its part. */
static void release_table(struct flow *f, const struct link *l)
{
    const struct dataset *d = l->read->dataset;
    if (d->kind != DATASET_TABLE || dataset_same(d, l->given))
        return;
    for (size_t i = 0; i < f->step_count; i++) {
        const struct flow_step *s = f->steps[i];
        if (s->part == l->read->part && compose_fills(s) && dataset_same(s->dataset, d))
            refuse(f->binder, s->at,
                   "%s is changed here, so it cannot stand for %s; copy its rows into another "
                   "table, and change that",
                   dataset_title(f, d), l->title);
    }
    remove_upkeep(f, d, l->read->part);
}

static bool is_identity(const struct plan *plan)
{
    bool is = plan->column_count == plan->left->column_count;
    for (size_t i = 0; is && i < plan->column_count; i++)
        is = plan->bindings[i].expr->kind == EXPR_COLUMN &&
             plan->bindings[i].expr->column == plan->left->columns[i] &&
             strcmp(plan->columns[i]->name, plan->left->columns[i]->name) == 0;
    return is;
}

/* Puts a query over `source` in the place of the read. */
static void draw_from(struct flow *f, const struct link *l, const struct flow_step *source)
{
    struct flow_step *s = l->read;
    struct plan *rows = flow_scan(f, source, s->at);
    bool is_ordered = compose_order_is_used(f, s);
    const struct column *number = is_ordered ? compose_number(f, &rows) : NULL;
    if (is_ordered && !number)
        refuse(f->binder, s->at,
               "the order of the rows matters here, and a pipeline cannot keep that of a view or "
               "an OFFSET; add --connect %s=%s:blocking",
               source->name, s->name);
    s->plan = compose_map(f, l, rows);
    s->kind = FLOW_QUERY;
    s->dataset = NULL;
    if (number && !flow_failed(f))
        compose_carry_order(f, s, number);
}

static struct flow_step *place_before(struct flow *f, struct flow_step *s,
                                      const struct flow_step *before, const struct part *part)
{
    s->part = part;
    flow_move_before(f, before);
    return s;
}

/* Stores */

static const char *store_path(struct flow *f, const char *name)
{
    char *path = binder_format(f->binder, "%s.connect.csv", name);
    for (size_t i = 0; name[i]; i++)
        path[i] = isalnum((unsigned char)name[i]) ? name[i] : '_';
    return path + strspn(path, "_.");
}

/* Gives a result or a step a file, and gives its write. */
static struct flow_step *make_store(struct flow *f, struct flow_step *query)
{
    struct dataset *d = dataset_copy(f, compose_given(f, query));
    d->kind = DATASET_FILE;
    d->style = "csv";
    d->path = store_path(f, query->name);
    struct flow_step *write = compose_last_change(f, d, NULL);
    if (write && write->plan && write->plan->kind == PLAN_SCAN &&
        strcmp(write->plan->scan.table, query->name) == 0)
        return write;
    if (write)
        refuse(f->binder, write->at, "%s is needed for the rows of %s; write to another path",
               dataset_title(f, d), query->name);
    size_t next = 0;
    while (f->steps[next++] != query)
        continue;
    flow_remark(f, query->at, "the rows of %s are stored in %s on their way", query->name, d->path);
    write = flow_write(f, binder_format(f->binder, "store_%s", query->name),
                       flow_scan(f, query, query->at), d, WRITE_REPLACE, query->at);
    return place_before(f, write, f->steps[next], query->part);
}

static void join_by_store(struct flow *f, const struct link *l)
{
    struct flow_step *s = l->read;
    const struct flow_step *write = is_store(l->given) ? l->from : make_store(f, l->from);
    if (compose_last_change(f, write->dataset, s) != write)
        refuse(f->binder, s->at, "%s is changed or removed before it could feed %s",
               compose_title(f, write), compose_title(f, s));
    struct flow_step *read = flow_read(f, binder_format(f->binder, "%s_stored", s->name),
                                       dataset_copy(f, write->dataset), s->at);
    place_before(f, read, s, s->part);
    if (is_identity(compose_map(f, l, flow_scan(f, read, s->at))) && !flow_failed(f)) {
        s->dataset = read->dataset;
        flow_remove(f, read);
        read = s;
    } else {
        draw_from(f, l, read);
    }
    mark(f, l, write, read);
}

/* Pipelines */

static bool is_piped_from(const struct composer *c, const struct flow_step *read,
                          const struct flow_step *from)
{
    const struct link *l = compose_link_of(c, read);
    return l && l->from == from && is_pipeline(l);
}

/* Why the rows of a write cannot go on without their store; or NULL. */
static const char *need_of_store(const struct composer *c, const struct link *l)
{
    struct flow *f = c->flow;
    const struct dataset *d = l->given;
    const struct dataset_field *lossy = compose_lossy_field(d);
    bool is_new = l->from->mode != WRITE_APPEND, is_after = false;
    for (size_t i = 0; i < f->step_count; i++) {
        const struct flow_step *s = f->steps[i];
        const struct link *other = s->kind == FLOW_READ ? compose_link_of(c, s) : NULL;
        is_after = is_after || s == l->from;
        if (s == l->from || !s->dataset)
            continue;
        bool reads = other ? other->from == l->from : compose_reaches(d, s->dataset);
        if (s->kind == FLOW_READ && reads && !is_piped_from(c, s, l->from))
            return binder_format(f->binder, "it is also read at %s", flow_place(f, s->at));
        if (compose_fills(s) && dataset_same(s->dataset, d))
            return binder_format(f->binder, "it is also written at %s", flow_place(f, s->at));
        is_new |= !is_after && s == compose_last_change(f, d, l->from);
    }
    if (!is_new)
        return "the rows are added to those that it has already";
    if (compose_last_change(f, d, l->read) != l->from)
        return "it is emptied or removed in between";
    if (trait(&d->traits, "watched"))
        return "it has triggers or the like";
    if (l->read->dataset->field_count > d->field_count && dataset_same(l->read->dataset, d))
        return "the database fills some of its columns";
    return lossy ? binder_format(f->binder, "its format may change the values of %s", lossy->name)
                 : NULL;
}

static void remark_on_bypass(struct flow *f, const struct link *l)
{
    const struct dataset *d = l->given;
    for (const struct dataset_field *x = d->fields; x < d->fields + d->field_count; x++) {
        if (trait(&x->traits, TRAIT_NOT_NULL) || trait(&x->traits, TRAIT_UNIQUE) ||
            trait(&x->traits, TRAIT_KEY))
            flow_remark(f, l->from->at, "%s is not written, so its constraints are not checked",
                        dataset_title(f, d));
        if (x->type.type == TYPE_TEXT && compose_is_style(d, "pig") && !compose_is_excel(d))
            flow_remark(f, l->from->at,
                        "%s is not written, so text with a delimiter or a line break stays whole",
                        dataset_title(f, d));
    }
}

/* Makes a write the query of what it would have stored or shown. */
static void unstore(struct flow *f, struct flow_step *s)
{
    const struct dataset *d = s->dataset;
    struct plan *plan = plan_new(f->binder, PLAN_PROJECT, s->plan, s->at);
    for (size_t i = 0; i < d->field_count; i++) {
        struct expr *x = expr_column(f->binder, s->plan->columns[i], s->at);
        bool fits = declared_equal(expr_declared(x), d->fields[i].type);
        plan_bind(f->binder, plan, d->fields[i].name,
                  fits ? x : expr_cast(f->binder, x, d->fields[i].type, s->at));
    }
    s->kind = FLOW_QUERY;
    s->plan = is_identity(plan) ? s->plan : plan;
    s->dataset = NULL;
    flow_list_columns(f, s);
    remove_upkeep(f, d, NULL);
}

static void join_directly(struct composer *c, const struct link *l)
{
    struct flow *f = c->flow;
    if (l->from->kind == FLOW_WRITE) {
        const char *need = need_of_store(c, l);
        if (need)
            refuse(f->binder, l->from->at,
                   "%s cannot be left out for a pipeline, since %s; make the connector blocking",
                   dataset_title(f, l->given), need);
        remark_on_bypass(f, l);
        unstore(f, l->from);
    }
    draw_from(f, l, l->from);
    mark(f, l, l->from, l->read);
}

/* Either */

/* The stores of a topology's part are as it says, whatever else it has. */
static const struct flow_step *box_in_the_way(const struct flow *f, const struct link *l)
{
    const struct part *part = l->from->part;
    bool is_sure = part->language == &topology_language && l->from->kind == FLOW_WRITE &&
                   is_store(l->given) && !is_pipeline(l);
    const struct flow_step *box = is_sure ? NULL : flow_black_box(f, part);
    return box ? box : flow_black_box(f, l->read->part);
}

static bool has_text(const struct dataset *d)
{
    bool has = false;
    for (size_t i = 0; i < d->field_count; i++)
        has |= d->fields[i].type.type == TYPE_TEXT;
    return has;
}

void compose_join(struct composer *c, struct link *l)
{
    struct flow *f = c->flow;
    const struct dataset *wanted = l->read->dataset;
    const struct flow_step *box = box_in_the_way(f, l);
    bool is_shared = compose_is_shared(l->given, wanted);
    bool is_one_table = is_shared && compose_goes_by_name(l->given) &&
                        compose_goes_by_name(wanted) && !trait(&wanted->traits, TRAIT_COLUMNS_FROM);
    announce(f, l);
    if (is_shared && !is_pipeline(l) &&
        (box || is_one_table || (l->cause == LINK_SHARED && compose_is_boxed(f, l->from)))) {
        mark(f, l, l->from, l->read);
        return;
    }
    if (box) {
        refuse(f->binder, box->at,
               "%s is a black box, so %s is kept as it is, and %s cannot be made to feed %s; have "
               "both files name one file or table, with no pipeline",
               box->what, box->part->path, l->title, compose_title(f, l->read));
        return;
    }
    if (l->is_literal && has_text(l->given) && !compose_quote_alike(l->given, wanted))
        flow_remark(f, l->read->at,
                    "%s is read with the quotes that it is written with, which this file has "
                    "otherwise; text with a delimiter or a quote may differ",
                    dataset_title(f, l->given));
    release_table(f, l);
    if (l->given->kind == DATASET_CONSOLE && l->from->kind == FLOW_WRITE)
        unstore(f, l->from);
    if (is_pipeline(l))
        join_directly(c, l);
    else
        join_by_store(f, l);
}
