/* Compares two lists of rows: as multisets, and then group by group where there is an order. */
#include "flow/run/check/checker.h"

#include "base/text.h"
#include "flow/files/csv.h"
#include "sql/values/common.h"

#include <math.h>
#include <stdlib.h>

#define DOUBLE_TOLERANCE 1e-9
#define SINGLE_TOLERANCE 1e-5

enum {
    MOST_SHOWN = 3,         /* rows of each kind */
    LONGEST_SHOWN = 300,    /* bytes of a row */
    MOST_STRAGGLERS = 2000, /* that are each tried against each */
};

/* NULL comes last, and what cannot be compared goes by its type. */
static int order_values(struct value x, struct value y)
{
    if (value_is_null(x) || value_is_null(y))
        return value_is_null(x) - value_is_null(y);
    struct arena scratch = {0};
    struct error err;
    int order = 0;
    if ((x.type == TYPE_TEXT) != (y.type == TYPE_TEXT) ||
        !value_compare(x, y, &scratch, &order, &err))
        order = x.type - y.type;
    arena_free(&scratch);
    return order;
}

bool check_is_near(struct value x, struct value y, unsigned blur)
{
    if (order_values(x, y) == 0)
        return true;
    if (!blur || !is_number(x) || !is_number(y) ||
        (x.type == TYPE_INTEGER && y.type == TYPE_INTEGER))
        return false;
    struct arena scratch = {0};
    struct error err;
    bool ok = value_cast(&x, declared_plain(TYPE_FLOAT), &scratch, &err) &&
              value_cast(&y, declared_plain(TYPE_FLOAT), &scratch, &err) && isfinite(x.real) &&
              isfinite(y.real);
    arena_free(&scratch);
    double tolerance = blur & BLUR_SINGLE ? SINGLE_TOLERANCE : DOUBLE_TOLERANCE;
    /* What cancels out need not leave exactly 0. */
    double scale = x.real == 0 || y.real == 0 ? 1 : fmax(fabs(x.real), fabs(y.real));
    return ok && fabs(x.real - y.real) <= tolerance * scale;
}

struct matcher {
    struct flow *flow;
    const struct dataset *shape;
    unsigned *blurs; /* that count */
};

struct row_list {
    const struct value **rows;
    size_t count;
};

/* The columns that must be equal decide first. */
static int order_rows(const void *left, const void *right, void *context)
{
    const struct matcher *m = context;
    const struct value *x = *(const struct value *const *)left;
    const struct value *y = *(const struct value *const *)right;
    int order = 0;
    for (int is_blurred = 0; is_blurred <= 1; is_blurred++)
        for (size_t i = 0; order == 0 && i < m->shape->field_count; i++)
            if ((m->blurs[i] != 0) == is_blurred)
                order = order_values(x[i], y[i]);
    return order;
}

static bool rows_agree(const struct matcher *m, const struct value *x, const struct value *y)
{
    bool agree = true;
    for (size_t i = 0; agree && i < m->shape->field_count; i++)
        agree = check_is_near(x[i], y[i], m->blurs[i]);
    return agree;
}

/* Rows that are near each other can sort apart. */
static void cancel_stragglers(const struct matcher *m, struct row_list *x, struct row_list *y)
{
    size_t kept = 0;
    for (size_t i = 0; i < x->count; i++) {
        size_t k = 0;
        while (k < y->count && !rows_agree(m, x->rows[i], y->rows[k]))
            k++;
        if (k < y->count)
            y->rows[k] = y->rows[--y->count];
        else
            x->rows[kept++] = x->rows[i];
    }
    x->count = kept;
}

/* Leaves in each list the rows that the other lacks. */
static void cancel(struct matcher *m, struct row_list *x, struct row_list *y)
{
    qsort_r(x->rows, x->count, sizeof(struct value *), order_rows, m);
    qsort_r(y->rows, y->count, sizeof(struct value *), order_rows, m);
    size_t i = 0, k = 0, x_kept = 0, y_kept = 0;
    while (i < x->count || k < y->count) {
        if (i < x->count && k < y->count && rows_agree(m, x->rows[i], y->rows[k]))
            i++, k++;
        else if (k == y->count || (i < x->count && order_rows(&x->rows[i], &y->rows[k], m) < 0))
            x->rows[x_kept++] = x->rows[i++];
        else
            y->rows[y_kept++] = y->rows[k++];
    }
    x->count = x_kept;
    y->count = y_kept;
    if (x_kept * y_kept <= (size_t)MOST_STRAGGLERS * MOST_STRAGGLERS)
        cancel_stragglers(m, x, y);
}

static struct row_list list_rows(const struct matcher *m, const struct dataset *d, size_t from,
                                 size_t to, const bool *is_left_out)
{
    struct row_list list = {binder_new(m->flow->binder, to - from + 1, sizeof(struct value *)), 0};
    for (size_t i = from; i < to; i++)
        if (!is_left_out || !is_left_out[i])
            list.rows[list.count++] = d->values ? d->values + i * d->field_count : NULL;
    return list;
}

