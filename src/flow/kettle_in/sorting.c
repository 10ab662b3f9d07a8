/* Steps that put rows in an order, and those that drop repeated ones. */
#include "flow/kettle_in/steps.h"

enum {
    MOST_TIE_BREAKERS = 32
};

/* Marks the listed fields, so that later steps compare them in the same way, and gives them. */
static struct ktr_fields mark_case(struct ktr *r, struct ktr_rows *rows, const char *option,
                                   const char *ignoring)
{
    const struct xml *list = xml_child(r->xml, "fields");
    XML_EACH(x, list, "field")
        ktr_find(r, rows, ktr_text(x, "name"))->ignores_case =
            ktr_is_among(ktr_text(x, option), ignoring);
    return ktr_find_all(r, rows, list);
}

static bool has_key_at(const struct ktr_order *order, size_t place, const struct ktr_key *key)
{
    return place < order->count && order->keys[place].descending == key->descending &&
           ktr_same_key(&order->keys[place].field, &key->field);
}

/* The sort is stable, so the order that the rows had breaks its ties. */
static void sort(struct ktr *r, struct ktr_rows *rows, const struct ktr_fields *keys)
{
    struct ktr_order order = {0};
    const struct xml *x = xml_child(xml_child(r->xml, "fields"), "field");
    for (size_t i = 0; i < keys->count; i++, x = xml_again(x)) {
        ktr_forbid(r, x, "collator_enabled");
        ktr_ignore(x, "collator_strength");
        struct ktr_key key = ktr_key_of(keys->list[i], !ktr_flag(x, "ascending"));
        if (ktr_flag(x, "presorted") && !has_key_at(&rows->order, order.count, &key))
            ktr_remark(r,
                       "takes its rows to be sorted by '%s' already; if they are not, they are "
                       "sorted by it here, and not in Kettle",
                       key.field.name);
        ktr_add_key(r, &order, key);
    }
    if (rows->order.count > MOST_TIE_BREAKERS)
        ktr_count_rows(r, rows);
    struct ktr_order before = ktr_order_within(rows, &(struct ktr_groups){0});
    ktr_order_then(r, &order, &before);
    rows->order = order;
}

/* Whether rows that are equal in the keys are alike in every field. */
static bool are_all_keys(const struct ktr_rows *rows, const struct ktr_fields *keys)
{
    for (size_t i = 0; i < rows->fields.count; i++) {
        const struct ktr_field *field = &rows->fields.list[i], *key = ktr_named(keys, field->name);
        if (!key || (key->ignores_case && key->value->type == TYPE_TEXT))
            return false;
    }
    return rows->fields.count > 0;
}

static void keep_distinct(struct ktr *r, struct ktr_rows *rows, const struct ktr_groups *groups,
                          const char *counter)
{
    struct ktr_rows out = ktr_aggregate(r, rows, groups);
    struct ktr_fields keys = out.fields;
    out.fields = (struct ktr_fields){0};
    for (size_t i = 0; i < rows->fields.count; i++)
        ktr_add(r, &out.fields, *ktr_named(&keys, rows->fields.list[i].name));
    if (counter)
        ktr_add_counter(r, &out, counter,
                        expr_template(r->b, "count(*)", NULL, 0, out.plan, r->at));
    *rows = out;
}

/* What a step says of each row that it rejects. */
struct rejection {
    const char *description, *fields, *code;
};

static void add_error_field(struct ktr *r, struct ktr_rows *rows, const char *option,
                            const char *text, enum type type)
{
    const char *name = ktr_expanded(r, r->node->errors, option);
    if (*name)
        ktr_add(r, &rows->fields,
                ktr_field_of(name, ktr_constant(r, text, &(struct ktr_format){.type = type})));
}

/* Publishes the rows with their ranks, sends all but the first of each group along the hop for
 * errors, and leaves `rows` with all of them again. Gives the rank there. */
static struct expr *reject(struct ktr *r, struct ktr_rows *rows, struct expr *rank, bool has_count,
                           const struct rejection *why)
{
    ktr_forbid(r, r->node->errors, "max_errors max_pct_errors");
    ktr_add(r, &rows->fields, ktr_field_of("occurrence", rank));
    const struct ktr_outlet *ranked = ktr_publish_part(r, "ranked", rows);
    if (ktr_stopped(r))
        return rank;
    struct ktr_rows repeated = ktr_open(r, ranked);
    ktr_filter(r, &repeated,
               KTR_SQL(r, "$1 > 1", repeated.fields.list[--repeated.fields.count].value));
    repeated.fields.count -= has_count;
    add_error_field(r, &repeated, "nr_valuename", "1", TYPE_INTEGER);
    add_error_field(r, &repeated, "descriptions_valuename", why->description, TYPE_TEXT);
    add_error_field(r, &repeated, "fields_valuename", why->fields, TYPE_TEXT);
    add_error_field(r, &repeated, "codes_valuename", why->code, TYPE_TEXT);
    for (size_t i = 0; i < r->node->output_count; i++)
        if (r->node->outputs[i]->carries_errors)
            r->node->outputs[i]->outlet = ktr_publish_part(r, "repeated", &repeated);
    *rows = ktr_open(r, ranked);
    return rows->fields.list[--rows->fields.count].value;
}

