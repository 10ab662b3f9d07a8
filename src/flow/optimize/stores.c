/* Finds the intermediate stores, and hands their rows straight on where nothing needs them kept. */
#include "flow/optimize/stores.h"

#include "flow/compose/composer.h"
#include "flow/optimize/optimizer.h"
#include "flow/sql_in/traits.h"

/* All that happens to a dataset from its making until it is dropped, or the flow ends. */
struct store {
    struct flow_step *maker; /* of an empty table for `write` to fill, or NULL */
    struct flow_step *write, *drop;
    struct flow_step **reads;
    size_t read_count;
    bool is_connected;
    bool is_named; /* the user chose the kind of a connection to it */
    const char *obstacle;
};

static void obstruct(struct store *store, const char *why)
{
    store->obstacle = store->obstacle ? store->obstacle : why;
}

static bool are_alike(const struct traits *x, const struct traits *y)
{
    bool alike = x->count == y->count;
    for (size_t i = 0; alike && i < x->count; i++)
        alike = trait_is(y, x->list[i].name, x->list[i].value);
    return alike;
}

static bool is_seen_alike(const struct dataset *x, const struct dataset *y)
{
    bool is_table = x->kind == DATASET_TABLE;
    bool alike = x->field_count == y->field_count &&
                 (is_table ? !x->path && !y->path
                           : strcmp(x->style, y->style) == 0 && are_alike(&x->traits, &y->traits));
    for (size_t i = 0; alike && i < x->field_count; i++)
        alike = declared_equal(x->fields[i].type, y->fields[i].type) &&
                (strcmp(x->fields[i].name, y->fields[i].name) == 0 ||
                 (!is_table && strcmp(x->style, "csv") != 0));
    return alike;
}

/* Whether storing a row can fail, or change it. */
static bool checks_rows(const struct dataset *d, const struct plan *plan)
{
    for (size_t i = 0; i < d->field_count; i++) {
        const struct dataset_field *field = &d->fields[i];
        struct declared_type to = field->type, from = plan->columns[i]->declared;
        bool fits = declared_equal(from, to) ||
                    (to.precision < 0 && from.is_padded == to.is_padded &&
                     (to.type == TYPE_FLOAT ? from.width == to.width : from.width <= to.width));
        if (!fits || trait(&field->traits, TRAIT_NOT_NULL) || trait(&field->traits, TRAIT_KEY) ||
            trait(&field->traits, TRAIT_UNIQUE))
            return true;
    }
    return trait(&d->traits, "watched") != NULL;
}

static void note_read(struct optimizer *o, struct store *store, struct flow_step *read)
{
    const char *kind = trait(&read->traits, TRAIT_CONNECTOR);
    *APPEND(o->binder, store->reads, store->read_count) = read;
    store->is_connected |= kind != NULL;
    store->is_named |= trait(&read->traits, TRAIT_CONNECTOR_GIVEN) ||
                       (kind && strcmp(kind, CONNECTOR_BLOCKING) != 0);
    if (kind && strcmp(kind, CONNECTOR_CHECKPOINT) == 0)
        obstruct(store, "it is a checkpoint");
    if (!optimizer_facts(o, read)->is_sealed && compose_order_is_used(o->flow, read))
        obstruct(store, "the order of its rows is used");
    if (!is_seen_alike(store->write->dataset, read->dataset))
        obstruct(store, "it is read in another way than it is written");
}

static void note_later(struct optimizer *o, struct store *store, struct flow_step *s)
{
    const struct dataset *d = store->write->dataset;
    bool is_same = s->dataset && dataset_same(s->dataset, d);
    if (is_same && s->kind == FLOW_READ)
        note_read(o, store, s);
    else if (is_same && s->kind == FLOW_DROP)
        store->drop = s;
    else if (is_same)
        obstruct(store, "it is written more than once");
    else if (s->kind == FLOW_READ &&
             (compose_reaches(d, s->dataset) || dataset_disturbs(d, s->dataset)))
        obstruct(store, "another read may see it");

    if (optimizer_facts(o, s)->is_sealed)
        obstruct(store, "a part with a black box may use it");
    else if (s->view && d->kind == DATASET_TABLE)
        obstruct(store, "a view may use it");
    else if (s->kind == FLOW_STREAM && strstr(s->command, d->path ? d->path : d->name))
        obstruct(store, "a command may use it");
}

