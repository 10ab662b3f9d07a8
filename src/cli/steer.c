/* The commands that make one request of a stage. */
#include "base/spec.h"
#include "cli/output.h"
#include "cli/site.h"
#include "supervisor/repairer.h"
#include "supervisor/state_dir.h"

#include <errno.h>
#include <stdio.h>

static enum exit_status poll_source(struct site *site)
{
    const char *name = site->arguments->words[0];
    const json_t *spec = site_stage(site, name);
    if (!spec)
        return STATUS_USAGE;
    if (!spec_is(spec, "role", "source"))
        return complain(
            STATUS_USAGE,
            "%s is a %s; only sources are polled, so name one that 'etlctl graph' shows above it",
            name, spec_string(spec, "role"));
    if (spec_is(spec, "kind", "consume") || spec_is(spec, "kind", "listen"))
        return complain(STATUS_USAGE, "%s reads records as they arrive, and is not polled", name);
    struct repairer repairer;
    struct error err;
    bool is_open =
        repairer_open_running(&repairer, site->storage_spec, site->topology.hidden, spec, &err);
    json_t *reply =
        is_open ? repairer_ask(&repairer, json_pack("{ss}", "action", "poll"), &err) : NULL;
    repairer_close(&repairer);
    if (!is_open && err.code == ESRCH)
        return complain(STATUS_FAILED, "%s is not running; 'etlctl run' polls every source once",
                        state_dir_is_claimed(site->storage_spec) ? name : site->storage.topology);
    if (spec_bool(reply, "queued"))
        complain(STATUS_OK, "%s is in a run; another will follow it", name);
    json_decref(reply);
    return reply ? STATUS_OK : complain_of(&err);
}

static void print_skipped(const char *name, const json_t *reply)
{
    printf("skipped a record%s", spec_string(reply, "key") ? " with key " : "");
    output_text(spec_slice(reply, "key"));
    if (spec_bool(reply, "behind"))
        puts("; it becomes a dead letter once the records before it are finished, and is tried "
             "again if the stage restarts first");
    else
        printf("; see 'etlctl dlq list %s'\n", name);
}

static enum exit_status skip_record(struct site *site)
{
    const char *name = site->arguments->words[0];
    const json_t *spec = site_stage(site, name);
    if (!spec)
        return STATUS_USAGE;
    if (spec_is(spec, "role", "source"))
        return complain(STATUS_USAGE, "%s is a source, and has no input to skip", name);
    struct repairer repairer;
    struct error err;
    json_t *reply = NULL;
    if (repairer_open(&repairer, site->storage_spec, site->topology.hidden, spec, &err))
        reply = repairer_ask(&repairer, json_pack("{ss}", "action", "skip"), &err);
    /* Each host may have been stuck on a record of its own. */
    for (size_t i = 0; reply && i < json_array_size(repairer.replies); i++)
        print_skipped(name, json_array_get(repairer.replies, i));
    repairer_close(&repairer);
    json_decref(reply);
    return reply ? STATUS_OK : complain_of(&err);
}

static enum exit_status run_poll(const struct arguments *a)
{
    return site_with(a, SITE_INSPECT, poll_source);
}

static enum exit_status run_skip(const struct arguments *a)
{
    return site_with(a, SITE_READ, skip_record);
}

const struct command poll_command = {
    .name = "poll",
    .usage = "SOURCE",
    .summary = "run a source now, whatever its schedule",
    .fewest_words = 1,
    .most_words = 1,
    .flags = {FLAG_STATE_DIR, FLAG_BROKERS},
    .run = run_poll,
};

const struct command skip_command = {
    .name = "skip",
    .usage = "STAGE",
    .summary = "make a dead letter of the record that a stage is stuck on",
    .needs_input = true,
    .fewest_words = 1,
    .most_words = 1,
    .flags = {FLAG_STATE_DIR, FLAG_BROKERS},
    .run = run_skip,
};
