#include "cli/site.h"

#include <stdio.h>

static enum exit_status restart_stage(struct site *site)
{
    const char *name = site->arguments->words[0];
    if (!site_stage(site, name))
        return STATUS_USAGE;
    json_t *reply = site_ask(site, json_pack("{ss s[s]}", "op", "restart", "stages", name), NULL);
    if (!reply)
        return STATUS_FAILED;
    printf("restarted %s%s\n", name, site->storage.kafka ? " on this host" : "");
    json_decref(reply);
    return STATUS_OK;
}

static enum exit_status restart(const struct arguments *a)
{
    return site_with(a, SITE_INSPECT, restart_stage);
}

const struct command restart_command = {
    .name = "restart",
    .usage = "STAGE",
    .summary = "start a stage and its modules afresh",
    .fewest_words = 1,
    .most_words = 1,
    .flags = {FLAG_STATE_DIR, FLAG_BROKERS},
    .run = restart,
};
