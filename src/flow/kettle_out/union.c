/* UNION ALL: several hops into one step, or an Append if the rows are to follow each other. */
#include "flow/kettle_out/writer.h"

struct union_ways {
    struct kout_rows layout, *list;
    size_t count;
};

static void add_ways(struct kout *w, struct union_ways *u, const struct plan *plan)
{
    if (plan->kind == PLAN_UNION && plan->all) {
        add_ways(w, u, plan->left);
        add_ways(w, u, plan->right);
        return;
    }
    struct kout_rows rows = kout_plan(w, plan);
    kout_arrange(w, &rows, plan, &u->layout, true);
    *APPEND(w->b, u->list, u->count) = rows;
}

static bool is_integer(const struct expr *x, int64_t integer)
{
    return x->kind == EXPR_CONSTANT && x->constant.type == TYPE_INTEGER &&
           x->constant.integer == integer;
}

/* How many of the last columns only put the rows in order: one that is 1 on the left and 2 on the
 * right, and perhaps one after it for the order within each. */
static size_t count_marks(struct kout *w, const struct plan *plan)
{
    size_t count = plan->column_count;
    if (plan->left->kind != PLAN_PROJECT || plan->right->kind != PLAN_PROJECT)
        return 0;
    for (size_t marks = 1; marks <= MIN(count, 2); marks++) {
        size_t i = count - marks;
        if (!kout_omits(w, plan->columns[i]) || plan->columns[i]->type != TYPE_INTEGER)
            return 0;
        if (is_integer(plan->left->bindings[i].expr, 1) &&
            is_integer(plan->right->bindings[i].expr, 2))
            return marks;
    }
    return 0;
}

static struct kout_rows appended_part(struct kout *w, const struct plan *project, size_t marks,
                                      const struct kout_rows *layout, bool *is_filled)
{
    struct plan rest = *project;
    rest.binding_count = rest.column_count = layout->count;
    struct kout_rows rows = kout_plan(w, &rest);
    struct sort_key place = {.expr = project->bindings[project->binding_count - 1].expr};
    if (marks == 2 && place.expr->kind != EXPR_CONSTANT) {
        const struct kout_key *key = kout_keys(w, &rows, &place, 1);
        const struct kout_field *field = kout_find(&rows, key->name);
        *is_filled &= field && field->is_filled;
        kout_sort(w, &rows, key, 1, false);
    }
    kout_arrange(w, &rows, &rest, layout, true);
    return rows;
}

static struct kout_rows append(struct kout *w, const struct plan *plan, size_t marks,
                               const struct kout_rows *layout)
{
    bool is_filled = true;
    struct kout_rows parts[2];
    parts[0] = appended_part(w, plan->left, marks, layout, &is_filled);
    parts[1] = appended_part(w, plan->right, marks, layout, &is_filled);
    struct kout_rows all = kout_merge(w, parts, 2, "Append");
    all.node->type = kout_operator(w, "append");
    all.node->hops[0].role = "head_name";
    all.node->hops[1].role = "tail_name";
    struct kout_key *keys = binder_new(w->b, marks, sizeof *keys);
    for (size_t i = 0; i < marks; i++) {
        struct kout_field *mark = kout_add_number(w, &all, plan->columns[layout->count + i]);
        mark->is_filled = i == 0 || is_filled;
        keys[i].name = mark->name;
    }
    all.order = keys;
    all.order_count = marks;
    all.is_shuffled = false;
    return all;
}

struct kout_rows kout_union(struct kout *w, const struct plan *plan)
{
    struct union_ways u = {0};
    size_t marks = count_marks(w, plan);
    for (size_t i = 0; i < plan->column_count - marks; i++) {
        const struct column *c = plan->columns[i];
        kout_bind(w, c, kout_add(w, &u.layout, kout_wish(w, c), c->declared)->name);
    }
    if (marks > 0)
        return append(w, plan, marks, &u.layout);
    add_ways(w, &u, plan);
    return kout_merge(w, u.list, u.count, "Union");
}
