/* SQL's conditions, which may be unknown, as those of FilterRows, which are true or false.
 *
 * A condition is made for one truth: it holds where the expression is true, or where it is false.
 * So NOT only changes which is asked for, and each test makes sure of its own nulls. */
#include "flow/kettle_out/writer.h"

enum {
    LEFT = 1,
    RIGHT = 2
};

/* Kettle compares null as the least value, so not every side must be tested for it. */
static const struct comparison {
    const char *function, *opposite, *mirror;
    unsigned guards;
} comparisons[] = {
    {"=", "<>", "=", RIGHT},
    {"<>", "=", "<>", LEFT | RIGHT},
    {"<", ">=", ">", LEFT},
    {"<=", ">", ">=", LEFT},
    {">", "<=", "<", RIGHT},
    {">=", "<", "<=", RIGHT},
    {"IS NULL", "IS NOT NULL", NULL, 0},
    {"IS NOT NULL", "IS NULL", NULL, 0},
};

/* A test; or if it has no function, all or any of its parts. */
struct test {
    const char *function, *left, *right;
    const struct expr *constant;
    bool is_negated, is_any;
    struct test **parts;
    size_t count;
};

static const struct comparison *comparison_of(const char *function)
{
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (strcmp(function, comparisons[i].function) == 0)
            return &comparisons[i];
    return NULL;
}

static struct test *test_new(struct kout *w, struct test t)
{
    struct test *kept = binder_new(w->b, 1, sizeof *kept);
    *kept = t;
    return kept;
}

static struct test *always(struct kout *w, bool holds)
{
    return test_new(w, (struct test){.function = "TRUE", .is_negated = !holds});
}

static bool is_guard(const struct test *t)
{
    return t->function && strcmp(t->function, "IS NOT NULL") == 0;
}

static void add_part(struct kout *w, struct test *whole, struct test *part)
{
    if (!part->function && (part->is_any == whole->is_any || part->count == 1)) {
        for (size_t i = 0; i < part->count; i++)
            add_part(w, whole, part->parts[i]);
        return;
    }
    for (size_t i = 0; is_guard(part) && i < whole->count; i++)
        if (is_guard(whole->parts[i]) && strcmp(whole->parts[i]->left, part->left) == 0)
            return;
    *APPEND(w->b, whole->parts, whole->count) = part;
}

static bool is_known(const struct expr *x)
{
    return x && x->kind == EXPR_CONSTANT && !value_is_null(x->constant);
}

static void guard(struct kout *w, struct test *all, struct kout_field field)
{
    if (!field.is_filled)
        add_part(w, all, test_new(w, (struct test){.function = "IS NOT NULL", .left = field.name}));
}

/* If it `is_strict`, it never holds for a null. */
static struct test *compare(struct kout *w, struct kout_rows *rows, const char *function,
                            struct expr *const sides[2], bool is_strict, bool truth)
{
    const struct comparison *c = comparison_of(function);
    bool swaps = c && c->mirror && sides[1] && is_known(sides[0]);
    c = swaps ? comparison_of(c->mirror) : c;
    c = c && !truth ? comparison_of(c->opposite) : c;
    struct expr *other = sides[!swaps];
    struct kout_field left = kout_compute(w, rows, sides[swaps], NULL);

    struct test *all = test_new(w, (struct test){0});
    struct test t = {.function = c ? c->function : function,
                     .left = kout_use(w, left),
                     .constant = is_known(other) ? other : NULL,
                     .is_negated = !c && !truth};
    unsigned guards = !is_strict ? 0 : c ? c->guards : t.is_negated ? LEFT | RIGHT : RIGHT;
    if (guards & LEFT)
        guard(w, all, left);
    if (other && !t.constant) {
        struct kout_field right = kout_compute(w, rows, other, NULL);
        t.right = kout_use(w, right);
        if ((guards & RIGHT) && !(left.is_filled && strcmp(t.function, "=") == 0))
            guard(w, all, right);
    }
    add_part(w, all, test_new(w, t));
    return all;
}

static struct test *test_of(struct kout *w, struct kout_rows *rows, struct expr *x, bool truth);

static struct test *test_value(struct kout *w, struct kout_rows *rows, struct expr *x, bool truth)
{
    struct expr *wanted = expr_constant(w->b, value_of(TYPE_BOOLEAN, truth), x->at);
    return compare(w, rows, "=", (struct expr *[]){x, wanted}, true, true);
}

/* All that a filter needs is computed before it. What could fail is left to a CASE, so that it is
 * computed only if the arguments before it leave the question open. */
static struct expr *in_turn(struct kout *w, const struct expr *x, bool truth, bool is_any)
{
    struct expr *choice = expr_new(w->b, EXPR_CASE, TYPE_BOOLEAN, x->at);
    for (size_t i = 0; i < x->count; i++) {
        const char *sql =
            binder_format(w->b, "$1 IS %s%s", is_any ? "" : "NOT ", truth ? "TRUE" : "FALSE");
        expr_add(w->b, choice, expr_template(w->b, sql, &x->args[i], 1, NULL, x->at));
        expr_add(w->b, choice, expr_constant(w->b, value_of(TYPE_BOOLEAN, is_any), x->at));
    }
    expr_add(w->b, choice, expr_constant(w->b, value_of(TYPE_BOOLEAN, !is_any), x->at));
    return choice;
}

static struct test *test_junction(struct kout *w, struct kout_rows *rows, const struct expr *x,
                                  bool truth)
{
    struct test *whole = test_new(w, (struct test){.is_any = (x->kind == EXPR_OR) == truth});
    for (size_t i = 1; i < x->count; i++)
        if (kout_may_fail(x->args[i]))
            return test_value(w, rows, in_turn(w, x, truth, whole->is_any), true);
    for (size_t i = 0; i < x->count; i++)
        add_part(w, whole, test_of(w, rows, x->args[i], truth));
    return x->count > 0 ? whole : always(w, !whole->is_any);
}

