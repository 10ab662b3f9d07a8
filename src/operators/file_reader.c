/* A file is known by its identity, so a rename changes nothing. Its bookmark holds a hash of all
 * that was read: if the file still begins with that, it has only grown. */
#include "operators/file_reader.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/pack.h"
#include "base/spec.h"
#include "base/units.h"
#include "operators/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <xxhash.h>

enum {
    READ_SIZE = KIB(128),
    BOOKMARK_VERSION = 1,
    /* Within this of a change, another one may leave the file's time as it is. */
    TIME_GRAIN_MS = 2000,
};

struct bookmark {
    struct split_mark mark;
    int64_t hashed; /* at least the mark's offset */
    uint64_t hash;
    int64_t modified; /* if the file was finished and at rest; else 0 */
};

struct file_reader {
    struct host *host;
    const json_t *options;
    const char *path;
    int fd;
    struct file_facts facts;
    struct buf name, scratch;
    struct bookmark bookmark;
    XXH3_state_t *hash;
    bool checking;    /* that the bookmark still holds */
    int64_t position; /* of the next read */
    struct splitter splitter;
    int64_t settled_at; /* 0 until there has been a wait */
};

const char *file_format_by_name(const char *path)
{
    static const struct {
        const char *ending, *format;
    } endings[] = {
        {".json", "json"}, {".jsonl", "json"}, {".ndjson", "json"}, {".csv", NULL}, {".tsv", NULL},
    };
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcasecmp(ending, endings[i].ending) == 0)
            return endings[i].format;
    return "lines";
}

static bool load_bookmark(struct file_reader *r, struct error *err)
{
    buf_add_byte(&r->name, 'f');
    pack_u64(&r->name, r->facts.identity.inode);
    pack_u64(&r->name, r->facts.identity.birth);
    struct unpacker u = {0};
    if (!host_get(r->host, NULL, SPACE_OPERATOR, buf_slice(&r->name), &u.rest))
        return error_set(err, "cannot read the bookmark of %s", r->path);
    if (!u.rest.data)
        return true;
    uint32_t version = unpack_u32(&u);
    struct bookmark *b = &r->bookmark;
    b->mark.offset = (int64_t)unpack_u64(&u);
    b->mark.lines = (int64_t)unpack_u64(&u);
    b->mark.nesting = (int)unpack_u32(&u);
    b->hashed = (int64_t)unpack_u64(&u);
    b->hash = unpack_u64(&u);
    b->modified = (int64_t)unpack_u64(&u);
    return (version == BOOKMARK_VERSION && !u.overrun) ||
           error_set(err, "the bookmark of %s is from a newer etlctl; use that one", r->path);
}

static void save_bookmark(struct file_reader *r)
{
    const struct bookmark *b = &r->bookmark;
    r->scratch.size = 0;
    pack_u32(&r->scratch, BOOKMARK_VERSION);
    pack_u64(&r->scratch, (uint64_t)b->mark.offset);
    pack_u64(&r->scratch, (uint64_t)b->mark.lines);
    pack_u32(&r->scratch, (uint32_t)b->mark.nesting);
    pack_u64(&r->scratch, (uint64_t)b->hashed);
    pack_u64(&r->scratch, b->hash);
    pack_u64(&r->scratch, (uint64_t)b->modified);
    host_put(r->host, NULL, SPACE_OPERATOR, buf_slice(&r->name), buf_slice(&r->scratch));
}

static const char *format_of(const struct file_reader *r)
{
    const char *format = spec_string(r->options, "format");
    return format ? format : file_format_by_name(r->path);
}

