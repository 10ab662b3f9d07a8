#include "topics/embedded/writer.h"

#include "base/file.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SEGMENT_SIZE = MIB(64),
};

struct segment_file {
    int fd;
    char *path;
    /* Its name until its first commit. The commit before that may still be under way when it is
     * begun, and recovery takes a segment past the stored head for a sign of a bad backup. */
    const char *draft;
};

struct topic_writer {
    const struct topic *topic;
    struct store *store;
    char *folder;
    char *drafts[2]; /* used in turn, as the last may be waiting for its commit */
    int drafts_used;
    struct head head; /* after all that has been appended */
    struct segment_file last;
    struct segment_file previous; /* a commit that is under way may need it */
    int64_t began;                /* the time of the last segment's first record, if it has one */
    unsigned features;            /* that its header names */
    bool is_ahead;
    int64_t sealed_length; /* of the last segment */
    struct buf bytes;

    /* The commit thread's, from a seal to the end of the commit. The file is borrowed. */
    struct {
        bool grown;
        struct head head;
        struct segment_file file;
    } sealed;
};

static bool remove_drafts(const struct topic_writer *w, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(w->drafts); i++)
        if (unlink(w->drafts[i]) != 0 && errno != ENOENT)
            return error_system(err, "cannot remove %s", w->drafts[i]);
    return true;
}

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
    if (!file_read_at(w->last.fd, &w->bytes, SEGMENT_HEADER_SIZE + FRAME_HEADER_SIZE, 0,
                      w->last.path, err) ||
        !segment_check_header(buf_slice(&w->bytes), w->last.path, err))
        return false;
    w->features = segment_features(buf_slice(&w->bytes));
    w->began = frame_unpack(slice_from(buf_slice(&w->bytes), SEGMENT_HEADER_SIZE)).time;
    return true;
}

static bool open_last_segment(struct topic_writer *w, struct error *err)
{
    w->last.path = segment_path(w->folder, w->head.segment);
    w->last.fd = open(w->last.path, O_RDWR | O_CLOEXEC);
    if (w->last.fd < 0)
        return error_system(err, "cannot open %s", w->last.path);
    w->sealed_length = w->head.length;
    struct file_facts facts;
    if (!file_describe(w->last.fd, w->last.path, &facts, err))
        return false;
    if (facts.size < w->head.length)
        return error_set(err,
                         "%s is damaged: it ends at byte %" PRId64 " of %" PRId64
                         " committed; restore it from a backup",
                         w->last.path, facts.size, w->head.length);
    return read_start(w, err) && (facts.size == w->head.length ||
                                  (file_truncate(w->last.fd, w->head.length, w->last.path, err) &&
                                   file_sync(w->last.fd, w->last.path, err)));
}

