#include "cli/trial.h"

#include "adapters/counts.h"
#include "adapters/letter.h"
#include "adapters/plan.h"
#include "base/field.h"
#include "base/file.h"
#include "base/log.h"
#include "base/pack.h"
#include "base/spec.h"
#include "base/units.h"
#include "config/tests.h"
#include "protocol/label.h"
#include "supervisor/journal.h"
#include "supervisor/state_dir.h"
#include "supervisor/supervisor.h"
#include "topics/engine.h"

#include <ev.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

enum {
    COMMIT_BYTES = MIB(8),
    LARGEST_LOG = MIB(16),
};

/* Its engine reads the stage's outputs. */
struct stand_in {
    struct trial *trial;
    json_t *storage_spec;
    struct storage storage;
    struct stage_plan plan;
    struct engine *engine;
    bool broken, unwanted;
    struct error error;
    ev_io on_engine;
};

void trial_add_input(struct trial *t, const char *from, struct slice record)
{
    from = from ? from : t->from;
    pack_slice(&t->input, from ? (struct slice){from, strlen(from) + 1} : SLICE_NONE);
    pack_slice(&t->input, record);
}

void trial_free(struct trial *t)
{
    buf_free(&t->input);
    buf_free(&t->log);
    free(t->failure);
}

/* The fields that give the input's records their keys, from the nearest stage that sets any. */
static const json_t *upstream_key(const json_t *stages, const json_t *input)
{
    while (input && !spec_is(json_object_get(input, "topic"), "output", TOPOLOGY_DEAD)) {
        const json_t *stage = json_object_get(stages, spec_string(input, "upstream"));
        const json_t *options = json_object_get(stage, "options");
        const json_t *paths = json_object_get(options, "key");
        if (!paths)
            paths = json_object_get(json_object_get(options, "key_filter"), "by");
        if (paths || spec_is(stage, "kind", "pipe") || spec_is(stage, "role", "source"))
            return paths;
        input = json_array_get(json_object_get(stage, "inputs"), 0);
    }
    return NULL;
}

/* The stage as it is, but for what would keep somebody waiting. */
static json_t *derive_spec(const json_t *stage)
{
    json_t *spec = json_deep_copy(stage);
    json_t *options = json_object_get(spec, "options");
    json_object_set_new(spec, "trial", json_true());
    json_object_set_new(options, "retries", json_integer(0));
    json_object_set_new(options, "backoff", json_pack("{si si}", "min", 1, "max", 10));
    json_object_del(options, "start_at");
    json_object_del(options, "after");
    if (!spec_is(options, "on_error", "drop"))
        json_object_set_new(options, "on_error",
                            json_string(spec_is(spec, "role", "source") ? "retry" : "dead_letter"));
    /* In lock-step a bad record fails once, where a round would fail until it was singled out. */
    if (spec_is(spec, "kind", "run") && spec_is(spec, "role", "processor") &&
        !json_object_get(options, "in_flight"))
        json_object_set_new(options, "in_flight", json_integer(1));
    return spec;
}

static bool await(struct engine *engine, enum engine_event wanted, struct error *err)
{
    for (enum engine_event event = ENGINE_QUIET; (event = engine_poll(engine, err)) != wanted;) {
        if (event == ENGINE_FAILED)
            return false;
        if (event == ENGINE_QUIET) /* if the wait fails, the engine is only asked again */
            (void)poll(&(struct pollfd){.fd = engine_fd(engine), .events = POLLIN}, 1, -1);
    }
    return true;
}

/* Stands in for the stage that writes one input. */
struct writer {
    const struct trial *trial;
    const json_t *input;
    struct engine *engine;
    size_t count;
    struct buf key, label;
};

/* Without one, a stage that reads a tap's stream would pass the record over. */
static void label_record(struct writer *w, const char *from)
{
    const char *dot = strchr(from ? from : spec_string(w->input, "from"), '.');
    if (!dot || !json_object_get(w->input, "streams"))
        return;
    w->label.size = 0;
    label_begin(&w->label, slice_of(dot + 1));
    engine_label(w->engine, 0, buf_slice(&w->label));
}

