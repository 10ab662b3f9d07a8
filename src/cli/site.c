#include "cli/site.h"

#include "adapters/kinds.h"
#include "adapters/plan.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spec.h"
#include "cli/instance.h"
#include "cli/output.h"
#include "cli/renaming.h"
#include "cli/running.h"
#include "supervisor/control.h"
#include "supervisor/host_name.h"
#include "supervisor/lodging.h"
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

static const char *choice(const struct site *site, const char *flag, const char *variable)
{
    const char *value = argument(site->arguments, flag);
    if (!value)
        value = getenv(variable);
    return value && *value ? value : NULL;
}

static enum exit_status complain_of_file(const struct site *site, const struct error *err)
{
    return site->arguments->topology || err->code != ENOENT
               ? complain(STATUS_USAGE,
                          "%s; check the topology file's path, and that this user may read it",
                          err->text)
               : complain(STATUS_USAGE,
                          "there is no topology.yaml here; go to its folder, name a topology file, "
                          "or make one with 'etlctl init'");
}

static enum exit_status judge_file(struct site *site, enum site_purpose purpose)
{
    struct topology *t = &site->topology;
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

static bool add_queries(struct site *site, enum site_purpose purpose, struct error *err)
{
    json_t *own = site->topology.stages;
    json_t *all = purpose == SITE_MIGRATE ? lodging_load_all(own, site->storage_spec, err)
                                          : lodging_load(own, site->storage_spec, NULL, err);
    if (!all)
        return false;
    site->topology.stages = all;
    json_decref(own);
    return true;
}

static enum exit_status locate(struct site *site, enum site_purpose purpose)
{
    struct error err;
    struct storage_choice chosen = {choice(site, "--state-dir", "ETL_STATE_DIR"),
                                    choice(site, "--brokers", "ETL_BROKERS"), purpose <= SITE_APPLY,
                                    purpose == SITE_MIGRATE};
    site->storage_spec = state_dir_resolve(&site->topology, chosen, &err);
    if (!site->storage_spec)
        return complain(err.code == EINVAL ? STATUS_USAGE : STATUS_FAILED, "%s", err.text);
    json_object_set_new(site->storage_spec, "state_dir_chosen", json_boolean(chosen.state_dir));
    json_object_set_new(site->storage_spec, "brokers_chosen", json_boolean(chosen.brokers));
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
    if (purpose > SITE_APPLY && !add_queries(site, purpose, &err))
        return complain_of(&err);
    return purpose == SITE_RUN ? check_engine(site) : STATUS_OK;
}

static void take(json_t **place, const json_t *setup, const char *name)
{
    json_decref(*place);
    *place = json_incref(json_object_get(setup, name));
}

static enum exit_status follow_running(struct site *site, enum site_purpose purpose)
{
    struct topology *t = &site->topology;
    take(&site->storage_spec, site->running, "storage");
    site->storage = plan_storage(site->storage_spec);
    site->inspector = inspect_open(&site->storage);
    log_hide(json_object_get(site->running, "hidden"));
    if (purpose <= SITE_APPLY)
        return STATUS_OK;
    if (!spec_is(site->running, "digest", t->digest))
        complain(
            STATUS_OK,
            "%s %s, so this goes by the topology that is running; see 'etlctl apply --dry-run'",
            site->path,
            !t->digest[0]           ? "cannot be read"
            : t->problems.count > 0 ? "has mistakes, and is not applied"
                                    : "has changes that are not applied");
    take(&t->stages, site->running, "stages");
    take(&t->hidden, site->running, "hidden");
    free(t->folder);
    t->folder = mem_string(spec_string(site->running, "folder"));
    return STATUS_OK;
}

static enum exit_status load(struct site *site, enum site_purpose purpose)
{
    struct topology *t = &site->topology;
    struct error err;
    bool runs = purpose >= SITE_RUN && purpose != SITE_FILE;
    bool read =
        topology_load(t, site->path, &kinds_catalog, runs ? TOPOLOGY_RUN : TOPOLOGY_INSPECT, &err);
    bool sound = read && t->problems.count == 0;
    log_hide(t->hidden);
    const char *slash = strrchr(site->path, '/');
    if (t->folder)
        site->full_path = file_join(t->folder, slash ? slash + 1 : site->path);
    if (t->folder && purpose < SITE_TRY && !instance_check_access(t->folder, &err))
        return complain(STATUS_USAGE, "%s", err.text);
    /* What can delete keeps to the topology that a sound file names. */
    if (t->folder && purpose < SITE_RUN)
        site->running =
            running_find(t, site->full_path, choice(site, "--state-dir", "ETL_STATE_DIR"),
                         !sound || purpose < SITE_READ);
    if (site->running && (!sound || !spec_is(site->running, "digest", t->digest)))
        return follow_running(site, purpose);
    enum exit_status status = read ? judge_file(site, purpose) : complain_of_file(site, &err);
    return status == STATUS_OK && purpose < SITE_TRY ? locate(site, purpose) : status;
}

enum exit_status site_with(const struct arguments *a, enum site_purpose purpose, site_action *act)
{
    struct site site = {.arguments = a, .path = command_topology(a->topology)};
    enum exit_status status = load(&site, purpose);
    /* Paths in `kafka.properties` are relative to it, like all others. */
    if (status == STATUS_OK && chdir(site.topology.folder) < 0)
        status =
            complain(STATUS_FAILED, "cannot enter %s: %s", site.topology.folder, strerror(errno));
    if (status == STATUS_OK)
        status = act(&site);
    free(site.full_path);
    inspect_close(site.inspector);
    json_decref(site.storage_spec);
    json_decref(site.running);
    topology_free(&site.topology);
    return status;
}

const json_t *site_find_stage(const struct site *site, const char *name, struct error *err)
{
    const json_t *spec = topology_find_stage(site->topology.stages, name, err);
    const json_t *host = spec ? NULL : lodging_host_of(site->topology.stages, name);
    if (host)
        error_set(err, "%s is a query, not a stage; name the stage that runs it, %s", name,
                  spec_string(host, "name"));
    return spec;
}

const json_t *site_stage(const struct site *site, const char *name)
{
    struct error err;
    const json_t *spec = site_find_stage(site, name, &err);
    if (!spec)
        complain_of(&err);
    return spec;
}

struct hearing {
    const struct site *site;
    struct site_news *news;
    json_t *last; /* "waiting" */
};

static void hear(void *context, const json_t *message)
{
    struct hearing *h = context;
    if (spec_is(message, "op", "plan") && h->news && !h->news->plan) {
        h->news->plan = json_incref(json_object_get(message, "plan"));
        h->news->on_plan(h->site, h->news->plan);
    } else if (spec_is(message, "op", "waiting") && !json_equal(message, h->last)) {
        const char *stage = spec_string(message, "stage");
        complain(STATUS_OK, "waiting for %s to %s", stage ? stage : "an earlier change",
                 spec_bool(message, "up") ? "come up" : "finish");
        json_decref(h->last);
        h->last = json_incref((json_t *)message);
    }
}

json_t *site_ask(const struct site *site, json_t *request, struct site_news *news)
{
    struct error err;
    struct channel channel = {.fd = control_connect(site->storage_spec, &err)};
    if (channel.fd < 0 && err.code == ESRCH)
        error_set(
            &err,
            "%s is not running%s; 'etlctl start' takes the file as it is. If it does run, its "
            "'name' or 'state_dir' has been changed: put that back",
            site->storage.topology, site->storage.kafka ? " on this host" : "");
    struct hearing hearing = {site, news, NULL};
    json_t *reply =
        channel.fd < 0 ? NULL : control_ask(&channel, json_incref(request), hear, &hearing, &err);
    if (!reply)
        complain_of(&err);
    channel_close(&channel);
    json_decref(hearing.last);
    json_decref(request);
    return reply;
}

enum exit_status site_claim(const struct site *site, int *lock_fd)
{
    struct error err;
    bool is_new = !state_dir_is_used(site->storage_spec);
    *lock_fd = state_dir_claim(site->storage_spec, &err);
    if (*lock_fd < 0 && err.code == EAGAIN)
        return complain(STATUS_ALREADY_RUNNING,
                        "%s is already running; see 'etlctl status', or 'etlctl stop' it%s",
                        site->storage.topology,
                        site->storage.kafka
                            ? ". Another host needs a state directory of its own: give --state-dir"
                            : "");
    if (*lock_fd >= 0 && site->storage.kafka && !site->storage.host &&
        !host_name_find(site->storage_spec, true, &err))
        file_release(lock_fd);
    if (*lock_fd < 0)
        return complain_of(&err);
    if (is_new)
        renaming_warn(site);
    state_dir_warn_of_strays(site->storage_spec, site->topology.stages);
    return STATUS_OK;
}
