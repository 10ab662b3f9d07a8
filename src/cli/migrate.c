#include "base/file.h"
#include "base/spec.h"
#include "cli/output.h"
#include "cli/site.h"
#include "supervisor/host_name.h"
#include "supervisor/migration.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static enum exit_status cancel(const struct site *site, struct move move)
{
    const char *name = site->storage.topology;
    struct error err;
    if (move.phase == MOVE_DONE)
        return complain(STATUS_FAILED, "%s is on Kafka, and cannot move back", name);
    if (move.phase > MOVE_COPYING)
        return complain(STATUS_FAILED,
                        "other hosts may be running %s on Kafka by now, so it is too late to "
                        "cancel; finish with 'etlctl migrate'",
                        name);
    if (move.phase == MOVE_COPYING && !migration_cancel(site->storage_spec, &err))
        return complain_of(&err);
    if (argument(site->arguments, "--json"))
        output_json(json_pack("{ss ss}", "name", name, "engine", "embedded"));
    else if (move.phase == MOVE_COPYING)
        printf("%s is on the embedded engine again. Delete its topics on Kafka before you migrate "
               "it anew.\n",
               name);
    else
        printf("%s is on the embedded engine, and no migration has begun\n", name);
    return STATUS_OK;
}

static void report(const struct site *site, bool was_done, const json_t *moved)
{
    const char *name = site->storage.topology;
    char *leftovers = was_done ? NULL : state_dir_path(site->storage_spec, MIGRATION_LEFTOVERS);
    if (argument(site->arguments, "--json")) {
        output_json(json_pack("{ss ss sb ss? sO}", "name", name, "engine", "kafka", "moved",
                              !was_done, "embedded_data", leftovers, "stages", moved));
    } else if (was_done) {
        printf("%s is on Kafka already; there is nothing to move\n", name);
    } else {
        if (json_object_size(moved) > 0) {
            output_table("STAGE", moved,
                         (const char *const[]){"records", "dead_letters", "keys", "shards", NULL});
            putchar('\n');
        }
        printf("%s is now on Kafka. Its embedded data is no longer used, and may be deleted:\n%s\n",
               name, leftovers);
    }
    free(leftovers);
}

static enum exit_status carry_out(const struct site *site, struct move move)
{
    struct error err;
    bool was_done = move.phase == MOVE_DONE;
    if (!was_done && !site->storage.brokers)
        return complain(STATUS_USAGE, "migrate needs to know where to; give --brokers");
    if (was_done && move.elsewhere)
        return complain(STATUS_FAILED,
                        "%s is on Kafka already, at other brokers; migrate moves only from the "
                        "embedded engine",
                        site->storage.topology);
    if (move.phase <= MOVE_COPIED &&
        state_dir_warn_of_strays(site->storage_spec, site->topology.stages))
        complain(STATUS_OK, "stages that are not in the topology do not move to Kafka; they stay "
                            "with the embedded data");
    json_t *moved = json_object();
    bool ok =
        was_done || (host_name_find(site->storage_spec, true, &err) &&
                     migration_run(site->storage_spec, site->topology.stages, move, moved, &err));
    if (ok)
        report(site, was_done, moved);
    json_decref(moved);
    return ok ? STATUS_OK : complain_of(&err);
}

static enum exit_status migrate_site(struct site *site)
{
    struct error err;
    struct move move;
    int lock_fd = state_dir_claim_to_move(site->storage_spec, &move, &err);
    if (lock_fd < 0 && err.code == EAGAIN)
        return complain(STATUS_ALREADY_RUNNING,
                        "%s is running, or is being migrated; 'etlctl stop' it first",
                        site->storage.topology);
    if (lock_fd < 0)
        return complain_of(&err);
    enum exit_status status =
        argument(site->arguments, "--cancel") ? cancel(site, move) : carry_out(site, move);
    file_release(&lock_fd);
    return status;
}

static enum exit_status migrate(const struct arguments *a)
{
    return site_with(a, SITE_MIGRATE, migrate_site);
}

const struct command migrate_command = {
    .name = "migrate",
    .usage = "",
    .summary = "move a stopped topology from the embedded engine to Kafka",
    .flags = {{"--cancel", NULL, "give up an unfinished move, and stay embedded", NULL},
              FLAG_JSON,
              FLAG_STATE_DIR,
              FLAG_BROKERS},
    .run = migrate,
};
