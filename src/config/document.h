/* A YAML file as a tree whose nodes know their places. Aliases and merge keys are resolved, and
 * every scalar is text: its type is up to whoever reads it. */
#ifndef ETL_CONFIG_DOCUMENT_H
#define ETL_CONFIG_DOCUMENT_H

#include "config/problems.h"

enum node_type {
    NODE_NULL,
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP,
};

struct pair {
    const struct node *key; /* NODE_TEXT; NULL in a list */
    const struct node *value;
};

struct node {
    enum node_type type;
    struct place place;
    struct slice text; /* with a NUL after it */
    bool quoted;
    struct pair *items;
    size_t count;
    const char *source; /* the whole file, if the node is from one */
    struct node *older;
};

struct document {
    const struct node *root; /* NULL if the file cannot be read as YAML */
    struct node *newest;
    char *source;
};

/* `text` is changed where that lets reading go on past a mistake. */
void document_parse(struct document *d, struct buf *text, struct problems *problems);
void document_free(struct document *d);

/* NULL if `map` is NULL, is no map, or lacks the key. */
const struct pair *node_find(const struct node *map, const char *key);
const struct node *node_get(const struct node *map, const char *key);

/* Where a byte of a scalar's text is written. White space, and the end of the text, count as just
 * after the character before them. */
struct place node_place_at(const struct node *n, size_t offset);

#endif
