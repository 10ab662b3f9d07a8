#include "cli/command.h"

static enum exit_status refuse(const struct arguments *a)
{
    return complain(STATUS_USAGE, "%s is not built yet", a->command->name);
}

const struct command graph_command = {
    .name = "graph",
    .usage = "",
    .summary = "not built yet",
    .run = refuse,
};
