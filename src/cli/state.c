/* `state`: what a stage remembers. Reading is from outside; a change is a request to the stage. */
#include "adapters/letter.h"
#include "base/jwalk.h"
#include "base/spec.h"
#include "base/text.h"
#include "cli/memory.h"
#include "cli/output.h"
#include "cli/request.h"
#include "operators/cursor.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

struct inquiry {
    const struct site *site;
    const json_t *spec;
    const char *name;
    const struct memory *memory;
    const char *key, *value; /* either may be NULL */
    struct slice stored_key; /* absent for all keys */
    bool as_json;
    int64_t count;
    struct buf digest, shown, scratch;
};

static bool count_entry(void *context, struct slice key, struct slice value)
{
    (void)key, (void)value;
    ((struct inquiry *)context)->count++;
    return true;
}

/* By hand, so that a module's long numbers keep their digits. */
static void print_json(struct inquiry *q, struct slice key)
{
    struct buf *line = &q->scratch;
    line->size = 0;
    buf_add_byte(line, '{');
    if (q->memory->has_keys) {
        buf_format(line, "\"key\":");
        memory_show_text(line, key);
        if (!text_is_utf8(key)) {
            buf_format(line, ",\"key_base64\":\"");
            text_base64_encode(line, key);
            buf_add_byte(line, '"');
        }
        buf_add_byte(line, ',');
    }
    printf("%s\"value\":%s}\n", buf_string(line), buf_string(&q->shown));
}

/* A digest would be noise as text. */
static void print_key(struct slice key)
{
    if (text_is_utf8(key))
        output_text(key);
    else
        for (size_t i = 0; i < key.size; i++)
            printf("\\x%02x", (unsigned char)key.data[i]);
    putchar('\t');
}

static bool print_entry(void *context, struct slice key, struct slice value)
{
    struct inquiry *q = context;
    q->count++;
    q->shown.size = 0;
    q->memory->show(&q->shown, value);
    if (q->as_json) {
        print_json(q, key);
        return !ferror(stdout);
    }
    if (q->memory->has_keys && !q->key)
        print_key(key);
    struct slice text = buf_slice(&q->shown);
    if (q->memory->shows_text)
        text = jwalk_text(text, &q->scratch);
    output_record(text, isatty(STDOUT_FILENO));
    return !ferror(stdout);
}

static bool visit(struct inquiry *q, state_visitor *visitor)
{
    struct error err;
    if (inspect_shared_state(q->site->inspector, spec_string(q->spec, "id"), q->memory->space,
                             q->memory->is_cursor ? CURSOR_KEY : q->stored_key, visitor, q, &err))
        return true;
    complain_of(&err);
    return false;
}

/* A KEY that a filter does not have may be a whole record, which it knows by its digest. */
static bool find_stored_key(struct inquiry *q)
{
    q->stored_key = q->key ? slice_of(q->key) : SLICE_NONE;
    if (!q->key || q->value || !memory_digest(q->spec, q->key, &q->digest))
        return true;
    bool ok = visit(q, count_entry);
    if (q->count == 0)
        q->stored_key = buf_slice(&q->digest);
    q->count = 0;
    return ok;
}

static enum exit_status count(struct inquiry *q)
{
    if (!visit(q, count_entry))
        return STATUS_FAILED;
    if (q->as_json)
        output_json(json_pack("{ss sI}", "stage", q->name, "count", (json_int_t)q->count));
    else
        printf("%" PRId64 "\n", q->count);
    return STATUS_OK;
}

static enum exit_status get(struct inquiry *q)
{
    if (!q->memory->show)
        return complain(STATUS_USAGE, "the %ss of %s can only be counted or forgotten",
                        q->memory->noun, q->name);
    if (!visit(q, print_entry))
        return STATUS_FAILED;
    if (q->count == 0 && q->key)
        return complain(STATUS_FAILED, "%s has no key '%s'", q->name, q->key);
    if (q->count == 0 && q->memory->is_cursor)
        return complain(STATUS_FAILED, "%s has stored no %s", q->name, q->memory->noun);
    return STATUS_OK;
}

/* An absent value deletes. Gives how many entries it changed, or -1. */
static int64_t change(const struct inquiry *q, struct slice value)
{
    json_t *request = json_pack("{ss}", "action", value.data ? "set" : "forget");
    if (q->stored_key.data)
        letter_set_bytes(request, "key", q->stored_key);
    if (value.data)
        letter_set_bytes(request, "value", value);
    json_t *reply = request_make(q->site, q->spec, request);
    int64_t changed = reply ? spec_int(reply, "count") : -1;
    json_decref(reply);
    if (changed >= 0 && q->as_json)
        output_json(json_pack("{ss sI}", "stage", q->name, "count", (json_int_t)changed));
    return changed;
}

