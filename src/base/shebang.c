#include "base/shebang.h"

#include "base/file.h"
#include "base/spawn.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    LINE_LIMIT = 256
}; /* what the kernel reads */

/* Whatever its name, it may be compiled, or begin with a line for the shell that hands it to its
 * interpreter. */
static bool runs_as_it_is(struct slice head)
{
    return slice_starts_with(head, SLICE_LITERAL("\177ELF")) ||
           slice_find(head, SLICE_LITERAL("$0"));
}

/* With no #! line, a file goes to /bin/sh. */
static bool check_language(const struct shebang_subject *s, struct error *err)
{
    static const char *const interpreters[][2] = {
        {".py", "python3"}, {".php", "php"}, {".js", "node"}, {".mjs", "node"}, {".rb", "ruby"}};
    const char *ending = strrchr(s->name, '.');
    for (size_t i = 0; ending && i < COUNT_OF(interpreters); i++)
        if (strcmp(ending, interpreters[i][0]) == 0)
            return error_set(err,
                             "%s has no #! line, so the shell would run it; begin it with "
                             "'#!/usr/bin/env %s'",
                             s->name, interpreters[i][1]);
    return true;
}

static bool check_interpreter(const struct shebang_subject *s, char *line, struct error *err)
{
    char *rest = NULL;
    const char *interpreter = strtok_r(line, " \t", &rest);
    if (interpreter && strcmp(interpreter, "/usr/bin/env") == 0)
        interpreter = strtok_r(NULL, " \t", &rest);
    if (!interpreter || interpreter[0] == '-' || strchr(interpreter, '='))
        return true;
    char *found = spawn_locate(interpreter, s->search_path, s->folder, err);
    bool exists = found != NULL;
    free(found);
    if (!exists && strchr(interpreter, '\r'))
        return error_set(err, "%s has Windows line ends; remove them with: sed -i 's/\\r$//' %s",
                         s->name, s->name);
    return exists ||
           error_set(
               err,
               "the #! line of %s names %s, which is missing; install it, or correct that line",
               s->name, interpreter);
}

bool shebang_check(const struct shebang_subject *s, struct error *err)
{
    int fd = open(s->path, O_RDONLY | O_CLOEXEC);
    struct buf head = {0};
    bool ok = true;
    if (fd >= 0 && file_read_at(fd, &head, LINE_LIMIT, 0, s->path, err)) {
        char *line = slice_string(buf_slice(&head));
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, "#!", 2) == 0)
            ok = check_interpreter(s, line + 2, err);
        else if (!runs_as_it_is(buf_slice(&head)))
            ok = check_language(s, err);
        free(line);
    }
    file_release(&fd);
    buf_free(&head);
    return ok;
}
