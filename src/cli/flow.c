#include "cli/flow.h"

#ifdef HAVE_PG_QUERY

#include "flow/compose/compose.h"
#include "flow/dictionary.h"
#include "flow/run/inputs.h"

#define COMMON_FLAGS " --from --schema --param --input --dictionary --db --connect --optimize "

static const struct flow_action {
    const char *name, *flags;
    enum exit_status (*act)(const struct flow_job *job);
} actions[] = {
    {"convert", COMMON_FLAGS "--to -o --assign --nesting ", flow_job_convert},
    {"explain", COMMON_FLAGS "--assign --format ", flow_job_explain},
    {"run", COMMON_FLAGS "--assign ", flow_job_run},
    {"check", COMMON_FLAGS "--assign --via ", flow_job_check},
};

static bool takes_flag(const struct flow_action *action, const char *name)
{
    for (const char *at = action->flags; (at = strstr(at, name)); at++)
        if (at[-1] == ' ' && at[strlen(name)] == ' ')
            return true;
    return false;
}

static bool check_flags(const struct arguments *a, const struct flow_action *action,
                        struct error *err)
{
    for (size_t i = 0; i < a->given_count; i++) {
        const struct flag *flag = a->given[i].flag;
        const char *value = a->given[i].value;
        if (!takes_flag(action, flag->name))
            return error_set(err, "flow %s takes no flag %s", action->name, flag->name);
        if (!flag->value)
            continue;
        if (strcmp(flag->name, "--connect") == 0 && !compose_check(value, err))
            return false;
        if (strcmp(flag->name, "--assign") == 0 && strcmp(value, "auto") == 0)
            continue;
        if (strcmp(flag->name, "--to") == 0 && !language_named(value) &&
            strcmp(value, "hybrid") != 0)
            return error_set(err, "%s takes %s, not '%s'", flag->name, flag->value, value);
        if (strchr(flag->value, '=') && (!strchr(value, '=') || *value == '='))
            return error_set(err, "%s takes %s, not '%s'", flag->name, flag->value, value);
        if (strcmp(flag->value, FLOW_LANGUAGES) == 0 && !language_named(value))
            return error_set(err, "%s takes %s, not '%s'", flag->name, flag->value, value);
    }
    return true;
}

static enum exit_status act(const struct flow_action *action, const struct arguments *a,
                            const struct dictionary *d)
{
    const char *from = argument(a, "--from"), *url = argument(a, "--db"), *given = NULL;
    struct flow_input list[MOST_GIVEN];
    struct flow_inputs inputs = {.list = list};
    for (size_t cursor = 0; (given = argument_next(a, "--input", &cursor));)
        list[inputs.count++] = (struct flow_input){.given = given};
    struct error err;
    if (url && !(inputs.db = flow_db_open(url, action->act == flow_job_run, &err)))
        return complain_of(&err);
    enum exit_status status =
        action->act(&(struct flow_job){a, d, from ? language_named(from) : NULL, &inputs});
    flow_db_close(inputs.db);
    arena_free(&inputs.arena);
    return status;
}

static enum exit_status flow(const struct arguments *a)
{
    const struct flow_action *action = actions;
    while (action < actions + COUNT_OF(actions) && strcmp(action->name, a->words[0]) != 0)
        action++;
    if (action == actions + COUNT_OF(actions))
        return complain(STATUS_USAGE, "flow takes convert, explain, run or check, not '%s'",
                        a->words[0]);
    struct error err;
    if (!check_flags(a, action, &err))
        return complain(STATUS_USAGE, "%s", err.text);

    const char *paths[MOST_GIVEN + 1];
    size_t count = 0;
    for (size_t cursor = 0; (paths[count] = argument_next(a, "--dictionary", &cursor));)
        count++;
    struct dictionary *d = dictionary_load(paths, count, &err);
    if (!d)
        return complain_of(&err);
    enum exit_status status = act(action, a, d);
    dictionary_free(d);
    return status;
}

#else

static enum exit_status flow(const struct arguments *a)
{
    (void)a;
    return complain(STATUS_FAILED, "this etlctl was built without SQL, which flows need; install "
                                   "libpg-query-dev and libprotobuf-c-dev, and build it again");
}

#endif

const struct command flow_command = {
    .name = "flow",
    .usage = "convert|explain|run|check FILE...",
    .summary = "translate, run or check SQL, Pig Latin and Kettle files",
    .fewest_words = 2,
    .most_words = MOST_WORDS,
    .has_no_topology = true,
    .flags = {{"--to", FLOW_LANGUAGES "|hybrid", "convert: the language to write", NULL},
              {"-o", "FILE", "convert: where to write it, in place of stdout", "--output"},
              {"--nesting", "full|staged|none", "convert: how much goes into one SQL statement",
               NULL},
              {"--format", "text|dot|json", "explain: how to show the flow", NULL},
              {"--via", FLOW_LANGUAGES ",...", "check: these translations only", NULL},
              {"--optimize", NULL,
               "filter early, and drop the columns and stores that are not needed", NULL},
              {"--db", "URL", "the database that has the tables", NULL},
              {"--from", FLOW_LANGUAGES, "the files' language, whatever their names", NULL},
              {"--schema", "FILE", "CREATE TABLE statements for the tables that are read", NULL},
              {"--param", "NAME=VALUE", "the value of a parameter or a variable", NULL},
              {"--input", "TABLE=FILE", "take the rows of a table or an input from a file", NULL},
              {"--connect", "OUT=IN[:KIND]", "feed an input of one file from an earlier one", NULL},
              {"--assign", "auto|NODE=ENGINE", "the engine of a step or a file", NULL},
              {"--dictionary", "FILE", "more rules for types, functions and operators", NULL}},
    .run = flow,
};
