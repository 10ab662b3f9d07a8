#include "topics/embedded/writer.h"

#include "base/file.h"
#include "base/pack.h"
#include "base/units.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SEGMENT_SIZE = MIB(64),
    /* A reader holds a whole frame, so frames stay small however large a commit is. */
    FRAME_SIZE = KIB(128),
};

struct topic_writer {
    const struct topic *topic;
    struct store *store;
    char *folder;
    struct head head;
    char *path; /* of the last segment */
    int fd;
    int64_t began; /* the time of its first record, if it has one */
    bool marked;   /* this writer has marked it as having labels */
    struct buf header;
};

static bool remove_uncommitted_segments(const struct topic_writer *w, struct error *err)
{
    size_t count = 0;
    int64_t *segments = segment_list(w->folder, &count, err);
    bool ok = segments != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        if (segments[i] <= w->head.segment && w->head.length > 0)
            continue;
        char *path = segment_path(w->folder, segments[i]);
        /* A commit starts at most one segment, and at a head that is stored. */
        if (!w->head.stored || segments[i] != w->head.next)
            ok = error_set(err,
                           "%s is newer than its stage's database; restore the whole state "
                           "directory from one backup",
                           path);
        else if (unlink(path) != 0)
            ok = error_system(err, "cannot remove %s", path);
        free(path);
    }
    free(segments);
    return ok;
}

static bool read_start(struct topic_writer *w, struct error *err)
{
    if (!file_read_at(w->fd, &w->header, SEGMENT_HEADER_SIZE + FRAME_HEADER_SIZE, 0, w->path,
                      err) ||
        !segment_check_header(buf_slice(&w->header), w->path, err))
        return false;
    w->began = frame_unpack(slice_from(buf_slice(&w->header), SEGMENT_HEADER_SIZE)).time;
    return true;
}

static bool open_last_segment(struct topic_writer *w, struct error *err)
{
    w->path = segment_path(w->folder, w->head.segment);
    w->fd = open(w->path, O_RDWR | O_CLOEXEC);
    if (w->fd < 0)
        return error_system(err, "cannot open %s", w->path);
    struct file_facts facts;
    if (!file_describe(w->fd, w->path, &facts, err))
        return false;
    if (facts.size < w->head.length)
        return error_set(err,
                         "%s is damaged: it ends at byte %" PRId64 " of %" PRId64
                         " committed; restore it from a backup",
                         w->path, facts.size, w->head.length);
    return read_start(w, err) &&
           (facts.size == w->head.length ||
            (file_truncate(w->fd, w->head.length, w->path, err) && file_sync(w->fd, w->path, err)));
}

struct topic_writer *writer_open(const struct storage *storage, const struct topic *topic,
                                 struct store *store, struct error *err)
{
    struct topic_writer *w = mem_zeroed(1, sizeof *w);
    w->topic = topic;
    w->store = store;
    w->folder = segment_folder(storage, topic);
    w->fd = -1;
    if (head_load(store, topic, &w->head, err) && remove_uncommitted_segments(w, err) &&
        (w->head.stored || head_save(store, topic, w->head, err)) &&
        (w->head.length == 0 || open_last_segment(w, err)))
        return w;
    writer_close(w);
    return NULL;
}

void writer_close(struct topic_writer *w)
{
    if (!w)
        return;
    file_release(&w->fd);
    buf_free(&w->header);
    free(w->path);
    free(w->folder);
    free(w);
}

static bool write_bytes(struct topic_writer *w, struct slice bytes, struct error *err)
{
    int64_t at = w->head.length;
    w->head.length += (int64_t)bytes.size;
    return file_write_at(w->fd, bytes, at, w->path, err);
}

static bool start_segment(struct topic_writer *w, struct error *err)
{
    if (w->fd >= 0 ? !file_close(&w->fd, w->path, err) : !file_make_folders(w->folder, 0700, err))
        return false;
    w->head.segment = w->head.next;
    w->head.length = 0;
    free(w->path);
    w->path = segment_path(w->folder, w->head.segment);
    w->fd = open(w->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (w->fd < 0)
        return error_system(err, "cannot create %s", w->path);
    w->header.size = 0;
    w->marked = false;
    segment_pack_header(&w->header, false);
    return write_bytes(w, buf_slice(&w->header), err) && file_sync_folder(w->folder, err);
}

/* Only a segment that needs it is marked, so older versions can read all others. One
 * byte changes, and the segment is sound with either value. */
static bool mark_for_labels(struct topic_writer *w, struct error *err)
{
    w->header.size = 0;
    segment_pack_header(&w->header, true);
    w->marked = true;
    return file_write_at(w->fd, buf_slice(&w->header), 0, w->path, err);
}

/* Writes one frame from the front of `rest`. */
static bool write_frame(struct topic_writer *w, struct unpacker *rest, int64_t time,
                        struct error *err)
{
    struct frame frame = {.first = w->head.next, .time = time};
    const char *start = rest->rest.data;
    while (rest->rest.size > 0 && rest->rest.data - start < FRAME_SIZE) {
        changes_unpack_record(rest, &(struct record){0});
        frame.count++;
    }
    struct slice records = slice_between(start, rest->rest.data);
    frame.size = (uint32_t)records.size;
    frame.checksum = frame_checksum(&frame, records);
    w->head.next += frame.count;
    w->header.size = 0;
    frame_pack(&w->header, &frame);
    return write_bytes(w, buf_slice(&w->header), err) && write_bytes(w, records, err);
}

static bool is_empty(const struct topic_writer *w)
{
    return w->head.next == w->head.segment;
}

static bool needs_segment(const struct topic_writer *w, int64_t time)
{
    return w->fd < 0 || w->head.length >= SEGMENT_SIZE ||
           (!is_empty(w) && w->began <= time - segment_span(w->topic));
}

int64_t writer_end(const struct topic_writer *w)
{
    return w->head.next;
}

bool writer_roll(struct topic_writer *w, struct error *err)
{
    return start_segment(w, err) && file_sync(w->fd, w->path, err) &&
           head_save(w->store, w->topic, w->head, err);
}

bool writer_append(struct topic_writer *w, const struct output_changes *records, int64_t time,
                   struct error *err)
{
    if (needs_segment(w, time) && !start_segment(w, err))
        return false;
    if (records->has_labels && !w->marked && !mark_for_labels(w, err))
        return false;
    if (is_empty(w))
        w->began = time;
    int64_t length = w->head.length;
    for (struct unpacker rest = {.rest = buf_slice(&records->records)}; rest.rest.size > 0;) {
        if (!write_frame(w, &rest, time, err)) {
            /* A torn tail could keep the disk too full for the next writer to get to cutting it. */
            (void)!ftruncate(w->fd, length);
            return false;
        }
    }
    return file_sync(w->fd, w->path, err) && head_save(w->store, w->topic, w->head, err);
}
