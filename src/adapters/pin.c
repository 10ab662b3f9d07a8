/* A stage that works on local files belongs to one host, the first to run it. What is stored is
 * {host, machine, state_dir}; the last two tell when that host is gone for good. */
#include "adapters/pin.h"

#include "adapters/stage.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/units.h"

#include <errno.h>
#include <stdlib.h>

json_t *pin_describe(const json_t *storage)
{
    return json_pack("{ss? ss? ss}", "host", spec_string(storage, "host"), "machine",
                     spec_string(storage, "machine"), "state_dir",
                     spec_string(storage, "state_dir"));
}

/* Whether the owner's state directory was on this machine, and is no more. */
static bool is_gone(const json_t *pin, const json_t *own)
{
    if (!json_equal(json_object_get(pin, "machine"), json_object_get(own, "machine")))
        return false;
    char *path = mem_format("%s/" HOST_FILE, spec_string(pin, "state_dir"));
    struct buf name = {0};
    struct error err;
    bool gone = file_load(path, KIB(1), &name, &err)
                    ? !slice_starts_with(buf_slice(&name), spec_slice(pin, "host"))
                    : err.code == ENOENT;
    buf_free(&name);
    free(path);
    return gone;
}

bool pin_claim(struct host *h, bool *is_ours, struct error *err)
{
    struct slice stored = SLICE_NONE;
    if (!engine_get(h->engine, h->tenure.shards->number, SPACE_STAGE, PIN_KEY, &stored, err))
        return false;
    json_t *pin = stored.data ? json_loadb(stored.data, stored.size, 0, NULL) : NULL;
    json_t *own = pin_describe(json_object_get(h->orders, "storage"));
    bool was_ours = json_equal(json_object_get(pin, "host"), json_object_get(own, "host"));
    /* To adopt it once is enough; after that, a host that adopts it in turn must win. */
    bool adopts = spec_bool(h->orders, "adopt") && !h->reported_for_duty;
    *is_ours = !pin || was_ours || adopts || is_gone(pin, own);
    if (!*is_ours)
        log_say(LOG_INFO, h->name,
                "standing by: its files are on the host %s. If that is gone for good, use --adopt",
                spec_string(pin, "host"));
    else if (pin && !was_ours)
        log_say(LOG_WARN, h->name, "taking over from the host %s", spec_string(pin, "host"));
    if (*is_ours && !json_equal(pin, own)) {
        char *text = json_dumps(own, JSON_COMPACT);
        host_put(h, NULL, SPACE_STAGE, PIN_KEY, slice_of(text));
        free(text);
    }
    json_decref(own);
    json_decref(pin);
    return true;
}
