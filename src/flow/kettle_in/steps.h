/* The kinds of steps that can be read. Each file of them has a table. */
#ifndef ETL_FLOW_KETTLE_IN_STEPS_H
#define ETL_FLOW_KETTLE_IN_STEPS_H

#include "flow/kettle_in/values.h"

enum ktr_habit {
    KTR_STARTS = 1 << 0,     /* it needs no input, and starts from one row with no fields */
    KTR_NO_INPUT = 1 << 1,   /* and cannot be read with any */
    KTR_OWN_INPUT = 1 << 2,  /* it opens its inputs by itself */
    KTR_ROW_BY_ROW = 1 << 3, /* so copies of it may share the rows */
    KTR_REJECTS = 1 << 4,    /* it gives the hop for errors its rows */
    KTR_WRITES = 1 << 5,     /* so its rows are not shown if it leads nowhere */
    KTR_SOURCE = KTR_STARTS | KTR_NO_INPUT,
};

/* Changes the rows that reach the step into those that leave it, and gives NULL; or gives an outlet
 * that has those. One that sets the outlets of its hops instead leaves `rows` with no plan. */
typedef const struct ktr_outlet *ktr_step_reader(struct ktr *r, struct ktr_rows *rows);

/* A table ends with an entry that has no type. */
struct ktr_step {
    const char *type;
    ktr_step_reader *read;
    unsigned habits;
};

extern const struct ktr_step ktr_source_steps[], ktr_file_steps[], ktr_table_steps[],
    ktr_select_steps[], ktr_mapping_steps[], ktr_calculator_steps[], ktr_string_steps[],
    ktr_concat_steps[], ktr_routing_steps[], ktr_sorting_steps[], ktr_numbering_steps[],
    ktr_group_steps[], ktr_join_steps[];

/* The hop from the step that an option names. NULL, and refused, if no rows come from it. */
const struct ktr_hop *ktr_hop_from(struct ktr *r, const char *option);
/* The rows of all the hops into the step but one, which may be NULL. */
struct ktr_rows ktr_input(struct ktr *r, const struct ktr_hop *except);
/* The rows of all of them, for a step that needs those more than once. */
const struct ktr_outlet *ktr_shared_input(struct ktr *r);
/* Publishes rows as "STEP (detail)". */
const struct ktr_outlet *ktr_publish_part(struct ktr *r, const char *detail, struct ktr_rows *rows);
/* Gives the hops that carry no errors their rows: all to each, or in turn. */
void ktr_send(struct ktr *r, const struct ktr_outlet *outlet);

#endif
