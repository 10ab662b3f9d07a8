/* The `file` sink: appends a line for each record, exactly once.
 *
 * An append comes before the commit that covers it, so a crash can fall between the two. The sink
 * therefore keeps its own account, in intent.h's notes, of how far in each input it has written,
 * and passes over records that come again. It cuts only a torn append that it can prove its own. */
#include "base/log.h"
#include "base/map.h"
#include "base/pack.h"
#include "base/spec.h"
#include "operators/intent.h"
#include "operators/operator.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    ROUND_SIZE = 256
};

struct sink {
    struct host *host;
    const char *path;
    char *folder;
    struct round round;
    struct buf lines;
    struct intent_log log;
    struct map reached; /* the next offset to write, by input and partition */
    struct buf account; /* `reached` as of the last append */
    struct buf lane;
};

static const struct option options[] = {
    {"file", .parse = option_path},
    {0},
};

static void sink_check(struct draft *d)
{
    draft_refuse(d, "key", "has no use in a 'file' sink; remove it");
    const char *path = spec_string(d->options, "file");
    struct stat facts;
    if (path && d->absences &&
        (path[strlen(path) - 1] == '/' || (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode))))
        problems_add(d->absences, draft_place(d, "file"), "this is a folder; name a file in it");
}

static void write_account(const struct sink *s, struct buf *account)
{
    struct slice lane = SLICE_NONE;
    const int64_t *offset = NULL;
    for (size_t cursor = 0; (offset = map_next(&s->reached, &cursor, &lane));) {
        pack_slice(account, lane);
        pack_u64(account, (uint64_t)*offset);
    }
}

static void read_account(struct sink *s, const struct buf *account)
{
    buf_add(&s->account, buf_slice(account));
    for (struct unpacker u = {.rest = buf_slice(account)}; u.rest.size > 0;) {
        int64_t *offset = map_add(&s->reached, unpack_slice(&u), sizeof *offset);
        *offset = (int64_t)unpack_u64(&u);
    }
}

static bool is_the_file(const char *path, struct file_identity identity)
{
    struct file_facts facts;
    struct error ignored;
    return file_describe(-1, path, &facts, &ignored) && file_same(facts.identity, identity);
}

/* Where the file of the last append is now, perhaps rotated; or NULL. The caller frees it. */
static char *find_last_file(const struct sink *s)
{
    if (is_the_file(s->path, s->log.last.file))
        return mem_string(s->path);
    DIR *folder = opendir(s->folder);
    char *path = NULL;
    for (const struct dirent *entry = NULL; folder && !path && (entry = readdir(folder));) {
        path = file_join(s->folder, entry->d_name);
        if (!is_the_file(path, s->log.last.file)) {
            free(path);
            path = NULL;
        }
    }
    if (folder)
        closedir(folder);
    return path;
}

/* Finds out whether the last append arrived, and takes back a part of one. */
static bool settle_append(struct sink *s, const char *path, bool *arrived, struct error *err)
{
    const struct intent *last = &s->log.last;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return error_system(err, "cannot open %s", path);
    struct file_facts facts;
    int64_t present = 0;
    bool ok = file_describe(fd, path, &facts, err) && intent_measure(last, fd, path, &present, err);
    *arrived = present == last->size;
    if (ok && !*arrived && present > 0 && facts.size == last->offset + present)
        ok = file_truncate(fd, last->offset, path, err);
    else if (ok && !*arrived && present > 0)
        log_say(LOG_WARN, host_name(s->host),
                "another program wrote to %s after a write of ours was cut short, so the %lld "
                "bytes from offset %lld stay, and their lines will be repeated",
                path, (long long)present, (long long)last->offset);
    ok = ok && file_sync(fd, path, err);
    file_release(&fd);
    return ok;
}

static bool recover(struct sink *s, struct error *err)
{
    const struct intent *last = &s->log.last;
    bool arrived = last->done;
    char *path = last->serial > 0 && !arrived ? find_last_file(s) : NULL;
    bool ok =
        !path || (settle_append(s, path, &arrived, err) && (!arrived || intent_done(&s->log, err)));
    read_account(s, arrived ? &last->after : &last->before);
    free(path);
    return ok;
}

static void sink_close(void *self)
{
    struct sink *s = self;
    intent_close(&s->log);
    round_free(&s->round);
    map_free(&s->reached);
    buf_free(&s->lines);
    buf_free(&s->account);
    buf_free(&s->lane);
    free(s->folder);
    free(s);
}

