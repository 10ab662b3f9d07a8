#include "cli/renaming.h"

#include "base/file.h"
#include "base/log.h"
#include "base/spec.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_alone(const struct topology *t)
{
    DIR *entries = opendir(t->folder);
    int count = 0;
    for (const struct dirent *entry = NULL; entries && (entry = readdir(entries));)
        count += command_names_topology(entry->d_name);
    if (entries)
        closedir(entries);
    return count == 1;
}

static bool has_stage_of(const struct topology *t, const char *other)
{
    bool found = false;
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach(t->stages, name, spec) {
        char *path = mem_format("%s/.etl/%s/stages/%s", t->folder, other, spec_string(spec, "id"));
        found = found || access(path, F_OK) == 0;
        free(path);
    }
    return found;
}

void renaming_warn(const struct site *site)
{
    const struct topology *t = &site->topology;
    if (t->placed_by_variable || spec_string(t->top, "state_dir") ||
        spec_bool(site->storage_spec, "state_dir_chosen") || !is_alone(t))
        return;
    char *usual = file_join(t->folder, ".etl");
    DIR *entries = opendir(usual);
    for (const struct dirent *entry = NULL; entries && (entry = readdir(entries));) {
        const char *other = entry->d_name;
        if (other[0] != '.' && !spec_is(t->top, "name", other) && has_stage_of(t, other))
            log_say(LOG_WARN, NULL,
                    "'%s' is a new topology, and does not go on from what '%s' has stored. If you "
                    "changed 'name' and meant to go on, put it back",
                    site->storage.topology, other);
    }
    if (entries)
        closedir(entries);
    free(usual);
}
