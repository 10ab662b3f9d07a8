/* What the runner's thread does with the parcels that it is sent. */
#ifndef ETL_OPERATORS_SQL_EVALUATION_H
#define ETL_OPERATORS_SQL_EVALUATION_H

#include "operators/sql/runner.h"

struct evaluation;

/* Takes the parcel, and may wait. */
typedef void parcel_sender(void *context, struct parcel *p);

/* Work is cut short once `*stopping` is true. */
struct evaluation *evaluation_new(size_t max_record, const atomic_bool *stopping,
                                  parcel_sender *send, void *context);
void evaluation_free(struct evaluation *e);
void evaluation_take(struct evaluation *e, struct parcel *p);

#endif
