/* Puts each step in the earliest slot of its engine that keeps the flow's meaning, and finds the
 * rows that must cross between slots. */
#include "flow/split/cutter.h"

#include "flow/compose/composer.h"
#include "flow/rewrite/rewrite.h"

#include <ctype.h>

enum {
    LONGEST_WORD = 30
};

const char *split_word(struct flow *f, const char *text)
{
    char *word = binder_format(f->binder, "%.*s", LONGEST_WORD, text);
    for (char *c = word; *c; c++)
        *c = (char)(isalnum((unsigned char)*c) ? tolower((unsigned char)*c) : '_');
    return word;
}

/* The copy */

static bool only_picks(const struct plan *plan)
{
    for (; plan->kind == PLAN_PROJECT; plan = plan->left)
        for (size_t i = 0; i < plan->binding_count; i++)
            if (plan->bindings[i].expr->kind != EXPR_COLUMN)
                return false;
    return plan->kind == PLAN_SCAN;
}

/* Only a database changes its tables, and only etlctl the user's files: all at once, or not at all.
 * So a write whose rows come from another engine is a query there, and a plain write here. */
static void part_write(struct cutter *c, const struct flow_step *original, struct flow_step *write)
{
    struct flow *f = c->flow;
    bool is_server = split_uses_table(write) && c->home == &postgres_language;
    const struct language *engine = engine_of(write), *sink = is_server ? c->home : &xlm_language;
    trait_set(f, &write->traits, TRAIT_ENGINE, engine_name(sink));
    if (!write->plan || engine == sink || only_picks(write->plan) ||
        split_is_bound(c->whole, original))
        return;
    struct flow_step *query =
        flow_query(f, excerpt_name(f, c->whole, write->name, "rows"), write->plan, write->at);
    query->part = write->part;
    trait_set(f, &query->traits, TRAIT_ENGINE, engine_name(engine));
    flow_move_before(f, write);
    write->plan = flow_scan(f, query, write->at);
}

static void copy_step(struct cutter *c, const struct flow_step *s)
{
    const struct flow_step *box = s->part ? flow_black_box(c->whole, s->part) : NULL;
    if (s == box)
        flow_add(c->flow, FLOW_BLACK_BOX, s->name, s->at)->part = s->part;
    const struct dataset *d = s->dataset;
    if (d && d->kind == DATASET_TABLE && d->path && (box || s->kind != FLOW_READ))
        refuse(c->flow->binder, s->at,
               "--input gives the rows of %s, which %s; put them in the database of --db",
               dataset_title(c->flow, d),
               box ? "a file with a black box uses" : "the flow also changes");
    if (box)
        return;
    struct flow_step *twin = excerpt_copy(c->flow, s);
    if (s->kind == FLOW_WRITE)
        part_write(c, s, twin);
}

static void copy_flow(struct cutter *c)
{
    c->flow = excerpt_new(c->whole);
    for (size_t i = 0; i < c->whole->step_count && !flow_failed(c->flow); i++)
        copy_step(c, c->whole->steps[i]);
    if (flow_verify(c->flow))
        flow_prune(c->flow);
}

/* Engines */

struct scheduler {
    struct cutter *cutter;
    size_t current;
    const struct language **users; /* the engine of all that use a step; xLM if they differ */
    bool *is_outside;              /* the step rests on rows that are in no table */
    bool has_scratch;              /* SQLite computes something */
    size_t floor, barrier, last_effect;
};

static size_t position_of(const struct scheduler *s, const struct flow_step *step)
{
    return split_position(&s->cutter->index, step);
}

static bool note_user(void *context, struct flow_step *input)
{
    struct scheduler *s = context;
    const struct language **user = &s->users[position_of(s, input)];
    const struct language *engine = engine_of(s->cutter->flow->steps[s->current]);
    *user = !*user || *user == engine ? engine : &xlm_language;
    s->is_outside[s->current] |= s->is_outside[position_of(s, input)];
    return true;
}

static void survey(struct scheduler *s)
{
    struct flow *f = s->cutter->flow;
    for (s->current = 0; s->current < f->step_count; s->current++) {
        struct flow_step *step = f->steps[s->current];
        s->is_outside[s->current] =
            step->kind == FLOW_STREAM || (step->kind == FLOW_READ && step->dataset->path);
        flow_visit_inputs(f, step, note_user, s);
        if (step->view && s->is_outside[s->current]) {
            flow_remark(s->cutter->whole, step->at,
                        "the view %s uses rows from outside the database, so it is not kept",
                        step->view);
            step->view = NULL;
        }
        s->has_scratch |= engine_of(step) == &sqlite_language && !split_uses_table(step) &&
                          (step->plan || (step->dataset && !step->dataset->path));
    }
}

