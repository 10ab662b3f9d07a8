/* The functions, operators and aggregates that SQL may call, by PostgreSQL's names for them. The
 * operators go by their symbols, as in "+", "<>", "||", "~~" for LIKE and "->>". */
#ifndef ETL_SQL_FUNCTION_H
#define ETL_SQL_FUNCTION_H

#include "sql/value.h"

struct patterns;

/* What a call may use. One thread at a time may use it. */
struct calling {
    struct arena *arena;
    struct error *err;
    int64_t now;               /* what now() gives, in microseconds since 1970 */
    struct patterns *patterns; /* regular expressions that have been compiled; or NULL */
};

void patterns_free(struct patterns *p);

/* The arguments are the function's to change. */
typedef bool function_body(struct calling *c, struct value *args, size_t count,
                           struct value *result);

enum {
    MOST_ARGUMENTS = 100
};

/* A table ends with an entry that has no name. */
struct function {
    const char *name;
    /* A letter for each argument, which value_coerce() first brings to that type: b boolean,
     * i integer, n numeric, f float, t text, d date, z timestamptz, v interval, j JSON. '?' leaves
     * it as it is. Those after '|' may be left out, and a last '*' repeats the one before. */
    const char *takes;
    enum type gives; /* TYPE_ANY if that depends on the arguments */
    function_body *body;
    bool sees_nulls; /* else any NULL argument gives NULL, and `body` is not called */
    bool varies;     /* the same arguments may give another result */
    int width;       /* of a result that is an integer or a float, if that is not 8 */
};

bool function_fits(const struct function *f, const char *name, size_t count);
/* The first entry of that name that takes so many arguments. If there is none, the error says how
 * many it takes, or suggests a similar name. */
const struct function *function_find(const char *name, size_t count, struct error *err);

/* An aggregate's state is `state_size` zeroed bytes, aligned to 8, which need no freeing. What it
 * keeps beyond them comes from `kept`, in all no more than a few times the most that it needs at
 * once; the calling's own arena is cleared after each row. */
struct aggregate {
    const char *name;
    const char *takes; /* as for a function; "" is that of count(*) */
    enum type gives;
    size_t state_size;
    /* The arguments have been coerced. A row that fails leaves the state as it was. */
    bool (*add)(struct calling *c, void *state, struct arena *kept, struct value *args);
    /* Leaves the state as it is, so that more rows may follow. */
    bool (*finish)(struct calling *c, const void *state, struct value *result);
    bool sees_nulls; /* else a row whose first argument is NULL is passed over */
};

/* NULL if there is none. */
const struct aggregate *aggregate_find(const char *name, size_t count);

/* Coerces arguments as `takes` says. */
MUST_CHECK bool function_prepare(struct calling *c, const char *takes, struct value *args,
                                 size_t count);

#endif
