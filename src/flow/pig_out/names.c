/* The names of relations and fields. */
#include "flow/pig_out/writer.h"

#include <ctype.h>

/* Those of the language, and the commands of its shell. Each is between spaces. */
static const char reserved[] =
    " aliases all and any arrange as asc assert bag bigdecimal biginteger boolean by bytearray"
    " cache case cat cd chararray clear cogroup copyfromlocal copytolocal cp cross cube datetime"
    " declare default define dense desc describe distinct double dump else end eq eval exec explain"
    " false filter flatten float foreach fs full generate group gt gte help history if illustrate"
    " import in inner input int into invoke is join kill left limit load long ls lt lte map"
    " mapreduce matches mkdir mv native neq not null onschema or order otherwise outer output"
    " parallel partition pwd quit rank realias register returns right rm rmf rollup run sample"
    " scriptdone set sh ship split sql stderr stdin stdout store stream then through true tuple"
    " union using void when ";

const char *pig_name(struct pig_writer *w, const char *wish)
{
    char *name = binder_new(w->binder, strlen(wish) + sizeof "_", 1);
    size_t size = 0;
    for (const char *c = wish; *c; c++)
        if (isalnum((unsigned char)*c) && isascii(*c))
            name[size++] = *c;
        else if (size > 0 && (*c == '_' || (name[size - 1] != '_' && c[1])))
            name[size++] = '_';
    if (!isalpha((unsigned char)name[0]))
        return binder_format(w->binder, "field%s%s", size > 0 ? "_" : "", name);
    if (strcasestr(reserved, binder_format(w->binder, " %s ", name)))
        name[size] = '_';
    return name;
}

const char *pig_claim(struct pig_writer *w, struct map *taken, const char *wish)
{
    const char *stem = pig_name(w, wish), *name = stem;
    size_t *tried = map_add(taken, slice_of(stem), sizeof *tried);
    if ((*tried)++ == 0)
        return name;
    while (map_find(taken, slice_of(name = binder_format(w->binder, "%s_%zu", stem, *tried))))
        ++*tried;
    *(size_t *)map_add(taken, slice_of(name), sizeof *tried) = 1;
    return name;
}

const char *pig_alias(struct pig_writer *w, const char *wanted, const char *stem, const char *role)
{
    return wanted ? wanted
                  : pig_claim(w, &w->aliases, binder_format(w->binder, "%s_%s", stem, role));
}

const char *pig_short_name(const char *field)
{
    const char *colon = strrchr(field, ':');
    return colon ? colon + 1 : field;
}

static bool is_shared(const struct pig_rows *rows, size_t field, const char *name)
{
    size_t size = strlen(name);
    for (size_t i = 0; i < rows->field_count; i++) {
        const char *other = rows->fields[i], *end = other + strlen(other);
        if (i != field && (size_t)(end - other) >= size && strcmp(end - size, name) == 0 &&
            (end - size == other || *(end - size - 1) == ':'))
            return true;
    }
    return false;
}

void pig_refer(const struct pig_rows *rows, size_t field, struct pig_term *term)
{
    const char *whole = rows->fields[field], *name = pig_short_name(whole);
    while (name > whole && is_shared(rows, field, name))
        for (name -= strlen("::"); name > whole && name[-1] != ':';)
            name--;
    term->text = name;
    term->level = LEVEL_ATOM;
    term->field = field;
}
