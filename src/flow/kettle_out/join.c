/* Joins: a MergeJoin on sorted rows, or a JoinRows if there is no condition. */
#include "flow/kettle_out/writer.h"

enum {
    MOST_IDLE_FIELDS = 4 /* more than this are worth a step to drop them */
};

struct side {
    struct kout_rows rows;
    const struct plan *plan;
    struct expr **keys;
    size_t key_count;
    bool *matches_null; /* for each key of the condition */
    bool is_kept;       /* even where it has no match */
};

static bool clashes(const struct kout_rows *rows, const struct kout_rows *other)
{
    for (size_t i = 0; i < rows->count; i++)
        if (kout_find(other, rows->fields[i].name))
            return true;
    return false;
}

/* Leaves the fields of the side's columns, under names that `other` lacks. */
static void narrow(struct kout *w, struct side *s, const struct kout_rows *other)
{
    struct column *const *columns = s->plan->columns;
    size_t count = s->plan->column_count;
    if (!clashes(&s->rows, other) && s->rows.count <= count + MOST_IDLE_FIELDS)
        return;
    struct kout_rows taken = kout_copy(w, other), picks = {0};
    const char **names = binder_new(w->b, count + 1, sizeof *names);
    size_t *places = binder_new(w->b, count + 1, sizeof *places);
    for (size_t i = 0; i < count; i++) {
        struct kout_field field = kout_field_of(w, &s->rows, columns[i]);
        const struct kout_field *twin = kout_find(&picks, field.name);
        places[i] = twin ? (size_t)(twin - picks.fields) : picks.count;
        if (twin)
            continue;
        names[picks.count] = kout_add(w, &taken, field.name, field.type)->name;
        *APPEND(w->b, picks.fields, picks.count) = field;
    }
    kout_select(w, &s->rows, picks.fields, names, picks.count);
    for (size_t i = 0; i < count; i++)
        kout_bind(w, columns[i], names[places[i]]);
}

static struct kout_rows side_by_side(struct kout *w, const struct kout_rows *left,
                                     const struct kout_rows *right, struct kout_node *node)
{
    struct kout_rows both = {.node = node};
    for (size_t i = 0; i < left->count + right->count; i++)
        *APPEND(w->b, both.fields, both.count) =
            i < left->count ? left->fields[i] : right->fields[i - left->count];
    return both;
}

struct kout_rows kout_product(struct kout *w, const struct kout_rows *left,
                              const struct kout_rows *right)
{
    struct kout_node *node = kout_node(w, kout_operator(w, "product"), "Pair all rows");
    kout_link(w, left, node, "main");
    kout_link(w, right, node, NULL);
    KOUT_PUT(&node->xml, "directory", "%%java.io.tmpdir%%", "prefix", "pairs", "cache_size",
             "100000");
    xml_open(&node->xml, "compare", NULL);
    KOUT_GROUP(&node->xml, "condition", "negated", "N", "leftvalue", NULL, "function", "=",
               "rightvalue", NULL);
    xml_close(&node->xml, "compare");
    return side_by_side(w, left, right, node);
}

static void list_keys(struct kout *w, struct side sides[2], struct expr *x)
{
    if (x->kind == EXPR_AND) {
        for (size_t i = 0; i < x->count; i++)
            list_keys(w, sides, x->args[i]);
        return;
    }
    bool matches_null = x->kind == EXPR_CALL && strcmp(x->function->name, "not") == 0;
    x = matches_null ? x->args[0] : x;
    if (x->kind != EXPR_CALL ||
        strcmp(x->function->name, matches_null ? "is distinct from" : "=") != 0) {
        refuse(w->b, x->at, "Kettle joins on equal fields only");
        return;
    }
    for (size_t k = 0; k < 2; k++) {
        size_t count = sides[k].key_count;
        *APPEND(w->b, sides[k].matches_null, count) = matches_null;
        *APPEND(w->b, sides[k].keys, sides[k].key_count) = x->args[k];
    }
}

/* That no key is null, for those that must not match as nulls, and could; NULL if there are none.
 */
static struct expr *has_keys(struct kout *w, struct side sides[2], size_t k)
{
    struct expr *all = NULL;
    for (size_t i = 0; i < sides[k].key_count; i++)
        if (!sides[k].matches_null[i] &&
            !kout_compute(w, &sides[0].rows, sides[0].keys[i], NULL).is_filled &&
            !kout_compute(w, &sides[1].rows, sides[1].keys[i], NULL).is_filled)
            all =
                expr_and(w->b, all,
                         expr_template(w->b, "$1 IS NOT NULL", &sides[k].keys[i], 1, NULL, w->at));
    return all;
}

