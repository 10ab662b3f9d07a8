/* Feeding rows to a node's summaries, so that a row counts for all of them or for none. `states`
 * has the node's `state_size` bytes. A function that gives false has reported a mishap. */
#ifndef ETL_SQL_RUN_TALLY_H
#define ETL_SQL_RUN_TALLY_H

#include "sql/run/machine.h"

/* Computes the arguments into their slots, and makes sure that each summary will take them. */
bool tallies_read(struct machine *m, struct node *n, const char *states);
/* Reads the arguments and adds them. What the states keep goes to the node's arena. */
bool tallies_take(struct machine *m, struct node *n, char *states);
/* Sets the summaries' slots. Those that sort have held the rows of one group, which they drop. */
bool tallies_finish(struct machine *m, struct node *n, char *states);

#endif
