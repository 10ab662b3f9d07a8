/* JOIN, CROSS and UNION. None of them takes one alias twice. */
#include "flow/pig_out/writer.h"

static const char *key_list(struct pig_writer *w, const struct pig_term *keys, size_t count)
{
    return pig_expand(w, count > 1 ? "($*)" : "$*", keys, count).text;
}

static void say_join(struct pig_writer *w, const struct plan *plan, const struct pig_rows *sides,
                     const char *alias)
{
    static const char *const kinds[] = {[JOIN_INNER] = "",
                                        [JOIN_LEFT] = " LEFT OUTER",
                                        [JOIN_RIGHT] = " RIGHT OUTER",
                                        [JOIN_FULL] = " FULL OUTER"};
    size_t count = plan->condition->kind == EXPR_AND ? plan->condition->count : 1;
    struct pig_term *left = binder_new(w->binder, 2 * count, sizeof *left), *right = left + count;
    for (size_t i = 0; i < count; i++) {
        const struct expr *test =
            plan->condition->kind == EXPR_AND ? plan->condition->args[i] : plan->condition;
        if (!pig_is_call(test, "=")) {
            refuse(w->binder, test->at, "Pig joins only by equal keys");
            return;
        }
        left[i] = pig_expression(w, &sides[0], test->args[0]);
        right[i] = pig_expression(w, &sides[1], test->args[1]);
        if (test->args[0]->type == TYPE_NUMERIC) {
            int scale = pig_wider_scale(left[i].scale, right[i].scale);
            left[i] = pig_key(w, left[i], scale);
            right[i] = pig_key(w, right[i], scale);
        }
    }
    pig_say(w, "join",
            TEXTS(alias, sides[0].alias, key_list(w, left, count), kinds[plan->join],
                  sides[1].alias, key_list(w, right, count), pig_hints(w, plan)));
}

struct pig_rows pig_join(struct pig_writer *w, const struct plan *plan, const char *alias)
{
    struct pig_rows sides[2];
    for (size_t k = 0; k < 2; k++) {
        sides[k] = pig_plan(w, k == 0 ? plan->left : plan->right, NULL);
        pig_flush(w, &sides[k], NULL, 0);
    }
    if (strcmp(sides[0].alias, sides[1].alias) == 0)
        pig_generate(w, &sides[1], pig_alias(w, NULL, sides[1].stem, "again"));
    struct pig_rows rows = {.alias = pig_alias(w, alias, "with", sides[1].stem),
                            .stem = w->step->name};
    if (plan->condition)
        say_join(w, plan, sides, rows.alias);
    else
        pig_say(w, "cross", TEXTS(rows.alias, sides[0].alias, sides[1].alias, pig_hints(w, plan)));

    for (size_t k = 0; k < 2; k++)
        for (size_t i = 0; i < sides[k].field_count; i++)
            *APPEND(w->binder, rows.fields, rows.field_count) =
                binder_format(w->binder, "%s::%s", sides[k].alias, sides[k].fields[i]);
    rows = pig_with_columns(w, rows, plan->columns, plan->column_count);
    for (size_t i = 0; i < rows.count && !flow_failed(w->flow); i++) {
        bool is_right = i >= sides[0].count;
        struct pig_term *term = &rows.terms[i];
        *term = sides[is_right].terms[is_right ? i - sides[0].count : i];
        term->never_null &=
            plan->join == JOIN_INNER || plan->join == (is_right ? JOIN_RIGHT : JOIN_LEFT);
        pig_refer(&rows, term->field + (is_right ? sides[0].field_count : 0), term);
    }
    return rows;
}

struct uniting {
    const struct plan *top;
    struct pig_rows rows;
    const char **aliases;
    size_t count;
};

static void unite(struct pig_writer *w, const struct plan *plan, struct uniting *u)
{
    if (plan->kind == PLAN_UNION && binder_descend(w->binder)) {
        unite(w, plan->left, u);
        unite(w, plan->right, u);
        binder_ascend(w->binder);
        return;
    }
    struct pig_rows rows = pig_plan(w, plan, NULL);
    for (size_t i = 0; i < rows.count; i++)
        rows.terms[i].name = u->top->columns[i]->name;
    pig_make_exact(w, &rows, true, NULL);
    for (size_t k = 0; k < u->count; k++)
        if (strcmp(u->aliases[k], rows.alias) == 0)
            pig_generate(w, &rows, pig_alias(w, NULL, rows.stem, "again"));
    if (u->count == 0)
        u->rows = rows;
    for (size_t i = 0; i < rows.count; i++) {
        struct pig_term *all = &u->rows.terms[i];
        all->never_null &= rows.terms[i].never_null;
        all->scale = pig_wider_scale(all->scale, rows.terms[i].scale);
    }
    *APPEND(w->binder, u->aliases, u->count) = rows.alias;
}

struct pig_rows pig_union(struct pig_writer *w, const struct plan *plan, const char *alias)
{
    struct uniting u = {.top = plan};
    unite(w, plan, &u);
    u.rows.stem = w->step->name;
    u.rows.alias = pig_alias(w, alias, u.rows.stem, "united");
    u.rows.columns = plan->columns;
    pig_say(w, "union", TEXTS(u.rows.alias, pig_list(w, u.aliases, u.count, ",")));
    return u.rows;
}
