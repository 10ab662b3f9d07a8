#include "operators/lookup/fetch.h"

#include "base/clock.h"
#include "base/jwalk.h"

#include <inttypes.h>

static const char settings[] =
    "SELECT set_config(name, value, true) FROM (VALUES ('TimeZone', 'UTC'), ('DateStyle', 'ISO'),"
    " ('IntervalStyle', 'iso_8601'), ('extra_float_digits', '3'), ('bytea_output', 'hex'),"
    " ('standard_conforming_strings', 'on'), ('jit', 'off')) AS settings (name, value)";

/* The type in which a key's text is compared with its column. */
static const char *const compared_as[] = {
    [SPELLING_INTEGER] = "bigint", [SPELLING_NUMERIC] = "numeric", [SPELLING_TEXT] = "text",
    [SPELLING_PADDED] = "bpchar",  [SPELLING_LABEL] = "text",      [SPELLING_UUID] = "uuid",
    [SPELLING_DATE] = "date",      [SPELLING_BOOLEAN] = "boolean",
};

/* The column's text, as keys.c spells it. */
static void add_spelling(struct buf *sql, const struct attribute *a)
{
    if (a->spelling == SPELLING_NUMERIC)
        buf_format(sql, "regexp_replace(t.%s::text, '\\.0*$|(\\.[0-9]*[1-9])0+$', '\\1')",
                   a->column->quoted);
    else
        buf_format(sql, "t.%s::text", a->column->quoted);
}

static void add_selection(struct buf *sql, const struct dimension *d)
{
    buf_format(sql, "SELECT (SELECT row_to_json(r.*) FROM (SELECT");
    for (size_t i = 0; i < d->chosen_count; i++)
        buf_format(sql, "%s t.%s", i > 0 ? "," : "", d->chosen[i]->column->quoted);
    buf_format(sql, ") AS r)");
    for (size_t i = 0; i < d->key_count; i++) {
        buf_format(sql, ", ");
        add_spelling(sql, d->key[i]);
    }
    buf_format(sql, " FROM %s AS t", d->table->quoted);
}

static void add_ranges(struct buf *sql, const struct fetch *f)
{
    const struct dimension *d = f->dimension;
    const char *column = d->key[0]->column->quoted;
    buf_format(sql, "false");
    for (size_t i = 0; i < d->fragment_count; i++) {
        int64_t key = 0;
        if (!f->fragments[i].is_wanted)
            continue;
        buf_format(sql, " OR t.%s IS NOT NULL", column);
        if (dimension_first(d, i, &key))
            buf_format(sql, " AND t.%s >= %" PRId64, column, key);
        while (i + 1 < d->fragment_count && f->fragments[i + 1].is_wanted)
            i++;
        if (dimension_last(d, i, &key))
            buf_format(sql, " AND t.%s <= %" PRId64, column, key);
    }
}

static void add_hashes(struct buf *sql, const struct fetch *f)
{
    const struct dimension *d = f->dimension;
    buf_format(sql, "('x' || encode(substr(sha256(");
    for (size_t i = 0; i < d->key_count; i++) {
        buf_format(sql, "%sconvert_to(", i > 0 ? " || decode('00', 'hex') || " : "");
        add_spelling(sql, d->key[i]);
        buf_format(sql, ", 'UTF8')");
    }
    buf_format(sql, "), 1, 2), 'hex'))::bit(16)::int %% %zu IN (-1", d->fragment_count);
    for (size_t i = 0; i < d->fragment_count; i++)
        if (f->fragments[i].is_wanted)
            buf_format(sql, ", %zu", i);
    buf_add_byte(sql, ')');
}

/* The row that the server has just given. */
struct found {
    struct buf key, line;
    struct slice json;
};

static void read_found(const struct pg *pg, struct found *row)
{
    row->key.size = row->line.size = 0;
    for (int i = 1; i < pg_columns(pg); i++) {
        if (i > 1)
            buf_add_byte(&row->key, '\0');
        buf_add(&row->key, pg_value(pg, i));
    }
    row->json = pg_value(pg, 0);
    if (row->json.data && strpbrk(row->json.data, "\r\n")) {
        jwalk_compact(&row->line, row->json);
        row->json = buf_slice(&row->line);
    }
}

static void keep(struct rows *rows, const struct found *row)
{
    const struct known *known = rows_find(rows, buf_slice(&row->key));
    if (known && known->presence != ROW_ABSENT)
        rows_set(rows, buf_slice(&row->key), ROW_SEVERAL, SLICE_NONE);
    else
        rows_set(rows, buf_slice(&row->key), ROW_PRESENT, row->json);
}

