#include "supervisor/journal_read.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "supervisor/journal_file.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

enum {
    LARGEST_PAGE = MIB(64)
};

static const char *const level_names[] = {"debug", "info", "warn", "error"};

struct search {
    struct journal_query query; /* `after` rises as the page fills */
    struct journal_page *page;
    size_t capacity, bytes;
    const char *stage; /* of the file at hand */
    size_t taken;      /* from it */
};

static size_t weight(const struct journal_entry *entry)
{
    return 2 * sizeof *entry + strlen(entry->text);
}

static bool collect(void *context, const struct journal_line *line)
{
    struct search *s = context;
    struct journal_page *page = s->page;
    if (line->serial <= s->query.after || s->taken == s->query.last)
        return false;
    if (line->serial > page->cursor || line->level < s->query.level || line->time < s->query.since)
        return true;
    if (page->count == s->capacity) {
        s->capacity = MAX(2 * s->capacity, 16);
        page->entries = mem_resize(page->entries, s->capacity, sizeof *page->entries);
    }
    /* The file may have been edited. */
    struct buf text = {0};
    text_escape(&text, line->text);
    struct journal_entry *entry = &page->entries[page->count++];
    *entry = (struct journal_entry){line->serial, line->time, line->level,
                                    s->stage ? mem_string(s->stage) : NULL,
                                    slice_string(buf_slice(&text))};
    buf_free(&text);
    s->bytes += weight(entry);
    s->taken++;
    return true;
}

static int by_serial(const void *a, const void *b)
{
    int64_t first = ((const struct journal_entry *)a)->serial;
    int64_t second = ((const struct journal_entry *)b)->serial;
    return (first > second) - (first < second);
}

static void free_entry(struct journal_entry *entry)
{
    free(entry->stage);
    free(entry->text);
}

static void keep_newest(struct search *s)
{
    struct journal_page *page = s->page;
    if (page->count == 0)
        return;
    qsort(page->entries, page->count, sizeof *page->entries, by_serial);
    size_t gone = 0;
    for (; page->count - gone > s->query.last || s->bytes > LARGEST_PAGE; gone++) {
        page->incomplete |= page->count - gone <= s->query.last;
        s->query.after = page->entries[gone].serial;
        s->bytes -= weight(&page->entries[gone]);
        free_entry(&page->entries[gone]);
    }
    page->count -= gone;
    memmove(page->entries, page->entries + gone, page->count * sizeof *page->entries);
}

/* Adds a member to `stages` for each log in the folder, or for `only`. */
static bool list_logs(const char *folder, const char *only, json_t *stages, struct error *err)
{
    DIR *dir = opendir(folder);
    if (!dir)
        return errno == ENOENT || error_system(err, "cannot read %s", folder);
    for (const struct dirent *file = NULL; (file = readdir(dir));) {
        const char *ending = strchr(file->d_name, '.');
        if (!ending || !slice_starts_with(slice_of(ending), SLICE_LITERAL(JOURNAL_ENDING)))
            continue;
        struct slice name = slice_between(file->d_name, ending);
        if (!only || slice_equal(name, slice_of(only)))
            json_object_setn_new(stages, name.data, name.size, json_null());
    }
    (void)closedir(dir);
    return true;
}

/* One process writes all the files, in the order of the serials. So once a serial has been seen
 * in one, all that come before it can be found in the others: that makes it a cursor. */
static bool find_cursor(const char *folder, const char *only, int64_t *cursor, struct error *err)
{
    json_t *stages = json_object();
    bool ok = list_logs(folder, only, stages, err);
    for (void *at = json_object_iter(stages); ok && at; at = json_object_iter_next(stages, at)) {
        char *path = journal_file_path(folder, json_object_iter_key(at));
        int64_t newest = 0;
        ok = journal_file_newest(path, &newest, err);
        *cursor = MAX(*cursor, newest);
        free(path);
    }
    json_decref(stages);
    return ok;
}

static bool gather(const char *folder, struct search *s, struct error *err)
{
    bool follows = s->query.after > 0;
    json_t *stages = json_object();
    bool ok = list_logs(folder, s->query.stage, stages, err);
    for (void *at = json_object_iter(stages); ok && at; at = json_object_iter_next(stages, at)) {
        const char *name = json_object_iter_key(at);
        char *path = journal_file_path(folder, name);
        int64_t lost = 0;
        s->stage = strcmp(name, JOURNAL_OWN) == 0 ? NULL : name;
        s->taken = 0;
        ok = journal_file_visit(path, collect, s, &lost, err);
        s->page->incomplete |= follows && lost > s->query.after;
        if (s->page->count > s->query.last || s->bytes > LARGEST_PAGE)
            keep_newest(s);
        free(path);
    }
    keep_newest(s);
    json_decref(stages);
    return ok;
}

bool journal_read(const char *state_dir, struct journal_query query, struct journal_page *page,
                  struct error *err)
{
    *page = (struct journal_page){.cursor = MAX(query.after, 1)};
    char *folder = file_join(state_dir, JOURNAL_FOLDER);
    bool ok = find_cursor(folder, query.stage, &page->cursor, err);
    if (ok && query.last > 0 && page->cursor > query.after)
        ok = gather(folder, &(struct search){.query = query, .page = page}, err);
    free(folder);
    return ok;
}

void journal_page_free(struct journal_page *page)
{
    for (size_t i = 0; i < page->count; i++)
        free_entry(&page->entries[i]);
    free(page->entries);
    *page = (struct journal_page){0};
}

json_t *journal_entry_json(const struct journal_entry *entry)
{
    return json_pack("{ss ss ss? ss}", "time", clock_format(entry->time).text, "level",
                     journal_level_name(entry->level), "stage", entry->stage, "text", entry->text);
}

const char *journal_level_name(enum log_level level)
{
    return level_names[level];
}

bool journal_parse_level(const char *word, enum log_level *level)
{
    for (size_t i = 0; i < COUNT_OF(level_names); i++) {
        *level = (enum log_level)i;
        if (strcasecmp(strcasecmp(word, "warning") == 0 ? "warn" : word, level_names[i]) == 0)
            return true;
    }
    return false;
}
