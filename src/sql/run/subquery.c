/* Subqueries in expressions. One that reads nothing of the row around it is surveyed once for a
 * statement. A correlated one runs for each row, unless its answer is remembered. */
#include "sql/run/machine.h"

#include "base/pack.h"

enum {
    CALLS_BEFORE_REMEMBERING = 16,
    LONGEST_REMEMBERED = 1024,
    ANSWER_WEIGHT = 96,
};

struct asking {
    struct sink sink;
    const struct expr *x;
    struct subquery *q;
    struct value operand, answer;
    struct arena *arena; /* the caller's */
    size_t rows;
    bool has_failed;
};

static struct value result_of(const struct machine *m, const struct subquery *q)
{
    return q->result ? m->e.row[q->result->column.number] : VALUE_NULL;
}

static bool is_quantified(const struct expr *x)
{
    return x->kind == EXPR_ANY || x->kind == EXPR_ALL;
}

static bool tests_membership(const struct expr *x)
{
    return is_quantified(x) && strcmp(x->function->name, x->kind == EXPR_ANY ? "=" : "<>") == 0;
}

static bool too_many_rows(struct machine *m)
{
    return error_set(&m->failure, "more than one row returned by a subquery used as an expression");
}

/* Takes one value into the answer of ANY or ALL. Gives whether that is still open. */
static bool weigh(struct machine *m, struct asking *a, struct value v)
{
    const struct function *f = a->x->function;
    struct value args[] = {a->operand, v}, holds = VALUE_NULL;
    if (value_is_null(args[0]) || value_is_null(v))
        holds = VALUE_NULL;
    else if (tests_membership(a->x))
        holds = value_of(TYPE_BOOLEAN, key_equals(m, args[0], v) == (a->x->kind == EXPR_ANY));
    else if (!function_prepare(&m->e.calling, f->takes, args, 2) ||
             !f->body(&m->e.calling, args, 2, &holds))
        a->has_failed = true;
    bool decides = !value_is_null(holds) && holds.integer == (a->x->kind == EXPR_ANY);
    if (decides || value_is_null(holds))
        a->answer = holds;
    return !decides && !a->has_failed;
}

static bool take_row(struct machine *m, struct sink *self)
{
    struct asking *a = (struct asking *)self;
    if (is_quantified(a->x))
        return weigh(m, a, result_of(m, a->q));
    if (a->x->kind == EXPR_EXISTS) {
        a->answer = value_of(TYPE_BOOLEAN, true);
        return false;
    }
    a->answer = value_keep(result_of(m, a->q), a->arena);
    a->has_failed = a->rows++ > 0;
    return !a->has_failed || too_many_rows(m);
}

static bool ask_rows(struct machine *m, struct asking *a)
{
    run_node(m, a->q->root, &a->sink);
    return !a->has_failed && !machine_has_halted(m);
}

static void hold(struct value *held, struct buf *bytes, struct value v)
{
    bytes->size = 0;
    buf_add(bytes, value_bytes(v));
    *held = v;
    if (v.size > 0)
        held->bytes = bytes->data;
}

/* Whether the two are in one order with all others of their types. */
static bool are_akin(struct value x, struct value y)
{
    return x.type == y.type ||
           (MIN(x.type, y.type) == TYPE_INTEGER && MAX(x.type, y.type) == TYPE_NUMERIC);
}

static void widen_extremes(struct machine *m, struct subquery *q, struct value v)
{
    int below = -1, above = 1;
    if (!value_is_null(q->least))
        q->is_mixed |= !are_akin(v, q->least) ||
                       !value_compare(v, q->least, m->e.calling.arena, &below, &m->failure) ||
                       !value_compare(v, q->greatest, m->e.calling.arena, &above, &m->failure);
    if (below < 0)
        hold(&q->least, &q->least_bytes, v);
    if (above > 0)
        hold(&q->greatest, &q->greatest_bytes, v);
}

static bool take_surveyed(struct machine *m, struct sink *self)
{
    const struct asking *a = (struct asking *)self;
    struct subquery *q = a->q;
    struct value v = result_of(m, q);
    q->rows++;
    q->has_null |= value_is_null(v);
    if (!tests_membership(a->x)) {
        if (!value_is_null(v))
            widen_extremes(m, q, v);
        return is_quantified(a->x) || (a->x->kind == EXPR_SCALAR && q->rows == 1);
    }
    if (!key_prepare(m, &v, a->x->args[0]->type))
        return true;
    return index_add(&q->members, &m->store, value_hash(v), (struct layout){&(size_t){0}, 1}, &v);
}

static bool survey(struct machine *m, const struct asking *a)
{
    struct asking surveying = {{take_surveyed}, .x = a->x, .q = a->q};
    return ask_rows(m, &surveying) && index_seal(&a->q->members, &m->store);
}

