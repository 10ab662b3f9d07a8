/* What a name refers to where every table has declared columns. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

#include "base/text.h"

#include <strings.h>

/* Among the columns of one table, or else of all that are in sight. */
static struct expr *refuse_unknown(struct binder *b, const struct table *only, const char *name,
                                   size_t at)
{
    struct suggestion near = {.word = name};
    for (const struct scope *s = b->scope; s; s = s->outer)
        for (size_t i = 0; i < s->count; i++)
            for (size_t j = 0; (!only || only == s->tables[i]) && j < s->tables[i]->count; j++) {
                const char *known = s->tables[i]->entries[j].name;
                if (strcasecmp(known, name) == 0 && strcmp(known, name) != 0)
                    return refuse(b, at,
                                  "there is no column \"%s\"; write \"%s\", in double quotes", name,
                                  known);
                if (strcmp(known, name) != 0)
                    text_suggest(&near, known);
            }
    const char *where = only ? binder_format(b, " in \"%s\"", only->name) : "";
    if (near.best)
        return refuse(b, at, "there is no column \"%s\"%s; did you mean \"%s\"?", name, where,
                      near.best);
    return refuse(b, at, "there is no column \"%s\"%s", name, where);
}

static struct expr *bind_bare(struct binder *b, struct name name, size_t at)
{
    for (const struct scope *s = b->scope; s; s = s->outer) {
        struct expr *x = bind_declared(b, s, name, at);
        if (x)
            return x;
    }
    if (find_table(b, name, at))
        return decline(b, at, "a whole row as a value is not supported; name its columns");
    if (strcmp(name.text, "ctid") == 0 || strcasecmp(name.text, "rowid") == 0)
        return decline(b, at, "%s is not supported; use a key", name.text);
    return refuse_unknown(b, NULL, name.text, at);
}

struct expr *bind_declared_name(struct binder *b, const struct name *parts, size_t count, size_t at)
{
    if (count == 1)
        return bind_bare(b, parts[0], at);
    struct table *t = find_table(b, parts[count - 2], at);
    if (!t)
        return refuse(b, at, "there is no table \"%s\" in FROM", parts[count - 2].text);
    const struct entry *e = table_entry(b, t, parts[count - 1], at);
    return e ? table_column(b, t, e, at) : refuse_unknown(b, t, parts[count - 1].text, at);
}

#endif
