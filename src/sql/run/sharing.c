/* Says what several statements have in common. */
#include "sql/run/result.h"

#include <ctype.h>

struct telling {
    const struct graph *graph;
    const char *const *names;
    struct buf text;
    bool qualifies; /* fields get their source's name */
};

static void say(struct telling *t, const char *words)
{
    buf_add(&t->text, slice_of(words));
}

static void tell_term(struct telling *t, const struct expr *x, bool is_nested);

static void tell_terms(struct telling *t, struct terms terms, const char *separator)
{
    for (size_t i = 0; i < terms.count; i++) {
        say(t, i > 0 ? separator : "");
        tell_term(t, terms.list[i], separator[0] == ' ' && terms.count > 1);
    }
}

static void tell_call(struct telling *t, const char *name, struct terms args)
{
    buf_format(&t->text, "%s(%s", name, args.count == 0 && strcmp(name, "count") == 0 ? "*" : "");
    tell_terms(t, args, ", ");
    say(t, ")");
}

static void tell_slot(struct telling *t, const struct slot *s)
{
    while (s->copied)
        s = s->copied;
    if (t->qualifies && s->maker->is.kind == NODE_SCAN)
        buf_format(&t->text, "%s.", t->names[s->maker->is.variant]);
    say(t, s->field.source == FIELD_PATH && s->field.path ? s->field.path : s->column.name);
}

static void tell_term(struct telling *t, const struct expr *x, bool is_nested)
{
    struct terms args = {x->args, x->count};
    if (x->kind == EXPR_COLUMN) {
        tell_slot(t, slot_of(t->graph, x));
    } else if (x->kind == EXPR_CONSTANT) {
        value_add_json(&t->text, x->constant);
    } else if (x->kind == EXPR_CAST) {
        tell_term(t, x->args[0], true);
        buf_format(&t->text, "::%s", type_name(x->cast.type));
    } else if (x->kind == EXPR_CALL && (x->count != 2 || isalpha((uint8_t)x->function->name[0]))) {
        tell_call(t, x->function->name, args);
    } else if (x->kind == EXPR_CALL || x->kind == EXPR_AND || x->kind == EXPR_OR) {
        const char *word = x->kind == EXPR_AND ? "AND" : "OR";
        struct buf separator = {0};
        buf_format(&separator, " %s ", x->kind == EXPR_CALL ? x->function->name : word);
        say(t, is_nested ? "(" : "");
        tell_terms(t, args, buf_string(&separator));
        say(t, is_nested ? ")" : "");
        buf_free(&separator);
    } else {
        say(t, x->kind == EXPR_PARAMETER ? "window" : "...");
    }
}

static void tell_join(struct telling *t, const struct recipe *r)
{
    t->qualifies = true;
    if (r->preserves[0])
        say(t, r->preserves[1] ? "full, " : "left, ");
    for (size_t i = 0; i < r->terms[0].count; i++) {
        say(t, i > 0 ? " AND " : "");
        tell_terms(t,
                   (struct terms){(struct expr *[]){r->terms[0].list[i], r->terms[1].list[i]}, 2},
                   " = ");
    }
    say(t, r->terms[0].count > 0 && r->conditions.count > 0 ? " AND " : "");
    tell_terms(t, r->conditions, " AND ");
}

static void tell_aggregate(struct telling *t, const struct recipe *r)
{
    for (size_t i = 0; i < r->summary_count; i++) {
        const struct summary *s = &r->summaries[i];
        say(t, i > 0 ? ", " : "");
        tell_call(t, s->name, (struct terms){s->args, s->count});
    }
    if (r->terms[0].count > 0)
        say(t, r->summary_count > 0 ? " by " : "by ");
    tell_terms(t, r->terms[0], ", ");
}

/* Gives the kind of work, or NULL if it is not worth telling. */
static const char *tell_node(struct telling *t, const struct recipe *r)
{
    switch (r->kind) {
    case NODE_SCAN:
        say(t, t->names[r->variant]);
        return "read";
    case NODE_JOIN:
        tell_join(t, r);
        return "join";
    case NODE_FILTER:
        tell_terms(t, r->conditions, " AND ");
        return "filter";
    case NODE_AGGREGATE:
        tell_aggregate(t, r);
        return "aggregate";
    case NODE_SORT:
        for (size_t i = 0; i < r->order_count; i++) {
            say(t, i > 0 ? ", " : "by ");
            tell_term(t, r->order[i].expr, false);
            say(t, r->order[i].descending ? " DESC" : "");
        }
        return "sort";
    default:
        return NULL;
    }
}

/* `users` has the statements of each node, by its number. */
static void credit(const struct node *n, json_t *users, size_t statement)
{
    json_t *list = json_array_get(users, n->number);
    size_t count = json_array_size(list);
    if (count > 0 && (size_t)json_integer_value(json_array_get(list, count - 1)) == statement)
        return;
    json_array_append_new(list, json_integer((json_int_t)statement));
    for (size_t side = 0; side < 2 && n->is.in[side]; side++)
        credit(n->is.in[side], users, statement);
    for (size_t i = 0; i < n->subquery_count; i++)
        credit(n->subqueries[i], users, statement);
}

json_t *results_sharing(const struct graph *g, const struct result *results, size_t count,
                        const char *const *names)
{
    json_t *users = json_array(), *shared = json_array();
    for (size_t i = 0; i < g->node_count; i++)
        json_array_append_new(users, json_array());
    for (size_t i = 0; i < count; i++)
        credit(results[i].root, users, i);
    for (size_t i = 0; i < g->node_count; i++) {
        json_t *statements = json_array_get(users, i);
        struct telling t = {.graph = g, .names = names};
        const char *work = json_array_size(statements) > 1 ? tell_node(&t, &g->nodes[i]->is) : NULL;
        if (work)
            json_array_append_new(shared, json_pack("{ss ss sO}", "work", work, "detail",
                                                    buf_string(&t.text), "statements", statements));
        buf_free(&t.text);
    }
    json_decref(users);
    return shared;
}
