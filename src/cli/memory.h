/* The ways in which stages remember, as `state` shows them and takes them. */
#ifndef ETL_CLI_MEMORY_H
#define ETL_CLI_MEMORY_H

#include "topics/topic.h"

struct memory {
    const char *noun; /* for an entry */
    enum space space;
    bool has_keys;   /* that mean something to users */
    bool is_cursor;  /* its one entry is under CURSOR_KEY */
    bool shows_text; /* `show` gives strings, which people get without their quotes */
    /* Appends an entry's value as JSON. NULL if there is nothing to show. */
    void (*show)(struct buf *out, struct slice value);
    /* Makes an entry's value from what the user gave, which may be NULL. It stays empty if
     * the entry is to be deleted. NULL if only the stage can make one. */
    bool (*make)(const json_t *spec, const char *text, struct buf *value, struct error *err);
};

/* NULL if the stage keeps nothing. */
const struct memory *memory_of(const json_t *spec);

/* Whether it is a key filter that may get records with no key. If so, `digest` becomes what it
 * knows this record by. */
bool memory_digest(const json_t *spec, const char *record, struct buf *digest);

/* Appends any bytes as a JSON string. */
void memory_show_text(struct buf *out, struct slice text);

#endif
