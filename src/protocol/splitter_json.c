/* The `json` format: values one after another, on lines or pretty-printed, where an array at the
 * top stands for its elements. */
#include "base/jwalk.h"
#include "protocol/splitter.h"

#include <stdio.h>

enum nesting {
    TOP = 0,
    FIRST_ELEMENT = 1,
    NEXT_ELEMENT = 2,
    AFTER_ELEMENT = 3,
};

/* How far to look for what follows a value on its line. */
enum {
    LOOK_AHEAD = 256
};

/* The first byte from `at` on that is not a blank: -1 if it has yet to come, '\n' at the end. */
static int peek(struct slice text, size_t *at, bool at_end)
{
    for (size_t last = *at + LOOK_AHEAD; *at < text.size; ++*at)
        if (*at == last || text.data[*at] == '\n' || !jscan_is_space(text.data[*at]))
            return (unsigned char)text.data[*at];
    return at_end ? '\n' : -1;
}

/* Tells the start of an array from a line such as "[INFO] started" or "[2026-01-31] started". */
static enum jscan_result check_array(struct slice text, bool at_end)
{
    size_t at = 1;
    int next = peek(text, &at, at_end);
    if (next > 0 && !strchr("{[\"]\n ", next)) {
        struct jscan scalar = {.offset = at};
        enum jscan_result result = jscan_resume(&scalar, text, at_end);
        if (result != JSCAN_DONE)
            return result;
        next = peek(text, &scalar.offset, at_end);
        if (next >= 0 && next != ',' && next != ']' && next != '\n')
            return JSCAN_BAD;
    }
    return next < 0 ? JSCAN_MORE : next == 0 ? JSCAN_BAD : JSCAN_DONE;
}

static enum piece_kind fatal(struct splitter *s, const char *problem, struct piece *piece)
{
    (void)snprintf(s->problem, sizeof s->problem, "the JSON array is broken: found %s", problem);
    *piece = (struct piece){.line = s->mark.lines + (int64_t)s->scan.newlines + 1,
                            .problem = s->problem};
    return PIECE_FATAL;
}

static void give(struct splitter *s, struct piece *piece)
{
    *piece =
        (struct piece){.frame = framer_take(&s->framer, s->scan.offset), .line = s->mark.lines + 1};
    s->mark.lines += (int64_t)s->scan.newlines;
    s->scan = (struct jscan){0};
}

/* A broken value takes its first line and those that continue it, as pretty-printing would. */
static enum piece_kind skip_broken(struct splitter *s, bool at_end, struct piece *piece)
{
    struct slice text = framer_rest(&s->framer);
    size_t *at = &s->scan.offset;
    for (; *at < text.size; ++*at) {
        if (text.data[*at] != '\n')
            continue;
        if (*at + 1 == text.size || !text.data[*at + 1] || !strchr(" \t}]", text.data[*at + 1]))
            break;
        s->scan.newlines++;
    }
    if (*at + 1 >= text.size && !at_end) {
        *at = framer_trim(&s->framer, *at);
        return PIECE_NONE;
    }
    *at -= *at > 0 && *at + s->framer.dropped <= s->framer.limit && text.data[*at - 1] == '\r';
    give(s, piece);
    (void)snprintf(s->problem, sizeof s->problem, "it is not JSON: found %s", s->broken);
    piece->problem = s->problem;
    s->broken = NULL;
    return PIECE_BROKEN;
}

static enum piece_kind begin_broken(struct splitter *s, const char *problem, bool at_end,
                                    struct piece *piece)
{
    if (s->mark.nesting != TOP)
        return fatal(s, problem, piece);
    s->broken = problem;
    /* The fault may show only on a later line, which is then read again as a value of its own. */
    if (s->scan.offset + s->framer.dropped <= s->framer.limit)
        s->scan = (struct jscan){0};
    return skip_broken(s, at_end, piece);
}

static enum piece_kind read_value(struct splitter *s, bool at_end, struct piece *piece)
{
    struct slice text = framer_rest(&s->framer);
    enum jscan_result result = jscan_resume(&s->scan, text, at_end);
    if (result == JSCAN_BAD)
        return begin_broken(s, s->scan.problem, at_end, piece);
    if (result == JSCAN_DONE && s->mark.nesting == TOP && text.data[0] != '{') {
        /* A line such as "404 not found" begins like a value. */
        size_t after = s->scan.offset;
        int next = peek(text, &after, at_end);
        if (next < 0)
            result = JSCAN_MORE;
        else if (next != '\n')
            return begin_broken(s, "more text after a value", at_end, piece);
    }
    if (result == JSCAN_MORE) {
        s->scan.offset = framer_trim(&s->framer, s->scan.offset);
        return PIECE_NONE;
    }
    bool on_one_line = s->scan.newlines == 0;
    give(s, piece);
    struct frame *frame = &piece->frame;
    if (!on_one_line && frame->full_size == frame->text.size) {
        s->scratch.size = 0;
        jwalk_compact(&s->scratch, frame->text);
        frame->text = buf_slice(&s->scratch);
        frame->full_size = frame->text.size;
    }
    s->mark.nesting = s->mark.nesting == TOP ? TOP : AFTER_ELEMENT;
    return PIECE_RECORD;
}

static struct slice skip_space(struct splitter *s)
{
    struct slice text = framer_rest(&s->framer);
    size_t count = 0;
    for (; count < text.size && jscan_is_space(text.data[count]); count++)
        s->mark.lines += text.data[count] == '\n';
    framer_take(&s->framer, count);
    return slice_from(text, count);
}

enum piece_kind splitter_next_json(struct splitter *s, bool at_end, struct piece *piece)
{
    if (s->broken)
        return skip_broken(s, at_end, piece);
    while (s->scan.offset == 0) {
        struct slice text = skip_space(s);
        int nesting = s->mark.nesting;
        if (text.size == 0)
            return at_end && nesting != TOP ? fatal(s, "an end with no ']'", piece) : PIECE_NONE;
        if (nesting == TOP && text.data[0] == '[') {
            enum jscan_result result = check_array(text, at_end);
            if (result == JSCAN_MORE)
                return PIECE_NONE;
            if (result == JSCAN_BAD)
                return begin_broken(s, "no JSON value after '['", at_end, piece);
            s->mark.nesting = FIRST_ELEMENT;
        } else if (text.data[0] == ']' && (nesting == FIRST_ELEMENT || nesting == AFTER_ELEMENT)) {
            s->mark.nesting = TOP;
        } else if (nesting != AFTER_ELEMENT) {
            break;
        } else if (text.data[0] == ',') {
            s->mark.nesting = NEXT_ELEMENT;
        } else {
            return fatal(s, "no ',' or ']'", piece);
        }
        framer_take(&s->framer, 1);
    }
    return read_value(s, at_end, piece);
}
