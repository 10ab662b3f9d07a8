#include "flow/pig_in/pig_in.h"

void pig_read(struct flow *f, const struct part *part)
{
    refuse(f->binder, part->base, "this language cannot be read yet");
}
