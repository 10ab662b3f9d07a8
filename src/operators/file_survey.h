/* Which files a run of the `file` source reads: those that match its pattern, and before them
 * those that a rotation has lately taken out of it. */
#ifndef ETL_OPERATORS_FILE_SURVEY_H
#define ETL_OPERATORS_FILE_SURVEY_H

#include "operators/file_bookmarks.h"

struct visit {
    char *path;
    bool stray; /* it does not match, so it is read only as far as it continues a file that did */
};

/* Zeroed, but for `bookmarks`, it is ready. */
struct survey {
    struct bookmarks *bookmarks;
    uint64_t pattern;     /* its hash */
    struct visit *visits; /* the next is the last */
    size_t count, capacity;
    struct map names, stems; /* of files that are not packed; filled when first needed in a run */
    bool has_names;
    int64_t began, next_pruning;
};

/* Plans a run. Gives how many names match; or -1, with a plan for those that could be listed. */
int64_t survey_begin(struct survey *s, const char *pattern, struct error *err);
/* For a file that was cut: plans to read any rotated copies of it next, and then the file. */
void survey_revisit(struct survey *s, const struct bookmark *m);
/* After a run that was not cut short: stops looking for files that have long been quiet, and
 * removes the bookmarks of those that have long been gone. */
void survey_conclude(struct survey *s);
void survey_clear(struct survey *s);

/* Whether `copy` is a name that rotation gives a copy of `original`: app.log.1 or app.log-20260131
 * for app.log, and app.log.2.gz for app.log.1 too. */
bool survey_is_rotation(const char *copy, const char *original);
/* Whether the name ends as a rotation's does. */
bool survey_has_suffix(const char *path);
/* A quick test of whether it is a rotation of any file that has a bookmark. A file that gets its
 * first during the run must be noted. */
bool survey_may_be_copy(struct survey *s, const char *path);
void survey_note_name(struct survey *s, const char *path);
/* Whether the bookmark's file is where it was last seen. */
bool survey_is_present(const struct bookmark *m, struct file_facts *facts);

#endif
