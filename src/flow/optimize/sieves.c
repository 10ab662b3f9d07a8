/* Which conditions may move, and how they are said in terms of other columns. */
#include "flow/optimize/optimizer.h"
#include "flow/phrase.h"

enum {
    LARGEST_SIEVE = 2000, /* parts of its expression */
    MOST_SIEVES = 100,    /* in one filter, since each is compared with each */
    LONGEST_TITLE = 200,
};

static bool cannot_overflow(void *context, struct expr *x)
{
    (void)context;
    return x->type != TYPE_INTEGER || !(terms_is_call(x, "+") || terms_is_call(x, "-") ||
                                        terms_is_call(x, "*") || terms_is_call(x, "abs"));
}

unsigned sieve_hazards(struct expr *x)
{
    return terms_hazards(x) | (terms_walk(x, cannot_overflow, NULL) ? 0 : HAZARD_FAILS);
}

unsigned sieve_hazards_in_plan(const struct plan *plan)
{
    return terms_hazards_in_plan(plan) |
           (terms_walk_plan(plan, cannot_overflow, NULL) ? 0 : HAZARD_FAILS);
}

static bool count_part(void *count, struct expr *x)
{
    (void)x;
    return ++*(size_t *)count <= LARGEST_SIEVE;
}

static bool is_sieve(struct expr *x)
{
    return terms_walk(x, count_part, &(size_t){0}) && !sieve_hazards(x) &&
           !terms_read_only(x, (struct column_list){0});
}

bool sieves_have(struct sieves all, const struct expr *x)
{
    for (size_t i = 0; i < all.count; i++)
        if (expr_equal(all.list[i].expr, x, false))
            return true;
    return false;
}

void sieves_add(struct binder *b, struct sieves *to, struct sieve s)
{
    for (size_t i = 0; i < MIN(to->count, MOST_SIEVES); i++)
        if (expr_equal(to->list[i].expr, s.expr, false)) {
            to->list[i].is_spare &= s.is_spare;
            return;
        }
    *APPEND(b, to->list, to->count) = s;
}

static const char *title_of(struct optimizer *o, const struct plan *plan, struct expr *x)
{
    struct plan filter = {
        .kind = PLAN_FILTER, .left = plan->left, .right = plan->right, .condition = x};
    struct buf text = {0};
    phrase_vertex(o->flow, NULL, &(struct vertex){.step = o->step, .plan = &filter}, &text);
    size_t size = MIN(text.size, LONGEST_TITLE);
    while (size < text.size && (text.data[size] & 0xc0) == 0x80)
        size--;
    const char *place = flow_place(o->flow, x->at ? x->at : plan->at);
    const char *end = strrchr(place, ':');
    const char *title = binder_format(
        o->binder, "the %.*s%s of %.*s", (int)size, text.data, size < text.size ? " ..." : "",
        (int)(end ? (size_t)(end - place) : strlen(o->step->name)), end ? place : o->step->name);
    buf_free(&text);
    return title;
}

/* A conjunct may be the guard of one that can fail, so such a condition stays whole, and what
 * moves are copies. */
struct expr *sieves_take(struct optimizer *o, struct sieves *to, const struct plan *plan)
{
    struct binder *b = o->binder;
    struct terms all = {0}, staying = {0};
    terms_split(b, &all, plan->condition);
    if (all.count == 0 || all.count + to->count > MOST_SIEVES)
        return plan->condition;
    bool stays_whole = sieve_hazards(plan->condition) & HAZARD_FAILS;
    for (size_t i = 0; i < all.count; i++) {
        struct expr *x = all.list[i];
        if (!is_sieve(x))
            terms_add(b, &staying, x);
        else
            sieves_add(b, to,
                       (struct sieve){.expr = stays_whole ? expr_copy(b, x, x->at) : x,
                                      .title = title_of(o, plan, x),
                                      .at = x->at,
                                      .home = o->step,
                                      .is_spare = stays_whole});
    }
    return stays_whole || staying.count == all.count ? plan->condition : terms_conjoin(b, staying);
}