static bool write_record(struct writer *w, const char *from, struct slice value, struct error *err)
{
    const struct trial *t = w->trial;
    const json_t *paths = t->key_paths ? t->key_paths : upstream_key(t->topology->stages, w->input);
    /* A stage in between may have taken the field out, so a record can well lack it. */
    bool has_key = paths && field_key(&w->key, value, paths, err);
    if (!has_key && t->key_paths)
        return error_wrap(err, "input %zu", w->count);
    if (value.size + (has_key ? w->key.size : 0) > engine_record_limit(w->engine, 0))
        return error_set(err, "input %zu is longer than the 'max_record' of '%s'", w->count,
                         spec_string(w->input, "upstream"));
    label_record(w, from);
    engine_emit(w->engine, 0, has_key ? buf_slice(&w->key) : SLICE_NONE, value);
    return true;
}

static bool write_records(struct writer *w, struct error *err)
{
    for (struct unpacker u = {.rest = buf_slice(&w->trial->input)}; u.rest.size > 0;) {
        const char *from = unpack_slice(&u).data;
        struct slice value = unpack_slice(&u);
        w->count++;
        if (tests_find_input(w->trial->stage, from, err) == w->input &&
            !write_record(w, from, value, err))
            return false;
        if (engine_pending(w->engine) >= (u.rest.size > 0 ? COMMIT_BYTES : 1)) {
            engine_commit(w->engine);
            if (!await(w->engine, ENGINE_COMMITTED, err))
                return false;
        }
    }
    return true;
}

static bool write_input(const struct stand_in *s, const json_t *input, struct error *err)
{
    const struct topic topic = plan_topic(json_object_get(input, "topic"));
    const struct stage_plan plan = {
        .storage = &s->storage, .id = topic.stage, .outputs = &topic, .output_count = 1};
    struct writer w = {.trial = s->trial, .input = input, .engine = engine_open(&plan, err)};
    bool ok = w.engine && await(w.engine, ENGINE_ASSIGNED, err) && write_records(&w, err);
    engine_close(w.engine);
    buf_free(&w.key);
    buf_free(&w.label);
    return ok;
}

static bool write_inputs(const struct stand_in *s, struct error *err)
{
    const json_t *inputs = json_object_get(s->trial->stage, "inputs");
    for (size_t i = 0; i < json_array_size(inputs); i++)
        if (!write_input(s, json_array_get(inputs, i), err))
            return false;
    return true;
}

static bool pass_on(struct stand_in *s, const struct record *record)
{
    struct trial *t = s->trial;
    struct trial_record seen = {s->plan.inputs[record->input].output, record->key, record->value,
                                NULL};
    json_t *letter = strcmp(seen.output, TOPOLOGY_DEAD) == 0 ? letter_read(record->value) : NULL;
    struct buf scratch = {0};
    if (letter) {
        seen.value = letter_bytes(letter, "record", &scratch);
        seen.reason = spec_string(letter, "reason");
        t->dead_letters++;
    }
    bool wanted = t->visit(t->context, &seen);
    buf_free(&scratch);
    json_decref(letter);
    return wanted;
}

static void read_outputs(struct stand_in *s)
{
    struct record record;
    int result = 0;
    while (!s->unwanted && (result = engine_read(s->engine, &record, &s->error)) > 0)
        s->unwanted = !record.filler && !pass_on(s, &record);
    s->broken = result < 0;
    s->unwanted |= !s->trial->visit(s->trial->context, NULL);
}

/* Outputs are read as they commit, for a source that never ends. */
static void on_engine(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)events;
    struct stand_in *s = watcher->data;
    s->broken = !await(s->engine, ENGINE_QUIET, &s->error);
    if (!s->broken)
        read_outputs(s);
    if (s->broken || s->unwanted) {
        ev_io_stop(loop, watcher);
        (void)raise(SIGTERM); /* the way to stop a supervisor */
    }
    engine_rest(s->engine);
}

static bool judge(struct stand_in *s, const json_t *result, struct error *err)
{
    struct trial *t = s->trial;
    const json_t *own =
        json_object_get(json_object_get(result, "stages"), spec_string(t->stage, "name"));
    t->interrupted = spec_bool(result, "interrupted") && !s->unwanted;
    struct counts counts = {0};
    struct inspector *inspector = inspect_open(&s->storage);
    bool ok = counts_inspect(&counts, inspector, spec_string(t->stage, "id"), err);
    const char *why = spec_string(own, "error") ? spec_string(own, "error") : counts.last_error;
    /* A module that quits between records loses none, but it is not meant to. */
    bool quits = counts.of[COUNT_RESTARTS] > 0 && t->dead_letters == 0 &&
                 !spec_is(json_object_get(t->stage, "options"), "on_error", "drop");
    if (spec_bool(own, "failed") || quits)
        t->failure = mem_string(why ? why : "see the log");
    counts_free(&counts);
    inspect_close(inspector);
    return ok;
}

