#include "adapters/module/command.h"

#include "adapters/module/environment.h"
#include "base/file.h"
#include "base/log.h"
#include "base/shebang.h"
#include "base/spec.h"
#include "config/expand.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Values stay as written, to be expanded whenever a module starts. */
static json_t *parse_env(struct checker *c, const struct option *option, const struct node *node)
{
    if (node->type != NODE_MAP)
        return option_expected(c, option, node, "a map such as {NAME: value}");
    json_t *values = json_object();
    for (size_t i = 0; i < node->count; i++) {
        const struct node *name = node->items[i].key;
        const struct node *value = node->items[i].value;
        const struct option entry = {.name = name->text.data};
        json_t *expanded = NULL;
        if (name->text.size == 0 || strcspn(entry.name, "= ") < name->text.size)
            option_fail(c, name->place, "'%s' cannot name a variable; write NAME: value",
                        entry.name);
        else if ((expanded = option_expand(c, &entry, value, "text, or \"\" for none")))
            json_object_set_new(values, entry.name, json_string(value->text.data));
        json_decref(expanded);
    }
    return values;
}

const struct option command_options[] = {
    {"dir", .parse = option_path,
     .help = "The command's working directory; by default the topology file's"},
    {"env", .parse = parse_env, .shape = SHAPE_MAP,
     .help = "Variables for the command, which win over env_file"},
    {"env_file", option_list, .item = option_path,
     .help = "Files of NAME=VALUE lines for the command's environment"},
    {"timeout", option_duration, "none", .min = 1, .words = "none",
     .help = "The limit on an answer, a batch or a source's run"},
    {"ok_exit", option_list, "0", .item = option_int, .max = 255, .not_empty = true,
     .help = "The exit statuses that mean success"},
    {0},
};

const struct option run_option[] = {
    {"run", .parse = option_command, .help = "A source's program, or a module that stays up"}, {0}};
const struct option pipe_option[] = {
    {"pipe", .parse = option_command, .help = "An ordinary filter, started for each batch"}, {0}};

static bool is_among(const char *word, const char *list)
{
    char *padded = mem_format(" %s ", word);
    bool found = strstr(list, padded) != NULL;
    free(padded);
    return found;
}

/* The first two words of a shell command, as far as the shell takes them as they are. */
static void split_words(const char *command, char *words[2])
{
    static const char shell_words[] =
        " ! . : [ [[ alias break case cd command continue echo eval exit export false for if kill "
        "printf pwd read return set shift source test time trap true type ulimit umask unset until "
        "wait while ";
    for (int count = 0; count < 2;) {
        command += strspn(command, " \t");
        struct slice word = {command, strcspn(command, " \t\n;|&<>")};
        if (word.size == 0 || strcspn(command, "$`'\"\\(){}*?[~#=") < word.size ||
            (command[word.size] && strchr("<>", command[word.size])))
            return;
        command += word.size;
        if (count > 0 || !slice_equal(word, SLICE_LITERAL("exec")))
            words[count++] = slice_string(word);
        if (count == 1 &&
            (is_among(words[0], shell_words) || command[strspn(command, " ")] == '(')) {
            free(words[0]);
            words[0] = NULL;
            return;
        }
    }
}

static bool find_program(char *const words[2], const struct environment *env, const char *folder,
                         struct error *err)
{
    const char *path = environment_get(env, "PATH");
    char *program = spawn_locate(words[0], path, folder, err);
    bool found =
        program && shebang_check(&(struct shebang_subject){words[0], program, path, folder}, err);
    free(program);
    const char *ending = found && words[1] ? strrchr(words[1], '.') : NULL;
    if (ending && is_among(ending, " .py .sh .php .js .mjs .pl .rb ") &&
        is_among(words[0], " python python3 sh bash php node perl ruby ")) {
        char *script = file_join(folder, words[1]);
        found =
            access(script, R_OK) == 0 || error_system(err, "cannot read %s", words[1]) ||
            error_advise(err, "check the path, which starts at the topology's folder or at 'dir'");
        free(script);
    }
    return found;
}

static void add_absence(struct draft *d, const char *option, const char *text)
{
    log_hide(d->checker->hidden);
    char *masked = log_mask(text);
    problems_add(d->absences, draft_place(d, option), "%s", masked);
    free(masked);
}

