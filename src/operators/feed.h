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

/* The same for one that chooses a format itself if the options have none, and goes on at a mark. */
void feed_check_formats(struct draft *d);
void feed_resume(struct splitter *s, const json_t *options, enum format format,
                 struct split_mark from);

enum format feed_format(const char *name);

/* Emits a record, with the field that the option "origin" asks for, or a dead letter that says
 * where in `origin` the piece is. */
void feed_emit(struct host *h, struct ticket *t, const struct piece *piece, const char *origin);

/* Logs what the splitter has had to assume, as feed_publish() does. */
void feed_report(struct host *h, struct splitter *s, const char *origin);

/* Publishes every piece that the splitter has. Fails if the rest cannot be read. */
MUST_CHECK bool feed_publish(struct host *h, struct splitter *s, bool at_end, const char *origin,
                             struct error *err);

/* Gives the error for a PIECE_FATAL. */
bool feed_fatal(const struct piece *piece, const char *origin, struct error *err);

#endif
