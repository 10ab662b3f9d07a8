/* The records of a stage's control topic; docs/formats.md gives their layout. Commands write
 * requests to one partition, and the stage's commits write replies to the other. */
#ifndef ETL_TOPICS_KAFKA_MAIL_H
#define ETL_TOPICS_KAFKA_MAIL_H

#include "topics/topic.h"

enum {
    MAIL_REQUESTS = 0,
    MAIL_REPLIES = 1,
    MAIL_PARTITIONS = 2,
};

struct request_record {
    uint64_t id;     /* random, and never 0 */
    int64_t expires; /* by the wall clock */
    struct slice body;
};

struct reply_record {
    uint64_t id;         /* of the request */
    uint32_t total;      /* how many shards the stage has */
    struct slice shards; /* those that it speaks for, as pack_u32() writes them */
    struct slice body;
};

/* These replace the content of `out`. */
void mail_pack_request(struct buf *out, const struct request_record *request);
void mail_pack_reply(struct buf *out, const struct reply_record *reply);

/* The result borrows from `value`. False if that is of a newer format, or not etlctl's. */
bool mail_unpack_request(struct slice value, struct request_record *request);
bool mail_unpack_reply(struct slice value, struct reply_record *reply);

#endif
