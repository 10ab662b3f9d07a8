#include "topics/layers/weave.h"

#include <stdlib.h>

static bool has_ended(const struct strand *s)
{
    return s->slab == s->layer->count;
}

static bool read_block(struct shelf *shelf, struct strand *s, int64_t block, struct error *err)
{
    s->block = block;
    bool ok = shelf_get(shelf, block, &s->bytes, err);
    s->rest = (struct unpacker){.rest = buf_slice(&s->bytes)};
    return ok && (s->bytes.size > 0 || shelf_damaged(shelf, block, err));
}

static bool slab_goes_on(const struct strand *s)
{
    return s->rest.rest.size > 0 || s->block + 1 < s->layer->slabs[s->slab].guide_block;
}

static bool read_entry(struct shelf *shelf, struct strand *s, struct error *err)
{
    if (s->rest.rest.size == 0 && slab_goes_on(s) && !read_block(shelf, s, s->block + 1, err))
        return false;
    return entry_unpack(&s->rest, &s->at) || shelf_damaged(shelf, s->block, err);
}

/* Goes to the first entry of the strand's slab that is not below `from`; the slab has one. */
static bool enter_slab(struct shelf *shelf, struct strand *s, struct slice from, struct error *err)
{
    s->passed = 0;
    if (has_ended(s))
        return true;
    struct slab *slab = &s->layer->slabs[s->slab];
    int64_t block = slab->first_block;
    if (slice_compare(from, slab->first) <= 0) {
        from = slab->first;
    } else {
        const struct guide *guide = slab_guide(shelf, slab, err);
        if (!guide)
            return false;
        block = slab_block_of(slab, guide, from);
    }
    bool ok = read_block(shelf, s, block, err) && read_entry(shelf, s, err);
    while (ok && slice_compare(s->at.key, from) < 0)
        ok = read_entry(shelf, s, err);
    return ok;
}

static bool advance_strand(struct shelf *shelf, struct strand *s, struct error *err)
{
    s->passed++;
    if (slab_goes_on(s))
        return read_entry(shelf, s, err);
    s->slab++;
    return enter_slab(shelf, s, SLICE_NONE, err);
}

static void choose_lowest(struct weave *w)
{
    w->at = NULL;
    size_t first_level = 0;
    for (size_t i = 0; i < w->count; i++) {
        struct strand *s = &w->strands[i];
        int order = has_ended(s) ? 1 : w->at ? slice_compare(s->at.key, w->at->key) : -1;
        s->level = order <= 0;
        if (order <= 0)
            w->at = &s->at;
        if (order < 0)
            first_level = i;
    }
    for (size_t i = 0; i < first_level; i++)
        w->strands[i].level = false;
}

bool weave_open(struct weave *w, struct shelf *shelf, const struct layer *layers, size_t count,
                struct slice from, struct error *err)
{
    *w = (struct weave){shelf, mem_zeroed(count, sizeof *w->strands), count, NULL};
    for (size_t i = 0; i < count; i++) {
        w->strands[i] = (struct strand){.layer = &layers[i], .slab = layer_seek(&layers[i], from)};
        if (!enter_slab(shelf, &w->strands[i], from, err))
            return false;
    }
    choose_lowest(w);
    return true;
}

bool weave_advance(struct weave *w, struct error *err)
{
    for (size_t i = 0; i < w->count; i++)
        if (w->strands[i].level && !advance_strand(w->shelf, &w->strands[i], err))
            return false;
    choose_lowest(w);
    return true;
}

void weave_close(struct weave *w)
{
    for (size_t i = 0; i < w->count; i++)
        buf_free(&w->strands[i].bytes);
    free(w->strands);
}
