#include "topics/kafka/layout.h"

#include "base/clock.h"
#include "topics/kafka/mail.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* The limit on a message is one on a batch too, so it is not lowered for small records. */
    SMALLEST_MESSAGE_LIMIT = MIB(1),
    /* What a request may hold beside one dead letter. */
    REQUEST_ROOM = MIB(2),
    /* Far longer than any request lasts. */
    CONTROL_RETENTION_MS = 3600000,
};

struct number {
    char text[24];
};

static struct number number_of(int64_t value)
{
    struct number n;
    (void)snprintf(n.text, sizeof n.text, "%" PRId64, value);
    return n;
}

static struct number message_limit_for(size_t record)
{
    record = MAX(MIN(record, (size_t)LAYOUT_LARGEST_RECORD), (size_t)SMALLEST_MESSAGE_LIMIT);
    return number_of((int64_t)record + LAYOUT_FRAMING);
}

char *layout_group(const struct stage_plan *plan)
{
    return mem_format("%s.%s", plan->storage->topology, plan->id);
}

bool layout_is_foreign(const struct layout *l)
{
    return l->plan->input_count > 0 && l->plan->inputs[0].foreign;
}

char *layout_changelog(const struct stage_plan *plan)
{
    return mem_format("%s.%s._state", plan->storage->topology, plan->id);
}

char *layout_control(const struct stage_plan *plan)
{
    return mem_format("%s.%s._control", plan->storage->topology, plan->id);
}

/* Gives the topic's real number of partitions, or -1. */
static int provide(const struct stage_plan *plan, struct client *c, const char *name,
                   int partitions, const struct setting *settings, struct error *err)
{
    int found = cluster_count_partitions(c, name, err);
    if (found != 0)
        return found;
    if (!cluster_create_topic(c, name, MAX(partitions, 1), plan->storage->replication, settings,
                              err))
        return -1;
    rd_kafka_topic_t *ready = cluster_open_topic(c, name, err);
    if (!ready)
        return -1;
    rd_kafka_topic_destroy(ready);
    found = cluster_await_partitions(c, name, err);
    if (found == 0)
        error_set(err, "the topic %s was created, but not all brokers know of it; try again", name);
    return found > 0 ? found : -1;
}

static int provide_topic(const struct layout *l, struct client *c, const struct topic *topic,
                         struct error *err)
{
    bool forever = topic->retention == CLOCK_NEVER || strcmp(topic->output, TOPIC_DEAD) == 0;
    struct number retention = number_of(forever ? -1 : topic->retention);
    struct number limit = message_limit_for(topic->max_record);
    const struct setting settings[] = {
        {"cleanup.policy", "delete"},
        {"retention.ms", retention.text},
        {"retention.bytes", "-1"},
        {"max.message.bytes", limit.text},
        {NULL, NULL},
    };
    return provide(l->plan, c, topic->name, topic->partitions, settings, err);
}

/* Gives the largest record that a topic takes, and lowers the batch limit to fit it. */
static size_t admit(struct layout *l, const struct topic_facts *facts)
{
    int64_t room = MAX(facts->max_message - LAYOUT_FRAMING, 1);
    l->batch_limit = MIN(l->batch_limit, room);
    return (size_t)MIN(room, LAYOUT_LARGEST_RECORD);
}

static int find_foreign(struct client *c, const char *name, struct error *err)
{
    int found = cluster_count_partitions(c, name, err);
    if (found == 0)
        error_set(err, "the topic %s does not exist; check its name, or have its owner create it",
                  name);
    return found > 0 ? found : -1;
}

static bool provide_inputs(struct layout *l, struct client *c, struct error *err)
{
    const struct stage_plan *plan = l->plan;
    for (size_t i = 0; i < plan->input_count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(plan->inputs[earlier].name, plan->inputs[i].name) == 0)
                return error_set(err, "two inputs are the one topic %s; give each its own",
                                 plan->inputs[i].name);
        l->partitions[i] = plan->inputs[i].foreign ? find_foreign(c, plan->inputs[i].name, err)
                                                   : provide_topic(l, c, &plan->inputs[i], err);
        if (l->partitions[i] < 0)
            return false;
    }
    return true;
}

static bool provide_outputs(struct layout *l, struct client *c, struct error *err)
{
    for (size_t i = 0; i < l->plan->output_count; i++) {
        const struct topic *topic = &l->plan->outputs[i];
        struct topic_facts facts;
        if (provide_topic(l, c, topic, err) < 0 ||
            !cluster_describe_topic(c, topic->name, &facts, err))
            return false;
        size_t limit = admit(l, &facts);
        l->record_limits[i] = MIN(limit, topic->max_record);
    }
    return true;
}