/* A copy in which a type that the target lacks is the wanted one again, where that loses nothing
 * that could differ. */
static struct dataset *cast_back(struct flow *f, const struct dataset *got,
                                 const struct dataset *wanted)
{
    struct dataset *d = check_no_rows(f, wanted);
    size_t count = got->row_count * got->field_count;
    d->row_count = got->row_count;
    d->values = binder_new(f->binder, count + 1, sizeof *d->values);
    for (size_t i = 0; i < count; i++) {
        struct declared_type declared = wanted->fields[i % d->field_count].type;
        struct declared_type type = declared_plain(declared.type);
        type.is_padded = declared.is_padded;
        struct value v = got->values[i], like = {.type = (uint16_t)type.type};
        struct error err;
        bool is_kin = (is_number(v) && is_number(like)) || (is_instant(v) && is_instant(like));
        d->values[i] =
            is_kin || field_fit(&v, type, binder_arena(f->binder), &err) ? v : got->values[i];
    }
    return d;
}

static void show_rows(const struct matcher *m, const char *label, struct row_list list,
                      struct buf *why)
{
    struct buf line = {0};
    for (size_t i = 0; i < MIN(list.count, MOST_SHOWN); i++) {
        line.size = 0;
        for (size_t k = 0; k < m->shape->field_count; k++) {
            struct value v = list.rows[i][k];
            buf_format(&line, "%s%s", k > 0 ? ", " : "", v.type == TYPE_TEXT ? "'" : "");
            value_add_text(&line,
                           value_is_null(v) ? value_over(TYPE_TEXT, SLICE_LITERAL("NULL")) : v);
            buf_add(&line, slice_of(v.type == TYPE_TEXT ? "'" : ""));
        }
        buf_format(why, "\n    %-9s ", label);
        text_escape(why, (struct slice){buf_slice(&line).data, MIN(line.size, LONGEST_SHOWN)});
        buf_add(why, slice_of(line.size > LONGEST_SHOWN ? "..." : ""));
    }
    buf_free(&line);
}

static bool has_same_rows(struct matcher *m, const struct comparison *c, const struct dataset *got,
                          struct buf *why)
{
    size_t count = c->wanted->row_count;
    struct row_list missing = list_rows(m, c->wanted, 0, count, c->ties ? c->ties->is_cut : NULL);
    struct row_list extra = list_rows(m, got, 0, got->row_count, NULL);
    cancel(m, &missing, &extra);
    if (c->ties) {
        struct row_list pool = list_rows(m, c->pool, 0, c->pool->row_count, NULL);
        cancel(m, &pool, &extra);
    }
    if (missing.count == 0 && extra.count == 0 && got->row_count == count)
        return true;
    buf_format(why, "has %zu row%s for %zu; %zu missing, %zu extra", got->row_count,
               got->row_count == 1 ? "" : "s", count, count - (got->row_count - extra.count),
               extra.count);
    show_rows(m, "missing:", missing, why);
    show_rows(m, "extra:", extra, why);
    return false;
}

static bool has_same_order(struct matcher *m, const struct comparison *c, const struct dataset *got,
                           struct buf *why)
{
    for (size_t from = 0, to = 1; from < c->ties->count; from = to++) {
        while (to < c->ties->count && !c->ties->begins_group[to])
            to++;
        if (c->ties->is_cut[from])
            continue;
        struct row_list wanted = list_rows(m, c->wanted, from, to, NULL);
        struct row_list found = list_rows(m, got, from, to, NULL);
        cancel(m, &wanted, &found);
        if (wanted.count > 0) {
            buf_format(why, "has the same rows, in another order from row %zu on", from + 1);
            show_rows(m, "expected:", wanted, why);
            show_rows(m, "found:", found, why);
            return false;
        }
    }
    return true;
}

bool check_compare(struct flow *f, const struct comparison *c, struct buf *why)
{
    size_t width = c->wanted->field_count;
    if (c->got->field_count != width) {
        buf_format(why, "has %zu columns for %zu", c->got->field_count, width);
        return false;
    }
    struct matcher m = {f, c->wanted, binder_new(f->binder, width + 1, sizeof *m.blurs)};
    for (size_t i = 0; i < width; i++) {
        enum type type = c->wanted->fields[i].type.type;
        if (type == TYPE_NUMERIC || type == TYPE_FLOAT)
            m.blurs[i] = (c->blurs[i] & c->allowed) |
                         (c->got->fields[i].type.type == TYPE_FLOAT ? BLUR_DOUBLE : 0);
    }
    const struct dataset *got = cast_back(f, c->got, c->wanted);
    return has_same_rows(&m, c, got, why) &&
           (!c->in_order || !c->ties || has_same_order(&m, c, got, why));
}
