#include "topics/embedded/segment.h"

#include "base/pack.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define SEGMENT_MAGIC SLICE_LITERAL("etlctl topic")

enum {
    SEGMENT_FORMAT = 1,
    FEATURE_SHIFT = 16,
    KNOWN_FEATURES = SEGMENT_LABELS | SEGMENT_COMPRESSION,
    NAME_DIGITS = 20,
    SPANS_A_RETENTION = 8,
    SHORTEST_SPAN_MS = 1000,
};

static char *head_name(const struct topic *topic)
{
    return mem_format("head %s", topic->output);
}

bool head_load(struct store *store, const struct topic *topic, struct head *head, struct error *err)
{
    char *name = head_name(topic);
    struct buf mark = {0};
    bool ok = store_get_mark(store, name, &mark, err);
    struct unpacker u = {.rest = buf_slice(&mark)};
    head->next = (int64_t)unpack_u64(&u);
    head->segment = (int64_t)unpack_u64(&u);
    head->length = (int64_t)unpack_u64(&u);
    head->floor = u.rest.size > 0 ? (int64_t)unpack_u64(&u) : 0;
    head->stored = mark.size > 0;
    if (ok && head->stored && u.overrun)
        ok = error_set(err, "the database of stage %s is damaged; restore it from a backup",
                       topic->stage);
    buf_free(&mark);
    free(name);
    return ok;
}

bool head_save(struct store *store, const struct topic *topic, struct head head, struct error *err)
{
    char *name = head_name(topic);
    struct buf mark = {0};
    pack_u64(&mark, (uint64_t)head.next);
    pack_u64(&mark, (uint64_t)head.segment);
    pack_u64(&mark, (uint64_t)head.length);
    if (head.floor > 0)
        pack_u64(&mark, (uint64_t)head.floor);
    bool ok = store_put_mark(store, name, buf_slice(&mark), err);
    buf_free(&mark);
    free(name);
    return ok;
}

char *segment_folder(const struct storage *storage, const struct topic *topic)
{
    char *stage = store_folder(storage, topic->stage);
    char *folder = mem_format("%s/topics/%s", stage, topic->output);
    free(stage);
    return folder;
}

char *segment_path(const char *folder, int64_t segment)
{
    return mem_format("%s/%0*" PRId64 ".log", folder, NAME_DIGITS, segment);
}

static int is_segment(const struct dirent *entry)
{
    return strspn(entry->d_name, "0123456789") == NAME_DIGITS &&
           strcmp(entry->d_name + NAME_DIGITS, ".log") == 0;
}

int64_t *segment_list(const char *folder, size_t *count, struct error *err)
{
    struct dirent **entries = NULL;
    int found = scandir(folder, &entries, is_segment, alphasort);
    if (found < 0 && errno != ENOENT) {
        error_system(err, "cannot list %s", folder);
        return NULL;
    }
    *count = (size_t)MAX(found, 0);
    int64_t *segments = mem_zeroed(*count, sizeof *segments);
    for (int i = 0; i < found; i++) {
        segments[i] = strtoll(entries[i]->d_name, NULL, 10);
        free(entries[i]);
    }
    free(entries);
    return segments;
}

int64_t segment_span(const struct topic *topic)
{
    return MAX(topic->retention / SPANS_A_RETENTION, SHORTEST_SPAN_MS);
}

void segment_pack_header(struct buf *out, unsigned features)
{
    buf_add(out, SEGMENT_MAGIC);
    pack_u32(out, SEGMENT_FORMAT | features << FEATURE_SHIFT);
}

bool segment_check_header(struct slice header, const char *path, struct error *err)
{
    struct unpacker u = {.rest = header};
    bool ours = slice_equal(unpack_bytes(&u, SEGMENT_MAGIC.size), SEGMENT_MAGIC);
    uint32_t format = unpack_u32(&u) & ~((uint32_t)KNOWN_FEATURES << FEATURE_SHIFT);
    if (!ours || format == 0)
        return error_set(err, "%s is damaged at byte 0; restore it from a backup", path);
    if (format > SEGMENT_FORMAT)
        return error_set(err, "%s has format %u, but this etlctl reads up to %d; upgrade etlctl",
                         path, format, SEGMENT_FORMAT);
    return true;
}

unsigned segment_features(struct slice header)
{
    return unpack_u32(&(struct unpacker){.rest = slice_from(header, SEGMENT_MAGIC.size)}) >>
           FEATURE_SHIFT;
}
