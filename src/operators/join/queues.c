#include "operators/join/queues.h"

#include "base/clock.h"
#include "base/jwalk.h"
#include "base/pack.h"

#include <inttypes.h>
#include <stdlib.h>

/* It tells a join's entries from those that a stage of another kind has left under this id. */
#define MAGIC SLICE_LITERAL("join")

enum {
    FORMAT = 1,
    RECORD = 'r', /* the time of the one before it in its queue, and the record */
    LINK = 'n',   /* the time of the one after it */
};

static void add_ordered(struct buf *b, uint64_t number)
{
    pack_u64(b, __builtin_bswap64(number));
}

static uint64_t take_ordered(struct unpacker *u)
{
    return __builtin_bswap64(unpack_u64(u));
}

static struct slice make_name(struct buf *name, char sort, const struct waiter *w)
{
    name->size = 0;
    buf_add(name, MAGIC);
    buf_add_byte(name, FORMAT);
    buf_add_byte(name, sort);
    add_ordered(name, (uint64_t)w->time);
    add_ordered(name, w->serial);
    pack_slice(name, w->input);
    pack_slice(name, w->key);
    return buf_slice(name);
}

/* Gives the version, or 0 if it is no join's. */
static int take_version(struct unpacker *u)
{
    bool is_ours = slice_equal(unpack_bytes(u, MAGIC.size), MAGIC);
    struct slice version = unpack_bytes(u, 1);
    return is_ours && version.data ? (unsigned char)version.data[0] : 0;
}

/* Gives its sort, or 0. */
static int read_name(struct slice name, struct waiter *w)
{
    struct unpacker u = {.rest = name};
    int version = take_version(&u);
    struct slice sort = unpack_bytes(&u, 1);
    w->time = (int64_t)take_ordered(&u);
    w->serial = take_ordered(&u);
    w->input = unpack_slice(&u);
    w->key = unpack_slice(&u);
    return version == FORMAT && sort.data && !u.overrun ? sort.data[0] : 0;
}

static bool take_queue(struct unpacker *u, struct queue *queue)
{
    queue->input = unpack_slice(u);
    queue->first = unpack_u64(u);
    queue->count = unpack_u64(u);
    queue->first_time = (int64_t)unpack_u64(u);
    queue->last_time = (int64_t)unpack_u64(u);
    return !u->overrun;
}

static struct queue *queue_of(struct queues *q, struct slice input)
{
    for (size_t i = 0; i < q->count; i++)
        if (slice_equal(q->list[i].input, input))
            return &q->list[i];
    if (q->count == q->capacity)
        q->list = mem_resize(q->list, ++q->capacity, sizeof *q->list);
    q->list[q->count] = (struct queue){.input = input};
    return &q->list[q->count++];
}

void queues_declare(struct queues *q, struct slice input)
{
    queue_of(q, input);
    q->declared = q->count;
}

void queues_shrink(struct queues *q)
{
    buf_free(&q->loaded);
    buf_free(&q->name);
    buf_free(&q->value);
}

void queues_free(struct queues *q)
{
    queues_shrink(q);
    free(q->list);
}

static bool give_up(const struct queues *q, const char *why)
{
    struct error err;
    error_set(&err, "%s; 'etlctl state forget %s --yes' drops all that waits", why,
              host_name(q->host));
    host_abort(q->host, &err);
    return false;
}

bool queues_load(struct queues *q, struct ticket *t, struct slice key)
{
    q->ticket = t;
    q->key = key;
    q->pushed_to = NULL;
    q->count = q->declared;
    for (size_t i = 0; i < q->count; i++)
        q->list[i] = (struct queue){.input = q->list[i].input};
    struct slice entry = SLICE_NONE;
    if (!host_get(q->host, t, SPACE_KEYS, key, &entry))
        return false;
    q->was_stored = entry.data != NULL;
    q->loaded.size = 0;
    buf_add(&q->loaded, entry);
    struct unpacker u = {.rest = buf_slice(&q->loaded)};
    int version = take_version(&u);
    if (version > FORMAT)
        return give_up(q, "a newer etlctl has stored the records that wait, so use that one");
    for (struct queue queue; version == FORMAT && take_queue(&u, &queue);) {
        struct queue *place = queue_of(q, queue.input);
        queue.input = place->input; /* a declared one outlives `loaded` */
        *place = queue;
    }
    return true;
}

static void put(struct queues *q, char sort, const struct waiter *w, struct slice value)
{
    host_put(q->host, q->ticket, SPACE_OPERATOR, make_name(&q->name, sort, w), value);
}

/* Leaves `u->rest` absent if there is none. */
static bool get(struct queues *q, char sort, const struct waiter *w, struct unpacker *u)
{
    *u = (struct unpacker){0};
    return host_get(q->host, q->ticket, SPACE_OPERATOR, make_name(&q->name, sort, w), &u->rest);
}

static bool require(struct queues *q, char sort, const struct waiter *w, struct unpacker *u)
{
    return get(q, sort, w, u) && (u->rest.data || give_up(q, "a record that waited is missing"));
}

static struct waiter last_of(const struct queues *q, const struct queue *queue)
{
    return (struct waiter){queue->last_time, q->key, queue->input, queue->first + queue->count - 1};
}

static struct slice make_value(struct queues *q, int64_t time, struct slice record)
{
    q->value.size = 0;
    pack_u64(&q->value, (uint64_t)time);
    buf_add(&q->value, record);
    return buf_slice(&q->value);
}

