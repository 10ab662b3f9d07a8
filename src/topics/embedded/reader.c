#include "topics/embedded/reader.h"

#include "base/file.h"
#include "base/pack.h"
#include "base/units.h"
#include "topics/changes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    READ_AHEAD = KIB(16),
    PROBE_SIZE = KIB(16),
};

struct topic_reader {
    const struct storage *storage;
    const struct topic *topic;
    char *folder;
    struct store *store; /* NULL until the writing stage has made one */
    struct head head;
    int64_t wanted; /* the offset of the next record to give */
    bool unsought;  /* it has yet to be looked for */

    int fd; /* of the segment being read */
    char *path;
    int64_t segment;
    int64_t sealed_length; /* its length once it is not the last; else 0 */
    int64_t next_frame;    /* where in it the next frame starts; 0 to begin a segment */
    int64_t next_first;    /* the offset that that frame must start with */

    struct buf window; /* bytes of the segment, from `window_start` */
    int64_t window_start;
    struct buf expanded;
    struct unpacker records; /* what is left of the current frame */
    int64_t time;
};

struct topic_reader *reader_new(const struct storage *storage, const struct topic *topic)
{
    struct topic_reader *r = mem_zeroed(1, sizeof *r);
    r->storage = storage;
    r->topic = topic;
    r->folder = segment_folder(storage, topic);
    r->fd = -1;
    return r;
}

void reader_free(struct topic_reader *r)
{
    if (!r)
        return;
    store_close(r->store);
    file_release(&r->fd);
    buf_free(&r->window);
    buf_free(&r->expanded);
    free(r->path);
    free(r->folder);
    free(r);
}

bool reader_refresh(struct topic_reader *r, struct error *err)
{
    if (!r->store)
        r->store = store_open(r->storage, r->topic->stage, STORE_READ, err);
    return r->store ? head_load(r->store, r->topic, &r->head, err) : err->code == ENOENT;
}

int64_t reader_end(const struct topic_reader *r)
{
    return r->head.next;
}

int64_t reader_offset(const struct topic_reader *r)
{
    return r->wanted;
}

bool reader_first(struct topic_reader *r, int64_t *offset, struct error *err)
{
    size_t count = 0;
    int64_t *segments = segment_list(r->folder, &count, err);
    if (!segments)
        return false;
    *offset = MAX(MIN(count > 0 ? segments[0] : r->head.segment, r->head.segment), r->head.floor);
    free(segments);
    return true;
}

/* `*segment` is -1 if no committed segment that is kept begins at or before `offset`. */
static bool find_segment(const struct topic_reader *r, int64_t offset, int64_t *segment,
                         struct error *err)
{
    size_t count = 0;
    int64_t *segments = segment_list(r->folder, &count, err);
    if (!segments)
        return false;
    while (count > 0 && segments[count - 1] > MIN(offset, r->head.segment))
        count--;
    *segment = count > 0 ? segments[count - 1] : r->head.length > 0 ? -1 : 0;
    free(segments);
    return true;
}

static bool gone(const struct topic_reader *r, int64_t offset, struct error *err)
{
    error_set(err,
              "%s no longer holds record %" PRId64 ": it expired while its reader was not in the "
              "topology, or was deleted",
              r->folder, offset);
    err->code = ERANGE;
    return false;
}

bool reader_seek(struct topic_reader *r, int64_t offset, struct error *err)
{
    if (offset > r->head.next)
        return error_set(err,
                         "the position in %s is record %" PRId64 ", but the topic ends at %" PRId64
                         "; restore the whole state directory from one backup",
                         r->folder, offset, r->head.next);
    if (offset < r->head.floor)
        return gone(r, offset, err);
    int64_t segment = -1;
    for (;;) {
        if (!find_segment(r, offset, &segment, err))
            return false;
        if (segment >= 0)
            break;
        /* The last segment that we know of may have expired, and made way for another. */
        int64_t known = r->head.segment;
        if (!reader_refresh(r, err))
            return false;
        if (r->head.segment == known)
            return gone(r, offset, err);
    }
    file_release(&r->fd);
    r->records = (struct unpacker){0};
    r->next_first = segment;
    r->next_frame = 0;
    r->wanted = offset;
    r->unsought = false;
    return true;
}

void reader_aim(struct topic_reader *r, int64_t offset)
{
    r->wanted = offset;
    r->unsought = true;
}

static bool damaged(const struct topic_reader *r, struct error *err)
{
    return error_set(err, "%s is damaged at byte %" PRId64 "; restore it from a backup", r->path,
                     r->next_frame);
}

static int64_t committed_length(const struct topic_reader *r)
{
    return r->segment == r->head.segment ? r->head.length : r->sealed_length;
}

/* Reads no further than the committed length: a restarted writer replaces what lies beyond. */
static bool fetch(struct topic_reader *r, int64_t start, size_t size, struct slice *bytes,
                  struct error *err)
{
    int64_t available = committed_length(r) - start;
    if (available < (int64_t)size)
        return damaged(r, err);
    if (start < r->window_start ||
        start + (int64_t)size > r->window_start + (int64_t)r->window.size) {
        r->window.size = 0;
        r->window_start = start;
        size_t count = MIN(size + READ_AHEAD, (size_t)available);
        if (!file_read_at(r->fd, &r->window, count, start, r->path, err))
            return false;
        if (r->window.size < size)
            return damaged(r, err);
    }
    *bytes = (struct slice){r->window.data + (start - r->window_start), size};
    return true;
}

static bool note_if_sealed(struct topic_reader *r, struct error *err)
{
    if (r->segment == r->head.segment || r->sealed_length > 0)
        return true;
    struct file_facts facts;
    if (!file_describe(r->fd, r->path, &facts, err))
        return false;
    r->sealed_length = facts.size;
    return true;
}

