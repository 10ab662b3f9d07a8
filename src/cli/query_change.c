/* Each change is written to the query file before it is made, and every step may be repeated. */
#include "base/file.h"
#include "base/random.h"
#include "base/spec.h"
#include "cli/query.h"
#include "supervisor/control.h"
#include "supervisor/lodging.h"
#include "supervisor/query_file.h"
#include "supervisor/repairer.h"
#include "supervisor/state_dir.h"
#include "topics/erase.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LOCK_WAIT_MS = 600000
};

static json_t *queries_of(const struct change *c)
{
    return json_object_get(c->file, "queries");
}

static void arrange(struct change *c)
{
    json_t *old = c->site->topology.stages;
    c->site->topology.stages = lodging_arrange(old, c->site->storage_spec, c->file, NULL);
    json_decref(old);
}

bool change_begin(struct change *c, struct site *site, bool waits, struct error *err)
{
    *c = (struct change){site, NULL,
                         query_file_lock(site->storage_spec, waits ? LOCK_WAIT_MS : 0, err)};
    if (c->lock_fd < 0 && err->code == EAGAIN) {
        error_set(err, "another 'etlctl query' has been at work for too long; end it first");
        err->code = EAGAIN;
    }
    if (c->lock_fd < 0 || !(c->file = query_file_load(site->storage_spec, err)))
        return false;
    arrange(c);
    return true;
}

void change_end(struct change *c)
{
    json_decref(c->file);
    file_release(&c->lock_fd);
}

static bool save(struct change *c, struct error *err)
{
    arrange(c);
    return query_file_save(c->site->storage_spec, c->file, err);
}

/* Has it start and stop the made stages. If there is none, the code is ESRCH. */
static bool tell_supervisor(const struct change *c, struct error *err)
{
    struct channel channel = {.fd = control_connect(c->site->storage_spec, err)};
    json_t *reply =
        channel.fd < 0 ? NULL
                       : control_ask(&channel, json_pack("{ss}", "op", "queries"), NULL, NULL, err);
    channel_close(&channel);
    json_decref(reply);
    return reply != NULL;
}

static bool tell_stage(const struct change *c, const json_t *spec, const char *verb,
                       const json_t *query, struct error *err)
{
    struct repairer repairer;
    json_t *reply = NULL;
    if (repairer_open(&repairer, c->site->storage_spec, c->site->topology.hidden, spec, err))
        reply = repairer_ask(&repairer, json_pack("{ss sO}", "action", "query", verb, query), err);
    repairer_close(&repairer);
    json_decref(reply);
    return reply != NULL;
}

bool change_add(struct change *c, json_t *query, struct error *err)
{
    if (!json_object_get(c->file, "origin"))
        json_object_set_new(c->file, "origin",
                            json_sprintf("%016llx", (unsigned long long)random_u64()));
    json_object_set_new(c->file, "serial", json_integer(spec_int(c->file, "serial") + 1));
    json_object_set(query, "origin", json_object_get(c->file, "origin"));
    json_object_set(query, "serial", json_object_get(c->file, "serial"));
    json_object_set_new(query, "phase", json_string("adding"));
    json_object_set_new(queries_of(c), spec_string(query, "name"), query);
    if (!save(c, err))
        return false;
    const json_t *host = lodging_host(c->site->topology.stages, query);
    if (!host)
        return error_set(err, "no one stage can read all of its tables");
    const json_t *hosted = json_object_get(json_object_get(host, "adhoc"), "queries");
    return tell_supervisor(c, err) &&
           tell_stage(c, host, "add", json_object_get(hosted, spec_string(query, "stream")), err);
}

bool change_settle(struct change *c, json_t *query, struct error *err)
{
    json_object_del(query, "phase");
    if (save(c, err))
        return true;
    json_object_set_new(query, "phase", json_string("removing"));
    return false;
}

static bool remove_log(const struct change *c, const char *id, const char *ending,
                       struct error *err)
{
    char *name = mem_format("logs/%s%s", id, ending);
    char *path = state_dir_path(c->site->storage_spec, name);
    bool ok = remove(path) == 0 || errno == ENOENT || error_system(err, "cannot remove %s", path);
    free(path);
    free(name);
    return ok;
}

static bool erase_stage(const struct change *c, const char *id, struct error *err)
{
    static const char *const endings[] = {"", "." TOPOLOGY_QUERIES, "." TOPOLOGY_DEAD};
    const struct storage *storage = &c->site->storage;
    struct erasure e = {storage, ERASE_STAGE, json_pack("{sn}", id), json_object(), {0}};
    for (size_t i = 0; storage->kafka && i < COUNT_OF(endings); i++) {
        char *topic = mem_format("%s.%s%s", storage->topology, id, endings[i]);
        json_object_set_new(e.topics, topic, json_null());
        free(topic);
    }
    bool ok = remove_log(c, id, ".log", err) && remove_log(c, id, ".log.1", err) && erase(&e, err);
    json_decref(e.stages);
    json_decref(e.topics);
    return ok;
}

static bool is_wanted(const struct change *c, const char *id)
{
    const char *name = NULL;
    json_t *query = NULL;
    json_object_foreach(queries_of(c), name, query) {
        if (query_file_find(c->file, name) &&
            strcmp(lodging_place(c->site->storage_spec, query).text, id) == 0)
            return true;
    }
    return !topology_is_made(id);
}

/* A stage that is down here learns of it from its next spec, but one on another host does not. */
static bool evict(const struct change *c, const json_t *query, bool is_running, struct error *err)
{
    const struct site *site = c->site;
    const char *id = spec_string(json_object_get(query, "home"), "id");
    const json_t *home = lodging_with_id(site->topology.stages, id);
    bool must_hear = is_running || (site->storage.kafka && !topology_is_made(id));
    if (must_hear && spec_is(home, "kind", "sql") && !tell_stage(c, home, "remove", query, err))
        return false;
    return (is_wanted(c, id) || erase_stage(c, id, err)) &&
           (!lodging_has_moved(site->storage_spec, query) ||
            erase_stage(c, lodging_made_id(query, true).text, err));
}

bool change_sweep(struct change *c, struct error *err)
{
    const char *name = NULL;
    json_t *query = NULL;
    void *next = NULL;
    json_object_foreach_safe(queries_of(c), next, name, query) {
        if (!json_object_get(query, "phase"))
            continue;
        json_object_set_new(query, "phase", json_string("removing"));
        if (!save(c, err))
            return false;
        bool is_running = tell_supervisor(c, err);
        if ((!is_running && err->code != ESRCH) || !evict(c, query, is_running, err))
            return error_wrap(err, "the removal of %s is unfinished", name) ||
                   error_advise(err, "the next 'etlctl query' goes on with it");
        json_object_del(queries_of(c), name);
        if (!save(c, err))
            return false;
    }
    return true;
}
