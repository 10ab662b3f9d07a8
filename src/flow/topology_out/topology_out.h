/* Writes a flow as a topology. See docs/flow-topology.md. */
#ifndef ETL_FLOW_TOPOLOGY_OUT_TOPOLOGY_OUT_H
#define ETL_FLOW_TOPOLOGY_OUT_TOPOLOGY_OUT_H

#include "flow/flow.h"

struct flow_db;

struct topology_request {
    const char *folder; /* where the topology will be, which exists */
    const char *name;   /* a wish; or NULL for that of the folder */
    struct flow_db *db; /* that has the tables, or NULL */
    const char *url;    /* of `db` */
    const char *const *dictionaries;
    size_t dictionary_count;
};

struct topology_file {
    const char *name;
    struct slice text;
};

/* In the flow's arena. */
struct topology_files {
    struct slice topology;
    struct topology_file *pieces; /* that go beside it */
    size_t piece_count;
};

/* Afterwards the flow is good only for its remarks and its error. */
bool topology_write(struct flow *f, const struct topology_request *request,
                    struct topology_files *files);

#endif
