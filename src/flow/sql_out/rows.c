/* The rows that a flow itself lists. */
#include "flow/sql_out/writer.h"

#include <inttypes.h>

enum {
    MOST_SPELLED_OUT = 20 /* rows, where repeats make them */
};

/* One row needs no VALUES. */
static void define_constants(struct sql_writer *w, struct block *b, const struct flow_step *s,
                             const struct value *row)
{
    for (size_t i = 0; i < s->column_count; i++) {
        struct expr *x = expr_constant(w->binder, row ? row[i] : VALUE_NULL, s->at);
        struct declared_type type = s->columns[i]->declared;
        type.precision = type.is_padded ? type.precision : -1;
        sqlw_define(w, s->columns[i], expr_cast(w->binder, x, type, s->at));
    }
    b->computes = true;
}

/* Unless a table gives the columns their types, the first row does. If `is_numbered`, a last column
 * has a row's place. */
static const char *write_values(struct sql_writer *w, const struct flow_step *s, size_t count,
                                bool is_numbered, bool is_inserted)
{
    const struct dataset *d = s->dataset;
    const char **rows = sqlw_texts(w, count), **items = sqlw_texts(w, d->field_count + 1);
    for (size_t row = 0; row < count; row++) {
        const struct value *values = d->values + row % d->row_count * d->field_count;
        for (size_t i = 0; i < d->field_count; i++)
            items[i] =
                sqlw_constant(w, values[i], d->fields[i].type,
                              is_inserted || (row > 0 && !d->fields[i].type.is_padded), s->at)
                    .text;
        items[d->field_count] = is_numbered ? sqlw_format(w, "%zu", row + 1) : NULL;
        rows[row] = sqlw_format(w, "(%s)", sqlw_commas(w, items, d->field_count + is_numbered));
    }
    return sqlw_list(w, "VALUES", rows, count);
}

static int scale_of_field(const struct dataset *d, size_t field)
{
    int scale = 0;
    for (size_t row = 0; row < d->row_count; row++)
        scale = MAX(scale, d->values[row * d->field_count + field].scale);
    struct declared_type type = d->fields[field].type;
    return type.type == TYPE_NUMERIC ? scale : sqlw_declared_scale(type);
}

static struct source *add_values(struct sql_writer *w, struct block *b, const struct flow_step *s,
                                 size_t count, bool is_numbered)
{
    const char *text = write_values(w, s, count, is_numbered, false);
    struct source *values =
        sqlw_add_source(w, b, sqlw_enclose(w, text), s->name, s->column_count + is_numbered);
    values->values = write_values(w, s, count, is_numbered, true);
    for (size_t i = 0; i < values->column_count; i++)
        values->columns[i].name = sqlw_format(w, "column%zu", i + 1);
    for (size_t i = 0; i < s->column_count; i++) {
        values->columns[i].scale = scale_of_field(s->dataset, i);
        sqlw_mean(w, s->columns[i], &values->columns[i]);
    }
    b->is_sealed = true;
    return values;
}

static struct source *add_series(struct sql_writer *w, struct block *b, int64_t count)
{
    struct fragment last = sqlw_atom(sqlw_format(w, "%" PRId64, count));
    struct source *series =
        sqlw_add_source(w, b, sqlw_operator(w, "series", &last, 1).text, "n", 1);
    series->columns[0].name = "n";
    return series;
}

static struct sort_key key_of(struct sql_writer *w, struct meaning *m)
{
    struct column *column = column_new(w->binder, "place", TYPE_INTEGER);
    sqlw_mean(w, column, m);
    return (struct sort_key){.expr = expr_column(w->binder, column, 0),
                             .nulls_first = w->dialect != SQL_POSTGRES};
}

/* The limit cuts nothing, but has the order written. */
static void add_product(struct sql_writer *w, struct block *b, const struct flow_step *s,
                        int64_t total)
{
    struct sort_key *order = binder_new(w->binder, 2, sizeof *order);
    order[0] = key_of(w, add_series(w, b, s->dataset->repeats)->columns);
    order[1] =
        key_of(w, add_values(w, b, s, s->dataset->row_count, true)->columns + s->column_count);
    b->order = order;
    b->order_count = 2;
    b->limit = total;
}

struct block *sqlw_rows(struct sql_writer *w, const struct flow_step *s)
{
    const struct dataset *d = s->dataset;
    struct block *b = sqlw_block(w);
    int64_t total = 0;
    if (__builtin_mul_overflow(d->row_count, MAX(d->repeats, 0), &total))
        refuse(w->binder, s->at, "%s has too many rows", s->name);
    if (total <= 0) {
        define_constants(w, b, s, NULL);
        sqlw_require(w, &b->where, expr_constant(w->binder, value_of(TYPE_BOOLEAN, false), s->at));
    } else if (d->row_count == 1 || d->field_count == 0) {
        define_constants(w, b, s, d->values);
        if (total > 1)
            add_series(w, b, total);
    } else if (d->repeats == 1 || total <= MOST_SPELLED_OUT) {
        add_values(w, b, s, (size_t)total, false);
    } else {
        add_product(w, b, s, total);
    }
    return b;
}
