/* Rows that come from no file. Pig makes rows only of other rows, so they begin with any line. */
#include "flow/pig_out/writer.h"

#include <inttypes.h>

/* Every line of it is a header or a row. */
static const char *file_with_a_line(const struct flow *f)
{
    for (size_t i = 0; i < f->step_count; i++) {
        const struct dataset *d = f->steps[i]->dataset;
        if (f->steps[i]->kind == FLOW_READ && d->kind == DATASET_FILE &&
            trait(&d->traits, "header"))
            return d->path;
    }
    return NULL;
}

/* Each is loaded anew: Pig loops for ever on a shared relation of which a COGROUP needs no field.
 */
struct pig_rows pig_one_row(struct pig_writer *w)
{
    const char *path = file_with_a_line(w->flow);
    w->has_any_file |= !path;
    if (!path)
        flow_remark(w->flow, w->step->at,
                    "Pig makes a row only from another, so the script loads one line of "
                    "ANY_FILE and ignores it; -param may name any file that is not empty");
    const char *lines = pig_alias(w, NULL, "any", "lines");
    struct pig_rows rows = {.alias = pig_alias(w, NULL, "one", "row"), .stem = w->step->name};
    *APPEND(w->binder, rows.fields, rows.field_count) = "any_line";
    pig_say(w, "one row",
            TEXTS(rows.alias, lines, path ? pig_string(w, slice_of(path)) : "'$ANY_FILE'"));
    return pig_with_columns(w, rows, NULL, 0);
}

/* A relation of so many rows, from one of a single row. */
static const char *so_many(struct pig_writer *w, const char *alias, int64_t count, const char *stem)
{
    if (count == 1)
        return alias;
    for (int64_t left = count - 1; left > 0; left /= 10) {
        const char *more = pig_alias(w, NULL, stem, "tenfold");
        pig_say(w, "foreach",
                TEXTS(more, alias, "FLATTEN(TOBAG(0, 1, 2, 3, 4, 5, 6, 7, 8, 9)) AS digit"));
        alias = more;
    }
    const char *enough = pig_alias(w, NULL, stem, "times");
    pig_say(w, "limit", TEXTS(enough, alias, binder_format(w->binder, "%" PRId64 "L", count)));
    return enough;
}

/* Adds what is known of the row's values to `rows`. */
static const char *tuple(struct pig_writer *w, const struct dataset *d, size_t row,
                         struct pig_rows *rows)
{
    struct pig_term *terms = binder_new(w->binder, d->field_count, sizeof *terms);
    for (size_t i = 0; i < d->field_count; i++) {
        terms[i] =
            pig_constant(w, d->values[row * d->field_count + i], d->fields[i].type, w->step->at);
        rows->terms[i].never_null &= terms[i].never_null;
        rows->terms[i].scale = pig_wider_scale(rows->terms[i].scale, terms[i].scale);
    }
    return pig_expand(w, "TOTUPLE($*)", terms, d->field_count).text;
}

static void flatten(struct pig_writer *w, const struct dataset *d, struct pig_rows *rows,
                    const char *alias)
{
    const char **tuples = binder_new(w->binder, d->row_count, sizeof *tuples);
    const char **schema = binder_new(w->binder, d->field_count, sizeof *schema);
    for (size_t row = 0; row < d->row_count; row++)
        tuples[row] = tuple(w, d, row, rows);
    struct map taken = {0};
    rows->fields = binder_new(w->binder, d->field_count, sizeof *rows->fields);
    rows->field_count = d->field_count;
    for (size_t i = 0; i < d->field_count; i++) {
        rows->fields[i] = pig_claim(w, &taken, d->fields[i].name);
        schema[i] = binder_format(w->binder, "%s:%s", rows->fields[i],
                                  pig_type(w, d->fields[i].type, w->step->at));
    }
    map_free(&taken);
    pig_say(w, "rows",
            TEXTS(alias, rows->alias, pig_list(w, tuples, d->row_count, ","),
                  pig_list(w, schema, d->field_count, ",")));
    rows->alias = alias;
    for (size_t i = 0; i < d->field_count; i++)
        pig_refer(rows, i, &rows->terms[i]);
}

struct pig_rows pig_listed(struct pig_writer *w, const struct dataset *d, const char *alias)
{
    struct pig_rows rows = pig_with_columns(w, pig_one_row(w), NULL, d->field_count);
    int64_t count = 0;
    if (__builtin_mul_overflow(d->repeats, (int64_t)d->row_count, &count))
        refuse(w->binder, w->step->at, "these are too many rows for Pig; ask for fewer");
    bool has_bag = count > 0 && d->row_count > 1 && d->field_count > 0;
    rows.stem = alias;
    rows.alias = so_many(w, rows.alias, has_bag ? d->repeats : MAX(count, 0), alias);
    for (size_t i = 0; i < d->field_count; i++) {
        pig_type(w, d->fields[i].type, w->step->at);
        rows.terms[i] =
            pig_constant(w, count > 0 ? d->values[i] : VALUE_NULL, d->fields[i].type, w->step->at);
        rows.terms[i].name = d->fields[i].name;
    }
    if (has_bag)
        flatten(w, d, &rows, alias);
    else
        pig_generate(w, &rows, alias);
    return rows;
}
