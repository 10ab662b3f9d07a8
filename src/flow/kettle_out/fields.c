/* The fields of rows: their names, and the columns that stand for them. */
#include "flow/kettle_out/writer.h"

#include <strings.h>

#define TEMPORARY "tmp_"

enum {
    MOST_FIELDS = 4000
};

struct kout_rows kout_copy(struct kout *w, const struct kout_rows *rows)
{
    struct kout_rows twin = *rows;
    twin.fields = NULL;
    twin.count = 0;
    for (size_t i = 0; i < rows->count && !flow_failed(w->flow); i++)
        *APPEND(w->b, twin.fields, twin.count) = rows->fields[i];
    return twin;
}

struct kout_field *kout_find(const struct kout_rows *rows, const char *name)
{
    for (size_t i = 0; i < rows->count; i++)
        if (strcasecmp(rows->fields[i].name, name) == 0)
            return &rows->fields[i];
    return NULL;
}

const char *kout_fresh(struct kout *w, const struct kout_rows *rows, const char *wish)
{
    const char *name = wish && *wish ? wish : NULL;
    for (size_t n = 2; !name || (kout_find(rows, name) && !flow_failed(w->flow)); n++)
        name = wish && *wish ? binder_format(w->b, "%s_%zu", wish, n < 20 ? n : ++w->temporaries)
                             : binder_format(w->b, TEMPORARY "%zu", ++w->temporaries);
    return name;
}

const char *kout_wish(struct kout *w, const struct column *column)
{
    const char **wished = map_find(&w->wishes, ADDRESS_KEY(column));
    const char *name = wished ? *wished : column->name;
    /* A Calculator may still know a temporary field that the rows have lost. */
    return name && strncasecmp(name, TEMPORARY, strlen(TEMPORARY)) != 0 ? name : NULL;
}

struct kout_field *kout_add(struct kout *w, struct kout_rows *rows, const char *wish,
                            struct declared_type type)
{
    if (rows->count >= MOST_FIELDS)
        refuse(w->b, w->at, "the rows would have more than %d fields in Kettle", MOST_FIELDS);
    const char *name = kout_fresh(w, rows, wish);
    struct kout_field *field = APPEND(w->b, rows->fields, rows->count);
    *field =
        (struct kout_field){.name = name, .kind = kettle_type(w->flow, type, w->at), .type = type};
    return field;
}

void kout_bind(struct kout *w, const struct column *column, const char *name)
{
    *(const char **)map_add(&w->bound, ADDRESS_KEY(column), sizeof name) = name;
}

struct kout_field kout_field_of(struct kout *w, const struct kout_rows *rows,
                                const struct column *column)
{
    const char **name = map_find(&w->bound, ADDRESS_KEY(column));
    const struct kout_field *found = name && *name ? kout_find(rows, *name) : NULL;
    if (!found)
        refuse(w->b, w->at, "the column %s does not reach the step that needs it", column->name);
    struct kout_field field = found ? *found : (struct kout_field){.name = "", .kind = "String"};
    field.type = column->declared;
    return field;
}

struct expr *kout_expr_of(struct kout *w, struct kout_field field)
{
    struct column *column = column_declare(w->b, field.name, field.type);
    kout_bind(w, column, field.name);
    return expr_column(w->b, column, w->at);
}

const char *kout_use(struct kout *w, struct kout_field field)
{
    if (field.number)
        map_add(w->numbers, ADDRESS_KEY(field.number), 1);
    w->lacks_number |= field.is_ghost;
    return field.name;
}

static bool has_layout(const struct kout_rows *rows, const struct kout_field *picks,
                       const char *const *names, size_t count)
{
    size_t k = 0;
    for (size_t i = 0;; i++, k++) {
        while (i < count && picks[i].is_ghost)
            i++;
        while (k < rows->count && rows->fields[k].is_ghost)
            k++;
        if (i == count || k == rows->count)
            return i == count && k == rows->count;
        if (strcmp(rows->fields[k].name, picks[i].name) != 0 ||
            strcmp(picks[i].name, names[i]) != 0)
            return false;
    }
}

static void put_pick(struct xml_writer *xml, const char *name, const char *new_name)
{
    KOUT_GROUP(xml, "field", "name", name, "rename", strcmp(name, new_name) != 0 ? new_name : NULL,
               "length", "-2", "precision", "-2");
}

void kout_select(struct kout *w, struct kout_rows *rows, const struct kout_field *picks,
                 const char *const *names, size_t count)
{
    size_t real = 0;
    for (size_t i = 0; i < count; i++)
        real += !picks[i].is_ghost;
    /* The step must be given a field. */
    struct kout_field filler = {0};
    if (real == 0)
        filler = kout_compute(w, rows, expr_integer(w->b, 1, w->at), "one");
    if (real == 0 || !has_layout(rows, picks, names, count)) {
        struct xml_writer *xml = kout_then(w, rows, kout_operator(w, "project"), "Select values");
        xml_open(xml, "fields", NULL);
        for (size_t i = 0; i < count; i++)
            if (!picks[i].is_ghost)
                put_pick(xml, picks[i].name, names[i]);
        if (real == 0)
            put_pick(xml, filler.name, "one");
        xml_put(xml, "select_unspecified", "N");
        xml_close(xml, "fields");
    }
    rows->fields = NULL;
    rows->count = 0;
    for (size_t i = 0; i < count; i++) {
        *APPEND(w->b, rows->fields, rows->count) = picks[i];
        rows->fields[i].name = names[i];
    }
    filler.name = "one";
    if (real == 0)
        *APPEND(w->b, rows->fields, rows->count) = filler;
}

struct kout_rows kout_merge(struct kout *w, const struct kout_rows *ways, size_t count,
                            const char *name)
{
    struct kout_rows all = kout_copy(w, &ways[0]);
    all.node = kout_node(w, kout_operator(w, "union"), name);
    all.branch = BRANCH_ALL;
    all.is_shuffled = true;
    all.counter = NULL;
    for (const struct kout_rows *way = ways; way < ways + count; way++) {
        kout_link(w, way, all.node, NULL);
        for (size_t i = 0; i < MIN(all.count, way->count); i++)
            all.fields[i].is_filled &= way->fields[i].is_filled;
    }
    return all;
}
