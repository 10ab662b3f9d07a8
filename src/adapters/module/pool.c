/* `run` and `pipe` as processors and sinks: their options, and their workers. */
#include "adapters/module/module.h"
#include "adapters/module/worker.h"
#include "base/clock.h"
#include "base/spec.h"
#include "base/units.h"
#include "config/topology.h"

#include <stdlib.h>

enum {
    BATCH_RECORDS = 1000,
    BATCH_WAIT_MS = 200,
    /* A target can take seconds to start. */
    TARGET_BATCH_RECORDS = 50000,
    TARGET_BATCH_WAIT_MS = 5000,
    LONGEST_MARKER = 64,
};

struct pool {
    struct routine routine;
    struct worker *workers;
    int count;
};

/* Gives the microseconds between records. */
static json_t *parse_rate(struct checker *c, const struct option *option, const struct node *node)
{
    static const char what[] = "a rate such as 10/s, 500/h or 3/10m";
    json_t *text = option_expand(c, option, node, what);
    if (!text)
        return NULL;
    char *rest = NULL;
    double count = strtod(json_string_value(text), &rest);
    char *period = *rest == '/' ? mem_format("%s%s", rest[1] > '9' ? "1" : "", rest + 1) : NULL;
    int64_t ms = 0;
    bool ok = period && units_parse_duration(period, &ms) && ms > 0 && count > 0 && count < 1e12 &&
              (double)ms / count < 1e12;
    free(period);
    json_decref(text);
    return ok ? json_integer((json_int_t)MAX((double)ms * 1000 / count + 0.999, 1))
              : option_expected(c, option, node, what);
}

static const struct option batch_members[] = {
    {"records", option_int, .min = 1, .max = 1000000, .help = "The most records in a batch"},
    {"wait", .parse = option_duration, .help = "How long a batch may wait to fill"},
    {0},
};

static const struct option pool_options[] = {
    {"workers", option_int, "1", .min = 1, .max = 128, .help = "Copies of the module on each host"},
    {"ordered", option_bool, .fallback = "true",
     .help = "With false, an answer does not wait for those of other keys"},
    {"in_flight", option_int, .min = 1, .max = 1000000,
     .help = "The most records that a worker has at once; by default this adapts"},
    {"batch", option_group, .members = batch_members, .words = "short",
     .help = "The size of a batch, for a sink or a pipe"},
    {"rate", .parse = parse_rate,
     .help = "The most records for all workers on a host, such as 10/s or 3/10m"},
    {0},
};

static const struct option protocol_options[] = {
    {"protocol", option_word, "stream", .words = "stream|line|json|singer",
     .help = "How the module reads and answers; see etl-module(7)"},
    {"stream", option_text, .roles = ROLE_SINK,
     .help = "For a Singer target, the stream of all its records"},
    {"idle_stop", option_duration, "never", .words = "never",
     .help = "Stop a module that has had no work for this long"},
    {"eom", option_bytes, .fallback = "\n", .help = "The marker that ends a record"},
    {"eop", option_bytes, .roles = ROLE_PROCESSOR,
     .help = "The marker that ends an answer; by default NUL"},
    {"state", .parse = option_bool,
     .help = "Keep a JSON value for each key on behalf of a json module"},
    {"outputs", option_list, .item = option_name, .roles = ROLE_PROCESSOR,
     .help = "The named outputs of a json processor"},
    {0},
};

/* One marker may end the other, as "\n" ends "\0\n", but anywhere else in it the two could not be
 * told apart until more bytes came. */
static bool hides(struct slice outer, struct slice inner)
{
    const char *at = slice_find(outer, inner);
    return at && (at == outer.data || at + inner.size < outer.data + outer.size);
}

static void check_markers(struct draft *d)
{
    if (d->role == ROLE_PROCESSOR && !json_object_get(d->options, "eop"))
        json_object_set_new(d->options, "eop", json_stringn("", 1));
    static const char *const names[] = {"eom", "eop"};
    struct slice markers[2];
    for (int i = 0; i < 2; i++) {
        markers[i] = spec_slice(d->options, names[i]);
        const struct node *written = node_get(d->entry->value, names[i]);
        struct place at = draft_place(d, names[i]);
        if (written && markers[i].size > 1 && markers[i].data[0] == '\\')
            option_fail(d->checker, at, "escapes work only in double quotes; write \"%s\"",
                        written->text.data);
        else if (markers[i].size > LONGEST_MARKER)
            option_fail(d->checker, at, "'%s' can have at most %d bytes", names[i], LONGEST_MARKER);
        else if (markers[i].data && markers[i].size == 0 && d->role == ROLE_PROCESSOR)
            option_fail(d->checker, at, "a processor's '%s' cannot be empty; remove it", names[i]);
    }
    if (markers[0].size > 0 && markers[1].size > 0 &&
        (hides(markers[0], markers[1]) || hides(markers[1], markers[0])))
        option_fail(d->checker, draft_place(d, draft_has(d, "eop") ? "eop" : "eom"),
                    "'eom' and 'eop' cannot be told apart; use other bytes for one");
}

