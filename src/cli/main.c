/* etlctl: reads the command line, and runs a command. */
#include "base/spawn.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/complete.h"

#include <errno.h>
#include <stdio.h>

enum {
    HELP_COLUMN = 28
};

static const struct command *const commands[] = {
    &init_command,
    &validate_command,
    &try_command,
    &test_command,
    &run_command,
    &start_command,
    &stop_command,
    &apply_command,
    &status_command,
    &top_command,
    &graph_command,
    &logs_command,
    &tail_command,
    &query_command,
    &poll_command,
    &restart_command,
    &pause_command,
    &resume_command,
    &dlq_command,
    &skip_command,
    &replay_command,
    &state_command,
    &placement_command,
    &reset_command,
    &migrate_command,
    &schema_command,
    &paths_command,
    &flow_command,
    NULL,
};

static void print_help(FILE *to)
{
    (void)fputs("Usage: etlctl COMMAND [TOPOLOGY] [ARGS]\n\n"
                "Runs scripts in any language as a pipeline in which every record counts once.\n"
                "TOPOLOGY is the argument that ends in .yaml or .yml; left out, it is "
                "./topology.yaml.\n\nCommands:\n",
                to);
    for (size_t i = 0; commands[i]; i++)
        (void)fprintf(to, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    (void)fputs("\n'etlctl COMMAND --help' shows a command's arguments, and 'etlctl --version' the "
                "version.\nThe manual begins with etlctl(1), etl-topology(5) and etl-module(7).\n"
                "'etlctl paths' says where the guides and the examples are.\n",
                to);
}

static void print_usage(FILE *to, const struct command *c)
{
    (void)fprintf(to, "Usage: etlctl %s%s%s%s [FLAGS]\n", c->name,
                  c->has_no_topology ? "" : " [TOPOLOGY]", *c->usage ? " " : "", c->usage);
}

static void print_command_help(const struct command *c)
{
    print_usage(stdout, c);
    printf("\n%c%s.\n\n", c->summary[0] - 'a' + 'A', c->summary + 1);
    for (const struct flag *f = c->flags; f->name; f++) {
        int width = printf("  %s%s%s %s", f->name, f->alias ? ", " : "", f->alias ? f->alias : "",
                           f->value ? f->value : "");
        printf("%s%*s%s\n", width < HELP_COLUMN ? "" : "\n",
               width < HELP_COLUMN ? HELP_COLUMN - width : HELP_COLUMN, "", f->help);
    }
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* Moves `*argv` past the flag's value, if that is a word of its own. */
static bool read_flag(struct arguments *a, char ***argv, struct error *err)
{
    const char *word = **argv;
    const char *rest = NULL;
    const struct flag *f = command_find_flag(a->command, word, &rest);
    if (f) {
        if (f->value && !*rest && !(rest = *++*argv))
            return error_set(err, "%s needs a value: %s %s", word, word, f->value);
        if (a->given_count == MOST_GIVEN)
            return error_set(err, "there are more than %d flags; give fewer", MOST_GIVEN);
        a->given[a->given_count].flag = f;
        a->given[a->given_count++].value = rest + (rest != **argv && *rest == '=');
        return true;
    }
    struct suggestion nearest = {.word = word};
    for (f = a->command->flags; f->name; f++)
        text_suggest(&nearest, f->name);
    return nearest.best ? error_set(err, "unknown flag %s; did you mean %s?", word, nearest.best)
                        : error_set(err, "%s takes no flag %s", a->command->name, word);
}

/* SQL may begin with a comment. */
static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && strncmp(word, "-- ", strlen("-- ")) != 0;
}

static bool read_arguments(struct arguments *a, char **argv, struct error *err)
{
    const struct command *c = a->command;
    int count = 0;
    for (bool flags_end = false; *argv; argv++) {
        if (!flags_end && strcmp(*argv, "--") == 0) {
            flags_end = true;
        } else if (!flags_end && is_flag(*argv)) {
            if (!read_flag(a, &argv, err))
                return false;
        } else if (!a->topology && !c->has_no_topology && command_names_topology(*argv)) {
            a->topology = *argv;
        } else if (count == c->most_words) {
            return error_set(err, "unexpected argument '%s'%s", *argv,
                             a->topology || c->has_no_topology
                                 ? ""
                                 : "; the name of a topology file ends in .yaml or .yml");
        } else {
            a->words[count++] = *argv;
        }
    }
    return count >= c->fewest_words || error_set(err, "%s needs %s", c->name, c->usage);
}

static enum exit_status dispatch(char **argv)
{
    bool wants_help = strcmp(argv[0], "help") == 0 && argv[1];
    argv += wants_help;
    struct arguments a = {.command = command_find(commands, argv[0])};
    struct suggestion nearest = {.word = argv[0]};
    for (size_t i = 0; commands[i]; i++)
        text_suggest(&nearest, commands[i]->name);
    if (argv[0][0] == '-' && argv[1])
        return complain(STATUS_USAGE, "flags come after the command, as in 'etlctl COMMAND %s'",
                        argv[0]);
    if (!a.command && nearest.best)
        return complain(STATUS_USAGE, "unknown command '%s'; did you mean '%s'?", argv[0],
                        nearest.best);
    if (!a.command)
        return complain(STATUS_USAGE, "unknown command '%s'; see 'etlctl --help'", argv[0]);
    for (char **word = argv; *word; word++)
        wants_help |= is_help(*word);
    if (wants_help) {
        print_command_help(a.command);
        return STATUS_OK;
    }
    struct error err;
    if (read_arguments(&a, argv + 1, &err))
        return a.command->run(&a);
    complain_of(&err);
    print_usage(stderr, a.command);
    return STATUS_USAGE;
}

int main(int argc, char **argv)
{
    spawn_guard_stdio();
    mem_adopt_jansson();
    enum exit_status status = STATUS_OK;
    if (argc < 2) {
        print_help(stderr);
        status = STATUS_USAGE;
    } else if (is_help(argv[1]) || (argc == 2 && strcmp(argv[1], "help") == 0)) {
        print_help(stdout);
    } else if (strcmp(argv[1], "--version") == 0) {
        puts("etlctl " PACKAGE_VERSION);
    } else if (strcmp(argv[1], "--complete") == 0) {
        status = complete(commands, argv + 2);
    } else {
        status = dispatch(argv + 1);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        status = complain(STATUS_FAILED, "cannot write to stdout: %s", strerror(errno));
    return (int)status;
}
