/* The `postgres` source: each run makes one query, and publishes an object for each row. The next
 * rows are fetched only when there is room, so TCP holds the server back. */
#include "base/clock.h"
#include "base/spec.h"
#include "base/units.h"
#include "operators/cursor.h"
#include "operators/deletes.h"
#include "operators/operator.h"
#include "operators/postgres/source_rows.h"
#include "operators/postgres/source_sql.h"
#include "operators/postgres/worker.h"

#include <stdlib.h>

enum phase {
    RESTING,
    READING,
    FINDING_DELETES,
};

struct source {
    struct host *host;
    const json_t *options;
    struct pg_worker *worker;
    enum phase phase;
    struct rows rows; /* the worker's while that is busy */
    int64_t spent;    /* of the run's `timeout` */
    int64_t timed_at; /* since when it has been spending; or 0 while it is paused */
    bool has_cursor, has_deletes;
    struct cursor cursor;
    struct deletes deletes;
};

/* In SQL $$ is a quote, so here it does not stand for one dollar sign. */
static json_t *parse_query(struct checker *c, const struct option *option, const struct node *node)
{
    if (node->type != NODE_TEXT)
        return option_text(c, option, node);
    struct buf doubled = {0};
    for (struct slice rest = node->text; rest.size > 0;) {
        bool is_quote = slice_starts_with(rest, SLICE_LITERAL("$$"));
        buf_add(&doubled, is_quote ? SLICE_LITERAL("$$$$") : (struct slice){rest.data, 1});
        rest = slice_from(rest, is_quote ? 2 : 1);
    }
    struct node escaped = *node;
    escaped.text = (struct slice){buf_string(&doubled), doubled.size};
    json_t *query = option_text(c, option, &escaped);
    buf_free(&doubled);
    const char *problem = query ? sql_outline(json_string_value(query)).problem : NULL;
    if (!problem)
        return query;
    json_decref(query);
    return option_fail(c, node->place, "'query' %s", problem);
}

static const struct option members[] = {
    {"url", .parse = option_text, .help = "A libpq URL or connection string"},
    {"query", .parse = parse_query, .help = "One SELECT, in which $1 is the cursor"},
    {0},
};

static const struct option options[] = {
    {"postgres", option_group, .members = members, .help = "Reads the rows of a PostgreSQL query"},
    {"timeout", option_duration, "none", .min = 1, .words = "none", .help = "The limit on a run"},
    {"on_stop", option_word, "term", .words = "term|finish",
     .help = "Whether a stop ends a run, or waits for it"},
    {0},
};

static void check_parameter(struct draft *d, const char *query)
{
    bool has_parameter = sql_outline(query).has_parameter;
    bool has_cursor = json_object_get(d->options, "cursor");
    if (has_parameter && !has_cursor)
        option_fail(d->checker, draft_place(d, "postgres"),
                    "the query has $1, which is the cursor; add 'cursor: COLUMN'");
    if (has_cursor && !has_parameter)
        option_fail(d->checker, draft_place(d, "cursor"),
                    "the query does not use the cursor; add WHERE COLUMN > $1 to it");
    struct buf first = {0};
    if (has_cursor && !json_object_get(d->options, "cursor_start") && !sql_first_run(&first, query))
        option_fail(d->checker, draft_place(d, "cursor"),
                    "$1 is null on the first run, so this query may never find a row; add "
                    "'cursor_start' with a value below every row's, such as 0 or -infinity");
    buf_free(&first);
}

static void source_check(struct draft *d)
{
    d->keys = KEYS_NONE;
    cursor_check(d);
    deletes_check(d);
    const json_t *own = json_object_get(d->options, "postgres");
    struct place place = draft_place(d, "postgres");
    struct error err;
    if (!pg_check(spec_string(own, "url"), &err))
        option_fail(d->checker, place, "%s", err.text);
    if (json_is_object(own) && !json_object_get(own, "url"))
        option_fail(d->checker, place, "'postgres' needs 'url', such as postgresql://HOST/NAME");
    if (json_is_object(own) && !json_object_get(own, "query"))
        option_fail(d->checker, place, "'postgres' needs 'query', such as SELECT * FROM orders");
    if (spec_string(own, "query"))
        check_parameter(d, spec_string(own, "query"));
}

static void *source_open(struct host *host, const json_t *all, struct error *err)
{
    const char *url = spec_string(json_object_get(all, "postgres"), "url");
    struct pg_worker *worker = pg_worker_open(host, url, err);
    if (!worker)
        return NULL;
    struct source *s = mem_zeroed(1, sizeof *s);
    *s = (struct source){
        .host = host,
        .options = all,
        .worker = worker,
        .has_cursor = json_object_get(all, "cursor"),
        .has_deletes = spec_bool(all, "deletes"),
        .cursor = {.host = host},
        .deletes = {.host = host, .options = all},
    };
    return s;
}

