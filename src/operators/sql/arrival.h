/* What a `sql` stage does with a record as it comes: it runs the queries that go record by record,
 * and keeps it for the windows of the others. Queries fail apart, and a record is one dead letter
 * for all that it fails. */
#ifndef ETL_OPERATORS_SQL_ARRIVAL_H
#define ETL_OPERATORS_SQL_ARRIVAL_H

#include "operators/sql/crew.h"

struct arrivals {
    struct crew *crew;
    bool drops_late;
    int64_t now; /* by the wall clock */
};

/* Finishes the ticket. */
void arrival_take(const struct arrivals *a, struct ticket *t);

#endif
