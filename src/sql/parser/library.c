#include "sql/parser/library.h"

#ifdef HAVE_PG_QUERY

#include <dlfcn.h>
#include <pg_query.h>
#include <pthread.h>

/* The tree is taken as protobuf, since the library's JSON loses negative numbers. */
/* clang-format off */
#define FUNCTIONS(X) \
    X(scan) X(free_scan_result) X(_scan_result__unpack) \
    X(parse_protobuf) X(free_protobuf_parse_result) X(_parse_result__unpack)
/* clang-format on */

static struct {
#define MEMBER(name) __typeof__(pg_query_##name) *(name);
    FUNCTIONS(MEMBER)
#undef MEMBER
} pg;
static struct error failure;

static void load(void)
{
    static const struct {
        const char *name;
        void *place;
    } functions[] = {
#define ENTRY(name) {"pg_query_" #name, (void *)&pg.name},
        FUNCTIONS(ENTRY)
#undef ENTRY
    };
    void *library = dlopen(PG_QUERY_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    void *found = library;
    for (size_t i = 0; found && i < COUNT_OF(functions); i++) {
        found = dlsym(library, functions[i].name);
        memcpy(functions[i].place, (const void *)&found, sizeof found);
    }
    if (!found)
        error_set(&failure, "cannot load the SQL parser (%s); install libpg-query", dlerror());
}

bool library_load(struct sql_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *err = (struct sql_error){.error = failure};
    return !failure.text[0];
}

static void *take(void *arena, size_t size)
{
    return arena_take(arena, size);
}

static void leave(void *arena, void *memory)
{
    (void)arena, (void)memory;
}

/* The library counts characters, from 1. */
static void explain(struct sql_error *err, const char *text, const PgQueryError *e)
{
    error_set(&err->error, "%s", e ? e->message : "the SQL parser's answer cannot be read");
    err->at = 0;
    for (int n = 1; e && n < e->cursorpos && text[err->at]; n++)
        do
            err->at++;
        while ((text[err->at] & 0xc0) == 0x80);
}

const PgQuery__ScanResult *library_scan(const char *text, struct arena *a, struct sql_error *err)
{
    if (!library_load(err))
        return NULL;
    PgQueryScanResult r = pg.scan(text);
    const PgQuery__ScanResult *tokens =
        r.error ? NULL
                : pg._scan_result__unpack(&(ProtobufCAllocator){take, leave, a}, r.pbuf.len,
                                          (const uint8_t *)r.pbuf.data);
    if (!tokens)
        explain(err, text, r.error);
    pg.free_scan_result(r);
    return tokens;
}

const PgQuery__ParseResult *library_parse(const char *text, struct arena *a, struct sql_error *err)
{
    if (!library_load(err))
        return NULL;
    PgQueryProtobufParseResult r = pg.parse_protobuf(text);
    const PgQuery__ParseResult *tree =
        r.error ? NULL
                : pg._parse_result__unpack(&(ProtobufCAllocator){take, leave, a}, r.parse_tree.len,
                                           (const uint8_t *)r.parse_tree.data);
    if (!tree)
        explain(err, text, r.error);
    pg.free_protobuf_parse_result(r);
    return tree;
}

#endif