/* Whether values of the type that are equal are the same in every way. */
static bool is_strict(enum type type)
{
    return type != TYPE_NUMERIC && type != TYPE_FLOAT && type != TYPE_INTERVAL && type != TYPE_JSON;
}

static bool compares(const struct expr *x)
{
    static const char *const names[] = {
        "=", "<>", "<", "<=", ">", ">=", "is null", "is not null", "is distinct from"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (terms_is_call(x, names[i]))
            return true;
    return x->kind == EXPR_CAST && x->type == TYPE_FLOAT;
}

static bool respects_equality(const struct expr *x, bool is_compared)
{
    if (x->kind == EXPR_COLUMN)
        return is_compared || is_strict(x->type);
    bool hands_on = compares(x) && (x->kind != EXPR_CAST || is_compared);
    for (size_t i = 0; i < x->count; i++)
        if (!respects_equality(x->args[i], hands_on))
            return false;
    return true;
}

struct restatement {
    struct binder *binder;
    const struct binding *bindings;
    size_t count, parts;
};

static bool restate(void *context, struct expr *x)
{
    struct restatement *r = context;
    if (x->kind != EXPR_COLUMN)
        return true;
    size_t i = 0;
    while (i < r->count && r->bindings[i].column != x->column)
        i++;
    if (i == r->count)
        return false;
    /* A cast between integers keeps the value, if it gives one at all. */
    struct expr *with = r->bindings[i].expr;
    while (with->kind == EXPR_CAST && with->type == TYPE_INTEGER &&
           with->args[0]->type == TYPE_INTEGER)
        with = with->args[0];
    struct declared_type old = x->column->declared, now = expr_declared(with);
    if (with->type != x->type || old.is_padded != now.is_padded ||
        (x->type == TYPE_FLOAT && old.width != now.width) ||
        !terms_walk(with, count_part, &r->parts) || sieve_hazards(with))
        return false;
    *x = *expr_copy(r->binder, with, x->at);
    return true;
}

struct expr *sieve_restate(struct binder *b, const struct expr *x, const struct binding *bindings,
                           size_t count, bool by_equality)
{
    if (by_equality && !respects_equality(x, false))
        return NULL;
    struct expr *copy = expr_copy(b, x, x->at);
    bool ok = terms_walk(copy, restate, &(struct restatement){b, bindings, count, 0});
    return ok && !binder_error(b) && is_sieve(copy) ? copy : NULL;
}

struct binding *sieve_pair(struct binder *b, struct column *const *from, struct column *const *to,
                           size_t count)
{
    struct binding *pairs = binder_new(b, count + 1, sizeof *pairs);
    for (size_t i = 0; i < count; i++)
        pairs[i] = (struct binding){from[i], expr_column(b, to[i], 0)};
    return pairs;
}

static void tell_move(struct optimizer *o, const struct sieve *s, const struct flow_step *in,
                      const struct flow_step *source)
{
    struct flow *f = o->flow;
    if (source)
        flow_tell(f, s->at, "%s moves to %s", s->title, dataset_title(f, source->dataset));
    else if (in != s->home)
        flow_tell(f, s->at, "%s moves into the step %s%s%s", s->title, in->name,
                  in->part ? " of " : "", in->part ? in->part->path : "");
    else if (s->passed)
        flow_tell(f, s->at, "%s moves before the %s", s->title, s->passed);
}

struct expr *sieves_settle(struct optimizer *o, struct sieves all, const struct flow_step *in,
                           const struct flow_step *source)
{
    struct terms terms = {0};
    for (const struct sieve *s = all.list; s < all.list + all.count; s++) {
        bool has_moved = s->has_moved || s->home != in;
        if (has_moved)
            tell_move(o, s, in, source);
        if (has_moved || !s->is_spare)
            terms_add(o->binder, &terms, s->expr);
    }
    return terms_conjoin(o->binder, terms);
}
