#include "operators/postgres/libpq.h"

#include "operators/postgres/connection.h"

#ifdef HAVE_LIBPQ

#include <dlfcn.h>
#include <pthread.h>

#define LIBRARY "libpq.so.5"

static struct libpq table;
static struct error failure;

static void load(void)
{
    static const struct {
        const char *name;
        void *place;
    } functions[] = {
#define ENTRY(name) {"PQ" #name, (void *)&table.name},
        LIBPQ_FUNCTIONS(ENTRY)
#undef ENTRY
    };
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    void *found = library;
    for (size_t i = 0; found && i < COUNT_OF(functions); i++) {
        found = dlsym(library, functions[i].name);
        memcpy(functions[i].place, (const void *)&found, sizeof found);
    }
    if (!found)
        error_set(&failure, "cannot load PostgreSQL's client library (%s); install libpq5",
                  dlerror());
}

const struct libpq *libpq_load(struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!failure.text[0])
        return &table;
    *err = failure;
    return NULL;
}

/* A password with a bare @ or / in it is taken for part of the host, port or database, which
 * messages show. */
static bool has_stray_password(const PQconninfoOption *options)
{
    bool has_user = false;
    const char *after_at = NULL; /* in the name of the database */
    for (const PQconninfoOption *o = options; o->keyword; o++) {
        if (!o->val || !o->val[0])
            continue;
        if ((strcmp(o->keyword, "host") == 0 && o->val[0] != '/' && strchr(o->val + 1, '@')) ||
            (strcmp(o->keyword, "port") == 0 && o->val[strspn(o->val, "0123456789, ")]))
            return true;
        has_user |= strcmp(o->keyword, "user") == 0;
        if (strcmp(o->keyword, "dbname") == 0)
            after_at = strchr(o->val, '@');
    }
    return after_at && (!has_user || strpbrk(after_at, ":/"));
}

bool pg_check(const char *url, struct error *err)
{
    const struct libpq *pq = libpq_load(err);
    if (!pq || !url)
        return pq != NULL;
    /* libpq's own account of the fault would quote the URL. */
    PQconninfoOption *options = pq->conninfoParse(url, NULL);
    bool ok = options && !has_stray_password(options);
    pq->conninfoFree(options);
    return ok || error_set(err, "this is no PostgreSQL URL; write postgresql://USER:PASSWORD@HOST:"
                                "PORT/DATABASE, with only libpq's parameters after a ?, and with "
                                "%%40 for @, %%2F for / and %%25 for %% in the password");
}

#endif
