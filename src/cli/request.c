#include "cli/request.h"

#include "supervisor/repairer.h"

json_t *request_make(const struct site *site, const json_t *spec, json_t *request)
{
    struct repairer repairer;
    struct error err;
    json_t *reply = NULL;
    if (repairer_open(&repairer, site->storage_spec, site->topology.hidden, spec, &err))
        reply = repairer_ask(&repairer, json_incref(request), &err);
    repairer_close(&repairer);
    json_decref(request);
    if (!reply)
        complain_of(&err);
    return reply;
}
