#include "base/spec.h"
#include "cli/output.h"
#include "cli/site.h"
#include "supervisor/report.h"

#include <stdio.h>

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
    json_t *report =
        report_ask(site->storage_spec, "status", &live, &err)
            ? report_make(site->topology.stages, site->storage_spec, site->inspector, live, &err)
            : NULL;
    if (report && argument(site->arguments, "--json"))
        output_json(json_incref(report));
    else if (report)
        print_status(site, live, json_object_get(report, "stages"),
                     json_object_get(report, "hosts"));
    size_t i = 0;
    const json_t *warning = NULL;
    json_array_foreach(json_object_get(report, "warnings"), i, warning)
        complain(STATUS_OK, "warning: %s", json_string_value(warning));
    enum exit_status status = !report                        ? complain_of(&err)
                              : !live                        ? STATUS_NOT_RUNNING
                              : spec_bool(report, "healthy") ? STATUS_OK
                                                             : STATUS_FAILED;
    json_decref(report);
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
