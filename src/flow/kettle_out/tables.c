/* TableInput and TableOutput, and the connections that they use. */
#include "flow/kettle_out/writer.h"

#include <strings.h>

#define OWN_CONNECTION "db"

enum {
    WIDE_NUMERIC = 38
};

/* What a connection has: from the traits of a table that came from Kettle, or else these. */
static const struct {
    const char *element, *usual;
    const char *parameter, *preset, *description;
} settings[] = {
    {"server", "${DB_HOST}", "DB_HOST", "localhost", "The host of the PostgreSQL server"},
    {"type", .usual = "POSTGRESQL"},
    {"access", .usual = "Native"},
    {"database", "${DB_NAME}", "DB_NAME", NULL, "The database"},
    {"port", "${DB_PORT}", "DB_PORT", "5432", "The port of the server"},
    {"username", "${DB_USER}", "DB_USER", NULL, "The user"},
    {"password", "${DB_PASSWORD}", "DB_PASSWORD", NULL, "The user's password"},
};

static const char *connection_name(const struct dataset *d)
{
    const char *name = trait(&d->traits, "connection");
    return name ? name : OWN_CONNECTION;
}

static bool is_own(const struct dataset *d)
{
    return !trait(&d->traits, "connection.type");
}

static bool is_postgres(const struct dataset *d)
{
    return is_own(d) || trait_is(&d->traits, "connection.type", "POSTGRESQL");
}

static const char *use_connection(struct kout *w, const struct dataset *d)
{
    for (size_t i = 0; i < w->connection_count; i++)
        if (strcasecmp(connection_name(w->connections[i]), connection_name(d)) == 0)
            return connection_name(d);
    *APPEND(w->b, w->connections, w->connection_count) = d;
    if (!is_own(d))
        flow_remark(w->flow, w->at,
                    "the connection %s keeps its address and its account; set any other options, "
                    "and any variables in it, again",
                    connection_name(d));
    return connection_name(d);
}

void kout_put_parameters(struct kout *w, struct xml_writer *xml)
{
    bool has_own = false;
    for (size_t i = 0; i < w->connection_count; i++)
        has_own |= is_own(w->connections[i]);
    xml_open(xml, "parameters", NULL);
    for (size_t i = 0; has_own && i < COUNT_OF(settings); i++)
        if (settings[i].parameter)
            KOUT_GROUP(xml, "parameter", "name", settings[i].parameter, "default_value",
                       settings[i].preset, "description", settings[i].description);
    xml_close(xml, "parameters");
}

void kout_put_connections(struct kout *w, struct xml_writer *xml)
{
    static const char *const abilities[] = {"QUOTE_ALL_FIELDS", "SUPPORTS_BOOLEAN_DATA_TYPE",
                                            "SUPPORTS_TIMESTAMP_DATA_TYPE"};
    for (size_t k = 0; k < w->connection_count; k++) {
        const struct dataset *d = w->connections[k];
        xml_open(xml, "connection", NULL);
        xml_put(xml, "name", connection_name(d));
        for (size_t i = 0; i < COUNT_OF(settings); i++) {
            const char *key = binder_format(w->b, "connection.%s", settings[i].element);
            xml_put(xml, settings[i].element,
                    is_own(d) ? settings[i].usual : trait(&d->traits, key));
        }
        xml_open(xml, "attributes", NULL);
        for (size_t i = 0; is_postgres(d) && i < COUNT_OF(abilities); i++)
            KOUT_GROUP(xml, "attribute", "code", abilities[i], "attribute", "Y");
        xml_close(xml, "attributes");
        xml_close(xml, "connection");
    }
}

/* Other databases have other quotes, so a plain name goes without. */
static void add_name(struct buf *out, const struct dataset *d, const char *name)
{
    bool is_plain = !is_postgres(d) && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")];
    buf_add(out, is_plain ? SLICE_NONE : SLICE_LITERAL("\""));
    for (; *name; name++)
        buf_add(out, *name == '"' ? SLICE_LITERAL("\"\"") : (struct slice){name, 1});
    buf_add(out, is_plain ? SLICE_NONE : SLICE_LITERAL("\""));
}

static void add_table_name(struct buf *out, const struct dataset *d)
{
    if (d->schema) {
        add_name(out, d, d->schema);
        buf_add_byte(out, '.');
    }
    add_name(out, d, d->name);
}