static void look_for_member(struct machine *m, struct asking *a)
{
    if (!key_prepare(m, &a->operand, a->q->result->column.type))
        return;
    struct search s = search_open(&a->q->members, &m->store);
    search_for(&s, value_hash(a->operand));
    const struct entry *e = search_next(&s);
    while (e && weigh(m, a, entry_value(e, 0)))
        e = search_next(&s);
    cursor_close(&s.cursor);
}

static bool is_comparison(const struct function *f)
{
    return f->name[strspn(f->name, "<=>")] == '\0';
}

/* From now on the subquery's rows are kept, since the next row may need them too. */
static bool ask_kept_rows(struct machine *m, struct asking *a)
{
    a->q->root->is_spooled = a->q->root->is.in[0] != NULL;
    return ask_rows(m, a);
}

/* A comparison holds for any or all of the values just if it does for those of their extremes. */
static bool ask_survey(struct machine *m, struct asking *a)
{
    const struct subquery *q = a->q;
    if (!is_quantified(a->x)) {
        a->answer = a->x->kind == EXPR_EXISTS ? value_of(TYPE_BOOLEAN, q->rows > 0) : q->least;
        return q->rows <= 1 || too_many_rows(m);
    }
    if (q->has_null || (q->rows > 0 && value_is_null(a->operand)))
        a->answer = VALUE_NULL;
    if (q->rows == 0 || value_is_null(a->operand))
        return true;
    if (tests_membership(a->x))
        look_for_member(m, a);
    else if (q->is_mixed || !is_comparison(a->x->function) ||
             (q->least.type == TYPE_TEXT && a->operand.type != TYPE_TEXT))
        return ask_kept_rows(m, a);
    else if (weigh(m, a, q->least))
        weigh(m, a, q->greatest);
    return !a->has_failed && !machine_has_halted(m);
}

static void add_to_question(struct buf *question, struct value v)
{
    pack_u32(question, (uint32_t)v.type << 16 | (uint16_t)v.scale);
    pack_slice(question, value_bytes(v));
    if (v.size == 0 && v.type != TYPE_TEXT)
        pack_u64(question, (uint64_t)v.integer);
}

static void remember(struct machine *m, struct subquery *q, struct value answer)
{
    if (q->question.size + answer.size > LONGEST_REMEMBERED)
        return;
    if (q->held > m->store.limit / 16 && m->store.used > m->store.limit) {
        map_free(&q->answers);
        store_charge(&m->store, &q->held, 0);
    }
    struct value *kept = map_add(&q->answers, buf_slice(&q->question), sizeof *kept + answer.size);
    *kept = answer;
    if (answer.size > 0)
        kept->bytes = memcpy(kept + 1, answer.bytes, answer.size);
    store_charge(&m->store, &q->held, q->held + ANSWER_WEIGHT + q->question.size + answer.size);
}

static bool ask_correlated(struct machine *m, struct asking *a)
{
    struct subquery *q = a->q;
    if (q->root->varies || q->calls++ < CALLS_BEFORE_REMEMBERING)
        return ask_rows(m, a);
    q->question.size = 0;
    add_to_question(&q->question, a->operand);
    for (size_t i = 0; i < q->root->outer.count; i++)
        add_to_question(&q->question, m->e.row[q->root->outer.slots[i]]);
    const struct value *known = map_find(&q->answers, buf_slice(&q->question));
    if (known)
        a->answer = value_keep(*known, a->arena);
    else if (ask_rows(m, a))
        remember(m, q, a->answer);
    else
        return false;
    return true;
}

bool subquery_evaluate(struct evaluator *e, const struct expr *x, struct value *result)
{
    struct machine *m = (struct machine *)e;
    struct subquery *q = term_of(x)->subquery;
    struct asking a = {{take_row}, x, q, .arena = e->calling.arena};
    if (x->kind != EXPR_SCALAR)
        a.answer = value_of(TYPE_BOOLEAN, x->kind == EXPR_ALL);
    if (machine_has_halted(m) || (is_quantified(x) && !compute(m, x->args[0], &a.operand)))
        return false;
    bool is_correlated = q->root->outer.count > 0;
    if (!q->is_open) {
        q->is_open = true;
        q->next_open = m->open_subqueries;
        m->open_subqueries = q;
        if (!is_correlated && !survey(m, &a))
            return false;
    }
    bool ok = (is_correlated ? ask_correlated : ask_survey)(m, &a);
    *result = a.answer;
    return ok;
}

void subquery_reset(struct subquery *q, struct store *store, size_t keep)
{
    q->is_open = q->has_null = q->is_mixed = false;
    q->rows = q->calls = 0;
    q->least = q->greatest = VALUE_NULL;
    buf_reset(&q->least_bytes, keep);
    buf_reset(&q->greatest_bytes, keep);
    buf_reset(&q->question, keep);
    index_reset(&q->members, store, keep);
    map_free(&q->answers);
    store_charge(store, &q->held, 0);
}
