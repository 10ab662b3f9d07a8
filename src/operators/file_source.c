/* The `file` source: each run reads what is new in the files that match a pattern. */
#include "base/clock.h"
#include "base/log.h"
#include "base/spec.h"
#include "operators/file_reader.h"
#include "operators/operator.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    STEPS_A_TURN = 8
};

struct source {
    struct host *host;
    const json_t *options;
    bool running;
    glob_t files;
    size_t next;
    struct file_reader *reader;
    struct error trouble; /* the first in this run; one bad file does not hold up the others */
    bool said_none;
};

static const struct option options[] = {
    {"file", .parse = option_path},
    {"format", option_word, .words = "lines|json"},
    {"settle", option_duration, .fallback = "2s"},
    {0},
};

/* A path that exists is no pattern, and neither is the topology's own folder. */
static int find_files(const char *pattern, const char *folder, glob_t *files)
{
    struct stat facts;
    size_t literal = stat(pattern, &facts) == 0                      ? strlen(pattern)
                     : strncmp(pattern, folder, strlen(folder)) == 0 ? strlen(folder)
                                                                     : 0;
    struct buf escaped = {0};
    for (size_t i = 0; pattern[i]; i++) {
        if (i < literal && strchr("*?[]{}\\", pattern[i]))
            buf_add_byte(&escaped, '\\');
        buf_add_byte(&escaped, pattern[i]);
    }
    int result = glob(buf_string(&escaped), GLOB_BRACE | GLOB_ERR, NULL, files);
    buf_free(&escaped);
    return result == GLOB_ABORTED && (errno == ENOENT || errno == ENOTDIR) ? GLOB_NOMATCH : result;
}

static void source_check(struct draft *d)
{
    d->keys = KEYS_NONE;
    const char *path = spec_string(d->options, "file");
    struct stat facts;
    if (path && !json_object_get(d->options, "format") && !file_format_by_name(path))
        option_fail(d->checker, draft_place(d, "file"),
                    "tables are not read as such; add 'format: lines' for a record a line");
    if (path && d->absences && stat(path, &facts) == 0 && !S_ISREG(facts.st_mode))
        problems_add(d->absences, draft_place(d, "file"), "%s",
                     S_ISDIR(facts.st_mode)
                         ? "this is a folder; add /* to read the files in it"
                         : "this is not a regular file; use 'run: cat PATH' for a pipe or device");
}

static void *source_open(struct host *host, const json_t *all, struct error *err)
{
    (void)err;
    struct source *s = mem_zeroed(1, sizeof *s);
    s->host = host;
    s->options = all;
    return s;
}

static bool source_stop(void *self)
{
    struct source *s = self;
    file_reader_close(s->reader);
    s->reader = NULL;
    globfree(&s->files);
    s->files = (glob_t){0};
    s->running = false;
    return true;
}

static void source_close(void *self)
{
    source_stop(self);
    free(self);
}

static void source_trigger(void *self)
{
    struct source *s = self;
    const char *pattern = spec_string(s->options, "file");
    s->running = true;
    s->next = 0;
    s->trouble.text[0] = '\0';
    int result = find_files(pattern, spec_string(host_spec(s->host), "folder"), &s->files);
    if (result != 0 && result != GLOB_NOMATCH)
        error_system(&s->trouble, "cannot list %s", pattern);
    if (result == GLOB_NOMATCH && !s->said_none)
        log_say(LOG_WARN, host_name(s->host), "no file matches %s", pattern);
    s->said_none = result == GLOB_NOMATCH;
}

static enum file_step step(struct source *s, struct error *err)
{
    if (!s->reader)
        s->reader = file_reader_open(s->host, s->options, s->files.gl_pathv[s->next], err);
    if (!s->reader)
        return err->code == ENOENT ? FILE_DONE : FILE_FAILED;
    return file_reader_step(s->reader, err);
}

static void source_work(void *self)
{
    struct source *s = self;
    for (int i = 0; s->running && host_has_room(s->host); i++) {
        if (s->next == s->files.gl_pathc) {
            source_stop(s);
            host_end_run(s->host,
                         s->trouble.text[0] ? &(struct failure){.reason = s->trouble.text} : NULL);
            return;
        }
        if (i == STEPS_A_TURN) {
            host_wake(s->host, clock_steady());
            return;
        }
        struct error err;
        enum file_step result = step(s, &err);
        if (result == FILE_WAITING)
            return;
        if (result == FILE_FAILED && !s->trouble.text[0])
            s->trouble = err;
        if (result != FILE_MORE) {
            file_reader_close(s->reader);
            s->reader = NULL;
            s->next++;
        }
    }
}

const struct operator_kind file_source_kind = {
    .kind = {"file", ROLE_SOURCE, {options}, source_check},
    .needs = needs_pinned,
    .open = source_open,
    .close = source_close,
    .work = source_work,
    .trigger = source_trigger,
    .stop = source_stop,
};
