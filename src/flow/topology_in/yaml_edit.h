/* Changes to the text of a YAML file that leave the rest of it as it is. Each is read back, and is
 * not made unless it comes to just what was asked for. What an alias shares is never changed. */
#ifndef ETL_FLOW_TOPOLOGY_IN_YAML_EDIT_H
#define ETL_FLOW_TOPOLOGY_IN_YAML_EDIT_H

#include "base/buf.h"

/* Puts `text` in place of some bytes of a scalar's value. Neither end is within white space. */
struct splice {
    size_t start, end;
    const char *text;
};

/* A path has the keys from the root on, or in a list the item's own text, and ends with NULL. */
#define YAML_PATH(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The splices are in their order. */
bool yaml_edit_value(struct buf *file, const char *const *path, const struct splice *splices,
                     size_t count);
/* Adds an entry to a map, as its first. Both are plain words. */
bool yaml_edit_add(struct buf *file, const char *const *path, const char *key, const char *value);
/* Removes an entry that has its lines to itself. Lines that have only a comment stay. */
bool yaml_edit_remove(struct buf *file, const char *const *path, const char *key);

#endif
