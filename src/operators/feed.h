/* What all sources do with the pieces of their input. */
#ifndef ETL_OPERATORS_FEED_H
#define ETL_OPERATORS_FEED_H

#include "operators/host.h"
#include "protocol/splitter.h"

enum format feed_format(const char *name);

/* Emits a record, or a dead letter that says where in `origin` the piece is. */
void feed_emit(struct host *h, struct ticket *t, const struct piece *piece, const char *origin);

/* Publishes every piece that the splitter has. Fails if the rest cannot be read. */
MUST_CHECK bool feed_publish(struct host *h, struct splitter *s, bool at_end, const char *origin,
                             struct error *err);

/* Gives the error for a PIECE_FATAL. */
bool feed_fatal(const struct piece *piece, const char *origin, struct error *err);

#endif
