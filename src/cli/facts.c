#include "cli/facts.h"

#include "base/spec.h"
#include "base/text.h"
#include "cli/figure.h"
#include "cli/output.h"

#define FIGURE(format, object, name) (figure_##format(json_object_get(object, name)).text)

struct sheet {
    json_t *facts;
    const json_t *stage, *now;
    struct buf text;
};

/* Keeps what has been written, if anything has. */
static void file_under(struct sheet *s, const char *label)
{
    if (s->text.size > 0)
        json_object_set_new(s->facts, label, text_json(buf_slice(&s->text)));
    s->text.size = 0;
}

static bool knows(const struct sheet *s, const char *field)
{
    const json_t *value = json_object_get(s->stage, field);
    return value && !json_is_null(value);
}

static long long count(const struct sheet *s, const char *field)
{
    return spec_int(s->stage, field);
}

void facts_add_kind(struct buf *out, const json_t *stage)
{
    buf_format(out, "%s, %s", spec_string(stage, "role"), spec_string(stage, "kind"));
    if (spec_int(stage, "workers") > 1)
        buf_format(out, ", %lld workers", (long long)spec_int(stage, "workers"));
}

void facts_add_inputs(struct buf *out, const json_t *stage)
{
    size_t i = 0;
    const json_t *input = NULL;
    json_array_foreach(json_object_get(stage, "from"), i, input) {
        const char *output = spec_string(input, "output");
        buf_format(out, "%s%s%s%s", i ? ", " : "", spec_string(input, "stage"), output ? "." : "",
                   output ? output : "");
    }
}

void facts_add_awaited(struct buf *out, const json_t *stage)
{
    size_t i = 0;
    const json_t *name = NULL;
    json_array_foreach(json_object_get(stage, "after"), i, name)
        buf_format(out, "%s%s", i ? ", " : "", json_string_value(name));
}

static void note_identity(struct sheet *s)
{
    buf_format(&s->text, "%s%s", spec_string(s->stage, "state"),
               spec_bool(s->stage, "stale") ? ", and stale" : "");
    file_under(s, "State");
    facts_add_kind(&s->text, s->stage);
    file_under(s, "Kind");
    facts_add_inputs(&s->text, s->stage);
    file_under(s, "Reads");
    facts_add_awaited(&s->text, s->stage);
    file_under(s, "After");
    buf_add(&s->text, spec_slice(s->stage, "waits_for"));
    file_under(s, "Waits for");
    if (knows(s, "pid"))
        buf_format(&s->text, "adapter %lld", count(s, "pid"));
    size_t i = 0;
    const json_t *item = NULL;
    const json_t *pids = json_object_get(s->stage, "module_pids");
    json_array_foreach(pids, i, item) {
        if (i == 0)
            buf_format(&s->text, ", module%s", plural((int64_t)json_array_size(pids)));
        buf_format(&s->text, " %lld", (long long)json_integer_value(item));
    }
    file_under(s, "Processes");
    const char *host = NULL;
    json_object_foreach(json_object_get(s->stage, "hosts"), host, item) {
        buf_format(&s->text, "%s%s", s->text.size ? ", " : "", host);
        if (json_is_integer(item))
            buf_format(&s->text, " (%lld shard%s)", (long long)json_integer_value(item),
                       plural(json_integer_value(item)));
    }
    file_under(s, "Hosts");
}

