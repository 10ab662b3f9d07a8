#include "topics/kafka/client.h"

#include "base/clock.h"
#include "base/log.h"
#include "topics/kafka/diagnosis.h"
#include "topics/properties.h"
#include "topics/thread.h"

#include <assert.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    /* librdkafka logs with syslog's levels, whose names clash with those of base/log.h. */
    SYSLOG_WARNING = 4,
    SYSLOG_DEBUG = 7,
    /* It repeats a lasting failure every 30 s, so an older one is over. */
    TROUBLE_LIFE_MS = 45000,
    COMPLAIN_EVERY_MS = 30000,
    CLOSE_WAIT_SECONDS = 2,
};

struct client {
    rd_kafka_t *handle;
    struct watchdog *watchdog;
    char *brokers;
    char *stage;
    atomic_bool answered;

    pthread_mutex_t lock; /* guards what follows */
    char trouble[512];    /* why a connection, or a request that is retried, last failed */
    int64_t trouble_ends;
    int64_t silent_until;
};

static const struct setting shared_defaults[] = {
    {"client.id", "etlctl"},
    {"socket.nagle.disable", "true"},
    {"socket.keepalive.enable", "true"},
    {"socket.connection.setup.timeout.ms", "8000"},
    {"reconnect.backoff.ms", "20"},
    {"reconnect.backoff.max.ms", "1000"},
    {"topic.metadata.refresh.fast.interval.ms", "50"},
    {"allow.auto.create.topics", "false"},
    {NULL, NULL},
};

void client_set(rd_kafka_conf_t *conf, const char *name, const char *value)
{
    char reason[256];
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, name, value, reason, sizeof reason);
    assert(result == RD_KAFKA_CONF_OK);
    (void)result;
}

void client_set_number(rd_kafka_conf_t *conf, const char *name, int64_t value)
{
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRId64, value);
    client_set(conf, name, text);
}

int64_t client_get_number(const rd_kafka_conf_t *conf, const char *name)
{
    char text[24] = "";
    size_t size = sizeof text;
    rd_kafka_conf_res_t result = rd_kafka_conf_get(conf, name, text, &size);
    assert(result == RD_KAFKA_CONF_OK);
    (void)result;
    return strtoll(text, NULL, 10);
}

static void set_all(rd_kafka_conf_t *conf, const struct setting *settings)
{
    for (; settings && settings->name; settings++)
        client_set(conf, settings->name, settings->value);
}

rd_kafka_conf_t *client_configure(const struct storage *storage, const struct setting *defaults,
                                  struct error *err)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    client_set(conf, "bootstrap.servers", storage->brokers);
    set_all(conf, shared_defaults);
    set_all(conf, defaults);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach((json_t *)storage->properties, name, value) {
        if (!properties_check(name, json_string_value(value), err)) {
            rd_kafka_conf_destroy(conf);
            return NULL;
        }
        client_set(conf, name, json_string_value(value));
    }
    return conf;
}

/* Of the trouble, or the least if that is over. The caller holds the lock. */
static enum finding finding_so_far(const struct client *c)
{
    return clock_steady() < c->trouble_ends ? diagnose(c->trouble, rd_kafka_version()).finding
                                            : FINDING_HANG_UP;
}

/* One cause fails successive connections in different ways, so the most telling is kept. */
static void note_trouble(struct client *c, const char *text)
{
    pthread_mutex_lock(&c->lock);
    if (diagnose(text, rd_kafka_version()).finding >= finding_so_far(c)) {
        (void)snprintf(c->trouble, sizeof c->trouble, "%s", text);
        c->trouble_ends = clock_steady() + TROUBLE_LIFE_MS;
    }
    pthread_mutex_unlock(&c->lock);
}

/* One outage fails each of a client's connections, over and over. */
static bool take_turn_to_complain(struct client *c)
{
    pthread_mutex_lock(&c->lock);
    int64_t now = clock_steady();
    bool due = now >= c->silent_until;
    if (due)
        c->silent_until = now + COMPLAIN_EVERY_MS;
    pthread_mutex_unlock(&c->lock);
    return due;
}

/* Runs on librdkafka's threads. */
static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *text)
{
    struct client *c = handle ? rd_kafka_opaque(handle) : NULL;
    /* Every client gets all of the user's properties, so some are bound not to apply. */
    if (!c || strcmp(facility, "CONFWARN") == 0)
        return;
    if (level == SYSLOG_DEBUG) {
        log_say(LOG_DEBUG, c->stage, "Kafka: %s", text);
        return;
    }
    bool worth_saying = level <= SYSLOG_WARNING && c->answered;
    if (strcmp(facility, "GETPID") == 0) {
        /* Getting a producer id takes a few tries after any crash, and fails a call if it lasts. */
        note_trouble(c, text);
    } else if (strcmp(facility, "FAIL") == 0) {
        note_trouble(c, text);
        if (worth_saying && take_turn_to_complain(c))
            log_say(LOG_WARN, c->stage, "Kafka: %s", text);
    } else if (worth_saying) {
        log_say(LOG_WARN, c->stage, "Kafka: %s", text);
    }
}

/* Each of these is also logged, or fails a call. Without a callback they would be logged twice. */
static void on_error(rd_kafka_t *handle, int code, const char *reason, void *opaque)
{
    (void)handle, (void)code, (void)reason, (void)opaque;
}

