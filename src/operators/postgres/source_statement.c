#include "operators/postgres/source_statement.h"

#include "base/spec.h"
#include "base/text.h"
#include "operators/cursor.h"

void statement_describe(struct buf *sql, struct slice query)
{
    buf_add(sql, SLICE_LITERAL("SELECT etl.* FROM (SELECT * FROM ("));
    buf_add(sql, query);
    buf_add(sql, SLICE_LITERAL(") AS query LIMIT 0) AS etl RIGHT JOIN (SELECT) AS one ON true"));
}

static void add_quoted(struct buf *sql, const char *text, char quote)
{
    buf_add_byte(sql, quote);
    for (; *text; text++) {
        if (*text == quote)
            buf_add_byte(sql, quote);
        buf_add_byte(sql, *text);
    }
    buf_add_byte(sql, quote);
}

static void add_column(struct buf *sql, const char *name)
{
    buf_add(sql, SLICE_LITERAL("query."));
    add_quoted(sql, name, '"');
}

/* Whether the field path is that column, or with `inside` may lead into it. */
static bool path_is_of(const char *path, const char *column, bool inside)
{
    size_t length = strlen(column);
    return strncmp(path, column, length) == 0 && (!path[length] || (inside && path[length] == '.'));
}

static bool check_path(const struct pg *pg, const char *option, const char *path, bool inside,
                       struct error *err)
{
    struct suggestion nearest = {.word = path};
    for (int i = 0; i < pg_columns(pg); i++) {
        if (path_is_of(path, pg_column_name(pg, i), inside))
            return true;
        text_suggest(&nearest, pg_column_name(pg, i));
    }
    if (nearest.best)
        return error_set(err, "the query has no column '%s' for '%s'; did you mean '%s'?", path,
                         option, nearest.best);
    return error_set(err, "the query has no column '%s' for '%s'; select one of that name", path,
                     option);
}

static bool check_columns(const struct pg *pg, const json_t *options, struct error *err)
{
    for (int i = 0; i < pg_columns(pg); i++)
        for (int j = 0; j < i; j++)
            if (strcmp(pg_column_name(pg, i), pg_column_name(pg, j)) == 0)
                return error_set(err, "the query has two columns named '%s'; rename one with AS",
                                 pg_column_name(pg, i));
    const json_t *key = json_object_get(options, "key");
    for (size_t i = 0; i < json_array_size(key); i++)
        if (!check_path(pg, "key", json_string_value(json_array_get(key, i)), true, err))
            return false;
    const char *cursor = spec_string(options, "cursor");
    return !cursor || check_path(pg, "cursor", cursor, false, err);
}

static bool is_in_key(const char *column, const json_t *key)
{
    for (size_t i = 0; i < json_array_size(key); i++)
        if (path_is_of(json_string_value(json_array_get(key, i)), column, true))
            return true;
    return false;
}

static void add_mark(struct buf *sql, const struct pg *pg, const json_t *options)
{
    if (spec_string(options, "cursor")) {
        buf_add(sql, SLICE_LITERAL("to_json("));
        add_column(sql, spec_string(options, "cursor"));
        buf_add(sql, SLICE_LITERAL(") #>> '{}'"));
    } else if (spec_bool(options, "deletes")) {
        buf_add(sql, SLICE_LITERAL("json_build_object("));
        for (int i = 0; i < pg_columns(pg); i++) {
            if (!is_in_key(pg_column_name(pg, i), json_object_get(options, "key")))
                continue;
            add_quoted(sql, pg_column_name(pg, i), '\'');
            buf_add_byte(sql, ',');
            add_column(sql, pg_column_name(pg, i));
            buf_add_byte(sql, ',');
        }
        sql->size--;
        buf_add(sql, SLICE_LITERAL(")::text"));
    } else {
        buf_add(sql, SLICE_LITERAL("NULL::text"));
    }
}

/* The planner drops the ORDER BY if the query has that order already. OFFSET 0 keeps it from
 * making the JSON once for each use. */
bool statement_select(struct buf *sql, struct slice query, const struct pg *described,
                      const json_t *options, struct error *err)
{
    if (!check_columns(described, options, err))
        return false;
    const char *cursor = spec_string(options, "cursor");
    long long longest = spec_int(options, "max_record");
    buf_format(sql,
               "SELECT CASE WHEN octet_length(j) > %lld THEN left(j, %d) ELSE j END,"
               " CASE WHEN octet_length(j) > %lld THEN octet_length(j) END,"
               " CASE WHEN octet_length(mark) <= %lld THEN mark END"
               " FROM (SELECT row_to_json(query.*)::text AS j, ",
               longest, FRAMER_HEAD, longest, cursor ? CURSOR_LONGEST : longest);
    add_mark(sql, described, options);
    buf_add(sql, SLICE_LITERAL(" AS mark FROM ("));
    buf_add(sql, query);
    buf_add(sql, SLICE_LITERAL(") AS query"));
    if (cursor) {
        buf_add(sql, SLICE_LITERAL(" ORDER BY "));
        add_column(sql, cursor);
    }
    buf_add(sql, SLICE_LITERAL(" OFFSET 0) AS etl"));
    return true;
}
