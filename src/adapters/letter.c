#include "adapters/letter.h"

#include "base/spec.h"
#include "base/text.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>

struct exact_name {
    char text[32];
};

static struct exact_name exact(const char *name)
{
    struct exact_name result;
    (void)snprintf(result.text, sizeof result.text, "%s_base64", name);
    return result;
}

void letter_set_bytes(json_t *letter, const char *name, struct slice bytes)
{
    json_object_set_new(letter, name, text_json(bytes));
    json_object_del(letter, exact(name).text);
    if (text_is_utf8(bytes))
        return;
    struct buf encoded = {0};
    text_base64_encode(&encoded, bytes);
    json_object_set_new(letter, exact(name).text, json_string(buf_string(&encoded)));
    buf_free(&encoded);
}

struct slice letter_bytes(const json_t *letter, const char *name, struct buf *scratch)
{
    struct slice encoded = spec_slice(letter, exact(name).text);
    scratch->size = 0;
    return encoded.data && text_base64_decode(scratch, encoded) ? buf_slice(scratch)
                                                                : spec_slice(letter, name);
}

/* Takes about half out of the largest part, and returns false if there is nothing left to take. */
static bool shorten(json_t *letter)
{
    if (json_object_del(letter, "input") == 0) {
        json_object_del(letter, exact("input").text);
        return true;
    }
    const char *largest = "record";
    static const char *const others[] = {"key", "stderr", "reason"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (spec_slice(letter, others[i]).size > spec_slice(letter, largest).size)
            largest = others[i];
    struct buf scratch = {0};
    struct slice bytes = letter_bytes(letter, largest, &scratch);
    if (strcmp(largest, "record") == 0 && !spec_bool(letter, "cut"))
        json_object_set_new(letter, "size", json_integer((json_int_t)bytes.size));
    if (strcmp(largest, "record") == 0 || strcmp(largest, "key") == 0)
        json_object_set_new(letter, "cut", json_true());
    char *copy = slice_string((struct slice){bytes.data, bytes.size / 2});
    letter_set_bytes(letter, largest, (struct slice){copy, bytes.size / 2});
    free(copy);
    buf_free(&scratch);
    return bytes.size > 0;
}

void letter_write(json_t *letter, size_t limit, struct buf *out)
{
    size_t size = json_dumpb(letter, NULL, 0, JSON_COMPACT);
    while (size > limit && shorten(letter))
        size = json_dumpb(letter, NULL, 0, JSON_COMPACT);
    out->size += json_dumpb(letter, buf_reserve(out, size), size, JSON_COMPACT);
}

json_t *letter_read(struct slice text)
{
    json_t *letter = text.data ? json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL) : NULL;
    if (json_is_object(letter))
        return letter;
    json_decref(letter);
    return NULL;
}

bool letter_number(const json_t *letter, int *shard, int64_t *serial)
{
    const char *number = spec_string(letter, "number");
    char *rest = NULL;
    *shard = number ? (int)strtol(number, &rest, 10) : 0;
    *serial = rest && *rest == '-' ? strtoll(rest + 1, NULL, 10) : -1;
    return *serial >= 0;
}

void letter_set_number(json_t *letter, int shard, int64_t serial)
{
    json_object_set_new(letter, "number", json_sprintf("%d-%lld", shard, (long long)serial));
}

int64_t letter_rank(const json_t *letter)
{
    int shard = 0;
    int64_t serial = 0;
    letter_number(letter, &shard, &serial);
    return json_object_get(letter, "first") ? MIN(spec_int(letter, "first"), serial) : serial;
}

struct slice letter_state_key(struct buf *key, char prefix, struct slice rest)
{
    key->size = 0;
    buf_add_byte(key, prefix);
    buf_add(key, rest);
    return buf_slice(key);
}

struct slice letter_queue_key(struct buf *key, int64_t serial)
{
    uint64_t ordered = htobe64((uint64_t)serial);
    return letter_state_key(key, LETTER_QUEUED,
                            (struct slice){(const char *)&ordered, sizeof ordered});
}
