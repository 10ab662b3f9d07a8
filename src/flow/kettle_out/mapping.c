/* A CASE that turns constants into text, as the one step that Kettle has for it: ValueMapper. */
#include "flow/kettle_out/writer.h"

struct mapping {
    const struct column *source;
    struct traits entries; /* that for null has an empty name */
    const char *others;    /* for any other value, though not for null */
};

static bool is_call(const struct expr *x, const char *name)
{
    return x->kind == EXPR_CALL && strcmp(x->function->name, name) == 0;
}

/* Empty if it is empty text, and NULL if it is no constant text or integer. */
static const char *text_of(struct kout *w, const struct expr *x)
{
    bool fits = x->constant.type == TYPE_TEXT || x->constant.type == TYPE_INTEGER;
    return x->kind == EXPR_CONSTANT && fits ? kout_text(w, x->constant) : NULL;
}

static bool is_source(struct kout *w, struct mapping *m, const struct expr *x)
{
    const char *null = is_call(x, "nullif") ? text_of(w, x->args[1]) : NULL;
    if (null && !*null)
        x = x->args[0];
    if (x->kind != EXPR_COLUMN || (x->type != TYPE_TEXT && x->type != TYPE_INTEGER))
        return false;
    m->source = m->source ? m->source : x->column;
    return m->source == x->column;
}

static bool add_entries(struct kout *w, struct mapping *m, const struct expr *x, const char *result)
{
    for (size_t i = 0; x->kind == EXPR_OR && i < x->count; i++)
        if (!add_entries(w, m, x->args[i], result))
            return false;
    if (x->kind == EXPR_OR)
        return true;
    const char *key = is_call(x, "=") || is_call(x, "<>") ? text_of(w, x->args[1]) : NULL;
    bool is_rest = is_call(x, "<>");
    if (is_call(x, "is null"))
        key = "";
    else if (!key || is_rest != !*key)
        return false;
    if (!is_source(w, m, x->args[0]))
        return false;
    if (is_rest && !m->others)
        m->others = result;
    else if (!is_rest && (!*key || !m->others) && !trait(&m->entries, key))
        trait_set(w->flow, &m->entries, key, result);
    return true;
}

static struct kout_field put_mapper(struct kout *w, struct kout_rows *rows, const struct mapping *m,
                                    const char *wish)
{
    const char *source = kout_use(w, kout_field_of(w, rows, m->source));
    struct kout_field field = *kout_add(w, rows, wish, declared_plain(TYPE_TEXT));
    struct xml_writer *xml =
        kout_then(w, rows, kout_operator(w, "map"), binder_format(w->b, "Map %s", source));
    KOUT_PUT(xml, "field_to_use", source, "target_field", field.name, "non_match_default",
             m->others);
    xml_open(xml, "fields", NULL);
    for (size_t i = 0; i < m->entries.count; i++)
        KOUT_GROUP(xml, "field", "source_value", m->entries.list[i].name, "target_value",
                   m->entries.list[i].value);
    xml_close(xml, "fields");
    return field;
}

struct expr *kout_map(struct kout *w, struct kout_rows *rows, const struct expr *x,
                      const char *wish)
{
    struct mapping m = {0};
    if (x->kind != EXPR_CASE || x->type != TYPE_TEXT || x->count < 3)
        return NULL;
    for (size_t i = 0; i + 1 < x->count; i += 2) {
        const char *result = text_of(w, x->args[i + 1]);
        if (!result || !*result || !add_entries(w, &m, x->args[i], result))
            return NULL;
    }
    struct expr *otherwise = x->args[x->count - 1];
    const char *text = text_of(w, otherwise);
    if (otherwise->kind != EXPR_CONSTANT || (text && !*text))
        return expr_form(w->b, EXPR_COALESCE,
                         EXPRS(kout_expr_of(w, put_mapper(w, rows, &m, NULL)), otherwise), x->at);
    m.others = m.others ? m.others : text;
    if (!trait(&m.entries, ""))
        trait_set(w->flow, &m.entries, "", text);
    return kout_expr_of(w, put_mapper(w, rows, &m, wish));
}
