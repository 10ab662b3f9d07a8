#include "harness.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "base/units.h"
#include "outsider.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char *keep(struct world *w, char *text)
{
    w->garbage = mem_resize(w->garbage, w->garbage_count + 1, sizeof *w->garbage);
    w->garbage[w->garbage_count++] = text;
    return text;
}

const char *world_format(struct world *w, const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    ck_assert_int_ge(length, 0);
    return keep(w, text);
}

struct world *world_open(int engine)
{
    const char *brokers = getenv("ETL_TEST_BROKERS");
    ck_assert_msg(engine != KAFKA || (brokers && *brokers),
                  "set ETL_TEST_BROKERS to the address that `scripts/kafka start` prints");
    const char *temporary = getenv("TMPDIR");
    struct world *w = mem_zeroed(1, sizeof *w);
    w->folder = keep(w, file_join(temporary ? temporary : "/tmp", "etl-contract-XXXXXX"));
    ck_assert_ptr_nonnull(mkdtemp(w->folder));
    w->properties = json_object();
    w->storage = (struct storage){
        .topology = world_format(w, "contract-%016" PRIx64, random_u64()),
        .state_dir = world_format(w, "%s/home", w->folder),
        .kafka = engine == KAFKA,
        .brokers = brokers,
        .properties = w->properties,
    };
    return w;
}

void world_close(struct world *w)
{
    while (w->stages) {
        struct stage *s = w->stages;
        w->stages = s->next;
        stage_close(s);
        free(s);
    }
    if (w->storage.kafka)
        outsider_delete_topics(w, w->storage.topology);
    struct error err;
    MUST(file_remove_tree(w->folder, &err), err);
    json_decref(w->properties);
    for (size_t i = 0; i < w->garbage_count; i++)
        free(w->garbage[i]);
    free(w->garbage);
    free(w);
}

static struct stage *adopt(struct world *w, struct stage model)
{
    struct stage *s = mem_zeroed(1, sizeof *s);
    *s = model;
    s->world = w;
    s->next = w->stages;
    w->stages = s;
    s->plan.storage = &s->storage;
    s->plan.inputs = s->inputs;
    s->plan.outputs = s->outputs;
    return s;
}

struct stage *stage_new(struct world *w, const char *id)
{
    struct topic main = {
        .stage = id,
        .output = TOPIC_MAIN,
        .name = world_format(w, "%s.%s", w->storage.topology, id),
        .partitions = 1,
        .retention = 3600000,
        .max_record = MIB(16),
    };
    struct topic dead = main;
    dead.output = TOPIC_DEAD;
    dead.name = world_format(w, "%s.dead", main.name);
    return adopt(w, (struct stage){
                        .storage = w->storage,
                        .plan = {.id = id, .output_count = 2},
                        .outputs = {[MAIN] = main, [DEAD] = dead},
                    });
}

void stage_add_input(struct stage *s, const struct topic *input)
{
    ck_assert_uint_lt(s->plan.input_count, MAX_TOPICS);
    s->inputs[s->plan.input_count++] = *input;
}

struct stage *stage_after(struct stage *from, const char *id)
{
    struct stage *s = stage_new(from->world, id);
    stage_add_input(s, &from->outputs[MAIN]);
    return s;
}

struct stage *stage_on_host(const struct stage *s, const char *host)
{
    struct stage model = {.storage = s->storage, .plan = s->plan};
    model.storage.state_dir = world_format(s->world, "%s/%s", s->world->folder, host);
    memcpy(model.inputs, s->inputs, sizeof model.inputs);
    memcpy(model.outputs, s->outputs, sizeof model.outputs);
    return adopt(s->world, model);
}

const char *stage_path(const struct stage *s, const char *name)
{
    return world_format(s->world, "%s/stages/%s/%s", s->storage.state_dir, s->plan.id, name);
}

void stage_open(struct stage *s)
{
    s->engine = engine_open(&s->plan, &s->error);
    MUST(s->engine, s->error);
}

