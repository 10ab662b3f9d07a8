/* Reads as sources that give each row once, however often they run. */
#include "flow/topology_out/writer.h"

#include "base/text.h"
#include "flow/files/csv.h"
#include "flow/run/packing.h"
#include "flow/sql_out/sql_out.h"

#include <strings.h>
#include <sys/stat.h>

/* Ends a source, and gives its rows without those that it repeats. */
static struct pending keep_new(struct topology_writer *w, const struct flow_step *s,
                               const char *source, const char *filter)
{
    struct name_list from = {0}, fresh = {0};
    topw_list(w, &from, source);
    topw_list(w, &fresh, topw_claim(w, binder_format(w->binder, "new_%s", s->name)));
    topw_line(w, "every: 1m");
    topw_stage(w, SECTION_PROCESSORS, fresh.list[0], NULL);
    topw_names(w, "from", from);
    topw_line(w, filter);
    struct pending rows = topw_records(w, fresh, s->columns, s->column_count);
    rows.fields.count = 0;
    return rows;
}

/* For a source that lists all its rows each time, with an id that tells equal ones apart. */
static struct pending end_listing(struct topology_writer *w, const struct flow_step *s,
                                  const char *source)
{
    topw_line(w, "key: " ID_FIELD);
    topw_line(w, "deletes: true");
    topw_line(w, "max_deletes: 0  # no stage can take a row back: if one changes or goes, reset");
    flow_remark(w->flow, s->at,
                "%s may grow between runs; if a row of it changes or goes, the topology stops "
                "until it is reset",
                dataset_title(w->flow, s->dataset));
    return keep_new(w, s, source, "key_filter: new");
}

static struct pending from_table(struct topology_writer *w, const struct flow_step *s)
{
    const struct dataset *d = s->dataset;
    struct buf list = {0};
    for (size_t i = 0; i < d->field_count; i++) {
        const char *from = topw_identifier(w, d->fields[i].name);
        buf_format(&list, "%s%s::%s AS %s", i > 0 ? ",\n    " : "", from,
                   d->fields[i].type.is_padded ? "text"
                                               : declared_name(w->binder, d->fields[i].type),
                   topw_identifier(w, s->columns[i]->name));
    }
    const char *name = topw_claim(w, s->name);
    topw_stage(w, SECTION_SOURCES, name, NULL);
    topw_line(w, "postgres:");
    topw_option(w, "  url", w->url);
    topw_option(w, "  query",
                binder_format(w->binder,
                              "SELECT *, md5(ROW(t.*)::text) || '-' ||\n"
                              "  row_number() OVER (PARTITION BY ROW(t.*)::text) AS " ID_FIELD "\n"
                              "FROM (\n  SELECT %s\n  FROM %s) t",
                              topw_keep(w, &list), sql_table_name(w->flow, SQL_POSTGRES, d)));
    return end_listing(w, s, name);
}

static struct pending from_reader(struct topology_writer *w, struct flow_step *s)
{
    struct flow *f = w->flow;
    struct binder *b = w->binder;
    struct plan *over = plan_new(b, PLAN_OVER, flow_scan(f, s, s->at), s->at);
    struct column *number =
        plan_summarize(b, over, (struct summary){.name = "row_number", .at = s->at});
    struct sort_key key = {.expr = expr_column(b, number, s->at)};
    struct plan *plan = plan_sort(b, over, &key, 1, s->at);
    struct dataset *to = topw_lines(w, "/dev/stdout", s->columns, s->column_count);
    dataset_add_field(f, to, ROW_FIELD, number->declared);
    to->style = handover_style.name;
    trait_set(f, &to->traits, "identity", ID_FIELD);
    struct flow_step *steps[] = {s, flow_write(f, "records", plan, to, WRITE_APPEND, s->at)};
    const char *name = topw_claim(w, s->name);
    const char *command = topw_runner(w, name, steps, COUNT_OF(steps), false);
    flow_remove(f, steps[1]);
    topw_stage(w, SECTION_SOURCES, name,
               binder_format(b, "Reads %s as the flow does.", s->dataset->path));
    topw_command(w, "run", command, false);
    return end_listing(w, s, name);
}

/* Whether the file source takes a CSV file as the flow does. */
struct survey {
    struct topology_writer *writer;
    const struct dataset *dataset;
    const char **names; /* of the fields, as the header spells them */
    size_t width;
};