static void check_outputs(struct draft *d)
{
    json_t *outputs = json_object_get(d->options, "outputs");
    for (size_t i = json_array_size(outputs); i-- > 0;) {
        const char *name = json_string_value(json_array_get(outputs, i));
        bool taken = strcmp(name, TOPOLOGY_DEAD) == 0;
        for (size_t j = 0; j < i; j++)
            taken |= json_equal(json_array_get(outputs, i), json_array_get(outputs, j));
        if (taken) {
            option_fail(d->checker, draft_place(d, "outputs"),
                        "the stage has an output '%s' already; use another name", name);
            json_array_remove(outputs, i);
        }
    }
}

static void run_check(struct draft *d)
{
    command_check(d, "run");
    const char *protocol = spec_string(d->options, "protocol");
    if (!protocol)
        return;
    if (d->role == ROLE_PROCESSOR)
        draft_refuse(d, "batch", "is for sinks and for 'pipe'; use 'in_flight' here");
    if (strcmp(protocol, "singer") != 0)
        draft_refuse(d, "stream", "needs 'protocol: singer'");
    else if (d->role == ROLE_SINK)
        draft_refuse(d, "idle_stop",
                     "does not apply to a Singer target, which ends with each batch; remove it");
    else
        option_fail(d->checker, draft_place(d, "protocol"),
                    "'protocol: singer' is for a tap in 'sources' or a target in 'sinks'; move the "
                    "stage there, or use another protocol");
    if (strcmp(protocol, "stream") == 0) {
        check_markers(d);
    } else {
        draft_refuse(d, "eom", "is for 'protocol: stream'; remove it");
        draft_refuse(d, "eop", "is for 'protocol: stream'; remove it");
    }
    if (strcmp(protocol, "json") != 0) {
        draft_refuse(d, "state", "needs 'protocol: json'");
        draft_refuse(d, "outputs", "needs 'protocol: json'");
        return;
    }
    check_outputs(d);
    d->keys = KEYS_SOME;
    if (spec_bool(d->options, "state") &&
        !(d->role == ROLE_SINK && json_object_get(d->options, "key")))
        d->without_keys = "which 'state' needs; set 'key' there";
}

static void pipe_check(struct draft *d)
{
    command_check(d, "pipe");
    d->keys = KEYS_NONE;
}

static struct needs pool_needs(const json_t *spec)
{
    const json_t *options = json_object_get(spec, "options");
    bool state = spec_bool(options, "state");
    bool rekeyed = spec_is(spec, "role", "sink") && json_object_get(options, "key");
    return (struct needs){
        .scope = rekeyed ? SCOPE_SINGLE
                 : state ? scope_by_key(spec)
                         : SCOPE_ANY,
        .one_per_key = state,
        .by_key = spec_is(spec, "role", "sink") &&
                  (spec_int(options, "workers") > 1 || spec_is(options, "protocol", "json")),
        .whole_rounds = spec_is(spec, "kind", "pipe") && spec_is(spec, "role", "processor"),
    };
}

static const struct codec *codec_of(const json_t *options, bool is_sink)
{
    if (spec_is(options, "protocol", "json"))
        return &json_codec;
    if (spec_is(options, "protocol", "singer"))
        return &target_codec;
    if (spec_is(options, "protocol", "line"))
        return is_sink ? &line_sink_codec : &line_codec;
    if (spec_is(options, "protocol", "stream"))
        return is_sink ? &stream_sink_codec : &stream_codec;
    return is_sink ? &pipe_sink_codec : &pipe_codec;
}

