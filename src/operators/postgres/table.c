#include "operators/postgres/table.h"

#include "base/pack.h"
#include "base/spec.h"
#include "base/text.h"
#include "operators/postgres/ledger.h"

#include <stdlib.h>

/* The name is tried as it is spelled, then as SCHEMA.TABLE, and last as SQL would read it. */
static const char describe[] =
    "SELECT format('%I.%I', n.nspname, c.relname), quote_ident(n.nspname),"
    " c.relkind <> 'v' AND NOT c.relrowsecurity,"
    " EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = '" LEDGER_TABLE "'),"
    " EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid),"
    " a.attname, quote_ident(a.attname), format_type(a.atttypid, a.atttypmod),"
    " a.atthasdef OR a.attidentity <> '' OR t.typdefault IS NOT NULL OR c.relkind = 'v',"
    " a.attgenerated <> '', a.attidentity = 'a', t.typcategory = 'A',"
    " coalesce(e.typoutput, t.typoutput)::text IN ('json_out', 'jsonb_out'),"
    " t.typcategory IN ('B', 'D', 'I', 'N', 'T') OR t.typoutput::text = 'uuid_out',"
    " coalesce(e.typcategory, t.typcategory) = 'C'"
    " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
    " JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped"
    " JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_type b ON b.oid = t.typbasetype"
    " LEFT JOIN pg_type e ON e.oid = coalesce(b.typelem, t.typelem)"
    " WHERE c.oid = (SELECT coalesce(to_regclass(quote_ident($1)),"
    " to_regclass(quote_ident(split_part($1, '.', 1)) || '.' ||"
    " quote_ident(substr($1, nullif(strpos($1, '.'), 0) + 1))), to_regclass($1))::oid)"
    " ORDER BY a.attnum";

enum fact {
    FACT_TABLE,
    FACT_SCHEMA,
    FACT_TAKES_COPY,
    FACT_HAS_LEDGER,
    FACT_REFERS_TO_ITSELF,
    FACT_NAME,
    FACT_QUOTED,
    FACT_TYPE,
    FACT_HAS_DEFAULT,
    FACT_IS_GENERATED,
    FACT_IS_FIXED,
    FACT_IS_ARRAY,
    FACT_IS_JSON,
    FACT_HAS_NO_BLANK,
    FACT_IS_COMPOSITE,
    FACT_COUNT,
};

static bool holds(const struct pg *pg, enum fact fact)
{
    return slice_equal(pg_value(pg, (int)fact), SLICE_LITERAL("t"));
}

static void add_column(struct table *t, const struct pg *pg)
{
    if (t->count == 0) {
        t->quoted = slice_string(pg_value(pg, FACT_TABLE));
        t->schema = slice_string(pg_value(pg, FACT_SCHEMA));
        t->takes_copy = holds(pg, FACT_TAKES_COPY);
        t->has_ledger = holds(pg, FACT_HAS_LEDGER);
        t->refers_to_itself = holds(pg, FACT_REFERS_TO_ITSELF);
    }
    /* COPY cannot make a composite value of an object. */
    t->takes_copy &= !holds(pg, FACT_IS_COMPOSITE);
    t->columns = mem_resize(t->columns, t->count + 1, sizeof *t->columns);
    t->columns[t->count++] = (struct column){
        .name = slice_string(pg_value(pg, FACT_NAME)),
        .quoted = slice_string(pg_value(pg, FACT_QUOTED)),
        .type = slice_string(pg_value(pg, FACT_TYPE)),
        .has_default = holds(pg, FACT_HAS_DEFAULT),
        .is_generated = holds(pg, FACT_IS_GENERATED),
        .is_fixed = holds(pg, FACT_IS_FIXED),
        .is_array = holds(pg, FACT_IS_ARRAY),
        .is_json = holds(pg, FACT_IS_JSON),
        .has_no_blank = holds(pg, FACT_HAS_NO_BLANK),
    };
    for (int fact = 0; fact < FACT_COUNT; fact++)
        if (fact != FACT_HAS_LEDGER)
            pack_slice(&t->facts, pg_value(pg, fact));
}

static struct column *find_column(const struct table *t, const char *option, const char *name,
                                  struct error *err)
{
    struct suggestion nearest = {.word = name};
    for (struct column *c = t->columns; c < t->columns + t->count; c++) {
        if (strcmp(c->name, name) == 0 && !c->is_generated)
            return c;
        if (!c->is_generated)
            text_suggest(&nearest, c->name);
    }
    error_set(err, "'%s' names '%s', and table %s has no such column that takes values%s%s%s",
              option, name, t->quoted, nearest.best ? "; did you mean '" : "",
              nearest.best ? nearest.best : "", nearest.best ? "'?" : "");
    return NULL;
}

static void route(struct table *t, struct slice field, int column)
{
    *(int *)map_add(&t->fields, field, sizeof column) = column;
}

/* Notes that the field is in use, so that nobody is warned of it. */
static void note_path(struct table *t, const char *path)
{
    struct slice head = {path, strcspn(path, ".")};
    if (!map_find(&t->fields, head))
        route(t, head, -1);
}

static bool apply_options(struct table *t, const json_t *options, struct error *err)
{
    for (size_t i = 0; i < t->count; i++)
        route(t, slice_of(t->columns[i].name), t->columns[i].is_generated ? -1 : (int)i);
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach(json_object_get(options, "columns"), name, value) {
        struct column *c = find_column(t, "columns", name, err);
        if (!c)
            return false;
        c->path = json_string_value(value);
        route(t, slice_of(name), -1);
        route(t, slice_of(c->path), -1);
        note_path(t, c->path);
    }
    size_t i = 0;
    json_array_foreach(json_object_get(options, "upsert"), i, value) {
        struct column *c = find_column(t, "upsert", json_string_value(value), err);
        if (!c)
            return false;
        t->upserts = c->is_key = true;
    }
    t->takes_copy &= !t->upserts;
    t->in_place = spec_bool(options, "in_place");
    if (spec_string(options, "mark"))
        note_path(t, spec_string(options, "mark"));
    t->delete_when = spec_string(options, "delete_when");
    if (t->delete_when)
        note_path(t, t->delete_when);
    return true;
}

struct table *table_read(struct pg *pg, const json_t *options, struct error *err)
{
    const char *name = spec_string(options, "table");
    struct table *t = mem_zeroed(1, sizeof *t);
    int got = pg_start(pg, describe, PG_PARAMS(name), err) ? 1 : -1;
    while (got > 0 && (got = pg_next(pg, err)) > 0)
        add_column(t, pg);
    if (got < 0 && strcmp(pg_state(pg), "42602") != 0) /* invalid_name */
        error_wrap(err, "cannot look up table %s", name);
    else if (t->count == 0)
        error_set(err, "there is no table %s; create it, or name its schema as in SCHEMA.TABLE",
                  name);
    else if (apply_options(t, options, err))
        return t;
    table_free(t);
    return NULL;
}

void table_free(struct table *t)
{
    if (!t)
        return;
    for (size_t i = 0; i < t->count; i++) {
        free(t->columns[i].name);
        free(t->columns[i].quoted);
        free(t->columns[i].type);
    }
    free(t->columns);
    free(t->quoted);
    free(t->schema);
    map_free(&t->fields);
    buf_free(&t->facts);
    free(t);
}
