/* The messages of the Singer protocol, each a JSON object on one line. */
#ifndef ETL_PROTOCOL_SINGER_H
#define ETL_PROTOCOL_SINGER_H

#include "base/buf.h"

enum singer_type {
    SINGER_RECORD,
    SINGER_SCHEMA,
    SINGER_STATE,
    SINGER_BATCH,  /* it points to records in files */
    SINGER_OTHER,  /* a message of some other type, or an empty line */
    SINGER_NOISE,  /* text that is not meant as a message */
    SINGER_BROKEN, /* text that is, for the reason in `problem` */
};

/* Its slices are JSON, from the line that was read. */
struct singer_message {
    enum singer_type type;
    struct slice stream; /* a string */
    struct slice body;   /* the record, the schema, or the state's value */
    struct slice keys;   /* a schema's key properties; may be absent */
    const char *problem;
};

struct singer_message singer_read(struct slice line);
/* Appends a RECORD or a SCHEMA, and its line end. */
void singer_write(struct buf *out, const struct singer_message *m);

#endif
