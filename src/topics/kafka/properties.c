#include "topics/properties.h"

#include "base/buf.h"

#include <librdkafka/rdkafka.h>

static const struct {
    const char *names; /* with their aliases, each between spaces */
    const char *reason;
} reserved[] = {
    {" bootstrap.servers metadata.broker.list ", "name the brokers in kafka.brokers"},
    {" transactional.id group.id group.instance.id ",
     "each stage needs its own, which etlctl makes from the topology's name and the stage's id"},
    {" enable.idempotence acks request.required.acks queuing.strategy ",
     "a commit must reach every replica, once and in order"},
    {" isolation.level ", "a stage must never read what was not committed"},
    {" enable.auto.commit auto.commit.enable enable.auto.offset.store offset.store.method ",
     "positions are committed only together with outputs"},
    {" auto.offset.reset ", "it would skip or repeat records; use a stage's start_at"},
    {" partitioner ", "state is kept by partition, so a key must always go to the same one"},
    {" partition.assignment.strategy group.protocol group.protocol.type group.remote.assignor ",
     "hosts must all hand over their shards in the same way"},
    {" allow.auto.create.topics ", "etlctl creates its topics with the settings that they need"},
    {" message.max.bytes ", "use a stage's max_record"},
    {" enable.partition.eof delivery.report.only.error enabled_events log.queue ",
     "etlctl depends on how librdkafka reports to it"},
};

static bool check_not_reserved(const char *name, struct error *err)
{
    /* librdkafka takes a topic's properties with this prefix too. */
    const struct slice prefix = SLICE_LITERAL("topic.");
    struct buf word = {0};
    buf_format(&word, " %s ", name + (slice_starts_with(slice_of(name), prefix) ? prefix.size : 0));
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(reserved); i++)
        if (slice_find(slice_of(reserved[i].names), buf_slice(&word)))
            ok =
                error_set(err, "the Kafka property %s cannot be set: %s", name, reserved[i].reason);
    buf_free(&word);
    return ok;
}

bool properties_check(const char *name, const char *value, struct error *err)
{
    if (!check_not_reserved(name, err))
        return false;
    char reason[512];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, name, value, reason, sizeof reason);
    rd_kafka_conf_destroy(conf);
    if (result == RD_KAFKA_CONF_UNKNOWN)
        return error_set(err, "librdkafka %s has no property %s; its CONFIGURATION.md lists them",
                         rd_kafka_version_str(), name);
    return result == RD_KAFKA_CONF_OK ||
           error_set(err, "librdkafka refuses the property %s: %s", name, reason);
}
