#include "config/schema.h"
#include "adapters/kinds.h"
#include "cli/command.h"

#include <stdio.h>

static enum exit_status print_schema(const struct arguments *a)
{
    (void)a;
    json_t *schema = schema_of_topology(&kinds_catalog);
    (void)json_dumpf(schema, stdout, JSON_INDENT(2)); /* main() checks stdout */
    putchar('\n');
    json_decref(schema);
    return STATUS_OK;
}

const struct command schema_command = {
    .name = "schema",
    .usage = "",
    .summary = "print a JSON Schema of the topology file, for editors",
    .has_no_topology = true,
    .run = print_schema,
};
