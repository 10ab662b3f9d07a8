#include "adapters/plan.h"

#include "adapters/kinds.h"
#include "base/spec.h"

#include <stdlib.h>

struct storage plan_storage(const json_t *storage)
{
    return (struct storage){
        .topology = spec_string(storage, "topology"),
        .state_dir = spec_string(storage, "state_dir"),
        .kafka = spec_is(storage, "engine", "kafka"),
        .host = spec_string(storage, "host"),
        .brokers = spec_string(storage, "brokers"),
        .replication = (int)spec_int(storage, "replication"),
        .properties = json_object_get(storage, "properties"),
    };
}

struct topic plan_topic(const json_t *topic)
{
    return (struct topic){
        .stage = spec_string(topic, "stage"),
        .output = spec_string(topic, "output"),
        .name = spec_string(topic, "name"),
        .partitions = (int)spec_int(topic, "partitions"),
        .retention = spec_int(topic, "retention"),
        .max_record = (size_t)spec_int(topic, "max_record"),
        .foreign = spec_bool(topic, "foreign"),
    };
}

void plan_set_readers(struct stage_plan *plan, const json_t *read_by)
{
    struct downstream *readers = mem_zeroed(json_array_size(read_by), sizeof *readers);
    for (size_t i = 0; i < json_array_size(read_by); i++)
        readers[i] = (struct downstream){spec_string(json_array_get(read_by, i), "stage"),
                                         spec_string(json_array_get(read_by, i), "output")};
    free((struct downstream *)plan->readers);
    plan->readers = readers;
    plan->reader_count = json_array_size(read_by);
}

struct stage_plan plan_stage(const struct storage *storage, const json_t *spec)
{
    const json_t *from = json_object_get(spec, "inputs");
    const json_t *to = json_object_get(spec, "outputs");
    struct topic *inputs = mem_zeroed(json_array_size(from), sizeof *inputs);
    struct topic *outputs = mem_zeroed(json_array_size(to), sizeof *outputs);
    for (size_t i = 0; i < json_array_size(from); i++) {
        inputs[i] = plan_topic(json_object_get(json_array_get(from, i), "topic"));
        inputs[i].streams = json_object_get(json_array_get(from, i), "streams");
    }
    for (size_t i = 0; i < json_array_size(to); i++)
        outputs[i] = plan_topic(json_array_get(to, i));
    struct needs needs = kinds_find(spec)->needs(spec);
    struct stage_plan plan = {
        .storage = storage,
        .id = spec_string(spec, "id"),
        .name = spec_string(spec, "name"),
        .scope = needs.scope,
        .headers = needs.headers,
        .start_at_latest = spec_is(json_object_get(spec, "options"), "start_at", "latest"),
        .inputs = inputs,
        .input_count = json_array_size(from),
        .outputs = outputs,
        .output_count = json_array_size(to),
    };
    plan_set_readers(&plan, json_object_get(spec, "readers"));
    return plan;
}

void plan_free(struct stage_plan *plan)
{
    free((struct topic *)plan->inputs);
    free((struct topic *)plan->outputs);
    free((struct downstream *)plan->readers);
}
