#include "flow/language.h"
#include "flow/sql_in/sql_in.h"

static void write_flow(struct flow *f, enum nesting nesting, struct buf *out)
{
    (void)nesting, (void)out;
    refuse(f->binder, 0, "this language cannot be written yet");
}

const struct language postgres_language = {
    .name = "postgres",
    .title = "PostgreSQL",
    .extension = ".sql",
    .read = sql_read,
    .write = write_flow,
    .joins = true,
};

const struct language sqlite_language = {
    .name = "sqlite",
    .title = "SQLite",
    .extension = ".sql",
    .read = sql_read,
    .write = write_flow,
    .joins = true,
};
