/* CASE and truth values, for which no stock step has a calculation. A filter sends each row one of
 * several ways; each way adds the same field; and the ways meet again. */
#include "flow/kettle_out/writer.h"

struct way {
    struct expr *condition; /* NULL for the last */
    bool truth;
    struct expr *result;
};

static bool may_be_unknown(const struct expr *x)
{
    if (x->kind == EXPR_CALL && strcmp(x->function->name, "not") == 0)
        return may_be_unknown(x->args[0]);
    return x->kind != EXPR_CALL || !x->function->sees_nulls;
}

static size_t list_ways(struct kout *w, struct expr *x, struct way *ways)
{
    size_t count = 0;
    if (x->kind == EXPR_CASE) {
        for (size_t i = 0; i + 1 < x->count; i += 2)
            ways[count++] = (struct way){x->args[i], true, x->args[i + 1]};
        ways[count++].result = x->args[x->count - 1];
        return count;
    }
    for (int truth = 1; truth >= 0; truth--)
        ways[count++] =
            (struct way){x, truth, expr_constant(w->b, value_of(TYPE_BOOLEAN, truth), x->at)};
    if (may_be_unknown(x))
        ways[count++].result = expr_null(w->b, declared_plain(TYPE_BOOLEAN), x->at);
    ways[count - 1].condition = NULL;
    return count;
}

/* Gives the rows the fields of `layout`, the last of which is the result. */
static void take_way(struct kout *w, struct kout_rows *rows, struct expr *result,
                     const struct kout_rows *layout)
{
    size_t last = layout->count - 1;
    struct kout_field wanted = layout->fields[last];
    if (result->type == TYPE_ANY)
        result = expr_null(w->b, wanted.type, result->at);
    struct kout_field field = kout_compute(w, rows, result, wanted.name);
    const struct kout_field *old = kout_find(layout, field.name);
    if ((old && old != &layout->fields[last]) || strcmp(field.kind, wanted.kind) != 0)
        field = kout_duplicate(w, rows, field, wanted.name);

    struct kout_field *picks = binder_new(w->b, layout->count, sizeof *picks);
    const char **names = binder_new(w->b, layout->count, sizeof *names);
    for (size_t i = 0; i < layout->count; i++) {
        picks[i] = i < last ? layout->fields[i] : field;
        names[i] = layout->fields[i].name;
    }
    kout_select(w, rows, picks, names, layout->count);
}

struct kout_field kout_choose(struct kout *w, struct kout_rows *rows, struct expr *x,
                              const char *wish)
{
    struct way *ways = binder_new(w->b, x->count + 3, sizeof *ways);
    size_t count = list_ways(w, x, ways);
    if (count == 1)
        return kout_compute(w, rows, ways[0].result, wish);
    struct kout_rows *parts = binder_new(w->b, count, sizeof *parts), layout = {0};
    for (size_t i = 0; i < count && !flow_failed(w->flow); i++) {
        if (ways[i].condition)
            kout_filter(w, rows, ways[i].condition, ways[i].truth);
        if (i == 0) {
            layout = kout_copy(w, rows);
            kout_add(w, &layout, wish, expr_declared(x));
        }
        parts[i] = kout_copy(w, rows);
        parts[i].branch = ways[i].condition ? BRANCH_TRUE : BRANCH_FALSE;
        rows->branch = BRANCH_FALSE;
        take_way(w, &parts[i], ways[i].result, &layout);
    }
    if (flow_failed(w->flow) || layout.count == 0)
        return (struct kout_field){.name = "", .kind = "String"};
    const char *name = layout.fields[layout.count - 1].name;
    *rows = kout_merge(w, parts, count, binder_format(w->b, "All cases of %s", name));
    return rows->fields[rows->count - 1];
}