void command_check(struct draft *d, const char *kind)
{
    const json_t *argv = json_object_get(d->options, kind);
    if (!d->absences || json_array_size(argv) == 0)
        return;
    const char *folder = spec_string(d->options, "dir");
    struct stat facts;
    if (folder && (stat(folder, &facts) < 0 || !S_ISDIR(facts.st_mode))) {
        add_absence(d, "dir", "there is no such folder; make it, or correct 'dir'");
        return;
    }
    struct environment env = {0};
    struct error err;
    environment_inherit(&env);
    if (!environment_add_options(&env, d->options, d->checker->folder, &err))
        add_absence(d, "env_file", err.text);
    char *words[2] = {NULL, NULL};
    if (node_get(d->entry->value, kind)->type == NODE_TEXT)
        split_words(json_string_value(json_array_get(argv, 2)), words);
    else
        for (size_t i = 0; i < MIN(json_array_size(argv), 2); i++)
            words[i] = mem_string(json_string_value(json_array_get(argv, i)));
    if (words[0] && !find_program(words, &env, folder ? folder : d->checker->folder, &err))
        add_absence(d, kind, err.text);
    free(words[0]);
    free(words[1]);
    environment_free(&env);
}

/* In hexadecimal, as a variable cannot hold NUL. */
static void set_marker(struct environment *env, const char *name, struct slice marker)
{
    struct buf hex = {0};
    for (size_t i = 0; i < marker.size; i++)
        buf_format(&hex, "%02x", (unsigned char)marker.data[i]);
    if (marker.data)
        environment_set(env, name, buf_string(&hex));
    buf_free(&hex);
}

/* What a library needs to follow the topology without being told. */
static void describe_protocol(struct environment *env, const json_t *spec)
{
    const json_t *options = json_object_get(spec, "options");
    const char *protocol = spec_string(options, "protocol");
    if (!protocol)
        protocol = spec_is(spec, "role", "source") ? "source" : "pipe";
    environment_set(env, "ETL_ROLE", spec_string(spec, "role"));
    environment_set(env, "ETL_PROTOCOL", protocol);
    set_marker(env, "ETL_EOM", spec_slice(options, "eom"));
    set_marker(env, "ETL_EOP", spec_slice(options, "eop"));
}

static void set_own_variables(struct environment *env, const struct host *host,
                              const struct launch *launch, const char *folder)
{
    char worker[16];
    (void)snprintf(worker, sizeof worker, "%d", launch->worker);
    environment_set(env, "PWD", folder);
    environment_set(env, "ETL_TOPOLOGY", host_plan(host)->storage->topology);
    environment_set(env, "ETL_STAGE", host_name(host));
    environment_set(env, "ETL_WORKER", worker);
    describe_protocol(env, host_spec(host));
    if (launch->unbuffered)
        environment_set(env, "PYTHONUNBUFFERED", "1");
    if (launch->cursor)
        environment_set(env, "ETL_CURSOR", launch->cursor);
}

bool command_start(struct process *p, const struct host *host, const struct launch *launch,
                   const int fds[3], struct error *err)
{
    const json_t *spec = host_spec(host);
    const json_t *options = json_object_get(spec, "options");
    const json_t *words = json_object_get(options, spec_string(spec, "kind"));
    const char *folder = spec_string(options, "dir");
    if (!folder)
        folder = spec_string(spec, "folder");
    char **argv = mem_zeroed(json_array_size(words) + 3, sizeof(char *));
    for (size_t i = 0; i < json_array_size(words); i++)
        argv[i] = (char *)json_string_value(json_array_get(words, i));
    if (launch->state_file) {
        argv[json_array_size(words)] = (char *)"--state";
        argv[json_array_size(words) + 1] = (char *)launch->state_file;
    }
    struct environment env = {0};
    environment_inherit(&env);
    set_own_variables(&env, host, launch, folder);
    char *program = NULL;
    bool ok = environment_add_options(&env, options, spec_string(spec, "folder"), err) &&
              (program = spawn_locate(argv[0], environment_get(&env, "PATH"), folder, err)) &&
              spawn_start(p,
                          &(struct spawn_request){
                              argv, program, env.entries, folder, {fds[0], fds[1], fds[2], -1}},
                          err);
    free(program);
    free(argv);
    environment_free(&env);
    return ok || error_wrap(err, "the module cannot start");
}

bool command_succeeded(const json_t *options, int status)
{
    size_t i = 0;
    const json_t *code = NULL;
    json_array_foreach(json_object_get(options, "ok_exit"), i, code) {
        if (WIFEXITED(status) && WEXITSTATUS(status) == json_integer_value(code))
            return true;
    }
    return false;
}