static void aim_at_next_segment(struct topic_reader *r)
{
    free(r->path);
    r->segment = r->next_first;
    r->path = segment_path(r->folder, r->segment);
    r->sealed_length = 0;
    r->window.size = 0;
}

/* Opens the segment that was left off in, or else the one that begins at `next_first`. If that
 * has expired, the wanted record may still be in a later one. */
static bool open_segment(struct topic_reader *r, struct error *err)
{
    for (;;) {
        if (r->next_frame == 0)
            aim_at_next_segment(r);
        r->fd = open(r->path, O_RDONLY | O_CLOEXEC);
        if (r->fd >= 0)
            break;
        if (errno != ENOENT)
            return error_system(err, "cannot open %s", r->path);
        if (!reader_seek(r, r->wanted, err))
            return false;
        if (r->next_first <= r->segment)
            return error_set(err, "%s is missing; restore it from a backup", r->path);
    }
    if (r->next_frame > 0)
        return true;
    struct slice header = SLICE_NONE;
    if (!note_if_sealed(r, err) || !fetch(r, 0, SEGMENT_HEADER_SIZE, &header, err))
        return false;
    r->next_frame = SEGMENT_HEADER_SIZE;
    return segment_check_header(header, r->path, err);
}

static bool reach_frame(struct topic_reader *r, struct error *err)
{
    if ((r->fd < 0 && !open_segment(r, err)) || !note_if_sealed(r, err))
        return false;
    if (r->next_frame != committed_length(r))
        return true;
    file_release(&r->fd);
    r->next_frame = 0;
    return open_segment(r, err);
}

/* Moves on by one frame, and makes it current if it holds the wanted record. */
static bool read_frame(struct topic_reader *r, struct error *err)
{
    if (!reach_frame(r, err))
        return false;
    struct slice bytes = SLICE_NONE;
    if (!fetch(r, r->next_frame, FRAME_HEADER_SIZE, &bytes, err))
        return false;
    struct frame frame = frame_unpack(bytes);
    if (frame.first != r->next_first || frame.count == 0)
        return damaged(r, err);
    if (frame.first + frame.count > r->wanted) {
        if (!fetch(r, r->next_frame + FRAME_HEADER_SIZE, frame.size, &bytes, err))
            return false;
        bytes =
            frame_is_sound(&frame, bytes) ? frame_records(&frame, bytes, &r->expanded) : SLICE_NONE;
        if (!bytes.data)
            return damaged(r, err);
        r->records = (struct unpacker){.rest = bytes};
        r->time = frame.time;
        for (int64_t offset = frame.first; offset < r->wanted; offset++)
            changes_unpack_record(&r->records, &(struct record){0});
    }
    r->next_first += frame.count;
    r->next_frame += FRAME_HEADER_SIZE + (int64_t)frame.size;
    return true;
}

/* Where the first whole frame in `bytes` begins, or -1. */
static int64_t spot_frame(const struct topic_reader *r, struct slice bytes, struct frame *frame)
{
    for (size_t at = 0; at + FRAME_HEADER_SIZE < bytes.size; at++) {
        struct slice rest = slice_from(bytes, at + FRAME_HEADER_SIZE);
        *frame = frame_unpack(slice_from(bytes, at));
        if (frame->first > r->next_first && frame->first < r->head.next &&
            frame->size <= rest.size &&
            frame_is_sound(frame, (struct slice){rest.data, frame->size}))
            return (int64_t)at;
    }
    return -1;
}

/* Frames that are too large for a probe are few, and are quickly stepped over one by one. */
bool reader_leap(struct topic_reader *r, struct error *err)
{
    if (!reach_frame(r, err))
        return false;
    for (int64_t limit = committed_length(r); limit - r->next_frame > 2 * (int64_t)PROBE_SIZE;) {
        int64_t middle = r->next_frame + (limit - r->next_frame) / 2;
        struct slice bytes = SLICE_NONE;
        if (!fetch(r, middle, PROBE_SIZE, &bytes, err))
            return false;
        struct frame frame;
        int64_t at = spot_frame(r, bytes, &frame);
        if (at < 0 || frame.first > r->wanted) {
            limit = middle;
        } else {
            r->next_frame = middle + at;
            r->next_first = frame.first;
        }
    }
    return true;
}

int reader_next(struct topic_reader *r, struct record *record, struct error *err)
{
    if (r->unsought && !reader_seek(r, r->wanted, err))
        return -1;
    if (r->wanted >= r->head.next) {
        r->records = (struct unpacker){0};
        buf_reset(&r->window, KIB(256));
        buf_reset(&r->expanded, KIB(256));
        file_release(&r->fd); /* or it would keep an expired segment's space in use */
        return 0;
    }
    while (r->records.rest.size == 0)
        if (!read_frame(r, err))
            return -1;
    changes_unpack_record(&r->records, record);
    record->time = r->time;
    record->offset = r->wanted++;
    if (!r->records.overrun)
        return 1;
    damaged(r, err);
    return -1;
}

bool reader_find_position(struct topic_reader *r, const struct stage_plan *plan,
                          struct store *store, int64_t *offset, struct error *err)
{
    *offset = -1;
    /* The position is read first, so that it cannot be past the end of a topic that is growing. */
    if ((store && !store_get_position(store, r->topic, 0, offset, err)) || !reader_refresh(r, err))
        return false;
    if (*offset < 0 && plan->start_at_latest)
        *offset = reader_end(r);
    return *offset >= 0 || reader_first(r, offset, err);
}
