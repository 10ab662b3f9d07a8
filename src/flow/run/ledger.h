/* How a flow asks for an append that may be run again. */
#ifndef ETL_FLOW_RUN_LEDGER_H
#define ETL_FLOW_RUN_LEDGER_H

/* Of a write that appends to the user's table: a name. A run first takes back the rows that the
 * last one has added under that name, which are listed in a table of the same database. */
#define TRAIT_OWNER "owner"
#define LEDGER_TABLE "etlctl_appended_v1"

#endif
