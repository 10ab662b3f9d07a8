#include "cli/output.h"
#include "cli/site.h"

#include <stdio.h>

static enum exit_status say_valid(struct site *site)
{
    size_t count = json_object_size(site->topology.stages);
    if (!argument(site->arguments, "--json"))
        printf("%s is valid: %zu stage%s\n", site->path, count, plural((int64_t)count));
    return STATUS_OK;
}

static enum exit_status validate(const struct arguments *a)
{
    return site_with(a, SITE_VALIDATE, say_valid);
}

const struct command validate_command = {
    .name = "validate",
    .usage = "",
    .summary = "check the file, and that its programs exist",
    .flags = {FLAG_JSON, FLAG_STATE_DIR, FLAG_BROKERS},
    .run = validate,
};
