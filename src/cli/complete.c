#include "cli/complete.h"

#include "base/file.h"
#include "cli/output.h"
#include "config/outline.h"
#include "supervisor/query_file.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

/* A command line, as it bears on the word at the cursor. */
struct line {
    const struct command *command;
    const char *word;
    const char *topology;
    const struct flag *flag; /* the one that `word` is the value of */
    int position;            /* of `word` among the command's words */
    bool flags_ended;
};

struct offer {
    const char *paths;
    const char *typed; /* the end of the current word, which the choices replace */
    struct buf choices;
};

static const struct {
    const char *name;
    const char *paths;
    unsigned roles;
    bool outputs, queries;
} placeholders[] = {
    {"STAGE", .roles = ~0U},
    {"SOURCE", .roles = ROLE_SOURCE},
    {"STAGE[.OUTPUT]", .roles = ~0U, .outputs = true, .queries = true},
    {"QUERY", .queries = true},
    {"INPUT", .roles = ~0U, .outputs = true},
    {"FILE", .paths = "files"},
    {"DIR", .paths = "folders"},
};

static void add(struct offer *o, struct slice choice, const char *description)
{
    if (slice_starts_with(choice, slice_of(o->typed)))
        buf_format(&o->choices, "%.*s\t%s\n", (int)choice.size, choice.data, description);
}

static void add_stages(struct offer *o, const struct line *l, unsigned roles, bool outputs)
{
    if (l->command->needs_input)
        roles &= ~(unsigned)ROLE_SOURCE;
    json_t *names = outline_read(command_topology(l->topology), roles, outputs);
    const char *name = NULL;
    json_t *what = NULL;
    json_object_foreach(names, name, what) {
        add(o, slice_of(name), json_string_value(what));
    }
    json_decref(names);
}

/* To find a state directory that is not in the usual place, values would have to be expanded. */
static void add_queries(struct offer *o, const struct line *l)
{
    char *folder = file_folder(command_topology(l->topology));
    char *pattern = file_join(folder, ".etl/*/" QUERY_FILE);
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    for (size_t i = 0; i < count; i++) {
        json_t *file = json_load_file(found.gl_pathv[i], 0, NULL);
        const char *name = NULL;
        json_t *query = NULL;
        json_object_foreach(json_object_get(file, "queries"), name, query) {
            if (option_is_name(name) && query_file_find(file, name))
                add(o, slice_of(name), "query");
        }
        json_decref(file);
    }
    globfree(&found);
    free(pattern);
    free(folder);
}

static void add_words(struct offer *o, struct slice words)
{
    for (const char *bar = NULL; (bar = slice_find(words, SLICE_LITERAL("|")));) {
        add(o, slice_between(words.data, bar), "");
        words = slice_between(bar + 1, words.data + words.size);
    }
    add(o, words, "");
}

/* `form` is one word of a usage, or a flag's value. */
static void add_values(struct offer *o, const struct line *l, struct slice form)
{
    if (form.size > 0 && form.data[0] == '[' && form.data[form.size - 1] == ']')
        form = (struct slice){form.data + 1, form.size - 2};
    const char *more = slice_find(form, SLICE_LITERAL(",..."));
    if (more)
        form = slice_between(form.data, more);
    if (more && strchr(o->typed, ','))
        o->typed = strrchr(o->typed, ',') + 1;
    if (slice_find(form, SLICE_LITERAL("|")))
        add_words(o, form);
    for (size_t i = 0; i < COUNT_OF(placeholders); i++) {
        if (!slice_equal(form, slice_of(placeholders[i].name)))
            continue;
        if (placeholders[i].paths)
            o->paths = placeholders[i].paths;
        else
            add_stages(o, l, placeholders[i].roles, placeholders[i].outputs);
        if (placeholders[i].queries)
            add_queries(o, l);
    }
}

static void add_flags(struct offer *o, const struct command *c)
{
    for (const struct flag *f = c->flags; f->name; f++) {
        add(o, slice_of(f->name), f->help);
        if (f->alias)
            add(o, slice_of(f->alias), f->help);
    }
    add(o, SLICE_LITERAL("--help"), "show the command's arguments");
}

static struct slice usage_word(const char *usage, int position)
{
    for (; position > 0; position--) {
        usage += strcspn(usage, " ");
        usage += *usage == ' ';
    }
    return (struct slice){usage, strcspn(usage, " ")};
}

static bool is_flag(const struct line *l, const char *word)
{
    return !l->flags_ended && word[0] == '-';
}

/* The topology may come after the cursor too. */
static void read_line(struct line *l, char **words, int64_t current)
{
    struct line seen = *l;
    for (int64_t i = 1; words[i]; i++) {
        const char *rest = NULL;
        if (i == current)
            *l = seen;
        if (seen.flag) {
            seen.flag = NULL;
        } else if (is_flag(&seen, words[i])) {
            const struct flag *f = command_find_flag(l->command, words[i], &rest);
            seen.flag = f && f->value && !*rest ? f : NULL;
            seen.flags_ended = i != current && strcmp(words[i], "--") == 0;
        } else if (i != current && !seen.topology && command_names_topology(words[i])) {
            seen.topology = words[i];
        } else {
            seen.position++;
        }
    }
    l->topology = seen.topology;
}

static void add_arguments(struct offer *o, const struct line *l)
{
    const struct command *c = l->command;
    if (l->flag) {
        add_values(o, l, slice_of(l->flag->value));
    } else if (is_flag(l, l->word)) {
        const char *rest = NULL;
        const struct flag *f = command_find_flag(c, l->word, &rest);
        if (f && *rest == '=') {
            o->typed = rest + 1;
            add_values(o, l, slice_of(f->value));
        } else {
            add_flags(o, c);
        }
    } else {
        add_values(o, l, usage_word(c->usage, l->position));
        if (o->paths || o->choices.size > 0)
            return;
        if (!l->topology && !c->has_no_topology)
            o->paths = "topologies";
        else if (l->position >= c->most_words && !l->flags_ended)
            add_flags(o, c);
    }
}

static void add_commands(struct offer *o, const struct command *const *commands)
{
    for (; *commands; commands++)
        add(o, slice_of((*commands)->name), (*commands)->summary);
    if (o->typed[0] == '-') {
        add(o, SLICE_LITERAL("--help"), "list the commands");
        add(o, SLICE_LITERAL("--version"), "print the version");
    }
}

enum exit_status complete(const struct command *const *commands, char **argv)
{
    int64_t current = 0;
    int64_t count = 0;
    while (argv[0] && argv[count + 1])
        count++;
    if (count == 0 || !output_parse_count(argv[0], &current) || current >= count)
        return complain(STATUS_USAGE, "--complete takes N and a command's words, N from 0");
    char **words = argv + 1;
    struct line l = {.command = command_find(commands, words[0]), .word = words[current]};
    struct offer o = {.typed = l.word};
    if (current == 0 || (current == 1 && strcmp(words[0], "help") == 0)) {
        add_commands(&o, commands);
    } else if (l.command) {
        read_line(&l, words, current);
        add_arguments(&o, &l);
    }
    printf("%s\n%.*s\n%s", o.paths ? o.paths : "nothing", (int)(o.typed - l.word), l.word,
           buf_string(&o.choices));
    buf_free(&o.choices);
    return STATUS_OK;
}