/* `counter` names a field for the size of each group; it and `why` may be NULL. */
static void keep_first(struct ktr *r, struct ktr_rows *rows, const struct ktr_groups *groups,
                       const char *counter, const struct rejection *why)
{
    if (!why && are_all_keys(rows, &groups->keys)) {
        keep_distinct(r, rows, groups, counter);
        return;
    }
    struct ktr_order within = ktr_order_within(rows, groups);
    struct expr *rank = ktr_rank(r, rows, &groups->keys, &within);
    if (counter)
        ktr_add_counter(r, rows, counter, ktr_count_over(r, rows, &groups->keys, NULL));
    if (why)
        rank = reject(r, rows, rank, counter != NULL, why);
    ktr_filter(r, rows, KTR_SQL(r, "$1 = 1", rank));
    if (groups->sorted > 0)
        rows->order = (struct ktr_order){rows->order.keys, groups->sorted, .is_total = true};
}

static const struct ktr_outlet *read_sort(struct ktr *r, struct ktr_rows *rows)
{
    ktr_ignore(r->xml, "directory prefix sort_size free_memory compress compress_variable");
    struct ktr_fields keys = mark_case(r, rows, "case_sensitive", "N");
    sort(r, rows, &keys);
    if (ktr_flag(r->xml, "unique_rows") && !ktr_stopped(r)) {
        struct ktr_groups groups = ktr_runs(r, rows, keys);
        keep_first(r, rows, &groups, NULL, NULL);
    }
    return NULL;
}

static const struct ktr_outlet *read_sorted_merge(struct ktr *r, struct ktr_rows *rows)
{
    struct ktr_fields keys = ktr_find_all(r, rows, xml_child(r->xml, "fields"));
    sort(r, rows, &keys);
    return NULL;
}

static const struct rejection *rejection_of(struct ktr *r, const struct ktr_fields *listed,
                                            const char *code)
{
    ktr_ignore(r->xml, "error_description");
    bool rejects = ktr_flag(r->xml, "reject_duplicate_row");
    if (r->node->errors && !rejects)
        ktr_box(r, "it has a hop for errors and rejects no rows; remove the hop");
    if (!r->node->errors)
        return NULL;
    struct buf names = {0};
    for (size_t i = 0; i < listed->count; i++)
        buf_format(&names, "%s%s", i > 0 ? "," : "", listed->list[i].name);
    struct rejection *why = binder_new(r->b, 1, sizeof *why);
    *why = (struct rejection){ktr_expanded(r, r->xml, "error_description"),
                              arena_copy(binder_arena(r->b), buf_slice(&names)), code};
    buf_free(&names);
    return why;
}

static const struct ktr_outlet *read_unique(struct ktr *r, struct ktr_rows *rows)
{
    struct ktr_fields keys = mark_case(r, rows, "case_insensitive", "Y");
    const char *counter = ktr_text(r->xml, "count_field");
    const struct rejection *why = rejection_of(r, &keys, "UNR001");
    if (ktr_stopped(r))
        return NULL;
    struct ktr_groups groups = ktr_runs(r, rows, keys.count > 0 ? keys : rows->fields);
    keep_first(r, rows, &groups, ktr_flag(r->xml, "count_rows") ? counter : NULL, why);
    return NULL;
}

static const struct ktr_outlet *read_unique_by_hash(struct ktr *r, struct ktr_rows *rows)
{
    ktr_ignore(r->xml, "store_values");
    struct ktr_fields listed = ktr_find_all(r, rows, xml_child(r->xml, "fields"));
    const struct rejection *why = rejection_of(r, &listed, "UNRH001");
    struct ktr_groups groups = ktr_hashed(r, listed.count > 0 ? listed : rows->fields);
    if (rows->order.count > 0 && are_all_keys(rows, &groups.keys))
        groups.position = ktr_count_rows(r, rows);
    if (!ktr_stopped(r))
        keep_first(r, rows, &groups, NULL, why);
    return NULL;
}

/* The rows of one input, with two more fields that put them in their place among all. */
static struct ktr_rows appended_part(struct ktr *r, const struct ktr_hop *hop, int64_t number)
{
    struct ktr_rows rows = ktr_open(r, hop->outlet);
    struct expr *position = rows.order.count > 0 ? ktr_count_rows(r, &rows)
                                                 : KTR_SQL(r, "$1::bigint", ktr_number(r, 0));
    ktr_add_counter(r, &rows, "part", ktr_number(r, number));
    ktr_add_counter(r, &rows, "row_position", position);
    return rows;
}

static const struct ktr_outlet *read_append(struct ktr *r, struct ktr_rows *rows)
{
    const struct ktr_hop *first = ktr_hop_from(r, "head_name"),
                         *last = ktr_hop_from(r, "tail_name");
    if (first == last || r->node->input_count != 2)
        ktr_refuse(r, "needs two hops into it, from its head and its tail");
    if (!first || !last ||
        !ktr_have_one_layout(r, &first->outlet->rows.fields, &last->outlet->rows.fields))
        return NULL;
    *rows = appended_part(r, first, 1);
    struct ktr_rows tail = appended_part(r, last, 2);
    bool is_total = rows->order.is_total && tail.order.is_total;
    bool has_ties = rows->order.has_ties || tail.order.has_ties;
    bool has_positions = rows->order.count > 0 || tail.order.count > 0;
    ktr_unite(r, rows, &tail);
    if (ktr_stopped(r))
        return NULL;
    rows->fields.count -= 2;
    for (size_t i = 0; i < (has_positions ? 2 : 1); i++)
        ktr_add_key(r, &rows->order, ktr_key_of(rows->fields.list[rows->fields.count + i], false));
    rows->order.is_total = is_total;
    rows->order.has_ties = has_ties;
    return NULL;
}

const struct ktr_step ktr_sorting_steps[] = {
    {"SortRows", read_sort, 0},
    {"SortedMerge", read_sorted_merge, 0},
    {"Unique", read_unique, KTR_REJECTS},
    {"UniqueRowsByHashSet", read_unique_by_hash, KTR_REJECTS},
    {"Append", read_append, KTR_OWN_INPUT},
    {0},
};
