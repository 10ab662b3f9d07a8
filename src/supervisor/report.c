#include "supervisor/report.h"

#include "adapters/counts.h"
#include "adapters/plan.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/text.h"
#include "supervisor/bottleneck.h"
#include "supervisor/control.h"
#include "supervisor/gauge.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

bool report_ask(const json_t *storage, const char *op, json_t **answer, struct error *err)
{
    *answer = NULL;
    struct channel channel = {.fd = control_connect(storage, err)};
    if (channel.fd < 0)
        return err->code == ESRCH;
    bool sent = channel_send(channel.fd, json_pack("{ss}", "op", op));
    int result = sent ? channel_receive(&channel, true, answer) : -1;
    channel_close(&channel);
    return result != 0 || error_set(err, "the supervisor does not answer; is it suspended?");
}

int64_t report_stale_at(const json_t *spec, const char *state, int64_t began, int64_t last_success)
{
    int64_t limit = spec_int(json_object_get(spec, "options"), "stale_after");
    int64_t since = last_success ? last_success : began;
    return limit == 0 || since == 0 || strcmp(state, "paused") == 0 || strcmp(state, "standby") == 0
               ? CLOCK_NEVER
               : clock_after(since, limit);
}

struct survey {
    struct storage storage;
    struct inspector *inspector;
    bool reachable; /* once the brokers have failed to answer, they are not asked again */
    int64_t now;
    json_t *warnings;
};

/* What is stored of one stage. */
struct findings {
    struct counts counts;
    json_t *hosts; /* how many shards each has, by name; null while they change hands */
    int64_t lag;
    int64_t age; /* of the oldest record in the backlog; -1 if unknown */
};

/* Takes the text. */
static void warn(struct survey *s, char *text)
{
    char *masked = log_mask(text);
    json_array_append_new(s->warnings, text_json(slice_of(masked)));
    free(masked);
    free(text);
}

static void note_summary(void *context, struct slice summary)
{
    counts_add_stored(&((struct findings *)context)->counts, summary);
}

static void note_host(void *context, const char *host, int shards)
{
    json_object_set_new(((struct findings *)context)->hosts, host,
                        shards < 0 ? json_null() : json_integer(shards));
}

/* To read the record takes a client of its own on Kafka, so what an adapter knows comes first. */
static bool find_age(struct survey *s, const struct stage_plan *plan, const json_t *live,
                     struct findings *f, struct error *err)
{
    const json_t *known = json_object_get(json_object_get(live, "gauge"), "oldest_age");
    int64_t oldest = CLOCK_NEVER;
    if (f->lag > 0 && known && s->storage.kafka && json_object_size(f->hosts) <= 1)
        f->age = json_integer_value(known);
    else if (f->lag > 0 && !inspect_backlog(s->inspector, plan, &oldest, err))
        return false;
    if (oldest != CLOCK_NEVER)
        f->age = MAX(clock_wall() - oldest, 0);
    return true;
}

static bool look_at(struct survey *s, const json_t *spec, const json_t *live, struct findings *f,
                    struct error *err)
{
    struct stage_plan plan = plan_stage(&s->storage, spec);
    /* Lag comes first, so that counts beside a lag of 0 are complete. */
    if (s->reachable &&
        !(inspect_lag(s->inspector, &plan, &f->lag, err) &&
          inspect_census(s->inspector, &plan, &(struct census){note_summary, note_host, f}, err))) {
        warn(s, mem_format("showing only this host's counts, and no lag: %s", err->text));
        counts_free(&f->counts);
        s->reachable = false;
    }
    f->age = s->reachable ? 0 : -1;
    if (s->reachable && !find_age(s, &plan, live, f, err)) {
        warn(s, mem_format("cannot read the backlog of %s: %s", plan.name, err->text));
        f->age = -1;
    }
    bool ok = s->reachable || counts_inspect(&f->counts, s->inspector, plan.id, err);
    plan_free(&plan);
    return ok;
}

json_t *report_place(const json_t *spec)
{
    json_t *from = json_array();
    size_t i = 0;
    const json_t *input = NULL;
    json_array_foreach(json_object_get(spec, "inputs"), i, input) {
        const char *output = spec_string(json_object_get(input, "topic"), "output");
        json_t *streams = json_object_get(input, "streams");
        const char *stream = NULL;
        json_t *value = NULL;
        json_object_foreach(streams, stream, value)
            json_array_append_new(
                from,
                json_pack("{ss ss}", "stage", spec_string(input, "upstream"), "output", stream));
        if (spec_string(input, "upstream") && !streams)
            json_array_append_new(from,
                                  json_pack("{ss ss?}", "stage", spec_string(input, "upstream"),
                                            "output", strcmp(output, TOPIC_MAIN) ? output : NULL));
    }
    return json_pack("{ss ss sO? so sO*}", "role", spec_string(spec, "role"), "kind",
                     spec_string(spec, "kind"), "workers",
                     json_object_get(json_object_get(spec, "options"), "workers"), "from", from,
                     "after", json_object_get(json_object_get(spec, "options"), "after"));
}

static json_t *describe_cache(const struct counts *c)
{
    json_int_t hits = c->of[COUNT_HITS];
    json_int_t misses = c->of[COUNT_MISSES];
    return json_pack("{sI sI so}", "hits", hits, "misses", misses, "hit_rate",
                     hits + misses > 0 ? json_real((double)hits / (double)(hits + misses))
                                       : json_null());
}

