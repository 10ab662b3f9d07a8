/* Calls in SQLite that has a host. A tree of calls and casts is one function of the host's, whose
 * arguments are whatever else the tree has. */
#include "flow/sql_out/writer.h"

struct delegation {
    struct expr *leaves[MOST_ARGUMENTS];
    enum type types[MOST_ARGUMENTS];
    size_t count;
    bool varies;
};

/* What SQLite does just as PostgreSQL does, beside comparisons. */
static const struct {
    const char *name, *template;
} natives[] = {
    {"not", "NOT $1"},      {"is null", "$1 IS NULL"}, {"is not null", "$1 IS NOT NULL"},
    {"is true", "$1 IS 1"}, {"is false", "$1 IS 0"},
};

static bool is_delegated(const struct expr *x)
{
    return x->kind == EXPR_CAST || (x->kind == EXPR_CALL && x->function->body);
}

static size_t count_leaves(const struct expr *x)
{
    size_t count = !is_delegated(x) && x->kind != EXPR_CONSTANT;
    for (size_t i = 0; is_delegated(x) && i < x->count; i++)
        count += count_leaves(x->args[i]);
    return count;
}

void sql_note_json(struct flow *f, size_t at)
{
    const struct part *part = flow_part_at(f, at);
    if (part && part->language == &postgres_language)
        flow_remark(f, at,
                    "JSON may have other spaces and another order of keys than in PostgreSQL");
}

static struct expr *add_leaf(struct sql_writer *w, struct delegation *d, struct expr *x)
{
    struct column *argument = binder_new(w->binder, 1, sizeof *argument);
    *argument = (struct column){
        .name = "argument", .type = x->type, .number = d->count, .declared = expr_declared(x)};
    struct expr *leaf = binder_new(w->binder, 1, sizeof *leaf);
    *leaf = (struct expr){.kind = EXPR_COLUMN, .type = x->type, .at = x->at, .column = argument};
    d->types[d->count] = x->type;
    d->leaves[d->count++] = x;
    return leaf;
}

static struct expr *delegate(struct sql_writer *w, struct delegation *d, const struct expr *x,
                             bool goes_deep)
{
    struct expr *twin = binder_new(w->binder, 1, sizeof *twin);
    *twin = *x;
    twin->args = binder_new(w->binder, x->count + 1, sizeof(struct expr *));
    d->varies |= sqlw_calls(x, "random");
    if (x->kind == EXPR_CAST && x->type == TYPE_TEXT && x->args[0]->type == TYPE_JSON)
        sql_note_json(w->flow, x->at);
    for (size_t i = 0; i < x->count; i++) {
        struct expr *arg = x->args[i];
        twin->args[i] = arg->kind == EXPR_CONSTANT       ? arg
                        : goes_deep && is_delegated(arg) ? delegate(w, d, arg, true)
                                                         : add_leaf(w, d, arg);
    }
    return twin;
}

struct fragment sqlw_hosted_call(struct sql_writer *w, struct expr *x)
{
    for (size_t i = 0; i < COUNT_OF(natives); i++)
        if (sqlw_calls(x, natives[i].name))
            return sqlw_expand(w, natives[i].template, FRAGMENTS(sqlw_expr(w, x->args[0])), x->at);

    struct delegation *d = arena_take(binder_arena(w->binder), sizeof *d);
    d->count = 0;
    d->varies = false;
    const struct expr *tree = delegate(w, d, x, count_leaves(x) <= MOST_ARGUMENTS);
    const char *template =
        sqlw_format(w, "%s($*)", w->host->function(w->host->context, tree, d->types, d->count));
    struct fragment *args = binder_new(w->binder, d->count + 1, sizeof *args);
    for (size_t i = 0; i < d->count; i++)
        args[i] = sqlw_expr(w, d->leaves[i]);
    struct fragment call = sqlw_expand(w, template, args, d->count, x->at);
    call.varies |= d->varies;
    return call;
}
