/* Where a dialect's calls and types are not PostgreSQL's own, as the dictionary has it. */
#include "flow/sql_in/script.h"

#ifdef HAVE_PG_QUERY

#include "flow/dictionary.h"

static const char *host_rule(void *context, const char *name, struct expr *const *args,
                             size_t count, size_t at)
{
    struct script *s = context;
    const struct dictionary_rule *rule =
        dictionary_find(s->flow->dictionary, s->dialect, RULE_READ, name, args, count);
    if (rule && !rule->template)
        decline(s->b, at, "%s", rule->note);
    else if (rule && rule->note)
        flow_remark(s->flow, at, "%s", rule->note);
    return rule ? rule->template : NULL;
}

static const char *host_cast_rule(void *context, struct expr *x, struct declared_type to, size_t at)
{
    struct script *s = context;
    return host_rule(s, binder_format(s->b, "cast_%s", dictionary_type_word(to)), &x, 1, at);
}

static bool host_is_aggregate(void *context, const char *name)
{
    static const char *const names[] = {"total", "group_concat", "json_group_array",
                                        "json_group_object"};
    const struct script *s = context;
    for (size_t i = 0; s->host.is_sqlite && i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static bool host_type(void *context, const char *name, struct declared_type *type)
{
    /* By the names that PostgreSQL's grammar gives them. */
    static const struct {
        const char *name;
        enum type type;
    } of_sqlite[] = {
        {"int2", TYPE_INTEGER},       {"int4", TYPE_INTEGER},  {"tinyint", TYPE_INTEGER},
        {"mediumint", TYPE_INTEGER},  {"float4", TYPE_FLOAT},  {"double", TYPE_FLOAT},
        {"bpchar", TYPE_TEXT},        {"nvarchar", TYPE_TEXT}, {"clob", TYPE_TEXT},
        {"datetime", TYPE_TIMESTAMP},
    };
    const struct script *s = context;
    for (size_t i = 0; s->host.is_sqlite && i < COUNT_OF(of_sqlite); i++)
        if (strcmp(name, of_sqlite[i].name) == 0) {
            *type = declared_plain(of_sqlite[i].type);
            return true;
        }
    return strcmp(name, "bpchar") != 0 && !find_type(name, type) &&
           dictionary_read_type(s->flow->dictionary, s->dialect, name, type);
}

static void host_remark(void *context, size_t at, const char *text)
{
    flow_remark(((struct script *)context)->flow, at, "%s", text);
}

void dialect_serve(struct script *s)
{
    s->host.rule = host_rule;
    s->host.cast_rule = host_cast_rule;
    s->host.is_aggregate = host_is_aggregate;
    s->host.type = host_type;
    s->host.remark = host_remark;
}

#endif
