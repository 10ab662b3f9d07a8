#include "sql/run/sorter.h"

#include <endian.h>
#include <stdlib.h>

enum {
    FAN_IN = 16,
    LEAST_TRIMMED = 64,
};

static size_t item_count(const struct sorter *s)
{
    return s->items.size / sizeof(struct sorter_item);
}

static const struct entry *entry_at(const struct buf *entries, size_t at)
{
    return (const void *)(entries->data + at);
}

static int compare_items(const void *left, const void *right, void *entries)
{
    const struct sorter_item *x = left, *y = right;
    for (size_t i = 0; i < COUNT_OF(x->prefix); i++)
        if (x->prefix[i] != y->prefix[i])
            return x->prefix[i] < y->prefix[i] ? -1 : 1;
    int order =
        slice_compare(entry_key(entry_at(entries, x->at)), entry_key(entry_at(entries, y->at)));
    return order ? order : (x->at > y->at) - (x->at < y->at);
}

static struct sorter_item *sort_items(struct sorter *s)
{
    struct sorter_item *items = (void *)s->items.data;
    if (item_count(s) > 1)
        qsort_r(items, item_count(s), sizeof *items, compare_items, &s->entries);
    return items;
}

static void drop_items(struct sorter *s, struct store *store, size_t keep)
{
    buf_reset(&s->entries, keep);
    buf_reset(&s->items, keep);
    store_charge(store, &s->held, 0);
}

static void end_run(struct buf *ends, const struct spool *runs)
{
    size_t end = spool_size(runs);
    buf_add(ends, (struct slice){(const char *)&end, sizeof end});
}

static bool append(struct spool *to, struct store *store, const struct entry *e)
{
    buf_add(&to->tail, entry_bytes(e));
    return spool_settle(to, store);
}

static bool write_run(struct sorter *s, struct store *store)
{
    const struct sorter_item *items = sort_items(s);
    for (size_t i = 0; i < item_count(s); i++)
        if (!append(&s->sorted, store, entry_at(&s->entries, items[i].at)))
            return false;
    end_run(&s->ends, &s->sorted);
    drop_items(s, store, KEPT_BYTES);
    return true;
}

static void trim(struct sorter *s)
{
    struct sorter_item *items = sort_items(s);
    s->bar.size = 0;
    buf_add(&s->bar, entry_bytes(entry_at(&s->entries, items[s->wanted].at)));
    struct buf best = {0};
    for (size_t i = 0; i < s->wanted; i++) {
        const struct entry *e = entry_at(&s->entries, items[i].at);
        items[i].at = best.size;
        buf_add(&best, entry_bytes(e));
    }
    buf_free(&s->entries);
    s->entries = best;
    s->items.size = s->wanted * sizeof *items;
}

bool sorter_add(struct sorter *s, struct store *store, struct slice key, struct layout l,
                const struct value *row)
{
    if (s->bar.size > 0 && slice_compare(key, entry_key(entry_at(&s->bar, 0))) >= 0)
        return true;
    struct sorter_item item = {.at = s->entries.size};
    if (key.size > 0)
        memcpy(item.prefix, key.data, MIN(key.size, sizeof item.prefix));
    for (size_t i = 0; i < COUNT_OF(item.prefix); i++)
        item.prefix[i] = be64toh(item.prefix[i]);
    buf_add(&s->items, (struct slice){(const char *)&item, sizeof item});
    entry_add(&s->entries, key, l, row);
    if (s->wanted > 0 && item_count(s) / 2 >= MAX(s->wanted, LEAST_TRIMMED))
        trim(s);
    /* Sorting takes a copy of the items. */
    store_charge(store, &s->held, s->entries.size + 2 * s->items.size);
    return !store_is_short(store, s->held) || write_run(s, store);
}

struct feed {
    struct cursor *cursor;
    const struct entry *entry;
};

static bool comes_before(struct feed x, struct feed y)
{
    int order = slice_compare(entry_key(x.entry), entry_key(y.entry));
    return order ? order < 0 : x.cursor < y.cursor;
}

/* Puts a cursor's next entry among `count` feeds, of which the last comes first. */
static size_t refill(struct feed *feeds, size_t count, struct cursor *c)
{
    struct feed f = {c, cursor_next(c)};
    if (!f.entry)
        return count;
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (comes_before(f, feeds[middle]))
            low = middle + 1;
        else
            high = middle;
    }
    memmove(feeds + low + 1, feeds + low, (count - low) * sizeof *feeds);
    feeds[low] = f;
    return count + 1;
}

static void merge(const struct sorter *s, struct store *store, size_t first, size_t count,
                  struct spool *to)
{
    const size_t *ends = (const void *)s->ends.data;
    struct cursor cursors[FAN_IN];
    struct feed feeds[FAN_IN];
    size_t live = 0;
    for (size_t i = 0, run = first; i < count; i++, run++) {
        cursors[i] = (struct cursor){&s->sorted, store, run ? ends[run - 1] : 0, .end = ends[run]};
        live = refill(feeds, live, &cursors[i]);
    }
    while (live > 0 && append(to, store, feeds[live - 1].entry))
        live = refill(feeds, live - 1, feeds[live - 1].cursor);
    for (size_t i = 0; i < count; i++)
        cursor_close(&cursors[i]);
}

bool sorter_finish(struct sorter *s, struct store *store)
{
    if (!write_run(s, store))
        return false;
    for (size_t runs = 0; (runs = s->ends.size / sizeof(size_t)) > 1 && !store->has_failed;) {
        struct spool merged = {0};
        struct buf ends = {0};
        for (size_t first = 0; first < runs; first += FAN_IN) {
            merge(s, store, first, MIN(runs - first, FAN_IN), &merged);
            end_run(&ends, &merged);
        }
        spool_reset(&s->sorted, store, 0);
        buf_free(&s->ends);
        s->sorted = merged;
        s->ends = ends;
    }
    return !store->has_failed;
}

void sorter_reset(struct sorter *s, struct store *store, size_t keep)
{
    drop_items(s, store, keep);
    buf_reset(&s->bar, keep);
    buf_reset(&s->ends, keep);
    spool_reset(&s->sorted, store, keep);
}
