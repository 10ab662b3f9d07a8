#include "base/spec.h"
#include "cli/board.h"
#include "cli/output.h"
#include "cli/sampler.h"

/* Leaves one stage in the report, and has its health stand for the whole. */
static bool narrow(const struct site *site, json_t *report, const char *name, struct error *err)
{
    json_t *stage = topology_find_stage(json_object_get(report, "stages"), name, err);
    if (!stage) {
        site_find_stage(site, name, err); /* it knows of queries too */
        return false;
    }
    bool healthy = !spec_is(stage, "state", "failing") && !spec_bool(stage, "stale");
    json_object_update_new(report,
                           json_pack("{sb s{sO}}", "healthy", healthy, "stages", name, stage));
    return true;
}

static enum exit_status show(const struct site *site, json_t *report)
{
    const struct arguments *a = site->arguments;
    struct error err;
    const char *name = a->words[0];
    if (name && !narrow(site, report, name, &err))
        return complain(STATUS_USAGE, "%s", err.text);
    if (argument(a, "--json"))
        output_json(json_incref(report));
    else if (name)
        board_print_stage(report, name);
    else
        board_print(report);
    output_warnings(report);
    return !spec_bool(report, "running")  ? STATUS_NOT_RUNNING
           : spec_bool(report, "healthy") ? STATUS_OK
                                          : STATUS_FAILED;
}

static enum exit_status show_site(struct site *site)
{
    struct sampler sampler;
    sampler_open(&sampler, site);
    struct error err;
    json_t *report = sampler_take(&sampler, &err);
    enum exit_status status = report ? show(site, report) : complain_of(&err);
    json_decref(report);
    sampler_close(&sampler);
    return status;
}

static enum exit_status status(const struct arguments *a)
{
    return site_with(a, SITE_INSPECT, show_site);
}

const struct command status_command = {
    .name = "status",
    .usage = "[STAGE]",
    .summary = "show each stage's state, counts, rates and lag, and the bottleneck",
    .most_words = 1,
    .flags = {FLAG_JSON, FLAG_STATE_DIR, FLAG_BROKERS},
    .run = status,
};
