/* The `file` and `postgres` sinks. */
#include "flow/topology_in/reader.h"

#include "flow/files/style.h"
#include "flow/sql_in/traits.h"

#include <ctype.h>

/* As SQL would read it. */
static const char *fold(struct binder *b, const char *name)
{
    if (!name || name[0] == '"')
        return name ? binder_format(b, "%.*s", (int)strcspn(name + 1, "\""), name + 1) : NULL;
    char *folded = binder_format(b, "%s", name);
    for (char *c = folded; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return folded;
}

/* With no fields if it is not known, and NULL if its name is not. */
static struct dataset *find_table(struct blueprint *p, const struct station *s)
{
    const json_t *own = json_object_get(s->options, "postgres");
    const char *whole = json_string_value(station_option(p, s, own, "table"));
    if (!whole)
        return NULL;
    const char *dot = strchr(whole, '.'), *name = dot ? dot + 1 : whole;
    const char *schema = dot ? binder_format(p->b, "%.*s", (int)(dot - whole), whole) : NULL;
    schema = schema && strcmp(schema, "public") == 0 ? NULL : schema;
    struct dataset *d = flow_table(p->flow, schema, name, s->at);
    d = d ? d : flow_table(p->flow, fold(p->b, schema), fold(p->b, name), s->at);
    if (!d) {
        d = dataset_new(p->flow, DATASET_TABLE, fold(p->b, name));
        d->schema = fold(p->b, schema);
    }
    return d;
}

struct dataset *sink_target(struct blueprint *p, const struct station *s)
{
    struct dataset *d = spec_is(s->spec, "kind", "postgres") ? find_table(p, s) : NULL;
    const char *path = spec_is(s->spec, "kind", "file") ? station_path(p, s) : NULL;
    if (path) {
        d = dataset_new(p->flow, DATASET_FILE, s->name);
        d->path = path;
        d->style = jsonl_style.name;
    } else if (d) {
        d->fields = NULL;
        d->field_count = 0;
    }
    return d;
}

static void add_write(struct blueprint *p, const struct station *s, struct plan *rows,
                      struct dataset *to)
{
    if (!to || flow_failed(p->flow))
        return;
    struct flow_step *write = flow_write(p->flow, s->name, rows, to, WRITE_APPEND, s->at);
    trait_set(p->flow, &write->traits, "stage", s->name);
}

void sink_write_file(struct blueprint *p, const struct station *s, struct plan *rows)
{
    add_write(p, s, rows, sink_target(p, s));
}

/* The sink gives the server each value as text. Whether a cast comes to the same. */
static bool is_read_as_cast(enum type from, enum type to)
{
    bool is_exact = from == TYPE_INTEGER || from == TYPE_NUMERIC;
    return from == to || (from == TYPE_TEXT && to != TYPE_JSON) ||
           (is_exact && (to == TYPE_NUMERIC || to == TYPE_FLOAT || to == TYPE_TEXT)) ||
           (to == TYPE_TEXT && (from == TYPE_BOOLEAN || from == TYPE_DATE)) ||
           (from >= TYPE_DATE && from <= TYPE_TIMESTAMPTZ && from != TYPE_TIME &&
            (to == TYPE_TIMESTAMP || to == TYPE_TIMESTAMPTZ));
}

static struct expr *fit(struct blueprint *p, const struct station *s, struct expr *x,
                        const struct dataset_field *field)
{
    struct declared_type to = field->type;
    if (!is_read_as_cast(x->type, to.type))
        return refuse(p->b, s->at, "the column %s is of type %s, and its field of type %s",
                      field->name, declared_name(p->b, to), type_name(x->type));
    if (x->type == TYPE_TEXT && to.type != TYPE_TEXT)
        x = expr_template(p->b, "nullif($1, '')", EXPRS(x), NULL, s->at);
    /* A cast would cut text that is too long. */
    return expr_cast(p->b, x, to.type == TYPE_TEXT ? declared_plain(TYPE_TEXT) : to, s->at);
}

/* The column of `rows` that goes into a table's; NULL if that takes its default. */
static struct column *source_for(struct blueprint *p, const struct station *s,
                                 const struct plan *rows, const char *name)
{
    json_t *columns = json_object_get(json_object_get(s->options, "postgres"), "columns");
    const char *path = json_string_value(station_option(p, s, columns, name)), *other = NULL;
    json_t *field = NULL;
    if (path && !records_column(rows, path))
        refuse(p->b, s->at, "'%s' in its 'columns' is no field at the top of its records", path);
    json_object_foreach(columns, other, field)
        if (!path && spec_is(columns, other, name))
            return NULL;
    return records_column(rows, path ? path : name);
}

/* NULL if it is left to the database. */
static struct expr *default_of(struct blueprint *p, const struct station *s,
                               const struct dataset_field *field)
{
    const char *constant = trait(&field->traits, TRAIT_DEFAULT);
    if (trait_is(&field->traits, TRAIT_COMPUTED, BY_DATABASE))
        return NULL;
    if (trait(&field->traits, TRAIT_COMPUTED))
        return refuse(p->b, s->at, "only the database has the default of the column %s; give --db",
                      field->name);
    return constant ? expr_cast(p->b, expr_text(p->b, constant, s->at), field->type, s->at)
                    : expr_null(p->b, field->type, s->at);
}

void sink_write_postgres(struct blueprint *p, const struct station *s, struct plan *rows)
{
    if (json_object_get(json_object_get(s->options, "postgres"), "upsert"))
        refuse(p->b, s->at, "with 'upsert', its rows depend on the order of its records");
    const struct dataset *table = flow_failed(p->flow) ? NULL : find_table(p, s);
    if (table && table->field_count == 0)
        refuse(p->b, s->at, "the table \"%s\" is not known; give --schema or --db", table->name);
    if (!table || flow_failed(p->flow))
        return;
    struct dataset *to = dataset_copy(p->flow, table);
    struct plan *fitted = plan_new(p->b, PLAN_PROJECT, rows, s->at);
    bool has_any = false;
    to->fields = NULL;
    to->field_count = 0;
    for (const struct dataset_field *field = table->fields;
         field < table->fields + table->field_count; field++) {
        const struct column *from = source_for(p, s, rows, field->name);
        struct expr *x =
            from ? fit(p, s, expr_column(p->b, from, s->at), field) : default_of(p, s, field);
        has_any |= from != NULL;
        if (!x)
            continue;
        plan_bind(p->b, fitted, field->name, x);
        *APPEND(p->b, to->fields, to->field_count) = *field;
    }
    if (!has_any)
        refuse(p->b, s->at, "its records have no field for any column of %s", table->name);
    add_write(p, s, fitted, to);
}
