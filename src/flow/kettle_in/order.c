/* The order of rows, their numbers, and their runs. */
#include "flow/kettle_in/rows.h"

struct ktr_key ktr_key_of(struct ktr_field field, bool descending)
{
    return (struct ktr_key){field, descending, !descending};
}

bool ktr_same_key(const struct ktr_field *x, const struct ktr_field *y)
{
    return expr_equal(x->value, y->value, false) &&
           (x->value->type != TYPE_TEXT || x->ignores_case == y->ignores_case);
}

void ktr_add_key(struct ktr *r, struct ktr_order *order, struct ktr_key key)
{
    for (size_t i = 0; i < order->count; i++)
        if (ktr_same_key(&order->keys[i].field, &key.field))
            return;
    *APPEND(r->b, order->keys, order->count) = key;
}

void ktr_order_then(struct ktr *r, struct ktr_order *order, const struct ktr_order *then)
{
    for (size_t i = 0; i < then->count; i++)
        ktr_add_key(r, order, then->keys[i]);
    order->is_total = then->is_total;
    order->has_ties = then->has_ties;
    order->is_counted = false;
}

struct ktr_order ktr_reversed(struct ktr *r, const struct ktr_order *order)
{
    struct ktr_order reversed = {.is_total = order->is_total};
    for (const struct ktr_key *key = order->keys; reversed.count < order->count; key++)
        *APPEND(r->b, reversed.keys, reversed.count) =
            (struct ktr_key){key->field, !key->descending, !key->nulls_first};
    return reversed;
}

struct sort_key *ktr_sort_keys(struct ktr *r, const struct ktr_order *order)
{
    struct sort_key *keys = binder_new(r->b, order->count, sizeof *keys);
    for (size_t i = 0; i < order->count; i++) {
        const struct ktr_key *key = &order->keys[i];
        /* Where it makes no difference, nulls are where SQL puts them unasked. */
        bool has_nulls = !key->field.never_null || !key->field.never_empty;
        keys[i] = (struct sort_key){ktr_compared(r, &key->field), key->descending,
                                    has_nulls ? key->nulls_first : key->descending};
    }
    return keys;
}

struct plan *ktr_window(struct ktr *r, const struct ktr_rows *rows,
                        const struct ktr_fields *partition, const struct ktr_order *order)
{
    struct plan *over = plan_new(r->b, PLAN_OVER, rows->plan, r->at);
    for (size_t i = 0; partition && i < partition->count; i++)
        APPEND(r->b, over->bindings, over->binding_count)->expr =
            ktr_compared(r, &partition->list[i]);
    const struct sort_key *keys = order ? ktr_sort_keys(r, order) : NULL;
    for (size_t i = 0; keys && i < order->count; i++)
        *APPEND(r->b, over->order, over->order_count) = keys[i];
    return over;
}

struct expr *ktr_rank(struct ktr *r, struct ktr_rows *rows, const struct ktr_fields *partition,
                      const struct ktr_order *order)
{
    rows->plan = ktr_window(r, rows, partition, order);
    struct summary call = {.name = "row_number", .at = r->at, .frame = {FRAME_PEERS, INT64_MIN, 0}};
    return expr_column(r->b, plan_summarize(r->b, rows->plan, call), r->at);
}

struct expr *ktr_count_over(struct ktr *r, struct ktr_rows *rows,
                            const struct ktr_fields *partition, const struct expr *value)
{
    rows->plan = ktr_window(r, rows, partition, NULL);
    struct summary call = {.name = "count", .at = r->at, .frame = {FRAME_PEERS, INT64_MIN, 0}};
    if (value)
        *APPEND(r->b, call.args, call.count) = expr_copy(r->b, value, r->at);
    return expr_column(r->b, plan_summarize(r->b, rows->plan, call), r->at);
}

struct ktr_key ktr_position_key(struct expr *position)
{
    struct ktr_field field = ktr_field_of("row_position", position);
    field.never_null = true;
    return ktr_key_of(field, false);
}

struct expr *ktr_count_rows(struct ktr *r, struct ktr_rows *rows)
{
    struct ktr_order *order = &rows->order;
    if (!order->is_counted) {
        struct ktr_key key = ktr_position_key(ktr_rank(r, rows, NULL, order));
        *APPEND(r->b, order->keys, order->count) = key;
        order->is_counted = order->is_total = true;
        order->has_ties = false;
    }
    return order->keys[order->count - 1].field.value;
}

void ktr_break_ties(struct ktr *r, struct ktr_rows *rows)
{
    if (rows->order.has_ties)
        ktr_count_rows(r, rows);
}

