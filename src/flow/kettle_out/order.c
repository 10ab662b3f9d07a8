/* Sorting, and what counts on it: row numbers and limits. */
#include "flow/kettle_out/writer.h"

#include <inttypes.h>

static bool is_sorted(const struct kout_rows *rows, const struct kout_key *keys, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct kout_field *field = kout_find(rows, keys[i].name);
        const struct kout_key *own = i < rows->order_count ? &rows->order[i] : NULL;
        if (rows->is_shuffled || !field || !own || strcmp(own->name, keys[i].name) != 0 ||
            own->descending != keys[i].descending ||
            (own->nulls_first != keys[i].nulls_first && !field->is_filled))
            return false;
    }
    return true;
}

/* Kettle takes null for the least value. Where it is to be the greatest, a key goes in front that
 * says only whether there is a value. */
static const char *presence_of(struct kout *w, struct kout_rows *rows, struct kout_field field)
{
    const char *wish = binder_format(w->b, "has_%s", field.name);
    struct kout_call call = kout_prepare(w, rows, "presence", EXPRS(kout_expr_of(w, field)), w->at);
    struct expr *x = kout_expand(w, rows, &call, declared_plain(TYPE_BOOLEAN), wish);
    return kout_compute(w, rows, x, wish).name;
}

static void add_key(struct kout *w, struct kout_key **keys, size_t *count, struct kout_key key)
{
    for (size_t i = 0; i < *count; i++)
        if (strcmp((*keys)[i].name, key.name) == 0)
            return;
    *APPEND(w->b, *keys, *count) = key;
}

static void put_sort(struct kout *w, struct kout_rows *rows, const struct kout_key *keys,
                     size_t count, const char *name)
{
    struct xml_writer *xml = kout_then(w, rows, kout_operator(w, "sort"), name);
    rows->node->blocks = true;
    rows->counter = NULL;
    KOUT_PUT(xml, "directory", "%%java.io.tmpdir%%", "prefix", "sort", "sort_size", "1000000",
             "free_memory", NULL, "compress", "N", "compress_variable", NULL, "unique_rows", "N");
    xml_open(xml, "fields", NULL);
    for (size_t i = 0; i < count; i++) {
        const struct kout_field *field = kout_find(rows, keys[i].name);
        if (!field)
            continue;
        KOUT_GROUP(xml, "field", "name", kout_use(w, *field), "ascending",
                   KOUT_FLAG(!keys[i].descending), "case_sensitive", "Y", "collator_enabled", "N",
                   "collator_strength", "0", "presorted", "N");
    }
    xml_close(xml, "fields");
}

void kout_sort(struct kout *w, struct kout_rows *rows, const struct kout_key *keys, size_t count,
               bool forced)
{
    rows->keeps_order = false;
    if (flow_failed(w->flow) || (!forced && is_sorted(rows, keys, count)))
        return;
    struct kout_key *own = NULL;
    size_t own_count = 0;
    for (const struct kout_key *key = keys; key < keys + count; key++) {
        const struct kout_field *field = kout_find(rows, key->name);
        if (field && !field->is_filled && key->nulls_first == key->descending)
            add_key(w, &own, &own_count,
                    (struct kout_key){.name = presence_of(w, rows, *field),
                                      .descending = !key->nulls_first});
        add_key(w, &own, &own_count, *key);
    }
    put_sort(w, rows, own, own_count, binder_format(w->b, "Sort by %s", keys[0].name));
    rows->order = keys;
    rows->order_count = count;
    rows->is_shuffled = false;
}

struct kout_key *kout_keys(struct kout *w, struct kout_rows *rows, const struct sort_key *keys,
                           size_t count)
{
    struct kout_key *own = binder_new(w->b, count + 1, sizeof *own);
    for (size_t i = 0; i < count; i++)
        own[i] = (struct kout_key){kout_compute(w, rows, keys[i].expr, NULL).name,
                                   keys[i].descending, keys[i].nulls_first};
    return own;
}

void kout_restore_order(struct kout *w, struct kout_rows *rows)
{
    if (!rows->keeps_order)
        return;
    kout_sort(w, rows, rows->order, rows->order_count, false);
    rows->keeps_order = true;
}

/* Steps whose counters have the same name count together, so each gets one of its own. */
static void put_sequence(struct kout *w, struct kout_rows *rows, const char *field)
{
    struct xml_writer *xml = kout_then(w, rows, kout_operator(w, "row number"), "Number rows");
    KOUT_PUT(xml, "valuename", field, "use_database", "N", "connection", NULL, "schema", NULL,
             "seqname", NULL, "use_counter", "Y", "counter_name",
             binder_format(w->b, "%s_%zu", field, w->node_count), "start_at", "1", "increment_by",
             "1", "max_value", "999999999999999999");
}

static struct kout_field *add_number(struct kout *w, struct kout_rows *rows, const char *wish)
{
    struct kout_field *field = kout_add(w, rows, wish, declared_plain(TYPE_INTEGER));
    field->is_filled = true;
    return field;
}

bool kout_omits(struct kout *w, const struct column *column)
{
    return w->omits_numbers && !map_find(w->numbers, ADDRESS_KEY(column));
}

struct kout_field *kout_add_number(struct kout *w, struct kout_rows *rows,
                                   const struct column *column)
{
    struct kout_field *field = add_number(w, rows, kout_wish(w, column));
    field->number = column;
    field->is_ghost = kout_omits(w, column);
    kout_bind(w, column, field->name);
    return field;
}

void kout_limit(struct kout *w, struct kout_rows *rows, const struct plan *limit)
{
    int64_t last = INT64_MAX;
    bool has_end = !__builtin_add_overflow(limit->offset, limit->limit, &last) && last < INT64_MAX;
    if (!has_end && limit->offset == 0)
        return;
    kout_restore_order(w, rows);
    struct kout_field number = *add_number(w, rows, "row_number");
    put_sequence(w, rows, number.name);
    const char *sql = !has_end            ? "$1 > $2"
                      : limit->offset > 0 ? "$1 > $2 AND $1 <= $3"
                                          : "$1 <= $3";
    struct expr *args[] = {kout_expr_of(w, number), expr_integer(w->b, limit->offset, w->at),
                           expr_integer(w->b, last, w->at)};
    kout_filter(w, rows, expr_template(w->b, sql, args, 3, NULL, w->at), true);
    kout_rename(w, rows->node,
                has_end ? binder_format(w->b, "Limit to %" PRId64, limit->limit) : "Skip rows");
}

void kout_number(struct kout *w, struct kout_rows *rows, const struct plan *over)
{
    const struct summary *s = over->summaries;
    kout_sort(w, rows, kout_keys(w, rows, over->order, over->order_count), over->order_count,
              false);
    const struct kout_field *field = kout_add_number(w, rows, s->column);
    if (!field->is_ghost)
        put_sequence(w, rows, field->name);

    struct kout_key *key = binder_new(w->b, 1, sizeof *key);
    key->name = field->name;
    rows->order = key;
    rows->order_count = 1;
    rows->counter = s->column;
    rows->is_shuffled = false;
}
