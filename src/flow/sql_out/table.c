/* The types and the constraints of a table's columns. */
#include "flow/dictionary.h"
#include "flow/sql_in/traits.h"
#include "flow/sql_out/writer.h"

#include <stdlib.h>

const char *sql_column_type(struct flow *f, enum sql_dialect dialect, struct declared_type type)
{
    if (dialect == SQL_HOSTED)
        return sql_needs_collation(type.type) ? "COLLATE " HOSTED_COLLATION : "";
    const char *engine = dialect == SQL_POSTGRES ? "postgres" : "sqlite";
    const char *name = dictionary_type(f->dictionary, engine, type);
    if (type.type == TYPE_TEXT && type.precision >= 0)
        name = dictionary_operator(f->dictionary, engine, type.is_padded ? "char" : "varchar");
    if (!name) {
        refuse(f->binder, 0, "%s has no type %s; cast the value to another",
               language_named(engine)->title, dictionary_type_word(type));
        return "";
    }
    if (type.precision < 0)
        return name;
    if (type.type == TYPE_NUMERIC)
        return binder_format(f->binder, "%s(%d,%d)", name, type.precision, type.scale);
    return binder_format(f->binder, "%s(%d)", name, type.precision);
}

static const char *write_default(struct sql_writer *w, const struct dataset_field *field)
{
    const char *text = trait(&field->traits, TRAIT_DEFAULT);
    if (trait(&field->traits, TRAIT_COMPUTED) &&
        !trait_is(&field->traits, TRAIT_COMPUTED, BY_DATABASE))
        flow_remark(w->flow, 0,
                    "the column %s loses its computed default, which this flow's own inserts spell "
                    "out; give it again for others",
                    field->name);
    if (!text)
        return "";
    struct expr *x = expr_cast(w->binder, expr_text(w->binder, text, 0), field->type, 0);
    struct fragment value = x->kind == EXPR_CONSTANT
                                ? sqlw_constant(w, x->constant, field->type, true, 0)
                                : sqlw_string(w, slice_of(text), 0);
    bool is_literal = w->dialect == SQL_POSTGRES || !strchr(value.text, '(');
    return sqlw_format(w, is_literal ? " DEFAULT %s" : " DEFAULT (%s)", value.text);
}

/* NULL if the table has none. */
static const char *write_key(struct sql_writer *w, const struct dataset *d, const char **names)
{
    const char **places = sqlw_texts(w, d->field_count);
    for (size_t i = 0; i < d->field_count; i++) {
        const char *position = trait(&d->fields[i].traits, TRAIT_KEY);
        size_t place = position ? strtoul(position, NULL, 10) : 0;
        if (place >= 1 && place <= d->field_count)
            places[place - 1] = names[i];
    }
    size_t count = 0;
    while (places[count])
        count++;
    return count > 0 ? sqlw_format(w, "PRIMARY KEY (%s)", sqlw_commas(w, places, count)) : NULL;
}

const char *sqlw_definition(struct sql_writer *w, const struct dataset *d, size_t at)
{
    const char **names = sql_field_names(w->flow, w->dialect, d);
    struct buf out = {0};
    for (size_t i = 0; i < d->field_count; i++) {
        const struct traits *t = &d->fields[i].traits;
        if (!dictionary_type(w->flow->dictionary, w->engine, d->fields[i].type))
            refuse(w->binder, at, "%s has no type for the column %s, which is %s; cast it",
                   language_named(w->engine)->title, names[i],
                   declared_name(w->binder, d->fields[i].type));
        /* SQLite lets a key be NULL. */
        bool is_needed = trait(t, TRAIT_NOT_NULL) || trait(t, TRAIT_KEY);
        buf_format(&out, "%s\n  %s %s%s%s%s", i > 0 ? "," : "", names[i],
                   sql_column_type(w->flow, w->dialect, d->fields[i].type),
                   is_needed ? " NOT NULL" : "", trait(t, TRAIT_UNIQUE) ? " UNIQUE" : "",
                   write_default(w, &d->fields[i]));
    }
    if (d->field_count == 0 && w->dialect != SQL_POSTGRES)
        refuse(w->binder, at, "a table of SQLite's needs a column, and %s has none", d->name);
    const char *key = write_key(w, d, names);
    if (key)
        buf_format(&out, ",\n  %s", key);
    return sqlw_format(w, "(%s\n)", sqlw_keep(w, &out));
}

const char *sql_table_definition(struct flow *f, enum sql_dialect dialect, const struct dataset *d)
{
    struct sql_writer w;
    sqlw_begin(&w, f, dialect);
    const char *text = sqlw_definition(&w, d, 0);
    sqlw_end(&w);
    return text;
}
