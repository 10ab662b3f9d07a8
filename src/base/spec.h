/* Typed access to JSON objects that etlctl itself made: checked options, stage specs, messages.
 * A member that is missing, or an object that is NULL, reads as 0, false or NULL. */
#ifndef ETL_BASE_SPEC_H
#define ETL_BASE_SPEC_H

#include "base/buf.h"

#include <jansson.h>

static inline int64_t spec_int(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static inline bool spec_bool(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

static inline const char *spec_string(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

/* For a string that may hold NUL. */
static inline struct slice spec_slice(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return (struct slice){json_string_value(value), json_string_length(value)};
}

static inline bool spec_is(const json_t *object, const char *name, const char *word)
{
    const char *value = spec_string(object, name);
    return value && strcmp(value, word) == 0;
}

#endif
