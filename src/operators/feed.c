#include "operators/feed.h"

#include "base/spec.h"

#include <stdlib.h>

const struct option feed_options[] = {
    {"format", option_word, "lines", .words = "lines|json"},
    {0},
};

void feed_check(struct draft *d)
{
    d->keys = KEYS_NONE;
}

void feed_begin(struct splitter *s, const json_t *options)
{
    splitter_init(s, feed_format(spec_string(options, "format")),
                  (size_t)spec_int(options, "max_record"), (struct split_mark){0});
}

enum format feed_format(const char *name)
{
    return strcmp(name, "json") == 0 ? FORMAT_JSON : FORMAT_LINES;
}

void feed_emit(struct host *h, struct ticket *t, const struct piece *piece, const char *origin)
{
    char *problem = piece->problem ? mem_format("%s, line %lld: %s", origin, (long long)piece->line,
                                                piece->problem)
                                   : NULL;
    host_emit(h, t,
              &(struct output){.value = piece->frame.text,
                               .full_size = piece->frame.full_size,
                               .problem = problem});
    free(problem);
}

bool feed_fatal(const struct piece *piece, const char *origin, struct error *err)
{
    return error_set(err, "%s, line %lld: %s", origin, (long long)piece->line, piece->problem);
}

bool feed_publish(struct host *h, struct splitter *s, bool at_end, const char *origin,
                  struct error *err)
{
    struct ticket *ticket = host_begin(h);
    struct piece piece = {0};
    enum piece_kind kind = PIECE_NONE;
    while ((kind = splitter_next(s, at_end, &piece)) == PIECE_RECORD || kind == PIECE_BROKEN) {
        feed_emit(h, ticket, &piece, origin);
        piece.problem = NULL;
    }
    host_finish(h, ticket);
    return kind == PIECE_NONE || feed_fatal(&piece, origin, err);
}