static void source_close(void *self)
{
    struct source *s = self;
    pg_worker_close(s->worker);
    rows_free(&s->rows);
    cursor_free(&s->cursor);
    deletes_free(&s->deletes);
    free(s);
}

static void source_trigger(void *self)
{
    struct source *s = self;
    const char *cursor = NULL;
    if ((s->has_cursor && !cursor_begin(&s->cursor, s->options, &cursor)) ||
        (s->has_deletes && !deletes_begin(&s->deletes)))
        return;
    s->rows = (struct rows){.options = s->options, .cursor = cursor ? mem_string(cursor) : NULL};
    s->phase = READING;
    s->spent = 0;
    s->timed_at = clock_steady();
    host_count_busy(s->host, 1);
    host_wake(s->host, s->timed_at);
}

static void end_reading(struct source *s, bool complete)
{
    pg_worker_cancel(s->worker);
    rows_free(&s->rows);
    cursor_end(&s->cursor, complete);
    host_count_busy(s->host, -1);
    s->phase = complete && s->has_deletes ? FINDING_DELETES : RESTING;
}

/* `err` is NULL if the run succeeded. */
static void end_run(struct source *s, const struct error *err)
{
    s->phase = RESTING;
    host_end_run(s->host, err ? &(struct failure){.reason = err->text} : NULL);
}

/* `ticket` is NULL with a cursor, which has its own. */
static bool publish_row(struct source *s, struct ticket *ticket, struct row row, struct error *err)
{
    struct output record = {.value = row.json, .full_size = row.full_size, .problem = row.problem};
    if (s->has_cursor) {
        if (!row.mark.data && !record.problem)
            record.problem = "the row's cursor column is null, or longer than 4KiB";
        return cursor_take_sorted(&s->cursor, row.mark, &record, err);
    }
    host_emit(s->host, ticket, &record);
    if (s->has_deletes)
        deletes_take(&s->deletes,
                     &(struct piece){.frame = {.text = row.mark, .full_size = row.mark.size},
                                     .problem = row.mark.data ? NULL : "the key is too long"});
    return true;
}

static bool publish(struct source *s, struct error *err)
{
    struct ticket *ticket = s->has_cursor ? NULL : host_begin(s->host);
    bool ok = true;
    for (struct unpacker u = {.rest = buf_slice(&s->rows.batch)}; ok && u.rest.size > 0;)
        ok = publish_row(s, ticket, rows_unpack(&u), err);
    if (ticket)
        host_finish(s->host, ticket);
    return ok;
}

/* A run is not to blame for the time that it is paused. */
static bool check_time(struct source *s, struct error *err)
{
    int64_t timeout = spec_int(s->options, "timeout");
    int64_t now = clock_steady();
    s->spent += s->timed_at ? now - s->timed_at : 0;
    s->timed_at = host_is_paused(s->host) ? 0 : now;
    if (s->spent >= timeout)
        return error_set(err, "the run timed out after %s", units_duration(timeout).text);
    if (s->timed_at)
        host_wake(s->host, clock_after(now, timeout - s->spent));
    return true;
}

/* 1 if there is more to read, 0 if not, or -1 if the run fails. */
static int read_on(struct source *s, struct error *err)
{
    if (!pg_worker_is_busy(s->worker) && host_has_room(s->host)) {
        if (!publish(s, err))
            return -1;
        if (s->rows.state == ROWS_ENDED)
            return 0;
        if (s->rows.state == ROWS_FAILED) {
            *err = s->rows.err;
            return -1;
        }
        pg_worker_start(s->worker, rows_fetch, &s->rows);
    }
    return check_time(s, err) ? 1 : -1;
}

static void source_work(void *self)
{
    struct source *s = self;
    struct error err;
    int result = 1;
    if (s->phase == READING && (result = read_on(s, &err)) <= 0)
        end_reading(s, result == 0);
    if (s->phase == FINDING_DELETES) {
        if (!host_has_room(s->host))
            return;
        result = deletes_step(&s->deletes, &err);
        host_wake(s->host, clock_steady());
    }
    if (result <= 0)
        end_run(s, result < 0 ? &err : NULL);
}

static bool source_stop(void *self)
{
    struct source *s = self;
    if (s->phase == READING && spec_is(s->options, "on_stop", "term"))
        end_reading(s, false);
    return s->phase == RESTING;
}

const struct operator_kind postgres_source_kind = {
    .kind = {"postgres", ROLE_SOURCE, {options, cursor_options, deletes_options}, source_check},
    .needs = needs_single,
    .open = source_open,
    .close = source_close,
    .work = source_work,
    .trigger = source_trigger,
    .stop = source_stop,
};
