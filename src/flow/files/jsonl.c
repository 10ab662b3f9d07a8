/* The style "jsonl": a JSON object on each line. */
#include "base/jscan.h"
#include "base/jwalk.h"
#include "flow/files/csv.h"

#include <stdlib.h>

enum {
    SAMPLE_LINES = 10000,
    MOST_FIELDS = 1600,
};

typedef bool object_taker(void *context, struct slice object, struct error *err);

/* False at the end of the file. It stops short in a line that is too long. */
static bool next_line(FILE *in, struct buf *line)
{
    int c = 0;
    line->size = 0;
    while (line->size <= LONGEST_FILE_ROW && (c = getc_unlocked(in)) != EOF && c != '\n')
        buf_add_byte(line, (char)c);
    return c != EOF || line->size > 0;
}

static bool read_objects(FILE *in, const char *path, size_t most, object_taker *take, void *context,
                         struct error *err)
{
    struct buf line = {0};
    bool ok = true;
    for (size_t number = 1; ok && number <= most && next_line(in, &line); number++) {
        struct slice text = buf_slice(&line);
        if (number == 1 && slice_starts_with(text, SLICE_LITERAL("\xef\xbb\xbf")))
            text = slice_from(text, 3);
        if (csv_trimmed(text).size == 0)
            continue;
        if (line.size > LONGEST_FILE_ROW)
            ok = error_set(err, "the line is longer than 16 MiB");
        else if (!jscan_valid(text) || jwalk_trim(text).data[0] != '{')
            ok = error_set(err, "the line is no JSON object");
        else
            ok = take(context, jwalk_trim(text), err);
        if (!ok)
            error_wrap(err, "%s:%zu", path, number);
    }
    buf_free(&line);
    return ok && (!ferror(in) || error_system(err, "cannot read %s", path));
}

/* `field_count` if there is none. The search begins where the field is likely to be. */
static size_t find_field(const struct dataset *d, struct slice name, size_t likely)
{
    for (size_t i = 0; i < d->field_count; i++)
        if (slice_equal(name, slice_of(d->fields[(likely + i) % d->field_count].name)))
            return (likely + i) % d->field_count;
    return d->field_count;
}

struct object_reader {
    const struct dataset *dataset;
    struct value *row;
    struct arena scratch;
    struct buf name;
    row_taker *take;
    void *context;
};

static bool read_value(struct slice json, struct declared_type type, struct arena *a,
                       struct value *v, struct error *err)
{
    if (type.type == TYPE_JSON && !jwalk_is_null(json)) {
        *v = value_over(TYPE_JSON, json);
        return true;
    }
    if (!value_from_json(json, a, v, err))
        return false;
    /* By way of text, so that nothing is rounded. */
    if (v->type != TYPE_ANY && v->type != TYPE_TEXT && v->type != type.type)
        *v = value_over(TYPE_TEXT, json);
    return field_fit(v, type, a, err);
}

static bool take_object(void *context, struct slice object, struct error *err)
{
    struct object_reader *r = context;
    const struct dataset *d = r->dataset;
    bool is_closed = trait(&d->traits, "sampled") != NULL;
    arena_clear(&r->scratch);
    memset(r->row, 0, d->field_count * sizeof *r->row);
    size_t i = 0;
    for (struct jwalk w = jwalk_into(object); jwalk_next(&w); i++) {
        i = find_field(d, jwalk_text(w.name, &r->name), i);
        if (i == d->field_count && is_closed)
            return error_set(err, "the field %.*s is in none of the first lines; add it to one",
                             (int)MIN(w.name.size, 100), w.name.data);
        if (i < d->field_count &&
            !read_value(w.value, d->fields[i].type, &r->scratch, &r->row[i], err))
            return error_wrap(err, "field %s", d->fields[i].name);
    }
    return r->take(r->context, r->row, err);
}

