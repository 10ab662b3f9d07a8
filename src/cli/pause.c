#include "base/spec.h"
#include "cli/site.h"
#include "supervisor/repairer.h"

#include <stdio.h>

/* The command's name is that of its request. */
static enum exit_status set_paused(struct site *site)
{
    const char *name = site->arguments->words[0];
    const json_t *spec = site_stage(site, name);
    if (!spec)
        return STATUS_USAGE;
    const struct command *command = site->arguments->command;
    struct repairer repairer;
    struct error err;
    json_t *reply = NULL;
    if (repairer_open(&repairer, site->storage_spec, site->topology.hidden, spec, &err))
        reply = repairer_ask(&repairer, json_pack("{ss}", "action", command->name), &err);
    bool is_running = !stand_in_is_there(&repairer.stand_in);
    repairer_close(&repairer);
    if (!reply)
        return complain_of(&err);
    bool changed = spec_bool(reply, "changed");
    if (spec_bool(reply, "busy"))
        complain(STATUS_OK, "%s still has records in hand, and will finish them", name);
    json_decref(reply);
    if (command == &pause_command)
        printf("%s %s until 'etlctl resume %s'\n", name,
               changed ? "is paused" : "was paused already, and stays so", name);
    else if (changed)
        printf("%s %s\n", name, is_running ? "is resumed" : "will resume when it next runs");
    else
        printf("%s was not paused\n", name);
    return STATUS_OK;
}

static enum exit_status run(const struct arguments *a)
{
    return site_with(a, SITE_INSPECT, set_paused);
}

const struct command pause_command = {
    .name = "pause",
    .usage = "STAGE",
    .summary = "have a stage take no more input, even after a restart",
    .fewest_words = 1,
    .most_words = 1,
    .flags = {FLAG_STATE_DIR, FLAG_BROKERS},
    .run = run,
};

const struct command resume_command = {
    .name = "resume",
    .usage = "STAGE",
    .summary = "let a paused stage go on",
    .fewest_words = 1,
    .most_words = 1,
    .flags = {FLAG_STATE_DIR, FLAG_BROKERS},
    .run = run,
};
