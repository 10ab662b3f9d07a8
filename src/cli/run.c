#include "adapters/counts.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/units.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/site.h"
#include "supervisor/supervisor.h"

#include <stdio.h>

/* Adds up the shards that this host has had, as they were then and as they are now. */
static bool compare_shards(struct site *site, const json_t *spec, const json_t *baseline,
                           struct counts *before, struct counts *after, struct error *err)
{
    struct buf stored = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(baseline); i++) {
        const json_t *shard = json_array_get(baseline, i);
        stored.size = 0;
        ok = inspect_entry(site->inspector, spec_string(spec, "id"), (int)spec_int(shard, "shard"),
                           SPACE_STAGE, COUNTS_KEY, &stored, err);
        counts_add_json(before, shard);
        counts_add_stored(after, buf_slice(&stored));
    }
    buf_free(&stored);
    return ok;
}

/* What a stage did in this run. `dead` is the number of new dead letters. */
static json_t *summarize_stage(struct site *site, const json_t *spec, const json_t *result,
                               struct error *err)
{
    struct counts before = {0};
    struct counts after = {0};
    json_t *row = NULL;
    if (compare_shards(site, spec, json_object_get(result, "baseline"), &before, &after, err)) {
        json_int_t made[COUNTERS];
        for (int i = 0; i < COUNTERS; i++)
            made[i] = after.of[i] - before.of[i];
        bool failed = spec_bool(result, "failed");
        row = json_pack("{sI sI sI sI sI sb sO?}", "in", made[COUNT_IN], "out", made[COUNT_OUT],
                        "dropped", made[COUNT_DROPPED], "dead", made[COUNT_LETTERS], "restarts",
                        made[COUNT_RESTARTS], "failed", failed, "error",
                        failed ? json_object_get(result, "error") : NULL);
    }
    counts_free(&before);
    counts_free(&after);
    return row;
}

static enum exit_status judge(const json_t *rows, bool interrupted)
{
    enum exit_status status = STATUS_OK;
    const char *name = NULL;
    json_t *row = NULL;
    json_object_foreach((json_t *)rows, name, row) {
        int64_t dead = spec_int(row, "dead");
        if (dead > 0)
            status = complain(STATUS_DEAD_LETTERS,
                              "%s has %lld new dead letter%s; see 'etlctl dlq list %s'", name,
                              (long long)dead, plural(dead), name);
    }
    json_object_foreach((json_t *)rows, name, row) {
        const char *error = spec_string(row, "error");
        if (spec_bool(row, "failed"))
            status = complain(STATUS_FAILED, "%s is failing%s%s; see 'etlctl logs %s'", name,
                              error ? ": " : "", error ? error : "", name);
    }
    if (interrupted)
        return complain(STATUS_FAILED, "the run was stopped; the next one goes on from here");
    return status;
}

static enum exit_status summarize(struct site *site, const json_t *result, int64_t elapsed)
{
    json_t *rows = json_object();
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach(site->topology.stages, name, spec) {
        struct error err;
        json_t *row = summarize_stage(
            site, spec, json_object_get(json_object_get(result, "stages"), name), &err);
        if (!row) {
            json_decref(rows);
            return complain_of(&err);
        }
        json_object_set_new(rows, name, row);
    }
    if (argument(site->arguments, "--json")) {
        output_json(json_pack("{ss ss sI sO}", "name", site->storage.topology, "engine",
                              spec_string(site->storage_spec, "engine"), "elapsed_ms",
                              (json_int_t)elapsed, "stages", rows));
    } else if (!argument(site->arguments, "--quiet")) {
        output_table("STAGE", rows,
                     (const char *const[]){"in", "out", "dropped", "dead", "restarts", NULL});
        printf("%s ran for %s\n", site->storage.topology, units_duration(elapsed).text);
    }
    enum exit_status status = judge(rows, spec_bool(result, "interrupted"));
    json_decref(rows);
    return status;
}

static enum exit_status run_once(struct site *site)
{
    int lock_fd = -1;
    enum exit_status status = site_claim(site, &lock_fd);
    if (status != STATUS_OK)
        return status;
    bool quiet = argument(site->arguments, "--quiet");
    struct progress progress;
    const struct supervision supervision = {
        .path = site->full_path,
        .companion =
            quiet ? (struct companion){0} : progress_companion(&progress, site->topology.stages),
        .topology = &site->topology,
        .stages = site->topology.stages,
        .storage = site->storage_spec,
        .hidden = site->topology.hidden,
        .mode = argument(site->arguments, "--no-poll") ? "drain" : "run",
        .final = argument(site->arguments, "--final"),
        .adopt = argument(site->arguments, "--adopt"),
        .shown_from = quiet ? LOG_WARN : LOG_DEBUG,
    };
    int64_t began = clock_steady();
    struct error err;
    json_t *result = supervisor_run(&supervision, &err);
    status = result ? summarize(site, result, clock_steady() - began) : complain_of(&err);
    json_decref(result);
    file_release(&lock_fd);
    return status;
}

static enum exit_status run(const struct arguments *a)
{
    return site_with(a, SITE_RUN, run_once);
}

const struct command run_command = {
    .name = "run",
    .usage = "",
    .summary = "run each source once, drain every stage, and exit",
    .flags = {{"--no-poll", NULL, "run no source; only work off what is waiting", NULL},
              {"--final", NULL, "then close open windows, and give up waiting joins", NULL},
              {"--quiet", NULL, "print only warnings and errors", "-q"},
              FLAG_ADOPT,
              FLAG_JSON,
              FLAG_STATE_DIR,
              FLAG_BROKERS},
    .run = run,
};
