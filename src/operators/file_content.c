#include "operators/file_content.h"

#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <xxhash.h>
#include <zlib.h>

enum {
    PACKED_READ = KIB(64),
    GZIP_ONLY = 16,
};

struct inflater {
    z_stream stream;
    struct buf input;
    int64_t offset; /* in the file, past the input */
    bool in_member;
};

static size_t end_size(int64_t size)
{
    return (size_t)MIN(size, PRINT_END);
}

void printer_add(struct printer *p, struct slice bytes)
{
    if (bytes.size == 0)
        return;
    size_t had = end_size(p->size);
    size_t fresh = MIN(bytes.size, PRINT_END);
    size_t kept = MIN(had, PRINT_END - fresh);
    memcpy(p->head + had, bytes.data, MIN(bytes.size, PRINT_END - had));
    memmove(p->tail, p->tail + had - kept, kept);
    memcpy(p->tail + kept, bytes.data + bytes.size - fresh, fresh);
    p->crc = (uint32_t)crc32_z(p->crc, (const Bytef *)bytes.data, bytes.size);
    p->size += (int64_t)bytes.size;
}

struct print printer_result(const struct printer *p)
{
    size_t size = end_size(p->size);
    return (struct print){p->size, p->crc, XXH3_64bits(p->head, size), XXH3_64bits(p->tail, size)};
}

bool print_equal(struct print a, struct print b)
{
    return a.size == b.size &&
           (a.size == 0 || (a.crc == b.crc && a.head == b.head && a.tail == b.tail));
}

bool print_begins(struct print print, struct slice start)
{
    size_t size = end_size(print.size);
    return start.size >= size && XXH3_64bits(start.data, size) == print.head;
}

int content_sample(const struct content *c, struct print print, struct printer *p,
                   struct error *err)
{
    size_t size = end_size(print.size);
    struct buf ends = {0};
    bool ok = file_read_at(c->fd, &ends, size, 0, c->path, err) &&
              file_read_at(c->fd, &ends, size, print.size - (int64_t)size, c->path, err);
    const char *data = buf_slice(&ends).data;
    bool fits = ok && ends.size == 2 * size &&
                (size == 0 || (XXH3_64bits(data, size) == print.head &&
                               XXH3_64bits(data + size, size) == print.tail));
    if (fits) {
        p->size = print.size;
        p->crc = print.crc;
        memcpy(p->head, data, size);
        memcpy(p->tail, data + size, size);
    }
    buf_free(&ends);
    return ok ? fits : -1;
}

bool content_open(struct content *c, const char *path, struct error *err)
{
    /* Opening a FIFO must not block. */
    *c = (struct content){.path = path, .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (c->fd < 0)
        return error_system(err, "cannot read %s", path);
    if (!file_describe(c->fd, path, &c->facts, err))
        return false;
    if (!c->facts.regular) {
        errno = ENOENT;
        return error_system(err, "%s is not a regular file", path);
    }
    struct buf magic = {0};
    bool ok = file_read_at(c->fd, &magic, 2, 0, path, err);
    if (ok && slice_equal(buf_slice(&magic), SLICE_LITERAL("\x1F\x8B"))) {
        c->inflater = mem_zeroed(1, sizeof *c->inflater);
        if (inflateInit2(&c->inflater->stream, GZIP_ONLY + MAX_WBITS) != Z_OK)
            abort();
    }
    buf_free(&magic);
    return ok;
}

void content_close(struct content *c)
{
    file_release(&c->fd);
    if (!c->inflater)
        return;
    (void)inflateEnd(&c->inflater->stream);
    buf_free(&c->inflater->input);
    free(c->inflater);
    c->inflater = NULL;
}

static bool read_bytes(const struct content *c, int64_t offset, size_t most, struct buf *out,
                       struct error *err)
{
    size_t size = (size_t)MIN(MAX(c->facts.size - offset, 0), (int64_t)most);
    return file_read_at(c->fd, out, size, offset, c->path, err);
}

static bool unpack(struct content *c, size_t most, struct buf *out, struct error *err)
{
    struct inflater *f = c->inflater;
    z_stream *z = &f->stream;
    if (z->avail_in == 0) {
        f->input.size = 0;
        if (!read_bytes(c, f->offset, PACKED_READ, &f->input, err))
            return false;
        f->offset += (int64_t)f->input.size;
        z->next_in = (Bytef *)f->input.data;
        z->avail_in = (uInt)f->input.size;
    }
    /* Tapes and some tools pad with zeros. */
    for (; !f->in_member && z->avail_in > 0 && *z->next_in == 0; z->avail_in--)
        z->next_in++;
    if (!f->in_member && z->avail_in > 0)
        f->in_member = inflateReset(z) == Z_OK;
    z->next_out = (Bytef *)buf_reserve(out, most);
    z->avail_out = (uInt)most;
    int result = f->in_member ? inflate(z, Z_NO_FLUSH) : Z_STREAM_END;
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return error_set(err, "%s: its gzip data is damaged (%s); replace or remove the file",
                         c->path, z->msg ? z->msg : zError(result));
    f->in_member = result != Z_STREAM_END;
    out->size += most - z->avail_out;
    c->ended = f->input.size == 0 && z->avail_out == most;
    c->torn = c->ended && f->in_member;
    return true;
}

bool content_read(struct content *c, size_t most, struct buf *out, struct error *err)
{
    size_t before = out->size;
    if (!(c->inflater ? unpack(c, most, out, err) : read_bytes(c, c->position, most, out, err)))
        return false;
    if (!c->inflater)
        c->ended = out->size == before;
    c->position += (int64_t)(out->size - before);
    return true;
}

void content_seek(struct content *c, int64_t position)
{
    c->position = c->inflater ? 0 : position;
    c->ended = c->torn = false;
    if (!c->inflater)
        return;
    c->inflater->offset = 0;
    c->inflater->stream.avail_in = 0;
    c->inflater->in_member = false;
}
