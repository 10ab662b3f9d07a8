#include "adapters/module/tap.h"

#include "base/clock.h"
#include "base/field.h"
#include "base/file.h"
#include "base/jwalk.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/units.h"
#include "operators/cursor.h"
#include "protocol/label.h"
#include "protocol/singer.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_HELD_BYTES = MIB(32),
    LONGEST_HOLD_MS = 30000,
    HELD_OVERHEAD = 256, /* for a record, or for the reason of a dead letter */
    /* A small `max_record` is no limit on schemas and states. */
    MESSAGE_ROOM = MIB(16),
    LARGEST_STATE = 1000000, /* any changelog takes this */
    MOST_STREAM_BYTES = MIB(64),
    MOST_STREAMS_NAMED = 50,
};

struct stream {
    struct buf label;
    json_t *key_paths; /* or NULL */
    size_t weight;
};

/* Whether words that are added to a shell command reach the program whose output is read. */
static bool takes_more_words(const char *command)
{
    bool takes = true;
    char quote = '\0';
    int depth = 0;
    for (const char *at = command; *at; at++) {
        if (*at == '\\' && quote != '\'' && at[1]) {
            at++;
        } else if (quote || strchr("'\"`", *at)) {
            quote = (char)(!quote ? *at : *at == quote ? '\0' : quote);
        } else if (*at == '#' && (at == command || strchr(" \t\n;", at[-1]))) {
            at += strcspn(at, "\n") - 1;
            takes = at[1] == '\n';
        } else if (*at == '(' || *at == ')') {
            depth += *at == '(' ? 1 : -1;
        } else if (depth == 0 && *at == '|') {
            takes = false;
            at += strspn(at + 1, " \t\n");
        } else if (depth == 0 && (*at == '\n' || *at == ';')) {
            takes = true;
        }
    }
    return takes;
}

static void pass_arguments_on(struct draft *d, json_t *argv)
{
    struct slice text = slice_of(json_string_value(json_array_get(argv, 2)));
    while (text.size > 0 && strchr(" \t\r\n;", text.data[text.size - 1]))
        text.size--;
    char *command = slice_string(text);
    if (!strstr(command, "$@") && !strstr(command, "${@}")) {
        if (!takes_more_words(command))
            option_fail(d->checker, draft_place(d, "run"),
                        "'--state FILE' cannot be added after a '|' or a comment; write \"$@\" "
                        "among the tap's arguments");
        json_array_set_new(argv, 2, json_sprintf("%s \"$@\"", command));
    }
    json_array_append_new(argv, json_string("sh"));
    free(command);
}

void tap_check(struct draft *d)
{
    static const char *const unfit[] = {"format",       "csv",     "origin",     "cursor",
                                        "cursor_start", "deletes", "max_deletes"};
    for (size_t i = 0; i < COUNT_OF(unfit); i++)
        draft_refuse(d, unfit[i],
                     "does not apply to a Singer tap, which has its own format and state; "
                     "remove it");
    json_t *argv = json_object_get(d->options, "run");
    if (json_array_size(argv) == 3 && node_get(d->entry->value, "run")->type == NODE_TEXT)
        pass_arguments_on(d, argv);
    d->keys = KEYS_SOME;
    d->has_streams = true;
}

static void forget_run(struct tap *t)
{
    struct slice name;
    struct stream *s = NULL;
    for (size_t cursor = 0; (s = map_next(&t->streams, &cursor, &name));) {
        buf_free(&s->label);
        json_decref(s->key_paths);
    }
    map_free(&t->streams);
    framer_free(&t->output);
    if (t->state_path)
        (void)unlink(t->state_path); /* one that stays is replaced before it is used again */
    free(t->state_path);
    t->state_path = NULL;
    t->stream_bytes = 0;
    t->line = 0;
}

bool tap_begin(struct tap *t, const json_t *options, struct launch *launch)
{
    forget_run(t);
    t->output = (struct framer){.limit = (size_t)spec_int(options, "max_record") + MESSAGE_ROOM,
                                .markers = {SLICE_LITERAL("\n")}};
    t->has_key_option = json_object_get(options, "key");
    struct slice state = SLICE_NONE;
    if (!host_get(t->host, NULL, SPACE_OPERATOR, CURSOR_KEY, &state))
        return false;
    if (!state.data)
        return true;
    launch->state_file = t->state_path = host_path(t->host, "singer-state.json");
    struct error err;
    bool ok = file_replace(t->state_path, state, &err);
    if (!ok)
        host_abort(t->host, &err);
    return ok;
}

static struct ticket *hold(struct tap *t, size_t size)
{
    if (!t->held) {
        t->held = host_begin(t->host);
        t->held_bytes = 0;
        t->held_until = clock_steady() + LONGEST_HOLD_MS;
    }
    t->held_bytes += size + HELD_OVERHEAD;
    return t->held;
}

static void release(struct tap *t)
{
    if (t->held)
        host_finish(t->host, t->held);
    t->held = NULL;
}

static void take_broken(struct tap *t, const struct frame *line, const char *problem)
{
    char *reason = mem_format("the tap's output, line %lld: %s", (long long)t->line, problem);
    host_emit(
        t->host, hold(t, line->text.size),
        &(struct output){.value = line->text, .full_size = line->full_size, .problem = reason});
    free(reason);
}

/* Some taps give a single key property without a list around it. */
static json_t *key_paths_of(struct slice keys)
{
    json_t *given = keys.data ? json_loadb(keys.data, keys.size, JSON_DECODE_ANY, NULL) : NULL;
    json_t *paths = json_is_string(given) ? json_pack("[o]", given) : given;
    bool usable = json_array_size(paths) > 0;
    for (size_t i = 0; i < json_array_size(paths); i++)
        usable &= json_is_string(json_array_get(paths, i));
    if (usable)
        return paths;
    json_decref(paths);
    return NULL;
}

