#include "flow/kettle_in/kettle_in.h"

void kettle_read(struct flow *f, const struct part *part)
{
    refuse(f->binder, part->base, "this language cannot be read yet");
}
