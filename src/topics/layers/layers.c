#include "topics/layers/layers.h"

#include "base/units.h"
#include "topics/layers/merge.h"
#include "topics/layers/weave.h"

#include <assert.h>
#include <stdlib.h>

enum {
    MOST_STAGED = MIB(4)
};

void layers_outdate(struct layers *l)
{
    for (size_t i = 0; i < l->stack_count; i++)
        l->stacks[i].current = false;
}

void layers_free(struct layers *l)
{
    for (size_t i = 0; i < l->stack_count; i++)
        stack_free(&l->stacks[i]);
    shelf_rest(&l->shelf);
    free(l->stacks);
    buf_free(&l->staged);
    buf_free(&l->shelf.spare);
    *l = (struct layers){.shelf.db = l->shelf.db};
}

static struct stack *load_stack(struct layers *l, int shard, struct error *err)
{
    assert(shard >= 0);
    if ((size_t)shard >= l->stack_count)
        l->stacks = mem_resize(l->stacks, (size_t)shard + 1, sizeof *l->stacks);
    for (; l->stack_count <= (size_t)shard; l->stack_count++)
        l->stacks[l->stack_count] =
            (struct stack){.shelf = &l->shelf, .shard = (int)l->stack_count};
    return stack_load(&l->stacks[shard], err) ? &l->stacks[shard] : NULL;
}

bool layers_put(struct layers *l, const struct state_change *entry, struct error *err)
{
    pack_u32(&l->staged, (uint32_t)entry->shard);
    pack_slice(&l->staged, entry->key.data ? entry->key : SLICE_LITERAL(""));
    pack_slice(&l->staged, entry->value);
    l->staged_count++;
    return l->staged.size < MOST_STAGED || layers_flush(l, err);
}

/* Changes of one key stay in the order in which they were staged. */
static int compare_staged(const void *left, const void *right)
{
    const struct state_change *a = left;
    const struct state_change *b = right;
    int order = edits_compare(a, b);
    return order != 0 ? order : (a->key.data > b->key.data) - (a->key.data < b->key.data);
}

/* A commit puts its changes in order. A restore does not, and may put a key many times. */
static struct state_change *sort_staged(const struct layers *l, size_t *count)
{
    struct state_change *list = mem_resize(NULL, l->staged_count, sizeof *list);
    struct unpacker u = {.rest = buf_slice(&l->staged)};
    bool ascends = true;
    for (size_t i = 0; i < l->staged_count; i++) {
        list[i] = (struct state_change){.shard = (int)unpack_u32(&u), .space = SPACE_KEYS};
        list[i].key = unpack_slice(&u);
        list[i].value = unpack_slice(&u);
        ascends = ascends && (i == 0 || edits_compare(&list[i - 1], &list[i]) < 0);
    }
    *count = l->staged_count;
    if (ascends)
        return list;
    qsort(list, l->staged_count, sizeof *list, compare_staged);
    *count = 0;
    for (size_t i = 0; i < l->staged_count; i++)
        if (i + 1 == l->staged_count || edits_compare(&list[i], &list[i + 1]) != 0)
            list[(*count)++] = list[i];
    return list;
}

/* The changes are all of one shard. */
static bool add_layer(struct layers *l, const struct state_change *list, size_t count,
                      struct error *err)
{
    struct stack *s = load_stack(l, list->shard, err);
    if (!s)
        return false;
    struct slab_writer out = {.shelf = &l->shelf};
    size_t added = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct entry e = {list[i].key, list[i].value};
        added += entry_size(e);
        ok = slab_write(&out, e, err);
    }
    struct layer top = {.number = s->count > 0 ? s->layers[s->count - 1].number + 1 : 1};
    ok = ok && slab_finish(&out, err) && stack_relist(s, &top, buf_slice(&out.listing), err);
    slab_writer_free(&out);
    return ok && merge_some(s, added, err);
}

bool layers_flush(struct layers *l, struct error *err)
{
    if (l->staged_count == 0)
        return true;
    size_t count = 0;
    struct state_change *list = sort_staged(l, &count);
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && list[end].shard == list[first].shard)
            end++;
        ok = add_layer(l, &list[first], end - first, err);
    }
    free(list);
    l->staged.size = l->staged_count = 0;
    return ok;
}

/* The shard's stack, with all that has been put. */
static struct stack *whole_stack(struct layers *l, int shard, struct error *err)
{
    return layers_flush(l, err) ? load_stack(l, shard, err) : NULL;
}

bool layers_forget(struct layers *l, int shard, struct error *err)
{
    struct stack *s = whole_stack(l, shard, err);
    bool ok = s != NULL;
    for (size_t i = 0; ok && i < s->count; i++) {
        const struct layer *layer = &s->layers[i];
        for (size_t j = 0; ok && j < layer->count; j++)
            ok = shelf_drop(&l->shelf, layer->slabs[j].first_block, layer->slabs[j].guide_block,
                            err);
        ok = ok && stack_remove(s, layer, err);
    }
    return ok;
}

bool layers_get(struct layers *l, struct state_change *entry, struct error *err)
{
    struct stack *s = whole_stack(l, entry->shard, err);
    return s && stack_find(s, entry->key, &entry->value, err);
}

int layers_scan(struct layers *l, int shard, struct slice first, state_visitor *visit,
                void *context, struct error *err)
{
    struct stack *s = whole_stack(l, shard, err);
    if (!s)
        return -1;
    struct weave w;
    bool ok = weave_open(&w, &l->shelf, s->layers, s->count, first, err);
    while (ok && w.at && (!w.at->value.data || visit(context, w.at->key, w.at->value)))
        ok = weave_advance(&w, err);
    int result = ok ? w.at != NULL : -1;
    weave_close(&w);
    return result;
}
