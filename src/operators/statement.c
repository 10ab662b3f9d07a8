#include "operators/statement.h"

#include "config/expand.h"

#include <ctype.h>
#include <stdlib.h>

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || (text[length] & 0x80))
        length++;
    return length;
}

/* A message may quote any part of a value, in either case, so it is judged word by word. */
static void add_masked(struct buf *out, const char *message, const char *written,
                       const char *expanded)
{
    while (*message) {
        size_t length = word_length(message);
        char *word = slice_string((struct slice){message, MAX(length, 1)});
        bool is_put_in = length > 0 && strcasestr(expanded, word) && !strcasestr(written, word);
        buf_add(out, slice_of(is_put_in ? "***" : word));
        message += strlen(word);
        free(word);
    }
}

void statement_report(struct checker *c, const struct node *node, const char *expanded,
                      const struct sql_error *err)
{
    struct slice origin = expand_origin(node->text, c->folder, err->at);
    struct buf message = {0};
    if (slice_starts_with(origin, SLICE_LITERAL("${")))
        buf_format(&message, "in the value of %.*s: ", (int)origin.size, origin.data);
    add_masked(&message, err->error.text, node->text.data, expanded);
    option_fail(c, node_place_at(node, (size_t)(origin.data - node->text.data)), "%s",
                buf_string(&message));
    buf_free(&message);
}
