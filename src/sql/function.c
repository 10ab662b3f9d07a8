#include "sql/function.h"

#include "base/text.h"
#include "sql/functions/tables.h"

static const struct function *const function_tables[] = {
    operator_functions, mathematical_functions, string_functions,
    like_functions,     matching_functions,     json_functions,
    date_functions,     format_functions,       kettle_functions,
};

static const struct aggregate *const aggregate_tables[] = {
    common_aggregates,
    number_aggregates,
};

/* How many arguments may be given. */
struct arity {
    size_t fewest, most;
};

static struct arity arity_of(const char *takes)
{
    size_t fewest = strcspn(takes, "|*");
    if (strchr(takes, '*'))
        return (struct arity){fewest, MOST_ARGUMENTS};
    return (struct arity){fewest, strlen(takes) - (takes[fewest] == '|')};
}

static bool allows(struct arity arity, size_t count)
{
    return count >= arity.fewest && count <= arity.most;
}

static void explain_count(const char *name, struct arity arity, size_t count, struct error *err)
{
    if (arity.fewest == arity.most)
        error_set(err, "function %s takes %zu argument%s, not %zu", name, arity.most,
                  arity.most == 1 ? "" : "s", count);
    else if (allows(arity, count))
        error_set(err, "function %s does not take %zu arguments", name, count);
    else
        error_set(err, "function %s takes %zu %s %zu arguments, not %zu", name, arity.fewest,
                  arity.most == arity.fewest + 1 ? "or" : "to", arity.most, count);
}

/* What has been seen in a search that has found nothing. */
struct search {
    struct arity arity; /* of all entries with the name */
    struct suggestion similar;
};

static void note(struct search *s, const char *name, const char *takes)
{
    if (strcmp(name, s->similar.word) == 0) {
        struct arity arity = arity_of(takes);
        s->arity.fewest = MIN(s->arity.fewest, arity.fewest);
        s->arity.most = MAX(s->arity.most, arity.most);
    } else if (name[0] >= 'a' && name[0] <= 'z' && !strchr(name, ' ')) {
        text_suggest(&s->similar, name);
    }
}

static void explain(const char *name, size_t count, struct error *err)
{
    struct search s = {.arity.fewest = SIZE_MAX, .similar.word = name};
    for (size_t i = 0; i < COUNT_OF(function_tables); i++)
        for (const struct function *f = function_tables[i]; f->name; f++)
            note(&s, f->name, f->takes);
    for (size_t i = 0; i < COUNT_OF(aggregate_tables); i++)
        for (const struct aggregate *a = aggregate_tables[i]; a->name; a++)
            note(&s, a->name, a->takes);
    if (s.arity.fewest != SIZE_MAX)
        explain_count(name, s.arity, count, err);
    else if (s.similar.best)
        error_set(err, "function %s does not exist; did you mean %s?", name, s.similar.best);
    else
        error_set(err, "function %s does not exist; see etl-sql-functions(7)", name);
}

bool function_fits(const struct function *f, const char *name, size_t count)
{
    return f->name[0] == name[0] && strcmp(f->name, name) == 0 && allows(arity_of(f->takes), count);
}

const struct function *function_find(const char *name, size_t count, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(function_tables); i++)
        for (const struct function *f = function_tables[i]; f->name; f++)
            if (function_fits(f, name, count))
                return f;
    explain(name, count, err);
    return NULL;
}

const struct aggregate *aggregate_find(const char *name, size_t count)
{
    for (size_t i = 0; i < COUNT_OF(aggregate_tables); i++)
        for (const struct aggregate *a = aggregate_tables[i]; a->name; a++)
            if (strcmp(a->name, name) == 0 && allows(arity_of(a->takes), count))
                return a;
    return NULL;
}

bool function_prepare(struct calling *c, const char *takes, struct value *args, size_t count)
{
    static const uint8_t types[UINT8_MAX + 1] = {
        ['b'] = TYPE_BOOLEAN,     ['i'] = TYPE_INTEGER,  ['n'] = TYPE_NUMERIC,
        ['f'] = TYPE_FLOAT,       ['t'] = TYPE_TEXT,     ['d'] = TYPE_DATE,
        ['z'] = TYPE_TIMESTAMPTZ, ['v'] = TYPE_INTERVAL, ['j'] = TYPE_JSON,
    };
    enum type type = TYPE_ANY;
    for (size_t i = 0; i < count; i++) {
        takes += *takes == '|';
        if (*takes != '*')
            type = types[(uint8_t)*takes++];
        if (type != TYPE_ANY && args[i].type != type &&
            !value_coerce(&args[i], type, c->arena, c->err))
            return false;
    }
    return true;
}