/* Kettle matches null with null. So one side loses its rows with a null key; or if both must keep
 * them, a further key tells them apart. */
static void part_nulls(struct kout *w, struct side sides[2])
{
    size_t k = sides[1].is_kept ? 0 : 1;
    struct expr *whole = has_keys(w, sides, k);
    if (whole && !sides[k].is_kept) {
        kout_filter(w, &sides[k].rows, whole, true);
    } else if (whole) {
        struct expr *marks[] = {
            expr_template(w->b, "CASE WHEN $1 THEN 0 ELSE 1 END", &whole, 1, NULL, w->at),
            expr_integer(w->b, 0, w->at)};
        for (k = 0; k < 2; k++)
            *APPEND(w->b, sides[k].keys, sides[k].key_count) = marks[k];
    }
}

/* The step wants keys of one type, and a time may be a Date or a Timestamp. */
static void match_kinds(struct kout *w, struct side sides[2])
{
    for (size_t i = 0; i < sides[0].key_count; i++) {
        struct kout_field keys[2];
        for (size_t k = 0; k < 2; k++)
            keys[k] = kout_compute(w, &sides[k].rows, sides[k].keys[i], NULL);
        for (size_t k = 0; k < 2 && strcmp(keys[0].kind, keys[1].kind) != 0; k++) {
            keys[k] = kout_duplicate(w, &sides[k].rows, keys[k], NULL);
            sides[k].keys[i] = kout_expr_of(w, keys[k]);
        }
    }
}

/* Each side has a sort of its own, which takes all of its rows whatever the join is waiting for. So
 * two sides that come from one step cannot hold each other up. */
static struct kout_key *sort_side(struct kout *w, struct side *s, const struct kout_rows *other)
{
    struct kout_key *keys = binder_new(w->b, s->key_count + 1, sizeof *keys);
    for (size_t i = 0; i < s->key_count; i++) {
        const char *wish = s->keys[i]->kind == EXPR_COLUMN ? NULL : kout_fresh(w, other, NULL);
        keys[i] = (struct kout_key){kout_compute(w, &s->rows, s->keys[i], wish).name, false, true};
    }
    kout_sort(w, &s->rows, keys, s->key_count, true);
    return keys;
}

static struct kout_rows merge_join(struct kout *w, struct side sides[2], enum join_kind kind)
{
    static const char *const kinds[] = {"INNER", "LEFT OUTER", "RIGHT OUTER", "FULL OUTER"};
    static const char *const elements[2][2] = {{"step1", "keys_1"}, {"step2", "keys_2"}};
    match_kinds(w, sides);
    part_nulls(w, sides);
    const struct kout_key *keys[] = {sort_side(w, &sides[0], &sides[1].rows),
                                     sort_side(w, &sides[1], &sides[0].rows)};
    struct kout_node *node =
        kout_node(w, kout_operator(w, "join"), binder_format(w->b, "Join on %s", keys[0]->name));
    xml_put(&node->xml, "join_type", kinds[kind]);
    for (size_t k = 0; k < 2; k++) {
        kout_link(w, &sides[k].rows, node, elements[k][0]);
        xml_open(&node->xml, elements[k][1], NULL);
        for (size_t i = 0; i < sides[k].key_count; i++)
            xml_put(&node->xml, "key", keys[k][i].name);
        xml_close(&node->xml, elements[k][1]);
        for (size_t i = 0; sides[!k].is_kept && i < sides[k].rows.count; i++)
            sides[k].rows.fields[i].is_filled = false;
    }
    return side_by_side(w, &sides[0].rows, &sides[1].rows, node);
}

struct kout_rows kout_join(struct kout *w, const struct plan *join, struct kout_rows left,
                           struct kout_rows right)
{
    struct side sides[] = {
        {left, join->left, .is_kept = join->join == JOIN_LEFT || join->join == JOIN_FULL},
        {right, join->right, .is_kept = join->join == JOIN_RIGHT || join->join == JOIN_FULL},
    };
    narrow(w, &sides[0], &(struct kout_rows){0});
    narrow(w, &sides[1], &sides[0].rows);
    if (!join->condition && join->join == JOIN_INNER)
        return kout_product(w, &sides[0].rows, &sides[1].rows);
    if (join->condition)
        list_keys(w, sides, join->condition);
    if (sides[0].key_count == 0)
        refuse(w->b, join->at, "Kettle has no outer join without keys");
    return flow_failed(w->flow) ? left : merge_join(w, sides, join->join);
}