static void note_making(const struct flow *f, struct store *store)
{
    const struct flow_step *write = store->write;
    struct flow_step *last = NULL;
    for (struct flow_step *const *p = f->steps; *p != write; p++)
        if ((*p)->dataset && dataset_same((*p)->dataset, write->dataset))
            last = *p;
    if (last && last->kind == FLOW_WRITE && last->mode == WRITE_CREATE && !last->plan &&
        is_seen_alike(last->dataset, write->dataset))
        store->maker = last;
    else if (last && last->kind != FLOW_DROP)
        obstruct(store, "it is used before it is written");
    else if (write->mode == WRITE_APPEND ||
             (write->mode == WRITE_REPLACE && write->dataset->kind == DATASET_TABLE))
        obstruct(store, "the flow does not make it");
}

static struct store survey(struct optimizer *o, size_t position)
{
    struct flow *f = o->flow;
    struct store store = {.write = f->steps[position]};
    for (size_t i = position + 1; i < f->step_count && !store.drop; i++)
        note_later(o, &store, f->steps[i]);
    if (store.read_count == 0)
        return store;
    note_making(f, &store);
    if (optimizer_facts(o, store.write)->is_sealed ||
        (store.maker && optimizer_facts(o, store.maker)->is_sealed))
        obstruct(&store, "its part has a black box");
    if (store.obstacle)
        return store;
    obstruct(&store, store_blur(f, store.write));
    if (checks_rows((store.maker ? store.maker : store.write)->dataset, store.write->plan))
        obstruct(&store, "its columns check the rows that go in");
    return store;
}

/* The write and the reads become queries, under their own names. */
static void forward(struct optimizer *o, const struct store *store)
{
    struct flow *f = o->flow;
    struct binder *b = o->binder;
    struct flow_step *write = store->write;
    const struct dataset *d = write->dataset;
    struct plan *rows = plan_new(b, PLAN_PROJECT, write->plan, write->at);
    for (size_t i = 0; i < d->field_count; i++) {
        struct expr *x = expr_column(b, write->plan->columns[i], write->at);
        plan_bind(b, rows, d->fields[i].name,
                  declared_equal(expr_declared(x), d->fields[i].type)
                      ? x
                      : expr_cast(b, x, d->fields[i].type, write->at));
    }
    write->kind = FLOW_QUERY;
    write->dataset = NULL;
    write->plan = rows;
    flow_list_columns(f, write);
    for (size_t i = 0; i < store->read_count; i++) {
        struct flow_step *read = store->reads[i];
        read->kind = FLOW_QUERY;
        read->dataset = NULL;
        read->plan = flow_scan(f, write, read->at);
        if (trait(&read->traits, TRAIT_CONNECTOR))
            trait_set(f, &read->traits, TRAIT_CONNECTOR, CONNECTOR_PIPELINE);
    }
    optimizer_facts(o, write)->was_store = true;
    optimizer_facts(o, write)->had = (struct column_list){write->columns, write->column_count};
    if (store->drop)
        trait_set(f, &store->drop->traits, TRAIT_IF_EXISTS, "yes");
    else
        flow_remark(f, write->at,
                    "%s is not written, since it only hands rows on; to keep it, connect it as a "
                    "checkpoint",
                    dataset_title(f, d));
    flow_tell(f, write->at, "%s is not written: its rows go straight on to %s", dataset_title(f, d),
              store->reads[0]->part ? store->reads[0]->part->path : store->reads[0]->name);
    if (store->maker)
        flow_remove(f, store->maker);
}

void optimize_stores(struct optimizer *o)
{
    struct flow *f = o->flow;
    /* Steps go only from before the one in hand, so those to come are counted from the end. */
    for (size_t left = f->step_count; left > 0 && !flow_failed(f); left--) {
        struct flow_step *s = f->steps[f->step_count - left];
        if (s->kind != FLOW_WRITE || !s->plan || !dataset_same(s->dataset, s->dataset))
            continue;
        struct store store = survey(o, f->step_count - left);
        if (store.read_count == 0 || (!store.is_connected && (!store.drop || store.obstacle)))
            continue;
        if (store.obstacle) {
            flow_tell(f, s->at, "%s is kept whole, since %s", dataset_title(f, s->dataset),
                      store.obstacle);
        } else if (!store.is_named) {
            forward(o, &store);
        } else {
            optimizer_facts(o, s)->maker = store.maker;
            for (size_t i = 0; i < store.read_count; i++)
                optimizer_facts(o, store.reads[i])->writer = s;
        }
    }
}

void optimize_mark_partial(struct optimizer *o, struct flow_step *write)
{
    trait_set(o->flow, &write->traits, TRAIT_PARTIAL, "yes");
    flow_remark(o->flow, write->at,
                "%s gets only the rows and columns that later parts need; to keep it whole, "
                "connect it as a checkpoint",
                dataset_title(o->flow, write->dataset));
}
