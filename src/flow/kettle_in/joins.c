/* MergeJoin, JoinRows and StreamLookup. In all of them null matches null. */
#include "flow/kettle_in/steps.h"

#include <strings.h>

/* For the side of an outer join that may be missing. Its values must be columns. */
static void loosen(struct ktr_rows *rows)
{
    for (size_t i = 0; i < rows->fields.count; i++) {
        rows->fields.list[i].never_null = false;
        rows->fields.list[i].known = NULL;
    }
    for (size_t i = 0; i < rows->order.count; i++)
        rows->order.keys[i].field.never_null = false;
}

/* Each row of `rows` in its order, with those of `right` in theirs. */
static void join(struct ktr *r, struct ktr_rows *rows, enum join_kind kind, struct ktr_rows *right,
                 struct expr *condition)
{
    if (right->order.count > 0)
        ktr_break_ties(r, rows);
    bool has_ties = rows->order.has_ties || right->order.has_ties;
    if (kind == JOIN_RIGHT || kind == JOIN_FULL)
        loosen(rows);
    if (kind == JOIN_LEFT || kind == JOIN_FULL)
        loosen(right);
    rows->plan = plan_join(r->b, kind, rows->plan, right->plan, condition, r->at);
    for (size_t i = 0; i < right->fields.count; i++)
        ktr_add(r, &rows->fields, right->fields.list[i]);
    /* What the order of the left leaves open, that of the right does not decide. */
    if (rows->order.is_total)
        ktr_order_then(r, &rows->order, &right->order);
    rows->order.is_counted = false;
    rows->order.has_ties = has_ties;
}

static enum join_kind kind_of_join(struct ktr *r)
{
    static const char *const names[] = {[JOIN_INNER] = "INNER",
                                        [JOIN_LEFT] = "LEFT OUTER",
                                        [JOIN_RIGHT] = "RIGHT OUTER",
                                        [JOIN_FULL] = "FULL OUTER"};
    const char *name = ktr_text(r->xml, "join_type");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(names[i], name) == 0)
            return (enum join_kind)i;
    ktr_refuse(r, "has the join type '%s'; use INNER, LEFT OUTER, RIGHT OUTER or FULL OUTER", name);
    return JOIN_INNER;
}

/* The keys of one side, as the order that it must have. */
static struct ktr_order merge_keys(struct ktr *r, const struct ktr_rows *rows, const char *option,
                                   const struct ktr_hop *hop)
{
    struct ktr_order keys = {0}, distinct = {0};
    XML_EACH(x, xml_child(r->xml, option), "key") {
        struct ktr_key key = ktr_key_of(*ktr_find(r, rows, x->text), false);
        if (keys.count == MOST_KETTLE_FIELDS)
            ktr_refuse(r, "has more than %d keys", MOST_KETTLE_FIELDS);
        if (ktr_stopped(r))
            break;
        size_t place = distinct.count;
        ktr_add_key(r, &distinct, key);
        const struct ktr_key *sorted = place < rows->order.count ? &rows->order.keys[place] : NULL;
        if (sorted && ktr_same_key(&sorted->field, &key.field))
            key = (struct ktr_key){key.field, sorted->descending, sorted->nulls_first};
        else if (distinct.count > place && (sorted || !rows->order.is_total))
            ktr_remark(r,
                       "needs the rows of '%s' sorted by its keys; if they are not, Kettle misses "
                       "matches that are found here",
                       hop->from->name);
        *APPEND(r->b, keys.keys, keys.count) = key;
    }
    return keys;
}

/* The value of a key in the joined rows. */
static struct ktr_key merged_key(struct ktr *r, enum join_kind kind, struct ktr_key left,
                                 const struct ktr_field *right)
{
    if (kind == JOIN_RIGHT)
        left.field = *right;
    if (kind == JOIN_FULL) {
        left.field.value = KTR_SQL(r, "coalesce($1, $2)", left.field.value, right->value);
        left.field.never_null &= right->never_null;
        left.field.never_empty &= right->never_empty;
    }
    return left;
}

static const struct ktr_outlet *read_merge_join(struct ktr *r, struct ktr_rows *rows)
{
    const struct ktr_hop *first = ktr_hop_from(r, "step1"), *second = ktr_hop_from(r, "step2");
    enum join_kind kind = kind_of_join(r);
    if (first == second || r->node->input_count != 2)
        ktr_refuse(r, "needs two hops into it, one from each of its steps");
    if (!first || !second || ktr_stopped(r))
        return NULL;
    *rows = ktr_open(r, first->outlet);
    struct ktr_rows right = ktr_open(r, second->outlet);
    struct ktr_order ours = merge_keys(r, rows, "keys_1", first),
                     theirs = merge_keys(r, &right, "keys_2", second), order = {0};
    if (ours.count != theirs.count)
        ktr_refuse(r, "has %zu keys for one side and %zu for the other", ours.count, theirs.count);

    struct expr *condition = NULL;
    for (size_t i = 0; i < MIN(ours.count, theirs.count) && !ktr_stopped(r); i++) {
        struct ktr_field *x = &ours.keys[i].field, *y = &theirs.keys[i].field;
        if (ktr_kind(x->value->type) != ktr_kind(y->value->type))
            ktr_refuse(r, "joins the %s '%s' to the %s '%s'; give them one type",
                       ktr_type_name(x->value->type, &x->mask), x->name,
                       ktr_type_name(y->value->type, &y->mask), y->name);
        y->ignores_case = x->ignores_case;
        condition = ktr_connect(r, EXPR_AND, condition, ktr_equal(r, x, y));
        ktr_add_key(r, &order, merged_key(r, kind, ours.keys[i], y));
    }
    join(r, rows, kind, &right, condition);
    ktr_order_then(r, &order, &rows->order);
    rows->order = order;
    return NULL;
}

