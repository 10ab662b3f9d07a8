/* No label needs escaping: names of topologies and stages are letters, digits, '_' and '-'. */
#include "dashboard/metrics.h"

#include "base/spec.h"

#include <time.h>

struct family;

/* Where a sample goes, and what it is of. */
struct subject {
    struct buf *out;
    const struct family *family;
    const char *topology;
    const json_t *report;
    const char *stage; /* or NULL */
    const json_t *row; /* the stage's, or else the report */
};

struct family {
    const char *name, *type;
    void (*write)(const struct subject *s, const json_t *value);
    const char *field;
    const char *help;
};

static void begin_sample(const struct subject *s)
{
    buf_format(s->out, "%s{topology=\"%s\"", s->family->name, s->topology);
    if (s->stage)
        buf_format(s->out, ",stage=\"%s\"", s->stage);
}

static void end_sample(const struct subject *s, double value)
{
    buf_format(s->out, "} %.15g\n", value);
}

static void sample(const struct subject *s, double value)
{
    begin_sample(s);
    end_sample(s, value);
}

static void sample_with(const struct subject *s, const char *label, const char *text, double value)
{
    begin_sample(s);
    buf_format(s->out, ",%s=\"%s\"", label, text);
    end_sample(s, value);
}

static void number(const struct subject *s, const json_t *value)
{
    if (json_is_number(value))
        sample(s, json_number_value(value));
}

static void truth(const struct subject *s, const json_t *value)
{
    if (json_is_boolean(value))
        sample(s, json_is_true(value));
}

static void presence(const struct subject *s, const json_t *value)
{
    sample(s, value != NULL);
}

static void moment(const struct subject *s, const json_t *value)
{
    struct tm parts = {0};
    if (json_is_string(value) && strptime(json_string_value(value), "%Y-%m-%dT%H:%M:%S", &parts))
        sample(s, (double)timegm(&parts));
}

static void percentiles(const struct subject *s, const json_t *value)
{
    static const char *const names[][2] = {{"p50", "0.5"}, {"p95", "0.95"}, {"p99", "0.99"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const json_t *ms = json_object_get(value, names[i][0]);
        if (json_is_number(ms))
            sample_with(s, "quantile", names[i][1], json_number_value(ms) / 1000);
    }
}

static void states(const struct subject *s, const json_t *value)
{
    static const char *const names[] = {"starting", "running", "idle",   "paused",
                                        "failing",  "standby", "stopped"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        sample_with(s, "state", names[i], strcmp(json_string_value(value), names[i]) == 0);
}

static void identity(const struct subject *s, const json_t *role)
{
    begin_sample(s);
    buf_format(s->out, ",role=\"%s\",kind=\"%s\"", json_string_value(role),
               spec_string(s->row, "kind"));
    end_sample(s, 1);
}

static void bottleneck(const struct subject *s, const json_t *value)
{
    (void)value;
    sample(s, spec_is(json_object_get(s->report, "bottleneck"), "stage", s->stage));
}

static const struct family of_topology[] = {
    {"etl_up", "gauge", presence, "name", "Whether the supervisor and the storage answer."},
    {"etl_healthy", "gauge", truth, "healthy", "Whether no stage is failing or stale."},
    {"etl_start_time_seconds", "gauge", moment, "started", "When the supervisor started."},
};

static const struct family of_stages[] = {
    {"etl_stage_info", "gauge", identity, "role", "The stage's role and kind."},
    {"etl_stage_state", "gauge", states, "state", "Whether the stage is in this state here."},
    {"etl_stage_stale", "gauge", truth, "stale", "Whether the stage is past its stale_after."},
    {"etl_stage_bottleneck", "gauge", bottleneck, "state", "Whether it is the bottleneck."},
    {"etl_stage_workers", "gauge", number, "workers", "Copies of the module on each host."},
    {"etl_stage_records_in_total", "counter", number, "in", "Records read, on all hosts."},
    {"etl_stage_records_out_total", "counter", number, "out", "Records written, on all hosts."},
    {"etl_stage_records_dropped_total", "counter", number, "dropped",
     "Inputs that gave no output, on all hosts."},
    {"etl_stage_dead_letters_total", "counter", number, "dead", "Dead letters, on all hosts."},
    {"etl_stage_restarts_total", "counter", number, "restarts",
     "Restarts of modules and adapters, on all hosts."},
    {"etl_stage_cache_hits_total", "counter", number, "hits",
     "Lookups that the cache answered, on all hosts."},
    {"etl_stage_cache_misses_total", "counter", number, "misses",
     "Lookups that needed the database, on all hosts."},
    {"etl_stage_cache_hit_ratio", "gauge", number, "hit_rate",
     "The share of all lookups that the cache answered."},
    {"etl_stage_lag_records", "gauge", number, "lag", "Input records yet to be committed."},
    {"etl_stage_lag_seconds", "gauge", number, "lag_seconds",
     "Age of the oldest input yet to be committed."},
    {"etl_stage_last_success_timestamp_seconds", "gauge", moment, "last_success",
     "When the stage last succeeded."},
    {"etl_stage_next_poll_timestamp_seconds", "gauge", moment, "next_poll",
     "When the source runs next."},
    {"etl_stage_latency_seconds", "summary", percentiles, "latency_ms",
     "Recent times from being stored in the input to being finished."},
    {"etl_stage_work_seconds", "summary", percentiles, "work_ms",
     "Recent times from being handed to the module to being finished."},
    {"etl_stage_module_seconds_total", "counter", number, "module_seconds",
     "Time for which workers had records, added up."},
    {"etl_stage_adapter_seconds_total", "counter", number, "adapter_seconds",
     "Time for which the adapter computed."},
    {"etl_stage_commit_seconds_total", "counter", number, "commit_seconds",
     "Time for which a commit was under way."},
    {"etl_stage_module_cpu_seconds_total", "counter", number, "cpu_seconds",
     "CPU time of the modules and their children."},
    {"etl_stage_module_memory_bytes", "gauge", number, "memory",
     "Resident memory of the modules and their children."},
    {"etl_stage_adapter_memory_bytes", "gauge", number, "adapter_memory",
     "Resident memory of the adapter."},
    {"etl_stage_in_flight_records", "gauge", number, "in_flight",
     "Records that the module has now."},
    {"etl_stage_oldest_in_flight_seconds", "gauge", number, "oldest_in_flight_seconds",
     "How long the module has had its oldest record."},
};

static void begin_family(struct subject *s, const struct family *f)
{
    s->family = f;
    buf_format(s->out, "# HELP %s %s\n# TYPE %s %s\n", f->name, f->help, f->name, f->type);
}

/* Some figures are only of one kind of stage. */
static bool applies(const struct family *f, json_t *rows)
{
    const char *name = NULL;
    json_t *row = NULL;
    json_object_foreach(rows, name, row) {
        if (json_object_get(row, f->field))
            return true;
    }
    return false;
}

void metrics_write(struct buf *out, const char *topology, const json_t *report)
{
    struct subject s = {.out = out, .topology = topology, .report = report, .row = report};
    for (const struct family *f = of_topology; f < of_topology + COUNT_OF(of_topology); f++) {
        begin_family(&s, f);
        f->write(&s, json_object_get(report, f->field));
    }
    json_t *rows = json_object_get(report, "stages");
    for (const struct family *f = of_stages; rows && f < of_stages + COUNT_OF(of_stages); f++) {
        if (!applies(f, rows))
            continue;
        begin_family(&s, f);
        json_object_foreach(rows, s.stage, s.row)
            f->write(&s, json_object_get(s.row, f->field));
    }
}
