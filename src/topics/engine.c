#include "topics/engine.h"

#include "base/file.h"
#include "base/units.h"
#include "topics/committer.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>

enum {
    /* With this many changed keys, each of which takes some hundred bytes, a commit is full. */
    MOST_EDITS = 12000,
    /* How long the stage's last owner may take to finish dying. */
    LOCK_WAIT_MS = 15000,
    /* A piece is written while it is still in the processor's cache, and read back whole. */
    PIECE_SIZE = KIB(128),
};

/* The changes of one shard's space in order, kept from one scan to the next. */
struct ordering {
    struct state_change *list; /* NULL if it is out of date */
    size_t count;
    int shard;
    enum space space;
};

struct engine {
    const struct stage_plan *plan;
    const struct backend *backend;
    void *self;
    struct committer *committer;
    int lock_fd;
    int poll_fd;

    /* State is looked up in `pending`, then in `submitted`, then through `reader`. */
    struct changes pending;
    struct changes submitted;
    struct ordering pending_order, submitted_order;
    struct store *reader;
    struct store *writer;
    bool committing;  /* `submitted` is the commit thread's */
    bool doomed;      /* that commit found the shards lost; ENGINE_REVOKED is on its way */
    struct error gap; /* if its code is ERANGE */
};

static void outdate(struct ordering *o)
{
    free(o->list);
    o->list = NULL;
}

static void outdate_both(struct engine *e)
{
    outdate(&e->pending_order);
    outdate(&e->submitted_order);
}

static bool take_lock(struct engine *e, const struct stage_plan *plan, struct error *err)
{
    char *folder = store_folder(plan->storage, plan->id);
    char *path = file_join(folder, "lock");
    if (file_make_folders(folder, 0700, err))
        e->lock_fd = file_lock(path, LOCK_WAIT_MS, err);
    if (e->lock_fd < 0 && err->code == EAGAIN)
        error_set(err, "another process still holds %s; end it, then try again", path);
    free(path);
    free(folder);
    return e->lock_fd >= 0;
}

static bool join_descriptors(struct engine *e, struct error *err)
{
    struct epoll_event readable = {.events = EPOLLIN};
    e->poll_fd = epoll_create1(EPOLL_CLOEXEC);
    return (e->poll_fd >= 0 &&
            epoll_ctl(e->poll_fd, EPOLL_CTL_ADD, e->backend->fd(e->self), &readable) == 0 &&
            epoll_ctl(e->poll_fd, EPOLL_CTL_ADD, committer_fd(e->committer), &readable) == 0) ||
           error_system(err, "cannot watch the engine");
}

static bool open_parts(struct engine *e, const struct stage_plan *plan, struct error *err)
{
    if (!take_lock(e, plan, err))
        return false;
    e->writer = store_open(plan->storage, plan->id, e->backend->store_mode, err);
    if (!e->writer)
        return false;
    e->reader = store_open(plan->storage, plan->id, STORE_READ, err);
    if (!e->reader)
        return false;
    e->self = e->backend->open(plan, e->writer, err);
    if (!e->self)
        return false;
    e->committer = committer_start(e->backend, e->self, err);
    return e->committer && join_descriptors(e, err);
}

struct engine *engine_open(const struct stage_plan *plan, struct error *err)
{
    struct engine *e = mem_zeroed(1, sizeof *e);
    e->plan = plan;
    e->backend = backend_for(plan->storage);
    e->lock_fd = e->poll_fd = -1;
    changes_init(&e->pending, plan->output_count);
    changes_init(&e->submitted, plan->output_count);
    if (open_parts(e, plan, err))
        return e;
    engine_close(e);
    return NULL;
}

void engine_close(struct engine *e)
{
    if (!e)
        return;
    committer_stop(e->committer);
    if (e->self)
        e->backend->close(e->self);
    store_close(e->reader);
    store_close(e->writer);
    outdate_both(e);
    changes_free(&e->pending);
    changes_free(&e->submitted);
    file_release(&e->poll_fd);
    file_release(&e->lock_fd);
    free(e);
}

int engine_fd(const struct engine *e)
{
    return e->poll_fd;
}

