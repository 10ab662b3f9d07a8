/* What surrounds the statements of a piece for PostgreSQL. */
#include "flow/split/cutter.h"

#include "flow/sql_out/sql_out.h"

void psql_add_copy(struct flow *f, const struct dataset *table, const char *direction,
                   const char *path, struct buf *out)
{
    if (strpbrk(path, "\r\n"))
        refuse(f->binder, 0, "psql cannot name a file in a folder with a line end in its name");
    buf_format(out, "\\copy %s %s '", sql_table_name(f, SQL_POSTGRES, table), direction);
    for (; *path; path++)
        buf_format(out, "%c%s", *path, *path == '\'' ? "'" : "");
    buf_add(out, SLICE_LITERAL("' WITH (FORMAT csv, HEADER)\n"));
}

/* The name of the scanned column that a plan gives as it is, or NULL. */
static const char *origin_of(const struct plan *plan, const struct column *c)
{
    for (; c && plan->kind == PLAN_PROJECT; plan = plan->left) {
        const struct binding *x = plan->bindings;
        while (x->column != c)
            x++;
        c = x->expr->kind == EXPR_COLUMN ? x->expr->column : NULL;
    }
    for (size_t i = 0; plan->kind == PLAN_SCAN && i < plan->scan.field_count; i++)
        if (plan->scan.fields[i].column == c)
            return plan->scan.fields[i].path;
    return NULL;
}

/* A type that flows lack, such as uuid, crosses as text, which an INSERT does not convert. This
 * gives that type, if the one use of a column is to be written to a column that has it. */
static const char *type_to_restore(const struct cutter *c, const struct crossing *x, size_t column)
{
    const struct flow_step *source = x->border.source, *user = NULL;
    bool *is_needed = binder_new(c->flow->binder, source->column_count, sizeof *is_needed);
    for (size_t i = 0; i < c->flow->step_count; i++) {
        is_needed[column] = false;
        if (c->places[i] == x->to)
            border_note_needs(source, c->flow->steps[i], is_needed);
        if (is_needed[column] && user)
            return NULL;
        user = is_needed[column] ? c->flow->steps[i] : user;
    }
    for (size_t i = 0; user && user->kind == FLOW_WRITE && i < user->dataset->field_count; i++) {
        const char *type = trait(&user->dataset->fields[i].traits, "database type");
        const char *origin = type ? origin_of(user->plan, user->plan->columns[i]) : NULL;
        if (origin && strcmp(origin, source->columns[column]->name) == 0)
            return type;
    }
    return NULL;
}

void psql_add_loading(const struct cutter *c, const struct crossing *x, const struct dataset *table,
                      struct buf *out)
{
    struct flow *f = c->flow;
    const char *name = sql_table_name(f, SQL_POSTGRES, table);
    buf_format(out, "CREATE TABLE %s %s;\n", name, sql_table_definition(f, SQL_POSTGRES, table));
    for (size_t i = 0, k = 0; i < x->border.source->column_count; i++) {
        if (!x->border.is_needed[i])
            continue;
        const char *field = table->fields[k++].name, *type = type_to_restore(c, x, i);
        if (type)
            buf_format(out, "ALTER TABLE %s ALTER %s TYPE %s USING NULL;\n", name,
                       sql_name(f, SQL_POSTGRES, field), type);
    }
    psql_add_copy(f, table, "FROM", x->border.path, out);
    buf_format(out, "ANALYZE %s;\n\n", name);
}

void psql_add_transaction(struct slice loading, struct slice statements, struct slice unloading,
                          struct buf *out)
{
    buf_add(out, SLICE_LITERAL("SET client_encoding = 'UTF8';\n"
                               "SET standard_conforming_strings = on;\n"
                               "SET TimeZone = 'UTC';\n"
                               "SET DateStyle = 'ISO, MDY';\n"
                               "SET IntervalStyle = 'postgres';\n"
                               "SET extra_float_digits = 3;\n"
                               "SET client_min_messages = warning;\n\n"
                               "BEGIN ISOLATION LEVEL REPEATABLE READ;\n"
                               "-- By this, a run that was cut off finds out if it committed.\n"
                               "SELECT txid_current();\n\n"));
    buf_add(out, loading);
    buf_add(out, statements);
    buf_add_byte(out, '\n');
    buf_add(out, unloading);
    buf_add(out, SLICE_LITERAL("COMMIT;\n"));
}
