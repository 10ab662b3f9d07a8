/* What SQL says of a table beyond its columns and their types. Each is a trait whose value is
 * "yes", unless said otherwise. */
#ifndef ETL_FLOW_SQL_IN_TRAITS_H
#define ETL_FLOW_SQL_IN_TRAITS_H

/* Of a field. */
#define TRAIT_NOT_NULL "not null"
#define TRAIT_UNIQUE "unique"
#define TRAIT_KEY "primary key" /* its position in the key, from 1 */
#define TRAIT_DEFAULT "default" /* a constant, as a cast to text gives it: a value, not SQL */
/* An expression in SQL, or "serial". Only the reader uses it: an INSERT spells it out. */
#define TRAIT_COMPUTED "computed default"

/* Of a FLOW_DROP step: a missing table is no error. */
#define TRAIT_IF_EXISTS "if exists"

#endif
