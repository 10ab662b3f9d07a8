#include "topics/embedded/purge.h"

#include "base/file.h"
#include "topics/embedded/writer.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

static int64_t cut_of(const struct erasure *e, const char *output)
{
    for (size_t i = 0; i < e->cuts.count; i++)
        if (strcmp(e->cuts.list[i].topic->output, output) == 0)
            return e->cuts.list[i].next;
    return INSPECT_ALL;
}

/* Oldest first, so that what is left has no hole. */
static bool remove_below_floor(const char *folder, struct head head, struct error *err)
{
    size_t count = 0;
    int64_t *segments = segment_list(folder, &count, err);
    bool ok = segments != NULL;
    for (size_t i = 0; ok && i + 1 < count && segments[i + 1] <= MIN(head.floor, head.segment);
         i++) {
        char *path = segment_path(folder, segments[i]);
        ok = file_remove_tree(path, err) && file_sync_folder(folder, err);
        free(path);
    }
    free(segments);
    return ok;
}

/* Gives the topic an empty last segment, so that the one before can go. */
static bool roll(const struct storage *storage, const struct topic *topic, struct store *store,
                 struct head *head, struct error *err)
{
    struct topic_writer *writer = writer_open(storage, topic, store, err);
    bool ok = writer && writer_roll(writer, err) && head_load(store, topic, head, err);
    writer_close(writer);
    return ok;
}

static bool purge_output(const struct erasure *e, const struct topic *topic, struct store *store,
                         struct error *err)
{
    struct head head;
    if (!head_load(store, topic, &head, err))
        return false;
    head.floor = MAX(head.floor, MIN(cut_of(e, topic->output), head.next));
    bool is_all_cut = head.floor == head.next && head.next > head.segment;
    char *folder = segment_folder(e->storage, topic);
    bool ok = !head.stored || (head_save(store, topic, head, err) &&
                               (!is_all_cut || roll(e->storage, topic, store, &head, err)) &&
                               remove_below_floor(folder, head, err));
    free(folder);
    return ok;
}

static bool purge_outputs(const struct erasure *e, const char *stage, struct store *store,
                          struct error *err)
{
    char *folder = segment_folder(e->storage, &(struct topic){.stage = stage, .output = ""});
    DIR *entries = opendir(folder);
    bool ok = entries || errno == ENOENT || error_system(err, "cannot list %s", folder);
    for (const struct dirent *entry = NULL; ok && entries && (entry = readdir(entries));)
        ok = entry->d_name[0] == '.' ||
             purge_output(e, &(struct topic){.stage = stage, .output = entry->d_name}, store, err);
    if (entries)
        (void)closedir(entries);
    free(folder);
    return ok;
}

bool purge_stage(const struct erasure *e, struct error *err)
{
    const char *stage = json_object_iter_key(json_object_iter(e->stages));
    struct store *store = store_open(e->storage, stage, STORE_RESET, err);
    bool ok = store && purge_outputs(e, stage, store, err) && store_clear(store, err);
    store_close(store);
    return ok;
}
