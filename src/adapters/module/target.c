#include "adapters/module/target.h"

#include "base/jwalk.h"
#include "base/map.h"
#include "base/spec.h"
#include "protocol/inference.h"
#include "protocol/label.h"
#include "protocol/singer.h"

#include <stdlib.h>

struct stream {
    struct buf name;    /* as a JSON string */
    struct slice label; /* whose schema is in force */
    bool inferred;      /* one of its records has no schema from a tap */
    bool announced;
    struct inference inference;
};

struct batch {
    struct slice name; /* for every stream; or absent */
    char *keys;        /* likewise, as JSON; or NULL */
    struct map streams;
    struct buf scratch;
};

static struct stream *stream_of(struct batch *b, const struct ticket *t)
{
    struct slice name = b->name.data ? b->name : label_stream(t->record.label);
    if (!name.data) {
        const char *from = t->from ? t->from : "records";
        const char *dot = strchr(from, '.');
        name = slice_of(dot ? dot + 1 : from);
    }
    struct stream *s = map_add(&b->streams, name, sizeof *s);
    if (s->name.size == 0)
        jwalk_quote(&s->name, name);
    return s;
}

/* It is good until the next use of the scratch. */
static struct singer_message schema_in(struct batch *b, struct slice label)
{
    struct slice line = label_schema(label, &b->scratch);
    return line.data ? singer_read(line) : (struct singer_message){.type = SINGER_OTHER};
}

static void choose_schemas(struct batch *b, const struct round *round)
{
    for (size_t i = 0; i < round->count; i++) {
        struct slice label = round->tickets[i]->record.label;
        struct stream *s = stream_of(b, round->tickets[i]);
        if (!s->inferred && (!label.data || !slice_equal(label, s->label)))
            s->inferred = schema_in(b, label).type != SINGER_SCHEMA;
        s->label = label;
    }
    for (size_t i = 0; i < round->count; i++) {
        struct stream *s = stream_of(b, round->tickets[i]);
        if (s->inferred)
            inference_add(&s->inference, jwalk_trim(round->tickets[i]->record.value));
    }
}

static void announce(struct batch *b, struct stream *s, struct slice label, struct buf *out)
{
    struct singer_message m = {.type = SINGER_SCHEMA};
    if (s->inferred) {
        b->scratch.size = 0;
        inference_write(&s->inference, &b->scratch);
        m.body = buf_slice(&b->scratch);
    } else {
        m = schema_in(b, label);
    }
    m.stream = buf_slice(&s->name);
    if (b->keys)
        m.keys = slice_of(b->keys);
    singer_write(out, &m);
    s->label = label;
    s->announced = true;
}

static void batch_free(struct batch *b)
{
    struct slice name;
    struct stream *s = NULL;
    for (size_t cursor = 0; (s = map_next(&b->streams, &cursor, &name));) {
        buf_free(&s->name);
        inference_free(&s->inference);
    }
    map_free(&b->streams);
    buf_free(&b->scratch);
    free(b->keys);
}

void target_encode(const struct round *round, const json_t *options, struct buf *out)
{
    const json_t *key = json_object_get(options, "key");
    struct batch b = {.name = spec_slice(options, "stream"),
                      .keys = key ? json_dumps(key, JSON_COMPACT) : NULL};
    choose_schemas(&b, round);
    for (size_t i = 0; i < round->count; i++) {
        struct stream *s = stream_of(&b, round->tickets[i]);
        if (!s->announced)
            announce(&b, s, round->tickets[i]->record.label, out);
    }
    for (size_t i = 0; i < round->count; i++) {
        const struct record *r = &round->tickets[i]->record;
        struct stream *s = stream_of(&b, round->tickets[i]);
        if (!s->inferred && !slice_equal(r->label, s->label))
            announce(&b, s, r->label, out);
        singer_write(out, &(struct singer_message){SINGER_RECORD, buf_slice(&s->name),
                                                   .body = jwalk_trim(r->value)});
    }
    batch_free(&b);
}
