#include "operators/feed.h"

#include "base/jwalk.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

static json_t *parse_delimiter(struct checker *c, const struct option *option,
                               const struct node *node)
{
    const char *text = node->type == NODE_TEXT ? node->text.data : "";
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        text = "\t";
    if (strlen(text) == 1 && isascii(text[0]) && !isalnum(text[0]) && !strchr("\"\r\n", text[0]))
        return json_string(text);
    return option_expected(c, option, node, "one character in quotes, such as \";\", or tab");
}

static json_t *parse_header(struct checker *c, const struct option *option, const struct node *node)
{
    if (node->type == NODE_LIST)
        return option_list(c, option, node);
    const char *text = node->type == NODE_TEXT ? node->text.data : "";
    if (isdigit((unsigned char)text[0]))
        return option_int(c, option, node);
    struct problems ignored = {0};
    json_t *value = option_bool(
        &(struct checker){&ignored, c->folder, c->hidden, false, c->shuns_variables}, option, node);
    problems_free(&ignored);
    return value
               ? value
               : option_expected(c, option, node, "true, false, a line number or a list of names");
}

static json_t *parse_encoding(struct checker *c, const struct option *option,
                              const struct node *node)
{
    if (node->type == NODE_TEXT && node->text.size > 0 && encoding_is_known(node->text.data))
        return json_string(node->text.data);
    return option_expected(c, option, node,
                           "utf-8, utf-16le, utf-16be, or a superset of ASCII that 'iconv -l' "
                           "lists, such as windows-1252");
}

static const struct option csv_members[] = {
    {"delimiter", .parse = parse_delimiter,
     .help = "One character, or tab; by default it is detected"},
    {"header", parse_header, .min = 1, .max = 10000, .item = option_text, .not_empty = true,
     .shape = SHAPE_ANY, .help = "The header's line; true or false; or the names of the columns"},
    {"encoding", .parse = parse_encoding,
     .help = "Such as utf-8 or windows-1252; by default it is detected"},
    {0},
};

const struct option feed_options[] = {
    {"format", option_word, .words = "lines|json|csv",
     .help = "How the input is cut into records; by default lines, or by a file's name"},
    {"csv", option_group, .members = csv_members, .help = "Overrides what is detected of a table"},
    {"origin", .parse = option_text,
     .help = "Adds a field of this name, with the record's file and line"},
    {0},
};

void feed_check_formats(struct draft *d)
{
    d->keys = KEYS_NONE;
    if (draft_has(d, "csv") && !json_object_get(d->options, "format"))
        json_object_set_new(d->options, "format", json_string("csv"));
    const char *format = spec_string(d->options, "format");
    if (format && feed_format(format) != FORMAT_CSV)
        draft_refuse(d, "csv", "is for 'format: csv'; remove it, or change 'format'");
    if (json_object_size(json_object_get(d->options, "csv")) == 0)
        json_object_del(d->options, "csv");
}

void feed_check(struct draft *d)
{
    feed_check_formats(d);
    if (json_object_get(d->options, "format"))
        return;
    json_object_set_new(d->options, "format", json_string("lines"));
}

void feed_resume(struct splitter *s, const json_t *options, enum format format,
                 struct split_mark from)
{
    splitter_init(s, format, (size_t)spec_int(options, "max_record"), from);
    const json_t *csv = format == FORMAT_CSV ? json_object_get(options, "csv") : NULL;
    const json_t *header = json_object_get(csv, "header");
    const char *delimiter = spec_string(csv, "delimiter");
    s->csv = (struct csv_options){
        .delimiter = *(delimiter ? delimiter : ""),
        .encoding = spec_string(csv, "encoding"),
        .header_line = json_is_true(header) ? 1 : json_integer_value(header),
        .headless = json_is_false(header) || json_is_array(header),
        .names = json_is_array(header) ? header : NULL,
    };
}

void feed_begin(struct splitter *s, const json_t *options)
{
    feed_resume(s, options, feed_format(spec_string(options, "format")), (struct split_mark){0});
}

enum format feed_format(const char *name)
{
    return strcmp(name, "json") == 0  ? FORMAT_JSON
           : strcmp(name, "csv") == 0 ? FORMAT_CSV
                                      : FORMAT_LINES;
}

/* Adds the option `origin` to the records of one input. */
struct stamp {
    const char *field; /* NULL if there is no such option */
    struct buf member; /* up to the line's number */
    struct buf record, scratch;
};

