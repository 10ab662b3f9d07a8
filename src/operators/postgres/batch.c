#include "operators/postgres/batch.h"

#include "base/units.h"

#include <stdlib.h>

struct row *batch_add(struct batch *b)
{
    if (b->count == b->capacity) {
        b->capacity = MAX(b->capacity * 2, 64);
        b->rows = mem_resize(b->rows, b->capacity, sizeof *b->rows);
    }
    b->rows[b->count] = (struct row){0};
    return &b->rows[b->count++];
}

const struct shape *batch_shape(struct batch *b, struct slice has)
{
    struct shape *shape = map_add(&b->shapes, has, sizeof *shape + has.size);
    if (shape->number == 0) {
        shape->number = b->shapes.count;
        memcpy(shape->has, has.data, has.size);
    }
    return shape;
}

void batch_clear(struct batch *b)
{
    for (size_t i = 0; i < b->count; i++)
        free(b->rows[i].refusal);
    b->count = 0;
    buf_reset(&b->text, MIB(8));
    map_free(&b->shapes);
    map_free(&b->lanes);
}

void batch_free(struct batch *b)
{
    batch_clear(b);
    buf_free(&b->text);
    free(b->rows);
    *b = (struct batch){0};
}
