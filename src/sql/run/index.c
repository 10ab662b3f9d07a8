#include "sql/run/index.h"

#include <endian.h>

enum {
    SHORTEST_STRETCH = 512
};

struct mark {
    uint64_t hash;
    size_t at;
};

/* An entry's key is its hash and its number. */
static uint64_t key_word(const struct entry *e, size_t which)
{
    uint64_t word = 0;
    memcpy(&word, entry_key(e).data + which * sizeof word, sizeof word);
    return be64toh(word);
}

bool index_add(struct index *x, struct store *store, uint64_t hash, struct layout l,
               const struct value *row)
{
    uint64_t key[] = {htobe64(hash), htobe64(x->count++)};
    return sorter_add(&x->sorter, store, (struct slice){(const char *)key, sizeof key}, l, row);
}

/* The links are each bucket's first item and then each item's next, counted from 1. They take the
 * room that the sorter has claimed for sorting. */
static void link_items(struct index *x)
{
    size_t buckets = 1;
    while (buckets < x->count)
        buckets *= 2;
    x->mask = buckets - 1;
    size_t *links = (void *)buf_reserve(&x->guide, (buckets + x->count) * sizeof *links);
    memset(links, 0, buckets * sizeof *links);
    const struct sorter_item *items = (const void *)x->sorter.items.data;
    for (size_t i = x->count; i > 0; i--) {
        size_t *first = &links[items[i - 1].prefix[0] & x->mask];
        links[x->mask + i] = *first;
        *first = i;
    }
}

static void mark_stretches(struct index *x, struct store *store)
{
    struct cursor c = cursor_open(&x->sorter.sorted, store);
    size_t most_marks = store->limit / 8 / sizeof(struct mark) + 1;
    size_t stretch = MAX(c.end / most_marks, SHORTEST_STRETCH), due = 0;
    for (const struct entry *e = NULL; (e = cursor_next(&c));) {
        struct mark m = {key_word(e, 0), c.at - e->size};
        if (m.at >= due) {
            buf_add(&x->guide, (struct slice){(const char *)&m, sizeof m});
            due = m.at + stretch;
        }
    }
    cursor_close(&c);
    store_charge(store, &x->held, x->guide.size);
}

bool index_seal(struct index *x, struct store *store)
{
    x->is_sealed = true;
    x->has_spilled = spool_size(&x->sorter.sorted) > 0;
    if (!x->has_spilled)
        link_items(x);
    else if (sorter_finish(&x->sorter, store))
        mark_stretches(x, store);
    return !store->has_failed;
}

void index_reset(struct index *x, struct store *store, size_t keep)
{
    sorter_reset(&x->sorter, store, keep);
    buf_reset(&x->guide, keep);
    store_charge(store, &x->held, 0);
    x->count = 0;
    x->is_sealed = false;
}

struct search search_open(const struct index *x, struct store *store)
{
    return (struct search){x, .cursor = cursor_open(&x->sorter.sorted, store)};
}

/* Keeps the cursor to the stretches that may have the hash. */
static void narrow(struct search *s)
{
    const struct mark *marks = (const void *)s->index->guide.data;
    size_t count = s->index->guide.size / sizeof *marks, low = 0;
    for (size_t high = count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(marks[middle].hash < s->hash ? &low : &high) = middle;
    }
    s->cursor.at = marks[low].at;
    while (low < count && marks[low].hash <= s->hash)
        low++;
    s->cursor.end = low < count ? marks[low].at : spool_size(s->cursor.spool);
}

void search_for(struct search *s, uint64_t hash)
{
    s->takes_all = false;
    s->hash = hash;
    if (s->index->has_spilled)
        narrow(s);
    else
        s->link = ((const size_t *)(const void *)s->index->guide.data)[hash & s->index->mask];
}

void search_all(struct search *s)
{
    s->takes_all = true;
    s->link = s->index->count > 0;
    s->cursor.at = 0;
    s->cursor.end = spool_size(s->cursor.spool);
}

static const struct entry *next_in_file(struct search *s)
{
    const struct entry *e = cursor_next(&s->cursor);
    while (e && !s->takes_all && key_word(e, 0) != s->hash)
        e = cursor_next(&s->cursor);
    if (e)
        s->number = key_word(e, 1);
    return e;
}

const struct entry *search_next(struct search *s)
{
    const struct index *x = s->index;
    if (x->has_spilled)
        return next_in_file(s);
    const struct sorter_item *items = (const void *)x->sorter.items.data;
    const size_t *links = (const void *)x->guide.data;
    while (s->link > 0) {
        s->number = s->link - 1;
        s->link = s->takes_all ? (s->link + 1) % (x->count + 1) : links[x->mask + s->link];
        if (s->takes_all || items[s->number].prefix[0] == s->hash)
            return (const void *)(x->sorter.entries.data + items[s->number].at);
    }
    return NULL;
}
