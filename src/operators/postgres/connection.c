#include "operators/postgres/connection.h"

#ifdef HAVE_LIBPQ

#include "base/log.h"
#include "operators/postgres/errand.h"
#include "operators/postgres/libpq.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    CANCEL_PATIENCE_MS = 1000,
    COPY_PIECE = 64 * 1024,
};

struct pg {
    const struct libpq *pq;
    const char *url, *stage;
    int interrupt; /* readable while waits are to fail */
    PGconn *conn;
    PGresult *row;
    char state[6];
    bool gave_result;
};

struct pg *pg_new(const char *url, const char *stage, struct error *err)
{
    if (!pg_check(url, err))
        return NULL;
    int interrupt = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (interrupt < 0) {
        error_system(err, "cannot make an eventfd");
        return NULL;
    }
    struct pg *pg = mem_zeroed(1, sizeof *pg);
    *pg = (struct pg){.pq = libpq_load(err), .url = url, .stage = stage, .interrupt = interrupt};
    return pg;
}

void pg_free(struct pg *pg)
{
    if (!pg)
        return;
    pg_disconnect(pg);
    close(pg->interrupt);
    free(pg);
}

void pg_interrupt(struct pg *pg, bool on)
{
    eventfd_t ignored = 0;
    if (on)
        eventfd_write(pg->interrupt, 1);
    else
        eventfd_read(pg->interrupt, &ignored);
}

/* Messages */

/* libpq spreads a message over indented lines. */
static bool fail_with(struct error *err, const char *message)
{
    struct buf line = {0};
    for (const char *c = message; *c; c += strspn(c, "\n\t ")) {
        if (line.size > 0)
            buf_add(&line, slice_of(strchr(".?:", line.data[line.size - 1]) ? " " : ". "));
        struct slice text = {c, strcspn(c, "\n")};
        buf_add(&line, text);
        c += text.size;
    }
    error_set(err, "%s", buf_string(&line));
    buf_free(&line);
    return false;
}

static void describe(const struct pg *pg, const PGresult *result, struct error *err)
{
    const char *primary = pg->pq->resultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *detail = pg->pq->resultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    const char *hint = pg->pq->resultErrorField(result, PG_DIAG_MESSAGE_HINT);
    const char *context = pg->pq->resultErrorField(result, PG_DIAG_CONTEXT);
    /* Only the context of a COPY says which column a bad value was for. */
    const char *column = context && slice_starts_with(slice_of(context), SLICE_LITERAL("COPY "))
                             ? strstr(context, ", column ")
                             : NULL;
    struct buf text = {0};
    if (column && column < context + strcspn(context, ":"))
        buf_format(&text, "%.*s: ", (int)strcspn(column + 2, ":"), column + 2);
    buf_format(&text, "%s", primary ? primary : pg->pq->resultErrorMessage(result));
    if (detail)
        buf_format(&text, ": %s", detail);
    if (hint)
        buf_format(&text, " (%s)", hint);
    fail_with(err, buf_string(&text));
    buf_free(&text);
}

static void on_notice(void *context, const PGresult *notice)
{
    const struct pg *pg = context;
    const char *severity = pg->pq->resultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
    struct error said;
    describe(pg, notice, &said);
    log_say(severity && strcmp(severity, "WARNING") == 0 ? LOG_WARN : LOG_INFO, pg->stage,
            "PostgreSQL says: %s", said.text);
}

/* Connecting and disconnecting */

/* What an errand works on, which may outlive the `struct pg`. */
struct call {
    const struct libpq *pq;
    char *url, *name;
    PGconn *conn;
    PGcancel *cancel;
};

static void call_free(void *data)
{
    struct call *c = data;
    c->pq->finish(c->conn);
    c->pq->freeCancel(c->cancel);
    free(c->url);
    free(c->name);
    free(c);
}

