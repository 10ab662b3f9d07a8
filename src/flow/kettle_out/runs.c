/* Runs of consecutive rows with equal keys.
 *
 * A flow tells them apart by a row's number less its number among its equals. Kettle's steps take
 * such rows together by themselves, so while the rows keep their order neither number is made. */
#include "flow/kettle_out/writer.h"

struct kout_run {
    const struct column *counter;
    struct kout_rows keys;
};

static bool is_counter(struct kout *w, const struct kout_rows *rows, const struct expr *x)
{
    return rows->counter && x->kind == EXPR_COLUMN &&
           kout_field_of(w, rows, x->column).number == rows->counter;
}

static bool is_as_counted(struct kout *w, const struct kout_rows *rows,
                          const struct sort_key *order, size_t count)
{
    return count == 1 && !order->descending && is_counter(w, rows, order->expr);
}

bool kout_omit_rank(struct kout *w, struct kout_rows *rows, const struct kout_rows *keys,
                    const struct plan *over)
{
    const struct summary *s = over->summaries;
    if (over->summary_count != 1 || s->aggregate ||
        !is_as_counted(w, rows, over->order, over->order_count) || !kout_omits(w, s->column))
        return false;
    struct kout_run *run = binder_new(w->b, 1, sizeof *run);
    *run = (struct kout_run){rows->counter, kout_copy(w, keys)};
    kout_add_number(w, rows, s->column)->rank = run;
    return true;
}

const struct kout_field *kout_omit_run(struct kout *w, struct kout_rows *rows, const struct expr *x)
{
    if (x->kind != EXPR_CALL || x->count != 2 || strcmp(x->function->name, "-") != 0 ||
        x->args[1]->kind != EXPR_COLUMN || !is_counter(w, rows, x->args[0]))
        return NULL;
    struct kout_field rank = kout_field_of(w, rows, x->args[1]->column);
    if (!rank.rank || rank.rank->counter != rows->counter)
        return NULL;
    struct kout_field *field = kout_add(w, rows, NULL, rank.type);
    field->is_ghost = true;
    field->number = rank.number;
    field->run = rank.rank;
    return field;
}

bool kout_take_runs(struct kout *w, const struct kout_rows *rows, struct kout_rows *keys,
                    const struct sort_key *order, size_t order_count)
{
    const struct kout_run *run = NULL;
    for (size_t i = 0; i < keys->count; i++)
        run = keys->fields[i].run ? keys->fields[i].run : run;
    if (!run || run->counter != rows->counter || keys->count != run->keys.count + 1 ||
        (order_count > 0 && !is_as_counted(w, rows, order, order_count)))
        return false;
    for (size_t i = 0; i < run->keys.count; i++)
        if (!kout_find(keys, run->keys.fields[i].name))
            return false;
    *keys = run->keys;
    return true;
}
