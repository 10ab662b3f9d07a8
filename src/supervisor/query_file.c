#include "supervisor/query_file.h"

#include "base/file.h"
#include "base/spec.h"
#include "base/text.h"
#include "base/units.h"
#include "supervisor/state_dir.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FORMAT = 1,
    LARGEST_FILE = MIB(64),
};

/* The name of a stage's folder is made from these. */
static bool is_plain(const char *word)
{
    return word && *word && !strpbrk(word, "/.");
}

static bool is_sound(const json_t *file)
{
    json_t *queries = json_object_get(file, "queries");
    const char *name = NULL;
    json_t *query = NULL;
    json_object_foreach(queries, name, query) {
        const json_t *inputs = json_object_get(query, "inputs");
        if (!spec_is(query, "name", name) || !is_plain(spec_string(query, "stream")) ||
            !spec_string(query, "sql") || !json_is_string(json_array_get(inputs, 0)) ||
            !is_plain(spec_string(json_object_get(query, "home"), "id")))
            return false;
    }
    return spec_int(file, "format") == FORMAT && json_is_object(queries);
}

static json_t *parse(const struct buf *text, const char *path, struct error *err)
{
    json_t *file = json_loadb(text->data, text->size, 0, NULL);
    if (is_sound(file))
        return file;
    if (spec_int(file, "format") > FORMAT)
        error_set(err, "%s was written by a newer etlctl; use that version", path);
    else
        error_set(err, "%s is damaged; restore it, or delete it and add the queries again", path);
    json_decref(file);
    return NULL;
}

json_t *query_file_load(const json_t *storage, struct error *err)
{
    char *path = state_dir_path(storage, QUERY_FILE);
    struct buf text = {0};
    json_t *file = NULL;
    if (file_load(path, LARGEST_FILE, &text, err))
        file = parse(&text, path, err);
    else if (err->code == ENOENT || err->code == ENOTDIR)
        file = json_pack("{si s{}}", "format", FORMAT, "queries");
    buf_free(&text);
    free(path);
    return file;
}

bool query_file_save(const json_t *storage, const json_t *file, struct error *err)
{
    char *path = state_dir_path(storage, QUERY_FILE);
    char *text = json_dumps(file, JSON_INDENT(1));
    bool ok = file_replace(path, slice_of(text), err);
    free(text);
    free(path);
    return ok;
}

int query_file_lock(const json_t *storage, int64_t wait_ms, struct error *err)
{
    char *path = state_dir_path(storage, QUERY_LOCK);
    int fd = file_lock(path, wait_ms, err);
    free(path);
    return fd;
}

bool query_file_is_locked(const json_t *storage)
{
    char *path = state_dir_path(storage, QUERY_LOCK);
    bool is_locked = file_is_locked(path);
    free(path);
    return is_locked;
}

json_t *query_file_find(const json_t *file, const char *name)
{
    json_t *query = json_object_get(json_object_get(file, "queries"), name);
    return json_object_get(query, "phase") ? NULL : query;
}

const char *query_file_nearest(const json_t *file, const char *name)
{
    struct suggestion nearest = {.word = name};
    const char *known = NULL;
    json_t *query = NULL;
    json_object_foreach(json_object_get(file, "queries"), known, query)
        text_suggest(&nearest, known);
    return nearest.best;
}
