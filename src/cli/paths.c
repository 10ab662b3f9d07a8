#include "base/sibling.h"
#include "cli/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const names[] = {"docs", "examples", "topologies", "modules"};

static enum exit_status print_path(const char *name, bool with_name)
{
    struct error err;
    char *path = sibling_data(name, &err);
    if (!path)
        return complain(STATUS_FAILED, "%s; install etlctl again, with all its files", err.text);
    if (with_name)
        printf("%-11s ", name);
    puts(path);
    free(path);
    return STATUS_OK;
}

static enum exit_status paths(const struct arguments *a)
{
    const char *wanted = a->words[0];
    enum exit_status status = STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (wanted && strcmp(wanted, names[i]) == 0)
            return print_path(wanted, false);
        if (!wanted && print_path(names[i], true) != STATUS_OK)
            status = STATUS_FAILED;
    }
    return wanted ? complain(STATUS_USAGE, "paths takes %s, not '%s'", a->command->usage, wanted)
                  : status;
}

const struct command paths_command = {
    .name = "paths",
    .usage = "[docs|examples|topologies|modules]",
    .summary = "say where the documents, examples and module libraries are",
    .most_words = 1,
    .has_no_topology = true,
    .run = paths,
};
