#include "protocol/singer.h"

#include "base/jscan.h"
#include "base/jwalk.h"

#include <strings.h>

struct members {
    struct slice type, stream, record, schema, value, keys;
};

static struct members members_of(struct slice object)
{
    struct members m = {0};
    const struct {
        struct slice name, *value;
    } places[] = {
        {SLICE_LITERAL("\"type\""), &m.type},     {SLICE_LITERAL("\"stream\""), &m.stream},
        {SLICE_LITERAL("\"record\""), &m.record}, {SLICE_LITERAL("\"schema\""), &m.schema},
        {SLICE_LITERAL("\"value\""), &m.value},   {SLICE_LITERAL("\"key_properties\""), &m.keys},
    };
    for (struct jwalk w = jwalk_into(object); jwalk_next(&w);)
        for (size_t i = 0; i < COUNT_OF(places); i++)
            if (slice_equal(w.name, places[i].name))
                *places[i].value = w.value;
    return m;
}

static bool is_word(struct slice value, const char *quoted)
{
    return value.size == strlen(quoted) && strncasecmp(value.data, quoted, value.size) == 0;
}

static bool begins_with(struct slice value, char first)
{
    return value.size > 0 && value.data[0] == first;
}

static struct singer_message broken(const char *problem)
{
    return (struct singer_message){SINGER_BROKEN, .problem = problem};
}

static struct singer_message of_stream(enum singer_type type, const struct members *m)
{
    struct slice body = type == SINGER_RECORD ? m->record : m->schema;
    if (!begins_with(m->stream, '"'))
        return broken("the message has no string in 'stream'");
    if (!begins_with(body, '{'))
        return broken(type == SINGER_RECORD ? "the message has no object in 'record'"
                                            : "the message has no object in 'schema'");
    return (struct singer_message){type, m->stream, body, m->keys, NULL};
}

struct singer_message singer_read(struct slice line)
{
    if (slice_starts_with(line, SLICE_LITERAL("\xEF\xBB\xBF")))
        line = slice_from(line, 3);
    line = jwalk_trim(line);
    if (line.size == 0)
        return (struct singer_message){.type = SINGER_OTHER};
    /* A message that follows a stray word on its line must not vanish into the log. */
    if (!jscan_valid(line))
        return begins_with(line, '{') || slice_find(line, SLICE_LITERAL("\"RECORD\""))
                   ? broken("the message is not valid JSON")
                   : (struct singer_message){.type = SINGER_NOISE};
    struct members m = members_of(line);
    if (is_word(m.type, "\"RECORD\""))
        return of_stream(SINGER_RECORD, &m);
    if (is_word(m.type, "\"SCHEMA\""))
        return of_stream(SINGER_SCHEMA, &m);
    if (is_word(m.type, "\"STATE\"") && !jwalk_is_null(m.value))
        return (struct singer_message){SINGER_STATE, .body = m.value};
    if (is_word(m.type, "\"BATCH\""))
        return (struct singer_message){.type = SINGER_BATCH};
    return (struct singer_message){.type = m.type.data ? SINGER_OTHER : SINGER_NOISE};
}

/* Python takes a carriage return for the end of a line too. */
static void add_member(struct buf *out, struct slice opening, struct slice value)
{
    buf_add(out, opening);
    if (memchr(value.data, '\n', value.size) || memchr(value.data, '\r', value.size))
        jwalk_compact(out, value);
    else
        buf_add(out, value);
}

void singer_write(struct buf *out, const struct singer_message *m)
{
    if (m->type == SINGER_RECORD) {
        add_member(out, SLICE_LITERAL("{\"type\":\"RECORD\",\"stream\":"), m->stream);
        add_member(out, SLICE_LITERAL(",\"record\":"), m->body);
    } else {
        add_member(out, SLICE_LITERAL("{\"type\":\"SCHEMA\",\"stream\":"), m->stream);
        add_member(out, SLICE_LITERAL(",\"schema\":"), m->body);
        add_member(out, SLICE_LITERAL(",\"key_properties\":"),
                   jwalk_is_null(m->keys) ? SLICE_LITERAL("[]") : m->keys);
    }
    buf_add(out, SLICE_LITERAL("}\n"));
}
