#include "flow/kettle_text/options.h"

#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#define KEPT(name, usual)                                                                          \
    {                                                                                              \
        name, OPTION_KEPT, usual, NULL                                                             \
    }
#define EXPANDED(name)                                                                             \
    {                                                                                              \
        name, OPTION_EXPANDED, NULL, NULL                                                          \
    }
#define IDLE(name, usual)                                                                          \
    {                                                                                              \
        name, OPTION_IDLE, usual, NULL                                                             \
    }
#define FIXED(name, usual, title)                                                                  \
    {                                                                                              \
        name, OPTION_FIXED, usual, title                                                           \
    }
#define MASK_OPTIONS                                                                               \
    KEPT("type", "String"), KEPT("format", NULL), KEPT("currency", NULL), KEPT("decimal", NULL),   \
        KEPT("group", NULL), KEPT("length", "-1"), KEPT("precision", "-1"),                        \
        KEPT("trim_type", "none")

static const struct text_option csv_input[] = {
    IDLE("filename_field", NULL),
    IDLE("rownum_field", NULL),
    FIXED("include_filename", "N", "the name of the file as a field"),
    EXPANDED("separator"),
    EXPANDED("enclosure"),
    KEPT("header", "N"),
    IDLE("buffer_size", "50000"),
    IDLE("lazy_conversion", "N"),
    IDLE("add_filename_result", "N"),
    IDLE("parallel", "N"),
    KEPT("newline_possible", "N"),
    IDLE("format", "mixed"),
    EXPANDED("encoding"),
    {0},
};
static const struct text_option csv_input_field[] = {MASK_OPTIONS, {0}};

static const struct text_option text_input[] = {
    FIXED("accept_filenames", "N", "file names from another step"),
    IDLE("passing_through_fields", "N"),
    IDLE("accept_field", NULL),
    IDLE("accept_stepname", NULL),
    EXPANDED("separator"),
    EXPANDED("enclosure"),
    IDLE("enclosure_breaks", "N"),
    EXPANDED("escapechar"),
    KEPT("header", "N"),
    KEPT("nr_headerlines", "1"),
    KEPT("footer", "N"),
    KEPT("nr_footerlines", "1"),
    FIXED("line_wrapped", "N", "wrapped lines"),
    IDLE("nr_wraps", "1"),
    FIXED("layout_paged", "N", "a paged layout"),
    IDLE("nr_lines_per_page", "80"),
    IDLE("nr_lines_doc_header", "0"),
    KEPT("noempty", "N"),
    FIXED("include", "N", "the name of the file as a field"),
    IDLE("include_field", NULL),
    IDLE("rownum", "N"),
    IDLE("rownumByFile", "N"),
    IDLE("rownum_field", NULL),
    KEPT("format", "mixed"),
    EXPANDED("encoding"),
    FIXED("length", "Characters", "widths in bytes"),
    IDLE("add_to_result_filenames", "N"),
    IDLE("limit", "0"),
    KEPT("error_ignored", "N"),
    FIXED("skip_bad_files", "N", "skipping of bad files"),
    IDLE("file_error_field", NULL),
    IDLE("file_error_message_field", NULL),
    KEPT("error_line_skipped", "N"),
    FIXED("error_count_field", NULL, "errors as fields"),
    FIXED("error_fields_field", NULL, "errors as fields"),
    FIXED("error_text_field", NULL, "errors as fields"),
    FIXED("bad_line_files_destination_directory", NULL, "files of errors"),
    IDLE("bad_line_files_extension", "warning"),
    FIXED("error_line_files_destination_directory", NULL, "files of errors"),
    IDLE("error_line_files_extension", "error"),
    FIXED("line_number_files_destination_directory", NULL, "files of errors"),
    IDLE("line_number_files_extension", "line"),
    KEPT("date_format_lenient", "Y"),
    IDLE("date_format_locale", "en_US"),
    FIXED("shortFileFieldName", NULL, "the name of the file as a field"),
    FIXED("pathFieldName", NULL, "the name of the file as a field"),
    FIXED("hiddenFieldName", NULL, "properties of the file as fields"),
    FIXED("lastModificationTimeFieldName", NULL, "properties of the file as fields"),
    FIXED("uriNameFieldName", NULL, "the name of the file as a field"),
    FIXED("rootUriNameFieldName", NULL, "the name of the file as a field"),
    FIXED("extensionFieldName", NULL, "the name of the file as a field"),
    FIXED("sizeFieldName", NULL, "properties of the file as fields"),
    {0},
};
static const struct text_option text_input_file[] = {
    KEPT("type", "CSV"),
    KEPT("compression", "None"),
    {0},
};
static const struct text_option text_input_field[] = {
    MASK_OPTIONS,           KEPT("nullif", NULL), KEPT("ifnull", NULL),
    KEPT("position", "-1"), KEPT("repeat", "N"),  {0},
};

