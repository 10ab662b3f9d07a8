#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/starter.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LANGUAGES "python|javascript|shell|php|c"
#define COMMON "common"
/* Stands for the topology's name in the templates. */
#define PLACEHOLDER SLICE_LITERAL("name: starter\n")

enum {
    LONGEST_NAME = 64
};

static bool is_for(const struct starter_file *file, const char *language)
{
    return strcmp(file->folder, language) == 0 || strcmp(file->folder, COMMON) == 0;
}

static enum exit_status check_language(const char *language)
{
    struct suggestion nearest = {.word = language};
    for (const struct starter_file *file = starter_files; file->name; file++) {
        if (strcmp(file->folder, COMMON) == 0)
            continue;
        if (strcmp(file->folder, language) == 0)
            return STATUS_OK;
        text_suggest(&nearest, file->folder);
    }
    if (nearest.best)
        return complain(STATUS_USAGE, "unknown language '%s'; did you mean '%s'?", language,
                        nearest.best);
    return complain(STATUS_USAGE, "unknown language '%s'; --lang takes " LANGUAGES, language);
}

/* Nothing is written unless all can be, so that no project is left half ours. */
static enum exit_status check_room(const char *folder, const char *language)
{
    enum exit_status status = STATUS_OK;
    for (const struct starter_file *file = starter_files; file->name; file++) {
        char *path = file_join(folder, file->name);
        struct stat facts;
        if (is_for(file, language) && lstat(path, &facts) == 0)
            status = complain(STATUS_FAILED, "%s exists; move it, or name a new folder", path);
        free(path);
    }
    return status;
}

/* The folder's name, as far as a topology's name can follow it. */
static void add_name(struct buf *out, const char *folder)
{
    char *whole = realpath(folder, NULL);
    const char *at = whole ? strrchr(whole, '/') : "";
    while (*at && !isalpha((unsigned char)*at))
        at++;
    /* In quotes, for a folder named "null". */
    buf_format(out, "name: \"%s", *at ? "" : "pipeline");
    for (size_t i = 0; at[i] && i < LONGEST_NAME; i++)
        buf_add_byte(out, isalnum((unsigned char)at[i]) || at[i] == '_' ? at[i] : '-');
    buf_format(out, "\"\n");
    free(whole);
}

static bool write_file(const char *folder, const struct starter_file *file, struct error *err)
{
    struct slice rest = {(const char *)file->data, file->size};
    mode_t mode = slice_starts_with(rest, SLICE_LITERAL("#!")) ? 0777 : 0666;
    struct buf text = {0};
    const char *name = slice_find(rest, PLACEHOLDER);
    if (name) {
        buf_add(&text, slice_between(rest.data, name));
        add_name(&text, folder);
        rest = slice_between(name + PLACEHOLDER.size, rest.data + rest.size);
    }
    buf_add(&text, rest);
    char *path = file_join(folder, file->name);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    bool made = fd >= 0 || error_system(err, "cannot create %s", path);
    bool ok = made && file_write(fd, buf_slice(&text), path, err) && file_close(&fd, path, err);
    if (made && !ok)
        (void)unlink(path); /* the error to report is the first */
    file_release(&fd);
    free(path);
    buf_free(&text);
    return ok;
}

static void take_back(const char *folder, const char *language, const struct starter_file *end)
{
    for (const struct starter_file *file = starter_files; file < end; file++) {
        char *path = file_join(folder, file->name);
        if (is_for(file, language))
            (void)unlink(path); /* the error to report is the first */
        free(path);
    }
}

static void print_cd(const char *folder)
{
    bool is_plain = true;
    for (const char *at = folder; *at; at++)
        is_plain &= isalnum((unsigned char)*at) || strchr("_./-", *at);
    printf("  cd %s", is_plain ? "" : "'");
    for (const char *at = folder; *at; at++) {
        if (*at == '\'')
            printf("'\\'");
        putchar(*at);
    }
    puts(is_plain ? "" : "'");
}

static void print_next_steps(const char *folder, const char *language)
{
    printf("Wrote");
    for (const struct starter_file *file = starter_files; file->name; file++)
        if (is_for(file, language))
            printf(" %s", file->name);
    printf("\n\nNext:\n");
    if (folder)
        print_cd(folder);
    printf("  etlctl run                        # writes out/lengths.jsonl\n"
           "  etlctl try measure < words.jsonl  # runs the module alone, as you change it\n"
           "  etlctl test                       # checks it against the cases in topology.yaml\n");
}

static enum exit_status init(const struct arguments *a)
{
    const char *folder = a->words[0] ? a->words[0] : ".";
    const char *language = argument(a, "--lang") ? argument(a, "--lang") : "python";
    if (!*folder)
        return complain(STATUS_USAGE, "the folder's name is empty; leave it out for this folder");
    enum exit_status status = check_language(language);
    if (status == STATUS_OK)
        status = check_room(folder, language);
    if (status != STATUS_OK)
        return status;
    struct error err;
    if (!file_make_folders(folder, 0777, &err))
        return complain(STATUS_FAILED, "%s; name a folder that this user can make", err.text);
    for (const struct starter_file *file = starter_files; file->name; file++) {
        if (is_for(file, language) && !write_file(folder, file, &err)) {
            take_back(folder, language, file);
            return complain_of(&err);
        }
    }
    print_next_steps(a->words[0], language);
    return STATUS_OK;
}

const struct command init_command = {
    .name = "init",
    .usage = "[DIR]",
    .summary = "write a small topology and a module that run",
    .most_words = 1,
    .has_no_topology = true,
    .flags = {{"--lang", LANGUAGES, "the module's language (python)", NULL}},
    .run = init,
};
