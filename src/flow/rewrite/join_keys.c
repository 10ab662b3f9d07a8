/* Joins on columns that are equal, for conditions that are more than that. */
#include "flow/rewrite/passes.h"

/* Any value of a type, to stand for NULL beside a key that tells the two apart. */
static struct expr *stand_in(struct binder *b, const struct expr *x)
{
    static const char *const texts[] = {
        [TYPE_ANY] = "",
        [TYPE_BOOLEAN] = "false",
        [TYPE_INTEGER] = "0",
        [TYPE_NUMERIC] = "0",
        [TYPE_FLOAT] = "0",
        [TYPE_TEXT] = "-",
        [TYPE_DATE] = "2000-01-01",
        [TYPE_TIME] = "00:00",
        [TYPE_TIMESTAMP] = "2000-01-01",
        [TYPE_TIMESTAMPTZ] = "2000-01-01",
        [TYPE_INTERVAL] = "0",
        [TYPE_JSON] = "0",
    };
    struct declared_type type = expr_declared(x);
    type.precision = -1;
    type.scale = 0;
    return expr_cast(b, expr_text(b, texts[x->type], x->at), type, x->at);
}

static void add_key(struct binder *b, struct terms *keys, struct expr *x, bool matches_nulls)
{
    if (matches_nulls) {
        terms_add(b, keys,
                  expr_template(b, "CASE WHEN $1 IS NULL THEN 1 ELSE 0 END", &x, 1, NULL, x->at));
        x = expr_form(b, EXPR_COALESCE, EXPRS(x, stand_in(b, x)), x->at);
    }
    terms_add(b, keys, x);
}

static void give_one_type(struct binder *b, struct expr *sides[2])
{
    struct declared_type types[2] = {expr_declared(sides[0]), expr_declared(sides[1])};
    if (types[0].type == types[1].type && types[0].width == types[1].width)
        return;
    struct declared_type common = declared_plain(MAX(types[0].type, types[1].type));
    if (types[0].type == types[1].type)
        common.width = MAX(types[0].width, types[1].width);
    for (size_t i = 0; i < 2; i++)
        if (types[i].type != common.type || types[i].width != common.width)
            sides[i] = expr_cast(b, sides[i], common, sides[i]->at);
}

struct plan *lower_keyed_join(struct rewriter *r, const struct plan *join, struct terms equalities,
                              const struct terms sieves[2])
{
    struct binder *b = r->binder;
    struct plan *inputs[2] = {join->left, join->right};
    /* A sieve works by making a key NULL. */
    bool has_null_keys =
        (r->lacks & HAS_NULL_KEYS) && (!sieves || sieves[0].count + sieves[1].count == 0);
    bool *is_null_key = binder_new(b, 2 * equalities.count + 1, sizeof *is_null_key);
    struct terms keys[2] = {0}, same = {0};
    for (size_t i = 0; i < equalities.count; i++) {
        struct expr *sides[2];
        bool matches_nulls = false;
        terms_is_equality(equalities.list[i], sides, &matches_nulls);
        size_t left = terms_read(sides[0], column_list_of(inputs[0])) ? 0 : 1;
        give_one_type(b, sides);
        is_null_key[keys[0].count] = matches_nulls && has_null_keys;
        matches_nulls &= !has_null_keys;
        add_key(b, &keys[0], sides[left], matches_nulls);
        add_key(b, &keys[1], sides[1 - left], matches_nulls);
    }
    for (size_t side = 0; side < 2; side++) {
        if (keys[side].count == 0 && join->join != JOIN_INNER)
            terms_add(b, &keys[side], expr_integer(b, 1, join->at));
        struct expr *sieve = sieves ? terms_conjoin(b, sieves[side]) : NULL;
        struct hoist hoist = {b, &inputs[side], NULL};
        for (size_t i = 0; i < keys[side].count; i++) {
            struct expr **key = &keys[side].list[i];
            if (sieve && (i == 0 || terms_hazards(*key)))
                *key = terms_when(b, expr_copy(b, sieve, sieve->at), *key);
            reshape_hoist(&hoist, *key);
        }
    }
    for (size_t i = 0; i < keys[0].count; i++)
        terms_add(b, &same, terms_equal(b, keys[0].list[i], keys[1].list[i], is_null_key[i]));
    return plan_join(b, join->join, inputs[0], inputs[1], terms_conjoin(b, same), join->at);
}

static struct column *number_rows(struct rewriter *r, struct plan **rows)
{
    struct column *number =
        reshape_number(r->binder, rows, (struct column_list){0}, (struct row_order){0});
    *rows = reshape_share(r, *rows, "numbered");
    return number;
}

static struct expr *same_row(struct binder *b, struct plan *pairs, struct column *number,
                             bool is_on_left)
{
    struct expr *own = expr_column(b, number, pairs->at);
    struct column *c = plan_bind(b, pairs, "matched_row", expr_column(b, number, pairs->at));
    struct expr *paired = expr_column(b, c, pairs->at);
    return terms_equal(b, is_on_left ? own : paired, is_on_left ? paired : own, false);
}

struct plan *lower_outer_join(struct rewriter *r, struct plan *join, reshaper *change)
{
    struct binder *b = r->binder;
    size_t at = join->at;
    struct plan *kept = join->join == JOIN_RIGHT ? join->right : join->left;
    struct plan *other = join->join == JOIN_RIGHT ? join->left : join->right;
    bool is_full = join->join == JOIN_FULL;
    struct column *number = number_rows(r, &kept);
    struct column *other_number = is_full ? number_rows(r, &other) : NULL;
    struct column_list shown = is_full ? (struct column_list){0} : column_list_of(other);

    struct plan *pairs = plan_join(b, JOIN_INNER, reshape_rescan(b, kept),
                                   is_full ? reshape_rescan(b, other) : other, join->condition, at);
    pairs = reshape_over(b, PLAN_PROJECT, change(r, pairs), shown);
    struct expr *same = same_row(b, pairs, number, true);
    struct expr *same_other = is_full ? same_row(b, pairs, other_number, false) : NULL;
    struct plan *rows = plan_join(b, JOIN_LEFT, kept, pairs, same, at);
    return is_full ? plan_join(b, JOIN_FULL, rows, other, same_other, at) : rows;
}
