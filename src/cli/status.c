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

/* What is stored of one stage. */
struct findings {
    struct counts counts;
    json_t *hosts; /* how many shards each has, by name; null while they change hands */
    json_t *lag;
};

static void note_summary(void *context, struct slice summary)
{
    counts_add_stored(&((struct findings *)context)->counts, summary);
}

static void note_host(void *context, const char *host, int shards)
{
    json_object_set_new(((struct findings *)context)->hosts, host,
                        shards < 0 ? json_null() : json_integer(shards));
}

/* Once the brokers have failed to answer, they are not asked again, and the local copy serves. */
static bool look_at(struct site *site, const json_t *spec, bool *reachable, struct findings *f,
                    struct error *err)
{
    struct stage_plan plan = plan_stage(&site->storage, spec);
    int64_t lag = 0;
    /* Lag comes first, so that counts beside a lag of 0 are complete. */
    if (*reachable && !(inspect_lag(site->inspector, &plan, &lag, err) &&
                        inspect_census(site->inspector, &plan,
                                       &(struct census){note_summary, note_host, f}, err))) {
        complain(STATUS_OK, "showing only this host's counts, and no lag: %s", err->text);
        counts_free(&f->counts);
        *reachable = false;
    }
    f->lag = *reachable ? json_integer(lag) : json_null();
    bool ok = *reachable || counts_inspect(&f->counts, site->inspector, plan.id, err);
    plan_free(&plan);
    return ok;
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
    bool reachable = !site->storage.kafka || site->storage.brokers;
    bool ok = true;
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach(site->topology.stages, name, spec) {
        struct findings f = {.hosts = json_object()};
        ok = ok && look_at(site, spec, &reachable, &f, err);
        json_t *row = describe_stage(&f.counts,
                                     json_object_get(json_object_get(live, "stages"), name), f.lag);
        if (site->storage.kafka)
            json_object_set(row, "hosts", f.hosts);
        json_object_set_new(rows, name, row);
        json_decref(f.hosts);
        counts_free(&f.counts);
    }
    return ok;
}

/* For each host, the stages that it has work in, or may have in a moment. */
static json_t *find_work_of_hosts(const struct site *site, const json_t *live, const json_t *rows)
{
    json_t *work = json_object();
    const char *name = NULL;
    json_t *row = NULL;
    json_object_foreach((json_t *)rows, name, row) {
        const char *host = NULL;
        json_t *shards = NULL;
        json_object_foreach(json_object_get(row, "hosts"), host, shards) {
            if (!json_object_get(work, host))
                json_object_set_new(work, host, json_array());
            if (json_is_null(shards) || json_integer_value(shards) > 0)
                json_array_append_new(json_object_get(work, host), json_string(name));
        }
    }
    /* A host whose stages are all pinned to others is in no group. */
    if (live && site->storage.host && json_object_size(work) > 0 &&
        !json_object_get(work, site->storage.host))
        json_object_set_new(work, site->storage.host, json_array());
    return work;
}

static void warn_of_idle_hosts(const json_t *work)
{
    const char *host = NULL;
    json_t *stages = NULL;
    json_object_foreach((json_t *)work, host, stages) {
        if (json_array_size(stages) == 0)
            complain(STATUS_OK,
                     "warning: the host %s has no work, and only stands by; a stage is "
                     "shared by as many hosts as its input has partitions",
                     host);
    }
}

static void print_hosts(const struct site *site, const json_t *rows, const json_t *work)
{
    if (json_object_size(work) > 0)
        printf("\nHosts:\n");
    const char *host = NULL;
    json_t *stages = NULL;
    json_object_foreach((json_t *)work, host, stages) {
        printf("  ");
        output_text(slice_of(host));
        printf("%s:",
               site->storage.host && strcmp(host, site->storage.host) == 0 ? " (this one)" : "");
        for (size_t i = 0; i < json_array_size(stages); i++) {
            const char *name = json_string_value(json_array_get(stages, i));
            int64_t shards = spec_int(json_object_get(json_object_get(rows, name), "hosts"), host);
            printf("%s %s", i ? "," : "", name);
            if (shards > 1)
                printf(" (%lld shards)", (long long)shards);
        }
        puts(json_array_size(stages) ? "" : " no work");
    }
}

static void print_status(const struct site *site, const json_t *live, const json_t *rows,
                         const json_t *work)
{
    printf("%s, on the %s engine, is ", site->storage.topology,
           spec_string(site->storage_spec, "engine"));
    if (live)
        printf("running as process %d\n\n", (int)spec_int(live, "pid"));
    else
        printf("not running%s\n\n", json_object_size(work) > 0 ? " on this host" : "");
    output_table("STAGE", rows,
                 (const char *const[]){"state", "in", "out", "dropped", "dead", "lag", "restarts",
                                       "last_success", NULL});
    print_hosts(site, rows, work);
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
    json_t *work = find_work_of_hosts(site, live, rows);
    if (ok && argument(site->arguments, "--json"))
        output_json(json_pack("{ss ss sb sO? ss* sO* sO}", "name", site->storage.topology, "engine",
                              spec_string(site->storage_spec, "engine"), "running", live != NULL,
                              "pid", json_object_get(live, "pid"), "host", site->storage.host,
                              "hosts", site->storage.kafka ? work : NULL, "stages", rows));
    else if (ok)
        print_status(site, live, rows, work);
    warn_of_idle_hosts(work);
    json_decref(work);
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
