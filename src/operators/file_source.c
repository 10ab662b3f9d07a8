/* The `file` source: each run reads what is new in the files that match a pattern. */
#include "base/clock.h"
#include "base/log.h"
#include "base/spec.h"
#include "operators/feed.h"
#include "operators/file_reader.h"
#include "operators/operator.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    STEPS_A_TURN = 8
};

struct source {
    struct host *host;
    const json_t *options;
    bool running;
    struct bookmarks bookmarks;
    struct survey survey;
    struct file_reader *reader;
    struct error trouble; /* the first in this run; one bad file does not hold up the others */
    bool said_none;
};

static const struct option options[] = {
    {"file", .parse = option_path, .help = "Reads the files that match this pattern"},
    {"settle", option_duration, .fallback = "2s",
     .help = "Take a last line with no line end once the file has rested this long"},
    {0},
};

static void source_check(struct draft *d)
{
    feed_check_formats(d);
    const char *path = spec_string(d->options, "file");
    struct stat facts;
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
    s->bookmarks.host = host;
    s->survey.bookmarks = &s->bookmarks;
    return s;
}

static bool source_stop(void *self)
{
    struct source *s = self;
    file_reader_close(s->reader);
    s->reader = NULL;
    survey_clear(&s->survey);
    s->running = false;
    return true;
}

static void source_close(void *self)
{
    struct source *s = self;
    source_stop(s);
    bookmarks_free(&s->bookmarks);
    free(s);
}

static void source_trigger(void *self)
{
    struct source *s = self;
    const char *pattern = spec_string(s->options, "file");
    s->running = true;
    s->trouble.text[0] = '\0';
    if (!bookmarks_load(&s->bookmarks, &s->trouble))
        return;
    bool is_none = survey_begin(&s->survey, pattern, &s->trouble) == 0;
    if (is_none && !s->said_none)
        log_say(LOG_WARN, host_name(s->host),
                "no file matches %s; if there should be one by now, correct 'file'", pattern);
    s->said_none = is_none;
}

static enum file_step step(struct source *s, struct error *err)
{
    if (!s->reader)
        s->reader = file_reader_open(&s->survey, s->options, err);
    if (!s->reader)
        return err->code == ENOENT ? FILE_DONE : FILE_FAILED;
    return file_reader_step(s->reader, err);
}

static void source_work(void *self)
{
    struct source *s = self;
    for (int i = 0; s->running && host_has_room(s->host); i++) {
        if (!s->reader && s->survey.count == 0) {
            if (s->bookmarks.loaded)
                survey_conclude(&s->survey);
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
        }
    }
}

const struct operator_kind file_source_kind = {
    .kind = {"file", ROLE_SOURCE, {options, feed_options}, source_check},
    .needs = needs_pinned,
    .open = source_open,
    .close = source_close,
    .work = source_work,
    .trigger = source_trigger,
    .stop = source_stop,
};
