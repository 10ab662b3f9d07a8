/* Deletes what is stored of stages that no host runs.
 *
 * While a stage is partly deleted, a mark in the state directory keeps it from starting. Whatever
 * interrupts an erasure, the same one can be made again. */
#ifndef ETL_TOPICS_ERASE_H
#define ETL_TOPICS_ERASE_H

#include "topics/inspect.h"

enum erase_reach {
    ERASE_CONTENT,  /* its outputs go on at the offsets that they have reached */
    ERASE_STAGE,    /* nothing is left of it */
    ERASE_TOPOLOGY, /* nor of any other, and no stage starts until all are gone */
};

struct erasure {
    const struct storage *storage;
    enum erase_reach reach;
    json_t *stages; /* their ids are its keys; one, unless the topology goes */
    json_t *topics; /* likewise the outputs that go whole, by their names on Kafka */
    /* Outputs that stay, and lose the records before each place, which may be INSPECT_ALL. */
    struct spans cuts;
};

MUST_CHECK bool erase(const struct erasure *e, struct error *err);

/* Adds as keys the id of each stage of which anything is stored; and on Kafka, each topic whose
 * name begins with the topology's, but for those that every erasure of their stage deletes. */
MUST_CHECK bool erase_list_stored(const struct storage *storage, json_t *stages, json_t *topics,
                                  struct error *err);

#endif
