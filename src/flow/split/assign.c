/* Gives each step an engine: the one that it is bound to, or was wished for, or is its file's. */
#include "flow/split/assign.h"

#include "flow/rewrite/rewrite.h"
#include "flow/rewrite/terms.h"
#include "flow/run/database.h"
#include "flow/split/border.h"
#include "flow/sql_in/traits.h"

struct map split_index(const struct flow *f)
{
    struct map index = {0};
    for (size_t i = 0; i < f->step_count; i++)
        *(size_t *)map_add(&index, ADDRESS_KEY(f->steps[i]), sizeof i) = i;
    return index;
}

size_t split_position(const struct map *index, const struct flow_step *s)
{
    return *(const size_t *)map_find(index, ADDRESS_KEY(s));
}

const struct language *split_home(const struct flow *f, const struct flow_db *db, bool lacks_server)
{
    if (db || lacks_server)
        return db && db->dialect == SQL_POSTGRES ? &postgres_language : &sqlite_language;
    for (size_t i = 0; i < f->part_count; i++)
        if (f->parts[i]->language == &sqlite_language)
            return &sqlite_language;
    return &postgres_language;
}

bool split_is_bound(const struct flow *f, const struct flow_step *s)
{
    if (!split_uses_table(s) || !s->plan)
        return split_uses_table(s);
    if (s->mode != WRITE_REPLACE || trait(&s->traits, TRAIT_EMPTIES))
        return false;
    for (struct flow_step *const *other = f->steps; *other != s; other++)
        if ((*other)->kind == FLOW_READ && dataset_same((*other)->dataset, s->dataset))
            return true;
    return false;
}

struct wish {
    const struct language *engine; /* or NULL */
    bool is_named;                 /* it is for this step, and not for all of a file */
    bool is_in_view;
};

struct assigner {
    struct flow *flow, *pruned;
    const struct assignment *assignment;
    const struct language *home;
    struct map index;
    struct wish *wishes;
    bool is_auto;
};

static bool names_part(const char *node, const struct part *part)
{
    const char *slash = part ? strrchr(part->path, '/') : NULL;
    return part && (strcmp(node, part->path) == 0 || (slash && strcmp(node, slash + 1) == 0));
}

static void take_wish(struct assigner *a, const char *text)
{
    struct flow *f = a->flow;
    const char *sign = strrchr(text, '=');
    const struct language *engine = sign ? engine_named(sign + 1) : NULL;
    if (!engine) {
        refuse(f->binder, 0, "--assign takes auto or NODE=" FLOW_ENGINES ", not '%s'", text);
        return;
    }
    const char *node = arena_copy(binder_arena(f->binder), slice_between(text, sign));
    const struct flow_step *named = flow_find(f, node);
    bool is_file = false;
    for (size_t i = 0; i < f->part_count; i++)
        is_file |= names_part(node, f->parts[i]);
    if (!named && !is_file)
        refuse(f->binder, 0,
               "--assign %s names no step and no file of the flow; `flow explain` lists the steps",
               node);
    for (size_t i = 0; i < f->step_count; i++)
        if (is_file ? names_part(node, f->steps[i]->part) && !a->wishes[i].is_named
                    : f->steps[i] == named)
            a->wishes[i] = (struct wish){.engine = engine, .is_named = !is_file};
}

static bool mark_in_view(void *context, struct flow_step *input)
{
    struct assigner *a = context;
    a->wishes[split_position(&a->index, input)].is_in_view = true;
    return true;
}

static void refuse_wish(struct flow *f, const struct flow_step *s, const struct language *engine,
                        const char *why)
{
    refuse(f->binder, s->at, "the step %s cannot run on %s: %s", s->name, engine_name(engine), why);
}

static const char *lack_of(struct assigner *a, const struct flow_step *s,
                           const struct language *engine)
{
    bool is_file_work = !s->plan && s->dataset && s->dataset->kind == DATASET_FILE;
    if (engine == &postgres_language && a->assignment->lacks_server && !is_file_work)
        return "there is no server; give --db with its URL";
    if (s->part && flow_black_box(a->flow, s->part))
        return engine_lacks(a->flow, engine, s, NULL);
    const struct flow_step *lean = flow_find(a->pruned, s->name);
    return lean ? engine_lacks(a->pruned, engine, lean, NULL) : NULL;
}

static bool needs_collation(struct assigner *a, const struct flow_step *s)
{
    return a->assignment->db && a->home == &postgres_language && engine_of(s) == a->home &&
           s->plan && terms_order_text_in_plan(s->plan) && !lack_of(a, s, a->home);
}

