/* The files of a run. What it writes is kept in files with no names, and what it removes stays,
 * until all is published; meanwhile its reads see the files as they will be. Zeroed, it is ready.
 */
#ifndef ETL_FLOW_RUN_DRAFTS_H
#define ETL_FLOW_RUN_DRAFTS_H

#include "flow/run/source.h"

struct draft {
    char *path;   /* absolute, with no links in it */
    char *member; /* the one file that is in it, if it is a folder */
    int fd;       /* of the new content, or -1 */
    bool removes; /* what is at the path, even a folder */
    char *beside; /* the name that it has between preparing and publishing */
};

struct drafts {
    struct draft *list;
    size_t count;
    bool is_rehearsal; /* nothing will be published */
};

MUST_CHECK bool drafts_write(struct drafts *all, const struct dataset *d, enum write_mode mode,
                             struct row_source rows, struct error *err);
/* A missing file is no error. */
MUST_CHECK bool drafts_drop(struct drafts *all, const struct dataset *d, struct error *err);
struct row_source drafts_rows(struct drafts *all, const struct dataset *d);

/* Does all that is likely to fail: afterwards each file is durable, beside its place. */
MUST_CHECK bool drafts_prepare(struct drafts *all, struct error *err);
MUST_CHECK bool drafts_publish(struct drafts *all, struct error *err);
/* Discards what has not been published. */
void drafts_free(struct drafts *all);

/* The nearest folder above an absolute path that exists. The caller frees it. */
char *drafts_home(const char *path);
/* Whether an absolute path is that folder or is in it. */
bool drafts_is_within(const char *path, const char *folder);

#endif