static bool survey_header(struct survey *v, const struct slice *cells, size_t count)
{
    size_t found = 0;
    for (size_t k = 0; k < count; k++) {
        const char *name = arena_copy(binder_arena(v->writer->binder), csv_trimmed(cells[k]));
        if (!*name || strlen(name) != cells[k].size || strpbrk(name, ".\n") ||
            strcmp(name, ID_FIELD) == 0)
            return false;
        for (size_t i = 0; i < v->dataset->field_count; i++) {
            if (strcasecmp(name, v->dataset->fields[i].name) != 0)
                continue;
            if (v->names[i])
                return false;
            v->names[i] = name;
            found++;
        }
    }
    v->width = count;
    return count > 1 && found == v->dataset->field_count;
}

static bool survey_line(void *context, const struct slice *cells, size_t count, struct error *err)
{
    struct survey *v = context;
    bool is_alike = true, is_blank = true;
    for (size_t i = 0; i < count; i++) {
        is_blank &= csv_is_blank(&cells[i], 1);
        is_alike &= !cells[i].data ||
                    (!csv_is_blank(&cells[i], 1) && !memchr(cells[i].data, '\r', cells[i].size));
    }
    is_alike = v->width == 0       ? survey_header(v, cells, count)
               : count == v->width ? is_alike && !is_blank
                                   : is_blank && count == 1;
    return is_alike || error_set(err, "the file source would read this otherwise");
}

static bool is_plain_csv(struct survey *v)
{
    const struct dataset *d = v->dataset;
    struct stat facts;
    struct error ignored;
    bool is = d->style && strcmp(d->style, csv_style.name) == 0 && !csv_form_of(d).is_trailing &&
              !trait_is(&d->traits, "header", "no") &&
              !strpbrk(topw_outside(v->writer, d->path), "*?[{\\") && stat(d->path, &facts) == 0 &&
              S_ISREG(facts.st_mode);
    for (size_t i = 0; is && i < d->field_count; i++) /* a cast would cut what is too long */
        is = d->fields[i].type.type != TYPE_TEXT || d->fields[i].type.precision < 0;
    FILE *in = is ? packing_open(d->path, &ignored) : NULL;
    is = in && csv_read_cells(in, d->path, csv_form_of(d).delimiter, survey_line, v, &ignored);
    return in && packing_close(in, is, d->path, &ignored) && v->width > 0;
}

static struct pending from_csv(struct topology_writer *w, const struct flow_step *s,
                               const char **names)
{
    const struct dataset *d = s->dataset;
    char delimiter[] = {csv_form_of(d).delimiter, '\0'};
    const char *source = topw_claim(w, binder_format(w->binder, "%s_file", s->name));
    topw_stage(w, SECTION_SOURCES, source, NULL);
    topw_text(w, "file", topw_outside(w, d->path));
    topw_line(w, "csv:");
    topw_text(w, "  delimiter", *delimiter == '\t' ? "tab" : delimiter);
    topw_line(w, "  header: true");
    topw_line(w, "origin: " ID_FIELD);
    flow_remark(w->flow, s->at,
                "%s may grow between runs; if a row of it changes, moves or goes, reset the "
                "topology, which would keep the old one",
                dataset_title(w->flow, d));
    /* A file that is saved anew is read again. */
    struct pending rows = keep_new(w, s, source, "key_filter: {ignore: " ID_FIELD ".file}");
    rows.computes = true;
    for (size_t i = 0; i < d->field_count; i++) {
        bool is_text = d->fields[i].type.type == TYPE_TEXT;
        rows.values[i] = binder_format(
            w->binder, "nullif(%s, '')%s%s", topw_identifier(w, names[i]),
            is_text ? "" : "::", is_text ? "" : declared_name(w->binder, d->fields[i].type));
    }
    return rows;
}

struct pending topw_source(struct topology_writer *w, struct flow_step *read)
{
    if (!read->dataset->path)
        return from_table(w, read);
    struct survey v = {.writer = w,
                       .dataset = read->dataset,
                       .names = binder_new(w->binder, read->column_count, sizeof(char *))};
    return !topw_mark(w, read)->is_numbered && is_plain_csv(&v) ? from_csv(w, read, v.names)
                                                                : from_reader(w, read);
}
