/* The style "handover": JSON lines between a flow and the stages of a topology. */
#include "base/field.h"
#include "base/jwalk.h"
#include "flow/files/style.h"

#include <errno.h>
#include <unistd.h>

enum {
    CHUNK = 256 << 10
};

static bool list_handover(const struct dataset *d, path_taker *take, void *context,
                          struct error *err)
{
    return (access(d->path, F_OK) != 0 && errno == ENOENT) || take(context, d->path, err);
}

static bool read_handover(const struct dataset *d, FILE *in, const char *path, row_taker *take,
                          void *context, struct error *err)
{
    struct buf text = {0};
    bool ok = true;
    for (size_t got = 0; ok && (got = fread(buf_reserve(&text, CHUNK), 1, CHUNK, in)) > 0;) {
        const char *end = memrchr(text.data + text.size, '\n', got);
        text.size += got;
        if (!end) {
            ok = text.size <= LONGEST_FILE_ROW ||
                 error_set(err, "%s has a line that is longer than 16 MiB", path);
            continue;
        }
        size_t whole = (size_t)(end + 1 - text.data);
        FILE *lines = fmemopen(text.data, whole, "r");
        ok = lines ? jsonl_style.read(d, lines, path, take, context, err)
                   : error_system(err, "cannot read %s", path);
        if (lines)
            (void)fclose(lines); /* it was only read */
        buf_drop_front(&text, whole);
    }
    buf_free(&text);
    return ok && (!ferror(in) || error_system(err, "cannot read %s", path));
}

static bool write_handover(const struct dataset *d, const struct value *row, struct arena *scratch,
                           struct buf *out, struct error *err)
{
    const char *identity = trait(&d->traits, "identity");
    size_t start = out->size;
    if (!jsonl_style.write(d, row, scratch, out, err))
        return false;
    if (!identity)
        return true;
    struct digest digest = field_digest(slice_from(buf_slice(out), start), NULL);
    out->size -= strlen("}\n");
    buf_add(out, slice_of(d->field_count > 0 ? "," : ""));
    jwalk_quote(out, slice_of(identity));
    buf_add(out, SLICE_LITERAL(":\""));
    for (size_t i = 0; i < 2 * sizeof digest.bytes; i++)
        buf_add_byte(out, "0123456789abcdef"[digest.bytes[i / 2] >> (i % 2 ? 0 : 4) & 0xf]);
    buf_add(out, SLICE_LITERAL("\"}\n"));
    return true;
}

const struct file_style handover_style = {
    .name = "handover", .list = list_handover, .read = read_handover, .write = write_handover};