void stage_start(struct stage *s)
{
    stage_open(s);
    MUST(stage_poll(s), s->error);
    while (!s->assigned)
        stage_wait(s);
}

void stage_close(struct stage *s)
{
    engine_close(s->engine);
    s->engine = NULL;
    s->assigned = false;
}

void stage_restart(struct stage *s)
{
    stage_close(s);
    stage_start(s);
}

bool stage_poll(struct stage *s)
{
    for (;;) {
        enum engine_event event = engine_poll(s->engine, &s->error);
        if (event == ENGINE_QUIET || event == ENGINE_FAILED)
            return event == ENGINE_QUIET;
        if (s->assigned == (event == ENGINE_ASSIGNED))
            ck_abort_msg("stage %s got event %d out of turn", s->plan.id, event);
        s->assigned = event != ENGINE_REVOKED;
        s->revocations += event == ENGINE_REVOKED;
        s->commits += event == ENGINE_COMMITTED;
    }
}

static void await_descriptor(struct stage *s)
{
    engine_rest(s->engine);
    if (poll(&(struct pollfd){.fd = engine_fd(s->engine), .events = POLLIN}, 1, PATIENCE_MS) != 1)
        ck_abort_msg("stage %s was not woken", s->plan.id);
}

void stage_wait(struct stage *s)
{
    await_descriptor(s);
    MUST(stage_poll(s), s->error);
}

const char *stage_failure(struct stage *s)
{
    if (!s->engine)
        s->engine = engine_open(&s->plan, &s->error);
    while (s->engine && stage_poll(s)) {
        struct record record;
        int result = s->assigned ? engine_read(s->engine, &record, &s->error) : 0;
        if (result < 0)
            break;
        if (result == 0)
            await_descriptor(s);
    }
    stage_close(s);
    return s->error.text;
}

void stage_mend_gap(struct stage *s, int64_t offset)
{
    struct record record;
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(engine_read(s->engine, &record, &s->error), -1);
        ck_assert_int_eq(s->error.code, ERANGE);
        ASSERT_HAS(s->error.text, "'etlctl replay STAGE'");
    }
    engine_advance(s->engine, 0, 0, 0, offset);
    stage_commit(s);
    stage_restart(s);
    ck_assert_int_eq(stage_next(s).offset, offset);
}

void stage_commit(struct stage *s)
{
    int before = s->commits;
    engine_commit(s->engine);
    while (engine_committing(s->engine))
        stage_wait(s);
    if (s->commits != before + 1)
        ck_abort_msg("stage %s lost its shards while it committed", s->plan.id);
}

static bool take_word(const char **text, struct slice *key, struct slice *value)
{
    *text += strspn(*text, " ");
    struct slice word = {*text, strcspn(*text, " ")};
    *text += word.size;
    const char *equals = memchr(word.data, '=', word.size);
    *key = equals ? slice_between(word.data, equals) : SLICE_NONE;
    *value = equals ? slice_between(equals + 1, *text) : word;
    if (slice_equal(*value, SLICE_LITERAL("~")))
        *value = SLICE_NONE;
    return word.size > 0;
}

void stage_emit(struct stage *s, int output, const char *records)
{
    for (struct slice key, value; take_word(&records, &key, &value);)
        engine_emit(s->engine, output, key, value);
}

void stage_publish(struct stage *s, const char *records)
{
    stage_emit(s, MAIN, records);
    stage_commit(s);
}

void stage_advance(struct stage *s, const struct record *record)
{
    engine_advance(s->engine, record->shard, record->input, record->partition, record->offset + 1);
}

void stage_visit(struct stage *s, record_visitor *visit, void *context)
{
    MUST(engine_mark_end(s->engine, &s->error), s->error);
    for (;;) {
        struct record record;
        int result = engine_read(s->engine, &record, &s->error);
        MUST(result >= 0, s->error);
        if (result > 0) {
            if (!record.filler)
                visit(context, &record);
            stage_advance(s, &record);
        } else if (engine_at_end(s->engine)) {
            return;
        } else {
            stage_wait(s);
        }
    }
}

