/* The `file` and `postgres` sources. */
#include "flow/topology_in/reader.h"

#include "flow/files/csv.h"
#include "flow/run/packing.h"
#include "flow/sql_in/sql_in.h"
#include "operators/postgres/source_sql.h"

#include <strings.h>
#include <sys/stat.h>

static bool ends_in(const char *path, const char *extension)
{
    size_t size = strlen(path), length = strlen(extension);
    size -= size > 3 && strcasecmp(path + size - 3, ".gz") == 0 ? 3 : 0;
    return size >= length && strncasecmp(path + size - length, extension, length) == 0;
}

static bool is_table(struct blueprint *p, const struct station *s, const char *path)
{
    const char *format = json_string_value(station_option(p, s, s->options, "format"));
    return format ? strcmp(format, "csv") == 0 : ends_in(path, ".csv") || ends_in(path, ".tsv");
}

/* From what an earlier part writes there. */
static bool take_written_fields(struct flow *f, struct dataset *d)
{
    for (size_t i = f->step_count; i-- > 0;) {
        const struct dataset *written = f->steps[i]->dataset;
        if (f->steps[i]->kind != FLOW_WRITE || !dataset_same(written, d) || !written->style ||
            strcmp(written->style, d->style) != 0 || trait_is(&written->traits, "header", "no"))
            continue;
        const char *delimiter = trait(&written->traits, "delimiter");
        trait_set(f, &d->traits, "delimiter", delimiter);
        for (size_t k = 0; k < written->field_count; k++)
            dataset_add_field(f, d, written->fields[k].name, written->fields[k].type);
        return true;
    }
    return false;
}

