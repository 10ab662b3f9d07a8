/* How the rows of a dataset are laid out in files. A style does no I/O but read the stream that it
 * is given and list folders; the traits of the dataset and of its fields are its options. */
#ifndef ETL_FLOW_FILES_STYLE_H
#define ETL_FLOW_FILES_STYLE_H

#include "flow/flow.h"

#include <stdio.h>

enum {
    LONGEST_FILE_ROW = 16 << 20
};

/* A value for each field, of its type or NULL, good during the call. */
typedef bool row_taker(void *context, const struct value *row, struct error *err);
typedef bool path_taker(void *context, const char *path, struct error *err);

struct file_style {
    const char *name;
    /* Gives the files to read, in order. If it is NULL, that is the dataset's path alone. */
    bool (*list)(const struct dataset *d, path_taker *take, void *context, struct error *err);
    /* `in` is decompressed. An error begins with `path` and the line. */
    bool (*read)(const struct dataset *d, FILE *in, const char *path, row_taker *take,
                 void *context, struct error *err);

    /* If not NULL, the dataset's path is a folder, and this is the file to write in it. */
    const char *member;
    /* These append bytes as they go into the file. `begin` is for an empty file only, and may be
     * NULL. `scratch` is cleared after each call. */
    bool (*begin)(const struct dataset *d, struct buf *out, struct error *err);
    bool (*write)(const struct dataset *d, const struct value *row, struct arena *scratch,
                  struct buf *out, struct error *err);
    /* After the last row. May be NULL. */
    bool (*end)(const struct dataset *d, struct buf *out, struct error *err);
};

/* "csv": as PostgreSQL's COPY has it, so an empty field is NULL and "" is empty text. Its traits
 * are "delimiter" (a comma if not set), "header" ("no" if there is none), "by place" ("yes" if
 * the names in the header do not count) and "trailing" ("yes" if
 * each line ends with a delimiter, as in the .tbl and .dat files of TPC's generators). */
extern const struct file_style csv_style;
/* "pig": PigStorage and Pig's other text loaders. */
extern const struct file_style pig_style;
/* "kettle": the text file and CSV steps. */
extern const struct file_style kettle_style;
/* "jsonl": a JSON object on each line, as the stages of a topology have their records. Fields go by
 * their names, and one that is missing is NULL. */
extern const struct file_style jsonl_style;
/* Adds the fields that the first lines of such a file have. `*has_gaps` is set if one lacks some.
 */
MUST_CHECK bool jsonl_infer_fields(struct flow *f, struct dataset *d, FILE *in, bool *has_gaps,
                                   struct error *err);
/* "handover": as "jsonl", for a file that a sink may be writing: one that is missing is empty, and
 * a last line without an end is left out. With the trait "identity", each object that is written
 * gains a field of that name, a digest of the others. */
extern const struct file_style handover_style;
/* For an engine that has no JSON: puts a CSV file in the place of a step's, if that is such a one.
 */
void jsonl_settle(struct flow *f, struct flow_step *s, const char *engine);

/* NULL if there is none. */
const struct file_style *style_named(const char *name);

#endif