static void *sink_open(struct host *host, const json_t *all, struct error *err)
{
    struct sink *s = mem_zeroed(1, sizeof *s);
    s->host = host;
    s->path = spec_string(all, "file");
    s->folder = file_folder(s->path);
    char *log_path = host_path(host, "intent");
    bool ok = intent_open(&s->log, log_path, err) && recover(s, err) &&
              file_make_folders(s->folder, 0777, err);
    free(log_path);
    if (ok)
        return s;
    sink_close(s);
    return NULL;
}

static int64_t *reached_in(struct sink *s, const struct record *record)
{
    const struct topic *input = &host_plan(s->host)->inputs[record->input];
    s->lane.size = 0;
    pack_slice(&s->lane, slice_of(input->stage));
    pack_slice(&s->lane, slice_of(input->output));
    pack_u32(&s->lane, (uint32_t)record->partition);
    return map_add(&s->reached, buf_slice(&s->lane), sizeof(int64_t));
}

static void add_line(struct sink *s, const struct record *record)
{
    /* A dead letter that is tried again has no place in an input. */
    int64_t *reached = record->input < 0 ? NULL : reached_in(s, record);
    if (reached && record->offset < *reached)
        return;
    if (reached)
        *reached = record->offset + 1;
    buf_add(&s->lines, record->value);
    buf_add_byte(&s->lines, '\n');
}

static void sink_work(void *self)
{
    struct sink *s = self;
    do {
        round_clear(&s->round);
        host_fill(s->host, &s->round, ROUND_SIZE);
        for (size_t i = 0; i < s->round.count; i++) {
            add_line(s, &s->round.tickets[i]->record);
            host_finish(s->host, s->round.tickets[i]);
        }
    } while (s->round.count > 0);
}

/* Keeps our first line apart from a last one that someone else left open. */
static bool end_open_line(struct sink *s, int fd, struct file_facts *facts, struct error *err)
{
    struct buf last = {0};
    bool ok = facts->size == 0 || file_read_at(fd, &last, 1, facts->size - 1, s->path, err);
    if (ok && last.size == 1 && last.data[0] != '\n') {
        ok = file_write(fd, SLICE_LITERAL("\n"), s->path, err);
        facts->size++;
    }
    buf_free(&last);
    return ok;
}

static bool append(struct sink *s, int fd, struct file_facts *facts, struct error *err)
{
    struct buf before = s->account;
    s->account = (struct buf){0};
    write_account(s, &s->account);
    bool ok = (facts->size > 0 || file_sync_folder(s->folder, err)) &&
              end_open_line(s, fd, facts, err) &&
              intent_begin(&s->log, facts, buf_slice(&s->lines), buf_slice(&before),
                           buf_slice(&s->account), err) &&
              file_write(fd, buf_slice(&s->lines), s->path, err) && file_sync(fd, s->path, err) &&
              intent_done(&s->log, err);
    buf_free(&before);
    return ok;
}

/* The file is opened for each append, which is all that rotation needs. */
static bool sink_prepare(void *self, struct error *err)
{
    struct sink *s = self;
    if (s->lines.size == 0)
        return true;
    struct stat kind;
    bool is_stream = stat(s->path, &kind) == 0 && !S_ISREG(kind.st_mode);
    int flags = (is_stream ? O_WRONLY : O_RDWR) | O_APPEND | O_CREAT | O_CLOEXEC;
    int fd = open(s->path, flags, 0666);
    if (fd < 0 && errno == ENOENT && file_make_folders(s->folder, 0777, err))
        fd = open(s->path, flags, 0666);
    if (fd < 0)
        return error_system(err, "cannot write to %s", s->path);
    struct file_facts facts;
    bool ok = is_stream ? file_write(fd, buf_slice(&s->lines), s->path, err)
                        : file_describe(fd, s->path, &facts, err) && append(s, fd, &facts, err);
    ok = ok && file_close(&fd, s->path, err);
    file_release(&fd);
    buf_reset(&s->lines, s->lines.size * 4);
    return ok;
}

const struct operator_kind file_sink_kind = {
    .kind = {"file", ROLE_SINK, {options}, sink_check},
    .needs = needs_single,
    .open = sink_open,
    .close = sink_close,
    .work = sink_work,
    .prepare = sink_prepare,
};
