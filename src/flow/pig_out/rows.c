/* FOREACH, which is put off until something needs its fields. */
#include "flow/pig_out/writer.h"

struct pig_rows pig_with_columns(struct pig_writer *w, struct pig_rows rows,
                                 struct column *const *columns, size_t count)
{
    rows.columns = columns;
    rows.terms = binder_new(w->binder, count + 1, sizeof *rows.terms);
    rows.count = count;
    for (size_t i = 0; i < count; i++)
        rows.terms[i] = pig_term("null", LEVEL_ATOM);
    return rows;
}

static const char *wish_of(const struct pig_rows *rows, const struct pig_term *term)
{
    return term->name                ? term->name
           : term->field != NO_FIELD ? pig_short_name(rows->fields[term->field])
                                     : "value";
}

void pig_generate(struct pig_writer *w, struct pig_rows *rows, const char *alias)
{
    size_t count = MAX(rows->count, 1);
    const char **items = binder_new(w->binder, count, sizeof *items);
    const char **fields = binder_new(w->binder, count, sizeof *fields);
    struct map taken = {0};
    items[0] = "1 AS one";
    fields[0] = "one";
    for (size_t i = 0; i < rows->count; i++) {
        struct pig_term *term = &rows->terms[i];
        fields[i] = pig_claim(w, &taken, wish_of(rows, term));
        items[i] =
            term->field != NO_FIELD && strcmp(rows->fields[term->field], fields[i]) == 0
                ? fields[i]
                : binder_format(w->binder, "%s AS %s", pig_operand(w, *term, LEVEL_SUM), fields[i]);
    }
    map_free(&taken);
    alias = pig_alias(w, alias, rows->stem, "values");
    const char *list = pig_list(w, items, count, ",");
    if (rows->block)
        pig_say(w, "nested foreach", TEXTS(alias, rows->alias, rows->block, list));
    else
        pig_say(w, "foreach", TEXTS(alias, rows->alias, list));
    *rows = (struct pig_rows){alias, rows->stem,    fields,      count,
                              NULL,  rows->columns, rows->terms, rows->count};
    for (size_t i = 0; i < rows->count; i++) {
        rows->terms[i].text = fields[i];
        rows->terms[i].level = LEVEL_ATOM;
        rows->terms[i].field = i;
    }
}

static bool are_fields(const struct pig_term *terms, size_t count)
{
    while (count > 0 && terms[count - 1].field != NO_FIELD)
        count--;
    return count == 0;
}

void pig_flush(struct pig_writer *w, struct pig_rows *rows, struct pig_term *more, size_t count)
{
    if (are_fields(rows->terms, rows->count) && are_fields(more, count) && !rows->block)
        return;
    size_t total = rows->count + count;
    struct pig_rows all = pig_with_columns(w, *rows, rows->columns, total);
    size_t *fields = binder_new(w->binder, total + 1, sizeof *fields);
    all.count = 0;
    for (size_t i = 0; i < total; i++) {
        const struct pig_term *term = i < rows->count ? &rows->terms[i] : &more[i - rows->count];
        while (fields[i] < all.count && strcmp(all.terms[fields[i]].text, term->text) != 0)
            fields[i]++;
        if (fields[i] == all.count)
            all.terms[all.count++] = *term;
    }
    pig_generate(w, &all, NULL);
    for (size_t i = 0; i < total; i++)
        pig_refer(&all, fields[i], i < rows->count ? &rows->terms[i] : &more[i - rows->count]);
    all.terms = rows->terms;
    all.count = rows->count;
    *rows = all;
}

void pig_make_exact(struct pig_writer *w, struct pig_rows *rows, bool by_name, const char *alias)
{
    bool is_exact = rows->count == rows->field_count && !rows->block;
    for (size_t i = 0; is_exact && i < rows->count; i++)
        is_exact =
            rows->terms[i].field == i &&
            (!by_name || strcmp(rows->fields[i], pig_name(w, wish_of(rows, &rows->terms[i]))) == 0);
    if (!is_exact)
        pig_generate(w, rows, alias);
}
