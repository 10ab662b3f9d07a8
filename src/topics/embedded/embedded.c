/* The embedded engine: records are appended to segment files as they come; a commit syncs those,
 * and then one SQLite transaction records the new heads, positions and state. There is one shard,
 * and each topic has one partition. */
#include "base/clock.h"
#include "base/file.h"
#include "topics/backend.h"
#include "topics/embedded/bell.h"
#include "topics/embedded/reader.h"
#include "topics/embedded/retention.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    /* How many records are read from one input before the next has its turn. */
    TURN_LENGTH = 256,
};

struct input {
    struct topic_reader *reader;
    int64_t mark;
    struct error gap; /* if its code is ERANGE: why the reader could not go to the position */
};

struct embedded {
    const struct stage_plan *plan;
    struct store *store;
    struct bell *bell;
    struct topic_writer **writers;
    struct input *inputs;
    size_t turn;
    int turn_left;
    bool assigned;
    int poll_fd, timer_fd;
    int64_t expiry_due; /* by the wall clock; it is the commit thread's while that runs */
    int64_t timer_set_for;
    /* A write that fails ahead of its commit is reported by that commit. */
    bool has_failed, commit_fails;
    struct error failure;
};

/* A gap is left for the first read to report, so that the stage can still be repaired. */
static bool resume(struct input *in, int64_t offset, struct error *err)
{
    if (reader_seek(in->reader, offset, err))
        return true;
    if (err->code != ERANGE && offset <= reader_end(in->reader))
        return false;
    in->gap = *err;
    in->gap.code = ERANGE;
    return true;
}

static bool open_topics(struct embedded *e, struct error *err)
{
    const struct stage_plan *plan = e->plan;
    for (size_t i = 0; i < plan->output_count; i++) {
        e->writers[i] = writer_open(plan->storage, &plan->outputs[i], e->store, err);
        if (!e->writers[i])
            return false;
    }
    for (size_t i = 0; i < plan->input_count; i++) {
        struct topic_reader *reader = reader_new(plan->storage, &plan->inputs[i]);
        e->inputs[i].reader = reader;
        int64_t offset = 0;
        if (!reader_find_position(reader, plan, e->store, &offset, err) ||
            !resume(&e->inputs[i], offset, err))
            return false;
        /* "Latest" is settled once, or a restart would skip what came in between. */
        if (plan->start_at_latest &&
            !store_put_position(e->store, 0, &plan->inputs[i], 0, offset, err))
            return false;
    }
    return true;
}

static bool open_timer(struct embedded *e, struct error *err)
{
    struct epoll_event readable = {.events = EPOLLIN};
    e->poll_fd = epoll_create1(EPOLL_CLOEXEC);
    e->timer_fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
    return (e->poll_fd >= 0 && e->timer_fd >= 0 &&
            epoll_ctl(e->poll_fd, EPOLL_CTL_ADD, e->timer_fd, &readable) == 0 &&
            epoll_ctl(e->poll_fd, EPOLL_CTL_ADD, bell_fd(e->bell), &readable) == 0) ||
           error_system(err, "cannot make the timer for retention");
}

/* Frees what has expired if that is due, and sets the timer for the next time. */
static bool expire(struct embedded *e, struct error *err)
{
    if (clock_wall() >= e->expiry_due) {
        e->expiry_due = CLOCK_NEVER;
        for (size_t i = 0; i < e->plan->output_count; i++) {
            int64_t due = CLOCK_NEVER;
            if (!retention_apply(e->plan, i, e->writers[i], &due, err))
                return false;
            e->expiry_due = MIN(e->expiry_due, due);
        }
    }
    if (e->expiry_due == e->timer_set_for)
        return true;
    int64_t due = e->timer_set_for = e->expiry_due;
    struct itimerspec when = {0};
    if (due != CLOCK_NEVER)
        when.it_value = (struct timespec){due / 1000, due % 1000 * 1000000};
    return timerfd_settime(e->timer_fd, TFD_TIMER_ABSTIME, &when, NULL) == 0 ||
           error_system(err, "cannot set the timer for retention");
}

static void embedded_close(void *self)
{
    struct embedded *e = self;
    for (size_t i = 0; i < e->plan->output_count; i++)
        writer_close(e->writers[i]);
    for (size_t i = 0; i < e->plan->input_count; i++)
        reader_free(e->inputs[i].reader);
    bell_close(e->bell);
    file_release(&e->timer_fd);
    file_release(&e->poll_fd);
    free(e->writers);
    free(e->inputs);
    free(e);
}

static void *embedded_open(const struct stage_plan *plan, struct store *store, struct error *err)
{
    struct embedded *e = mem_zeroed(1, sizeof *e);
    e->plan = plan;
    e->store = store;
    e->poll_fd = e->timer_fd = -1;
    e->writers = mem_zeroed(plan->output_count, sizeof(struct topic_writer *));
    e->inputs = mem_zeroed(plan->input_count, sizeof *e->inputs);
    e->bell = bell_open(plan->storage, plan->id, plan->inputs, plan->input_count, err);
    /* The last owner may have died between a commit and its ring. */
    if (e->bell && open_timer(e, err) && open_topics(e, err) && expire(e, err) &&
        bell_ring(plan->storage, plan->id, err))
        return e;
    embedded_close(e);
    return NULL;
}