void queues_push(struct queues *q, struct queue *to, struct slice record, int64_t time)
{
    struct waiter last = last_of(q, to);
    time = MAX(time, to->count > 0 ? last.time : 1);
    if (to->count > 0)
        put(q, LINK, &last, make_value(q, time, SLICE_NONE));
    else
        to->first_time = time;
    to->count++;
    to->last_time = time;
    q->pushed_to = to;
    q->pushed = record;
    q->time_before_pushed = last.time;
}

bool queues_pop(struct queues *q, struct queue *from, struct buf *out)
{
    struct waiter first = {from->first_time, q->key, from->input, from->first};
    struct unpacker u;
    from->first++;
    from->count--;
    if (from->count == 0 && from == q->pushed_to) {
        buf_add(out, q->pushed);
        q->pushed_to = NULL;
        return true;
    }
    if (!require(q, RECORD, &first, &u))
        return false;
    unpack_u64(&u);
    buf_add(out, u.rest);
    put(q, RECORD, &first, SLICE_NONE);
    /* The link to the last may be of this ticket, and so not be readable yet. */
    if (from->count > 1 && !require(q, LINK, &first, &u))
        return false;
    from->first_time = from->count > 1 ? (int64_t)unpack_u64(&u) : from->last_time;
    if (from->count > 0)
        put(q, LINK, &first, SLICE_NONE);
    return true;
}

void queues_remind(struct queues *q)
{
    put(q, RECORD, &(struct waiter){.key = q->key}, make_value(q, 0, SLICE_NONE));
}

void queues_store(struct queues *q)
{
    if (q->pushed_to) {
        struct waiter last = last_of(q, q->pushed_to);
        put(q, RECORD, &last, make_value(q, q->time_before_pushed, q->pushed));
    }
    struct buf *entry = &q->value;
    entry->size = 0;
    buf_add(entry, MAGIC);
    buf_add_byte(entry, FORMAT);
    bool any_waits = false;
    for (const struct queue *queue = q->list; queue < q->list + q->count; queue++) {
        if (queue->count == 0)
            continue;
        any_waits = true;
        pack_slice(entry, queue->input);
        pack_u64(entry, queue->first);
        pack_u64(entry, queue->count);
        pack_u64(entry, (uint64_t)queue->first_time);
        pack_u64(entry, (uint64_t)queue->last_time);
    }
    if (any_waits || q->was_stored)
        host_put(q->host, q->ticket, SPACE_KEYS, q->key, any_waits ? buf_slice(entry) : SLICE_NONE);
}

void queues_discard(struct queues *q, const struct waiter *w)
{
    put(q, RECORD, w, SLICE_NONE);
    put(q, LINK, w, SLICE_NONE);
}

bool queues_cut(struct queues *q, const struct waiter *w)
{
    struct queue *queue = queue_of(q, w->input);
    struct unpacker u;
    if (!get(q, RECORD, w, &u))
        return false;
    if (w->serial - queue->first < queue->count && w->time >= queue->first_time) {
        queue->count = w->serial - queue->first;
        queue->last_time = (int64_t)unpack_u64(&u);
        struct waiter last = last_of(q, queue);
        put(q, LINK, &last, SLICE_NONE);
    }
    queues_discard(q, w);
    return true;
}

struct search {
    int64_t until, next;
    size_t left;
    struct buf *found;
};

static bool note_waiter(void *context, struct slice name, struct slice value)
{
    (void)value;
    struct search *s = context;
    struct waiter w;
    if (read_name(name, &w) != RECORD)
        return false;
    if (w.time > s->until || s->left-- == 0) {
        s->next = w.time;
        return false;
    }
    pack_slice(s->found, name);
    return true;
}

int64_t waiters_find(struct host *h, size_t shard, int64_t from, int64_t until, size_t most,
                     struct buf *found)
{
    struct search s = {until, CLOCK_NEVER, most, found};
    struct buf first = {0};
    make_name(&first, RECORD, &(struct waiter){.time = from, .input = SLICE_LITERAL("")});
    struct ticket *t = host_begin_in(h, shard);
    if (!host_scan(h, t, SPACE_OPERATOR, buf_slice(&first), note_waiter, &s))
        found->size = 0;
    host_discard(h, t);
    buf_free(&first);
    return s.next;
}

bool waiter_next(struct slice *found, struct waiter *w)
{
    struct unpacker u = {.rest = *found};
    struct slice name = unpack_slice(&u);
    *found = u.rest;
    return read_name(name, w) == RECORD;
}

struct slice queues_owner(struct slice name)
{
    struct waiter w;
    return read_name(name, &w) ? w.key : SLICE_NONE;
}

void queues_show(struct buf *out, struct slice entry)
{
    struct unpacker u = {.rest = entry};
    bool is_known = take_version(&u) == FORMAT;
    const char *comma = "";
    buf_add_byte(out, '{');
    for (struct queue queue; is_known && take_queue(&u, &queue); comma = ",") {
        buf_add(out, slice_of(comma));
        jwalk_quote(out, queue.input);
        buf_format(out, ":{\"waiting\":%" PRIu64 ",\"since\":\"%s\"}", queue.count,
                   clock_format(queue.first_time).text);
    }
    buf_add_byte(out, '}');
}
