#include "topics/layers/merge.h"

#include "base/units.h"
#include "topics/layers/weave.h"

enum {
    /* Layers drain once they have this many times the entries of the one below. A higher number
     * writes an entry less often, and leaves more layers to look in. */
    OUTGROWN = 3,
    /* The bottom takes them sooner, since all that is above it may be new values of its keys. */
    BOTTOM_OUTGROWN = 1,
    /* At this pace a merge ends before as much has come again as its lowest layer had. */
    PACE = OUTGROWN + 1,
    LEAST_STEP = KIB(256),
};

/* Only the layers above every merge that is under way can begin one. */
static bool begin_merge(struct stack *s, struct error *err)
{
    size_t target = s->count;
    int64_t above = 0;
    for (size_t i = s->count; i-- > 0 && !s->layers[i].draining;) {
        if (above > 0 && above >= s->layers[i].entries * (i == 0 ? BOTTOM_OUTGROWN : OUTGROWN))
            target = i;
        above += s->layers[i].entries;
    }
    for (size_t i = target + 1; i < s->count; i++)
        if (!stack_drain(s, &s->layers[i], err))
            return false;
    return stack_load(s, err);
}

/* A slab is only ever taken from its front, so a step begins with one of the target's if that has
 * the lowest key to be drained in its range. Those before it stay as they are. */
static struct slice first_key(const struct layer *layers, size_t count)
{
    struct slice from = SLICE_NONE;
    for (size_t i = 1; i < count; i++)
        if (layers[i].count > 0 && (!from.data || slice_compare(layers[i].slabs->first, from) < 0))
            from = layers[i].slabs->first;
    size_t at = layer_seek(layers, from);
    if (at < layers->count && slice_compare(layers->slabs[at].first, from) < 0)
        from = layers->slabs[at].first;
    return from;
}

static bool is_drained(const struct weave *w)
{
    for (size_t i = 1; i < w->count; i++)
        if (w->strands[i].slab < w->strands[i].layer->count)
            return false;
    return true;
}

/* At the bottom, a deletion has nothing left to hide. */
static bool copy_entries(struct weave *w, struct slab_writer *out, size_t budget, bool is_bottom,
                         struct error *err)
{
    for (size_t done = 0; w->at && done < budget && !(w->strands->passed == 0 && is_drained(w));) {
        done += entry_size(*w->at);
        if ((w->at->value.data || !is_bottom) && !slab_write(out, *w->at, err))
            return false;
        if (!weave_advance(w, err))
            return false;
    }
    return slab_finish(out, err);
}

/* Drops what the strand has passed since the slab `begun`, and lists what it has yet to reach. */
static bool keep_rest(struct shelf *shelf, const struct strand *s, size_t begun,
                      struct buf *listing, struct error *err)
{
    for (size_t i = begun; i < s->layer->count; i++) {
        struct slab slab = s->layer->slabs[i];
        if (i <= s->slab && !shelf_drop(shelf, slab.first_block,
                                        i < s->slab ? slab.guide_block : s->block - 1, err))
            return false;
        if (i == s->slab) {
            slab.first = s->at.key;
            slab.first_block = s->block;
            slab.entries -= s->passed;
        }
        if (i >= s->slab)
            slab_pack(listing, &slab);
    }
    return true;
}

/* `listing` is the target's, as far as the step came. An empty target stays while others drain. */
static bool record_step(struct stack *s, const struct weave *w, size_t begun, struct buf *listing,
                        struct error *err)
{
    for (size_t i = 0; i < w->count; i++) {
        const struct layer *layer = w->strands[i].layer;
        if (!keep_rest(s->shelf, &w->strands[i], i == 0 ? begun : 0, listing, err))
            return false;
        bool stays = listing->size > 0 || (i == 0 && !is_drained(w));
        if (!(stays ? stack_relist(s, layer, buf_slice(listing), err)
                    : stack_remove(s, layer, err)))
            return false;
        listing->size = 0;
    }
    return true;
}

/* `layers` are the target and those that drain into it. */
static bool take_step(struct stack *s, const struct layer *layers, size_t count, size_t budget,
                      struct error *err)
{
    struct slice from = first_key(layers, count);
    size_t begun = layer_seek(layers, from);
    struct slab_writer out = {.shelf = s->shelf};
    for (size_t i = 0; i < begun; i++)
        slab_pack(&out.listing, &layers->slabs[i]);
    struct weave w;
    bool ok = weave_open(&w, s->shelf, layers, count, from, err) &&
              copy_entries(&w, &out, budget, layers == s->layers, err) &&
              record_step(s, &w, begun, &out.listing, err);
    weave_close(&w);
    slab_writer_free(&out);
    return ok;
}

bool merge_some(struct stack *s, size_t added, struct error *err)
{
    if (!stack_load(s, err) || !begin_merge(s, err))
        return false;
    size_t budget = MAX(added * PACE, LEAST_STEP);
    size_t end = s->count;
    for (size_t i = s->count; i-- > 0;) {
        if (s->layers[i].draining)
            continue;
        if (end - i > 1 && !take_step(s, &s->layers[i], end - i, budget, err))
            return false;
        end = i;
    }
    return true;
}
