#include "config/expand.h"

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

size_t expand_name_length(struct slice text)
{
    size_t length = 0;
    while (length < text.size &&
           (isalpha((unsigned char)text.data[length]) || text.data[length] == '_' ||
            (length > 0 && isdigit((unsigned char)text.data[length]))))
        length++;
    return length;
}

static bool add_file(struct buf *out, struct slice name, const char *folder, struct error *err)
{
    char *relative = slice_string(name);
    char *path = file_join(folder, relative);
    size_t start = out->size;
    bool ok = file_load(path, MIB(1), out, err);
    while (out->size > start &&
           (out->data[out->size - 1] == '\n' || out->data[out->size - 1] == '\r'))
        out->size--;
    free(path);
    free(relative);
    return ok;
}

static bool malformed(struct error *err)
{
    error_set(err, "'${' must begin ${NAME}, ${NAME:-default} or ${file:PATH}; write $$ for a "
                   "dollar sign");
    err->code = EINVAL;
    return false;
}

/* `whole` runs from the dollar sign to the closing brace. */
static bool add_reference(struct buf *out, struct slice whole, const char *folder, json_t *hidden,
                          struct error *err)
{
    struct slice body = {whole.data + 2, whole.size - 3};
    struct slice name = {body.data, expand_name_length(body)};
    struct slice rest = slice_from(body, name.size);
    bool has_default = slice_starts_with(rest, SLICE_LITERAL(":-"));
    size_t start = out->size;
    if (!has_default && slice_starts_with(body, SLICE_LITERAL("file:"))) {
        if (!add_file(out, slice_from(rest, 1), folder, err))
            return false;
    } else {
        if (name.size == 0 || (rest.size > 0 && !has_default))
            return malformed(err);
        char *variable = slice_string(name);
        const char *value = getenv(variable);
        free(variable);
        if (has_default && (!value || !*value))
            return expand_text(out, slice_from(rest, 2), folder, hidden, err);
        if (!value)
            return error_set(err, "%.*s is not set; export it, or write ${%.*s:-default}",
                             (int)name.size, name.data, (int)name.size, name.data);
        buf_add(out, slice_of(value));
    }
    if (hidden) {
        char *written = slice_string(whole);
        json_object_set_new(hidden, written, text_json(slice_from(buf_slice(out), start)));
        free(written);
    }
    return true;
}

/* The length of the reference that `text` begins with, which may hold others; or 0. */
static size_t reference_length(struct slice text)
{
    const int deepest = 16;
    int depth = 0;
    for (size_t i = 1; i < text.size && depth <= deepest; i++) {
        depth += (text.data[i] == '{') - (text.data[i] == '}');
        if (depth == 0)
            return i + 1;
    }
    return 0;
}

/* Expands what `text` begins with, and gives its length; or 0 on failure. */
static size_t add_piece(struct buf *out, struct slice text, const char *folder, json_t *hidden,
                        struct error *err)
{
    if (!slice_starts_with(text, SLICE_LITERAL("${"))) {
        buf_add_byte(out, text.data[0]);
        return slice_starts_with(text, SLICE_LITERAL("$$")) ? 2 : 1;
    }
    size_t length = reference_length(text);
    bool ok = length > 0
                  ? add_reference(out, (struct slice){text.data, length}, folder, hidden, err)
                  : malformed(err);
    return ok ? length : 0;
}

bool expand_text(struct buf *out, struct slice text, const char *folder, json_t *hidden,
                 struct error *err)
{
    while (text.size > 0) {
        size_t length = add_piece(out, text, folder, hidden, err);
        if (length == 0)
            return false;
        text = slice_from(text, length);
    }
    return true;
}

bool expand_has_reference(struct slice text)
{
    while (text.size > 0 && !slice_starts_with(text, SLICE_LITERAL("${")))
        text = slice_from(text, slice_starts_with(text, SLICE_LITERAL("$$")) ? 2 : 1);
    return text.size > 0;
}

struct slice expand_origin(struct slice text, const char *folder, size_t offset)
{
    struct buf out = {0};
    struct error err;
    size_t length = 0;
    do {
        text = slice_from(text, length);
        length = text.size > 0 ? add_piece(&out, text, folder, NULL, &err) : 0;
    } while (length > 0 && out.size <= offset);
    buf_free(&out);
    return (struct slice){text.data, length};
}
