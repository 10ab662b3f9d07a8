#include "cli/command.h"

static enum exit_status refuse(const struct arguments *a)
{
    return complain(STATUS_USAGE, "%s is not built yet", a->command->name);
}

const struct command pause_command = {
    .name = "pause",
    .usage = "",
    .summary = "not built yet",
    .run = refuse,
};

const struct command resume_command = {
    .name = "resume",
    .usage = "",
    .summary = "not built yet",
    .run = refuse,
};
