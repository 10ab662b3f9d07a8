/* Moves filters from step to step. The last step comes first, so that each knows what all of its
 * readers want by the time that its own plan is in hand. */
#include "flow/optimize/optimizer.h"
#include "flow/split/split.h"

enum {
    MOST_READERS = 16 /* whose wishes are joined by OR */
};

void optimize_land(struct optimizer *o, struct plan *scan, struct sieves sieves)
{
    struct flow_step *s = flow_find(o->flow, scan->scan.table);
    struct flow_step *writer = optimizer_facts(o, s)->writer;
    struct step_facts *facts = optimizer_facts(o, writer ? writer : s);
    *APPEND(o->binder, facts->landings, facts->landing_count) =
        (struct landing){o->step, scan, sieves};
}

static bool leave_scan(void *o, const struct plan *plan)
{
    /* Without sieves it is never changed. */
    if (plan->kind == PLAN_SCAN)
        optimize_land(o, (struct plan *)plan, (struct sieves){0});
    return true;
}

void optimize_leave(struct optimizer *o, const struct plan *plan)
{
    plan_walk(plan, leave_scan, o);
}

/* A sieve of a landing, on `columns`, which match those of the scanned step by position. */
static struct expr *restate_on(struct optimizer *o, const struct landing *l, const struct expr *x,
                               struct column *const *columns)
{
    const struct scan *scan = &l->scan->scan;
    const struct flow_step *s = flow_find(o->flow, scan->table);
    struct binding *pairs = binder_new(o->binder, scan->field_count + 1, sizeof *pairs);
    for (size_t i = 0; i < scan->field_count; i++)
        pairs[i] = (struct binding){
            scan->fields[i].column,
            expr_column(o->binder, columns[flow_column(s, scan->fields[i].path)], 0)};
    return sieve_restate(o->binder, x, pairs, scan->field_count, false);
}

/* Whether an engine can apply a condition on a scan, with nothing to remark. */
static bool can_apply(struct optimizer *o, const struct language *engine, const struct plan *scan,
                      struct expr *x)
{
    struct flow *f = o->flow;
    struct plan filter = {.kind = PLAN_FILTER,
                          .at = x->at,
                          .left = (struct plan *)scan,
                          .columns = scan->columns,
                          .column_count = scan->column_count,
                          .condition = x};
    if (f->step_count >= MOST_STEPS)
        return false;
    struct flow_step *trial = flow_query(f, "trial", plan_copy(o->binder, &filter), x->at);
    bool is_exact = false;
    bool can = !engine_lacks(f, engine, trial, &is_exact) && is_exact;
    flow_remove(f, trial);
    return can;
}

/* What a landing wants of the rows that an engine makes. Each is beside its sieve, or NULL. */
static struct expr **list_wishes(struct optimizer *o, const struct landing *l,
                                 const struct language *engine, struct column *const *columns)
{
    struct expr **wishes = binder_new(o->binder, l->sieves.count + 1, sizeof(struct expr *));
    for (size_t i = 0; i < l->sieves.count; i++) {
        struct expr *x = l->sieves.list[i].expr;
        const struct language *own = engine_of(l->reader);
        bool needs_collation = own == &postgres_language && terms_order_text(x);
        if (engine == own || (!needs_collation && can_apply(o, engine, l->scan, x)))
            wishes[i] = restate_on(o, l, x, columns);
    }
    return wishes;
}

static size_t find_wish(const struct landing *l, struct expr *const *wishes, const struct expr *x)
{
    size_t i = 0;
    while (i < l->sieves.count && !(wishes[i] && expr_equal(wishes[i], x, false)))
        i++;
    return i;
}

/* Takes what all readers want off their landings. */
static struct sieves take_common(struct optimizer *o, struct landing *landings, size_t count,
                                 struct expr **const *wishes)
{
    struct sieves common = {0};
    for (size_t k = 0; k < landings[0].sieves.count; k++) {
        struct sieve s = landings[0].sieves.list[k];
        size_t having = 0;
        s.expr = wishes[0][k];
        while (s.expr && having < count &&
               find_wish(&landings[having], wishes[having], s.expr) < landings[having].sieves.count)
            having++;
        if (having < count)
            continue;
        sieves_add(o->binder, &common, s);
        for (size_t i = 0; i < count; i++) {
            size_t found = find_wish(&landings[i], wishes[i], s.expr);
            landings[i].sieves.list[found].expr = wishes[i][found] = NULL;
        }
    }
    return common;
}

/* A row that no reader wants need not be made. The readers keep their own filters. */
static void add_choice(struct optimizer *o, struct sieves *to, const struct flow_step *s,
                       struct column_list columns, struct expr **const *wishes)
{
    struct binder *b = o->binder;
    const struct step_facts *facts = optimizer_facts(o, s);
    struct terms choices = {0};
    for (size_t i = 0; i < facts->landing_count; i++) {
        struct terms wanted = {0};
        for (size_t k = 0; k < facts->landings[i].sieves.count; k++)
            if (wishes[i][k])
                terms_add(b, &wanted, wishes[i][k]);
        if (wanted.count == 0)
            return;
        terms_add(b, &choices, terms_conjoin(b, wanted));
    }
    /* This bounds its size. */
    struct expr *x = sieve_restate(b, expr_form(b, EXPR_OR, choices.list, choices.count, s->at),
                                   sieve_pair(b, columns.list, columns.list, columns.count),
                                   columns.count, false);
    const char *title = binder_format(
        b, "a filter for the rows that any of the %zu readers of %s wants", choices.count, s->name);
    if (x)
        sieves_add(b, to, (struct sieve){.expr = x, .title = title, .at = s->at});
}

