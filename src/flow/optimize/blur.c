/* Tells whether values come back from a file as they went in. */
#include "flow/optimize/stores.h"
#include "flow/rewrite/terms.h"

enum {
    LONGEST_TRACE = 2000 /* operators and expressions that one column is followed through */
};

/* PigStorage quotes nothing, and reads empty text as NULL. Text is plain if it is not empty and has
 * no delimiter and no line end, as is all that PigStorage or a stream has read with that delimiter.
 */
struct trace {
    const struct flow *flow;
    char delimiter;
    size_t length;
};

static char delimiter_of(const struct dataset *d)
{
    const char *given = trait(&d->traits, "delimiter");
    return *(given ? given : trait(&d->traits, "storage") ? "," : "\t");
}

static bool is_pig_storage(const struct dataset *d)
{
    return d->kind == DATASET_FILE && d->style && strcmp(d->style, "pig") == 0 &&
           !trait(&d->traits, "storage");
}

static bool is_plain_column(struct trace *t, const struct plan *plan, const struct column *c);

static bool is_plain_constant(const struct trace *t, struct value v)
{
    if (value_is_null(v))
        return true;
    struct slice text = value_bytes(v);
    return text.size > 0 && !memchr(text.data, t->delimiter, text.size) &&
           !memchr(text.data, '\n', text.size) && !memchr(text.data, '\r', text.size);
}

static bool is_plain(struct trace *t, const struct plan *input, const struct expr *x)
{
    if (x->type != TYPE_TEXT || ++t->length > LONGEST_TRACE)
        return false;
    if (x->kind == EXPR_COLUMN)
        return is_plain_column(t, input, x->column);
    if (x->kind == EXPR_CONSTANT)
        return is_plain_constant(t, x->constant);
    bool plain = x->kind == EXPR_CASE || x->kind == EXPR_COALESCE || terms_is_call(x, "upper") ||
                 terms_is_call(x, "lower") || terms_is_call(x, "||");
    for (size_t i = 0; plain && i < x->count; i++) {
        bool is_condition = x->kind == EXPR_CASE && i % 2 == 0 && i + 1 < x->count;
        plain = is_condition || is_plain(t, input, x->args[i]);
    }
    return plain;
}

static bool is_plain_field(struct trace *t, const struct scan *scan, const struct field *field)
{
    const struct flow_step *s = flow_find(t->flow, scan->table);
    if (s->kind == FLOW_QUERY)
        return is_plain_column(t, s->plan, s->plan->columns[flow_column(s, field->path)]);
    return s->dataset && is_pig_storage(s->dataset) && delimiter_of(s->dataset) == t->delimiter;
}

static bool is_plain_column(struct trace *t, const struct plan *plan, const struct column *c)
{
    if (!plan || ++t->length > LONGEST_TRACE)
        return false;
    for (size_t i = 0; i < plan->scan.field_count; i++)
        if (plan->scan.fields[i].column == c)
            return is_plain_field(t, &plan->scan, &plan->scan.fields[i]);
    for (size_t i = 0; i < plan->binding_count; i++)
        if (plan->bindings[i].column == c)
            return is_plain(t, plan->left, plan->bindings[i].expr);
    for (const struct summary *s = plan->summaries; s < plan->summaries + plan->summary_count; s++)
        if (s->column == c)
            return (strcmp(s->name, "min") == 0 || strcmp(s->name, "max") == 0) &&
                   is_plain(t, plan->left, s->args[0]);
    for (size_t i = 0; plan->kind >= PLAN_UNION && i < plan->column_count; i++)
        if (plan->columns[i] == c)
            return is_plain_column(t, plan->left, plan->left->columns[i]) &&
                   is_plain_column(t, plan->right, plan->right->columns[i]);
    bool is_right = plan->right && column_list_has(column_list_of(plan->right), c);
    return is_plain_column(t, is_right ? plan->right : plan->left, c);
}

static bool pig_keeps(struct flow *f, const struct flow_step *write, size_t field)
{
    const struct dataset *d = write->dataset;
    struct trace t = {f, delimiter_of(d), 0};
    enum type type = d->fields[field].type.type;
    if (!strchr("\t,;|\x01", t.delimiter) || trait_is(&d->traits, "eol", "WINDOWS"))
        return false;
    if (type == TYPE_TEXT)
        return is_pig_storage(d) && is_plain_column(&t, write->plan, write->plan->columns[field]);
    return type <= TYPE_FLOAT || type == TYPE_DATE;
}

const char *store_blur(struct flow *f, const struct flow_step *write)
{
    const struct dataset *d = write->dataset;
    if (d->kind == DATASET_TABLE || strcmp(d->style, "csv") == 0)
        return NULL;
    if (strcmp(d->style, "pig") != 0)
        return "Kettle's formats may change its values";
    for (size_t i = 0; i < d->field_count; i++)
        if (!pig_keeps(f, write, i))
            return binder_format(f->binder, "Pig's layout may change the values of %s",
                                 d->fields[i].name);
    return NULL;
}
