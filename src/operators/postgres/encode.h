/* Turns a record into a row: a line for COPY if the table takes that, and otherwise an object for
 * json_to_recordset(), with each value under its column's index and the row's own under "n". */
#ifndef ETL_OPERATORS_POSTGRES_ENCODE_H
#define ETL_OPERATORS_POSTGRES_ENCODE_H

#include "operators/postgres/batch.h"
#include "operators/postgres/table.h"

/* Zero it, and set `stage`. */
struct encoder {
    const char *stage;
    struct slice *values; /* of each column */
    size_t capacity;
    struct buf has, scratch, literal;
    struct map strays; /* fields with no column, of which the log has told */
};

/* Gives the batch's last row its text and shape, or else its refusal. */
void encode_row(struct encoder *e, const struct table *t, struct slice record, struct batch *b);
/* Whether a field, which may be absent, says yes. */
bool encode_is_true(struct slice value, struct buf *scratch);
void encoder_free(struct encoder *e);

#endif
