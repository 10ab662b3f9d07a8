#include "operators/postgres/source_rows.h"

#include "base/jscan.h"
#include "base/jwalk.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"
#include "operators/postgres/source_sql.h"
#include "operators/postgres/source_statement.h"

#include <stdlib.h>

enum {
    BATCH_SIZE = KIB(256),
    TYPE_INFERRED = 0,
    TYPE_BIGINT = 20,
};

enum flaw {
    FLAW_NONE,
    FLAW_JSON,
    FLAW_ENCODING,
};

static const char *const problems[] = {
    [FLAW_JSON] = "the row has JSON that cannot be read; cast that column to text",
    [FLAW_ENCODING] = "the row has text that is not UTF-8; name its encoding with convert_from()",
};

/* Each lasts for the transaction only, so that a pooled connection is left as it was. The last two
 * keep one byte that is not UTF-8 from failing the whole query, and end a query whose client was
 * killed, on servers that can. */
static const char settings[] =
    "SELECT set_config(name, value, true) FROM (VALUES"
    " ('TimeZone', 'UTC', true),"
    " ('DateStyle', 'ISO', true),"
    " ('IntervalStyle', 'iso_8601', true),"
    " ('extra_float_digits', '3', true),"
    " ('bytea_output', 'hex', true),"
    " ('standard_conforming_strings', 'on', true),"
    " ('client_encoding', 'SQL_ASCII', current_setting('server_encoding') = 'SQL_ASCII'),"
    " ('client_connection_check_interval', '1s', version() LIKE '%linux%'"
    "  AND current_setting('client_connection_check_interval', true) = '0')"
    ") AS settings (name, value, applies) WHERE applies";

static bool send_query(struct pg *pg, struct rows *r, const char *text, unsigned cursor_type)
{
    struct sql_outline outline = sql_outline(text);
    struct slice query = outline.statement;
    struct pg_params params = {(const char *const[]){r->cursor}, outline.has_parameter,
                               &cursor_type};
    struct buf describe = {0};
    struct buf select = {0};
    statement_describe(&describe, query);
    bool ok = pg_connect(pg, &r->err) && pg_run(pg, "BEGIN READ ONLY", PG_NO_PARAMS, &r->err) &&
              pg_run(pg, settings, PG_NO_PARAMS, &r->err) &&
              pg_start(pg, buf_string(&describe), params, &r->err) && pg_next(pg, &r->err) > 0 &&
              statement_select(&select, query, pg, r->options, &r->err) &&
              pg_next(pg, &r->err) == 0 && pg_start(pg, buf_string(&select), params, &r->err);
    buf_free(&describe);
    buf_free(&select);
    return ok;
}

static bool start_query(struct pg *pg, struct rows *r)
{
    const char *query = spec_string(json_object_get(r->options, "postgres"), "query");
    struct buf first = {0};
    if (!r->cursor && sql_first_run(&first, query))
        query = buf_string(&first);
    bool ok = send_query(pg, r, query, TYPE_INFERRED);
    /* coalesce($1, 0) makes $1 an integer of 32 bits, which ids outgrow. */
    if (!ok && r->cursor && strcmp(pg_state(pg), "22003") == 0) { /* numeric_value_out_of_range */
        pg_disconnect(pg);
        ok = send_query(pg, r, query, TYPE_BIGINT);
    }
    buf_free(&first);
    return ok;
}

static void pack_row(const struct pg *pg, struct rows *r)
{
    struct slice json = pg_value(pg, COLUMN_JSON);
    struct slice mark = pg_value(pg, COLUMN_MARK);
    const char *full_size = pg_value(pg, COLUMN_FULL_SIZE).data;
    enum flaw flaw = full_size || jscan_valid(json) ? FLAW_NONE
                     : text_is_utf8(json)           ? FLAW_JSON
                                                    : FLAW_ENCODING;
    if (!full_size && flaw == FLAW_NONE) {
        /* A json column keeps the line breaks that it was written with. */
        r->scratch.size = 0;
        jwalk_compact(&r->scratch, json);
        json = buf_slice(&r->scratch);
    }
    pack_slice(&r->batch, json);
    pack_u64(&r->batch, full_size ? strtoull(full_size, NULL, 10) : 0);
    pack_u32(&r->batch, flaw);
    pack_slice(&r->batch, mark);
}

struct row rows_unpack(struct unpacker *batch)
{
    struct row row = {.json = unpack_slice(batch)};
    row.full_size = (size_t)unpack_u64(batch);
    row.problem = problems[unpack_u32(batch)];
    row.mark = unpack_slice(batch);
    return row;
}

static enum rows_state fill_batch(struct pg *pg, struct rows *r)
{
    do {
        int result = pg_next(pg, &r->err);
        if (result <= 0)
            return result == 0 && pg_run(pg, "COMMIT", PG_NO_PARAMS, &r->err) ? ROWS_ENDED
                                                                              : ROWS_FAILED;
        pack_row(pg, r);
    } while (r->batch.size < BATCH_SIZE && pg_has_next(pg));
    return ROWS_MORE;
}

/* A complaint about data may be about the cursor, which the server does not say. */
static void explain(const struct pg *pg, struct rows *r)
{
    if (r->cursor && strncmp(pg_state(pg), "22", 2) == 0)
        error_wrap(&r->err, "the query failed, with '%.100s' for $1", r->cursor);
    else if (strcmp(pg_state(pg), "42P08") == 0 || strcmp(pg_state(pg), "42P18") == 0)
        error_wrap(&r->err, "the query's first $1 needs a cast, such as $1::bigint");
    else if (*pg_state(pg))
        error_wrap(&r->err, "the query failed");
}

void rows_fetch(struct pg *pg, void *rows)
{
    struct rows *r = rows;
    r->batch.size = 0;
    r->state = r->state != ROWS_NEW || start_query(pg, r) ? fill_batch(pg, r) : ROWS_FAILED;
    if (r->state == ROWS_FAILED)
        explain(pg, r);
    if (r->state != ROWS_MORE)
        pg_disconnect(pg);
}

void rows_free(struct rows *r)
{
    free(r->cursor);
    buf_free(&r->batch);
    buf_free(&r->scratch);
    *r = (struct rows){0};
}
