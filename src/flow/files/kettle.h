/* The parts of the style "kettle". kettle_text/kettle_text.h says what its traits are.
 *
 * A dataset comes from a step that either reads or writes. Used the other way, as when rows are
 * staged or compared, it is read so as to undo the writing, or written so as to be read. */
#ifndef ETL_FLOW_FILES_KETTLE_H
#define ETL_FLOW_FILES_KETTLE_H

#include "base/encoding.h"
#include "flow/files/style.h"
#include "flow/kettle_text/kettle_text.h"

/* The traits of a dataset, as they are needed for each row. */
struct kettle_layout {
    struct slice separator, enclosure, escape;
    const char *encoding; /* or NULL */
    bool is_csv, is_output, is_fixed;
    size_t header_lines, footer_lines;
};

struct kettle_layout kettle_layout_of(const struct dataset *d);

/* The mask that writes a value as Java does, for the option "fast_dump". */
struct mask kettle_dump_mask(const struct dataset_field *field, struct value v);

/* Lines as UTF-8, whatever ends them. */
struct kettle_lines {
    FILE *in;
    const char *encoding;
    struct slice line; /* good until the next */
    const char *ending;
    size_t number;

    struct buf window, recoded;
    size_t start;
    struct utf16 utf16;
    struct recoder recoder;
    bool has_begun, has_ended;
};

/* Gives 1; 0 at the end; or -1. */
int kettle_next_line(struct kettle_lines *l, struct error *err);
void kettle_lines_free(struct kettle_lines *l);

bool kettle_list_files(const struct dataset *d, path_taker *take, void *context, struct error *err);
bool kettle_read_file(const struct dataset *d, FILE *in, const char *path, row_taker *take,
                      void *context, struct error *err);

#endif