static void note_flow(struct sheet *s)
{
    buf_format(&s->text, "%lld in, %lld out, %lld dropped, %lld dead", count(s, "in"),
               count(s, "out"), count(s, "dropped"), count(s, "dead"));
    file_under(s, "Records");
    if (knows(s, "rate_out"))
        buf_format(&s->text, "%s/s in, %s/s out", FIGURE(rate, s->stage, "rate_in"),
                   FIGURE(rate, s->stage, "rate_out"));
    file_under(s, "Rate");
    if (knows(s, "lag"))
        buf_format(&s->text, "%lld record%s", count(s, "lag"), plural(count(s, "lag")));
    if (count(s, "lag") > 0 && knows(s, "lag_seconds"))
        buf_format(&s->text, ", the oldest stored %s ago",
                   FIGURE(seconds, s->stage, "lag_seconds"));
    file_under(s, "Lag");
    if (knows(s, "in_flight"))
        buf_format(&s->text, "%lld record%s", count(s, "in_flight"), plural(count(s, "in_flight")));
    if (knows(s, "oldest_in_flight_seconds"))
        buf_format(&s->text, ", the oldest for %s",
                   FIGURE(seconds, s->stage, "oldest_in_flight_seconds"));
    file_under(s, "In flight");
}

static void note_cache(struct sheet *s)
{
    if (knows(s, "hits"))
        buf_format(&s->text, "%lld hit%s, %lld miss%s", count(s, "hits"), plural(count(s, "hits")),
                   count(s, "misses"), count(s, "misses") == 1 ? "" : "es");
    if (knows(s, "hit_rate"))
        buf_format(&s->text, ", a hit rate of %s", FIGURE(share, s->stage, "hit_rate"));
    file_under(s, "Cache");
}

static void note_percentiles(struct sheet *s, const char *field, const char *label)
{
    const json_t *times = json_object_get(s->stage, field);
    if (knows(s, field))
        buf_format(&s->text, "p50 %s, p95 %s, p99 %s", FIGURE(ms, times, "p50"),
                   FIGURE(ms, times, "p95"), FIGURE(ms, times, "p99"));
    file_under(s, label);
}

static void note_costs(struct sheet *s)
{
    const json_t *busy = json_object_get(s->stage, "busy");
    if (knows(s, "busy"))
        buf_format(&s->text, "module %s, adapter %s, commit %s", FIGURE(share, busy, "module"),
                   FIGURE(share, busy, "adapter"), FIGURE(share, busy, "commit"));
    file_under(s, "Busy");
    if (knows(s, "module_seconds"))
        buf_format(&s->text, "module %s, adapter %s, commit %s",
                   FIGURE(seconds, s->stage, "module_seconds"),
                   FIGURE(seconds, s->stage, "adapter_seconds"),
                   FIGURE(seconds, s->stage, "commit_seconds"));
    file_under(s, "Time spent");
    if (knows(s, "cpu"))
        buf_format(&s->text, "%s of a core, %s in all", FIGURE(share, s->stage, "cpu"),
                   FIGURE(seconds, s->stage, "cpu_seconds"));
    file_under(s, "Module CPU");
    if (count(s, "memory") > 0)
        buf_format(&s->text, "modules %s, ", FIGURE(bytes, s->stage, "memory"));
    if (knows(s, "adapter_memory"))
        buf_format(&s->text, "adapter %s", FIGURE(bytes, s->stage, "adapter_memory"));
    file_under(s, "Memory");
}

static void note_time(struct sheet *s, const char *field, const char *label)
{
    if (knows(s, field))
        buf_format(&s->text, "%s (%s)", spec_string(s->stage, field),
                   figure_when(json_object_get(s->stage, field), s->now).text);
    file_under(s, label);
}

json_t *facts_of_stage(const json_t *report, const char *name)
{
    struct sheet s = {json_object(), json_object_get(json_object_get(report, "stages"), name),
                      .now = json_object_get(report, "time")};
    note_identity(&s);
    note_flow(&s);
    note_cache(&s);
    note_percentiles(&s, "latency_ms", "Latency");
    note_percentiles(&s, "work_ms", "Work");
    note_costs(&s);
    note_time(&s, "next_poll", "Next poll");
    note_time(&s, "last_success", "Last success");
    buf_format(&s.text, "%lld", count(&s, "restarts"));
    file_under(&s, "Restarts");
    buf_add(&s.text, spec_slice(s.stage, "last_error"));
    file_under(&s, "Last error");
    buf_free(&s.text);
    return s.facts;
}
