#include "flow/language.h"

#include "base/encoding.h"
#include "base/file.h"
#include "base/text.h"
#include "flow/compose/connector.h"
#include "flow/pig_in/pig_in.h"

#include <stdlib.h>
#include <strings.h>

const struct language *const languages[] = {
    &xlm_language, &postgres_language, &sqlite_language,
    &pig_language, &kettle_language,   &topology_language,
    NULL,
};

const struct language *language_named(const char *name)
{
    const struct language *const *l = languages;
    while (*l && strcmp((*l)->name, name) != 0)
        l++;
    return *l;
}

static const struct language *language_shown(const char *path, struct slice text)
{
    const char *extension = strrchr(path, '.');
    if (extension && strcasecmp(extension, ".yml") == 0)
        return &topology_language;
    const struct language *const *l = languages;
    while (*l && (!extension || strcasecmp((*l)->extension, extension) != 0))
        l++;
    bool is_sqlite = slice_starts_with(text, SLICE_LITERAL("-- dialect: sqlite"));
    return *l == &postgres_language && is_sqlite ? &sqlite_language : *l;
}

/* The encoding that an XML declaration names, or else the usual one of old files. */
static char *legacy_encoding(struct slice bytes)
{
    struct slice head = {bytes.data, MIN(bytes.size, 100)}, key = SLICE_LITERAL("encoding=");
    const char *name =
        slice_starts_with(head, SLICE_LITERAL("<?xml")) ? slice_find(head, key) : NULL;
    if (!name || name + key.size >= head.data + head.size)
        return mem_string("windows-1252");
    char *copy = slice_string(slice_between(name + key.size + 1, head.data + head.size));
    copy[strcspn(copy, "\"'")] = '\0';
    return copy;
}

void language_decode(struct slice bytes, struct buf *text)
{
    bool is_little = slice_starts_with(bytes, SLICE_LITERAL("\xff\xfe"));
    if (is_little || slice_starts_with(bytes, SLICE_LITERAL("\xfe\xff"))) {
        struct utf16 u = {.encoding = is_little ? ENCODING_UTF16LE : ENCODING_UTF16BE};
        buf_add(text, slice_from(bytes, 2));
        utf16_decode(&u, text, 0);
        utf16_finish(&u, text);
        return;
    }
    bool is_marked = slice_starts_with(bytes, SLICE_LITERAL("\xef\xbb\xbf"));
    struct recoder r = {0};
    char *encoding = is_marked || text_is_utf8(bytes) ? NULL : legacy_encoding(bytes);
    if (!encoding || !encoding_is_known(encoding) || !recoder_convert(&r, encoding, bytes, text)) {
        text->size = 0;
        buf_add(text, slice_from(bytes, is_marked ? 3 : 0));
    }
    recoder_free(&r);
    free(encoding);
}

/* All lines end with LF afterwards, so that text which spans them is the same from any editor. */
static void unify_line_ends(struct buf *text)
{
    bool has_feeds = slice_find(buf_slice(text), SLICE_LITERAL("\n")) != NULL;
    size_t kept = 0;
    for (size_t i = 0; i < text->size; i++) {
        bool is_return = text->data[i] == '\r';
        if (is_return && !has_feeds)
            text->data[kept++] = '\n';
        else if (!is_return || i + 1 == text->size || text->data[i + 1] != '\n')
            text->data[kept++] = text->data[i];
    }
    text->size = kept;
}

const struct part *flow_take_part(struct flow *f, const char *path, const struct language *language,
                                  struct slice bytes)
{
    struct buf text = {0};
    language_decode(bytes, &text);
    unify_line_ends(&text);
    const struct part *part = flow_add_part(
        f, path, language ? language : language_shown(path, buf_slice(&text)), buf_slice(&text));
    buf_free(&text);

    size_t good = 0;
    for (size_t length = 1; length > 0 && part->text.data[good]; good += length)
        length = text_utf8_length(slice_from(part->text, good));
    if (!part->language)
        refuse(
            f->binder, 0,
            "the name of %s does not say its language; end it in .sql, .pig, .ktr, .yaml or .xlm, "
            "or give --from",
            path);
    else if (good < part->text.size)
        refuse(f->binder, part->base + good, "this is %s; save the file as text in UTF-8",
               part->text.data[good] ? "not in the file's encoding" : "a NUL byte");
    return flow_failed(f) ? NULL : part;
}

const struct part *flow_load_part(struct flow *f, const char *path, const struct language *language)
{
    struct buf bytes = {0};
    struct error err;
    const struct part *part = NULL;
    if (file_load(path, LONGEST_PART, &bytes, &err))
        part = flow_take_part(f, path, language, buf_slice(&bytes));
    else
        refuse(f->binder, 0, "%s", err.text);
    buf_free(&bytes);
    return part;
}

bool flow_read_part(struct flow *f, const struct part *part)
{
    if (!part || flow_failed(f))
        return false;
    f->reading = part;
    binder_mark(f->binder, part->base);
    part->language->read(f, part);
    f->reading = NULL;
    return flow_verify(f);
}

static bool refuse_box(struct flow *f, const struct flow_step *box, const char *purpose)
{
    if (box)
        refuse(f->binder, box->at, "%s cannot %s: %s", box->what, purpose, box->why);
    return !flow_failed(f);
}

bool flow_refuse_black_boxes(struct flow *f, const char *purpose)
{
    return refuse_box(f, flow_black_box(f, NULL), purpose);
}

