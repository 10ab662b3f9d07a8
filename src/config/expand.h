/* ${VAR}, ${VAR:-default}, ${file:PATH} and $$ in a topology's values. */
#ifndef ETL_CONFIG_EXPAND_H
#define ETL_CONFIG_EXPAND_H

#include "base/buf.h"
#include "base/error.h"

#include <jansson.h>

/* Appends `text` expanded. Paths are relative to `folder`. Each value that is put in is noted in
 * `hidden`, unless that is NULL, for log_hide(). The error's code is EINVAL if the text is at
 * fault, and anything else if a variable or a file is missing. */
MUST_CHECK bool expand_text(struct buf *out, struct slice text, const char *folder, json_t *hidden,
                            struct error *err);

/* The part of `text` that a byte of its expansion comes from: a character, $$ or a whole reference.
 * It is empty, and at the end, if the expansion is not that long. */
struct slice expand_origin(struct slice text, const char *folder, size_t offset);

bool expand_has_reference(struct slice text);

/* How many bytes at the start of `text` can be a variable's name. */
size_t expand_name_length(struct slice text);

#endif
