/* The keys of a dictionary's rules, which dictionary.h describes. */
#ifndef ETL_FLOW_SIGNATURE_H
#define ETL_FLOW_SIGNATURE_H

#include "sql/plan.h"

/* What one argument must be. */
struct wanted {
    unsigned words; /* a bit for each word of a type that fits; see signature_word() */
    bool is_constant;
    struct slice constant; /* absent if any will do */
};

struct signature {
    struct slice name;
    struct wanted *args;
    size_t count;
    bool takes_more;
};

/* The result points into `key` and the arena. */
bool signature_parse(const char *key, struct arena *a, struct signature *s, struct error *err);
bool signature_fits(const struct signature *s, struct expr *const *args, size_t count);

/* As dictionary_type_word(), and back. */
const char *signature_word(struct declared_type type);
bool signature_type(struct slice word, struct declared_type *type);
/* Its arguments as `takes` in sql/function.h. */
const char *signature_takes(const struct signature *s, struct arena *a);

#endif