static json_t *describe_stage(const struct survey *s, const json_t *spec, const struct findings *f,
                              const json_t *live)
{
    const struct counts *c = &f->counts;
    const json_t *gauge = json_object_get(live, "gauge");
    const char *state = live ? spec_string(live, "state") : "stopped";
    const char *error = spec_string(live, "error") ? spec_string(live, "error") : c->last_error;
    json_t *pids = json_object_get(live, "module_pids");
    json_t *row = json_pack(
        "{ss sO? so sI sI sI sI so sI ss? ss? sb}", "state", state, "pid",
        json_object_get(live, "pid"), "module_pids", pids ? json_incref(pids) : json_array(), "in",
        (json_int_t)c->of[COUNT_IN], "out", (json_int_t)c->of[COUNT_OUT], "dropped",
        (json_int_t)c->of[COUNT_DROPPED], "dead", (json_int_t)c->of[COUNT_DEAD], "lag",
        s->reachable ? json_integer(f->lag) : json_null(), "restarts",
        (json_int_t)c->of[COUNT_RESTARTS], "last_success",
        c->last_success ? clock_format(c->last_success).text : NULL, "last_error", error, "stale",
        s->now >= report_stale_at(spec, state, spec_int(gauge, "began"), c->last_success));
    if (s->storage.kafka)
        json_object_set(row, "hosts", f->hosts);
    if (spec_is(spec, "kind", "lookup"))
        json_object_update_new(row, describe_cache(c));
    json_object_update_new(row, report_place(spec));
    if (json_object_get(row, "after"))
        json_object_set_new(row, "waits_for", text_json(spec_slice(live, "waits_for")));
    json_object_set_new(row, "lag_seconds",
                        f->age < 0 ? json_null() : json_real((double)f->age / 1000));
    json_object_update_new(row,
                           gauge ? json_incref(json_object_get(gauge, "figures")) : gauge_blank());
    return row;
}

/* For each host, the stages that it has work in, or may have in a moment. */
static json_t *find_work_of_hosts(struct survey *s, bool running, const json_t *rows)
{
    json_t *work = json_object();
    const char *name = NULL;
    const char *host = NULL;
    json_t *row = NULL;
    json_object_foreach((json_t *)rows, name, row) {
        json_t *shards = NULL;
        json_object_foreach(json_object_get(row, "hosts"), host, shards) {
            if (!json_object_get(work, host))
                json_object_set_new(work, host, json_array());
            if (json_is_null(shards) || json_integer_value(shards) > 0)
                json_array_append_new(json_object_get(work, host), json_string(name));
        }
    }
    /* A host whose stages are all pinned to others is in no group. */
    if (running && s->storage.host && json_object_size(work) > 0 &&
        !json_object_get(work, s->storage.host))
        json_object_set_new(work, s->storage.host, json_array());
    json_t *stages = NULL;
    json_object_foreach(work, host, stages) {
        if (json_array_size(stages) == 0)
            warn(s, mem_format("the host %s has no work, and only stands by; a stage is shared by "
                               "as many hosts as its input has partitions",
                               host));
    }
    return work;
}

static bool is_healthy(const json_t *rows)
{
    const char *name = NULL;
    json_t *row = NULL;
    json_object_foreach((json_t *)rows, name, row) {
        if (spec_is(row, "state", "failing") || spec_bool(row, "stale"))
            return false;
    }
    return true;
}

static json_t *describe_stages(struct survey *s, const json_t *stages, const json_t *live,
                               struct error *err)
{
    json_t *rows = json_object();
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach((json_t *)stages, name, spec) {
        struct findings f = {.hosts = json_object()};
        const json_t *member = json_object_get(json_object_get(live, "stages"), name);
        bool ok = look_at(s, spec, member, &f, err);
        json_object_set_new(rows, name, describe_stage(s, spec, &f, member));
        json_decref(f.hosts);
        counts_free(&f.counts);
        if (!ok) {
            json_decref(rows);
            return NULL;
        }
    }
    return rows;
}

static int count_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

json_t *report_make(const json_t *stages, const json_t *storage, struct inspector *in,
                    const json_t *live, struct error *err)
{
    struct survey s = {plan_storage(storage), in, true, clock_wall(), json_array()};
    s.reachable = !s.storage.kafka || s.storage.brokers;
    json_t *rows = describe_stages(&s, stages, live, err);
    if (!rows) {
        json_decref(s.warnings);
        return NULL;
    }
    json_t *hosts = s.storage.kafka ? find_work_of_hosts(&s, live != NULL, rows) : NULL;
    int64_t started = spec_int(live, "started");
    return json_pack("{ss ss sb sO? ss* so* ss ss? sb so so so}", "name", s.storage.topology,
                     "engine", spec_string(storage, "engine"), "running", live != NULL, "pid",
                     json_object_get(live, "pid"), "host", s.storage.host, "hosts", hosts, "time",
                     clock_format(s.now).text, "started",
                     started ? clock_format(started).text : NULL, "healthy", is_healthy(rows),
                     "bottleneck",
                     live ? bottleneck_find(stages, rows, count_cores()) : json_null(), "warnings",
                     s.warnings, "stages", rows);
}
