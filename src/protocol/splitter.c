#include "protocol/splitter.h"

void splitter_init(struct splitter *s, enum format format, size_t max_record,
                   struct split_mark from)
{
    /* A line may have a carriage return that its record will not. */
    *s = (struct splitter){
        .format = format,
        .framer = {.limit = max_record + 1, .markers = {SLICE_LITERAL("\n")}, .taken = from.offset},
        .mark = from,
    };
}

void splitter_free(struct splitter *s)
{
    framer_free(&s->framer);
    buf_free(&s->scratch);
}

/* Passes over a byte order mark, and refuses input that is not text to split. PIECE_RECORD means
 * that all is well. */
static enum piece_kind check_start(struct splitter *s, bool at_end, struct piece *piece)
{
    static const char utf16[] = "it is UTF-16 text; save it as UTF-8, or convert it with iconv";
    static const struct {
        const char *bytes, *problem;
    } signs[] = {
        {"\xEF\xBB\xBF", NULL},
        {"\xFF\xFE", utf16},
        {"\xFE\xFF", utf16},
        {"\x1F\x8B", "it is compressed with gzip; unpack it with zcat"},
    };
    struct slice start = framer_rest(&s->framer);
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        struct slice sign = slice_of(signs[i].bytes);
        if (slice_starts_with(start, sign)) {
            *piece = (struct piece){.line = 1, .problem = signs[i].problem};
            if (piece->problem)
                return PIECE_FATAL;
            framer_take(&s->framer, sign.size);
            break;
        }
        if (!at_end && slice_starts_with(sign, start))
            return PIECE_NONE;
    }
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
    enum piece_kind kind = s->framer.taken == 0 ? check_start(s, at_end, piece) : PIECE_RECORD;
    if (kind == PIECE_RECORD)
        kind = s->format == FORMAT_JSON ? splitter_next_json(s, at_end, piece)
                                        : next_line(s, at_end, piece);
    s->mark.offset = s->framer.taken;
    return kind;
}

bool splitter_is_midway(const struct splitter *s)
{
    return framer_rest(&s->framer).size > 0 || s->mark.nesting != 0;
}
