/* What --input and --db say of a flow's tables and files. */
#ifndef ETL_FLOW_RUN_INPUTS_H
#define ETL_FLOW_RUN_INPUTS_H

#include "flow/run/database.h"

struct flow_input {
    const char *given; /* NAME=FILE */
    /* Its columns, once they have been inferred, for each time that the flow is read. */
    struct dataset_field *fields;
    size_t field_count;
    const char *problem; /* why they cannot be */
};

struct flow_inputs {
    struct flow_input *list;
    size_t count;
    struct flow_db *db; /* or NULL */
    struct arena arena;
};

/* Before the flow is read: lets it ask about tables. */
void inputs_offer(struct flow_inputs *all, struct flow *f);
/* Afterwards: gives datasets their paths, and refuses an input that nothing reads. */
void inputs_apply(struct flow_inputs *all, struct flow *f);

#endif