struct topic_writer *writer_open(const struct storage *storage, const struct topic *topic,
                                 struct store *store, struct error *err)
{
    struct topic_writer *w = mem_zeroed(1, sizeof *w);
    w->topic = topic;
    w->store = store;
    w->folder = segment_folder(storage, topic);
    w->drafts[0] = file_join(w->folder, "draft.0");
    w->drafts[1] = file_join(w->folder, "draft.1");
    w->last.fd = w->previous.fd = -1;
    if (head_load(store, topic, &w->head, err) && remove_drafts(w, err) &&
        remove_uncommitted_segments(w, err) &&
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
    file_release(&w->last.fd);
    file_release(&w->previous.fd);
    buf_free(&w->bytes);
    free(w->last.path);
    free(w->previous.path);
    free(w->drafts[0]);
    free(w->drafts[1]);
    free(w->folder);
    free(w);
}

static bool write_bytes(struct topic_writer *w, struct slice bytes, struct error *err)
{
    int64_t at = w->head.length;
    w->head.length += (int64_t)bytes.size;
    return file_write_at(w->last.fd, bytes, at, w->last.path, err);
}

static bool start_segment(struct topic_writer *w, struct error *err)
{
    if (w->last.fd < 0 && !file_make_folders(w->folder, 0700, err))
        return false;
    w->head.segment = w->head.next;
    w->head.length = w->sealed_length = 0;
    w->previous = w->last;
    w->last.path = segment_path(w->folder, w->head.segment);
    w->last.draft = w->drafts[w->drafts_used++ % 2];
    w->last.fd = open(w->last.draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (w->last.fd < 0)
        return error_system(err, "cannot create %s", w->last.path);
    w->bytes.size = 0;
    w->features = 0;
    segment_pack_header(&w->bytes, w->features);
    return write_bytes(w, buf_slice(&w->bytes), err);
}

/* Only a segment that needs it is marked, so older versions can read all others. One
 * byte changes, and the segment is sound with either value. */
static bool mark(struct topic_writer *w, enum segment_feature feature, struct error *err)
{
    if (w->features & feature)
        return true;
    w->features |= feature;
    struct buf header = {0};
    segment_pack_header(&header, w->features);
    bool ok = file_write_at(w->last.fd, buf_slice(&header), 0, w->last.path, err);
    buf_free(&header);
    return ok;
}

static bool write_frame(struct topic_writer *w, const struct output_changes *records, int64_t time,
                        struct error *err)
{
    struct frame frame = {.first = w->head.next, .time = time, .count = (uint32_t)records->count};
    frame_encode(&frame, buf_slice(&records->records), &w->bytes);
    w->head.next += frame.count;
    return (!records->has_labels || mark(w, SEGMENT_LABELS, err)) &&
           write_bytes(w, buf_slice(&w->bytes), err) &&
           (frame.compressed ? mark(w, SEGMENT_COMPRESSION, err)
                             : write_bytes(w, buf_slice(&records->records), err));
}

static bool is_empty(const struct topic_writer *w)
{
    return w->head.next == w->head.segment;
}

static bool needs_segment(const struct topic_writer *w, int64_t time)
{
    return w->last.fd < 0 || w->head.length >= SEGMENT_SIZE ||
           (!is_empty(w) && w->began <= time - segment_span(w->topic));
}

bool writer_append(struct topic_writer *w, const struct output_changes *records, int64_t time,
                   struct error *err)
{
    /* A commit's records lie in one segment. */
    if (!w->is_ahead && needs_segment(w, time) && !start_segment(w, err))
        return false;
    w->is_ahead = true;
    if (is_empty(w))
        w->began = time;
    if (write_frame(w, records, time, err))
        return true;
    /* A torn tail could keep the disk too full for the next writer to get to cutting it. */
    (void)!ftruncate(w->last.fd, w->sealed_length);
    return false;
}

bool writer_seal(struct topic_writer *w, struct error *err)
{
    w->sealed.grown = w->is_ahead;
    w->sealed.head = w->head;
    w->sealed.file = w->last;
    w->sealed_length = w->head.length;
    w->last.draft = NULL;
    w->is_ahead = false;
    bool ok = w->previous.fd < 0 || file_close(&w->previous.fd, w->previous.path, err);
    free(w->previous.path);
    w->previous.path = NULL;
    return ok;
}

static bool publish(const struct topic_writer *w, struct error *err)
{
    const struct segment_file *f = &w->sealed.file;
    return (rename(f->draft, f->path) == 0 || error_system(err, "cannot create %s", f->path)) &&
           file_sync_folder(w->folder, err);
}

bool writer_commit(struct topic_writer *w, bool *grown, struct error *err)
{
    const struct segment_file *f = &w->sealed.file;
    *grown = w->sealed.grown;
    return !*grown || (file_sync(f->fd, f->path, err) && (!f->draft || publish(w, err)) &&
                       head_save(w->store, w->topic, w->sealed.head, err));
}

int64_t writer_end(const struct topic_writer *w)
{
    return w->head.next;
}

bool writer_is_ahead(const struct topic_writer *w)
{
    return w->is_ahead;
}

bool writer_roll(struct topic_writer *w, struct error *err)
{
    bool grown = false;
    w->is_ahead = true;
    return start_segment(w, err) && writer_seal(w, err) && writer_commit(w, &grown, err);
}