/* Kettle is given whole paths, so it must have only one. */
const struct language *split_native_reader(const struct dataset *d)
{
    return d->kind == DATASET_FILE && d->style && !trait(&d->traits, "name.1")
               ? engine_named(d->style)
               : NULL;
}

static bool is_read_by(const struct scheduler *s, const struct flow_step *read,
                       const struct language *engine)
{
    return read->kind == FLOW_READ && split_native_reader(read->dataset) == engine &&
           s->users[s->current] == engine;
}

/* NULL for the even slots. */
static const struct language *site_of(const struct scheduler *s, const struct flow_step *step)
{
    const struct language *engine = engine_of(step), *home = s->cutter->home;
    if (split_uses_table(step) || step->view)
        return home == &postgres_language ? home : s->has_scratch ? &xlm_language : NULL;
    bool is_stored = step->kind != FLOW_STREAM && step->dataset && step->dataset->path;
    return engine == &xlm_language || (is_stored && !is_read_by(s, step, engine)) ? NULL : engine;
}

/* Slots */

static size_t find_slot(struct cutter *c, const struct language *site, size_t floor)
{
    size_t i = floor + (floor % 2 != (site ? 1U : 0U));
    while (site && i < c->slot_count && (c->slots[i].engine != site || c->slots[i].box))
        i += 2;
    while (c->slot_count <= i + (site ? 1 : 0)) {
        const struct language *engine = c->slot_count % 2 ? NULL : &xlm_language;
        *APPEND(c->flow->binder, c->slots, c->slot_count) = (struct slot){.engine = engine};
    }
    if (site)
        c->slots[i].engine = site;
    return i;
}

static bool changes_store(const struct flow_step *s)
{
    return s->kind == FLOW_WRITE || s->kind == FLOW_DROP;
}

static bool follow_input(void *context, struct flow_step *input)
{
    struct scheduler *s = context;
    s->floor = MAX(s->floor, s->cutter->places[position_of(s, input)]);
    return true;
}

static bool may_see(const struct dataset *changed, const struct dataset *read)
{
    return dataset_disturbs(changed, read) || compose_reaches(changed, read);
}

static void follow_stores(struct scheduler *s, const struct flow_step *step)
{
    const struct cutter *c = s->cutter;
    bool is_checkpoint = trait_is(&step->traits, "connector", "checkpoint");
    for (size_t i = 0; i < s->current; i++) {
        const struct flow_step *other = c->flow->steps[i];
        if (step->kind == FLOW_READ && changes_store(other) &&
            may_see(other->dataset, step->dataset))
            s->floor = MAX(s->floor, c->places[i] + is_checkpoint);
        else if ((step->kind == FLOW_READ && other->kind == FLOW_STREAM) ||
                 (changes_store(step) && other->kind == FLOW_READ &&
                  may_see(step->dataset, other->dataset)))
            s->floor = MAX(s->floor, c->places[i]);
    }
}

static size_t place_step(struct scheduler *s, const struct flow_step *step)
{
    struct cutter *c = s->cutter;
    if (step->kind == FLOW_BLACK_BOX) {
        size_t slot = find_slot(c, step->part->language, c->slot_count);
        c->slots[slot].box = flow_black_box(c->whole, step->part);
        s->barrier = slot + 1;
        return slot;
    }
    bool is_effect = changes_store(step) || step->kind == FLOW_STREAM || step->view;
    s->floor = MAX(s->barrier, is_effect ? s->last_effect : 0);
    flow_visit_inputs(c->flow, step, follow_input, s);
    if (step->dataset)
        follow_stores(s, step);
    size_t slot = find_slot(c, site_of(s, step), s->floor);
    s->last_effect = is_effect ? slot : s->last_effect;
    return slot;
}

/* Crossings */

