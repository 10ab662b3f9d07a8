/* What the "csv" style offers beyond style.h. */
#ifndef ETL_FLOW_FILES_CSV_H
#define ETL_FLOW_FILES_CSV_H

#include "flow/files/style.h"

/* Casts as storing in a column does: text that is too long is an error, and is not cut. */
MUST_CHECK bool field_fit(struct value *v, struct declared_type type, struct arena *a,
                          struct error *err);

struct csv_form {
    char delimiter;
    bool is_trailing;
    bool is_shown; /* as by psql: empty text looks like NULL */
    bool escapes;  /* control characters, for a terminal */
};

struct csv_form csv_form_of(const struct dataset *d);
void csv_add_header(struct buf *out, const struct dataset *d, struct csv_form form);
void csv_add_row(struct buf *out, const struct dataset *d, const struct value *row,
                 struct csv_form form);

/* The cells of a line, in UTF-8 and good during the call; an empty one without quotes is absent. */
typedef bool cell_taker(void *context, const struct slice *cells, size_t count, struct error *err);
/* An error begins with `path` and the line. */
MUST_CHECK bool csv_read_cells(FILE *in, const char *path, char delimiter, cell_taker *take,
                               void *context, struct error *err);
/* A cell without the spaces around it; never absent. */
struct slice csv_trimmed(struct slice cell);
/* Whether a line has nothing on it but those. */
static inline bool csv_is_blank(const struct slice *cells, size_t count)
{
    return count == 1 && csv_trimmed(cells[0]).size == 0;
}

/* Sets the traits of a dataset from the name of its file and the beginning of that. */
void csv_guess_layout(struct flow *f, struct dataset *d, FILE *in);
/* Adds a field for each column of a file with a header, of a type that all its values have. */
MUST_CHECK bool csv_infer_fields(struct flow *f, struct dataset *d, FILE *in, struct error *err);

#endif
