/* The bookmarks of a `file` source. All are in memory, and each change is put in the stage's state
 * at once. A file is known by its identity, so a rename changes nothing. */
#ifndef ETL_OPERATORS_FILE_BOOKMARKS_H
#define ETL_OPERATORS_FILE_BOOKMARKS_H

#include "base/map.h"
#include "operators/file_content.h"
#include "operators/host.h"
#include "protocol/splitter.h"

struct bookmark {
    struct file_identity identity;
    bool retired; /* it is of what the file held before it was truncated or rewritten */

    struct split_mark mark;
    enum format format;
    struct print print; /* of all that was seen, which reaches at least to the mark */
    bool is_version_1;  /* then the print is a size, and in `head` one hash of it all */
    int64_t written;    /* the file's time when that was read */
    int64_t verified;   /* when all of that was last compared */
    /* The file's, if it was finished and at rest; else `modified` is 0. */
    int64_t modified, size;

    char *path;       /* where it was last seen; NULL if that is not known */
    uint64_t volume;  /* the file system of that */
    uint64_t pattern; /* a hash of the one that it matched */
    int64_t left;     /* since when it has neither matched nor grown; 0 while it matches */
    bool abandoned;   /* it is no longer looked for */

    struct buf columns; /* for the mark */
    bool listed;        /* in this run; not stored */
};

struct bookmarks {
    struct host *host;
    struct map all;
    bool loaded;
};

/* Does nothing the second time. */
MUST_CHECK bool bookmarks_load(struct bookmarks *b, struct error *err);
void bookmarks_free(struct bookmarks *b);

/* A bookmark stays at its address until it is removed. */
struct bookmark *bookmarks_find(const struct bookmarks *b, struct file_identity identity);
/* One for the start of a file, not yet saved. */
struct bookmark *bookmarks_add(struct bookmarks *b, struct file_identity identity);
void bookmarks_save(struct bookmarks *b, const struct bookmark *m);
void bookmarks_remove(struct bookmarks *b, struct bookmark *m);
/* Keeps what `m` knows as a retired bookmark, for a copy of the file to go on from, and sets `m`
 * back to the start. Saves both. */
void bookmarks_retire(struct bookmarks *b, struct bookmark *m);

void bookmark_set_mark(struct bookmark *m, struct split_mark mark);
void bookmark_set_path(struct bookmark *m, const char *path);
/* Takes over how far `from` has read. */
void bookmark_inherit(struct bookmark *m, const struct bookmark *from);

/* What tells the file system that `path` is on, or would be on, from others. */
uint64_t bookmark_volume(const char *path);

#endif