static struct routine routine_of(struct host *host, const json_t *options)
{
    bool is_sink = spec_is(host_spec(host), "role", "sink");
    const json_t *batch = json_object_get(options, "batch");
    size_t size = (size_t)spec_int(batch, "records");
    bool is_target = spec_is(options, "protocol", "singer");
    if (size == 0 && is_sink)
        size = is_target ? TARGET_BATCH_RECORDS : BATCH_RECORDS;
    int64_t wait = json_object_get(batch, "wait") ? spec_int(batch, "wait")
                   : is_target                    ? TARGET_BATCH_WAIT_MS
                   : size                         ? BATCH_WAIT_MS
                                                  : 0;
    size_t in_flight = (size_t)spec_int(options, "in_flight");
    /* A slow record would hold up the others of its round. */
    if (!in_flight && !size && !spec_bool(options, "ordered") && json_object_get(options, "run"))
        in_flight = 1;
    return (struct routine){
        .host = host,
        .options = options,
        .codec = codec_of(options, is_sink),
        .round_size = size && in_flight ? MIN(size, in_flight) : MAX(size, in_flight),
        .wait = wait,
        .timeout = spec_int(options, "timeout"),
        .idle_stop =
            json_object_get(options, "idle_stop") ? spec_int(options, "idle_stop") : CLOCK_NEVER,
        .tops_up = !is_sink && in_flight > 1 && !spec_bool(options, "ordered") &&
                   spec_is(options, "protocol", "json"),
        .is_sink = is_sink,
        .on_trial = spec_bool(host_spec(host), "trial"),
        .has_key_option = json_object_get(options, "key"),
        .keeps_state = spec_bool(options, "state"),
        .unbuffered =
            spec_is(options, "protocol", "stream") || spec_is(options, "protocol", "line"),
    };
}

static void *pool_open(struct host *host, const json_t *options, struct error *err)
{
    (void)err;
    struct pool *p = mem_zeroed(1, sizeof *p);
    p->routine = routine_of(host, options);
    p->count = (int)spec_int(options, "workers");
    p->workers = mem_zeroed((size_t)p->count, sizeof *p->workers);
    for (int i = 0; i < p->count; i++)
        worker_init(&p->workers[i], &p->routine, i);
    return p;
}

static void pool_close(void *self)
{
    struct pool *p = self;
    for (int i = 0; i < p->count; i++)
        worker_free(&p->workers[i]);
    free(p->workers);
    free(p);
}

/* One worker at a time gathers a batch, so that batches fill. */
static void pool_work(void *self)
{
    struct pool *p = self;
    bool gathering = false;
    for (int i = 0; i < p->count; i++) {
        if (p->workers[i].task != WORKER_FREE) {
            worker_work(&p->workers[i], true);
            gathering |= p->workers[i].task == WORKER_GATHERING;
        }
    }
    for (int i = 0; i < p->count; i++) {
        if (p->workers[i].task == WORKER_FREE) {
            worker_work(&p->workers[i], !gathering);
            gathering |= p->workers[i].task == WORKER_GATHERING;
        }
    }
}

static bool pool_stop(void *self)
{
    struct pool *p = self;
    bool stopped = true;
    for (int i = 0; i < p->count; i++)
        stopped &= worker_stop(&p->workers[i]);
    return stopped;
}

static void pool_recall(void *self, const struct ticket *t)
{
    struct pool *p = self;
    for (int i = 0; i < p->count; i++)
        worker_recall(&p->workers[i], t);
}

static void pool_shrink(void *self)
{
    struct pool *p = self;
    for (int i = 0; i < p->count; i++)
        worker_shrink(&p->workers[i]);
}

static bool pool_describe(const void *self, json_t *pids)
{
    const struct pool *p = self;
    bool resting = true;
    for (int i = 0; i < p->count; i++) {
        const struct worker *w = &p->workers[i];
        if (child_exists(&w->child))
            json_array_append_new(pids, json_integer(w->child.process.pid));
        resting &= w->resting && !child_exists(&w->child);
    }
    return resting;
}

#define POOL_OPERATIONS                                                                            \
    .needs = pool_needs, .open = pool_open, .close = pool_close, .work = pool_work,                \
    .stop = pool_stop, .recall = pool_recall, .shrink = pool_shrink, .describe = pool_describe
#define RUN_TABLES run_option, command_options, pool_options, protocol_options
#define PIPE_TABLES pipe_option, command_options, pool_options

const struct operator_kind run_processor_kind = {
    .kind = {"run", ROLE_PROCESSOR, {RUN_TABLES}, run_check}, POOL_OPERATIONS};
const struct operator_kind run_sink_kind = {.kind = {"run", ROLE_SINK, {RUN_TABLES}, run_check},
                                            POOL_OPERATIONS};
const struct operator_kind pipe_processor_kind = {
    .kind = {"pipe", ROLE_PROCESSOR, {PIPE_TABLES}, pipe_check}, POOL_OPERATIONS};
const struct operator_kind pipe_sink_kind = {.kind = {"pipe", ROLE_SINK, {PIPE_TABLES}, pipe_check},
                                             POOL_OPERATIONS};
