#include "cli/site.h"

#include "adapters/kinds.h"
#include "adapters/plan.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spec.h"
#include "cli/output.h"
#include "supervisor/host_name.h"
#include "supervisor/state_dir.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void show(const struct site *site, const struct problems *problems, const char *label)
{
    struct buf text = {0};
    problems_format(problems, site->path, label, &text);
    (void)fputs(buf_string(&text), stderr);
    buf_free(&text);
}

static enum exit_status load(struct site *site, enum site_purpose purpose)
{
    struct topology *t = &site->topology;
    struct error err;
    if (!topology_load(t, site->path, &kinds_catalog,
                       purpose >= SITE_RUN ? TOPOLOGY_RUN : TOPOLOGY_INSPECT, &err))
        return site->arguments->topology || err.code != ENOENT
                   ? complain(STATUS_USAGE, "%s", err.text)
                   : complain(STATUS_USAGE, "there is no topology.yaml here; name a topology file, "
                                            "or make one with 'etlctl init'");
    log_hide(t->hidden);
    if (purpose == SITE_VALIDATE) {
        for (size_t i = 0; i < t->absences.count; i++)
            problems_add(&t->problems, t->absences.list[i].place, "%s", t->absences.list[i].text);
        if (argument(site->arguments, "--json"))
            output_problems(site->path, &t->problems);
    }
    if (purpose == SITE_STOP && spec_string(t->top, "name") &&
        !json_is_null(json_object_get(t->top, "state_dir")))
        return STATUS_OK;
    show(site, &t->problems, "");
    if (t->problems.count > 0)
        return STATUS_USAGE;
    /* Nobody would be there to see a detached stage wait for its program. */
    bool detaches = argument(site->arguments, "--detach");
    if (purpose == SITE_RUN)
        show(site, &t->absences, detaches ? "" : "warning: ");
    return detaches && t->absences.count > 0 ? STATUS_USAGE : STATUS_OK;
}

static const char *choice(const struct site *site, const char *flag, const char *variable)
{
    const char *value = argument(site->arguments, flag);
    if (!value)
        value = getenv(variable);
    return value && *value ? value : NULL;
}

static enum exit_status check_engine(const struct site *site)
{
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach(site->topology.stages, name, spec) {
        if (!site->storage.kafka && spec_is(spec, "kind", "consume"))
            return complain(STATUS_USAGE,
                            "%s consumes a Kafka topic, so the topology must run on Kafka; set "
                            "'kafka.brokers', or give --brokers",
                            name);
    }
    return STATUS_OK;
}

static enum exit_status locate(struct site *site, enum site_purpose purpose)
{
    struct error err;
    site->storage_spec =
        state_dir_resolve(&site->topology,
                          (struct storage_choice){choice(site, "--state-dir", "ETL_STATE_DIR"),
                                                  choice(site, "--brokers", "ETL_BROKERS"),
                                                  purpose == SITE_STOP, purpose == SITE_MIGRATE},
                          &err);
    if (!site->storage_spec)
        return complain(err.code == EINVAL ? STATUS_USAGE : STATUS_FAILED, "%s", err.text);
    if (spec_is(site->storage_spec, "engine", "kafka") &&
        !host_name_find(site->storage_spec, false, &err))
        return complain_of(&err);
    site->storage = plan_storage(site->storage_spec);
    if (site->storage.kafka && !site->storage.brokers && purpose >= SITE_READ &&
        purpose != SITE_MIGRATE)
        return complain(STATUS_USAGE,
                        "the topology is on Kafka, and its brokers are not known; set "
                        "the variable in 'kafka.brokers', or give --brokers");
    site->inspector = inspect_open(&site->storage);
    return purpose == SITE_RUN ? check_engine(site) : STATUS_OK;
}

enum exit_status site_with(const struct arguments *a, enum site_purpose purpose, site_action *act)
{
    struct site site = {.arguments = a, .path = a->topology ? a->topology : "topology.yaml"};
    if (!a->topology && access(site.path, F_OK) < 0 && access("topology.yml", F_OK) == 0)
        site.path = "topology.yml";
    enum exit_status status = load(&site, purpose);
    if (status == STATUS_OK && purpose < SITE_TRY)
        status = locate(&site, purpose);
    const char *slash = strrchr(site.path, '/');
    if (status == STATUS_OK)
        site.full_path = file_join(site.topology.folder, slash ? slash + 1 : site.path);
    /* Paths in `kafka.properties` are relative to it, like all others. */
    if (status == STATUS_OK && chdir(site.topology.folder) < 0)
        status =
            complain(STATUS_FAILED, "cannot enter %s: %s", site.topology.folder, strerror(errno));
    if (status == STATUS_OK)
        status = act(&site);
    free(site.full_path);
    inspect_close(site.inspector);
    json_decref(site.storage_spec);
    topology_free(&site.topology);
    return status;
}

const json_t *site_stage(const struct site *site, const char *name)
{
    struct error err;
    const json_t *spec = topology_find_stage(site->topology.stages, name, &err);
    if (!spec)
        complain_of(&err);
    return spec;
}

enum exit_status site_claim(const struct site *site, int *lock_fd)
{
    struct error err;
    *lock_fd = state_dir_claim(site->storage_spec, &err);
    if (*lock_fd < 0 && err.code == EAGAIN)
        return complain(STATUS_ALREADY_RUNNING,
                        "%s is already running; see 'etlctl status', or 'etlctl stop' it",
                        site->storage.topology);
    if (*lock_fd >= 0 && site->storage.kafka && !site->storage.host &&
        !host_name_find(site->storage_spec, true, &err))
        file_release(lock_fd);
    if (*lock_fd < 0)
        return complain_of(&err);
    state_dir_warn_of_strays(site->storage_spec, site->topology.stages);
    return STATUS_OK;
}
