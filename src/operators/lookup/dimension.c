#include "operators/lookup/dimension.h"

#include "base/jwalk.h"
#include "base/spec.h"
#include "base/text.h"

#include <sha2.h>
#include <stdlib.h>

static const char describe[] =
    "SELECT a.attname, CASE coalesce(b.typtype, t.typtype) WHEN 'e' THEN 'enum'"
    " ELSE coalesce(b.typname, t.typname) END, a.atttypmod, a.attnotnull,"
    " t.typtype = 'd' OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid"
    "  AND contype IN ('c', 'f') AND a.attnum = ANY (conkey)),"
    " EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisunique"
    "  AND a.attnum = ANY (indkey)),"
    " c.relkind <> 'r' OR c.relhasrules OR c.relrowsecurity OR c.relhassubclass"
    "  OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)"
    "  OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (indisexclusion"
    "   OR indexprs IS NOT NULL OR indpred IS NOT NULL)),"
    " greatest(c.reltuples, pg_relation_size(c.oid) / 500)"
    " FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0"
    " AND NOT a.attisdropped JOIN pg_type t ON t.oid = a.atttypid"
    " LEFT JOIN pg_type b ON b.oid = t.typbasetype WHERE c.oid = $1::regclass";

enum fact {
    FACT_NAME,
    FACT_TYPE,
    FACT_MODIFIER,
    FACT_IS_REQUIRED,
    FACT_IS_CONSTRAINED,
    FACT_IS_UNIQUE,
    FACT_IS_OPAQUE,
    FACT_ROWS,
};

static const struct {
    const char *name;
    enum type type;
    int width;
    enum spelling spelling;
} types[] = {
    {"int2", TYPE_INTEGER, 2, SPELLING_INTEGER},
    {"int4", TYPE_INTEGER, 4, SPELLING_INTEGER},
    {"int8", TYPE_INTEGER, 8, SPELLING_INTEGER},
    {"numeric", TYPE_NUMERIC, 0, SPELLING_NUMERIC},
    {"float8", TYPE_FLOAT, 8, SPELLING_UNKNOWN},
    {"text", TYPE_TEXT, 0, SPELLING_TEXT},
    {"varchar", TYPE_TEXT, 0, SPELLING_TEXT},
    {"bpchar", TYPE_ANY, 0, SPELLING_PADDED},
    {"enum", TYPE_ANY, 0, SPELLING_LABEL},
    {"uuid", TYPE_ANY, 0, SPELLING_UUID},
    {"bool", TYPE_BOOLEAN, 0, SPELLING_BOOLEAN},
    {"date", TYPE_DATE, 0, SPELLING_DATE},
    {"timestamp", TYPE_TIMESTAMP, 0, SPELLING_UNKNOWN},
    {"timestamptz", TYPE_TIMESTAMPTZ, 0, SPELLING_UNKNOWN},
};

static bool holds(const struct pg *pg, enum fact fact)
{
    return slice_equal(pg_value(pg, (int)fact), SLICE_LITERAL("t"));
}

/* A modifier of -1 is none. Those of text and numeric count a header of 4 bytes. */
static void set_type(struct attribute *a, struct slice name, int modifier)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (slice_equal(name, slice_of(types[i].name))) {
            a->type = (struct declared_type){
                .type = types[i].type, .width = types[i].width, .precision = modifier};
            a->spelling = types[i].spelling;
        }
    }
    if (modifier >= 0 && a->type.type == TYPE_TEXT)
        a->type.precision = modifier - 4;
    if (modifier >= 0 && a->type.type == TYPE_NUMERIC) {
        a->type.precision = (modifier - 4) >> 16;
        a->type.scale = (((modifier - 4) & 0x7FF) ^ 0x400) - 0x400;
    }
}

static bool read_facts(struct pg *pg, struct dimension *d, struct error *err)
{
    d->attributes = mem_zeroed(d->table->count, sizeof *d->attributes);
    for (size_t i = 0; i < d->table->count; i++) {
        struct attribute *a = &d->attributes[i];
        a->column = &d->table->columns[i];
        jwalk_quote(&a->label, slice_of(a->column->name));
        *(size_t *)map_add(&d->by_name, slice_of(a->column->name), sizeof i) = i;
    }
    int got = pg_start(pg, describe, PG_PARAMS(d->table->quoted), err) ? 1 : -1;
    while (got > 0 && (got = pg_next(pg, err)) > 0) {
        const size_t *index = map_find(&d->by_name, pg_value(pg, FACT_NAME));
        if (!index)
            continue;
        struct attribute *a = &d->attributes[*index];
        set_type(a, pg_value(pg, FACT_TYPE),
                 (int)strtol(pg_value(pg, FACT_MODIFIER).data, NULL, 10));
        a->is_required = holds(pg, FACT_IS_REQUIRED);
        a->is_constrained = holds(pg, FACT_IS_CONSTRAINED);
        a->is_unique = holds(pg, FACT_IS_UNIQUE);
        d->is_opaque |= holds(pg, FACT_IS_OPAQUE) || a->column->is_generated;
        d->rows = strtod(pg_value(pg, FACT_ROWS).data, NULL);
    }
    return got == 0;
}

static struct attribute *find(const struct dimension *d, const char *option, const char *name,
                              struct error *err)
{
    const size_t *index = map_find(&d->by_name, slice_of(name));
    if (index)
        return &d->attributes[*index];
    struct suggestion nearest = {.word = name};
    for (size_t i = 0; i < d->table->count; i++)
        text_suggest(&nearest, d->table->columns[i].name);
    error_set(err, "'%s' names '%s', and table %s has no such column%s%s%s", option, name,
              d->table->quoted, nearest.best ? "; did you mean '" : "",
              nearest.best ? nearest.best : "", nearest.best ? "'?" : "");
    return NULL;
}

