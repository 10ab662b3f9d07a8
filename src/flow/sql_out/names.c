/* Names that an engine takes as they are meant: quoted, short enough, and no two alike. */
#include "flow/sql_out/writer.h"

#include <ctype.h>
#include <sqlite3.h>
#include <stdio.h>

enum {
    LONGEST_POSTGRES_NAME = 63
};

/* PostgreSQL's keywords, save those that may be any name. SQLite's text has them in quotes too, as
 * it is read back by PostgreSQL's grammar. */
static const char keywords[] =
    " all analyse analyze and any array as asc asymmetric authorization between bigint binary bit"
    " boolean both case cast char character check coalesce collate collation column concurrently"
    " constraint create cross current_catalog current_date current_role current_schema current_time"
    " current_timestamp current_user dec decimal default deferrable desc distinct do else end"
    " except exists extract false fetch float for foreign freeze from full grant greatest group"
    " grouping having ilike in initially inner inout int integer intersect interval into is isnull"
    " join json json_array json_arrayagg json_exists json_object json_objectagg json_query"
    " json_scalar json_serialize json_table json_value lateral leading least left like limit"
    " localtime localtimestamp merge_action national natural nchar none normalize not notnull null"
    " nullif numeric offset on only or order out outer overlaps overlay placing position precision"
    " primary real references returning right row select session_user setof similar smallint some"
    " substring symmetric system_user table tablesample then time timestamp to trailing treat trim"
    " true union unique user using values varchar variadic verbose when where window with"
    " xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot"
    " xmlserialize xmltable ";

static bool is_bare(enum sql_dialect dialect, const char *name)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789");
    if (size == 0 || name[size] || isdigit((unsigned char)*name) || size > LONGEST_POSTGRES_NAME)
        return false;
    char word[LONGEST_POSTGRES_NAME + sizeof "  "];
    (void)snprintf(word, sizeof word, " %.*s ", (int)size, name);
    return !strstr(keywords, word) &&
           (dialect == SQL_POSTGRES || !sqlite3_keyword_check(name, (int)size));
}

const char *sql_name(struct flow *f, enum sql_dialect dialect, const char *name)
{
    if (is_bare(dialect, name))
        return name;
    char *quoted = binder_new(f->binder, 2 * strlen(name) + sizeof "\"\"", 1), *end = quoted;
    *end++ = '"';
    for (; *name; name++) {
        if (*name == '"')
            *end++ = '"';
        *end++ = *name;
    }
    *end = '"';
    return quoted;
}

const char *sqlw_name(struct sql_writer *w, const char *name)
{
    return sql_name(w->flow, w->dialect, name);
}

const char *sql_table_name(struct flow *f, enum sql_dialect dialect, const struct dataset *table)
{
    const char *name = sql_name(f, dialect, table->name);
    if (!table->schema || (dialect != SQL_POSTGRES && strcmp(table->schema, "public") == 0))
        return name;
    return binder_format(f->binder, "%s.%s", sql_name(f, dialect, table->schema), name);
}

/* SQLite ignores case even within quotes. */
static struct slice fold(struct buf *key, const char *name)
{
    key->size = 0;
    for (; *name; name++)
        buf_add_byte(key, (char)tolower((unsigned char)*name));
    return buf_slice(key);
}

void sqlw_reserve(struct map *taken, const char *name)
{
    struct buf key = {0};
    map_add(taken, fold(&key, name), sizeof(size_t));
    buf_free(&key);
}

/* SQLite renames a subquery's column that is called true or false. */
static bool is_taken(enum sql_dialect dialect, const struct map *taken, const struct map *also,
                     struct slice key)
{
    bool is_truth =
        slice_equal(key, SLICE_LITERAL("true")) || slice_equal(key, SLICE_LITERAL("false"));
    return map_find(taken, key) || (also && map_find(also, key)) ||
           (is_truth && dialect != SQL_POSTGRES);
}

/* Names are cut for SQLite too, or they could not be read back. */
static const char *with_suffix(struct flow *f, const char *name, const char *suffix)
{
    size_t size = MIN(strlen(name), LONGEST_POSTGRES_NAME - strlen(suffix));
    while (size > 0 && (name[size] & 0xc0) == 0x80)
        size--;
    return name[size] || *suffix ? binder_format(f->binder, "%.*s%s", (int)size, name, suffix)
                                 : name;
}

const char *sqlw_claim(struct flow *f, enum sql_dialect dialect, struct map *taken,
                       const struct map *also, const char *wish)
{
    struct buf key = {0};
    const char *name = wish = with_suffix(f, *wish ? wish : "unnamed", "");
    size_t *tried = map_find(taken, fold(&key, wish)), number = tried ? MAX(*tried, 1) : 1;
    while (is_taken(dialect, taken, also, fold(&key, name)))
        name = with_suffix(f, wish, binder_format(f->binder, "_%zu", ++number));
    if (tried)
        *tried = number;
    map_add(taken, buf_slice(&key), sizeof(size_t));
    buf_free(&key);
    return name;
}

const char **sqlw_column_names(struct flow *f, enum sql_dialect dialect,
                               struct column *const *columns, size_t count)
{
    const char **names = binder_new(f->binder, count + 1, sizeof *names);
    struct map taken = {0};
    for (size_t i = 0; i < count; i++)
        names[i] = sql_name(f, dialect, sqlw_claim(f, dialect, &taken, NULL, columns[i]->name));
    map_free(&taken);
    return names;
}

const char **sql_column_names(struct flow *f, enum sql_dialect dialect, const struct flow_step *s)
{
    return sqlw_column_names(f, dialect, s->columns, s->column_count);
}

const char **sql_field_names(struct flow *f, enum sql_dialect dialect, const struct dataset *d)
{
    const char **names = binder_new(f->binder, d->field_count + 1, sizeof *names);
    struct map taken = {0}, exact = {0};
    for (size_t i = 0; i < d->field_count; i++) {
        const char *name = d->fields[i].name;
        /* A table of PostgreSQL's may well have both "id" and "ID". */
        bool is_free = dialect == SQL_POSTGRES && *name && strlen(name) <= LONGEST_POSTGRES_NAME &&
                       !map_find(&exact, slice_of(name));
        if (is_free)
            sqlw_reserve(&taken, name);
        else
            name =
                sqlw_claim(f, dialect == SQL_HOSTED ? dialect : SQL_POSTGRES, &taken, NULL, name);
        map_add(&exact, slice_of(name), 1);
        names[i] = sql_name(f, dialect, name);
    }
    map_free(&exact);
    map_free(&taken);
    return names;
}
