#include "operators/sql/registry.h"

json_t *registry_load(struct host *h)
{
    (void)h;
    return json_array();
}

json_t *registry_amend(struct host *h, const json_t *request)
{
    (void)h, (void)request;
    return json_pack("{ss}", "error", "this build has no ad-hoc queries");
}

void registry_note_failure(struct host *h, const char *stream, const char *reason)
{
    (void)h, (void)stream, (void)reason;
}
