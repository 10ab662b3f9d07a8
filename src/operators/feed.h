/* What all sources do with the pieces of their input. */
#ifndef ETL_OPERATORS_FEED_H
#define ETL_OPERATORS_FEED_H

#include "config/kind.h"
#include "operators/host.h"
#include "protocol/splitter.h"

/* For a source that reads a stream of bytes: its options, their check, and the start of a stream.
 */
extern const struct option feed_options[];
void feed_check(struct draft *d);
void feed_begin(struct splitter *s, const json_t *options);

enum format feed_format(const char *name);

/* Emits a record, or a dead letter that says where in `origin` the piece is. */
void feed_emit(struct host *h, struct ticket *t, const struct piece *piece, const char *origin);

/* Publishes every piece that the splitter has. Fails if the rest cannot be read. */
MUST_CHECK bool feed_publish(struct host *h, struct splitter *s, bool at_end, const char *origin,
                             struct error *err);

/* Gives the error for a PIECE_FATAL. */
bool feed_fatal(const struct piece *piece, const char *origin, struct error *err);

#endif