static bool read_jsonl(const struct dataset *d, FILE *in, const char *path, row_taker *take,
                       void *context, struct error *err)
{
    struct object_reader r = {.dataset = d,
                              .row = mem_zeroed(d->field_count + 1, sizeof *r.row),
                              .take = take,
                              .context = context};
    bool ok = read_objects(in, path, SIZE_MAX, take_object, &r, err);
    arena_free(&r.scratch);
    buf_free(&r.name);
    free(r.row);
    return ok;
}

static bool write_jsonl(const struct dataset *d, const struct value *row, struct arena *scratch,
                        struct buf *out, struct error *err)
{
    (void)scratch, (void)err;
    buf_add_byte(out, '{');
    for (size_t i = 0; i < d->field_count; i++) {
        if (i > 0)
            buf_add_byte(out, ',');
        jwalk_quote(out, slice_of(d->fields[i].name));
        buf_add_byte(out, ':');
        value_add_json(out, row[i]);
    }
    buf_add(out, SLICE_LITERAL("}\n"));
    return true;
}

const struct file_style jsonl_style = {.name = "jsonl", .read = read_jsonl, .write = write_jsonl};

void jsonl_settle(struct flow *f, struct flow_step *s, const char *engine)
{
    struct dataset *d = s->dataset;
    if (!d->path || !d->style || strcmp(d->style, jsonl_style.name) != 0)
        return;
    flow_remark(f, s->at, "%s has no JSON lines, so %s becomes %s.csv, with a header%s", engine,
                d->path, d->path, s->kind == FLOW_READ ? "; make that first" : "");
    d->path = binder_format(f->binder, "%s.csv", d->path);
    d->style = csv_style.name;
    d->traits = (struct traits){0};
}

struct sample {
    struct flow *flow;
    struct dataset *dataset;
    size_t objects, members;
    struct arena scratch;
    struct buf name;
};

static enum type widen(enum type known, enum type found)
{
    if (known == TYPE_ANY || found == TYPE_ANY || known == found)
        return known == TYPE_ANY ? found : known;
    bool are_numbers = MIN(known, found) == TYPE_INTEGER && MAX(known, found) == TYPE_NUMERIC;
    return are_numbers ? TYPE_NUMERIC : TYPE_JSON;
}

static bool note_object(void *context, struct slice object, struct error *err)
{
    struct sample *s = context;
    struct dataset *d = s->dataset;
    arena_clear(&s->scratch);
    s->objects++;
    size_t i = 0;
    for (struct jwalk w = jwalk_into(object); jwalk_next(&w); i++, s->members++) {
        struct slice name = jwalk_text(w.name, &s->name);
        struct value v;
        i = find_field(d, name, i);
        if (i == MOST_FIELDS)
            return error_set(err, "there are more than %d fields", MOST_FIELDS);
        if (i == d->field_count)
            dataset_add_field(s->flow, d, arena_copy(&s->scratch, name), declared_plain(TYPE_ANY));
        if (!value_from_json(w.value, &s->scratch, &v, err))
            return false;
        d->fields[i].type = declared_plain(widen(d->fields[i].type.type, (enum type)v.type));
    }
    return true;
}

bool jsonl_infer_fields(struct flow *f, struct dataset *d, FILE *in, bool *has_gaps,
                        struct error *err)
{
    struct sample s = {.flow = f, .dataset = d};
    bool ok = read_objects(in, d->path, SAMPLE_LINES, note_object, &s, err);
    arena_free(&s.scratch);
    buf_free(&s.name);
    for (size_t i = 0; i < d->field_count; i++)
        if (d->fields[i].type.type == TYPE_ANY)
            d->fields[i].type = declared_plain(TYPE_TEXT);
    trait_set(f, &d->traits, "sampled", "yes");
    *has_gaps = s.members < s.objects * d->field_count;
    return ok && (d->field_count > 0 || error_set(err, "%s has no fields", d->path));
}