enum engine_event engine_poll(struct engine *e, struct error *err)
{
    enum engine_event event = ENGINE_QUIET;
    if (e->committing && committer_collect(e->committer, &event, err)) {
        e->committing = false;
        e->doomed = event != ENGINE_COMMITTED;
    }
    if (event == ENGINE_QUIET)
        event = e->backend->poll(e->self, e->committing, err);
    if (event == ENGINE_REVOKED) {
        changes_clear(&e->pending);
        e->doomed = false;
        e->gap.code = 0;
    }
    if (event == ENGINE_COMMITTED || event == ENGINE_REVOKED)
        changes_clear(&e->submitted);
    if (event != ENGINE_QUIET) {
        outdate_both(e);
        store_refresh(e->reader);
    }
    return event;
}

void engine_rest(struct engine *e)
{
    store_refresh(e->reader);
}

void engine_shrink(struct engine *e)
{
    assert(!e->committing && e->pending.size == 0);
    for (size_t i = 0; i < e->plan->output_count; i++) {
        buf_free(&e->pending.outputs[i].records);
        buf_free(&e->submitted.outputs[i].records);
    }
    store_shrink(e->reader);
    /* A copy's writer may be in use on another thread. */
    if (e->backend->store_mode == STORE_DURABLE)
        store_shrink(e->writer);
}

size_t engine_shards(const struct engine *e, const int **shards)
{
    return e->backend->shards(e->self, shards);
}

int engine_partitions(const struct engine *e, int input)
{
    return e->backend->partitions(e->self, input);
}

int engine_shard_of(const struct engine *e, int input, int partition)
{
    return e->backend->shard_of(e->self, input, partition);
}

int engine_shard_of_key(const struct engine *e, struct slice key)
{
    return e->backend->shard_of_key(e->self, key);
}

int engine_read(struct engine *e, struct record *record, struct error *err)
{
    if (e->gap.code != ERANGE) {
        int result = e->backend->read(e->self, record, err);
        if (result >= 0 || err->code != ERANGE)
            return result;
        error_set(&e->gap, "%s; 'etlctl replay %s' goes on from the oldest record that is kept",
                  err->text, e->plan->name ? e->plan->name : "STAGE");
        e->gap.code = ERANGE;
    }
    *err = e->gap;
    return -1;
}

bool engine_mark_end(struct engine *e, struct error *err)
{
    return e->backend->mark_end(e->self, err);
}

bool engine_at_end(const struct engine *e)
{
    return e->backend->at_end(e->self);
}

size_t engine_record_limit(const struct engine *e, int output)
{
    return e->backend->record_limit(e->self, output);
}

static void hand_over_piece(struct engine *e, int output)
{
    struct output_changes *piece = &e->pending.outputs[output];
    e->backend->append(e->self, output, piece);
    buf_reset(&piece->records, 4UL * PIECE_SIZE);
    piece->count = 0;
    piece->has_labels = false;
}

void engine_emit(struct engine *e, int output, struct slice key, struct slice value)
{
    changes_emit(&e->pending, output, key, value);
    if (e->pending.outputs[output].records.size >= PIECE_SIZE && e->backend->append)
        hand_over_piece(e, output);
}

void engine_label(struct engine *e, int output, struct slice label)
{
    changes_label(&e->pending, output, label);
}

void engine_advance(struct engine *e, int shard, int input, int partition, int64_t next_offset)
{
    changes_advance(&e->pending, (struct position){shard, input, partition, next_offset});
}

bool engine_position(struct engine *e, int input, int partition, int64_t *next_offset,
                     struct error *err)
{
    struct position p = {engine_shard_of(e, input, partition), input, partition, -1};
    bool ok = e->backend->find_position(e->plan, e->reader, &p, err);
    *next_offset = p.offset;
    return ok;
}

bool engine_get(struct engine *e, int shard, enum space space, struct slice key,
                struct slice *value, struct error *err)
{
    struct state_change entry = {shard, space, key, SLICE_NONE};
    bool ok = edits_find(&e->pending.state, &entry) || edits_find(&e->submitted.state, &entry) ||
              store_get(e->reader, &entry, err);
    *value = entry.value;
    return ok;
}

