/* How each engine says the flow's types, functions and operators. docs/dictionary.md has the format
 * of the files, which are built in from dictionary/, or given by users:
 *
 *   {"version": 1,
 *    "functions": {"clean(text)": "text"},
 *    "pig": {"types": {"bigint": "long"},
 *            "write": {"upper(text)": "UPPER($1)", "age(...)": {"refuse": "why, and what to do"}},
 *            "read": {"UPPER(text)": {"as": "upper($1)", "note": "what differs"}},
 *            "operators": {"filter": "$1 = FILTER $2 BY $3;"}}}
 *
 * A key of "write" or "read" is a name and a pattern for each argument: a type without modifiers
 * (boolean, smallint, integer, bigint, numeric, real, double, text, char, date, time, timestamp,
 * timestamptz, interval, json), a class (any, number, whole, float, moment), either after
 * "constant ", or a constant such as 'year' or 2. `text` takes char too, and `integer` smallint. A
 * last "..." takes any more. The first rule that fits counts, and later files come first. */
#ifndef ETL_FLOW_DICTIONARY_H
#define ETL_FLOW_DICTIONARY_H

#include "flow/flow.h"

struct dictionary;

enum direction {
    RULE_WRITE, /* from a logical name to a template in the engine's language */
    RULE_READ,  /* from the engine's name to a template for expr_template() */
};

struct dictionary_rule {
    const char *key;
    const char *template; /* NULL if it refuses */
    const char *note;     /* the reason if it refuses; else a remark to make, or NULL */
};

/* The built-in files, and then these. */
struct dictionary *dictionary_load(const char *const *paths, size_t count, struct error *err);
void dictionary_free(struct dictionary *d);
/* Tells a binder of the "functions", which have no bodies. */
void dictionary_declare(const struct dictionary *d, struct binder *b);

/* NULL if none fits. */
const struct dictionary_rule *dictionary_find(const struct dictionary *d, const char *engine,
                                              enum direction direction, const char *name,
                                              struct expr *const *args, size_t count);
/* Whether any rule has that name. */
bool dictionary_knows(const struct dictionary *d, const char *engine, enum direction direction,
                      const char *name);
/* The template for a call, after making its rule's remark. If no rule fits, or it refuses, so does
 * this, and gives NULL. */
const char *dictionary_template(struct flow *f, const char *engine, enum direction direction,
                                const char *name, struct expr *const *args, size_t count,
                                size_t at);

/* The word for a type in a pattern and in "types", as "bigint". */
const char *dictionary_type_word(struct declared_type type);
/* The engine's name for a type, or NULL. */
const char *dictionary_type(const struct dictionary *d, const char *engine,
                            struct declared_type type);
/* The first type that the engine calls so, in any case. */
bool dictionary_read_type(const struct dictionary *d, const char *engine, const char *name,
                          struct declared_type *type);
/* NULL if the engine has none of that name. */
const char *dictionary_operator(const struct dictionary *d, const char *engine, const char *name);

/* Appends a template with $1 and so on replaced, $* by all with commas between them, and $$ by $.
 * Fails if it names an argument that is not there. */
bool template_expand(struct buf *out, const char *template, const char *const *args, size_t count);

#endif
