#include "adapters/counts.h"
#include "adapters/plan.h"
#include "base/clock.h"
#include "base/spec.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/site.h"
#include "supervisor/control.h"

#include <errno.h>
#include <stdio.h>

/* `*live` is the supervisor's answer, or NULL if the topology is not running. */
static bool ask_supervisor(const struct site *site, json_t **live, struct error *err)
{
    struct channel channel = {.fd = control_connect(site->storage_spec, err)};
    if (channel.fd < 0)
        return err->code == ESRCH;
    bool sent = channel_send(channel.fd, json_pack("{ss}", "op", "status"));
    int result = sent ? channel_receive(&channel, true, live) : -1;
    channel_close(&channel);
    return result != 0 || error_set(err, "the supervisor does not answer; is it suspended?");
}

/* Null once it has failed for one stage, as the others would only make the user wait. */
static json_t *measure_lag(struct site *site, const json_t *spec, bool *measurable)
{
    struct stage_plan plan = plan_stage(&site->storage, spec);
    struct error err;
    int64_t lag = 0;
    if (*measurable && !inspect_lag(site->inspector, &plan, &lag, &err)) {
        complain(STATUS_OK, "cannot measure lag: %s", err.text);
        *measurable = false;
    }
    plan_free(&plan);
    return *measurable ? json_integer(lag) : json_null();
}

static json_t *describe_stage(const struct counts *c, const json_t *live, json_t *lag)
{
    const char *state = spec_string(live, "state");
    const char *error = spec_string(live, "error") ? spec_string(live, "error") : c->last_error;
    json_t *pids = json_object_get(live, "module_pids");
    return json_pack(
        "{ss sO? so sI sI sI sI so sI ss? ss?}", "state", state ? state : "stopped", "pid",
        json_object_get(live, "pid"), "module_pids", pids ? json_incref(pids) : json_array(), "in",
        (json_int_t)c->of[COUNT_IN], "out", (json_int_t)c->of[COUNT_OUT], "dropped",
        (json_int_t)c->of[COUNT_DROPPED], "dead", (json_int_t)c->of[COUNT_DEAD], "lag", lag,
        "restarts", (json_int_t)c->of[COUNT_RESTARTS], "last_success",
        c->last_success ? clock_format(c->last_success).text : NULL, "last_error", error);
}

static bool describe_stages(struct site *site, const json_t *live, json_t *rows, struct error *err)
{
    bool measurable = !site->storage.kafka || site->storage.brokers;
    bool ok = true;
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach(site->topology.stages, name, spec) {
        /* Lag comes first, so that counts beside a lag of 0 are complete. */
        json_t *lag = measure_lag(site, spec, &measurable);
        struct counts counts = {0};
        ok = ok && counts_inspect(&counts, site->inspector, spec_string(spec, "id"), err);
        json_object_set_new(
            rows, name,
            describe_stage(&counts, json_object_get(json_object_get(live, "stages"), name), lag));
        counts_free(&counts);
    }
    return ok;
}

static void print_status(const struct site *site, const json_t *live, const json_t *rows)
{
    printf("%s, on the %s engine, is ", site->storage.topology,
           spec_string(site->storage_spec, "engine"));
    if (live)
        printf("running as process %d\n\n", (int)spec_int(live, "pid"));
    else
        printf("not running\n\n");
    output_table("STAGE", rows,
                 (const char *const[]){"state", "in", "out", "dropped", "dead", "lag", "restarts",
                                       "last_success", NULL});
    const char *heading = "\nLast errors:\n";
    const char *name = NULL;
    json_t *row = NULL;
    json_object_foreach((json_t *)rows, name, row) {
        if (!spec_string(row, "last_error"))
            continue;
        printf("%s  %s: ", heading, name);
        output_text(spec_slice(row, "last_error"));
        putchar('\n');
        heading = "";
    }
}

static enum exit_status report(struct site *site)
{
    struct error err;
    json_t *live = NULL;
    json_t *rows = json_object();
    bool ok = ask_supervisor(site, &live, &err) && describe_stages(site, live, rows, &err);
    if (ok && argument(site->arguments, "--json"))
        output_json(json_pack("{ss ss sb sO? sO}", "name", site->storage.topology, "engine",
                              spec_string(site->storage_spec, "engine"), "running", live != NULL,
                              "pid", json_object_get(live, "pid"), "stages", rows));
    else if (ok)
        print_status(site, live, rows);
    enum exit_status status = !ok ? complain_of(&err) : live ? STATUS_OK : STATUS_NOT_RUNNING;
    const char *name = NULL;
    json_t *row = NULL;
    json_object_foreach(rows, name, row) {
        if (spec_is(row, "state", "failing"))
            status = STATUS_FAILED;
    }
    json_decref(rows);
    json_decref(live);
    return status;
}

static enum exit_status status(const struct arguments *a)
{
    return site_with(a, SITE_INSPECT, report);
}

const struct command status_command = {
    .name = "status",
    .usage = "",
    .summary = "show each stage's state, counts and lag",
    .flags = {FLAG_JSON, FLAG_STATE_DIR, FLAG_BROKERS},
    .run = status,
};
