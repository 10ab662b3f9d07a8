#include "flow/language.h"
#include "flow/kettle_in/kettle_in.h"

static void write_flow(struct flow *f, enum nesting nesting, struct buf *out)
{
    (void)nesting, (void)out;
    refuse(f->binder, 0, "this language cannot be written yet");
}

const struct language kettle_language = {
    .name = "kettle",
    .title = "Kettle",
    .extension = ".ktr",
    .read = kettle_read,
    .write = write_flow,
    .joins = false,
};