static void call_connect(void *data)
{
    struct call *c = data;
    /* The URL overrides what comes before it. A peer that has vanished is noticed in a minute. */
    const char *const settings[][2] = {
        {"connect_timeout", getenv("PGCONNECT_TIMEOUT") ? NULL : "10"},
        {"keepalives_idle", "30"},
        {"keepalives_interval", "10"},
        {"keepalives_count", "3"},
        {"fallback_application_name", c->name},
        {"dbname", c->url},
        {"client_encoding", "UTF8"},
    };
    const char *names[COUNT_OF(settings) + 1] = {0};
    const char *values[COUNT_OF(settings) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        names[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    c->conn = c->pq->connectdbParams(names, values, true);
}

static void call_cancel(void *data)
{
    struct call *c = data;
    char ignored[256];
    c->pq->cancel(c->cancel, ignored, sizeof ignored);
}

static void drop_row(struct pg *pg)
{
    pg->pq->clear(pg->row);
    pg->row = NULL;
}

void pg_disconnect(struct pg *pg)
{
    drop_row(pg);
    if (pg->conn && pg->pq->transactionStatus(pg->conn) == PQTRANS_ACTIVE) {
        struct call *c = mem_zeroed(1, sizeof *c);
        *c = (struct call){.pq = pg->pq, .cancel = pg->pq->getCancel(pg->conn)};
        struct error ignored;
        if (errand_run((struct errand){call_cancel, call_free, c}, -1, CANCEL_PATIENCE_MS,
                       &ignored))
            call_free(c);
    }
    pg->pq->finish(pg->conn);
    pg->conn = NULL;
}

bool pg_is_connected(const struct pg *pg)
{
    return pg->conn != NULL;
}

static bool lose(struct pg *pg, struct error *err)
{
    fail_with(err, pg->conn ? pg->pq->errorMessage(pg->conn) : "it is closed");
    pg_disconnect(pg);
    return error_wrap(err, "lost the connection to PostgreSQL");
}

/* A server that closes a connection says why first, so the end may take several reads to reach. */
static bool is_alive(const struct pg *pg)
{
    struct pollfd input = {pg->pq->socket(pg->conn), POLLIN, 0};
    while (poll(&input, 1, 0) > 0)
        if (!pg->pq->consumeInput(pg->conn))
            return false;
    return true;
}

bool pg_connect(struct pg *pg, struct error *err)
{
    if (pg->conn && is_alive(pg))
        return true;
    pg_disconnect(pg);
    pg->state[0] = '\0';
    struct call *c = mem_zeroed(1, sizeof *c);
    *c = (struct call){pg->pq, mem_string(pg->url), .name = mem_format("etlctl %s", pg->stage)};
    if (!errand_run((struct errand){call_connect, call_free, c}, pg->interrupt, -1, err))
        return false;
    if (pg->pq->status(c->conn) == CONNECTION_OK && pg->pq->setnonblocking(c->conn, true) == 0) {
        pg->conn = c->conn;
        c->conn = NULL;
        pg->pq->setNoticeReceiver(pg->conn, on_notice, pg);
    } else {
        fail_with(err, pg->pq->errorMessage(c->conn));
        error_wrap(err, "cannot connect to PostgreSQL");
    }
    call_free(c);
    return pg->conn != NULL;
}

/* Statements */

/* Waits for the socket, and takes in what has come. */
static bool await(struct pg *pg, short wanted, struct error *err)
{
    struct pollfd events[] = {{pg->pq->socket(pg->conn), wanted, 0}, {pg->interrupt, POLLIN, 0}};
    if (events[0].fd < 0)
        return lose(pg, err);
    if (poll(events, COUNT_OF(events), -1) < 0 && errno != EINTR)
        error_system(err, "cannot wait for PostgreSQL");
    else if (events[1].revents)
        error_set(err, "interrupted");
    else
        return !(events[0].revents & ~POLLOUT) || pg->pq->consumeInput(pg->conn) || lose(pg, err);
    pg_disconnect(pg);
    return false;
}

static bool flush(struct pg *pg, struct error *err)
{
    int left = 0;
    while ((left = pg->pq->flush(pg->conn)) > 0)
        if (!await(pg, POLLIN | POLLOUT, err))
            return false;
    return left == 0 || lose(pg, err);
}

/* Leaves the next result in `row`, or NULL after the last. */
static bool fetch(struct pg *pg, struct error *err)
{
    drop_row(pg);
    while (pg->pq->isBusy(pg->conn))
        if (!await(pg, POLLIN, err))
            return false;
    pg->row = pg->pq->getResult(pg->conn);
    return true;
}

/* Takes the failure in `row` as the end of its statement. */
static void give_up(struct pg *pg, struct error *err)
{
    const char *state = pg->pq->resultErrorField(pg->row, PG_DIAG_SQLSTATE);
    (void)snprintf(pg->state, sizeof pg->state, "%s", state ? state : "");
    describe(pg, pg->row, err);
    struct error ignored;
    while (fetch(pg, &ignored) && pg->row)
        continue;
    if (pg->conn && pg->pq->status(pg->conn) != CONNECTION_OK)
        pg_disconnect(pg);
}

const char *pg_state(const struct pg *pg)
{
    return pg->state;
}

bool pg_start(struct pg *pg, const char *sql, struct pg_params params, struct error *err)
{
    pg->state[0] = '\0';
    pg->gave_result = false;
    if (!pg->conn || !pg->pq->sendQueryParams(pg->conn, sql, params.count, params.types,
                                              params.values, NULL, NULL, 0))
        return lose(pg, err);
    pg->pq->setSingleRowMode(pg->conn);
    return flush(pg, err);
}

int pg_next(struct pg *pg, struct error *err)
{
    while (fetch(pg, err)) {
        if (!pg->row)
            return 0;
        switch (pg->pq->resultStatus(pg->row)) {
        case PGRES_SINGLE_TUPLE:
            return 1;
        case PGRES_TUPLES_OK:
            pg->gave_result = true;
            break;
        case PGRES_COMMAND_OK:
        case PGRES_EMPTY_QUERY:
            break;
        case PGRES_FATAL_ERROR:
            give_up(pg, err);
            return -1;
        default:
            error_set(err, "the statement gives something other than rows; use a SELECT");
            pg_disconnect(pg);
            return -1;
        }
    }
    return -1;
}

bool pg_gave_result(const struct pg *pg)
{
    return pg->gave_result;
}

bool pg_has_next(struct pg *pg)
{
    return !pg->pq->isBusy(pg->conn) || !pg->pq->consumeInput(pg->conn) ||
           !pg->pq->isBusy(pg->conn);
}

static bool drain(struct pg *pg, struct error *err)
{
    int got = 0;
    while ((got = pg_next(pg, err)) > 0)
        continue;
    return got == 0;
}

bool pg_run(struct pg *pg, const char *sql, struct pg_params params, struct error *err)
{
    return pg_start(pg, sql, params, err) && drain(pg, err);
}

bool pg_copy(struct pg *pg, const char *sql, struct slice data, struct error *err)
{
    if (!pg_start(pg, sql, PG_NO_PARAMS, err) || !fetch(pg, err))
        return false;
    if (pg->pq->resultStatus(pg->row) != PGRES_COPY_IN) {
        give_up(pg, err);
        return false;
    }
    while (data.size > 0) {
        size_t size = MIN(data.size, (size_t)COPY_PIECE);
        if (pg->pq->putCopyData(pg->conn, data.data, (int)size) != 1)
            return lose(pg, err);
        if (!flush(pg, err))
            return false;
        data = slice_from(data, size);
    }
    return (pg->pq->putCopyEnd(pg->conn, NULL) == 1 || lose(pg, err)) && flush(pg, err) &&
           drain(pg, err);
}

int pg_columns(const struct pg *pg)
{
    return pg->pq->nfields(pg->row);
}

const char *pg_column_name(const struct pg *pg, int column)
{
    return pg->pq->fname(pg->row, column);
}

unsigned pg_column_type(const struct pg *pg, int column)
{
    return pg->pq->ftype(pg->row, column);
}

struct slice pg_value(const struct pg *pg, int column)
{
    if (pg->pq->getisnull(pg->row, 0, column))
        return SLICE_NONE;
    return (struct slice){pg->pq->getvalue(pg->row, 0, column),
                          (size_t)pg->pq->getlength(pg->row, 0, column)};
}

#endif
