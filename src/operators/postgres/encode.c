#include "operators/postgres/encode.h"

#include "base/field.h"
#include "base/jscan.h"
#include "base/jwalk.h"
#include "base/log.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum {
    MOST_STRAYS = 20,
    LONGEST_STRAY = 100,
};

static void warn_of_stray(struct encoder *e, const struct table *t, struct slice name)
{
    name.size = MIN(name.size, LONGEST_STRAY);
    if (e->strays.count == MOST_STRAYS || map_find(&e->strays, name))
        return;
    map_add(&e->strays, name, 1);
    log_say(LOG_WARN, e->stage,
            "table %s has no column for the field '%.*s', so that is left out; add one, or map it "
            "in 'columns'",
            t->quoted, (int)name.size, name.data);
}

static void find_values(struct encoder *e, const struct table *t, struct slice record)
{
    if (e->capacity < t->count) {
        e->capacity = t->count;
        e->values = mem_resize(e->values, e->capacity, sizeof *e->values);
    }
    bool keeps_all = false;
    for (size_t i = 0; i < t->count; i++) {
        const char *path = t->columns[i].path;
        bool is_whole = path && strcmp(path, ".") == 0;
        e->values[i] = is_whole ? record : path ? field_find(record, slice_of(path)) : SLICE_NONE;
        keeps_all |= is_whole;
    }
    for (struct jwalk w = jwalk_into(record); jwalk_next(&w);) {
        struct slice name = jwalk_text(w.name, &e->scratch);
        const int *column = map_find(&t->fields, name);
        if (column && *column >= 0)
            e->values[*column] = w.value;
        else if (!column && !keeps_all)
            warn_of_stray(e, t, name);
    }
}

static bool is_null(const struct column *c, struct slice value)
{
    return jwalk_is_null(value) || (c->has_no_blank && slice_equal(value, SLICE_LITERAL("\"\"")));
}

/* What the type's input function is to read. */
static struct slice text_of(struct encoder *e, const struct column *c, struct slice value)
{
    return value.data[0] == '"' && !c->is_json ? jwalk_text(value, &e->scratch) : value;
}

static void add_array(struct encoder *e, const struct column *c, struct slice array)
{
    struct buf *out = &e->literal;
    buf_add_byte(out, '{');
    struct jwalk w = jwalk_into(array);
    for (bool first = true; jwalk_next(&w); first = false) {
        if (!first)
            buf_add_byte(out, ',');
        if (w.value.data[0] == '[') {
            add_array(e, c, w.value);
        } else if (jwalk_is_null(w.value)) {
            buf_add(out, SLICE_LITERAL("NULL"));
        } else {
            struct slice text = text_of(e, c, w.value);
            buf_add_byte(out, '"');
            for (size_t i = 0; i < text.size; i++) {
                if (text.data[i] == '"' || text.data[i] == '\\')
                    buf_add_byte(out, '\\');
                buf_add_byte(out, text.data[i]);
            }
            buf_add_byte(out, '"');
        }
    }
    buf_add_byte(out, '}');
}

/* A NUL goes as an escape too, for the server to refuse. */
static void add_escaped(struct buf *out, struct slice text)
{
    static const char escapes[256] = {
        ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['\0'] = '0'};
    size_t plain = 0;
    for (size_t i = 0; i < text.size; i++) {
        char escape = escapes[(unsigned char)text.data[i]];
        if (!escape)
            continue;
        buf_add(out, (struct slice){text.data + plain, i - plain});
        buf_add(out, escape == '0' ? SLICE_LITERAL("\\00") : SLICE_LITERAL("\\"));
        buf_add_byte(out, escape);
        plain = i + 1;
    }
    buf_add(out, slice_from(text, plain));
}

static void add_line(struct encoder *e, const struct table *t, struct buf *out)
{
    for (size_t i = 0; i < t->count; i++) {
        const struct column *c = &t->columns[i];
        struct slice value = e->values[i];
        if (!e->has.data[i])
            continue;
        if (is_null(c, value)) {
            buf_add(out, SLICE_LITERAL("\\N"));
        } else if (c->is_array && value.data[0] == '[') {
            e->literal.size = 0;
            add_array(e, c, value);
            add_escaped(out, buf_slice(&e->literal));
        } else {
            add_escaped(out, text_of(e, c, value));
        }
        buf_add_byte(out, '\t');
    }
    out->data[out->size - 1] = '\n';
}

