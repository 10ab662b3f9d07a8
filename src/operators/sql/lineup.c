#include "operators/sql/lineup.h"

#include "base/clock.h"
#include "protocol/label.h"

#include <stdlib.h>

struct tenant *tenant_new(struct target target, struct query *q)
{
    struct arena *a = &q->statement->arena;
    struct tenant *m = mem_zeroed(1, sizeof *m);
    m->target = (struct target){arena_copy(a, slice_of(target.name)),
                                target.stream ? arena_copy(a, slice_of(target.stream)) : NULL,
                                target.is_main};
    m->query = q;
    m->ends = CLOCK_NEVER;
    m->holders = 1;
    query_add_signature(&m->signature, q);
    if (target.stream)
        label_begin(&m->label, slice_of(target.stream));
    return m;
}

void tenant_release(struct tenant *m)
{
    if (--m->holders > 0)
        return;
    query_free(m->query);
    buf_free(&m->signature);
    buf_free(&m->label);
    free(m);
}

struct lineup *lineup_new(struct tenant *const *tenants, size_t count, struct program_limits limits)
{
    struct lineup *l = mem_zeroed(1, sizeof *l);
    *l = (struct lineup){mem_zeroed(count, sizeof(struct tenant *)), count, .holders = 1};
    l->statements = mem_zeroed(count, sizeof(struct statement *));
    for (size_t i = 0; i < count; i++) {
        l->tenants[i] = tenants[i];
        tenants[i]->holders++;
        l->standing += !tenants[i]->target.stream;
        l->statements[i] = tenants[i]->query->statement;
    }
    l->program = program_new(l->statements, count, limits);
    return l;
}

struct lineup *lineup_hold(struct lineup *l)
{
    l->holders++;
    return l;
}

void lineup_release(struct lineup *l)
{
    if (!l || --l->holders > 0)
        return;
    program_free(l->program);
    for (size_t i = 0; i < l->count; i++)
        tenant_release(l->tenants[i]);
    free(l->tenants);
    free(l->statements);
    free(l);
}
