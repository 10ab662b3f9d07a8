/* The `file` sink: appends a line for each record, exactly once.
 *
 * An append comes before the commit that covers it, so a crash can fall between the two. The sink
 * therefore keeps an account, in intent.h's notes, of what it has written that is not yet
 * committed, and passes over those records if they come again. It cuts only a torn append that it
 * can prove its own. */
#include "operators/file_sink.h"

#include "base/jscan.h"
#include "base/jwalk.h"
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
#include <sys/file.h>
#include <sys/stat.h>

enum {
    ROUND_SIZE = 256
};

#define NOTES "intent"

/* What has been written of one partition of one input. */
struct reach {
    int64_t offset; /* after the last record */
    int64_t time;   /* the latest of any; a record that is later is from a new topic */
    bool ahead;     /* of what has been read since the sink was opened */
};

struct sink {
    struct host *host;
    const char *name, *path;
    char *folder;
    struct round round;
    struct buf lines;
    struct intent_log log;
    uint64_t covered;
    struct map reached; /* by input and partition */
    struct buf account; /* what the last commit does not cover */
    struct buf lane;
    struct reach *recent;
    int recent_input, recent_partition;
};

static const struct option options[] = {
    {"file", .parse = option_path, .help = "Appends each record and a newline to this file"},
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

static void write_account(const struct sink *s, bool only_ahead, struct buf *account)
{
    struct slice lane = SLICE_NONE;
    const struct reach *reach = NULL;
    account->size = 0;
    for (size_t cursor = 0; (reach = map_next(&s->reached, &cursor, &lane));) {
        if (only_ahead && !reach->ahead)
            continue;
        pack_slice(account, lane);
        pack_u64(account, (uint64_t)reach->offset);
        pack_u64(account, (uint64_t)reach->time);
    }
}

static void read_account(struct sink *s, const struct buf *account)
{
    buf_add(&s->account, buf_slice(account));
    for (struct unpacker u = {.rest = buf_slice(account)}; u.rest.size > 0;) {
        struct reach *reach = map_add(&s->reached, unpack_slice(&u), sizeof *reach);
        reach->offset = (int64_t)unpack_u64(&u);
        reach->time = (int64_t)unpack_u64(&u);
        reach->ahead = true;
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
    bool ok = file_describe(fd, path, &facts, err) &&
              intent_measure(last, fd, path, &present, arrived, err);
    if (ok && !*arrived && present > 0 && facts.size == last->offset + present)
        ok = file_truncate(fd, last->offset, path, err);
    else if (ok && !*arrived && facts.size > last->offset)
        log_say(LOG_WARN, s->name,
                "a write to %s at offset %lld was cut short, and what is there now may be another "
                "program's, so it stays; some lines may be repeated",
                path, (long long)last->offset);
    ok = ok && file_sync_inherited(fd, last->offset, *arrived ? last->size : 0, path, err);
    file_release(&fd);
    return ok;
}

static bool recover(struct sink *s, struct slice covered, struct error *err)
{
    const struct intent *last = &s->log.last;
    s->covered = unpack_u64(&(struct unpacker){.rest = covered});
    if (s->covered == last->serial)
        return true;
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
    s->name = host_name(host);
    s->path = spec_string(all, "file");
    s->folder = file_folder(s->path);
    char *log_path = host_path(host, NOTES);
    struct slice covered = SLICE_NONE;
    bool ok = intent_open(&s->log, log_path, err) &&
              (host_get(host, NULL, SPACE_OPERATOR, FILE_SINK_COVERED, &covered) ||
               error_set(err, "cannot read the stage's state")) &&
              recover(s, covered, err) && file_make_folders(s->folder, 0777, err);
    free(log_path);
    if (ok)
        return s;
    sink_close(s);
    return NULL;
}

bool file_sink_review(const json_t *spec, const char *folder, struct slice covered,
                      written_visitor *visit, void *context, struct error *err)
{
    struct sink *s = mem_zeroed(1, sizeof *s);
    s->name = spec_string(spec, "name");
    s->path = spec_string(json_object_get(spec, "options"), "file");
    s->folder = file_folder(s->path);
    char *log_path = file_join(folder, NOTES);
    bool ok = intent_open(&s->log, log_path, err) && recover(s, covered, err);
    struct unpacker lane = {0};
    const struct reach *reach = NULL;
    for (size_t cursor = 0; ok && visit && (reach = map_next(&s->reached, &cursor, &lane.rest));) {
        struct written w = {.offset = reach->offset, .time = reach->time};
        w.stage = unpack_slice(&lane);
        w.output = unpack_slice(&lane);
        w.partition = (int)unpack_u32(&lane);
        visit(context, &w);
    }
    free(log_path);
    sink_close(s);
    return ok;
}

static struct reach *reach_in(struct sink *s, const struct record *record)
{
    if (s->recent && s->recent_input == record->input && s->recent_partition == record->partition)
        return s->recent;
    const struct topic *input = &host_plan(s->host)->inputs[record->input];
    s->lane.size = 0;
    pack_slice(&s->lane, slice_of(input->stage));
    pack_slice(&s->lane, slice_of(input->output));
    pack_u32(&s->lane, (uint32_t)record->partition);
    s->recent_input = record->input;
    s->recent_partition = record->partition;
    return s->recent = map_add(&s->reached, buf_slice(&s->lane), sizeof(struct reach));
}

/* Enters the record in the account, and says whether it was there already. */
static bool is_written(struct sink *s, const struct record *record)
{
    if (record->input < 0)
        return false; /* a dead letter that is tried again has no place in an input */
    struct reach *reach = reach_in(s, record);
    if (reach->ahead && record->offset < reach->offset && record->time <= reach->time) {
        reach->ahead = record->offset + 1 < reach->offset;
        return true;
    }
    *reach = (struct reach){record->offset + 1, MAX(reach->time, record->time), false};
    return false;
}

static void add_line(struct sink *s, const struct record *record)
{
    if (is_written(s, record))
        return;
    if (slice_find(record->value, SLICE_LITERAL("\n")) && jscan_valid(record->value))
        jwalk_compact(&s->lines, record->value);
    else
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
    struct buf after = {0};
    write_account(s, false, &after);
    bool ok = (facts->size > 0 || file_sync_folder(s->folder, err)) &&
              end_open_line(s, fd, facts, err) &&
              intent_begin(&s->log, facts, buf_slice(&s->lines), buf_slice(&s->account),
                           buf_slice(&after), err) &&
              file_write(fd, buf_slice(&s->lines), s->path, err) && file_sync(fd, s->path, err) &&
              intent_done(&s->log, err);
    buf_free(&after);
    return ok;
}

/* Two sinks may share a file, and each must know where its append will land. */
static bool take_turn(const struct sink *s, int fd, struct error *err)
{
    while (flock(fd, LOCK_EX) < 0 && errno != ENOLCK && errno != EOPNOTSUPP)
        if (errno != EINTR)
            return error_system(err, "cannot lock %s", s->path);
    return true;
}

/* The file is opened for each append, which is all that rotation needs. */
static bool write_lines(struct sink *s, struct error *err)
{
    struct stat kind;
    bool is_stream = stat(s->path, &kind) == 0 && !S_ISREG(kind.st_mode);
    /* A FIFO that nobody reads is a failure to retry, not a reason to hang. */
    int flags = (is_stream ? O_WRONLY | O_NONBLOCK : O_RDWR) | O_APPEND | O_CREAT | O_CLOEXEC;
    int fd = open(s->path, flags, 0666);
    if (fd < 0 && errno == ENOENT && file_make_folders(s->folder, 0777, err))
        fd = open(s->path, flags, 0666);
    if (fd < 0)
        return error_system(err, "cannot write to %s", s->path) ||
               error_advise(err, "make it writable for this user, or change 'file'");
    struct file_facts facts;
    bool ok = is_stream ? (fcntl(fd, F_SETFL, O_APPEND) == 0 ||
                           error_system(err, "cannot set up %s", s->path)) &&
                              file_write(fd, buf_slice(&s->lines), s->path, err)
                        : take_turn(s, fd, err) && file_describe(fd, s->path, &facts, err) &&
                              append(s, fd, &facts, err);
    ok = ok && file_close(&fd, s->path, err);
    file_release(&fd);
    buf_reset(&s->lines, s->lines.size * 4);
    return ok;
}

static bool sink_prepare(void *self, struct error *err)
{
    struct sink *s = self;
    if (s->lines.size > 0 && !write_lines(s, err))
        return false;
    write_account(s, true, &s->account);
    if (s->account.size == 0 && s->covered != s->log.last.serial) {
        s->covered = s->log.last.serial;
        s->lane.size = 0;
        pack_u64(&s->lane, s->covered);
        host_put(s->host, NULL, SPACE_OPERATOR, FILE_SINK_COVERED, buf_slice(&s->lane));
    }
    return true;
}

static void sink_shrink(void *self)
{
    struct sink *s = self;
    if (s->lines.size == 0)
        buf_free(&s->lines);
}

/* Records that come again on purpose are written again. */
static bool sink_rewind(void *self, size_t shard, int64_t since)
{
    (void)shard;
    (void)since;
    struct sink *s = self;
    map_free(&s->reached);
    s->recent = NULL;
    return true;
}

const struct operator_kind file_sink_kind = {
    .kind = {"file", ROLE_SINK, {options}, sink_check},
    .needs = needs_pinned,
    .open = sink_open,
    .close = sink_close,
    .work = sink_work,
    .rewind = sink_rewind,
    .prepare = sink_prepare,
    .shrink = sink_shrink,
};