static void *destroy(void *argument)
{
    struct client *c = argument;
    watchdog_stop(c->watchdog);
    if (c->handle)
        rd_kafka_destroy_flags(c->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    pthread_mutex_destroy(&c->lock);
    free(c->brokers);
    free(c->stage);
    free(c);
    return NULL;
}

struct client *client_open(const struct storage *storage, const char *stage, rd_kafka_type_t type,
                           rd_kafka_conf_t *conf, struct error *err)
{
    struct client *c = mem_zeroed(1, sizeof *c);
    c->brokers = mem_string(storage->brokers);
    c->stage = stage ? mem_string(stage) : NULL;
    pthread_mutex_init(&c->lock, NULL);
    client_set(conf, "log.thread.name", "false");
    rd_kafka_conf_set_opaque(conf, c);
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_conf_set_error_cb(conf, on_error);
    char reason[512];
    c->watchdog = watchdog_start(storage, err);
    c->handle = c->watchdog ? rd_kafka_new(type, conf, reason, sizeof reason) : NULL;
    if (c->handle)
        return c;
    if (c->watchdog)
        error_set(err, "cannot make a Kafka client: %s; check kafka.properties", reason);
    rd_kafka_conf_destroy(conf);
    destroy(c);
    return NULL;
}

/* Destroying a handle can hang, in a name lookup for one, so it is left to a thread that can be
 * abandoned. */
void client_close(struct client *c)
{
    if (!c)
        return;
    pthread_t thread;
    struct error unused;
    if (!thread_start(&thread, destroy, c, &unused)) {
        destroy(c);
        return;
    }
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += CLOSE_WAIT_SECONDS;
    if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
        pthread_detach(thread);
}

rd_kafka_t *client_handle(const struct client *c)
{
    return c->handle;
}

void client_guard(struct client *c, struct watch *w, const char *task, int64_t limit_ms)
{
    watch_begin(w, c->watchdog, task, limit_ms);
}

void client_watch_queue(rd_kafka_queue_t *queue, int waker)
{
    const uint64_t one = 1;
    rd_kafka_queue_io_event_enable(queue, waker, &one, sizeof one);
}

void client_note_answer(struct client *c)
{
    c->answered = true;
}

bool client_has_answer(const struct client *c)
{
    return c->answered;
}

bool client_is_refused(struct client *c)
{
    pthread_mutex_lock(&c->lock);
    bool refused = finding_so_far(c) == FINDING_REFUSAL;
    pthread_mutex_unlock(&c->lock);
    return refused;
}

static bool fail_to_reach(struct client *c, const char *detail, struct error *err)
{
    pthread_mutex_lock(&c->lock);
    const char *cause = clock_steady() < c->trouble_ends ? c->trouble : detail;
    struct diagnosis found = diagnose(cause, rd_kafka_version());
    /* Settings that have worked are not in doubt, unless the broker says so. */
    bool is_outage = c->answered && found.finding != FINDING_REFUSAL;
    const char *timing = strstr(cause, " (after ");
    error_set(err, "no connection to Kafka at %s: %.*s; %s", c->brokers,
              (int)(timing ? (size_t)(timing - cause) : strlen(cause)), cause,
              is_outage ? DIAGNOSIS_USUAL_ADVICE : found.advice);
    pthread_mutex_unlock(&c->lock);
    return false;
}

static bool fail_for_rights(const char *detail, const char *right, const char *resource,
                            struct error *err)
{
    size_t length = strlen(detail);
    return error_set(err, "%.*s; grant this Kafka user %s on %s",
                     (int)(length - (detail[length - 1] == '.')), detail, right, resource);
}

bool client_fail(struct client *c, rd_kafka_resp_err_t code, const char *detail, struct error *err)
{
    return client_fail_for(c, NULL, code, detail, err);
}

bool client_fail_for(struct client *c, const char *right, rd_kafka_resp_err_t code,
                     const char *detail, struct error *err)
{
    char fatal[512];
    rd_kafka_resp_err_t fatal_code = rd_kafka_fatal_error(c->handle, fatal, sizeof fatal);
    if (fatal_code) {
        code = fatal_code;
        detail = fatal;
    }
    if (!detail || !*detail)
        detail = rd_kafka_err2str(code);

    switch (code) {
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE:
    case RD_KAFKA_RESP_ERR__MSG_TIMED_OUT:
        return fail_to_reach(c, detail, err);
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
        return right ? fail_for_rights(detail, right, "the topic", err)
                     : fail_for_rights(
                           detail, "Read and Write",
                           "the topology's own topics, and Read on those that it consumes", err);
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
        return fail_for_rights(detail, "Read", "the groups that begin with the topology's name",
                               err);
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
        return fail_for_rights(detail, "Write",
                               "the transactional ids that begin with the topology's name", err);
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
        return fail_for_rights(detail, right ? right : "IdempotentWrite", "the cluster", err);
    case RD_KAFKA_RESP_ERR__FENCED:
    case RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID:
        return error_set(err,
                         "%s; either this process stalled for longer than a transaction may last, "
                         "or another runs on a copy of its state directory and needs its own",
                         detail);
    default:
        return error_set(err, "%s", detail);
    }
}
