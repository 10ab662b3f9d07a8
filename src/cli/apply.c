#include "cli/command.h"

static enum exit_status refuse(const struct arguments *a)
{
    return complain(STATUS_USAGE, "%s is not built yet", a->command->name);
}

const struct command apply_command = {
    .name = "apply",
    .usage = "",
    .summary = "not built yet",
    .run = refuse,
};