static bool sample_file(struct blueprint *p, const struct station *s, struct dataset *d,
                        const char *delimiter, struct error *err)
{
    struct stat facts;
    if (stat(d->path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return error_set(err, "there is no file %s; put a sample there", d->path);
    FILE *in = packing_open(d->path, err);
    bool has_gaps = false;
    if (in && strcmp(d->style, jsonl_style.name) == 0) {
        bool ok = jsonl_infer_fields(p->flow, d, in, &has_gaps, err);
        if (ok && has_gaps)
            flow_remark(p->flow, s->at, "a field that a record of %s lacks becomes a null",
                        d->path);
        return packing_close(in, ok, d->path, err);
    }
    if (!in)
        return false;
    csv_guess_layout(p->flow, d, in);
    packing_close(in, true, d->path, err);
    if (delimiter)
        trait_set(p->flow, &d->traits, "delimiter", delimiter);
    in = packing_open(d->path, err);
    return in && packing_close(in, csv_infer_fields(p->flow, d, in, err), d->path, err);
}

/* The trait shows later whether --input has given another file. */
static struct plan *scan_file(struct flow *f, const char *name, struct dataset *d, size_t at)
{
    struct flow_step *read = flow_read(f, name, d, at);
    trait_set(f, &read->traits, "stage file", d->path);
    return flow_scan(f, read, at);
}

/* Each cell of a table is text, and none is null. */
static struct plan *read_cells(struct blueprint *p, const struct station *s, struct dataset *d)
{
    for (size_t i = 0; i < d->field_count; i++)
        d->fields[i].type = declared_plain(TYPE_TEXT);
    const char *name = binder_format(p->b, "%s_file", s->name);
    struct plan *scan = scan_file(p->flow, name, d, s->at);
    struct plan *rows = plan_new(p->b, PLAN_PROJECT, scan, s->at);
    for (size_t i = 0; i < d->field_count; i++) {
        struct expr *cell = expr_column(p->b, scan->columns[i], s->at);
        plan_bind(p->b, rows, d->fields[i].name,
                  expr_form(p->b, EXPR_COALESCE, EXPRS(cell, expr_text(p->b, "", s->at)), s->at));
    }
    return rows;
}

struct plan *source_read_file(struct blueprint *p, const struct station *s)
{
    const char *path = station_path(p, s);
    if (!path)
        return NULL;
    const json_t *csv = station_option(p, s, s->options, "csv");
    const json_t *header = station_option(p, s, csv, "header");
    const char *delimiter = json_string_value(station_option(p, s, csv, "delimiter"));
    struct dataset *d = dataset_new(p->flow, DATASET_FILE, s->name);
    bool has_cells = is_table(p, s, path);
    struct error err;
    d->path = path;
    d->style = has_cells ? csv_style.name : jsonl_style.name;
    if (strpbrk(node_get(s->node, "file")->text.data, "*?[{\\"))
        refuse(p->b, s->at, "its 'file' is a pattern; name one file");
    else if (json_object_get(s->options, "origin") || json_object_get(csv, "encoding") ||
             (header && !json_is_true(header) && json_integer_value(header) != 1))
        refuse(p->b, s->at,
               "a flow has no 'origin' or 'encoding', and no 'header' but the first line");
    else if (!take_written_fields(p->flow, d) && !sample_file(p, s, d, delimiter, &err))
        refuse(p->b, s->at, "its fields are not known: %s", err.text);
    if (flow_failed(p->flow))
        return NULL;
    return has_cells ? read_cells(p, s, d) : scan_file(p->flow, s->name, d, s->at);
}

static void add_literal(struct buf *sql, const char *text)
{
    buf_add(sql, slice_of(text ? "'" : "NULL"));
    for (const char *c = text; c && *c; c++)
        buf_format(sql, *c == '\'' ? "'%c" : "%c", *c);
    buf_add(sql, slice_of(text ? "'" : ""));
}

const char *source_first_query(struct blueprint *p, const struct station *s)
{
    const json_t *own = json_object_get(s->options, "postgres");
    const char *query = json_string_value(station_option(p, s, own, "query"));
    const char *start = json_string_value(station_option(p, s, s->options, "cursor_start"));
    if (!query || flow_failed(p->flow))
        return NULL;
    struct buf first = {0}, sql = {0};
    const char *rest = !start && sql_first_run(&first, query) ? buf_string(&first) : query;
    for (struct slice t = sql_token_after((struct slice){rest, 0}); t.size > 0;
         t = sql_token_after(t)) {
        if (!sql_token_is(t, "$1 "))
            continue;
        buf_add(&sql, slice_between(rest, t.data));
        add_literal(&sql, start);
        rest = t.data + t.size;
    }
    query = binder_format(p->b, "%s%s", buf_string(&sql), rest);
    buf_free(&sql);
    buf_free(&first);
    return query;
}

static void remark_on_values(struct blueprint *p, const struct station *s, size_t first_step)
{
    for (size_t i = first_step; i < p->flow->step_count; i++) {
        const struct dataset *d = p->flow->steps[i]->dataset;
        for (size_t k = 0; d && k < d->field_count; k++) {
            const struct dataset_field *field = &d->fields[k];
            const char *other = trait(&field->traits, "database type");
            if ((other && strcmp(other, "uuid") != 0) || field->type.is_padded ||
                field->type.type == TYPE_INTERVAL)
                flow_remark(p->flow, s->at,
                            "the column %s of %s is of type %s, whose values a record may spell "
                            "otherwise than the flow does",
                            field->name, d->name, other ? other : declared_name(p->b, field->type));
        }
    }
}

struct plan *source_read_postgres(struct blueprint *p, const struct station *s)
{
    size_t first_step = p->flow->step_count;
    const char *cursor = json_string_value(station_option(p, s, s->options, "cursor"));
    const char *query = source_first_query(p, s);
    struct plan *rows = query ? sql_read_query(p->flow, query, s->at) : NULL;
    if (!rows || flow_failed(p->flow))
        return NULL;
    remark_on_values(p, s, first_step);
    return cursor ? records_having(p, s, rows, cursor) : rows;
}
