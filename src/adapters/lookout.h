/* Whether the stages that a source is `after` have drained, and how far they have come. It goes by
 * what is committed alone, so it is right on any host and after any kill. */
#ifndef ETL_ADAPTERS_LOOKOUT_H
#define ETL_ADAPTERS_LOOKOUT_H

#include "topics/inspect.h"

struct lookout {
    const struct storage *storage;
    struct inspector *inspector;
    const json_t *spec;    /* of the source */
    const json_t *awaited; /* see link.h */
    int64_t known;         /* the mark for which it has run; or 0 */
    bool once;             /* under `etlctl run`: the stages have ended */
};

struct sighting {
    int64_t mark;   /* never 0 */
    char *obstacle; /* such as "load, which has records to read", to be freed; or NULL */
};

/* Looks for no obstacle if the mark is the known one. On Kafka it can block for many seconds. */
MUST_CHECK bool lookout_take(const struct lookout *l, struct sighting *seen, struct error *err);

#endif
