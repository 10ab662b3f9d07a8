#include "operators/sql/purge.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"

enum {
    STEP_BYTES = MIB(32),
    /* What each chunk counts as at least, and one that is written again four times over. */
    CHUNK_WEIGHT = KIB(8),
    REWRITING = 8,
};

struct walk {
    struct purge *purge;
    struct crew *crew;
    int64_t since;
    size_t work;
    bool has_more;
    struct buf changes; /* keys, and their values or absent */
    struct buf scratch, records, chunk;
    bool has_failed;
    struct error error;
};

static struct slice without_replayed(struct walk *w, struct slice chunk)
{
    struct unpacker u = {0};
    w->has_failed |= !chunk_unpack(chunk, &w->scratch, &u.rest, &w->error);
    w->work += chunk.size * REWRITING;
    w->records.size = 0;
    for (struct kept k; !w->has_failed && chunk_next(&u, &k);)
        if (k.stored < w->since)
            chunk_add(&w->records, &k);
    chunk_pack(&w->chunk, buf_slice(&w->records), true);
    return w->records.size > 0 ? buf_slice(&w->chunk) : SLICE_NONE;
}

static bool visit(void *context, struct slice key, struct slice chunk)
{
    struct walk *w = context;
    struct chunk_place place;
    if (!chunk_place(key, &place))
        return false;
    const struct group *g = crew_group(w->crew, place.set);
    bool is_needed = g && place.pane >= g->windows->done;
    w->purge->next = place;
    if (is_needed && w->since == CLOCK_NEVER)
        w->purge->next = (struct chunk_place){place.set, place.stream + 1, INT64_MIN, 0};
    w->has_more = w->work >= STEP_BYTES || w->purge->next.stream != place.stream;
    if (w->has_more)
        return false;
    pack_slice(&w->changes, key);
    pack_slice(&w->changes, is_needed ? without_replayed(w, chunk) : SLICE_NONE);
    w->work += MAX(chunk.size, CHUNK_WEIGHT);
    return !w->has_failed;
}

bool purge_step(struct purge *p, struct crew *c, int64_t since)
{
    struct walk w = {p, c, since, .has_more = true};
    bool ok = true;
    while (ok && w.has_more && w.work < STEP_BYTES) {
        struct chunk_key key;
        w.has_more = false;
        ok = host_scan(c->host, NULL, SPACE_OPERATOR, chunk_key(&key, p->next), visit, &w);
    }
    if (w.has_failed)
        host_abort(c->host, &w.error);
    for (struct unpacker u = {.rest = buf_slice(&w.changes)}; u.rest.size > 0;) {
        struct slice key = unpack_slice(&u);
        host_put(c->host, NULL, SPACE_OPERATOR, key, unpack_slice(&u));
    }
    if (!w.has_more)
        *p = (struct purge){0};
    buf_free(&w.changes);
    buf_free(&w.scratch);
    buf_free(&w.records);
    buf_free(&w.chunk);
    return !w.has_more;
}

struct orphans {
    const struct crew *crew;
    struct buf keys;
};

static bool note_if_orphan(void *context, struct slice key, struct slice value)
{
    (void)value;
    struct orphans *o = context;
    if (key.data[0] != WINDOWS_PREFIX)
        return false;
    for (size_t i = 0; i < o->crew->set_count; i++)
        if (slice_equal(key, buf_slice(&o->crew->sets[i]->key)))
            return true;
    pack_slice(&o->keys, key);
    return true;
}

bool purge_notes(struct crew *c)
{
    struct orphans o = {.crew = c};
    const char first = WINDOWS_PREFIX;
    bool ok =
        host_scan(c->host, NULL, SPACE_OPERATOR, (struct slice){&first, 1}, note_if_orphan, &o);
    for (struct unpacker u = {.rest = buf_slice(&o.keys)}; ok && u.rest.size > 0;) {
        struct slice key = unpack_slice(&u);
        log_say(LOG_WARN, host_name(c->host),
                "no query reads %.*s any more, so its open windows are dropped; 'etlctl replay %s' "
                "gives new queries the kept input",
                (int)key.size - 1, key.data + 1, host_name(c->host));
        host_put(c->host, NULL, SPACE_OPERATOR, key, SLICE_NONE);
    }
    buf_free(&o.keys);
    return ok;
}
