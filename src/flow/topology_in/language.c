/* Topologies as a language of flows. */
#include "flow/language.h"

#include "flow/topology_in/topology_in.h"

static void write_topology(struct flow *f, enum nesting nesting, struct buf *out)
{
    (void)nesting;
    (void)out;
    refuse(f->binder, 0,
           "only `flow convert` writes this flow as a topology; run that to check it");
}

const struct language topology_language = {
    .name = "topology",
    .title = "a topology",
    .extension = ".yaml",
    .read = topology_read,
    .amend = topology_amend,
    .write = write_topology,
};
