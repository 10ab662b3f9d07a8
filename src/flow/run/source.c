#include "flow/run/source.h"

#include "flow/files/csv.h"

#include <stdlib.h>

static bool pour_listed(const struct row_source *s, row_taker *take, void *context,
                        struct error *err)
{
    const struct dataset *d = s->shape;
    for (int64_t round = 0; d->row_count > 0 && round < d->repeats; round++)
        for (size_t i = 0; i < d->row_count; i++)
            if (!take(context, d->values ? d->values + i * d->field_count : NULL, err))
                return false;
    return true;
}

struct row_source source_listed(const struct dataset *d)
{
    return (struct row_source){.pour = pour_listed, .shape = d};
}

struct fitter {
    const struct dataset *shape;
    struct value *row;
    struct arena scratch;
    row_taker *take;
    void *context;
};

static bool fit_row(void *context, const struct value *row, struct error *err)
{
    struct fitter *t = context;
    arena_clear(&t->scratch);
    for (size_t i = 0; i < t->shape->field_count; i++) {
        t->row[i] = row[i];
        if (!field_fit(&t->row[i], t->shape->fields[i].type, &t->scratch, err))
            return error_wrap(err, "column %s", t->shape->fields[i].name);
    }
    return t->take(t->context, t->row, err);
}

static bool pour_fitted(const struct row_source *s, row_taker *take, void *context,
                        struct error *err)
{
    struct fitter t = {.shape = s->shape,
                       .row = mem_zeroed(s->shape->field_count + 1, sizeof *t.row),
                       .take = take,
                       .context = context};
    bool ok = source_pour(*(struct row_source *)s->from, fit_row, &t, err);
    arena_free(&t.scratch);
    free(t.row);
    return ok;
}

struct row_source source_fitted(struct row_source *inner, const struct dataset *shape)
{
    return (struct row_source){.pour = pour_fitted, .shape = shape, .from = inner};
}
