#include "supervisor/journal.h"

#include "base/file.h"
#include "base/units.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LARGEST = MIB(8)
};

static bool open_file(struct journal *j, struct error *err)
{
    j->fd = open(j->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (j->fd < 0)
        return error_system(err, "cannot open %s", j->path);
    j->size = lseek(j->fd, 0, SEEK_END);
    return true;
}

static bool rotate(struct journal *j, struct error *err)
{
    char *older = mem_format("%s.1", j->path);
    bool ok = file_close(&j->fd, j->path, err) &&
              (rename(j->path, older) == 0 || error_system(err, "cannot rename %s", j->path));
    free(older);
    return ok;
}

/* Records matter more than the log, so a full disk is told of once and work goes on. */
static void write_entry(void *context, const struct log_entry *entry)
{
    struct journal *j = context;
    j->line.size = 0;
    log_format(&j->line, entry);
    struct error err;
    bool ok = (j->fd < 0 || j->size < LARGEST || rotate(j, &err)) &&
              (j->fd >= 0 || open_file(j, &err)) &&
              file_write(j->fd, buf_slice(&j->line), j->path, &err);
    j->size += ok ? (int64_t)j->line.size : 0;
    if ((int)entry->level < j->shown_from)
        j->line.size = 0;
    if (!ok && !j->broken)
        log_format(&j->line, &(struct log_entry){LOG_WARN, NULL, slice_of(err.text)});
    j->broken = !ok;
    if (j->line.size > 0)
        (void)fwrite(j->line.data, 1, j->line.size, stderr); /* nowhere left to report a failure */
}

bool journal_open(struct journal *j, char *path, int shown_from, struct error *err)
{
    *j = (struct journal){.shown_from = shown_from};
    j->path = path;
    if (!open_file(j, err))
        return false;
    log_redirect(write_entry, j);
    return true;
}

void journal_close(struct journal *j)
{
    log_redirect(NULL, NULL);
    struct error err;
    if (j->path && j->fd >= 0 && !file_close(&j->fd, j->path, &err))
        log_say(LOG_WARN, NULL, "%s", err.text);
    free(j->path);
    buf_free(&j->line);
}
