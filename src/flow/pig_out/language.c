#include "flow/language.h"
#include "flow/pig_in/pig_in.h"

static void write_flow(struct flow *f, enum nesting nesting, struct buf *out)
{
    (void)nesting, (void)out;
    refuse(f->binder, 0, "this language cannot be written yet");
}

const struct language pig_language = {
    .name = "pig",
    .title = "Pig Latin",
    .extension = ".pig",
    .read = pig_read,
    .write = write_flow,
    .joins = true,
};
