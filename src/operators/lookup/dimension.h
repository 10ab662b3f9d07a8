/* What the catalog says of a lookup's table, joined with its options, and how its keys are divided
 * into fragments. Never changed once it is read, so the loop and a job may share one. */
#ifndef ETL_OPERATORS_LOOKUP_DIMENSION_H
#define ETL_OPERATORS_LOOKUP_DIMENSION_H

#include "operators/postgres/table.h"
#include "sql/value.h"

/* How the values of a key's column are spelled, so that equal ones have equal text. */
enum spelling {
    SPELLING_UNKNOWN,
    SPELLING_INTEGER,
    SPELLING_NUMERIC,
    SPELLING_TEXT,
    SPELLING_PADDED,
    SPELLING_LABEL,
    SPELLING_UUID,
    SPELLING_DATE,
    SPELLING_BOOLEAN,
};

struct attribute {
    const struct column *column;
    struct buf label;          /* its name as a JSON string */
    struct declared_type type; /* TYPE_ANY if only the server can read its values */
    enum spelling spelling;
    const char *path; /* for a column of the key; else NULL */
    bool is_required, is_constrained, is_unique;
};

struct dimension {
    struct table *table;
    struct attribute *attributes; /* one for each of its columns */
    const struct attribute **key, **chosen;
    size_t key_count, chosen_count;
    struct map by_name;     /* the index of each attribute */
    struct map added_names; /* of the fields that a record gains */
    bool is_opaque;         /* a trigger, rule or the like may do anything with an update */
    bool has_ties;          /* whether one row takes an update may depend on other rows */

    size_t fragment_count;
    bool by_range;
    int64_t least;
    uint64_t width;
    double rows; /* a guess */
};

/* `options` is the map under `lookup`, and is borrowed. */
struct dimension *dimension_read(struct pg *pg, const json_t *options, struct error *err);
/* Takes NULL. */
void dimension_free(struct dimension *d);

/* A key is the text of each of its columns, with a NUL between. */
size_t dimension_fragment(const struct dimension *d, struct slice key);
/* The keys of a fragment of a range. False if the end is open. */
bool dimension_first(const struct dimension *d, size_t fragment, int64_t *key);
bool dimension_last(const struct dimension *d, size_t fragment, int64_t *key);

#endif
