/* PostgreSQL and SQLite as languages of flows. */
#include "flow/sql_in/sql_in.h"
#include "flow/sql_out/writer.h"

static void settle_postgres(struct flow *f, struct flow_step *s)
{
    sqlw_settle(f, SQL_POSTGRES, s);
}

static void write_postgres(struct flow *f, enum nesting nesting, struct buf *out)
{
    sqlw_script(f, SQL_POSTGRES, nesting, out);
}

static void settle_sqlite(struct flow *f, struct flow_step *s)
{
    sqlw_settle(f, SQL_SQLITE, s);
}

static void write_sqlite(struct flow *f, enum nesting nesting, struct buf *out)
{
    sqlw_script(f, SQL_SQLITE, nesting, out);
}

const struct language postgres_language = {
    .name = "postgres",
    .title = "PostgreSQL",
    .extension = ".sql",
    .read = sql_read,
    .settle = settle_postgres,
    .write = write_postgres,
    .joins = true,
};

const struct language sqlite_language = {
    .name = "sqlite",
    .title = "SQLite",
    .extension = ".sql",
    .read = sql_read,
    .settle = settle_sqlite,
    .write = write_sqlite,
    .joins = true,
};