static bool is_kept(const struct flow *f, const struct part *part)
{
    return part && flow_black_box(f, part);
}

const struct part *flow_sole_part(const struct flow *f)
{
    const struct part *part = NULL;
    for (size_t i = 0; i < f->step_count; i++) {
        const struct flow_step *s = f->steps[i];
        const char *engine = trait(&s->traits, "engine");
        const char *path = trait(&s->traits, "stage file");
        if (path && s->dataset && s->dataset->path && strcmp(path, s->dataset->path) != 0)
            return NULL;
        if ((part && s->part && s->part != part) || (engine && strcmp(engine, "etlctl") != 0) ||
            (s->dataset && s->dataset->kind == DATASET_TABLE && s->dataset->path))
            return NULL;
        part = s->part ? s->part : part;
    }
    /* The optimizer leaves no step of a topology that has no sink. */
    if (f->step_count == 0 && f->part_count > 0)
        part = f->parts[f->part_count - 1];
    return part && part->language && part->language->amend ? part : NULL;
}

void flow_forget_remarks(struct flow *f, const struct part *part)
{
    struct remark *remarks = f->remarks;
    size_t count = f->remark_count;
    f->remarks = NULL;
    f->remark_count = 0;
    for (size_t i = 0; i < count; i++)
        if (flow_part_at(f, remarks[i].at) != part)
            *APPEND(f->binder, f->remarks, f->remark_count) = remarks[i];
}

void flow_amend(struct flow *f)
{
    for (size_t i = 0; i < f->part_count && !flow_failed(f); i++) {
        struct part *part = f->parts[i];
        part->is_amended = part->language && part->language->amend;
        if (part->is_amended && is_kept(f, part))
            part->language->amend(f, part, NULL);
    }
}

void flow_add_kept_text(struct flow *f, const struct part *part, struct buf *out)
{
    if (part->is_amended)
        part->language->amend(f, part, out);
    else
        buf_add(out, part->text);
}

/* A connected read goes on reading what is written, whatever that has become. */
static void settle_connected(struct flow *f, const struct flow_step *write,
                             const struct dataset *before)
{
    for (size_t i = f->step_count; f->steps[--i] != write;) {
        struct flow_step *s = f->steps[i];
        if (s->kind == FLOW_READ && trait_is(&s->traits, TRAIT_CONNECTOR_FROM, write->name) &&
            dataset_same(s->dataset, before) && s->dataset->field_count == before->field_count)
            s->dataset = dataset_copy(f, write->dataset);
    }
}

void flow_settle(struct flow *f, const struct language *to)
{
    bool has_boxes = flow_black_box(f, NULL) != NULL;
    for (size_t i = 0; to->settle && i < f->step_count && !flow_failed(f); i++) {
        struct flow_step *s = f->steps[i];
        if (!s->dataset || (has_boxes && is_kept(f, s->part)))
            continue;
        struct dataset before = *s->dataset;
        to->settle(f, s);
        if (s->kind == FLOW_WRITE && before.kind == DATASET_FILE && !has_boxes)
            settle_connected(f, s, &before);
    }
}

static void keep_part(struct flow *f, const struct part *part, const struct language *to,
                      bool is_alone, struct buf *out)
{
    const struct flow_step *box = flow_black_box(f, part);
    if (part->language != to) {
        refuse_box(f, box, binder_format(f->binder, "be translated to %s", to->title));
    } else if (!is_alone && !to->joins) {
        refuse_box(f, box, "be merged with other files");
    } else {
        flow_remark(f, box->at, "%s is a black box, so %s is kept as it is", box->what, part->path);
        flow_add_kept_text(f, part, out);
    }
}

/* Writes some steps as if they were the whole flow. */
static void write_steps(struct flow *f, struct flow_step *const *steps, size_t count,
                        const struct language *to, enum nesting nesting, struct buf *out)
{
    f->steps = NULL;
    f->step_count = 0;
    for (size_t i = 0; i < count; i++)
        *APPEND(f->binder, f->steps, f->step_count) = steps[i];
    if (flow_verify(f))
        to->write(f, nesting, out);
}

bool flow_convert(struct flow *f, const struct language *to, enum nesting nesting, struct buf *out)
{
    const struct part *sole = flow_failed(f) ? NULL : flow_sole_part(f);
    if (sole && sole->language == to) {
        flow_forget_remarks(f, sole);
        flow_add_kept_text(f, sole, out);
        return !flow_failed(f);
    }
    flow_settle(f, to);
    if (flow_failed(f))
        return false;
    if (to != &xlm_language && to != &pig_language)
        pig_remark_on_hints(f);
    if (to == &xlm_language || !flow_black_box(f, NULL)) {
        to->write(f, nesting, out);
        return !flow_failed(f);
    }
    struct flow_step **steps = f->steps;
    size_t count = f->step_count;
    for (size_t first = 0, end = 0; first < count && !flow_failed(f); first = end) {
        const struct part *part = steps[first]->part;
        bool keeps = is_kept(f, part);
        while (end < count && (keeps ? steps[end]->part == part : !is_kept(f, steps[end]->part)))
            end++;
        if (first > 0)
            buf_add_byte(out, '\n');
        if (keeps)
            keep_part(f, part, to, end - first == count, out);
        else
            write_steps(f, steps + first, end - first, to, nesting, out);
        f->steps = steps;
        f->step_count = count;
    }
    return !flow_failed(f);
}
