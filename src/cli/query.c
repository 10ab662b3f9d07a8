#include "cli/query.h"

#include "base/log.h"
#include "base/spec.h"
#include "supervisor/query_file.h"
#include "supervisor/state_dir.h"

#include <stdio.h>

static enum exit_status refuse_name(const struct site *site, const json_t *file, const char *name)
{
    const json_t *spec = json_object_getn(site->topology.stages, name, strcspn(name, "."));
    if (spec_is(spec, "kind", "sql"))
        return complain(STATUS_USAGE,
                        "%s belongs to the topology file; remove it there, and 'etlctl apply'",
                        name);
    const char *nearest = query_file_nearest(file, name);
    return nearest
               ? complain(STATUS_USAGE, "unknown query '%s'; did you mean '%s'?", name, nearest)
               : complain(STATUS_USAGE, "unknown query '%s'; see 'etlctl query list --all'", name);
}

static enum exit_status query_remove(struct site *site)
{
    const char *name = site->arguments->words[1];
    if (!state_dir_is_used(site->storage_spec))
        return refuse_name(site, NULL, name);
    struct change c;
    struct error err;
    enum exit_status status = STATUS_OK;
    bool has_begun = change_begin(&c, site, true, &err);
    json_t *query = json_object_get(json_object_get(c.file, "queries"), name);
    json_object_set_new(query, "phase", json_string("removing"));
    if (has_begun && !query)
        status = refuse_name(site, c.file, name);
    else if (!has_begun || !change_sweep(&c, &err))
        status = complain_of(&err);
    else
        printf("removed %s\n", name);
    change_end(&c);
    return status;
}

static const struct action {
    const char *name, *usage;
    int words;
    const char *flags; /* those that are its own */
    site_action *act;
} actions[] = {
    {"add", "add NAME SQL", 3, "--from-start --after --for --lateness --idle --json", query_add},
    {"list", "list", 1, "--all --json", query_list},
    {"rm", "rm NAME", 2, "", query_remove},
};

static const struct action *find_action(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (strcmp(actions[i].name, name) == 0)
            return &actions[i];
    return NULL;
}

/* The SQL of the file may have variables that are not set here. */
static enum exit_status act(struct site *site)
{
    if (site->running) {
        json_decref(site->topology.stages);
        site->topology.stages = json_incref(json_object_get(site->running, "stages"));
        json_object_update(site->topology.hidden, json_object_get(site->running, "hidden"));
        log_hide(site->topology.hidden);
    }
    return find_action(site->arguments->words[0])->act(site);
}

static enum exit_status query(const struct arguments *a)
{
    const struct action *action = find_action(a->words[0]);
    if (!action)
        return complain(STATUS_USAGE, "query takes add, list or rm, not '%s'", a->words[0]);
    if (!a->words[action->words - 1] || a->words[action->words])
        return complain(STATUS_USAGE, "write 'etlctl query %s'", action->usage);
    for (const struct flag *f = a->command->flags; strcmp(f->name, "--state-dir") != 0; f++)
        if (argument(a, f->name) && !strstr(action->flags, f->name))
            return complain(STATUS_USAGE, "query %s takes no flag %s", action->name, f->name);
    return site_with(a, SITE_READ, act);
}

const struct command query_command = {
    .name = "query",
    .usage = "add|list|rm [QUERY] [SQL]",
    .summary = "add a SQL query to the running topology, list them, or remove one",
    .fewest_words = 1,
    .most_words = 3,
    .flags = {{"--from-start", NULL, "add: begin with the oldest records that are kept", NULL},
              {"--after", "DURATION", "add: begin only after this long", NULL},
              {"--for", "DURATION", "add: end after this long", NULL},
              {"--lateness", "DURATION", "add: how far out of order records may come", NULL},
              {"--idle", "DURATION", "add: how long a silent input keeps windows open", NULL},
              {"--all", NULL, "list: also those that have ended", NULL},
              FLAG_JSON,
              FLAG_STATE_DIR,
              FLAG_BROKERS},
    .run = query,
};
