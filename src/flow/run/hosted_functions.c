/* Expressions as functions of a hosted connection. A call evaluates a whole tree. */
#include "flow/run/sqlite.h"

#include "sql/evaluate.h"

#include <inttypes.h>
#include <stdio.h>

struct hosted_call {
    struct sqlite *db;
    const struct expr *expr;
    struct declared_type *types; /* of the arguments */
    struct value *row;
    bool varies;
    const char *missing; /* a function in it that has no body */
};

const char *hosted_new_name(struct sqlite *db)
{
    char name[32];
    (void)snprintf(name, sizeof name, "etl_%zu", ++db->function_count);
    return arena_copy(&db->kept, slice_of(name));
}

void hosted_return(struct sqlite *db, sqlite3_context *call, const struct value *v, enum type type,
                   size_t at)
{
    struct stored s;
    if (!v || !hosted_encode(*v, type, &db->scratch, &s, &db->failure)) {
        db->base.failed_at = at;
        sqlite3_result_error(call, db->failure.text, -1);
    } else if (s.kind == SQLITE_INTEGER) {
        sqlite3_result_int64(call, s.integer);
    } else if (s.kind == SQLITE_FLOAT) {
        sqlite3_result_double(call, s.real);
    } else if (s.kind == SQLITE_TEXT) {
        sqlite3_result_text(call, s.text.data, (int)s.text.size, SQLITE_TRANSIENT);
    }
    arena_clear(&db->scratch);
}

static void call_function(sqlite3_context *call, int count, sqlite3_value **args)
{
    const struct hosted_call *c = sqlite3_user_data(call);
    struct sqlite *db = c->db;
    for (int i = 0; i < count; i++)
        c->row[i] = hosted_decode(args[i], c->types[i]);
    struct evaluator e = {.calling = db->calling, .row = c->row};
    struct value result;
    bool ok = !c->missing && evaluate(&e, c->expr, &result);
    db->calling.patterns = e.calling.patterns;
    if (c->missing)
        error_set(&db->failure,
                  "only a dictionary knows the function %s, so etlctl cannot compute it; run the "
                  "flow with --db, on a PostgreSQL that has it",
                  c->missing);
    hosted_return(db, call, ok ? &result : NULL, c->expr->type, c->expr->at);
}

static void survey(struct hosted_call *c, const struct expr *x)
{
    if (x->kind == EXPR_COLUMN && x->type == TYPE_FLOAT)
        c->types[x->column->number].width = x->column->declared.width;
    if (x->kind == EXPR_CALL && !x->function->body)
        c->missing = x->function->name;
    c->varies |= x->kind == EXPR_CALL && x->function->varies;
    for (size_t i = 0; i < x->count; i++)
        survey(c, x->args[i]);
}

const char *hosted_function(void *context, const struct expr *x, const enum type *types,
                            size_t count)
{
    struct sqlite *db = context;
    struct hosted_call *c = arena_take(&db->kept, sizeof *c);
    *c = (struct hosted_call){.db = db,
                              .expr = x,
                              .types = arena_zeroed(&db->kept, count + 1, sizeof *c->types),
                              .row = arena_zeroed(&db->kept, count + 1, sizeof *c->row)};
    for (size_t i = 0; i < count; i++)
        c->types[i] = declared_plain(types[i]);
    survey(c, x);
    const char *name = hosted_new_name(db);
    (void)sqlite3_create_function(db->handle, name, (int)count,
                                  SQLITE_UTF8 | (c->varies ? 0 : SQLITE_DETERMINISTIC), c,
                                  call_function, NULL, NULL);
    return name;
}

static void add_quoted(struct buf *out, struct slice text)
{
    buf_add_byte(out, '\'');
    for (size_t i = 0; i < text.size; i++)
        buf_add(out, text.data[i] == '\'' ? SLICE_LITERAL("''") : (struct slice){text.data + i, 1});
    buf_add_byte(out, '\'');
}

const char *hosted_constant(void *context, struct value v)
{
    struct sqlite *db = context;
    struct buf text = {0};
    if (v.type == TYPE_TEXT && !memchr(value_bytes(v).data, 0, v.size)) {
        add_quoted(&text, value_bytes(v));
    } else if (v.type != TYPE_TEXT && v.type != TYPE_FLOAT && !sql_needs_collation(v.type)) {
        buf_format(&text, v.integer < 0 ? "(%" PRId64 ")" : "%" PRId64, v.integer);
    } else {
        struct expr *x = arena_take(&db->kept, sizeof *x);
        *x = (struct expr){
            .kind = EXPR_CONSTANT, .type = v.type, .constant = value_keep(v, &db->kept)};
        buf_format(&text, "%s()", hosted_function(db, x, NULL, 0));
    }
    const char *sql = arena_copy(&db->kept, buf_slice(&text));
    buf_free(&text);
    return sql;
}
