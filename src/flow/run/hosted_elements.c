/* The table function of a hosted connection that gives the elements of a JSON array. */
#include "flow/run/sqlite.h"

#include "base/jwalk.h"

#include <stdlib.h>

enum {
    COLUMN_VALUE,
    COLUMN_ARRAY,
    COLUMN_TYPE,
};

struct elements {
    sqlite3_vtab base;
    struct sqlite *db;
};

struct element_cursor {
    sqlite3_vtab_cursor base;
    struct buf array;
    struct jwalk walk;
    enum type type;
    int64_t number;
    bool has_ended;
};

static int attach(sqlite3 *handle, void *db, int count, const char *const *args,
                  sqlite3_vtab **table, char **message)
{
    (void)count, (void)args, (void)message;
    int status = sqlite3_declare_vtab(handle, "CREATE TABLE x (value COLLATE " HOSTED_COLLATION
                                              ", etl_array HIDDEN, etl_type HIDDEN)");
    if (status == SQLITE_OK) {
        struct elements *e = mem_zeroed(1, sizeof *e);
        e->db = db;
        *table = &e->base;
    }
    return status;
}

static int detach(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static int plan_use(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    (void)table;
    int given = 0;
    for (int i = 0; i < plan->nConstraint; i++) {
        int column = plan->aConstraint[i].iColumn;
        if (column > COLUMN_VALUE && plan->aConstraint[i].usable) {
            plan->aConstraintUsage[i].argvIndex = column;
            plan->aConstraintUsage[i].omit = true;
            given++;
        }
    }
    plan->estimatedCost = 1;
    return given == 2 ? SQLITE_OK : SQLITE_CONSTRAINT;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    *cursor = mem_zeroed(1, sizeof(struct element_cursor));
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    buf_free(&((struct element_cursor *)cursor)->array);
    free(cursor);
    return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *cursor)
{
    struct element_cursor *c = (struct element_cursor *)cursor;
    c->has_ended = !jwalk_next(&c->walk);
    c->number++;
    return SQLITE_OK;
}

static int begin(sqlite3_vtab_cursor *cursor, int plan, const char *plan_text, int count,
                 sqlite3_value **args)
{
    (void)plan, (void)plan_text, (void)count;
    struct element_cursor *c = (struct element_cursor *)cursor;
    struct value array = hosted_decode(args[0], declared_plain(TYPE_JSON));
    c->has_ended = true;
    if (value_is_null(array))
        return SQLITE_OK;
    if (array.type != TYPE_JSON || array.bytes[0] != '[') {
        sqlite3_free(cursor->pVtab->zErrMsg);
        cursor->pVtab->zErrMsg = sqlite3_mprintf("cannot extract elements from what is no array");
        return SQLITE_ERROR;
    }
    c->type = (enum type)sqlite3_value_int(args[1]);
    c->array.size = 0;
    buf_add(&c->array, value_bytes(array));
    c->walk = jwalk_into(buf_slice(&c->array));
    return advance(cursor);
}

static int has_ended(sqlite3_vtab_cursor *cursor)
{
    return ((struct element_cursor *)cursor)->has_ended;
}

static int give_column(sqlite3_vtab_cursor *cursor, sqlite3_context *call, int column)
{
    const struct element_cursor *c = (struct element_cursor *)cursor;
    struct sqlite *db = ((struct elements *)cursor->pVtab)->db;
    if (column != COLUMN_VALUE)
        return SQLITE_OK;
    struct value v = value_over(TYPE_JSON, c->walk.value);
    bool ok =
        c->type == TYPE_JSON || value_from_json(c->walk.value, &db->scratch, &v, &db->failure);
    hosted_return(db, call, ok ? &v : NULL, c->type, 0);
    return SQLITE_OK;
}

static int give_number(sqlite3_vtab_cursor *cursor, sqlite3_int64 *number)
{
    *number = ((struct element_cursor *)cursor)->number;
    return SQLITE_OK;
}

int hosted_add_elements(struct sqlite *db)
{
    static const sqlite3_module module = {
        .xConnect = attach,
        .xBestIndex = plan_use,
        .xDisconnect = detach,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = begin,
        .xNext = advance,
        .xEof = has_ended,
        .xColumn = give_column,
        .xRowid = give_number,
    };
    return sqlite3_create_module(db->handle, HOSTED_ELEMENTS, &module, db);
}
