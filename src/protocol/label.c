#include "protocol/label.h"

#include "base/jscan.h"
#include "base/pack.h"
#include "base/units.h"

#include <zlib.h>

#define LABEL_VERSION SLICE_LITERAL("\1")

enum {
    LONGEST_SCHEMA = MIB(16)
};

void label_begin(struct buf *label, struct slice stream)
{
    label->size = 0;
    buf_add(label, LABEL_VERSION);
    pack_slice(label, stream);
}

bool label_add_schema(struct buf *label, struct slice message)
{
    size_t before = label->size;
    pack_u32(label, (uint32_t)message.size);
    uLongf size = MIN(compressBound(message.size), LONGEST_LABEL - label->size);
    bool fits = message.size <= LONGEST_SCHEMA &&
                compress((Bytef *)buf_reserve(label, size), &size, (const Bytef *)message.data,
                         message.size) == Z_OK;
    label->size = fits ? label->size + size : before;
    return fits;
}

struct slice label_stream(struct slice label)
{
    if (!slice_starts_with(label, LABEL_VERSION))
        return SLICE_NONE;
    return unpack_slice(&(struct unpacker){.rest = slice_from(label, LABEL_VERSION.size)});
}

struct slice label_without_schema(struct slice label)
{
    struct slice stream = label_stream(label);
    return stream.data ? slice_between(label.data, stream.data + stream.size) : SLICE_NONE;
}

struct slice label_schema(struct slice label, struct buf *scratch)
{
    struct slice head = label_without_schema(label);
    if (!head.data)
        return SLICE_NONE;
    struct unpacker u = {.rest = slice_from(label, head.size)};
    uLongf size = unpack_u32(&u);
    scratch->size = 0;
    if (size == 0 || size > LONGEST_SCHEMA ||
        uncompress((Bytef *)buf_reserve(scratch, size), &size, (const Bytef *)u.rest.data,
                   u.rest.size) != Z_OK)
        return SLICE_NONE;
    scratch->size = size;
    struct slice message = buf_slice(scratch);
    return jscan_valid(message) && message.data[0] == '{' ? message : SLICE_NONE;
}
