/* The options of Kettle's text file steps: one list for both reading and writing their XML. */
#ifndef ETL_FLOW_KETTLE_TEXT_OPTIONS_H
#define ETL_FLOW_KETTLE_TEXT_OPTIONS_H

#include "flow/kettle_text/kettle_text.h"

enum option_use {
    OPTION_KEPT,     /* as a trait */
    OPTION_EXPANDED, /* likewise, with the values of its variables */
    OPTION_IDLE,     /* it changes no row, or it is dealt with apart */
    OPTION_FIXED,    /* any value but the usual one makes a black box */
};

/* A list ends with one that has no name. */
struct text_option {
    const char *name;
    enum option_use use;
    const char *usual; /* or NULL, for an empty element */
    const char *title; /* of a fixed one, for messages */
};

struct text_step {
    const char *type;
    const struct text_option *options, *file_options, *field_options;
};

extern const struct text_step csv_input_step, text_input_step, text_output_step;

/* The elements that TextFileInput has for each file. The traits are numbered, as "filemask.0". */
extern const char *const text_file_elements[5];

#endif
