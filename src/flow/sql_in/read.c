#include "flow/sql_in/sql_in.h"

void sql_read(struct flow *f, const struct part *part)
{
    refuse(f->binder, part->base, "this language cannot be read yet");
}

void sql_read_schema(struct flow *f, const struct part *part)
{
    sql_read(f, part);
}

struct plan *sql_read_query(struct flow *f, const char *text, size_t at)
{
    refuse(f->binder, at, "this language cannot be read yet: %s", text);
    return NULL;
}
