/* What is stored beside a record that comes from a Singer tap: its stream, and the SCHEMA message
 * in force for it. docs/formats.md gives the layout.
 *
 * Each label is whole in itself, so it holds whatever expires, and on whichever host the record is
 * read or tried again. Compressed, a schema is about as long as one of its records. */
#ifndef ETL_PROTOCOL_LABEL_H
#define ETL_PROTOCOL_LABEL_H

#include "base/buf.h"

enum {
    LONGEST_LABEL = 65536,
    LONGEST_STREAM_NAME = 1024,
};

/* Replaces `label` with one that names only the stream. */
void label_begin(struct buf *label, struct slice stream);
/* Fails, and leaves the label as it is, if the message is too long. */
bool label_add_schema(struct buf *label, struct slice message);

/* These take any bytes. What a label lacks, or holds in a form that is unknown, is absent. */
struct slice label_stream(struct slice label);
struct slice label_without_schema(struct slice label);
/* A valid JSON object, in `scratch`. */
struct slice label_schema(struct slice label, struct buf *scratch);

#endif