static bool supervise(struct stand_in *s, struct ev_loop *loop, struct error *err)
{
    struct trial *t = s->trial;
    json_t *stages = json_pack("{so}", spec_string(t->stage, "name"), derive_spec(t->stage));
    ev_io_init(&s->on_engine, on_engine, engine_fd(s->engine), EV_READ);
    s->on_engine.data = s;
    ev_io_start(loop, &s->on_engine);
    ev_feed_event(loop, &s->on_engine, EV_READ); /* it rings only after a read that gave none */
    json_t *result = supervisor_run(
        &(struct supervision){.stages = stages,
                              .storage = s->storage_spec,
                              .hidden = t->topology->hidden,
                              .mode = "run",
                              .final = true,
                              .shown_from = t->shows_log ? LOG_DEBUG : JOURNAL_SILENT},
        err);
    ev_io_stop(loop, &s->on_engine);
    if (result && !s->broken && !(s->broken = !engine_mark_end(s->engine, &s->error)))
        read_outputs(s);
    if (s->broken)
        *err = s->error;
    char *log = state_dir_path(s->storage_spec, "log");
    bool ok = result && !s->broken && judge(s, result, err) &&
              (t->shows_log || file_load(log, LARGEST_LOG, &t->log, err));
    free(log);
    json_decref(result);
    json_decref(stages);
    return ok;
}

static bool run_in(struct stand_in *s, struct ev_loop *loop, const char *folder, struct error *err)
{
    s->storage_spec =
        json_pack("{ss ss ss}", "topology", spec_string(s->trial->topology->top, "name"),
                  "state_dir", folder, "engine", "embedded");
    if (!s->storage_spec)
        return error_set(err, "the name of the temporary folder is not UTF-8; change TMPDIR");
    s->storage = plan_storage(s->storage_spec);
    struct stage_plan tried = plan_stage(&s->storage, s->trial->stage);
    s->plan = (struct stage_plan){.storage = &s->storage,
                                  .id = "_reader",
                                  .inputs = tried.outputs,
                                  .input_count = tried.output_count};
    s->engine = engine_open(&s->plan, err);
    bool ok = s->engine && await(s->engine, ENGINE_ASSIGNED, err) && write_inputs(s, err) &&
              supervise(s, loop, err);
    engine_close(s->engine);
    plan_free(&tried);
    json_decref(s->storage_spec);
    return ok;
}

/* While these watchers last, a signal waits for the supervisor's loop, and so cannot end the
 * process with the folder left behind. */
static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop;
    (void)events;
    if (watcher->signum == SIGHUP)
        (void)raise(SIGTERM); /* the terminal has gone */
}

static char *make_folder(struct error *err)
{
    const char *above = getenv("TMPDIR");
    above = above && above[0] == '/' ? above : "/tmp";
    char *folder = file_join(above, "etlctl-XXXXXX");
    if (mkdtemp(folder))
        return folder;
    error_system(err, "cannot make a folder in %s (TMPDIR)", above);
    free(folder);
    return NULL;
}

bool trial_run(struct trial *t, struct error *err)
{
    struct stand_in s = {.trial = t};
    if (spec_is(t->stage, "kind", "consume"))
        return error_set(
            err, "%s consumes a Kafka topic, and a trial has no brokers; try the stage after it",
            spec_string(t->stage, "name"));
    if (!spec_is(t->stage, "role", "source") && !tests_find_input(t->stage, t->from, err))
        return false;
    struct ev_loop *loop = ev_default_loop(EVFLAG_NOENV);
    if (!loop)
        return error_system(err, "cannot make an event loop");
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP};
    ev_signal watchers[COUNT_OF(signals)];
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        ev_signal_init(&watchers[i], on_signal, signals[i]);
        ev_signal_start(loop, &watchers[i]);
    }
    (void)signal(SIGXFSZ, SIG_IGN); /* the write says what went wrong */
    char *folder = make_folder(err);
    bool ok = folder && run_in(&s, loop, folder, err);
    struct error left;
    if (folder && !file_remove_tree(folder, &left))
        log_say(LOG_WARN, NULL, "%s", left.text);
    free(folder);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        ev_signal_stop(loop, &watchers[i]);
    return ok;
}
