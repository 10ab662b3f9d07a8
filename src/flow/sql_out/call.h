/* Calls on their way to the dictionary. */
#ifndef ETL_FLOW_SQL_OUT_CALL_H
#define ETL_FLOW_SQL_OUT_CALL_H

#include "flow/sql_out/writer.h"

/* A call that is to be looked up, which may differ from the one in the plan. */
struct lookup {
    const char *name;
    struct expr **args;
    size_t count;
};

static inline bool sqlw_is_given(const struct expr *x, enum type type)
{
    return x->kind == EXPR_CONSTANT && x->constant.type == type;
}

/* call.c */

/* The list of arguments is copied. */
struct lookup sqlw_lookup(struct sql_writer *w, const char *name, struct expr *const *args,
                          size_t count);

/* sqlite_calls.c */

/* Whether it is a float that comes from random(), and so is never just halfway between two others.
 */
bool sqlw_is_drawn(const struct sql_writer *w, const struct expr *x);

/* What to look up for a call. */
struct lookup sqlw_adapt(struct sql_writer *w, struct expr *x);
/* Writes concat and concat_ws, unless the dictionary has a rule for the whole call. */
bool sqlw_concatenate(struct sql_writer *w, struct expr *x, struct lookup l, struct fragment *text);

/* sqlite_times.c */

/* Writes a time plus or minus an interval, if that is what `x` is and SQLite can do it. */
bool sqlw_shift(struct sql_writer *w, struct expr *x, struct fragment *text);
/* These two take a constant format of to_char(), and give NULL if SQLite cannot follow it. The
 * first gives that of strftime(); the second puts text in that format into ISO's. */
struct expr *sqlw_strftime_format(struct sql_writer *w, const struct expr *format);
struct expr *sqlw_as_iso(struct sql_writer *w, struct expr *text, const struct expr *format);

#endif