static int count_shards(const struct layout *l)
{
    int widest = 1;
    bool alike = true;
    for (size_t i = 0; i < l->plan->input_count; i++) {
        widest = MAX(widest, l->partitions[i]);
        alike = alike && l->partitions[i] == l->partitions[0];
    }
    enum scope scope = l->plan->scope;
    return scope == SCOPE_ANY || (scope == SCOPE_KEYED && alike) ? widest : 1;
}

/* A key's state may hold a whole record, and notes beside it. */
static size_t largest_state(const struct stage_plan *plan)
{
    size_t largest = 0;
    for (size_t i = 0; i < plan->input_count; i++)
        largest = MAX(largest, plan->inputs[i].max_record);
    for (size_t i = 0; i < plan->output_count; i++)
        largest = MAX(largest, plan->outputs[i].max_record);
    return 2 * MIN(largest, (size_t)LAYOUT_LARGEST_RECORD);
}

static bool provide_changelog(struct layout *l, struct client *c, struct error *err)
{
    struct number limit = message_limit_for(largest_state(l->plan));
    /* Only closed segments are compacted, and a restore reads all that is not. */
    struct number segment = number_of(MIB(128));
    const struct setting settings[] = {
        {"cleanup.policy", "compact"},
        {"max.message.bytes", limit.text},
        {"segment.bytes", segment.text},
        {NULL, NULL},
    };
    l->shards = count_shards(l);
    int stored = provide(l->plan, c, l->changelog, l->shards, settings, err);
    /* Its owner may add partitions to a foreign topic. No state is tied to their number. */
    if (layout_is_foreign(l) && l->plan->scope == SCOPE_ANY && stored > 0)
        l->shards = stored;
    struct topic_facts facts;
    if (stored < 0 || !layout_check_shards(l, stored, err) ||
        !cluster_describe_topic(c, l->changelog, &facts, err))
        return false;
    l->state_limit = admit(l, &facts);
    l->tombstone_life = facts.tombstone_life;
    return facts.only_compacted ||
           error_set(err,
                     "the topic %s would lose state as it ages; set its cleanup.policy=compact",
                     l->changelog);
}

bool layout_provide_control(const struct stage_plan *plan, struct client *c, struct error *err)
{
    struct number limit = message_limit_for(largest_state(plan) + REQUEST_ROOM);
    struct number retention = number_of(CONTROL_RETENTION_MS);
    const struct setting settings[] = {
        {"cleanup.policy", "delete"},
        {"retention.ms", retention.text},
        {"max.message.bytes", limit.text},
        {NULL, NULL},
    };
    char *name = layout_control(plan);
    int found = provide(plan, c, name, MAIL_PARTITIONS, settings, err);
    if (found > 0 && found < MAIL_PARTITIONS)
        error_set(err, "the topic %s needs %d partitions; add one, or delete the topic", name,
                  MAIL_PARTITIONS);
    free(name);
    return found >= MAIL_PARTITIONS;
}

bool layout_open(struct layout *l, const struct stage_plan *plan, struct client *c,
                 struct error *err)
{
    *l = (struct layout){
        .plan = plan,
        .changelog = layout_changelog(plan),
        .control = layout_control(plan),
        .partitions = mem_zeroed(plan->input_count, sizeof *l->partitions),
        .record_limits = mem_zeroed(plan->output_count, sizeof *l->record_limits),
        .batch_limit = INT64_MAX,
    };
    return provide_inputs(l, c, err) && provide_outputs(l, c, err) && provide_changelog(l, c, err);
}

void layout_close(struct layout *l)
{
    free(l->changelog);
    free(l->control);
    free(l->partitions);
    free(l->record_limits);
    *l = (struct layout){0};
}

static bool verify_topic(struct client *c, const char *name, int expected, struct error *err)
{
    int found = cluster_await_partitions(c, name, err);
    if (found == 0)
        return error_set(err, "the topic %s was deleted while the stage ran", name);
    if (found > 0 && found != expected)
        return error_set(err, "the topic %s went from %d to %d partitions while the stage ran",
                         name, expected, found);
    return found > 0;
}

bool layout_verify(const struct layout *l, struct client *c, struct error *err)
{
    for (size_t i = 0; i < l->plan->input_count; i++)
        if (!verify_topic(c, l->plan->inputs[i].name, l->partitions[i], err))
            return false;
    return verify_topic(c, l->changelog, l->shards, err);
}

bool layout_check_shards(const struct layout *l, int stored, struct error *err)
{
    return stored == l->shards ||
           error_set(
               err,
               "%s holds the stage's state in %d shard%s, but its inputs' partitions now call "
               "for %d; go back to the earlier inputs, or start the stage afresh with "
               "'etlctl reset' or a new id",
               l->changelog, stored, stored == 1 ? "" : "s", l->shards);
}
