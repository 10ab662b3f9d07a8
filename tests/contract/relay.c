#include "relay.h"

#include <stdio.h>
#include <stdlib.h>

struct number {
    char text[32];
};

static struct number number_of(int value)
{
    struct number n;
    (void)snprintf(n.text, sizeof n.text, "%d", value);
    return n;
}

static int parse(struct slice digits)
{
    int value = 0;
    for (size_t i = 0; i < digits.size; i++)
        value = value * 10 + (digits.data[i] - '0');
    return value;
}

void relay_feed(struct stage *source, int first, int end)
{
    for (int n = first; n < end; n++) {
        struct number key = number_of(n % RELAY_KEYS);
        struct number value = number_of(n);
        engine_emit(source->engine, MAIN, slice_of(key.text), slice_of(value.text));
    }
    stage_commit(source);
}

static bool relay_record(void *context, const struct record *record)
{
    struct stage *s = context;
    struct slice stored;
    MUST(engine_get(s->engine, record->shard, SPACE_KEYS, record->key, &stored, &s->error),
         s->error);
    int seen = parse(stored);
    struct number next = number_of(seen + 1);
    engine_put(s->engine, record->shard, SPACE_KEYS, record->key, slice_of(next.text));
    char output[32];
    (void)snprintf(output, sizeof output, "%d:%d", parse(record->value), seen);
    engine_emit(s->engine, MAIN, record->key, slice_of(output));
    return true;
}

int relay_some(struct stage *s, int most)
{
    int count = 0;
    while (s->assigned && count < most) {
        struct record record;
        int result = engine_read(s->engine, &record, &s->error);
        MUST(result >= 0, s->error);
        if (result == 0)
            break;
        if (!record.filler)
            count += relay_record(s, &record);
        stage_advance(s, &record);
    }
    return count;
}

void relay_finish(struct stage *s)
{
    while (!s->assigned || engine_committing(s->engine))
        stage_wait(s);
    stage_visit(s, relay_record, s);
    stage_commit(s);
}

static bool check_output(void *context, const struct record *record)
{
    int *seen = context;
    int key = parse(record->key) % RELAY_KEYS;
    char expected[32];
    (void)snprintf(expected, sizeof expected, "%d:%d", seen[key] * RELAY_KEYS + key, seen[key]);
    if (!slice_equal(record->value, slice_of(expected)))
        ck_abort_msg("key %d has %.*s where %s should be", key, (int)record->value.size,
                     record->value.data, expected);
    seen[key]++;
    return true;
}

void relay_check(const struct stage *s, int count)
{
    int seen[RELAY_KEYS] = {0};
    struct error err;
    struct inspector *in = inspect_open(&s->storage);
    MUST(inspect_records(in, &s->outputs[MAIN], (struct inspect_range){.last = INSPECT_ALL},
                         check_output, seen, &err),
         err);
    inspect_close(in);
    int total = 0;
    for (int key = 0; key < RELAY_KEYS; key++)
        total += seen[key];
    ck_assert_int_eq(total, count);
}