static struct test *negated(struct kout *w, struct test *t)
{
    if (t->function) {
        t->is_negated = !t->is_negated;
        return t;
    }
    t->is_any = !t->is_any;
    for (size_t i = 0; i < t->count; i++)
        t->parts[i] = negated(w, t->parts[i]);
    return t;
}

static const char *template_of(struct kout *w, const struct expr *x)
{
    const struct dictionary_rule *rule = dictionary_find(w->flow->dictionary, "kettle", RULE_WRITE,
                                                         x->function->name, x->args, x->count);
    return rule ? rule->template : NULL;
}

static bool is_call_of(const struct expr *x, const char *name)
{
    return strcmp(x->function->name, name) == 0;
}

bool kout_is_predicate(struct kout *w, const struct expr *x)
{
    struct expr *pattern = NULL;
    if (x->kind != EXPR_CALL || x->type != TYPE_BOOLEAN)
        return x->kind == EXPR_AND || x->kind == EXPR_OR;
    return is_call_of(x, "not") || is_call_of(x, "is true") || is_call_of(x, "is false") ||
           kout_is_test(template_of(w, x)) || kout_like(w, x, &pattern);
}

static struct test *test_call(struct kout *w, struct kout_rows *rows, struct expr *x, bool truth)
{
    const char *name = x->function->name;
    if (is_call_of(x, "not"))
        return test_of(w, rows, x->args[0], !truth);
    if (is_call_of(x, "is true") || is_call_of(x, "is false")) {
        struct test *t = test_of(w, rows, x->args[0], is_call_of(x, "is true"));
        return truth ? t : negated(w, t);
    }
    bool is_strict = !x->function->sees_nulls;
    for (size_t i = 0; is_strict && i < x->count; i++)
        if (x->args[i]->kind == EXPR_CONSTANT && !is_known(x->args[i]))
            return always(w, false);

    struct expr *sides[2] = {x->count > 0 ? x->args[0] : NULL};
    const char *function = kout_like(w, x, &sides[1]);
    if (function)
        return compare(w, rows, function, sides, true, truth != (name[0] == '!'));
    if (!truth && is_call_of(x, "<>")) { /* so that any special rule for = is used */
        name = "=";
        truth = true;
    }
    struct kout_call call = kout_prepare(w, rows, name, x->args, x->count, x->at);
    if (!kout_is_test(call.template))
        return test_of(w, rows, kout_expand(w, rows, &call, expr_declared(x), NULL), truth);
    function = kout_expand_test(w, rows, &call, &sides[1]);
    sides[0] = call.args[0];
    return flow_failed(w->flow) ? always(w, false)
                                : compare(w, rows, function, sides, is_strict, truth);
}

static struct test *test_of(struct kout *w, struct kout_rows *rows, struct expr *x, bool truth)
{
    if (x->kind == EXPR_CONSTANT || !binder_descend(w->b))
        return always(w, is_known(x) && x->constant.integer == truth);
    struct test *t = x->kind == EXPR_AND || x->kind == EXPR_OR ? test_junction(w, rows, x, truth)
                     : x->kind == EXPR_CALL                    ? test_call(w, rows, x, truth)
                                                               : test_value(w, rows, x, truth);
    binder_ascend(w->b);
    return t;
}

/* Whatever its mask, the date of a condition is read in this one form. */
static void put_constant(struct kout *w, struct xml_writer *xml, const struct expr *x)
{
    const char *text = kout_text(w, x->constant);
    const char *mask = kettle_plain_mask(w->flow, declared_plain(x->constant.type));
    if (x->type == TYPE_DATE) {
        mask = "yyyy/MM/dd HH:mm:ss.SSS";
        text = binder_format(w->b, "%.4s/%.2s/%.2s 00:00:00.000", text, text + 5, text + 8);
    }
    KOUT_GROUP(xml, "value", "name", "constant", "type",
               kettle_type(w->flow, expr_declared(x), x->at), "text", text, "length", "-1",
               "precision", "-1", "isnull", "N", "mask", mask);
}

static void put_test(struct kout *w, struct xml_writer *xml, const struct test *t,
                     const char *joiner)
{
    while (t->count == 1)
        t = t->parts[0];
    xml_open(xml, "condition", NULL);
    xml_put(xml, "negated", KOUT_FLAG(t->is_negated));
    if (joiner)
        xml_put(xml, "operator", joiner);
    if (t->function) {
        KOUT_PUT(xml, "leftvalue", t->left, "function", t->function, "rightvalue", t->right);
        if (t->constant)
            put_constant(w, xml, t->constant);
    } else {
        xml_open(xml, "conditions", NULL);
        for (size_t i = 0; i < t->count; i++)
            put_test(w, xml, t->parts[i], i == 0 ? NULL : t->is_any ? "OR" : "AND");
        xml_close(xml, "conditions");
    }
    xml_close(xml, "condition");
}

void kout_filter(struct kout *w, struct kout_rows *rows, struct expr *x, bool truth)
{
    const struct test *t = test_of(w, rows, x, truth), *first = t;
    while (first->count > 0)
        first = first->parts[first->count - 1];
    const char *name = first->left ? binder_format(w->b, "Filter on %s", first->left) : "Filter";
    struct xml_writer *xml = kout_then(w, rows, kout_operator(w, "filter"), name);
    rows->counter = NULL;
    xml_open(xml, "compare", NULL);
    if (!flow_failed(w->flow))
        put_test(w, xml, t, NULL);
    xml_close(xml, "compare");
}
