#include "supervisor/setup.h"

#include "adapters/kinds.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/text.h"
#include "supervisor/lodging.h"
#include "supervisor/state_dir.h"

#include <stdlib.h>

static json_t *split_names(const char *list)
{
    json_t *names = list ? json_object() : NULL;
    for (; list && *(list += strspn(list, ", ")); list += strcspn(list, ",")) {
        char *name = slice_string((struct slice){list, strcspn(list, ",")});
        json_object_set_new(names, name, json_true());
        free(name);
    }
    return names;
}

/* Takes `only`. A stage that runs here stays here under a new name. */
static void choose(json_t *setup, json_t *only, const json_t *running)
{
    json_t *here = json_object();
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach(json_object_get(setup, "stages"), name, spec) {
        const char *id = spec_string(spec, "id");
        if (only && !topology_is_made(name) &&
            json_object_get(json_object_get(running, "here"), id))
            json_object_set_new(only, name, json_true());
        if (!only || json_object_get(only, name) || topology_is_made(name))
            json_object_set(here, id, spec);
    }
    json_object_set_new(setup, "here", here);
    if (only)
        json_object_set_new(setup, "only", only);
}

static bool add_queries(json_t *setup, struct error *err)
{
    json_t *warnings = json_array();
    json_t *stages = lodging_load(json_object_get(setup, "stages"),
                                  json_object_get(setup, "storage"), warnings, err);
    json_object_set_new(setup, "warnings", warnings);
    if (stages)
        json_object_set_new(setup, "stages", stages);
    return stages != NULL;
}

json_t *setup_with_queries(const json_t *running, struct error *err)
{
    json_t *setup = json_copy((json_t *)running);
    if (!add_queries(setup, err)) {
        json_decref(setup);
        return NULL;
    }
    choose(setup, json_copy(json_object_get(running, "only")), running);
    return setup;
}

static json_t *describe_file(const struct topology *t, const char *path)
{
    return json_pack("{so ss ss sb sO*}", "path", text_json(slice_of(path)), "folder", t->folder,
                     "digest", t->digest, "placed_by_variable", t->placed_by_variable, "alert",
                     json_object_get(t->top, "alert"));
}

json_t *setup_first(const struct supervision *asked)
{
    json_t *setup = json_pack("{sO sO sO ss*}", "stages", asked->stages, "hidden", asked->hidden,
                              "storage", asked->storage, "path", asked->path);
    if (asked->topology)
        json_object_update_new(setup, describe_file(asked->topology, asked->path));
    /* A query may have been removed before the state directory was claimed. */
    struct error err;
    if (asked->topology && !add_queries(setup, &err))
        log_say(LOG_WARN, NULL, "%s", err.text);
    choose(setup, split_names(asked->only), NULL);
    return setup;
}

static void check_engine(struct topology *t, const json_t *storage)
{
    bool on_kafka = spec_is(storage, "engine", "kafka");
    const char *brokers = spec_string(json_object_get(t->top, "kafka"), "brokers");
    if (brokers && *brokers && !spec_bool(storage, "brokers_chosen") &&
        !spec_is(storage, "brokers", brokers))
        problems_add(&t->problems, t->kafka_at, "%s",
                     on_kafka ? "the brokers cannot change while the topology runs; put them back, "
                                "or stop and start it"
                              : "the engine cannot change while the topology runs; remove "
                                "'brokers', or stop it and use 'etlctl migrate'");
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach(t->stages, name, spec) {
        if (!on_kafka && spec_is(spec, "kind", "consume"))
            problems_add(&t->problems, t->kafka_at,
                         "%s consumes a Kafka topic, and the topology runs on the embedded engine; "
                         "stop it, and use 'etlctl migrate'",
                         name);
    }
}

/* The storage that is in use, with what the file may change of it. */
static json_t *revise_storage(struct topology *t, const json_t *storage)
{
    if (!spec_is(t->top, "name", spec_string(storage, "topology"))) {
        problems_add(&t->problems, t->name_at,
                     "'name' cannot change while the topology runs; put it back, or stop it first");
        return NULL;
    }
    const char *folder = spec_string(storage, "state_dir");
    struct storage_choice choice = {
        .state_dir = spec_bool(storage, "state_dir_chosen") ? folder : NULL, .any_engine = true};
    struct error err;
    json_t *written = state_dir_resolve(t, choice, &err);
    if (!spec_is(written, "state_dir", folder))
        problems_add(&t->problems, t->state_dir_at,
                     "'state_dir' cannot change while the topology runs; put it back, or stop it "
                     "first");
    check_engine(t, storage);
    json_t *revised = json_copy((json_t *)storage);
    json_object_set(revised, "properties", json_object_get(written, "properties"));
    json_object_set(revised, "replication", json_object_get(written, "replication"));
    json_decref(written);
    return revised;
}

static bool lacks_something_here(const struct topology *t, const json_t *setup)
{
    const char *id = NULL;
    json_t *spec = NULL;
    json_object_foreach(json_object_get(setup, "here"), id, spec) {
        if (json_object_get(t->lacking, spec_string(spec, "name")))
            return true;
    }
    return false;
}

static json_t *succeed(struct topology *t, const char *path, const json_t *running)
{
    json_t *setup = describe_file(t, path);
    json_object_set(setup, "stages", t->stages);
    json_object_set(setup, "hidden", t->hidden);
    json_object_set_new(setup, "storage", revise_storage(t, json_object_get(running, "storage")));
    struct error err;
    if (t->problems.count == 0 && !add_queries(setup, &err))
        problems_add(&t->problems, t->state_dir_at, "%s", err.text);
    choose(setup, json_copy(json_object_get(running, "only")), running);
    size_t absences = lacks_something_here(t, setup) ? t->absences.count : 0;
    for (size_t i = 0; i < absences; i++)
        problems_add(&t->problems, t->absences.list[i].place, "%s", t->absences.list[i].text);
    if (t->problems.count == 0)
        return setup;
    json_decref(setup);
    return NULL;
}

json_t *setup_read(const json_t *running, const char *path, const char *label, struct buf *problems)
{
    struct topology t;
    struct error err;
    json_t *setup = NULL;
    if (!topology_load(&t, path, &kinds_catalog, TOPOLOGY_RUN, &err)) {
        text_escape(problems, slice_of(err.text));
        buf_add_byte(problems, '\n');
    } else if (t.problems.count == 0) {
        setup = succeed(&t, path, running);
    }
    problems_format(&t.problems, label, "", problems);
    topology_free(&t);
    log_hide(json_object_get(running, "hidden")); /* checking a file puts its own in their place */
    return setup;
}