static bool has_no_order(const struct ktr_rows *rows)
{
    return rows->order.count == 0 && !rows->order.is_total;
}

void ktr_rely_on_order(struct ktr *r, const struct ktr_rows *rows)
{
    if (has_no_order(rows))
        ktr_remark(r, "depends on the order of its rows, and they come in no set order; sort them "
                      "if it matters");
}

static bool is_among(const struct ktr_field *field, const struct ktr_fields *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        if (ktr_same_key(field, &keys->list[i]))
            return true;
    return false;
}

/* Whether the order begins with just these keys, in any sequence; `*count` is then their number. */
static bool is_sorted_by(struct ktr *r, const struct ktr_order *order,
                         const struct ktr_fields *keys, size_t *count)
{
    struct ktr_fields leading = {0};
    while (leading.count < order->count && is_among(&order->keys[leading.count].field, keys)) {
        struct ktr_field field = order->keys[leading.count].field;
        *APPEND(r->b, leading.list, leading.count) = field;
    }
    /* Where those keys decide the whole order, no more can differ. */
    bool is_decided = leading.count == order->count && order->is_total;
    for (size_t i = 0; i < keys->count && !is_decided; i++)
        if (!keys->list[i].known && !is_among(&keys->list[i], &leading))
            return false;
    *count = leading.count;
    return true;
}

struct ktr_groups ktr_runs(struct ktr *r, struct ktr_rows *rows, struct ktr_fields keys)
{
    struct ktr_groups groups = {.keys = ktr_copy_fields(r, &keys)};
    if (is_sorted_by(r, &rows->order, &keys, &groups.sorted))
        return groups;
    if (has_no_order(rows)) {
        ktr_remark(r, "takes consecutive rows together, and they come in no set order; here all "
                      "rows with equal keys go together, as if they were sorted");
        return groups;
    }
    /* Within a run, the number of a row and its number among its equals grow in step. */
    groups.position = ktr_count_rows(r, rows);
    struct ktr_order by_position = ktr_order_within(rows, &groups);
    struct expr *run =
        KTR_SQL(r, "$1 - $2", groups.position, ktr_rank(r, rows, &keys, &by_position));
    *APPEND(r->b, groups.keys.list, groups.keys.count) = ktr_field_of("run", run);
    return groups;
}

struct ktr_groups ktr_hashed(struct ktr *r, struct ktr_fields keys)
{
    struct ktr_groups groups = {.keys = ktr_copy_fields(r, &keys)};
    for (size_t i = 0; i < groups.keys.count; i++)
        groups.keys.list[i].ignores_case = false;
    return groups;
}

struct ktr_order ktr_order_within(const struct ktr_rows *rows, const struct ktr_groups *groups)
{
    const struct ktr_order *all = &rows->order;
    size_t skipped = all->is_counted ? all->count - 1 : groups->sorted;
    if (skipped >= all->count)
        return (struct ktr_order){.is_total = all->is_total, .has_ties = all->has_ties};
    return (struct ktr_order){all->keys + skipped, all->count - skipped, all->is_total,
                              .has_ties = all->has_ties};
}

struct ktr_rows ktr_aggregate(struct ktr *r, const struct ktr_rows *rows,
                              const struct ktr_groups *groups)
{
    struct ktr_rows out = {.plan = plan_new(r->b, PLAN_AGGREGATE, rows->plan, r->at)};
    for (size_t i = 0; i < groups->keys.count; i++) {
        struct ktr_field key = groups->keys.list[i];
        key.value =
            expr_column(r->b, plan_bind(r->b, out.plan, key.name, ktr_compared(r, &key)), r->at);
        key.never_null &= key.never_empty;
        key.never_empty = true;
        key.known = NULL;
        *APPEND(r->b, out.fields.list, out.fields.count) = key;
    }
    for (size_t i = 0; i < groups->sorted; i++) {
        struct ktr_key key = rows->order.keys[i];
        for (size_t k = 0; k < out.fields.count; k++)
            if (ktr_same_key(&key.field, &groups->keys.list[k]))
                ktr_add_key(r, &out.order,
                            (struct ktr_key){out.fields.list[k], key.descending, key.nulls_first});
    }
    if (groups->position)
        ktr_add_key(r, &out.order,
                    ktr_position_key(
                        expr_template(r->b, "min($1)", EXPRS(groups->position), out.plan, r->at)));
    out.order.is_total = out.order.count > 0 || groups->keys.count == 0 ||
                         (rows->order.count == 0 && rows->order.is_total);
    return out;
}
