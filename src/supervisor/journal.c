#include "supervisor/journal.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "supervisor/journal_echo.h"
#include "supervisor/journal_file.h"
#include "supervisor/journal_read.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST_WHOLE = MIB(8),
    LARGEST_OF_STAGE = MIB(2),
};

static bool open_output(struct journal_output *o, struct error *err)
{
    o->fd = open(o->path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (o->fd < 0)
        return error_system(err, "cannot open %s", o->path);
    o->size = lseek(o->fd, 0, SEEK_END);
    char last = '\n';
    o->torn = o->size > 0 && pread(o->fd, &last, 1, o->size - 1) == 1 && last != '\n';
    return true;
}

static bool close_output(struct journal_output *o, struct error *err)
{
    bool ok = !o->path || o->fd < 0 || file_close(&o->fd, o->path, err);
    free(o->path);
    *o = (struct journal_output){.fd = -1};
    return ok;
}

static bool rotate(struct journal_output *o, struct error *err)
{
    char *older = mem_format("%s.1", o->path);
    bool ok = file_close(&o->fd, o->path, err) &&
              (rename(o->path, older) == 0 || error_system(err, "cannot rename %s", o->path));
    free(older);
    return ok && open_output(o, err);
}

static bool make_room(struct journal_output *o, int64_t largest, struct error *err)
{
    return (o->fd >= 0 || open_output(o, err)) && (o->size < largest || rotate(o, err));
}

/* Half a line, left by a full disk or a power cut, must not swallow the next one. After a failure
 * the file is opened anew, which finds out how it ends. */
static bool append(struct journal_output *o, const struct buf *line, struct error *err)
{
    bool ok = (!o->torn || file_write(o->fd, SLICE_LITERAL("\n"), o->path, err)) &&
              file_write(o->fd, buf_slice(line), o->path, err);
    o->size += (int64_t)line->size + o->torn;
    o->torn = false;
    if (!ok)
        file_release(&o->fd);
    return ok;
}

static bool turn_to(struct journal *j, const char *stage, struct error *err)
{
    char *path = journal_file_path(j->folder, stage);
    if (j->stage.path && j->stage.fd >= 0 && strcmp(path, j->stage.path) == 0) {
        free(path);
        return true;
    }
    bool ok = close_output(&j->stage, err);
    j->stage.path = path;
    return ok &&
           (open_output(&j->stage, err) ||
            (err->code == ENOENT &&
             (mkdir(j->folder, 0700) == 0 || error_system(err, "cannot make %s", j->folder)) &&
             open_output(&j->stage, err)));
}

static bool write_to_stage(struct journal *j, const struct log_entry *entry, struct error *err)
{
    if (!turn_to(j, entry->stage, err) || !make_room(&j->stage, LARGEST_OF_STAGE, err))
        return false;
    j->line.size = 0;
    if (j->stage.size == 0) {
        int64_t before = 0;
        if (!journal_file_newest(j->stage.path, &before, err))
            return false;
        buf_format(&j->line, JOURNAL_HEAD "%lld\n", (long long)before);
    }
    journal_file_format(
        &j->line, &(struct journal_line){++j->serial, clock_wall(), entry->level, entry->text});
    return append(&j->stage, &j->line, err);
}

/* Records matter more than the log, so a full disk is told of once and work goes on. */
static void write_entry(void *context, const struct log_entry *entry)
{
    struct journal *j = context;
    struct error err;
    bool ok = write_to_stage(j, entry, &err);
    j->line.size = 0;
    log_format(&j->line, entry);
    ok = make_room(&j->whole, LARGEST_WHOLE, &err) && append(&j->whole, &j->line, &err) && ok;
    if ((int)entry->level >= j->shown_from)
        journal_echo(entry);
    if (!ok && !j->broken)
        journal_echo(&(struct log_entry){LOG_WARN, NULL, slice_of(err.text)});
    j->broken = !ok;
}

/* The clock keeps serials ascending if the logs were deleted, and the logs if it was set back. */
static int64_t last_serial(const char *state_dir)
{
    struct journal_page page;
    struct error err;
    if (!journal_read(state_dir, (struct journal_query){.last = 0}, &page, &err))
        log_say(LOG_WARN, NULL, "%s", err.text);
    int64_t serial = MAX(page.cursor, clock_wall() * 1000);
    journal_page_free(&page);
    return serial;
}

bool journal_open(struct journal *j, char *path, int shown_from, struct error *err)
{
    char *state_dir = file_folder(path);
    *j = (struct journal){.folder = file_join(state_dir, JOURNAL_FOLDER),
                          .serial = last_serial(state_dir),
                          .shown_from = shown_from};
    free(state_dir);
    j->whole.path = path;
    if (!open_output(&j->whole, err))
        return false;
    log_redirect(write_entry, j);
    return true;
}

void journal_close(struct journal *j)
{
    log_redirect(NULL, NULL);
    struct error err;
    bool ok = close_output(&j->stage, &err);
    if (!close_output(&j->whole, &err) || !ok)
        log_say(LOG_WARN, NULL, "%s", err.text);
    free(j->folder);
    buf_free(&j->line);
}
