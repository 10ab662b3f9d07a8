#include "cli/command.h"

#include "base/log.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

const struct command *command_find(const struct command *const *commands, const char *name)
{
    while (*commands && strcmp((*commands)->name, name) != 0)
        commands++;
    return *commands;
}

bool command_names_topology(const char *word)
{
    const char *ending = strrchr(word, '.');
    return ending && (strcasecmp(ending, ".yaml") == 0 || strcasecmp(ending, ".yml") == 0);
}

const char *command_topology(const char *given)
{
    if (given)
        return given;
    bool is_yml = access("topology.yaml", F_OK) < 0 && access("topology.yml", F_OK) == 0;
    return is_yml ? "topology.yml" : "topology.yaml";
}

/* What follows the flag's name in `word`; NULL if the word is not this flag. */
static const char *match(const char *word, const char *name, bool takes_value)
{
    if (!name || strncmp(word, name, strlen(name)) != 0)
        return NULL;
    const char *rest = word + strlen(name);
    return !*rest || (takes_value && (*rest == '=' || name[1] != '-')) ? rest : NULL;
}

const struct flag *command_find_flag(const struct command *c, const char *word, const char **rest)
{
    for (const struct flag *f = c->flags; f->name; f++)
        if ((*rest = match(word, f->name, f->value)) || (*rest = match(word, f->alias, f->value)))
            return f;
    return NULL;
}

const char *argument_next(const struct arguments *a, const char *flag, size_t *cursor)
{
    for (; *cursor < a->given_count; ++*cursor)
        if (strcmp(a->given[*cursor].flag->name, flag) == 0)
            return a->given[(*cursor)++].value;
    return NULL;
}

const char *argument(const struct arguments *a, const char *flag)
{
    const char *last = NULL;
    size_t cursor = 0;
    for (const char *value = NULL; (value = argument_next(a, flag, &cursor));)
        last = value;
    return last;
}

enum exit_status complain(enum exit_status status, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    char *masked = log_mask(text);
    struct buf line = {0};
    text_escape(&line, slice_of(masked));
    (void)fflush(stdout); /* for the order on a terminal; main() checks it */
    (void)fprintf(stderr, "etlctl: %s\n", buf_string(&line));
    buf_free(&line);
    free(masked);
    return status;
}

enum exit_status complain_of(const struct error *err)
{
    return complain(STATUS_FAILED, "%s", err->text);
}