static struct stamp stamp_begin(const struct host *h, const char *origin)
{
    struct stamp s = {.field = spec_string(json_object_get(host_spec(h), "options"), "origin")};
    if (!s.field)
        return s;
    const char *folder = spec_string(host_spec(h), "folder");
    size_t size = strlen(folder);
    char *masked = log_mask(
        strncmp(origin, folder, size) == 0 && origin[size] == '/' ? origin + size + 1 : origin);
    json_t *name = text_json(slice_of(masked));
    jwalk_quote(&s.member, slice_of(s.field));
    buf_format(&s.member, ":{\"file\":");
    jwalk_quote(&s.member, slice_of(json_string_value(name)));
    buf_format(&s.member, ",\"line\":");
    json_decref(name);
    free(masked);
    return s;
}

static void stamp_free(struct stamp *s)
{
    buf_free(&s->member);
    buf_free(&s->record);
    buf_free(&s->scratch);
}

/* Writes the record as an object that is open for one more member; or gives the problem. */
static const char *open_record(struct stamp *s, struct slice text)
{
    bool is_json = jscan_valid(text);
    struct slice value = is_json ? jwalk_trim(text) : text;
    s->record.size = 0;
    if (is_json && value.data[0] == '{') {
        bool is_empty = true;
        for (struct jwalk w = jwalk_into(value); jwalk_next(&w); is_empty = false)
            if (slice_equal(jwalk_text(w.name, &s->scratch), slice_of(s->field)))
                return "it already has the field that 'origin' names; choose another name";
        buf_add(&s->record, (struct slice){value.data, value.size - 1});
        buf_add(&s->record, slice_of(is_empty ? "" : ","));
        return NULL;
    }
    if (!text_is_utf8(text))
        return "it is not UTF-8, so it cannot be put in an object with 'origin'";
    if (strcmp(s->field, "record") == 0)
        return "it is no object, so it needs the field 'record'; give 'origin' another name";
    buf_add(&s->record, SLICE_LITERAL("{\"record\":"));
    if (is_json)
        buf_add(&s->record, value);
    else
        jwalk_quote(&s->record, text);
    buf_add_byte(&s->record, ',');
    return NULL;
}

static void emit(struct host *h, struct ticket *t, const struct piece *piece, const char *origin,
                 struct stamp *stamp)
{
    struct output out = {.value = piece->frame.text, .full_size = piece->frame.full_size};
    const char *problem = piece->problem;
    if (stamp->field && !problem && out.full_size == out.value.size &&
        !(problem = open_record(stamp, out.value))) {
        buf_add(&stamp->record, buf_slice(&stamp->member));
        buf_format(&stamp->record, "%lld}}", (long long)piece->line);
        out = (struct output){.value = buf_slice(&stamp->record)};
    }
    char *reason =
        problem ? mem_format("%s, line %lld: %s", origin, (long long)piece->line, problem) : NULL;
    out.problem = reason;
    host_emit(h, t, &out);
    free(reason);
}

void feed_emit(struct host *h, struct ticket *t, const struct piece *piece, const char *origin)
{
    struct stamp stamp = stamp_begin(h, origin);
    emit(h, t, piece, origin, &stamp);
    stamp_free(&stamp);
}

void feed_report(struct host *h, struct splitter *s, const char *origin)
{
    const char *notice = splitter_take_notice(s);
    if (notice)
        log_say(LOG_WARN, host_name(h), "%s: %s", origin, notice);
}

bool feed_fatal(const struct piece *piece, const char *origin, struct error *err)
{
    return error_set(err, "%s, line %lld: %s", origin, (long long)piece->line, piece->problem);
}

bool feed_publish(struct host *h, struct splitter *s, bool at_end, const char *origin,
                  struct error *err)
{
    struct ticket *ticket = host_begin(h);
    struct stamp stamp = stamp_begin(h, origin);
    struct piece piece = {0};
    enum piece_kind kind = PIECE_NONE;
    while ((kind = splitter_next(s, at_end, &piece)) == PIECE_RECORD || kind == PIECE_BROKEN)
        emit(h, ticket, &piece, origin, &stamp);
    stamp_free(&stamp);
    host_finish(h, ticket);
    feed_report(h, s, origin);
    return kind == PIECE_NONE || feed_fatal(&piece, origin, err);
}