const char *stage_drain(struct stage *s)
{
    struct buf text = {0};
    stage_visit(s, text_add_record, &text);
    return text_keep(s->world, &text);
}

struct record stage_next(struct stage *s)
{
    for (;;) {
        struct record record;
        int result = engine_read(s->engine, &record, &s->error);
        MUST(result >= 0, s->error);
        if (result == 0)
            stage_wait(s);
        else if (!record.filler)
            return record;
    }
}

void stage_put(struct stage *s, int shard, const char *entries)
{
    for (struct slice key, value; take_word(&entries, &key, &value);)
        engine_put(s->engine, shard, SPACE_KEYS, key, value);
}

const char *stage_get(struct stage *s, int shard, const char *key)
{
    struct slice value;
    MUST(engine_get(s->engine, shard, SPACE_KEYS, slice_of(key), &value, &s->error), s->error);
    return value.data ? keep(s->world, slice_string(value)) : "~";
}

const char *stage_scan(struct stage *s, int shard, const char *first)
{
    struct buf text = {0};
    MUST(engine_scan(s->engine, shard, SPACE_KEYS, slice_of(first), text_add_entry, &text,
                     &s->error),
         s->error);
    return text_keep(s->world, &text);
}

int64_t stage_lag(const struct stage *s)
{
    struct error err;
    int64_t lag = -1;
    struct inspector *in = inspect_open(&s->storage);
    MUST(inspect_lag(in, &s->plan, &lag, &err), err);
    inspect_close(in);
    return lag;
}

const char *stage_tail(const struct stage *s, int output, int64_t last)
{
    struct error err;
    struct buf text = {0};
    struct inspector *in = inspect_open(&s->storage);
    MUST(inspect_records(in, &s->outputs[output], (struct inspect_range){.last = last},
                         text_add_record, &text, &err),
         err);
    inspect_close(in);
    return text_keep(s->world, &text);
}

bool text_add_entry(void *context, struct slice key, struct slice value)
{
    struct buf *text = context;
    if (text->size > 0)
        buf_add_byte(text, ' ');
    if (key.data) {
        buf_add(text, key);
        buf_add_byte(text, '=');
    }
    buf_add(text, value.data ? value : SLICE_LITERAL("~"));
    return true;
}

bool text_add_record(void *context, const struct record *record)
{
    return text_add_entry(context, record->key, record->value);
}

const char *text_keep(struct world *w, struct buf *text)
{
    char *kept = keep(w, buf_string(text));
    *text = (struct buf){0};
    return kept;
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

const char *text_sorted(struct world *w, const char *text)
{
    char **words = mem_zeroed(strlen(text), sizeof *words);
    size_t count = 0;
    char *rest = keep(w, mem_string(text));
    for (char *word = NULL; (word = strtok_r(rest, " ", &rest));)
        words[count++] = word;
    qsort(words, count, sizeof *words, compare_words);
    struct buf sorted = {0};
    for (size_t i = 0; i < count; i++)
        text_add_entry(&sorted, SLICE_NONE, slice_of(words[i]));
    free(words);
    return text_keep(w, &sorted);
}

pid_t child_start(struct stage *s, void (*body)(struct stage *))
{
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        body(s);
        (void)raise(SIGKILL);
    }
    return child;
}

void child_await_kill(pid_t child)
{
    int status = 0;
    /* No mark of success is left, since it would hide where the child failed. */
    if (waitpid(child, &status, 0) != child || !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
        ck_abort_msg("the child failed, with wait status %d", status);
}

void suite_add(Suite *suite, int engine, const TTest *const *tests)
{
    TCase *group = tcase_create(engine == KAFKA ? "kafka" : "embedded");
    tcase_set_timeout(group, 2.0 * PATIENCE_MS / 1000);
    for (; *tests; tests++)
        tcase_add_loop_test(group, *tests, engine, engine + 1);
    suite_add_tcase(suite, group);
}
