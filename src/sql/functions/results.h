/* How functions give text and JSON. */
#ifndef ETL_SQL_FUNCTIONS_RESULTS_H
#define ETL_SQL_FUNCTIONS_RESULTS_H

#include "sql/functions/tables.h"
#include "sql/values/characters.h"
#include "sql/values/common.h"

static inline bool give(struct value *result, struct value v)
{
    *result = v;
    return true;
}

static inline bool give_text(struct value *result, struct slice text)
{
    return give(result, value_over(TYPE_TEXT, text));
}

static inline bool negate(struct value *truth)
{
    return give(truth, value_of(TYPE_BOOLEAN, !truth->integer));
}

/* A loop that builds a result stops once this is false. */
static inline bool has_room(const struct buf *b)
{
    return b->size <= LONGEST_VALUE;
}

static inline bool too_long(struct calling *c)
{
    return error_set(c->err, "the result would be longer than %d MiB", LONGEST_VALUE >> 20);
}

/* Frees `b`, and gives false. */
static inline bool give_up(struct buf *b)
{
    buf_free(b);
    return false;
}

/* Frees `b`. Fails if it has grown too long. */
static inline bool give_built(struct calling *c, enum type type, struct buf *b,
                              struct value *result)
{
    return has_room(b) ? give(result, value_from_buf(type, b, c->arena))
                       : too_long(c) || give_up(b);
}

/* For "%.*s" in a message: the beginning of a slice. */
#define SHOWN(text) (int)characters_first(text, 60).size, (text).data

/* lower(), upper() and initcap(), in place. */
MUST_CHECK bool text_recase(struct calling *c, struct value *text, enum letter_case to);
/* || where either side is JSON. */
FUNCTION_BODY(json_concatenate);
/* substring() where its second argument is a pattern. */
FUNCTION_BODY(pattern_substring);
/* Gives the regular expression for a pattern of SIMILAR TO. */
FUNCTION_BODY(similar_to_escape);
/* to_char() of a number. */
FUNCTION_BODY(number_to_char);

#endif
