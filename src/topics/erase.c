#include "topics/erase.h"

#include "base/file.h"
#include "topics/embedded/purge.h"
#include "topics/kafka/removal.h"
#include "topics/store.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* How long a stage's last owner may take to finish dying. */
    LOCK_WAIT_MS = 5000
};

struct eraser {
    const struct erasure *erasure;
    const struct storage *storage;
    struct client *client; /* on Kafka */
    int *locks;
    size_t lock_count;
};

typedef bool stage_step(struct eraser *x, const char *stage, const char *folder, struct error *err);

static bool for_each_stage(struct eraser *x, stage_step *take, struct error *err)
{
    bool ok = true;
    const char *stage = NULL;
    json_t *unused = NULL;
    json_object_foreach(x->erasure->stages, stage, unused) {
        char *folder = store_folder(x->storage, stage);
        ok = ok && take(x, stage, folder, err);
        free(folder);
    }
    return ok;
}

static bool lock_stage(struct eraser *x, const char *stage, const char *folder, struct error *err)
{
    char *path = file_join(folder, "lock");
    int fd = file_make_folders(folder, 0700, err) ? file_lock(path, LOCK_WAIT_MS, err) : -1;
    free(path);
    x->locks[x->lock_count++] = fd;
    if (fd < 0 && err->code == EAGAIN)
        error_set(err,
                  "the stage with the id %s still runs; if the topology file has changed, 'etlctl "
                  "apply' it first",
                  stage);
    return fd >= 0;
}

static bool disband(struct eraser *x, const char *stage, const char *folder, struct error *err)
{
    (void)folder;
    return removal_disband(x->client, &(struct stage_plan){.storage = x->storage, .id = stage},
                           err);
}

static bool is_spared(const struct eraser *x, const char *name)
{
    bool goes_on = !x->storage->kafka && x->erasure->reach == ERASE_CONTENT;
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || strcmp(name, "lock") == 0 ||
           strcmp(name, STORE_RESET_MARK) == 0 ||
           (goes_on && (strcmp(name, "topics") == 0 ||
                        slice_starts_with(slice_of(name), SLICE_LITERAL(STORE_FILE))));
}

static bool clear_folder(struct eraser *x, const char *stage, const char *folder, struct error *err)
{
    (void)stage;
    DIR *entries = opendir(folder);
    if (!entries)
        return error_system(err, "cannot list %s", folder);
    bool ok = true;
    for (const struct dirent *entry = NULL; ok && (entry = readdir(entries));) {
        char *path = file_join(folder, entry->d_name);
        ok = is_spared(x, entry->d_name) || file_remove_tree(path, err);
        free(path);
    }
    (void)closedir(entries);
    return ok && file_sync_folder(folder, err);
}

static bool remove_folder(struct eraser *x, const char *stage, const char *folder,
                          struct error *err)
{
    (void)x, (void)stage;
    char *parent = file_folder(folder);
    bool ok = file_remove_tree(folder, err) && file_sync_folder(parent, err);
    free(parent);
    return ok;
}

static bool remove_mark(const char *mark, struct error *err)
{
    char *folder = file_folder(mark);
    bool ok = file_remove_tree(mark, err) && file_sync_folder(folder, err);
    free(folder);
    return ok;
}

/* A refusal has changed nothing, so it must not keep the stages from running as they did. */
static bool delete_topics(struct eraser *x, const char *new_mark, struct error *err)
{
    if (removal_delete_topics(x->client, x->erasure, err))
        return true;
    struct error unused;
    if (err->code == EPERM && new_mark)
        (void)remove_mark(new_mark, &unused); /* if it stays, it names the way out */
    return false;
}

static bool erase_marked(struct eraser *x, const char *mark, struct error *err)
{
    const struct erasure *e = x->erasure;
    bool was_marked = access(mark, F_OK) == 0;
    if (!file_replace(mark, SLICE_LITERAL(""), err) ||
        (x->client && !delete_topics(x, was_marked ? NULL : mark, err)) ||
        !for_each_stage(x, clear_folder, err))
        return false;
    if (e->reach == ERASE_CONTENT)
        return (x->client || purge_stage(e, err)) && remove_mark(mark, err);
    return for_each_stage(x, remove_folder, err) &&
           (e->reach == ERASE_STAGE || remove_mark(mark, err));
}

/* A stage runs as well without its group, and without outputs that have been read. */
static bool prepare_kafka(struct eraser *x, struct error *err)
{
    x->client = removal_connect(x->storage, err);
    return x->client && for_each_stage(x, disband, err) &&
           removal_cut(x->client, &x->erasure->cuts, err);
}

bool erase(const struct erasure *e, struct error *err)
{
    struct eraser x = {.erasure = e,
                       .storage = e->storage,
                       .locks = mem_zeroed(json_object_size(e->stages), sizeof *x.locks)};
    const char *only = json_object_iter_key(json_object_iter(e->stages));
    char *mark = store_reset_mark(e->storage, e->reach == ERASE_TOPOLOGY ? NULL : only);
    bool ok = for_each_stage(&x, lock_stage, err) &&
              (!e->storage->kafka || prepare_kafka(&x, err)) && erase_marked(&x, mark, err);
    client_close(x.client);
    for (size_t i = 0; i < x.lock_count; i++)
        file_release(&x.locks[i]);
    free(x.locks);
    free(mark);
    return ok;
}

/* The state directory may be one that the user keeps other things in. */
static bool is_stored(const struct storage *storage, const char *stage)
{
    static const char *const signs[] = {"lock", STORE_FILE, STORE_RESET_MARK};
    char *folder = store_folder(storage, stage);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        char *path = file_join(folder, signs[i]);
        found |= access(path, F_OK) == 0;
        free(path);
    }
    free(folder);
    return found && stage[0] != '.';
}

bool erase_list_stored(const struct storage *storage, json_t *stages, json_t *topics,
                       struct error *err)
{
    char *folder = store_folder(storage, "");
    DIR *entries = opendir(folder);
    bool ok = entries || errno == ENOENT || error_system(err, "cannot list %s", folder);
    for (const struct dirent *entry = NULL; entries && (entry = readdir(entries));)
        if (is_stored(storage, entry->d_name))
            json_object_set_new(stages, entry->d_name, json_null());
    if (entries)
        (void)closedir(entries);
    free(folder);
    if (!ok || !storage->kafka)
        return ok;
    struct client *c = removal_connect(storage, err);
    ok = c && removal_list(c, storage, stages, topics, err);
    client_close(c);
    return ok;
}
