/* What SQL says of a table beyond its columns and their types. Each is a trait whose value is
 * "yes", unless said otherwise. */
#ifndef ETL_FLOW_SQL_IN_TRAITS_H
#define ETL_FLOW_SQL_IN_TRAITS_H

/* Of a field. */
#define TRAIT_NOT_NULL "not null"
#define TRAIT_UNIQUE "unique"
#define TRAIT_KEY "primary key" /* its position in the key, from 1 */
#define TRAIT_DEFAULT "default" /* a constant, as a cast to text gives it: a value, not SQL */
/* An expression in SQL, which an INSERT spells out; or "serial", or BY_DATABASE. */
#define TRAIT_COMPUTED "computed default"
/* The table is not of the flow's making, and has a default of its own. A write that gives the
 * column no value has no field for it. */
#define BY_DATABASE "database"

/* Of a write that replaces rows: the statement by which the script itself removes them all. */
#define TRAIT_EMPTIES "empties"
#define BY_DELETE "delete"
#define BY_TRUNCATE "truncate"
#define BY_TRUNCATE_WITH_NEXT "truncate with the next" /* step, in one statement */
#define TRAIT_RESTARTS "restart identity"
/* Of such a write: the script is all in one transaction, so it needs none of its own. */
#define TRAIT_IN_TRANSACTION "in transaction"

/* Of a FLOW_DROP step: a missing table is no error. */
#define TRAIT_IF_EXISTS "if exists"
#define TRAIT_CASCADE "cascade"

/* Of a FLOW_DROP step or a view, with a name after it: that view, which the flow is yet to make, is
 * dropped first. The value is "yes" or TRAIT_CASCADE. */
#define TRAIT_DROPS_VIEW "drop view "

#endif