/* What the readers of a step imply, on the columns of the plan that is to make its rows. */
static struct sieves gather(struct optimizer *o, const struct flow_step *s,
                            const struct language *engine, const struct plan *plan)
{
    const struct step_facts *facts = optimizer_facts(o, s);
    size_t count = facts->landing_count;
    for (size_t i = 0; i < count; i++)
        if (facts->landings[i].sieves.count == 0)
            return (struct sieves){0};
    if (count == 0)
        return (struct sieves){0};
    struct expr ***wishes = binder_new(o->binder, count, sizeof(struct expr **));
    for (size_t i = 0; i < count; i++)
        wishes[i] = list_wishes(o, &facts->landings[i], engine, plan->columns);
    struct sieves sieves = take_common(o, facts->landings, count, wishes);
    if (count > 1 && count <= MOST_READERS)
        add_choice(o, &sieves, s, column_list_of(plan), wishes);
    return sieves;
}

/* Puts the sieves that are left on the scans of a step. */
static void close_landings(struct optimizer *o, const struct flow_step *s)
{
    const struct step_facts *facts = optimizer_facts(o, s);
    for (const struct landing *l = facts->landings; l < facts->landings + facts->landing_count;
         l++) {
        struct sieves left = {0};
        for (size_t i = 0; i < l->sieves.count; i++)
            if (l->sieves.list[i].expr)
                *APPEND(o->binder, left.list, left.count) = l->sieves.list[i];
        struct expr *x = sieves_settle(o, left, l->reader, s->kind == FLOW_READ ? s : NULL);
        if (!x)
            continue;
        struct plan *scan = binder_new(o->binder, 1, sizeof *scan);
        *scan = *l->scan;
        *l->scan = *plan_filter(o->binder, scan, x);
    }
}

static bool all_run_on(const struct step_facts *facts, const struct language *engine)
{
    for (size_t i = 0; i < facts->landing_count; i++)
        if (engine_of(facts->landings[i].reader) != engine)
            return false;
    return true;
}

/* The engine that will fetch the rows of a read, or NULL if that is not known. */
static const struct language *fetcher_of(struct optimizer *o, const struct flow_step *read)
{
    const struct dataset *d = read->dataset;
    if (d->kind == DATASET_FILE) {
        const struct language *native = split_native_reader(d);
        return native && all_run_on(optimizer_facts(o, read), native) ? native : &xlm_language;
    }
    if (d->kind != DATASET_TABLE || d->path)
        return NULL;
    const struct language *own = engine_of(read);
    return own == &postgres_language || own == &sqlite_language ? own : o->database;
}

/* Where its readers run on another engine, the one that fetches the rows filters them first. */
static void filter_at_source(struct optimizer *o, const struct flow_step *read,
                             const struct flow_step *next)
{
    struct flow *f = o->flow;
    const struct step_facts *facts = optimizer_facts(o, read);
    const struct language *fetcher = fetcher_of(o, read);
    if (!fetcher || all_run_on(facts, fetcher) || f->step_count >= MOST_STEPS ||
        (read->part && read->part->language->amend))
        return;
    struct plan *scan = flow_scan(f, read, read->at);
    struct sieves sieves = gather(o, read, fetcher, scan);
    if (sieves.count == 0)
        return;
    struct flow_step *query =
        flow_query(f, binder_format(o->binder, "%s_wanted", read->name), scan, read->at);
    query->part = read->part;
    query->plan = plan_filter(o->binder, scan, sieves_settle(o, sieves, query, read));
    trait_set(f, &query->traits, TRAIT_ENGINE, engine_name(fetcher));
    flow_move_before(f, next);
    for (size_t i = 0; i < facts->landing_count; i++)
        facts->landings[i].scan->scan.table = query->name;
}

/* UPDATE and DELETE are known by the shape of their plans. */
static bool is_change(const struct flow *f, const struct flow_step *s)
{
    if (s->kind != FLOW_WRITE || s->mode != WRITE_REPLACE || s->dataset->kind != DATASET_TABLE)
        return false;
    for (struct flow_step *const *p = f->steps; *p != s; p++)
        if ((*p)->kind == FLOW_READ && dataset_same((*p)->dataset, s->dataset))
            return true;
    return false;
}

static void filter_step(struct optimizer *o, struct flow_step *s, const struct flow_step *next)
{
    bool is_sealed = optimizer_facts(o, s)->is_sealed;
    struct sieves sieves = {0};
    o->step = s;
    if (!is_sealed && !s->view && (s->kind == FLOW_QUERY || s->kind == FLOW_WRITE) && s->plan)
        sieves = gather(o, s, engine_of(s), s->plan);
    if (!is_sealed && next && s->kind == FLOW_READ)
        filter_at_source(o, s, next);
    close_landings(o, s);
    if (s->kind == FLOW_WRITE && sieves.count > 0)
        optimize_mark_partial(o, s);
    if (is_sealed || !s->plan)
        return;
    if (s->view || is_change(o->flow, s))
        optimize_leave(o, s->plan);
    else
        s->plan = optimize_push(o, s->plan, sieves);
}

void optimize_filters(struct optimizer *o)
{
    struct flow *f = o->flow;
    for (size_t i = f->step_count; i-- > 0 && !flow_failed(f);)
        filter_step(o, f->steps[i], i + 1 < f->step_count ? f->steps[i + 1] : NULL);
}
