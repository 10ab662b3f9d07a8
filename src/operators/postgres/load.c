#include "operators/postgres/load.h"

#include "operators/postgres/ledger.h"
#include "operators/postgres/statement.h"

#include <stdlib.h>

/* A commit must last, as the engine's follows it; a host that freezes or vanishes must not keep its
 * lanes locked; and a long wait for a lock is to show as a failure. */
static const char settings[] =
    "SELECT set_config(name, wanted, true) FROM (VALUES ('synchronous_commit', 'off', 'local'),"
    " ('idle_in_transaction_session_timeout', '0', '20s'), ('lock_timeout', '0', '60s'),"
    " ('tcp_keepalives_idle', '7200', '30'), ('tcp_keepalives_interval', '75', '5'))"
    " AS s(name, usual, wanted) WHERE current_setting(name) = usual";

/* A row's turn. Those of the same pass and shape go in one statement. */
struct turn {
    size_t pass;
    const struct row *row;
};

struct writer {
    struct pg *pg;
    const struct table *table;
    const struct batch *batch;
    struct turn *turns;
    struct buf sql, data;
};

static bool run(struct pg *pg, const char *sql, struct error *err)
{
    return pg_run(pg, sql, PG_NO_PARAMS, err);
}

static bool same_statement(const struct turn *a, const struct turn *b)
{
    return a->pass == b->pass && a->row->shape == b->row->shape;
}

static int compare_turns(const void *first, const void *second)
{
    const struct turn *a = first;
    const struct turn *b = second;
    if (a->pass != b->pass)
        return a->pass < b->pass ? -1 : 1;
    if (a->row->shape != b->row->shape)
        return a->row->shape->number < b->row->shape->number ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

/* Brings rows of one shape together, but keeps the order of those with one key. */
static void arrange(struct turn *turns, size_t count, const struct table *t)
{
    struct map latest = {0};
    for (struct turn *turn = turns; t->upserts && turn < turns + count; turn++) {
        struct slice key = {(const char *)&turn->row->key, sizeof turn->row->key};
        struct turn *before = map_add(&latest, key, sizeof *before);
        if (before->row)
            turn->pass = before->pass + (t->in_place || before->row->shape != turn->row->shape);
        *before = *turn;
    }
    map_free(&latest);
    qsort(turns, count, sizeof *turns, compare_turns);
}

static bool send_rows(struct writer *w, const struct turn *from, const struct turn *to,
                      struct error *err)
{
    w->sql.size = w->data.size = 0;
    statement_write(&w->sql, w->table, from->row->shape);
    if (!w->table->takes_copy)
        buf_add_byte(&w->data, '[');
    for (const struct turn *turn = from; turn < to; turn++)
        buf_add(&w->data, (struct slice){w->batch->text.data + turn->row->start, turn->row->size});
    if (w->table->takes_copy)
        return pg_copy(w->pg, buf_string(&w->sql), buf_slice(&w->data), err);
    w->data.data[w->data.size - 1] = ']';
    return pg_run(w->pg, buf_string(&w->sql), PG_PARAMS(buf_string(&w->data)), err);
}

static bool write_rows(struct writer *w, const struct row *rows, size_t count, struct error *err)
{
    struct turn *end = w->turns;
    for (const struct row *row = rows; row < rows + count; row++)
        if (!row->is_past && !row->refusal)
            *end++ = (struct turn){0, row};
    if (w->table->in_place || (w->batch->shapes.count > 1 && !w->table->refers_to_itself))
        arrange(w->turns, (size_t)(end - w->turns), w->table);
    for (const struct turn *from = w->turns, *to = from; from < end; from = to) {
        while (to < end && same_statement(from, to))
            to++;
        if (!send_rows(w, from, to, err))
            return false;
    }
    return true;
}

/* A lookup's update is out of the reach of `skip`, so there a trigger's RAISE counts too. */
static bool is_about_data(const struct table *t, const char *state)
{
    return (state[0] == '2' && (state[1] == '2' || state[1] == '3')) ||
           (t->in_place && strcmp(state, "P0001") == 0);
}

/* Tries all rows at once. After a refusal it goes on in order, with steps that halve when they
 * fail and double when they succeed, so a bad row costs tries in the logarithm of its distance from
 * the last. */
static bool write_batch(struct writer *w, struct error *err)
{
    struct row *rows = w->batch->rows;
    size_t left = w->batch->count;
    if (!run(w->pg, "SAVEPOINT step", err))
        return false;
    for (size_t step = left; left > 0; step = MIN(step, left)) {
        if (write_rows(w, rows, step, err)) {
            rows += step;
            left -= step;
            step *= 2;
            if (left > 0 && !(run(w->pg, "RELEASE step", err) && run(w->pg, "SAVEPOINT step", err)))
                return false;
            continue;
        }
        /* A cardinality violation: only the table's index takes two of the keys for the same. */
        bool collide = step > 1 && strcmp(pg_state(w->pg), "21000") == 0;
        if (!collide && !is_about_data(w->table, pg_state(w->pg)))
            return false;
        if (step > 1) {
            step /= 2;
        } else {
            rows++->refusal = mem_format("%s (SQLSTATE %s)", err->text, pg_state(w->pg));
            left--;
        }
        if (!run(w->pg, "ROLLBACK TO step", err))
            return false;
    }
    return true;
}

static void explain(const struct pg *pg, const struct table *t, struct error *err)
{
    if (strcmp(pg_state(pg), "42P10") == 0) /* invalid_column_reference */
        error_set(err, "it has no primary key or unique index on exactly the columns of 'upsert'; "
                       "add one");
    error_wrap(err, "cannot write to table %s", t->quoted);
}

/* Deferred constraints are checked with each statement, while it can be told which row fails. */
static enum load_outcome transact(struct pg *pg, struct load *l, struct error *err)
{
    if (!pg_connect(pg, err) || !run(pg, "BEGIN ISOLATION LEVEL READ COMMITTED", err) ||
        !run(pg, settings, err) || !run(pg, "SET CONSTRAINTS ALL IMMEDIATE", err) ||
        !(l->found = table_read(pg, l->options, err)))
        return LOAD_FAILED;
    const struct table *t = l->found;
    if (!l->table || !slice_equal(buf_slice(&l->table->facts), buf_slice(&t->facts)))
        return run(pg, "ROLLBACK", err) ? LOAD_NEW_TABLE : LOAD_FAILED;
    if (!ledger_claim(pg, t, l->owner, l->batch, err))
        return LOAD_FAILED;
    struct writer w = {pg, t, l->batch, .turns = mem_zeroed(l->batch->count, sizeof *w.turns)};
    bool written = write_batch(&w, err);
    free(w.turns);
    buf_free(&w.sql);
    buf_free(&w.data);
    if (!written) {
        explain(pg, t, err);
        return pg_is_connected(pg) ? LOAD_BLOCKED : LOAD_FAILED;
    }
    return ledger_advance(pg, t, l->batch, err) && run(pg, "COMMIT", err) ? LOAD_DONE : LOAD_FAILED;
}

void load_batch(struct pg *pg, void *context)
{
    struct load *l = context;
    l->outcome = transact(pg, l, &l->error);
    if (l->outcome == LOAD_FAILED || l->outcome == LOAD_BLOCKED)
        pg_disconnect(pg);
}