static void take_schema(struct tap *t, struct stream *s, struct slice name,
                        const struct singer_message *m)
{
    json_decref(s->key_paths);
    s->key_paths = key_paths_of(m->keys);
    char *keys = s->key_paths ? json_dumps(s->key_paths, JSON_COMPACT) : NULL;
    struct singer_message kept = *m;
    kept.keys = keys ? slice_of(keys) : SLICE_NONE;
    struct buf message = {0};
    singer_write(&message, &kept);
    label_begin(&s->label, name);
    if (!label_add_schema(&s->label, buf_slice(&message)))
        log_say(LOG_WARN, host_name(t->host),
                "the schema of the stream '%.*s' is too large to keep, so targets get one that is "
                "inferred; select fewer fields",
                (int)name.size, name.data);
    buf_free(&message);
    free(keys);
}

/* One that lacks a key property is a record all the same: the user did not ask for that key. */
static void take_record(struct tap *t, const struct stream *s, struct slice record)
{
    struct output output = {
        .value = record, .label = buf_slice(&s->label), .has_key = !t->has_key_option};
    struct error ignored;
    if (output.has_key && s->key_paths && field_key(&t->key, record, s->key_paths, &ignored))
        output.key = buf_slice(&t->key);
    host_emit(t->host, hold(t, record.size + output.key.size + output.label.size), &output);
}

static bool take_for_stream(struct tap *t, const struct singer_message *m, struct error *err)
{
    struct slice name = jwalk_text(m->stream, &t->name);
    if (name.size > LONGEST_STREAM_NAME)
        return error_set(err, "the tap gave a stream a name of %zu bytes, and the most is %d",
                         name.size, LONGEST_STREAM_NAME);
    struct stream *s = map_add(&t->streams, name, sizeof *s);
    if (m->type == SINGER_SCHEMA)
        take_schema(t, s, name, m);
    else if (s->label.size == 0)
        label_begin(&s->label, name);
    if (m->type == SINGER_SCHEMA || s->weight == 0) {
        t->stream_bytes -= s->weight;
        s->weight = sizeof *s + name.size + s->label.capacity + m->keys.size;
        t->stream_bytes += s->weight;
    }
    if (m->type == SINGER_RECORD)
        take_record(t, s, m->body);
    return t->stream_bytes <= MOST_STREAM_BYTES ||
           error_set(err, "the tap's %zu streams take more than %s to describe; select fewer",
                     t->streams.count, units_size(MOST_STREAM_BYTES).text);
}

static bool take_state(struct tap *t, struct slice state, struct error *err)
{
    if (state.size > LARGEST_STATE)
        return error_set(err,
                         "the tap's state is %zu bytes long, and the most is %s; share its streams "
                         "among several sources",
                         state.size, units_size(LARGEST_STATE).text);
    host_put(t->host, hold(t, state.size), SPACE_OPERATOR, CURSOR_KEY, state);
    release(t);
    return true;
}

static bool take_line(struct tap *t, const struct frame *line, struct error *err)
{
    struct singer_message m = {SINGER_BROKEN, .problem = "the message is longer than 'max_record'"};
    if (line->full_size <= line->text.size)
        m = singer_read(line->text);
    switch (m.type) {
    case SINGER_RECORD:
    case SINGER_SCHEMA:
        return take_for_stream(t, &m, err);
    case SINGER_STATE:
        return take_state(t, m.body, err);
    case SINGER_BATCH:
        /* To pass over it would move the state past records that nobody has read. */
        return error_set(err, "the tap puts its records in files, with BATCH messages; take "
                              "'batch_config' out of its configuration");
    case SINGER_NOISE:
        log_relay(&(struct log_entry){
            LOG_INFO, host_name(t->host), {line->text.data, MIN(line->text.size, KIB(8))}});
        break;
    case SINGER_BROKEN:
        take_broken(t, line, m.problem);
        break;
    case SINGER_OTHER:
        break;
    }
    return true;
}

bool tap_read(struct tap *t, bool at_end, struct error *err)
{
    for (struct frame line; framer_next(&t->output, at_end, &line);) {
        t->line++;
        if (!take_line(t, &line, err))
            return false;
        if (t->held_bytes >= MOST_HELD_BYTES)
            release(t);
    }
    return true;
}

void tap_work(struct tap *t)
{
    if (t->held && clock_steady() >= t->held_until)
        release(t);
    else if (t->held)
        host_wake(t->host, t->held_until);
}

/* The topology cannot be checked for the names of streams, so a wrong one shows only now. */
static void warn_if_unknown(const struct tap *t, const char *wanted)
{
    if (map_find(&t->streams, slice_of(wanted)))
        return;
    struct buf names = {0};
    struct slice name;
    size_t cursor = 0;
    for (int i = 0; i < MOST_STREAMS_NAMED && map_next(&t->streams, &cursor, &name); i++)
        buf_format(&names, "%s'%.*s'", i ? ", " : "", (int)name.size, name.data);
    log_say(LOG_WARN, host_name(t->host),
            "a stage reads the stream '%s', which this run did not have; it had %s", wanted,
            buf_string(&names));
    buf_free(&names);
}

void tap_end(struct tap *t, bool complete)
{
    if (complete)
        release(t);
    else if (t->held)
        host_discard(t->host, t->held);
    t->held = NULL;
    json_t *wanted = json_object_get(host_spec(t->host), "streams");
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(complete && t->streams.count > 0 ? wanted : NULL, name, value)
        warn_if_unknown(t, name);
    forget_run(t);
}

void tap_free(struct tap *t)
{
    forget_run(t);
    buf_free(&t->name);
    buf_free(&t->key);
}
