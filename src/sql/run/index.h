/* Finds entries by a hash, in the order in which they were added. In memory it is a hash table; if
 * it spills, a file in the order of the hashes, and a mark in memory for each stretch of that. */
#ifndef ETL_SQL_RUN_INDEX_H
#define ETL_SQL_RUN_INDEX_H

#include "sql/run/sorter.h"

/* Zeroed, it is empty. */
struct index {
    struct sorter sorter;
    size_t count;
    bool is_sealed, has_spilled;
    struct buf guide; /* the table's links, or the marks */
    size_t mask, held;
};

MUST_CHECK bool index_add(struct index *x, struct store *store, uint64_t hash, struct layout l,
                          const struct value *row);
/* Ends the adding. */
MUST_CHECK bool index_seal(struct index *x, struct store *store);
void index_reset(struct index *x, struct store *store, size_t keep);

/* May be used for one search after another. Its cursor is to be closed. */
struct search {
    const struct index *index;
    struct cursor cursor;
    bool takes_all;
    uint64_t hash;
    size_t link;
    size_t number; /* of the entry that was found, counted from 0 as they were added */
};

struct search search_open(const struct index *x, struct store *store);
void search_for(struct search *s, uint64_t hash);
void search_all(struct search *s);
/* NULL at the end. An entry is good until the next call. */
const struct entry *search_next(struct search *s);

#endif
