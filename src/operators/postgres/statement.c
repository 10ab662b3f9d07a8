#include "operators/postgres/statement.h"

enum form {
    FORM_NAME,       /* name */
    FORM_VALUE,      /* r."0" */
    FORM_DEFINITION, /* "0" type */
    FORM_UPDATE,     /* name = excluded.name */
    FORM_ASSIGN,     /* name = r."0" */
    FORM_MATCH,      /* t.name = r."0" */
};

struct writing {
    struct buf *sql;
    const struct table *table;
    const struct shape *shape;
};

/* Appends `before` and a list of the shape's columns, if there are any; and says whether. */
static bool add_list(const struct writing *w, const char *before, enum form form, bool only_keys)
{
    size_t start = w->sql->size;
    for (size_t i = 0; i < w->table->count; i++) {
        const struct column *c = &w->table->columns[i];
        if (!w->shape->has[i] || (only_keys && !c->is_key) ||
            ((form == FORM_UPDATE || form == FORM_ASSIGN) && (c->is_key || c->is_fixed)))
            continue;
        buf_add(w->sql, slice_of(before));
        before = form == FORM_MATCH ? " AND " : ", ";
        switch (form) {
        case FORM_NAME:
            buf_add(w->sql, slice_of(c->quoted));
            break;
        case FORM_VALUE:
            buf_format(w->sql, "r.\"%zu\"", i);
            break;
        case FORM_DEFINITION:
            buf_format(w->sql, "\"%zu\" %s", i, c->type);
            break;
        case FORM_UPDATE:
            buf_format(w->sql, "%s = excluded.%s", c->quoted, c->quoted);
            break;
        case FORM_ASSIGN:
            buf_format(w->sql, "%s = r.\"%zu\"", c->quoted, i);
            break;
        case FORM_MATCH:
            buf_format(w->sql, "t.%s = r.\"%zu\"", c->quoted, i);
            break;
        }
    }
    return w->sql->size > start;
}

static void add_insert(const struct writing *w)
{
    bool upserts = w->table->upserts;
    buf_format(w->sql, "INSERT INTO %s AS t", w->table->quoted);
    add_list(w, " (", FORM_NAME, false);
    buf_format(w->sql, ") OVERRIDING SYSTEM VALUE SELECT");
    add_list(w, " DISTINCT ON (", FORM_VALUE, true);
    add_list(w, upserts ? ") " : " ", FORM_VALUE, false);
    add_list(w, " FROM json_to_recordset($1) AS r(n int, ", FORM_DEFINITION, false);
    buf_add_byte(w->sql, ')');
    if (!upserts)
        return;
    add_list(w, " ORDER BY ", FORM_VALUE, true);
    add_list(w, ", r.n DESC ON CONFLICT (", FORM_NAME, true);
    if (!add_list(w, ") DO UPDATE SET ", FORM_UPDATE, false))
        buf_format(w->sql, ") DO NOTHING");
}

/* Unlike ON CONFLICT, this lets an update leave out columns that a new row must have. */
static void add_update_in_place(const struct writing *w)
{
    const char *table = w->table->quoted;
    add_list(w, "WITH r AS (SELECT * FROM json_to_recordset($1) AS r(n int, ", FORM_DEFINITION,
             false);
    buf_format(w->sql, ")), etl_found AS (");
    size_t start = w->sql->size;
    buf_format(w->sql, "UPDATE %s AS t", table);
    bool changes = add_list(w, " SET ", FORM_ASSIGN, false);
    if (!changes)
        w->sql->size = start;
    buf_format(w->sql, "%s%s%s", changes ? " FROM r" : "SELECT r.n FROM r, ", changes ? "" : table,
               changes ? "" : " AS t");
    add_list(w, " WHERE ", FORM_MATCH, true);
    buf_format(w->sql, "%s) INSERT INTO %s", changes ? " RETURNING r.n" : "", table);
    add_list(w, " (", FORM_NAME, false);
    add_list(w, ") OVERRIDING SYSTEM VALUE SELECT ", FORM_VALUE, false);
    /* A row that a trigger has kept from changing is not a new one. CASE spares the others a second
     * search. */
    buf_format(w->sql,
               " FROM r WHERE CASE WHEN r.n NOT IN (SELECT n FROM etl_found)"
               " THEN NOT EXISTS (SELECT FROM %s AS t",
               table);
    add_list(w, " WHERE ", FORM_MATCH, true);
    buf_format(w->sql, ") END ORDER BY r.n");
}

void statement_write(struct buf *sql, const struct table *t, const struct shape *shape)
{
    const struct writing w = {sql, t, shape};
    if (t->takes_copy) {
        buf_format(sql, "COPY %s", t->quoted);
        add_list(&w, " (", FORM_NAME, false);
        buf_format(sql, ") FROM STDIN");
    } else if (shape->has[t->count]) {
        buf_format(sql, "DELETE FROM %s AS t", t->quoted);
        add_list(&w, " USING json_to_recordset($1) AS r(", FORM_DEFINITION, true);
        add_list(&w, ") WHERE ", FORM_MATCH, true);
    } else if (t->in_place) {
        add_update_in_place(&w);
    } else {
        add_insert(&w);
    }
}
