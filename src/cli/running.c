#include "cli/running.h"

#include "base/file.h"
#include "base/spec.h"
#include "base/text.h"
#include "supervisor/control.h"
#include "supervisor/state_dir.h"

#include <dirent.h>
#include <stdlib.h>

enum {
    /* A supervisor that is suspended must not keep anyone from looking at what is stored. */
    ANSWER_WAIT_MS = 5000
};

static json_t *ask_in(const char *state_dir)
{
    json_t *storage = json_pack("{so}", "state_dir", text_json(slice_of(state_dir)));
    struct error err;
    struct channel channel = {.fd = control_try(storage, &err)};
    json_t *setup = NULL;
    if (channel.fd >= 0) {
        channel_limit_wait(channel.fd, ANSWER_WAIT_MS);
        if (channel_send(channel.fd, json_pack("{ss}", "op", "topology")))
            channel_receive(&channel, true, &setup);
    }
    channel_close(&channel);
    json_decref(storage);
    if (spec_string(setup, "digest"))
        return setup;
    json_decref(setup);
    return NULL;
}

static bool says_where(const struct topology *t)
{
    return spec_string(t->top, "name") && !json_is_null(json_object_get(t->top, "state_dir"));
}

static json_t *ask_as_written(const struct topology *t, const char *state_dir)
{
    struct error err;
    struct storage_choice choice = {.state_dir = state_dir, .any_engine = true};
    json_t *storage = says_where(t) ? state_dir_resolve(t, choice, &err) : NULL;
    json_t *setup = storage ? ask_in(spec_string(storage, "state_dir")) : NULL;
    json_decref(storage);
    return setup;
}

/* One that the file only stands for with other variables or flags is another topology. */
static json_t *ask_if_ours(const char *state_dir, const char *path, bool chosen)
{
    json_t *setup = ask_in(state_dir);
    if (spec_is(setup, "path", path) && !spec_bool(setup, "placed_by_variable") &&
        (chosen || !spec_bool(json_object_get(setup, "storage"), "state_dir_chosen")))
        return setup;
    json_decref(setup);
    return NULL;
}

static json_t *search_beside(const struct topology *t, const char *path)
{
    char *usual = file_join(t->folder, ".etl");
    DIR *entries = opendir(usual);
    json_t *setup = NULL;
    for (const struct dirent *entry = NULL; entries && !setup && (entry = readdir(entries));) {
        char *state_dir = file_join(usual, entry->d_name);
        setup = entry->d_name[0] == '.' ? NULL : ask_if_ours(state_dir, path, false);
        free(state_dir);
    }
    if (entries)
        closedir(entries);
    free(usual);
    return setup;
}

json_t *running_find(const struct topology *t, const char *path, const char *state_dir, bool widely)
{
    struct topology glimpse = {0};
    struct error err;
    bool glimpsed = !says_where(t) && topology_glimpse(&glimpse, path, &err);
    json_t *setup = ask_as_written(glimpsed ? &glimpse : t, state_dir);
    topology_free(&glimpse);
    if (setup || !widely)
        return setup;
    return state_dir ? ask_if_ours(state_dir, path, true) : search_beside(t, path);
}