static bool choose_key(struct dimension *d, const json_t *options, struct error *err)
{
    json_t *match = json_object_get(options, "match");
    d->key = mem_zeroed(json_object_size(match), sizeof(struct attribute *));
    const char *name = NULL;
    json_t *path = NULL;
    json_object_foreach(match, name, path) {
        struct attribute *a = find(d, "match", name, err);
        if (!a)
            return false;
        if (a->spelling == SPELLING_UNKNOWN)
            return error_set(err,
                             "'match' cannot use column %s, whose type is %s; look up in a view "
                             "that casts it to text",
                             a->column->quoted, a->column->type);
        a->path = json_string_value(path);
        d->key[d->key_count++] = a;
    }
    return true;
}

static bool choose_columns(struct dimension *d, const json_t *options, struct error *err)
{
    const json_t *listed = json_object_get(options, "columns");
    size_t count = listed ? json_array_size(listed) : d->table->count;
    d->chosen = mem_zeroed(count, sizeof(struct attribute *));
    for (size_t i = 0; i < count; i++) {
        const struct attribute *a =
            listed ? find(d, "columns", json_string_value(json_array_get(listed, i)), err)
                   : &d->attributes[i];
        if (!a)
            return false;
        if (!map_find(&d->added_names, slice_of(a->column->name)))
            d->chosen[d->chosen_count++] = a;
        map_add(&d->added_names, slice_of(a->column->name), 1);
    }
    if (spec_string(options, "into")) {
        map_free(&d->added_names);
        map_add(&d->added_names, spec_slice(options, "into"), 1);
    }
    return true;
}

static bool has_ties(const struct dimension *d)
{
    for (size_t i = 0; i < d->table->count; i++)
        if (d->attributes[i].is_unique && !d->attributes[i].path)
            return true;
    return d->is_opaque || d->table->refers_to_itself;
}

/* A table with one key or none shows nothing of the range to come, and so is hashed. */
static bool measure_range(struct pg *pg, struct dimension *d, struct error *err)
{
    if (d->key_count != 1 || d->key[0]->spelling != SPELLING_INTEGER)
        return true;
    const char *column = d->key[0]->column->quoted;
    char *sql = mem_format("SELECT min(%s), max(%s) FROM %s", column, column, d->table->quoted);
    int got = pg_start(pg, sql, PG_NO_PARAMS, err) ? 1 : -1;
    while (got > 0 && (got = pg_next(pg, err)) > 0) {
        if (!pg_value(pg, 0).data)
            continue;
        d->least = strtoll(pg_value(pg, 0).data, NULL, 10);
        uint64_t span = (uint64_t)strtoll(pg_value(pg, 1).data, NULL, 10) - (uint64_t)d->least;
        d->width = MIN(span / d->fragment_count, UINT64_MAX - 1) + 1;
        d->by_range = span > 0;
    }
    free(sql);
    return got == 0 || error_wrap(err, "cannot read table %s", d->table->quoted);
}

struct dimension *dimension_read(struct pg *pg, const json_t *options, struct error *err)
{
    struct dimension *d = mem_zeroed(1, sizeof *d);
    d->fragment_count = (size_t)spec_int(options, "fragments");
    json_t *name = json_pack("{ss}", "table", spec_string(options, "table"));
    d->table = table_read(pg, name, err);
    json_decref(name);
    if (d->table && read_facts(pg, d, err) && choose_key(d, options, err) &&
        choose_columns(d, options, err) && measure_range(pg, d, err)) {
        d->has_ties = has_ties(d);
        return d;
    }
    dimension_free(d);
    return NULL;
}

void dimension_free(struct dimension *d)
{
    if (!d)
        return;
    for (size_t i = 0; d->attributes && i < d->table->count; i++)
        buf_free(&d->attributes[i].label);
    free(d->attributes);
    free(d->key);
    free(d->chosen);
    map_free(&d->by_name);
    map_free(&d->added_names);
    table_free(d->table);
    free(d);
}

static int64_t integer_of(struct slice digits)
{
    bool is_negative = digits.size > 0 && digits.data[0] == '-';
    uint64_t number = 0;
    for (size_t i = is_negative; i < digits.size; i++)
        number = number * 10 + (uint64_t)(digits.data[i] - '0');
    return (int64_t)(is_negative ? -number : number);
}

/* The hash is one that the server can compute too; see fetch.c. */
size_t dimension_fragment(const struct dimension *d, struct slice key)
{
    if (d->by_range) {
        int64_t number = integer_of(key);
        uint64_t index = number < d->least ? 0 : ((uint64_t)number - (uint64_t)d->least) / d->width;
        return (size_t)MIN(index, d->fragment_count - 1);
    }
    SHA2_CTX context;
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256Init(&context);
    SHA256Update(&context, (const uint8_t *)key.data, key.size);
    SHA256Final(digest, &context);
    return (size_t)(digest[0] << 8 | digest[1]) % d->fragment_count;
}

bool dimension_first(const struct dimension *d, size_t fragment, int64_t *key)
{
    uint64_t offset = 0;
    if (__builtin_mul_overflow(d->width, fragment, &offset) ||
        __builtin_add_overflow(d->least, offset, key))
        *key = INT64_MAX;
    return d->by_range && fragment > 0;
}

bool dimension_last(const struct dimension *d, size_t fragment, int64_t *key)
{
    dimension_first(d, fragment + 1, key);
    *key -= *key != INT64_MAX && *key != INT64_MIN;
    return d->by_range && fragment + 1 < d->fragment_count;
}