/* Lays one set of uncommitted changes over the entries that it is given, in order. */
struct overlay {
    struct state_change *list;
    size_t next, end;
    state_visitor *visit;
    void *context;
    bool stopped;
};

static struct overlay overlay_of(const struct changes *changes, struct ordering *order,
                                 const struct state_change *from, state_visitor *visit,
                                 void *context)
{
    if (!order->list || order->shard != from->shard || order->space != from->space) {
        outdate(order);
        struct state_change all = {from->shard, from->space, SLICE_LITERAL(""), SLICE_NONE};
        *order = (struct ordering){.shard = from->shard, .space = from->space};
        order->list = edits_sorted(&changes->state, &all, &order->count);
    }
    struct overlay o = {order->list, 0, order->count, visit, context, false};
    for (size_t above = o.end; o.next < above;) {
        size_t middle = o.next + (above - o.next) / 2;
        if (slice_compare(o.list[middle].key, from->key) < 0)
            o.next = middle + 1;
        else
            above = middle;
    }
    return o;
}

static bool overlay_pass(struct overlay *o, struct slice key, struct slice value)
{
    if (!o->stopped && value.data)
        o->stopped = !o->visit(o->context, key, value);
    return !o->stopped;
}

static bool overlay_visit(void *context, struct slice key, struct slice value)
{
    struct overlay *o = context;
    for (; o->next < o->end && !o->stopped && slice_compare(o->list[o->next].key, key) < 0;
         o->next++)
        overlay_pass(o, o->list[o->next].key, o->list[o->next].value);
    if (o->next < o->end && slice_equal(o->list[o->next].key, key))
        value = o->list[o->next++].value;
    return overlay_pass(o, key, value);
}

static void overlay_finish(struct overlay *o)
{
    for (; o->next < o->end && !o->stopped; o->next++)
        overlay_pass(o, o->list[o->next].key, o->list[o->next].value);
}

bool engine_scan(struct engine *e, int shard, enum space space, struct slice first,
                 state_visitor *visit, void *context, struct error *err)
{
    struct state_change from = {shard, space, first, SLICE_NONE};
    struct overlay top = overlay_of(&e->pending, &e->pending_order, &from, visit, context);
    struct overlay middle =
        overlay_of(&e->submitted, &e->submitted_order, &from, overlay_visit, &top);
    bool ok = store_scan(e->reader, shard, space, first, overlay_visit, &middle, err);
    top.stopped |= !ok;
    overlay_finish(&middle);
    overlay_finish(&top);
    return ok;
}

void engine_put(struct engine *e, int shard, enum space space, struct slice key, struct slice value)
{
    outdate(&e->pending_order);
    changes_put(&e->pending, (struct state_change){shard, space, key, value});
}

const struct mail *engine_mail(struct engine *e)
{
    return e->backend->mail ? e->backend->mail(e->self) : NULL;
}

void engine_answer(struct engine *e, struct slice reply)
{
    assert(engine_mail(e) && reply.size <= LONGEST_REPLY);
    outdate(&e->pending_order);
    e->backend->answer(e->self, reply, &e->pending);
}

size_t engine_pending(const struct engine *e)
{
    return e->pending.size;
}

/* Records that are not appended at once wait in memory, two commits of them. So do changes of
 * state, which a transaction on Kafka is too slow to take in smaller lots. */
size_t engine_commit_size(const struct engine *e)
{
    if (!e->backend->append)
        return MIB(4);
    return e->pending.state.count < MOST_EDITS ? MIB(8) : e->pending.size;
}

bool engine_committing(const struct engine *e)
{
    return e->committing || e->doomed;
}

void engine_commit(struct engine *e)
{
    assert(!engine_committing(e));
    for (size_t i = 0; e->backend->append && i < e->pending.output_count; i++)
        if (e->pending.outputs[i].count > 0)
            hand_over_piece(e, (int)i);
    if (e->backend->seal)
        e->backend->seal(e->self);
    outdate_both(e);
    struct changes empty = e->submitted;
    e->submitted = e->pending;
    e->pending = empty;
    e->committing = true;
    store_refresh(e->reader);
    committer_submit(e->committer, &e->submitted);
}
