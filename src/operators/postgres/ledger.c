#include "operators/postgres/ledger.h"

#include "base/log.h"
#include "base/spec.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct offset_text {
    char text[24];
};

static struct offset_text name_offset(int64_t offset)
{
    struct offset_text name;
    (void)snprintf(name.text, sizeof name.text, "%" PRId64, offset);
    return name;
}

/* Sinks that start together take turns, as IF NOT EXISTS does not cover a race. */
static bool create(struct pg *pg, const struct table *t, struct error *err)
{
    char *sql = mem_format("CREATE TABLE IF NOT EXISTS %s." LEDGER_TABLE " (lane text PRIMARY KEY,"
                           " stage text NOT NULL, next_offset bigint NOT NULL DEFAULT 0,"
                           " latest_time bigint NOT NULL DEFAULT 0,"
                           " refused text NOT NULL DEFAULT '{}',"
                           " updated_at timestamptz NOT NULL DEFAULT now())",
                           t->schema);
    bool ok =
        pg_run(pg, "SELECT pg_advisory_xact_lock(hashtext($1))", PG_PARAMS(LEDGER_TABLE), err) &&
        pg_run(pg, sql, PG_NO_PARAMS, err);
    free(sql);
    return ok;
}

static bool explain(const struct pg *pg, const struct table *t, struct error *err)
{
    if (strcmp(pg_state(pg), "42501") != 0) /* insufficient_privilege */
        return error_wrap(err, "cannot keep the position in %s." LEDGER_TABLE, t->schema);
    struct error cause = *err;
    return error_set(err, "cannot keep the position in %s." LEDGER_TABLE ": %s; %s", t->schema,
                     cause.text,
                     t->has_ledger ? "grant SELECT, INSERT and UPDATE on it"
                                   : "grant CREATE on the schema, or create that table as "
                                     "etl-stages(5) shows");
}

static char *dump(json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII);
    json_decref(value);
    return text;
}

static void forget_refusals(struct batch *b)
{
    struct slice name;
    struct lane_mark *lane = NULL;
    for (size_t cursor = 0; (lane = map_next(&b->lanes, &cursor, &name));) {
        json_decref(lane->refused);
        lane->refused = NULL;
    }
}

static bool lock_lanes(struct pg *pg, const struct table *t, const char *owner, struct batch *b,
                       struct error *err)
{
    json_t *names = json_array();
    struct slice name;
    for (size_t cursor = 0; map_next(&b->lanes, &cursor, &name);)
        json_array_append_new(names, text_json(name));
    char *list = dump(names);
    char *sql = mem_format("INSERT INTO %s." LEDGER_TABLE " (lane, stage)"
                           " SELECT lane, $2 FROM json_array_elements_text($1) lane ORDER BY 1"
                           " ON CONFLICT (lane) DO UPDATE SET updated_at = now()"
                           " RETURNING lane, next_offset, latest_time, refused",
                           t->schema);
    int got = pg_start(pg, sql, PG_PARAMS(list, owner), err) ? 1 : -1;
    while (got > 0 && (got = pg_next(pg, err)) > 0) {
        struct lane_mark *lane = map_find(&b->lanes, pg_value(pg, 0));
        struct slice refused = pg_value(pg, 3);
        if (lane && pg_value(pg, 1).data && pg_value(pg, 2).data)
            *lane = (struct lane_mark){strtoll(pg_value(pg, 1).data, NULL, 10),
                                       strtoll(pg_value(pg, 2).data, NULL, 10),
                                       json_loadb(refused.data, refused.size, 0, NULL), false};
    }
    free(sql);
    free(list);
    return got == 0;
}

/* Whether the lane has dealt with the row, which then gets the verdict that it had. */
static bool recall(const struct lane_mark *lane, int64_t offset, struct row *row)
{
    if (!lane || lane->moves || offset >= lane->offset || row->time > lane->time)
        return false;
    const char *reason = spec_string(lane->refused, name_offset(offset).text);
    free(row->refusal);
    row->refusal = reason ? mem_string(reason) : NULL;
    return true;
}

bool ledger_claim(struct pg *pg, const struct table *t, const char *owner, struct batch *b,
                  struct error *err)
{
    bool ok = (t->has_ledger || create(pg, t, err)) && lock_lanes(pg, t, owner, b, err);
    for (struct row *row = b->rows; ok && row < b->rows + b->count; row++) {
        row->is_past = recall(row->former, row->origin, row) || recall(row->lane, row->offset, row);
        row->lane->moves |= !row->is_past;
    }
    forget_refusals(b);
    return ok || explain(pg, t, err);
}

/* A lane that moves has all its refusals of consequence in this batch: earlier ones are committed,
 * and there are none later. */
static void note_row(const struct row *row)
{
    struct lane_mark *lane = row->lane;
    lane->offset = row->offset + 1;
    lane->time = MAX(lane->time, row->time);
    if (!lane->refused)
        lane->refused = json_object();
    if (!row->refusal)
        return;
    char *reason = log_mask(row->refusal);
    json_object_set_new(lane->refused, name_offset(row->offset).text, text_json(slice_of(reason)));
    free(reason);
}

bool ledger_advance(struct pg *pg, const struct table *t, struct batch *b, struct error *err)
{
    for (const struct row *row = b->rows; row < b->rows + b->count; row++)
        if (row->lane->moves)
            note_row(row);
    json_t *moves = json_array();
    struct slice name;
    const struct lane_mark *lane = NULL;
    for (size_t cursor = 0; (lane = map_next(&b->lanes, &cursor, &name));) {
        if (!lane->moves)
            continue;
        char *refused = dump(json_incref(lane->refused));
        json_array_append_new(moves, json_pack("{so sI sI ss}", "l", text_json(name), "o",
                                               (json_int_t)lane->offset, "t",
                                               (json_int_t)lane->time, "r", refused));
        free(refused);
    }
    forget_refusals(b);
    char *list = dump(moves);
    char *sql =
        mem_format("UPDATE %s." LEDGER_TABLE " SET next_offset = o, latest_time = t, refused = r"
                   " FROM json_to_recordset($1) AS m(l text, o bigint, t bigint, r text)"
                   " WHERE lane = l",
                   t->schema);
    bool ok = pg_run(pg, sql, PG_PARAMS(list), err);
    free(sql);
    free(list);
    return ok || explain(pg, t, err);
}
