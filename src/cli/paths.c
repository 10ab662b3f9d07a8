#include "base/sibling.h"
#include "cli/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct place_entry {
    const char *name, *file;
} places[] = {
    {"docs", "docs"},       {"examples", "examples"},           {"topologies", "topologies"},
    {"modules", "modules"}, {"schema", "topology.schema.json"},
};

static enum exit_status print_path(const struct place_entry *place, bool with_name)
{
    struct error err;
    char *path = sibling_data(place->file, &err);
    if (!path)
        return complain(STATUS_FAILED, "%s; install etlctl again, with all its files", err.text);
    if (with_name)
        printf("%-11s ", place->name);
    puts(path);
    free(path);
    return STATUS_OK;
}

static enum exit_status paths(const struct arguments *a)
{
    const char *wanted = a->words[0];
    enum exit_status status = STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (wanted && strcmp(wanted, places[i].name) == 0)
            return print_path(&places[i], false);
        if (!wanted && print_path(&places[i], true) != STATUS_OK)
            status = STATUS_FAILED;
    }
    return wanted ? complain(STATUS_USAGE, "paths takes %s, not '%s'", a->command->usage, wanted)
                  : status;
}

const struct command paths_command = {
    .name = "paths",
    .usage = "[docs|examples|topologies|modules|schema]",
    .summary = "say where the documents, examples and module libraries are",
    .most_words = 1,
    .has_no_topology = true,
    .run = paths,
};
