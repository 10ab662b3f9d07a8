/* Takes status documents of a topology, which may stop, start and change between them. */
#ifndef ETL_CLI_SAMPLER_H
#define ETL_CLI_SAMPLER_H

#include "cli/site.h"

struct sampler {
    json_t *stages; /* as they last ran; until then, as the file has them */
    json_t *storage_spec;
    struct storage storage;
    struct inspector *inspector;
};

void sampler_open(struct sampler *s, const struct site *site);
void sampler_close(struct sampler *s);

/* See supervisor/report.h. */
json_t *sampler_take(struct sampler *s, struct error *err);

#endif
