/* The unit tests: each file gives a suite to main.c. */
#ifndef ETL_TESTS_UNIT_H
#define ETL_TESTS_UNIT_H

#include "base/buf.h"

#include <check.h>

TCase *json_tests(void), *field_tests(void), *splitter_tests(void), *codec_tests(void);
TCase *blame_tests(void), *schedule_tests(void), *value_tests(void), *measure_tests(void);
TCase *statement_tests(void), *program_tests(void);
TCase *store_tests(void), *place_tests(void);

#define assert_slice(bytes, text)                                                                  \
    do {                                                                                           \
        struct slice got = (bytes);                                                                \
        ck_assert_msg(got.data &&slice_equal(got, slice_of(text)), "got '%.*s', not '%s'",         \
                      (int)got.size, got.data ? got.data : "", (text));                            \
    } while (0)

/* The same numbers below `limit` for the same seed, on every machine. */
static inline size_t chance(uint64_t *seed, size_t limit)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (size_t)(*seed >> 33) % limit;
}

/* Appends a random JSON value. */
void random_json(struct buf *out, uint64_t *seed, int depth);
/* Changes, adds or takes away a byte. */
void damage(struct buf *text, uint64_t *seed);

struct plan;
void describe_plan(struct buf *out, const struct plan *p);

#endif
