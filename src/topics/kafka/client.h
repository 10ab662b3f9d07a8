/* A librdkafka handle: its settings, its log, and the wording of its failures. Any thread may use
 * an open client. */
#ifndef ETL_TOPICS_KAFKA_CLIENT_H
#define ETL_TOPICS_KAFKA_CLIENT_H

#include "base/error.h"
#include "topics/kafka/watchdog.h"
#include "topics/topic.h"

#include <librdkafka/rdkafka.h>

enum {
    /* How long a request is tried before the cluster counts as out of reach. */
    CLIENT_PATIENCE_MS = 10000,
};

/* The header of a record that a migration wrote: its offset and time on the embedded engine. */
#define CLIENT_ORIGIN_HEADER "etl.origin"
/* Holds a record's label. */
#define CLIENT_LABEL_HEADER "etl.label"

struct setting {
    const char *name; /* NULL ends a list */
    const char *value;
};

/* Applies what all clients share, then `defaults`, then the user's properties. */
rd_kafka_conf_t *client_configure(const struct storage *storage, const struct setting *defaults,
                                  struct error *err);
/* For names and values of the engine's own, which librdkafka is known to take. */
void client_set(rd_kafka_conf_t *conf, const char *name, const char *value);
void client_set_number(rd_kafka_conf_t *conf, const char *name, int64_t value);
int64_t client_get_number(const rd_kafka_conf_t *conf, const char *name);

struct client;

/* Takes over `conf`, even if it fails. `stage` labels the log, and may be NULL. */
struct client *client_open(const struct storage *storage, const char *stage, rd_kafka_type_t type,
                           rd_kafka_conf_t *conf, struct error *err);
/* Release the handle's topics, queues and messages first. Returns within a few seconds. */
void client_close(struct client *c);

rd_kafka_t *client_handle(const struct client *c);
/* Begins a watch over calls that may block, for watch_end() to end. */
void client_guard(struct client *c, struct watch *w, const char *task, int64_t limit_ms);
/* Has `waker`, from thread_open_waker(), woken whenever the queue ceases to be empty. */
void client_watch_queue(rd_kafka_queue_t *queue, int waker);

/* Notes that a broker has answered. Until then failures to connect are not logged, because they
 * end in an error that tells of them. */
void client_note_answer(struct client *c);
bool client_has_answer(const struct client *c);
/* Whether a broker has lately turned down the credentials, or TLS has failed over a certificate. */
bool client_is_refused(struct client *c);
/* Sets the message to the cause of a failure, with the fix if one is known, and returns false.
 * `detail` is librdkafka's own text, or NULL. */
bool client_fail(struct client *c, rd_kafka_resp_err_t code, const char *detail, struct error *err);
/* The same, for a request about a topic that takes this `right`, as Kafka's ACLs name it. */
bool client_fail_for(struct client *c, const char *right, rd_kafka_resp_err_t code,
                     const char *detail, struct error *err);

#endif
