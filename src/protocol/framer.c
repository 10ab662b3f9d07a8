#include "protocol/framer.h"

#include "base/units.h"

char *framer_space(struct framer *f, size_t size)
{
    buf_drop_front(&f->data, f->start);
    f->start = 0;
    if (f->data.size == 0)
        buf_reset(&f->data, MAX(size * 4, (size_t)MIB(1)));
    return buf_reserve(&f->data, size);
}

void framer_filled(struct framer *f, size_t size)
{
    f->data.size += size;
    if (f->utf16.encoding)
        utf16_decode(&f->utf16, &f->data, f->data.size - size);
}

void framer_decode(struct framer *f, enum encoding encoding)
{
    f->utf16.encoding = encoding;
    utf16_decode(&f->utf16, &f->data, f->start);
}

static int64_t size_as_added(const struct framer *f, struct slice text)
{
    return (int64_t)(f->utf16.encoding ? utf16_size(text) : text.size);
}

static void forget_searches(struct framer *f, size_t count)
{
    for (int i = 0; i < FRAMER_MARKERS; i++)
        f->searched[i] -= MIN(f->searched[i], count);
}

static size_t kept_of(const struct framer *f, size_t size)
{
    return size + f->dropped <= f->limit ? size : MIN(MIN(f->limit, FRAMER_HEAD), size);
}

size_t framer_trim(struct framer *f, size_t size)
{
    size_t head = kept_of(f, size);
    if (head < size) {
        char *frame = f->data.data + f->start;
        f->dropped_added += size_as_added(f, slice_between(frame + head, frame + size));
        memmove(frame + head, frame + size, framer_rest(f).size - size);
        f->data.size -= size - head;
        f->dropped += size - head;
        forget_searches(f, size - head);
    }
    return head;
}

struct frame framer_take(struct framer *f, size_t size)
{
    struct frame frame = {
        {framer_rest(f).data, kept_of(f, size)}, size + f->dropped, FRAME_UNENDED};
    f->taken += size_as_added(f, (struct slice){frame.text.data, size}) + f->dropped_added;
    f->start += size;
    f->dropped_added = 0;
    f->dropped = 0;
    forget_searches(f, size);
    return frame;
}

FLATTEN bool framer_next(struct framer *f, bool at_end, struct frame *frame)
{
    struct slice rest = framer_rest(f);
    int first = FRAME_UNENDED;
    size_t clear = rest.size;
    for (int i = 0; i < FRAMER_MARKERS; i++) {
        struct slice marker = f->markers[i];
        if (marker.size == 0)
            continue;
        const char *hit = slice_find(slice_from(rest, f->searched[i]), marker);
        f->searched[i] =
            hit ? (size_t)(hit - rest.data) : rest.size - MIN(rest.size, marker.size - 1);
        clear = MIN(clear, f->searched[i]);
        if (hit && (first == FRAME_UNENDED || f->searched[i] < f->searched[first]))
            first = i;
    }
    if (first != FRAME_UNENDED) {
        *frame = framer_take(f, f->searched[first]);
        frame->marker = first;
        framer_take(f, f->markers[first].size);
        return true;
    }
    if (at_end && rest.size > 0) {
        *frame = framer_take(f, rest.size);
        return true;
    }
    framer_trim(f, clear);
    return false;
}

void framer_free(struct framer *f)
{
    buf_free(&f->data);
}

void framer_shrink(struct framer *f)
{
    struct slice rest = framer_rest(f);
    if (f->data.capacity <= 4 * rest.size)
        return;
    struct buf kept = {0};
    if (rest.size > 0)
        buf_add(&kept, rest);
    buf_free(&f->data);
    f->data = kept;
    f->start = 0;
}
