#include "flow/run/packing.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>
#include <zlib.h>

enum {
    PIECE = 128 << 10
};

int packing_scratch(const char *folder, struct error *err)
{
    const char *usual = getenv("TMPDIR");
    folder = folder ? folder : usual && *usual ? usual : "/tmp";
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (fd < 0) {
        char *name = mem_format("%s/.etlctl-XXXXXX", folder);
        fd = mkostemp(name, O_CLOEXEC);
        if (fd >= 0 && unlink(name) != 0)
            file_release(&fd);
        free(name);
    }
    if (fd < 0)
        error_system(err, "cannot make a file in %s", folder);
    return fd;
}

bool packing_copy(int from, int to, const char *path, struct error *err)
{
    struct buf piece = {0};
    bool ok = true;
    int64_t offset = 0;
    do {
        piece.size = 0;
        ok = file_read_at(from, &piece, PIECE, offset, path, err) &&
             file_write(to, buf_slice(&piece), path, err);
        offset += PIECE;
    } while (ok && piece.size == PIECE);
    buf_free(&piece);
    return ok;
}

static ssize_t read_packed(void *file, char *bytes, size_t size)
{
    int got = gzread(file, bytes, (unsigned)MIN(size, PIECE)), status = Z_OK;
    gzerror(file, &status);
    if (got > 0 || status == Z_OK)
        return got;
    errno = status == Z_ERRNO ? errno : EBADMSG;
    return -1;
}

static int close_packed(void *file)
{
    int status = gzclose(file);
    errno = status == Z_BUF_ERROR ? EBADMSG : errno;
    return status == Z_OK ? 0 : EOF;
}

/* Takes the descriptor, even -1. */
static FILE *unpack(int fd, const char *path, struct error *err)
{
    gzFile file = fd >= 0 ? gzdopen(fd, "rb") : NULL;
    FILE *in =
        file ? fopencookie(file, "r",
                           (cookie_io_functions_t){.read = read_packed, .close = close_packed})
             : NULL;
    if (in)
        return in;
    error_system(err, "cannot read %s", path);
    if (file)
        (void)gzclose(file);
    else
        file_release(&fd);
    return NULL;
}

FILE *packing_open(const char *path, struct error *err)
{
    return unpack(open(path, O_RDONLY | O_CLOEXEC), path, err);
}

bool packing_close(FILE *in, bool ok, const char *path, struct error *err)
{
    char byte = 0;
    if (ferror(in)) {
        clearerr(in);
        ok = fread(&byte, 1, 1, in) == 0 && errno == EBADMSG
                 ? error_set(err, "%s is a gzip file that is damaged or cut short", path)
                 : error_system(err, "cannot read %s", path);
    }
    (void)fclose(in); /* it was only read */
    return ok;
}

static const struct file_style *style_of(const struct dataset *d, struct error *err)
{
    const struct file_style *style = style_named(d->style ? d->style : "csv");
    if (!style)
        error_set(err, "no file has the style '%s'", d->style);
    return style;
}

bool packing_read(const struct dataset *d, int fd, const char *path, row_taker *take, void *context,
                  struct error *err)
{
    const struct file_style *style = style_of(d, err);
    if (!style ||
        (fd >= 0 && lseek(fd, 0, SEEK_SET) < 0 && !error_system(err, "cannot read %s", path)))
        return false;
    FILE *in = fd >= 0 ? unpack(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, err) : packing_open(path, err);
    return in && packing_close(in, style->read(d, in, path, take, context, err), path, err);
}

bool packing_is_gzip(const struct dataset *d)
{
    const char *dot = d->path ? strrchr(d->path, '.') : NULL,
               *how = trait(&d->traits, "compression");
    return how ? strcasecmp(how, "gzip") == 0 : dot && strcasecmp(dot, ".gz") == 0;
}

struct packer {
    const struct dataset *dataset;
    const struct file_style *style;
    const char *path;
    gzFile file;
    struct buf bytes;
    struct arena scratch;
};

static bool drain(struct packer *p, struct error *err)
{
    size_t size = p->bytes.size;
    p->bytes.size = 0;
    return size == 0 || gzfwrite(p->bytes.data, 1, size, p->file) == size ||
           error_system(err, "cannot write %s", p->path);
}

static bool pack_row(void *context, const struct value *row, struct error *err)
{
    struct packer *p = context;
    bool ok = p->style->write(p->dataset, row, &p->scratch, &p->bytes, err);
    arena_clear(&p->scratch);
    return ok && (p->bytes.size < PIECE || drain(p, err));
}

bool packing_write(const struct dataset *d, int fd, const char *path, struct row_source rows,
                   struct error *err)
{
    struct packer p = {.dataset = d, .style = style_of(d, err), .path = path};
    if (!p.style)
        return false;
    bool is_empty = lseek(fd, 0, SEEK_END) <= 0;
    int twin = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    p.file = twin >= 0 ? gzdopen(twin, packing_is_gzip(d) ? "wb" : "wT") : NULL;
    if (!p.file) {
        file_release(&twin);
        return error_system(err, "cannot write %s", path);
    }
    bool ok = (!is_empty || !p.style->begin || p.style->begin(d, &p.bytes, err)) &&
              source_pour(rows, pack_row, &p, err) &&
              (!p.style->end || p.style->end(d, &p.bytes, err)) && drain(&p, err);
    if (gzclose(p.file) != Z_OK && ok)
        ok = error_system(err, "cannot write %s", path);
    arena_free(&p.scratch);
    buf_free(&p.bytes);
    return ok;
}