/* The limit keeps a table that is far larger than was thought from being read in vain. */
static bool load_fragments(struct pg *pg, struct fetch *f, struct buf *sql, struct found *row)
{
    const struct dimension *d = f->dimension;
    size_t limit = f->room / ROW_OVERHEAD + 1;
    add_selection(sql, d);
    buf_format(sql, " WHERE ");
    (d->by_range ? add_ranges : add_hashes)(sql, f);
    buf_format(sql, " LIMIT %zu", limit);
    size_t total = 0;
    int got = pg_start(pg, buf_string(sql), PG_NO_PARAMS, &f->error) ? 1 : -1;
    while (got > 0 && (got = pg_next(pg, &f->error)) > 0) {
        read_found(pg, row);
        struct haul *h = &f->fragments[dimension_fragment(d, buf_slice(&row->key))];
        size_t bytes = row->key.size + row->json.size + ROW_OVERHEAD;
        h->bytes += bytes;
        h->count++;
        total += bytes;
        f->rows_loaded++;
        if (total <= f->room)
            keep(&h->rows, row);
    }
    f->overflows = total > f->room;
    f->is_cut_short = f->rows_loaded == limit;
    return got == 0;
}

static void list_keys(struct buf *list, const struct rows *keys)
{
    struct slice key;
    buf_add_byte(list, '[');
    for (size_t cursor = 0; map_next(&keys->map, &cursor, &key);) {
        for (size_t part = 0;; part++) {
            const char *end = memchr(key.data, '\0', key.size);
            buf_add(list, part > 0 ? SLICE_LITERAL(",\"") : SLICE_LITERAL("{\""));
            buf_add_number(list, part, 1);
            buf_add(list, SLICE_LITERAL("\":"));
            jwalk_quote(list, end ? slice_between(key.data, end) : key);
            if (!end)
                break;
            key = slice_between(end + 1, key.data + key.size);
        }
        buf_add(list, SLICE_LITERAL("},"));
    }
    list->data[list->size - 1] = ']';
}

static bool ask_for_keys(struct pg *pg, struct fetch *f, struct buf *sql, struct found *row)
{
    const struct dimension *d = f->dimension;
    sql->size = 0;
    add_selection(sql, d);
    buf_format(sql, " JOIN json_to_recordset($1) AS k(");
    for (size_t i = 0; i < d->key_count; i++)
        buf_format(sql, "%s\"%zu\" %s", i > 0 ? ", " : "", i, compared_as[d->key[i]->spelling]);
    for (size_t i = 0; i < d->key_count; i++)
        buf_format(sql, "%s t.%s%s = k.\"%zu\"", i > 0 ? " AND" : ") ON", d->key[i]->column->quoted,
                   d->key[i]->spelling == SPELLING_LABEL ? "::text" : "", i);
    struct buf list = {0};
    list_keys(&list, &f->keys);
    int got = pg_start(pg, buf_string(sql), PG_PARAMS(buf_string(&list)), &f->error) ? 1 : -1;
    while (got > 0 && (got = pg_next(pg, &f->error)) > 0) {
        read_found(pg, row);
        if (rows_find(&f->keys, buf_slice(&row->key)))
            keep(&f->keys, row);
    }
    buf_free(&list);
    return got == 0;
}

static bool read_rows(struct pg *pg, struct fetch *f)
{
    bool wants_fragments = false;
    for (size_t i = 0; i < f->dimension->fragment_count; i++)
        wants_fragments |= f->fragments[i].is_wanted;
    struct buf sql = {0};
    struct found row = {0};
    int64_t began = clock_steady_us();
    bool ok = !wants_fragments || load_fragments(pg, f, &sql, &row);
    f->loading_us = clock_steady_us() - began;
    ok = ok && (f->keys.map.count == 0 || ask_for_keys(pg, f, &sql, &row));
    f->asking_us = clock_steady_us() - began - f->loading_us;
    buf_free(&sql);
    buf_free(&row.key);
    buf_free(&row.line);
    f->is_outdated = !ok && strcmp(pg_state(pg), "42703") == 0; /* undefined_column */
    return ok || error_wrap(&f->error, "cannot read table %s", f->dimension->table->quoted);
}

static bool transact(struct pg *pg, struct fetch *f)
{
    struct error *err = &f->error;
    if (!pg_connect(pg, err))
        return false;
    if (!f->dimension)
        return (f->dimension = dimension_read(pg, f->options, err)) != NULL;
    return pg_run(pg, "BEGIN READ ONLY", PG_NO_PARAMS, err) &&
           pg_run(pg, settings, PG_NO_PARAMS, err) && read_rows(pg, f) &&
           pg_run(pg, "COMMIT", PG_NO_PARAMS, err);
}

void fetch_run(struct pg *pg, void *context)
{
    struct fetch *f = context;
    f->has_failed = !transact(pg, f);
    if (f->has_failed)
        pg_disconnect(pg);
}

void fetch_clear(struct fetch *f)
{
    for (size_t i = 0; f->dimension && i < f->dimension->fragment_count; i++) {
        rows_clear(&f->fragments[i].rows);
        f->fragments[i] = (struct haul){0};
    }
    rows_clear(&f->keys);
    *f = (struct fetch){f->options, f->dimension, .fragments = f->fragments};
}