/* Kettle would take a short numeric for a double, and keep the spaces at the end of a char(n). */
static void add_column(struct buf *out, const struct dataset *d, const struct dataset_field *field,
                       const char *name)
{
    struct declared_type type = field->type;
    bool is_short =
        type.type == TYPE_NUMERIC && type.precision >= 0 && type.precision < WIDE_NUMERIC;
    bool is_cast = is_postgres(d) && (is_short || type.is_padded);
    buf_add(out, slice_of(is_cast ? "CAST(" : ""));
    add_name(out, d, field->name);
    if (is_cast && is_short)
        buf_format(out, " AS numeric(%d, %d))", WIDE_NUMERIC, type.scale);
    else if (is_cast)
        buf_format(out, " AS text)");
    if (is_cast || strcmp(name, field->name) != 0) {
        buf_format(out, " AS ");
        add_name(out, d, name);
    }
}

struct kout_rows kout_table_input(struct kout *w, const struct flow_step *s, const bool *is_used,
                                  const char **names)
{
    const struct dataset *d = s->dataset;
    struct kout_rows rows = {.node = kout_node(w, kout_operator(w, "read table"), s->name)};
    struct buf sql = {0};
    for (size_t i = 0; i < d->field_count; i++) {
        if (!is_used[i])
            continue;
        buf_add(&sql, slice_of(rows.count == 0 ? "SELECT\n  " : ",\n  "));
        struct kout_field *field = kout_add(w, &rows, d->fields[i].name, d->fields[i].type);
        field->is_filled = trait(&d->fields[i].traits, "not null") != NULL;
        names[i] = field->name;
        add_column(&sql, d, &d->fields[i], field->name);
    }
    if (rows.count == 0)
        buf_format(&sql, "SELECT 1 AS %s",
                   kout_add(w, &rows, "one", declared_plain(TYPE_INTEGER))->name);
    buf_format(&sql, "\nFROM ");
    add_table_name(&sql, d);
    KOUT_PUT(&rows.node->xml, "connection", use_connection(w, d), "sql", buf_string(&sql), "limit",
             "0", "lookup", NULL, "execute_each_row", "N", "variables_active", "N",
             "lazy_conversion_active", "N");
    buf_free(&sql);
    return rows;
}

static void note_table(struct kout *w, const struct dataset *d)
{
    flow_remark(w->flow, w->at,
                "a transformation makes no tables; run the CREATE TABLE in its note first");
    buf_format(&w->notes, "CREATE TABLE ");
    add_table_name(&w->notes, d);
    for (size_t i = 0; i < d->field_count; i++) {
        buf_format(&w->notes, "%s\n  ", i == 0 ? " (" : ",");
        add_name(&w->notes, d, d->fields[i].name);
        buf_format(&w->notes, " %s", declared_name(w->b, d->fields[i].type));
    }
    buf_format(&w->notes, "\n);\n");
}

/* Kettle puts a name that has a quote in it into its SQL as it is. */
static const char *quotable(struct kout *w, const char *name)
{
    if (name && strchr(name, '"'))
        refuse(w->b, w->at, "Kettle cannot write to a table or a column named %s; rename it", name);
    return name ? kettle_literal(w->flow, name, w->at) : NULL;
}

void kout_table_output(struct kout *w, struct kout_rows *rows, const struct flow_step *s,
                       const char *const *names)
{
    const struct dataset *d = s->dataset;
    if (s->mode == WRITE_CREATE)
        note_table(w, d);
    struct xml_writer *xml = kout_then(w, rows, kout_operator(w, "write table"), s->name);
    KOUT_PUT(xml, "connection", use_connection(w, d), "schema", quotable(w, d->schema), "table",
             quotable(w, d->name), "commit", "1000", "truncate",
             KOUT_FLAG(s->mode == WRITE_REPLACE), "ignore_errors", "N", "use_batch", "Y",
             "specify_fields", "Y", "partitioning_enabled", "N", "tablename_in_field", "N",
             "tablename_in_table", "Y", "return_keys", "N");
    xml_open(xml, "fields", NULL);
    for (size_t i = 0; i < d->field_count; i++)
        KOUT_GROUP(xml, "field", "column_name", quotable(w, d->fields[i].name), "stream_name",
                   names[i]);
    xml_close(xml, "fields");
}
