#include "cli/sampler.h"

#include "adapters/plan.h"
#include "base/log.h"
#include "supervisor/report.h"

static void use_storage(struct sampler *s, json_t *spec)
{
    inspect_close(s->inspector);
    json_decref(s->storage_spec);
    s->storage_spec = json_incref(spec);
    s->storage = plan_storage(spec);
    s->inspector = inspect_open(&s->storage);
}

void sampler_open(struct sampler *s, const struct site *site)
{
    *s = (struct sampler){.stages = json_incref(site->topology.stages)};
    use_storage(s, site->storage_spec);
}

void sampler_close(struct sampler *s)
{
    inspect_close(s->inspector);
    json_decref(s->storage_spec);
    json_decref(s->stages);
}

/* An older supervisor refuses the request, and then the file has to do. */
static bool follow_topology(struct sampler *s, struct error *err)
{
    json_t *running = NULL;
    if (!report_ask(s->storage_spec, "topology", &running, err))
        return false;
    json_t *storage = json_object_get(running, "storage");
    if (storage) {
        json_decref(s->stages);
        s->stages = json_incref(json_object_get(running, "stages"));
        log_hide(json_object_get(running, "hidden"));
    }
    /* It was first started, or migrated, since the site was found. */
    if (storage &&
        !json_equal(json_object_get(storage, "engine"), json_object_get(s->storage_spec, "engine")))
        use_storage(s, storage);
    json_decref(running);
    return true;
}

json_t *sampler_take(struct sampler *s, struct error *err)
{
    json_t *live = NULL;
    if (!follow_topology(s, err) || !report_ask(s->storage_spec, "status", &live, err))
        return NULL;
    json_t *report = report_make(s->stages, s->storage_spec, s->inspector, live, err);
    json_decref(live);
    return report;
}