static void add_object(struct encoder *e, const struct table *t, size_t number, struct buf *out)
{
    buf_format(out, "{\"n\":%zu", number);
    for (size_t i = 0; i < t->count; i++) {
        if (e->has.data[i] && !is_null(&t->columns[i], e->values[i])) {
            buf_format(out, ",\"%zu\":", i);
            buf_add(out, e->values[i]);
        }
    }
    buf_add(out, SLICE_LITERAL("},"));
}

/* Case, punctuation and zeros are passed over, so that 7, "07" and 7.0 come out the same, as do
 * the spellings of a UUID. Keys that are wrongly taken for the same only cost a statement. In
 * place that is one for each row, so there the letters beyond ASCII count too. */
static uint64_t hash_key(struct encoder *e, const struct table *t)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < t->count; i++) {
        struct slice text =
            t->columns[i].is_key ? text_of(e, &t->columns[i], e->values[i]) : SLICE_NONE;
        for (size_t at = 0; at < text.size; at++) {
            unsigned char c = (unsigned char)text.data[at];
            if ((isalnum(c) && c != '0') || (t->in_place && c > 0x7F))
                hash = hash * 131 + (uint64_t)tolower(c);
        }
    }
    return hash;
}

/* CSV has only strings, and spreadsheets and databases each spell it their way. */
bool encode_is_true(struct slice value, struct buf *scratch)
{
    static const char *const words[] = {"true", "t", "yes", "y", "1"};
    if (!value.data)
        return false;
    struct slice text = value.data[0] == '"' ? jwalk_text(value, scratch) : value;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text.size == strlen(words[i]) && strncasecmp(text.data, words[i], text.size) == 0)
            return true;
    return false;
}

/* Fills `has`, or gives a refusal. */
static char *find_shape(struct encoder *e, const struct table *t, bool deletes)
{
    bool has_any = false;
    e->has.size = 0;
    for (size_t i = 0; i < t->count; i++) {
        const struct column *c = &t->columns[i];
        if (c->is_key && is_null(c, e->values[i]))
            return mem_format("the record has no value for column %s, which 'upsert' names",
                              c->quoted);
        bool given = e->values[i].data != NULL;
        /* Where null is the default, a new row need not differ in shape for lack of a field. */
        bool implied = !t->upserts && !c->has_default && !c->is_generated;
        buf_add_byte(&e->has, (char)(deletes ? c->is_key : given || implied));
        has_any |= given;
    }
    buf_add_byte(&e->has, (char)deletes);
    return has_any ? NULL
                   : mem_format("no field of the record has a column in table %s; see 'columns'",
                                t->quoted);
}

void encode_row(struct encoder *e, const struct table *t, struct slice record, struct batch *b)
{
    struct row *row = &b->rows[b->count - 1];
    if (!record.data || !jscan_valid(record) || (record = jwalk_trim(record)).data[0] != '{') {
        row->refusal = mem_string("the record is not a JSON object");
        return;
    }
    find_values(e, t, record);
    bool deletes =
        t->delete_when && encode_is_true(field_find(record, slice_of(t->delete_when)), &e->scratch);
    row->refusal = find_shape(e, t, deletes);
    if (row->refusal)
        return;
    row->shape = batch_shape(b, buf_slice(&e->has));
    row->key = t->upserts ? hash_key(e, t) : 0;
    row->start = b->text.size;
    if (t->takes_copy)
        add_line(e, t, &b->text);
    else
        add_object(e, t, b->count, &b->text);
    row->size = b->text.size - row->start;
}

void encoder_free(struct encoder *e)
{
    free(e->values);
    buf_free(&e->has);
    buf_free(&e->scratch);
    buf_free(&e->literal);
    map_free(&e->strays);
}
