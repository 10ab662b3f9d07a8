#include "protocol/splitter.h"

void splitter_init(struct splitter *s, enum format format, size_t max_record,
                   struct split_mark from)
{
    /* A line may have a carriage return that its record will not. */
    *s = (struct splitter){
        .format = format,
        .framer = {.limit = max_record + 1, .markers = {SLICE_LITERAL("\n")}, .taken = from.offset},
        .mark = from,
        .begun = from.offset > 0,
    };
    if (s->begun && encoding_is_utf16(from.encoding))
        framer_decode(&s->framer, from.encoding);
    if (format == FORMAT_CSV)
        splitter_begin_csv(s);
    else
        s->mark.dialect = (struct dialect){0};
}

void splitter_free(struct splitter *s)
{
    framer_free(&s->framer);
    buf_free(&s->scratch);
    buf_free(&s->notice);
    splitter_free_csv(s);
}

/* UTF-16 with no byte order mark shows by the NUL in each ASCII character. Lines may hold any
 * bytes, JSON begins with ASCII, and a table has some in its first line. Says whether it can tell.
 */
static bool find_unmarked(enum format format, struct slice start, bool at_end, enum encoding *found)
{
    size_t wanted = format == FORMAT_CSV ? 256 : format == FORMAT_JSON ? 2 : 0;
    size_t nuls[2] = {0};
    for (size_t i = 0; i < MIN(wanted, start.size); i++) {
        nuls[i % 2] += start.data[i] == '\0';
        if (start.data[i] == '\n')
            wanted = MIN(wanted, i + 2);
    }
    if (nuls[0] != nuls[1])
        *found = nuls[0] > nuls[1] ? ENCODING_UTF16BE : ENCODING_UTF16LE;
    return at_end || start.size >= wanted;
}

static const struct sign {
    struct slice bytes;
    enum encoding encoding;
    const char *problem;
} signs[] = {
    {{"\xEF\xBB\xBF", 3}, ENCODING_UTF8, NULL},
    {{"\xFF\xFE\0\0", 4}, .problem = "it is UTF-32 text; save it as UTF-8"},
    {{"\0\0\xFE\xFF", 4}, .problem = "it is UTF-32 text; save it as UTF-8"},
    {{"\xFF\xFE", 2}, ENCODING_UTF16LE, NULL},
    {{"\xFE\xFF", 2}, ENCODING_UTF16BE, NULL},
    {{"\x1F\x8B", 2}, .problem = "it is compressed with gzip; unpack it with zcat"},
    {{"PK\3\4", 4},
     .problem = "it is a zip archive or a workbook (.xlsx, .ods); unpack it, or save it as CSV"},
    {{"\xD0\xCF\x11\xE0", 4}, .problem = "it is an Excel workbook (.xls); save it as CSV"},
    {{"\x28\xB5\x2F\xFD", 4}, .problem = "it is compressed with zstd; unpack it with zstdcat"},
    {{"\xFD\x37zXZ", 5}, .problem = "it is compressed with xz; unpack it with xzcat"},
};

/* Finds the encoding, passes over a byte order mark, and refuses input that is not text to split.
 * PIECE_RECORD means that all is well. */
static enum piece_kind check_start(struct splitter *s, bool at_end, struct piece *piece)
{
    struct slice start = framer_rest(&s->framer);
    const struct sign *sign = NULL;
    for (size_t i = 0; !sign && i < COUNT_OF(signs); i++) {
        if (slice_starts_with(start, signs[i].bytes))
            sign = &signs[i];
        else if (!at_end && slice_starts_with(signs[i].bytes, start))
            return PIECE_NONE;
    }
    if (sign && sign->problem) {
        *piece = (struct piece){.line = 1, .problem = sign->problem};
        return PIECE_FATAL;
    }
    enum encoding encoding = sign ? sign->encoding : encoding_named(s->csv.encoding);
    if (!encoding && !find_unmarked(s->format, start, at_end, &encoding))
        return PIECE_NONE;
    framer_take(&s->framer, sign ? sign->bytes.size : 0);
    if (encoding_is_utf16(encoding))
        framer_decode(&s->framer, encoding);
    s->mark.encoding = encoding;
    s->begun = true;
    return PIECE_RECORD;
}

static enum piece_kind next_line(struct splitter *s, bool at_end, struct piece *piece)
{
    struct frame *line = &piece->frame;
    while (framer_next(&s->framer, at_end, line)) {
        piece->line = s->mark.lines + 1;
        s->mark.lines += line->marker != FRAME_UNENDED;
        if (line->full_size == line->text.size && line->text.size > 0 &&
            line->text.data[line->text.size - 1] == '\r')
            line->full_size = --line->text.size;
        if (line->full_size > 0)
            return PIECE_RECORD;
    }
    return PIECE_NONE;
}

enum piece_kind splitter_next(struct splitter *s, bool at_end, struct piece *piece)
{
    piece->problem = NULL;
    enum piece_kind kind = s->begun ? PIECE_RECORD : check_start(s, at_end, piece);
    if (at_end)
        utf16_finish(&s->framer.utf16, &s->framer.data);
    if (kind == PIECE_RECORD)
        kind = s->format == FORMAT_JSON  ? splitter_next_json(s, at_end, piece)
               : s->format == FORMAT_CSV ? splitter_next_csv(s, at_end, piece)
                                         : next_line(s, at_end, piece);
    s->mark.offset = s->framer.taken;
    return kind;
}

const char *splitter_take_notice(struct splitter *s)
{
    const char *notice = s->notice.size > 0 ? buf_string(&s->notice) : NULL;
    s->notice.size = 0;
    return notice;
}

bool splitter_is_midway(const struct splitter *s)
{
    return framer_rest(&s->framer).size > 0 || s->mark.nesting != 0 || s->framer.utf16.held > 0;
}