static const struct text_option text_output[] = {
    EXPANDED("separator"),
    EXPANDED("enclosure"),
    KEPT("enclosure_forced", "N"),
    KEPT("enclosure_fix_disabled", "Y"),
    KEPT("header", "N"),
    KEPT("footer", "N"),
    KEPT("format", "UNIX"),
    FIXED("compression", "None", "compression"),
    KEPT("encoding", NULL),
    EXPANDED("endedLine"),
    FIXED("fileNameInField", "N", "file names from a field"),
    IDLE("fileNameField", NULL),
    IDLE("create_parent_folder", "Y"),
    {0},
};
static const struct text_option text_output_file[] = {
    FIXED("is_command", "N", "a command in place of a file"),
    FIXED("servlet_output", "N", "a servlet in place of a file"),
    KEPT("do_not_open_new_file_init", "N"),
    FIXED("split", "N", "the number of the copy in the file's name"),
    FIXED("haspartno", "N", "the partition in the file's name"),
    FIXED("add_date", "N", "the date in the file's name"),
    FIXED("add_time", "N", "the time in the file's name"),
    FIXED("SpecifyFormat", "N", "the date in the file's name"),
    IDLE("date_time_format", NULL),
    IDLE("add_to_result_filenames", "N"),
    KEPT("pad", "N"),
    KEPT("fast_dump", "N"),
    FIXED("splitevery", "0", "splitting into several files"),
    {0},
};
static const struct text_option text_output_field[] = {MASK_OPTIONS, KEPT("nullif", NULL), {0}};

const struct text_step csv_input_step = {"CsvInput", csv_input, NULL, csv_input_field};
const struct text_step text_input_step = {"TextFileInput", text_input, text_input_file,
                                          text_input_field};
const struct text_step text_output_step = {"TextFileOutput", text_output, text_output_file,
                                           text_output_field};

const char *const text_file_elements[] = {"name", "filemask", "exclude_filemask", "file_required",
                                          "include_subfolders"};

bool kettle_trait_flag(const struct traits *t, const char *name)
{
    const char *value = trait(t, name);
    return value && strcasecmp(value, "Y") == 0;
}

int kettle_trait_number(const struct traits *t, const char *name)
{
    const char *value = trait(t, name);
    char *end = NULL;
    long n = value ? strtol(value, &end, 10) : -1;
    return !value || end == value || *end || n < 0 || n > INT_MAX ? -1 : (int)n;
}

struct mask kettle_field_mask(const struct dataset_field *field)
{
    const struct traits *t = &field->traits;
    return (struct mask){
        .pattern = trait(t, "format"),
        .decimal = trait(t, "decimal"),
        .group = trait(t, "group"),
        .currency = trait(t, "currency"),
        .length = kettle_trait_number(t, "length"),
        .precision = kettle_trait_number(t, "precision"),
        .trim = mask_trim_named(trait(t, "trim_type")),
        .is_timestamp = trait_is(t, "type", "Timestamp"),
    };
}
