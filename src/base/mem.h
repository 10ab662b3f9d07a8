/* Allocation that cannot fail. Running out of memory ends the process, which loses nothing:
 * every stage resumes from its last commit. */
#ifndef ETL_BASE_MEM_H
#define ETL_BASE_MEM_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define MUST_CHECK __attribute__((warn_unused_result))
/* For the few functions that see every byte or record: what they call is inlined. */
#define FLATTEN __attribute__((flatten))
#define NEVER_NULL __attribute__((returns_nonnull))

/* The caller frees each result with free(). */
NEVER_NULL void *mem_zeroed(size_t count, size_t size);
NEVER_NULL void *mem_resize(void *old, size_t count, size_t size);
NEVER_NULL char *mem_string(const char *text);
NEVER_NULL PRINTF_LIKE(1, 2) char *mem_format(const char *format, ...);

/* Makes jansson allocate the same way, so that its constructors need no check. */
void mem_adopt_jansson(void);

#endif
