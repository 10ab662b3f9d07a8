/* What a `key_filter` keeps in SPACE_KEYS. `options` are the stage's. */
#ifndef ETL_OPERATORS_KEY_FILTER_H
#define ETL_OPERATORS_KEY_FILTER_H

#include "base/buf.h"

#include <jansson.h>

/* Replaces `key` with what stands for a record that has no key. */
void key_filter_key(const json_t *options, struct slice record, struct buf *key);
/* Replaces `entry` with that of a key whose record passed at this time. */
void key_filter_entry(const json_t *options, struct slice record, int64_t time, struct buf *entry);
/* When the key of this entry last passed. */
int64_t key_filter_time(struct slice entry);

#endif