static const struct ktr_outlet *read_product(struct ktr *r, struct ktr_rows *rows)
{
    ktr_ignore(r->xml, "directory prefix cache_size");
    const struct ktr_hop *chief = *ktr_text(r->xml, "main") ? ktr_hop_from(r, "main") : NULL;
    for (size_t i = 0; i < r->node->input_count && !ktr_stopped(r); i++) {
        /* The main step changes places with the first. */
        const struct ktr_hop *hop = r->node->inputs[i];
        if (chief && (i == 0 || hop == chief))
            hop = i == 0 ? chief : r->node->inputs[0];
        if (!hop->outlet) {
            ktr_refuse(r, "gets no rows from '%s'", hop->from->name);
            break;
        }
        struct ktr_rows more = ktr_open(r, hop->outlet);
        if (i == 0)
            *rows = more;
        else
            join(r, rows, JOIN_INNER, &more, NULL);
    }
    const struct xml *condition = xml_child(xml_child(r->xml, "compare"), "condition");
    if (ktr_stopped(r) ||
        !(*ktr_text(condition, "leftvalue") || xml_child(condition, "conditions"))) {
        ktr_ignore(r->xml, "compare");
        return NULL;
    }
    ktr_ignore(condition, "operator");
    ktr_keep(r, rows, condition, true);
    return NULL;
}

/* What a field gets where nothing is found. A default that does not fit its type is null. */
static struct expr *default_of(struct ktr *r, const struct xml *x, enum type type)
{
    const char *text = ktr_text(x, "default");
    struct ktr_format format = ktr_format(r, x, &(struct ktr_format_names){.type = "type"});
    struct value v = VALUE_NULL;
    struct error err;
    if (format.type == TYPE_BOOLEAN)
        v = value_of(TYPE_BOOLEAN, ktr_is_among(text, "Y TRUE"));
    else if (format.type == TYPE_TIMESTAMP && *text)
        ktr_box(r, "its default date '%.40s' depends on the locale; set it with IfNull", text);
    else if (!mask_parse(&format.mask, slice_of(text), ktr_held_as(&format), binder_arena(r->b), &v,
                         &err))
        v = VALUE_NULL;
    if (value_is_null(v))
        return NULL;
    struct ktr_field given = ktr_field_of("default", expr_constant(r->b, v, r->at));
    return ktr_convert(r, &given, type);
}

static void add_looked_up(struct ktr *r, struct ktr_rows *rows, const struct ktr_rows *table,
                          struct expr *found, const struct xml *x)
{
    struct ktr_field field = *ktr_find(r, table, ktr_text(x, "name"));
    field.name = ktr_text_or(x, "rename", field.name);
    struct expr *otherwise = default_of(r, x, field.value->type);
    if (otherwise)
        field.value = KTR_SQL(
            r, field.never_null ? "coalesce($1, $2)" : "CASE WHEN $3 IS NULL THEN $2 ELSE $1 END",
            field.value, otherwise, found);
    field.never_null &= otherwise != NULL;
    field.known = NULL;
    ktr_add(r, &rows->fields, field);
}

static const struct ktr_outlet *read_lookup(struct ktr *r, struct ktr_rows *rows)
{
    ktr_ignore(r->xml, "input_sorted preserve_memory sorted_list integer_pair");
    const struct ktr_hop *source = ktr_hop_from(r, "from");
    const struct xml *lookup = xml_child(r->xml, "lookup");
    if (!xml_child(lookup, "key"))
        ktr_refuse(r, "has no keys to look up");
    if (!source || ktr_stopped(r))
        return NULL;
    *rows = ktr_input(r, source);
    struct ktr_rows table = ktr_open(r, source->outlet);
    struct ktr_fields keys = {0};
    struct expr *condition = NULL;
    XML_EACH(x, lookup, "key") {
        struct ktr_field ours = *ktr_find(r, rows, ktr_text(x, "name")),
                         theirs = *ktr_find(r, &table, ktr_text(x, "field"));
        if (theirs.value->type == TYPE_TEXT && ours.value->type != TYPE_TEXT)
            ktr_assign(&ours, ktr_plain_text(r, &ours));
        ktr_retype(r, &ours, theirs.value->type);
        ours.ignores_case = theirs.ignores_case = false;
        condition = ktr_connect(r, EXPR_AND, condition, ktr_equal(r, &ours, &theirs));
        ktr_add(r, &keys, theirs);
    }

    /* Of the rows with one key, the last counts. */
    struct ktr_order backwards = ktr_reversed(r, &table.order);
    struct expr *rank = ktr_rank(r, &table, &keys, &backwards);
    ktr_filter(r, &table, KTR_SQL(r, "$1 = 1", rank));
    rows->plan = plan_join(r->b, JOIN_LEFT, rows->plan, table.plan, condition, r->at);
    XML_EACH(x, lookup, "value")
        add_looked_up(r, rows, &table, rank, x);
    return NULL;
}

const struct ktr_step ktr_join_steps[] = {
    {"MergeJoin", read_merge_join, KTR_OWN_INPUT},
    {"JoinRows", read_product, KTR_OWN_INPUT},
    {"StreamLookup", read_lookup, KTR_OWN_INPUT},
    {0},
};
