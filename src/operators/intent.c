#include "operators/intent.h"

#include "base/clock.h"
#include "base/pack.h"
#include "base/units.h"

#include <fcntl.h>
#include <stdlib.h>
#include <xxhash.h>

/* A file holds the done flag, the version, the body's hash and the body. */
enum {
    NOTE_VERSION = 1,
    LARGEST = MIB(64),
    /* A write that a kill, a full disk or a power cut interrupts ends at a multiple of this. */
    BLOCK = 512,
};

static void intent_free(struct intent *intent)
{
    buf_free(&intent->hashes);
    buf_free(&intent->before);
    buf_free(&intent->after);
    *intent = (struct intent){0};
}

static bool consider(struct intent_log *log, const char *path, struct slice bytes,
                     struct error *err)
{
    struct unpacker u = {.rest = bytes};
    bool done = unpack_u32(&u);
    uint32_t version = unpack_u32(&u);
    uint64_t hash = unpack_u64(&u);
    struct slice body = unpack_slice(&u);
    if (u.overrun || !body.data || XXH3_64bits(body.data, body.size) != hash)
        return true;
    if (version != NOTE_VERSION)
        return error_set(err, "%s is from a newer etlctl; use that one", path);
    u.rest = body;
    uint64_t serial = unpack_u64(&u);
    if (serial < log->last.serial)
        return true;
    struct intent *last = &log->last;
    intent_free(last);
    last->serial = serial;
    last->done = done;
    last->file.inode = unpack_u64(&u);
    last->file.birth = unpack_u64(&u);
    last->offset = (int64_t)unpack_u64(&u);
    last->size = (int64_t)unpack_u64(&u);
    buf_add(&last->hashes, unpack_slice(&u));
    buf_add(&last->before, unpack_slice(&u));
    buf_add(&last->after, unpack_slice(&u));
    return true;
}

bool intent_open(struct intent_log *log, const char *path, struct error *err)
{
    *log = (struct intent_log){.fds = {-1, -1}};
    bool ok = true;
    for (int i = 0; ok && i < 2; i++) {
        log->paths[i] = mem_format("%s.%d", path, i);
        log->fds[i] = open(log->paths[i], O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        struct buf bytes = {0};
        ok = (log->fds[i] >= 0 || error_system(err, "cannot open %s", log->paths[i])) &&
             file_load(log->paths[i], LARGEST, &bytes, err) &&
             consider(log, log->paths[i], buf_slice(&bytes), err) &&
             file_sync_inherited(log->fds[i], 0, (int64_t)bytes.size, log->paths[i], err);
        buf_free(&bytes);
    }
    char *folder = file_folder(path);
    ok = ok && (log->last.serial > 0 || file_sync_folder(folder, err));
    free(folder);
    return ok;
}

void intent_close(struct intent_log *log)
{
    for (int i = 0; i < 2; i++) {
        file_release(&log->fds[i]);
        free(log->paths[i]);
    }
    intent_free(&log->last);
}

static size_t block_part(int64_t offset, int64_t left)
{
    return (size_t)MIN(BLOCK - offset % BLOCK, left);
}

bool intent_begin(struct intent_log *log, const struct file_facts *file, struct slice data,
                  struct slice before, struct slice after, struct error *err)
{
    struct buf hashes = {0};
    for (size_t at = 0, size = 0; at < data.size; at += size) {
        size = block_part(file->size + (int64_t)at, (int64_t)(data.size - at));
        pack_u64(&hashes, XXH3_64bits(data.data + at, size));
    }
    struct buf body = {0};
    /* Beginning at the time keeps serials apart from those of notes that were lost. */
    log->last.serial = log->last.serial ? log->last.serial + 1 : (uint64_t)clock_wall();
    pack_u64(&body, log->last.serial);
    pack_u64(&body, file->identity.inode);
    pack_u64(&body, file->identity.birth);
    pack_u64(&body, (uint64_t)file->size);
    pack_u64(&body, data.size);
    pack_slice(&body, buf_slice(&hashes));
    pack_slice(&body, before);
    pack_slice(&body, after);
    struct buf note = {0};
    pack_u32(&note, false);
    pack_u32(&note, NOTE_VERSION);
    pack_u64(&note, XXH3_64bits(body.data, body.size));
    pack_slice(&note, buf_slice(&body));
    size_t turn = log->last.serial % 2;
    bool ok = file_write_at(log->fds[turn], buf_slice(&note), 0, log->paths[turn], err) &&
              file_sync(log->fds[turn], log->paths[turn], err);
    buf_free(&note);
    buf_free(&body);
    buf_free(&hashes);
    return ok;
}

bool intent_done(struct intent_log *log, struct error *err)
{
    size_t turn = log->last.serial % 2;
    return file_write_at(log->fds[turn], SLICE_LITERAL("\1"), 0, log->paths[turn], err);
}

static bool is_blank(struct slice bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i] != 0)
            return false;
    return true;
}

bool intent_measure(const struct intent *intent, int fd, const char *path, int64_t *present,
                    bool *whole, struct error *err)
{
    struct unpacker hashes = {.rest = buf_slice(&intent->hashes)};
    struct buf block = {0};
    bool ok = true;
    *whole = true;
    for (*present = 0; *present < intent->size; *present += (int64_t)block.size) {
        int64_t offset = intent->offset + *present;
        size_t size = block_part(offset, intent->size - *present);
        block.size = 0;
        ok = file_read_at(fd, &block, size, offset, path, err);
        bool matches =
            ok && block.size == size && XXH3_64bits(block.data, size) == unpack_u64(&hashes);
        *whole &= matches;
        if (!matches && (!ok || block.size < size || !is_blank(buf_slice(&block))))
            break;
    }
    buf_free(&block);
    return ok;
}