static int embedded_fd(const void *self)
{
    const struct embedded *e = self;
    return e->poll_fd;
}

static bool refresh_inputs(struct embedded *e, struct error *err)
{
    for (size_t i = 0; i < e->plan->input_count; i++)
        if (!reader_refresh(e->inputs[i].reader, err))
            return false;
    return true;
}

static enum engine_event embedded_poll(void *self, bool committing, struct error *err)
{
    struct embedded *e = self;
    if (!e->assigned) {
        e->assigned = true;
        return ENGINE_ASSIGNED;
    }
    uint64_t rings = 0;
    if (read(e->timer_fd, &rings, sizeof rings) > 0)
        e->timer_set_for = 0;
    bool ok = (committing || e->has_failed || expire(e, err)) &&
              (!bell_take(e->bell) || refresh_inputs(e, err));
    return ok ? ENGINE_QUIET : ENGINE_FAILED;
}

static size_t embedded_shards(const void *self, const int **shards)
{
    (void)self;
    static const int only = 0;
    *shards = &only;
    return 1;
}

static int embedded_partitions(const void *self, int input)
{
    (void)self, (void)input;
    return 1;
}

static int embedded_shard_of(const void *self, int input, int partition)
{
    (void)self, (void)input, (void)partition;
    return 0;
}

static int embedded_shard_of_key(const void *self, struct slice key)
{
    (void)self, (void)key;
    return 0;
}

static bool embedded_find_position(const struct stage_plan *plan, struct store *reader,
                                   struct position *p, struct error *err)
{
    return store_get_position(reader, &plan->inputs[p->input], p->partition, &p->offset, err);
}

static int embedded_read(void *self, struct record *record, struct error *err)
{
    struct embedded *e = self;
    size_t count = e->plan->input_count;
    for (size_t tried = 0; tried < count; tried++) {
        if (e->turn_left == 0) {
            e->turn = (e->turn + 1) % count;
            e->turn_left = TURN_LENGTH;
        }
        if (e->inputs[e->turn].gap.code == ERANGE) {
            *err = e->inputs[e->turn].gap;
            return -1;
        }
        *record = (struct record){.input = (int)e->turn};
        int result = reader_next(e->inputs[e->turn].reader, record, err);
        e->turn_left = result > 0 ? e->turn_left - 1 : 0;
        if (result != 0)
            return result;
    }
    return 0;
}

static bool embedded_mark_end(void *self, struct error *err)
{
    struct embedded *e = self;
    if (!refresh_inputs(e, err))
        return false;
    for (size_t i = 0; i < e->plan->input_count; i++)
        e->inputs[i].mark = reader_end(e->inputs[i].reader);
    return true;
}

static bool embedded_at_end(const void *self)
{
    const struct embedded *e = self;
    for (size_t i = 0; i < e->plan->input_count; i++)
        if (e->inputs[i].gap.code == ERANGE ||
            reader_offset(e->inputs[i].reader) < e->inputs[i].mark)
            return false;
    return true;
}

static size_t embedded_record_limit(const void *self, int output)
{
    const struct embedded *e = self;
    return e->plan->outputs[output].max_record;
}

static void embedded_append(void *self, int output, const struct output_changes *records)
{
    struct embedded *e = self;
    e->has_failed =
        e->has_failed || !writer_append(e->writers[output], records, clock_wall(), &e->failure);
}

static void embedded_seal(void *self)
{
    struct embedded *e = self;
    for (size_t i = 0; !e->has_failed && i < e->plan->output_count; i++)
        e->has_failed = !writer_seal(e->writers[i], &e->failure);
    e->commit_fails = e->has_failed;
}

static bool commit_outputs(struct embedded *e, bool *any_grown, struct error *err)
{
    for (size_t i = 0; i < e->plan->output_count; i++) {
        bool grown = false;
        if (!writer_commit(e->writers[i], &grown, err))
            return false;
        if (grown)
            e->expiry_due =
                MIN(e->expiry_due, clock_after(clock_wall(), e->plan->outputs[i].retention));
        *any_grown |= grown;
    }
    return true;
}

static enum engine_event embedded_commit(void *self, const struct changes *changes,
                                         struct error *err)
{
    struct embedded *e = self;
    if (e->commit_fails) {
        *err = e->failure;
        return ENGINE_FAILED;
    }
    bool grown = false;
    bool ok = store_begin(e->store, err) && commit_outputs(e, &grown, err) &&
              store_apply(e->store, e->plan, changes, err) && store_commit(e->store, err) &&
              (!grown || bell_ring(e->plan->storage, e->plan->id, err));
    return ok ? ENGINE_COMMITTED : ENGINE_FAILED;
}

const struct backend embedded_backend = {
    .store_mode = STORE_DURABLE,
    .open = embedded_open,
    .close = embedded_close,
    .fd = embedded_fd,
    .poll = embedded_poll,
    .shards = embedded_shards,
    .partitions = embedded_partitions,
    .shard_of = embedded_shard_of,
    .shard_of_key = embedded_shard_of_key,
    .find_position = embedded_find_position,
    .read = embedded_read,
    .mark_end = embedded_mark_end,
    .at_end = embedded_at_end,
    .record_limit = embedded_record_limit,
    .append = embedded_append,
    .seal = embedded_seal,
    .commit = embedded_commit,
};
