/* Kettle's steps for text files (CsvInput, TextFileInput, TextFileOutput) as datasets of the style
 * "kettle", and back.
 *
 * The trait "step" is the type of the step. The others are named as its XML names its options.
 * Those of a field are "type" (Kettle's name for it), "format", "decimal", "group", "currency",
 * "length", "precision", "trim_type", "nullif", "ifnull" and "position". */
#ifndef ETL_FLOW_KETTLE_TEXT_KETTLE_TEXT_H
#define ETL_FLOW_KETTLE_TEXT_KETTLE_TEXT_H

#include "flow/xml.h"
#include "sql/values/mask.h"

/* A step that is being read. The functions mark as seen each element that they have understood or
 * that changes nothing; what is left unseen is for the caller to judge. */
struct kettle_text {
    struct flow *flow;
    struct xml *step;
    /* Gives the text with the values of its variables in it; never NULL. */
    const char *(*expand)(void *context, const char *text, size_t at);
    void *context;

    /* Set with a result of NULL, unless the flow is refused: why the step is a black box. */
    const char *why;
    /* Set for an input, for the caller to apply in this order. */
    int64_t limit;          /* on its rows; 0 for none */
    const char *row_number; /* a last field that numbers the rows from 1, or NULL */
    /* Set for an output: for each field of the dataset, an index among the incoming ones. */
    size_t *picks;
    enum write_mode mode;
};

/* Of a CsvInput or a TextFileInput. Integer is bigint, Number double precision, BigNumber numeric,
 * and Date and Timestamp timestamp; but a Date whose format has no time of day is a date. Empty
 * text is read as NULL. */
struct dataset *kettle_text_input(struct kettle_text *t);
/* Of a TextFileOutput. The fields of `incoming` are those of the rows that reach it, with the
 * traits that they have gathered on their way. Types stay as they are. */
struct dataset *kettle_text_output(struct kettle_text *t, const struct dataset *incoming);

/* Whether a trait is Y, and its value as a number, which is -1 if it has none. */
bool kettle_trait_flag(const struct traits *t, const char *name);
int kettle_trait_number(const struct traits *t, const char *name);
/* The texts point into the field's traits. */
struct mask kettle_field_mask(const struct dataset_field *field);

/* Changes a file of another style into the nearest that a step
 * can read or write. */
void kettle_text_settle(struct flow *f, struct flow_step *s);
/* Kettle's name for a type. One that it lacks is refused. */
const char *kettle_type(struct flow *f, struct declared_type type, size_t at);
/* The pattern that comes nearest to SQL's text for its values, or NULL if none is needed. */
const char *kettle_plain_mask(struct flow *f, struct declared_type type);
/* Gives the text, unless Kettle would take a part of it for a variable: that is refused. */
const char *kettle_literal(struct flow *f, const char *text, size_t at);
/* Writes the elements that are particular to the step for a settled read or write. `names` has the
 * name of each field in the rows. */
void kettle_text_put(struct flow *f, struct xml_writer *w, const struct flow_step *s,
                     const char *const *names);

#endif