static bool open_file(struct file_reader *r, struct error *err)
{
    /* Opening a FIFO must not block. */
    r->fd = open(r->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (r->fd < 0)
        return error_system(err, "cannot read %s", r->path);
    if (!file_describe(r->fd, r->path, &r->facts, err))
        return false;
    if (!r->facts.regular) {
        errno = ENOENT;
        return error_system(err, "%s is not a regular file", r->path);
    }
    return format_of(r) ||
           error_set(err, "%s: tables are not read as such; set 'format: lines'", r->path);
}

struct file_reader *file_reader_open(struct host *host, const json_t *options, const char *path,
                                     struct error *err)
{
    struct file_reader *r = mem_zeroed(1, sizeof *r);
    *r = (struct file_reader){.host = host, .options = options, .path = path, .checking = true};
    r->hash = XXH3_createState();
    if (!r->hash)
        abort();
    XXH3_64bits_reset(r->hash);
    if (open_file(r, err) && load_bookmark(r, err))
        return r;
    file_reader_close(r);
    return NULL;
}

void file_reader_close(struct file_reader *r)
{
    if (!r)
        return;
    file_release(&r->fd);
    splitter_free(&r->splitter);
    XXH3_freeState(r->hash);
    buf_free(&r->name);
    buf_free(&r->scratch);
    free(r);
}

static bool read_up_to(struct file_reader *r, int64_t end, struct buf *into, struct slice *got,
                       struct error *err)
{
    size_t before = into->size;
    size_t size = (size_t)MIN(MAX(end - r->position, 0), READ_SIZE);
    if (!file_read_at(r->fd, into, size, r->position, r->path, err))
        return false;
    *got = slice_from(buf_slice(into), before);
    r->position += (int64_t)got->size;
    return true;
}

static enum file_step check_start(struct file_reader *r, struct error *err)
{
    struct bookmark *b = &r->bookmark;
    if (b->modified == r->facts.modified && b->hashed == r->facts.size)
        return FILE_DONE;
    struct slice got = SLICE_NONE;
    r->scratch.size = 0;
    if (!read_up_to(r, b->hashed, &r->scratch, &got, err))
        return FILE_FAILED;
    XXH3_64bits_update(r->hash, got.data, got.size);
    if (got.size > 0)
        return FILE_MORE;
    if (b->hashed > 0 && (r->position < b->hashed || XXH3_64bits_digest(r->hash) != b->hash)) {
        log_say(LOG_INFO, host_name(r->host), "%s was rewritten, so it is read again", r->path);
        *b = (struct bookmark){0};
        XXH3_64bits_reset(r->hash);
    }
    b->modified = 0;
    r->checking = false;
    r->position = b->mark.offset;
    splitter_init(&r->splitter, feed_format(format_of(r)),
                  (size_t)spec_int(r->options, "max_record"), b->mark);
    return FILE_MORE;
}

static bool publish(struct file_reader *r, bool at_end, struct error *err)
{
    bool ok = feed_publish(r->host, &r->splitter, at_end, r->path, err);
    r->bookmark.mark = r->splitter.mark;
    r->bookmark.hash = XXH3_64bits_digest(r->hash);
    save_bookmark(r);
    return ok;
}

static int64_t quiet_for(const struct file_reader *r)
{
    return clock_wall() - r->facts.modified / 1000000;
}

/* A run waits once for a last line to settle. If the file changes meanwhile, it takes what has
 * been completed and leaves the rest to the next run. */
static enum file_step reach_end(struct file_reader *r, struct error *err)
{
    int64_t settle = spec_int(r->options, "settle");
    if (splitter_is_midway(&r->splitter)) {
        if (r->settled_at == 0)
            r->settled_at = clock_steady() + MIN(settle, settle - MIN(quiet_for(r), settle));
        if (r->settled_at == CLOCK_NEVER)
            return FILE_DONE;
        if (clock_steady() < r->settled_at) {
            host_wake(r->host, r->settled_at);
            return FILE_WAITING;
        }
        struct file_facts before = r->facts;
        if (!file_describe(r->fd, r->path, &r->facts, err))
            return FILE_FAILED;
        if (before.modified != r->facts.modified || before.size != r->facts.size) {
            r->settled_at = CLOCK_NEVER;
            return FILE_MORE;
        }
        if (!publish(r, true, err))
            return FILE_FAILED;
    }
    if (quiet_for(r) > TIME_GRAIN_MS && r->settled_at != CLOCK_NEVER) {
        r->bookmark.modified = r->facts.modified;
        save_bookmark(r);
    }
    return FILE_DONE;
}

enum file_step file_reader_step(struct file_reader *r, struct error *err)
{
    if (r->checking)
        return check_start(r, err);
    struct framer *framer = &r->splitter.framer;
    struct slice got = SLICE_NONE;
    framer_space(framer, READ_SIZE);
    if (!read_up_to(r, r->facts.size, &framer->data, &got, err))
        return FILE_FAILED;
    if (got.size == 0)
        return reach_end(r, err);
    size_t fresh = (size_t)MIN(MAX(r->position - r->bookmark.hashed, 0), (int64_t)got.size);
    XXH3_64bits_update(r->hash, got.data + got.size - fresh, fresh);
    r->bookmark.hashed += (int64_t)fresh;
    return publish(r, false, err) ? FILE_MORE : FILE_FAILED;
}
