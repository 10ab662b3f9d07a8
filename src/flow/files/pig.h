/* The traits of datasets in the "pig" style, and Pig's text for values.
 *
 * Of a dataset:
 *   "storage"    not set for PigStorage and for streams; else "TextLoader" or "CSVExcelStorage"
 *   "delimiter"  one byte, itself and not an escape. If not set, a tab; for CSV a comma
 *   "multiline"  CSV: "yes" for YES_MULTILINE
 *   "eol"        CSV: "UNIX" or "WINDOWS"; not set for NOCHANGE
 *   "header"     CSV: "yes" for SKIP_INPUT_HEADER in a read, and WRITE_OUTPUT_HEADER in a write
 *   "sql"        "yes" if it stands for a table or a CSV file: empty text is NULL, and booleans and
 *                times are spelled as in SQL. A script says that in a FOREACH of its own
 * Of a field:
 *   "untyped"    "yes" for a bytearray, which is text
 *   "rest"       "yes" for a JSON array of texts that stands for any number of fields. In a read it
 *                is the last, and has all that are left
 *   "shape"      of JSON: its type as Pig writes it, as "bag{(a:int,b:map[chararray])}". A tuple is
 *                an array of its fields, a bag an array of tuples, and a map an object
 *
 * A path may be a folder, a glob, or several of these with commas between them. */
#ifndef ETL_FLOW_FILES_PIG_H
#define ETL_FLOW_FILES_PIG_H

#include "flow/files/style.h"

/* As Pig casts a bytearray: NULL if the text is no such value. `shape` is for JSON, and may be
 * NULL. The result may point into `text`. */
struct value pig_text_parse(struct slice text, struct declared_type type, const char *shape,
                            struct arena *a);
/* Appends what PigStorage writes, which is nothing for NULL. */
void pig_text_print(struct buf *out, struct value v, const char *shape);

/* The same for tuples, bags and maps alone. The first fails if the text is none of that shape. */
bool pig_nested_parse(struct slice text, const char *shape, struct arena *a, struct buf *json);
void pig_nested_print(struct buf *out, struct slice json, const char *shape);

/* The `list` of the style. */
bool pig_list_files(const struct dataset *d, path_taker *take, void *context, struct error *err);

#endif