/* A table is read again where it is needed, and not carried there, if it is still the same. */
static bool can_repeat(const struct cutter *c, size_t read, size_t slot)
{
    const struct flow_step *s = c->flow->steps[read];
    size_t own = c->places[read];
    if (s->kind != FLOW_READ || s->dataset->path || own % 2 != slot % 2 ||
        c->slots[own].engine != c->slots[slot].engine)
        return false;
    for (size_t i = read + 1; i < c->flow->step_count; i++) {
        const struct flow_step *later = c->flow->steps[i];
        if (c->places[i] < slot &&
            (later->kind == FLOW_BLACK_BOX ||
             (changes_store(later) && dataset_disturbs(later->dataset, s->dataset))))
            return false;
    }
    return true;
}

static bool takes_csv(const struct slot *slot)
{
    return slot->engine == &xlm_language || slot->engine == &postgres_language;
}

static struct crossing new_crossing(struct cutter *c, const struct flow_step *source, size_t from,
                                    size_t to)
{
    struct binder *b = c->flow->binder;
    bool is_outward = !takes_csv(&c->slots[from]);
    const struct slot *far = &c->slots[is_outward ? from : to];
    const struct language *engine = takes_csv(far) ? &xlm_language : far->engine;
    const char *name =
        binder_format(b, "etl_%zu_%s", c->crossing_count + 1, split_word(c->flow, source->name));
    if (engine == &pig_language && strpbrk(c->work, ",:*?[]{}\\"))
        refuse(b, 0, "Pig would take %s for a pattern or a list; choose a folder with none of %s",
               c->work, ",:*?[]{}\\");
    struct border border = {
        .whole = c->flow,
        .source = source,
        .is_needed = binder_new(b, source->column_count + 1, sizeof(bool)),
        .engine = engine,
        .is_outward = is_outward,
        .name = name,
        .path = binder_format(b, "%s/%s%s", c->work, name, engine == &pig_language ? "" : ".csv")};
    return (struct crossing){border, from, to};
}

/* Brings the columns that `user` reads to a slot. */
static void bring(struct cutter *c, const struct flow_step *source, const struct flow_step *user,
                  size_t to)
{
    size_t from = c->places[split_position(&c->index, source)], i = 0;
    if (from % 2 && to % 2 && !(takes_csv(&c->slots[from]) && takes_csv(&c->slots[to]))) {
        from = to - 1;
        bring(c, source, user, from);
    }
    while (i < c->crossing_count &&
           (c->crossings[i].border.source != source || c->crossings[i].to != to))
        i++;
    if (i == c->crossing_count) {
        struct crossing made = new_crossing(c, source, from, to);
        *APPEND(c->flow->binder, c->crossings, c->crossing_count) = made;
    }
    border_note_needs(source, user, c->crossings[i].border.is_needed);
}

/* From here on, `is_outside` says that a step rests on rows from another slot. */
static bool connect_input(void *context, struct flow_step *input)
{
    struct scheduler *s = context;
    struct cutter *c = s->cutter;
    size_t position = position_of(s, input), slot = c->places[s->current];
    if (c->places[position] == slot) {
        s->is_outside[s->current] |= s->is_outside[position];
    } else if (can_repeat(c, position, slot)) {
        map_add(&c->slots[slot].repeated, ADDRESS_KEY(input), 1);
    } else {
        bring(c, input, c->flow->steps[s->current], slot);
        s->is_outside[s->current] = true;
    }
    return true;
}

void cutter_schedule(struct cutter *c)
{
    copy_flow(c);
    struct flow *f = c->flow;
    if (flow_failed(f))
        return;
    c->index = split_index(f);
    c->places = binder_new(f->binder, f->step_count + 1, sizeof *c->places);
    struct scheduler s = {.cutter = c};
    s.users = (const struct language **)binder_new(f->binder, f->step_count + 1, sizeof(void *));
    s.is_outside = binder_new(f->binder, f->step_count + 1, sizeof *s.is_outside);
    survey(&s);
    for (s.current = 0; s.current < f->step_count; s.current++)
        c->places[s.current] = place_step(&s, f->steps[s.current]);
    for (s.current = 0; s.current < f->step_count; s.current++) {
        const struct flow_step *step = f->steps[s.current];
        s.is_outside[s.current] = false;
        flow_visit_inputs(f, step, connect_input, &s);
        if (step->view && s.is_outside[s.current])
            refuse(f->binder, step->at,
                   "the view %s would be made in another piece than a query that it uses; make the "
                   "two one after the other",
                   step->view);
    }
}
