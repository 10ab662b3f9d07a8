#include "supervisor/roster.h"

#include "base/spec.h"
#include "supervisor/ties.h"

#include <stdlib.h>
#include <sys/resource.h>

static struct member *find(const struct roster *r, const json_t *indexes, const char *key)
{
    const json_t *index = key ? json_object_get(indexes, key) : NULL;
    return index ? r->members[json_integer_value(index)] : NULL;
}

struct member *roster_named(const struct roster *r, const char *name)
{
    return find(r, r->by_name, name);
}

struct member *roster_with_id(const struct roster *r, const char *id)
{
    return find(r, r->by_id, id);
}

/* Each stage takes three descriptors here. */
static void make_room(size_t stages)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < 3 * stages + 256) {
        limit.rlim_cur = MIN(3 * stages + 256, limit.rlim_max);
        (void)setrlimit(RLIMIT_NOFILE, &limit); /* a stage that cannot start says why */
    }
}

static void free_lists(struct roster *r)
{
    free(r->members);
    json_decref(r->by_name);
    json_decref(r->by_id);
    json_decref(r->setup);
}

void roster_follow(struct roster *r, json_t *setup)
{
    struct roster old = *r;
    json_t *here = json_object_get(setup, "here");
    make_room(json_object_size(here));
    r->setup = setup;
    r->members = mem_zeroed(json_object_size(here), sizeof(struct member *));
    r->count = 0;
    r->by_name = json_object();
    r->by_id = json_object();
    json_object_set(r->crew.orders, "storage", json_object_get(setup, "storage"));
    json_object_set(r->crew.orders, "hidden", json_object_get(setup, "hidden"));
    json_t *ties = ties_find(json_object_get(setup, "stages"));
    const char *id = NULL;
    json_t *spec = NULL;
    json_object_foreach(here, id, spec) {
        struct member *m = roster_with_id(&old, id);
        if (m)
            member_revise(m, spec);
        else
            m = member_new(&r->crew, spec);
        member_tie(m, json_object_get(ties, m->name));
        json_object_set_new(r->by_name, m->name, json_integer((json_int_t)r->count));
        json_object_set_new(r->by_id, id, json_integer((json_int_t)r->count));
        r->members[r->count++] = m;
    }
    json_decref(ties);
    for (size_t i = 0; i < old.count; i++) {
        if (roster_with_id(r, old.members[i]->id))
            continue;
        r->on_removal(r->crew.context, old.members[i]);
        member_free(old.members[i]);
    }
    free_lists(&old);
}

void roster_free(struct roster *r)
{
    for (size_t i = 0; i < r->count; i++)
        member_free(r->members[i]);
    free_lists(r);
    json_decref(r->crew.orders);
}
