/* Topologies as a language of flows. */
#include "flow/language.h"

static void read_topology(struct flow *f, const struct part *part)
{
    refuse(f->binder, part->base, "a topology cannot be read as a flow");
}

static void write_topology(struct flow *f, enum nesting nesting, struct buf *out)
{
    (void)nesting;
    (void)out;
    refuse(f->binder, 0, "this flow cannot be written as a topology");
}

const struct language topology_language = {
    .name = "topology",
    .title = "a topology",
    .extension = ".yaml",
    .read = read_topology,

    .write = write_topology,
};
