/* What a stopped `file` sink has written beyond its last commit. */
#ifndef ETL_OPERATORS_FILE_SINK_H
#define ETL_OPERATORS_FILE_SINK_H

#include "base/buf.h"
#include "base/error.h"

#include <jansson.h>

/* In SPACE_OPERATOR. Its value is the serial of a note whose whole account is committed. */
#define FILE_SINK_COVERED SLICE_LITERAL("covered")

/* The file has the records of this partition that are below `offset` and no later than `time`. */
struct written {
    struct slice stage, output;
    int partition;
    int64_t offset, time;
};

typedef void written_visitor(void *context, const struct written *w);

/* Takes back a torn append, as the sink's next start would. `folder` is the stage's, whose lock the
 * caller holds, and `covered` is what is stored under FILE_SINK_COVERED. `visit` may be NULL. */
MUST_CHECK bool file_sink_review(const json_t *spec, const char *folder, struct slice covered,
                                 written_visitor *visit, void *context, struct error *err);

#endif