static struct choice settle_step(struct assigner *a, const struct flow_step *s, struct wish wish)
{
    struct flow *f = a->flow;
    bool is_kept = s->part && flow_black_box(f, s->part);
    bool is_viewed = (s->view || wish.is_in_view) && s->kind == FLOW_QUERY;
    if (!is_kept && (is_viewed || split_is_bound(f, s))) {
        const char *why =
            is_viewed ? "a view stays in its database" : "a table stays in its database";
        if (wish.is_named && wish.engine != a->home)
            refuse_wish(f, s, wish.engine, why);
        return (struct choice){.engine = a->home, .reason = why};
    }
    if (!wish.engine && trait(&s->traits, TRAIT_ENGINE))
        wish.engine = engine_of(s);
    const struct language *engine = wish.engine ? wish.engine : engine_of(s);
    if (!wish.engine && !is_kept && a->is_auto)
        return needs_collation(a, s)
                   ? (struct choice){.engine = a->home,
                                     .reason = "it orders text as its database does"}
                   : (struct choice){.engine = &xlm_language};
    const char *why = is_kept && !wish.engine ? NULL : lack_of(a, s, engine);
    if (why && wish.engine)
        refuse_wish(f, s, engine, why);
    if (why)
        return (struct choice){.engine = &xlm_language,
                               .reason = binder_format(f->binder, "it cannot run on %s: %s",
                                                       engine_name(engine), why)};
    return (struct choice){.engine = engine,
                           .reason = is_kept       ? "its file has a black box"
                                     : wish.engine ? "it is assigned so"
                                                   : "that is the engine of its file"};
}

static void record(struct assigner *a, struct flow_step *s, const struct choice *c)
{
    struct flow *f = a->flow;
    const char *size = "";
    if (a->is_auto && (s->plan || s->kind == FLOW_READ))
        size = binder_format(f->binder, "; about %.0f row%s%s%s", c->rows,
                             c->rows >= 0.5 && c->rows < 1.5 ? "" : "s", c->basis ? ", by " : "",
                             c->basis ? c->basis : "");
    trait_set(f, &s->traits, TRAIT_ENGINE, engine_name(c->engine));
    if (a->wishes[split_position(&a->index, s)].engine)
        trait_set(f, &s->traits, TRAIT_ENGINE_GIVEN, "yes");
    flow_tell(f, s->at, "%s runs on %s, since %s%s", s->name, engine_name(c->engine), c->reason,
              size);
}

/* A column that nothing uses must not keep a step from an engine. */
static struct flow *pruned_copy(struct flow *f)
{
    struct flow *copy = excerpt_new(f);
    for (size_t i = 0; i < f->step_count; i++)
        if (!f->steps[i]->part || !flow_black_box(f, f->steps[i]->part))
            excerpt_copy(copy, f->steps[i]);
    if (flow_verify(copy))
        flow_prune(copy);
    return copy;
}

bool flow_assign(struct flow *f, const struct assignment *assignment)
{
    struct assigner a = {.flow = f,
                         .pruned = pruned_copy(f),
                         .assignment = assignment,
                         .home = split_home(f, assignment->db, assignment->lacks_server),
                         .index = split_index(f),
                         .wishes = binder_new(f->binder, f->step_count + 1, sizeof *a.wishes)};
    for (size_t i = 0; i < assignment->wish_count && !flow_failed(f); i++) {
        if (strcmp(assignment->wishes[i], "auto") == 0)
            a.is_auto = true;
        else
            take_wish(&a, assignment->wishes[i]);
    }
    for (size_t i = f->step_count; i-- > 0 && !flow_failed(f);) {
        const struct flow_step *s = f->steps[i];
        if ((s->view || a.wishes[i].is_in_view) && !(s->part && flow_black_box(f, s->part)))
            flow_visit_inputs(f, s, mark_in_view, &a);
    }
    struct choice *choices = binder_new(f->binder, f->step_count + 1, sizeof *choices);
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++) {
        choices[i] = settle_step(&a, f->steps[i], a.wishes[i]);
        choices[i].lean = flow_find(a.pruned, f->steps[i]->name);
    }
    if (a.is_auto && !flow_failed(f)) {
        split_estimate(f, assignment->db, choices);
        split_choose(f, a.pruned, a.home, assignment->db && a.home == &postgres_language, choices);
    }
    for (size_t i = 0; i < f->step_count && !flow_failed(f); i++)
        record(&a, f->steps[i], &choices[i]);
    map_free(&a.index);
    excerpt_free(a.pruned);
    return !flow_failed(f);
}
