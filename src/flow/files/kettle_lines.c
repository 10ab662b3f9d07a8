/* Splits a file into lines, and decodes them. */
#include "base/text.h"
#include "flow/files/kettle.h"

enum {
    CHUNK = 1 << 16
};

/* A byte order mark counts for more than the encoding that is named. */
static void take_mark(struct kettle_lines *l)
{
    struct slice head = buf_slice(&l->window);
    bool is_little = slice_starts_with(head, SLICE_LITERAL("\xff\xfe"));
    l->utf16.encoding = encoding_named(l->encoding);
    if (is_little || slice_starts_with(head, SLICE_LITERAL("\xfe\xff"))) {
        l->utf16.encoding = is_little ? ENCODING_UTF16LE : ENCODING_UTF16BE;
        buf_drop_front(&l->window, 2);
    } else if (slice_starts_with(head, SLICE_LITERAL("\xef\xbb\xbf"))) {
        l->utf16.encoding = ENCODING_UTF8;
        buf_drop_front(&l->window, 3);
    }
    l->has_begun = true;
}

static bool fill(struct kettle_lines *l, struct error *err)
{
    if (l->start > 0)
        buf_drop_front(&l->window, l->start);
    l->start = 0;
    size_t before = l->window.size;
    if (before > LONGEST_FILE_ROW)
        return error_set(err, "a line is longer than %d MiB", LONGEST_FILE_ROW >> 20);
    size_t count = fread(buf_reserve(&l->window, CHUNK), 1, CHUNK, l->in);
    if (ferror(l->in))
        return error_system(err, "cannot read");
    l->window.size += count;
    l->has_ended = count < CHUNK;
    if (!l->has_begun)
        take_mark(l);
    if (encoding_is_utf16(l->utf16.encoding)) {
        utf16_decode(&l->utf16, &l->window, before);
        if (l->has_ended)
            utf16_finish(&l->utf16, &l->window);
    }
    return true;
}

static bool decode(struct kettle_lines *l, struct error *err)
{
    enum encoding encoding = l->utf16.encoding;
    if (memchr(l->line.data, '\0', l->line.size))
        return error_set(err, "there is a NUL character; if this is UTF-16, set that encoding");
    if (encoding != ENCODING_LEGACY && text_is_utf8(l->line))
        return true;
    if ((encoding != ENCODING_LEGACY && encoding != ENCODING_UNKNOWN) ||
        !recoder_convert(&l->recoder, l->encoding ? l->encoding : "WINDOWS-1252", l->line,
                         &l->recoded))
        return error_set(err, "this is not %s; set the step's encoding to that of the file",
                         l->encoding ? l->encoding : "valid text");
    l->line = buf_slice(&l->recoded);
    return true;
}

int kettle_next_line(struct kettle_lines *l, struct error *err)
{
    size_t size = 0;
    struct slice rest;
    l->number++;
    for (;;) {
        rest = slice_from(buf_slice(&l->window), l->start);
        while (size < rest.size && rest.data[size] != '\n' && rest.data[size] != '\r')
            size++;
        if (size + 1 < rest.size || l->has_ended)
            break;
        if (!fill(l, err))
            return -1;
    }
    if (rest.size == 0)
        return 0;
    l->line = (struct slice){rest.data, size};
    rest = slice_from(rest, size);
    l->ending = rest.size == 0                                   ? ""
                : slice_starts_with(rest, SLICE_LITERAL("\r\n")) ? "\r\n"
                : rest.data[0] == '\r'                           ? "\r"
                                                                 : "\n";
    l->start += size + strlen(l->ending);
    return decode(l, err) ? 1 : -1;
}

void kettle_lines_free(struct kettle_lines *l)
{
    buf_free(&l->window);
    buf_free(&l->recoded);
    recoder_free(&l->recoder);
}
