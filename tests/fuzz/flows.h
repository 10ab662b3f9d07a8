/* What the targets for the languages of flows share. */
#ifndef ETL_TESTS_FUZZ_FLOWS_H
#define ETL_TESTS_FUZZ_FLOWS_H

#include "flow/dictionary.h"
#include "flow/language.h"
#include "fuzz.h"

static inline struct flow *flow_from(const struct language *language, struct slice text)
{
    static struct dictionary *dictionary;
    struct error err;
    if (!dictionary)
        dictionary = dictionary_load(NULL, 0, &err);
    struct flow *f = dictionary ? flow_new(dictionary, &err) : NULL;
    require(f != NULL, "a flow can be begun");
    flow_read_part(f, flow_take_part(f, "input", language, text));
    return f;
}

/* Only xLM may hold a flow that is not well formed. */
static inline void require_form(const struct flow *f, const struct language *from)
{
    const char *fault = flow_failed(f) ? binder_error(f->binder)->error.text : "";
    require(from == &xlm_language || strstr(fault, "the flow is not well formed") != fault ||
                strstr(fault, "too deeply"),
            fault);
}

/* Reads the input, and converts it to every language. A conversion uses up its flow. */
static inline int fuzz_flow(const struct language *from, const uint8_t *data, size_t size)
{
    bool is_valid = true;
    for (const struct language *const *to = languages; is_valid && *to; to++) {
        struct flow *f = flow_from(from, (struct slice){(const char *)data, size});
        struct buf out = {0};
        is_valid = !flow_failed(f);
        if (is_valid)
            flow_convert(f, *to, (enum nesting)(size % (NESTING_NONE + 1)), &out);
        require_form(f, from);
        buf_free(&out);
        flow_free(f);
    }
    return 0;
}

#endif