static enum exit_status set(struct inquiry *q)
{
    if (!q->memory->make)
        return complain(STATUS_USAGE,
                        "only %s itself sets its %ss; 'etlctl state forget' drops them", q->name,
                        q->memory->noun);
    if (q->memory->has_keys && !q->key)
        return complain(STATUS_USAGE, "state set %s needs a KEY", q->name);
    struct error err;
    if (!q->memory->make(q->spec, q->value, &q->scratch, &err))
        return complain(STATUS_USAGE, "%s", err.text);
    if (change(q, q->scratch.size > 0 ? buf_slice(&q->scratch) : SLICE_NONE) < 0)
        return STATUS_FAILED;
    if (!q->as_json)
        printf("set %s of %s\n", q->key ? "1 key" : "the cursor", q->name);
    return STATUS_OK;
}

static enum exit_status forget(struct inquiry *q)
{
    const char *noun = q->memory->noun;
    if (!q->key && !q->memory->is_cursor && !argument(q->site->arguments, "--yes"))
        return !visit(q, count_entry)
                   ? STATUS_FAILED
                   : complain(STATUS_USAGE,
                              "%s would forget all that it has, %" PRId64 " %s%s; add --yes%s",
                              q->name, q->count, noun, plural(q->count),
                              q->memory->has_keys ? ", or name a KEY" : "");
    int64_t changed = change(q, SLICE_NONE);
    if (changed >= 0 && !q->as_json)
        printf("%s forgot %" PRId64 " %s%s\n", q->name, changed, noun, plural(changed));
    return changed < 0 ? STATUS_FAILED : STATUS_OK;
}

static const struct action {
    const char *name;
    enum exit_status (*run)(struct inquiry *q);
    bool takes_value;
} actions[] = {
    {"count", count, false}, {"get", get, false}, {"set", set, true}, {"forget", forget, false}};

static const struct action *find_action(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (strcmp(actions[i].name, name) == 0)
            return &actions[i];
    return NULL;
}

static enum exit_status read_words(struct inquiry *q, const struct action *action)
{
    const struct arguments *a = q->site->arguments;
    size_t next = 2;
    q->key = q->memory->has_keys ? a->words[next++] : NULL;
    q->value = action->takes_value ? a->words[next++] : NULL;
    if (next < MOST_WORDS && a->words[next])
        return q->memory->has_keys
                   ? complain(STATUS_USAGE, "unexpected argument '%s'", a->words[next])
                   : complain(STATUS_USAGE, "%s has %s, and takes no KEY", q->name,
                              q->memory->is_cursor ? "only a cursor" : "a bookmark for each file");
    return find_stored_key(q) ? STATUS_OK : STATUS_FAILED;
}

static enum exit_status handle_state(struct site *site)
{
    struct inquiry q = {.site = site,
                        .name = site->arguments->words[1],
                        .as_json = argument(site->arguments, "--json")};
    q.spec = site_stage(site, q.name);
    if (!q.spec)
        return STATUS_USAGE;
    q.memory = memory_of(q.spec);
    if (!q.memory)
        return complain(
            STATUS_USAGE,
            "%s keeps no state; that takes a key filter, a join, a file source, or 'state', "
            "'cursor' or 'deletes'",
            q.name);
    const struct action *action = find_action(site->arguments->words[0]);
    enum exit_status status = read_words(&q, action);
    if (status == STATUS_OK)
        status = action->run(&q);
    buf_free(&q.digest);
    buf_free(&q.shown);
    buf_free(&q.scratch);
    return status;
}

static enum exit_status state(const struct arguments *a)
{
    if (!find_action(a->words[0]))
        return complain(STATUS_USAGE, "state takes count, get, set or forget, not '%s'",
                        a->words[0]);
    return site_with(a, SITE_READ, handle_state);
}

const struct command state_command = {
    .name = "state",
    .usage = "count|get|set|forget STAGE [KEY] [VALUE]",
    .summary = "show or change a stage's keys, or a source's cursor",
    .fewest_words = 2,
    .most_words = 4,
    .flags = {{"--yes", NULL, "let forget, with no KEY, drop everything", NULL},
              FLAG_JSON,
              FLAG_STATE_DIR,
              FLAG_BROKERS},
    .run = state,
};
