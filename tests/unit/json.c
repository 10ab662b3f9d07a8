#include "base/jscan.h"
#include "base/jwalk.h"
#include "unit.h"

#include <jansson.h>

enum {
    SAMPLES = 100000
};

static json_t *parse(struct slice text, json_error_t *error)
{
    return json_loadb(text.data, text.size,
                      JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, error);
}

/* jansson refuses some things that JSON allows. */
static bool is_janssons_own_limit(const json_error_t *error)
{
    return json_error_code(error) == json_error_numeric_overflow ||
           json_error_code(error) == json_error_null_byte_in_key ||
           strstr(error->text, "invalid Unicode");
}

START_TEST(the_scanner_agrees_with_jansson)
{
    uint64_t seed = 1;
    struct buf text = {0};
    int valid = 0;
    for (int i = 0; i < SAMPLES; i++) {
        text.size = 0;
        random_json(&text, &seed, 4);
        if (i % 4)
            damage(&text, &seed);
        json_error_t error;
        json_t *value = parse(buf_slice(&text), &error);
        if ((value || !is_janssons_own_limit(&error)) && jscan_valid(buf_slice(&text)) != !!value)
            ck_abort_msg("they differ on %s", buf_string(&text));
        valid += value != NULL;
        json_decref(value);
    }
    ck_assert(valid > SAMPLES / 4 && valid < SAMPLES * 3 / 4);
    buf_free(&text);
}
END_TEST

static json_t *rebuild(struct slice value, struct buf *scratch)
{
    if (value.data[0] == '"') {
        struct slice text = jwalk_text(value, scratch);
        return json_stringn(text.data, text.size);
    }
    if (value.data[0] != '{' && value.data[0] != '[')
        return parse(value, NULL);
    json_t *container = value.data[0] == '{' ? json_object() : json_array();
    for (struct jwalk w = jwalk_into(value); jwalk_next(&w);) {
        json_t *name = w.object ? rebuild(w.name, scratch) : NULL;
        if (name)
            json_object_set_new(container, json_string_value(name), rebuild(w.value, scratch));
        else
            json_array_append_new(container, rebuild(w.value, scratch));
        json_decref(name);
    }
    return container;
}

START_TEST(walking_and_compacting_keep_the_value)
{
    uint64_t seed = 2;
    struct buf text = {0};
    struct buf other = {0};
    for (int i = 0; i < SAMPLES / 10; i++) {
        text.size = 0;
        random_json(&text, &seed, 4);
        json_t *expected = parse(buf_slice(&text), NULL);
        json_t *walked = rebuild(buf_slice(&text), &other);
        other.size = 0;
        jwalk_compact(&other, buf_slice(&text));
        json_t *compacted = parse(buf_slice(&other), NULL);
        if (!json_equal(expected, walked) || !json_equal(expected, compacted) ||
            strchr(buf_string(&other), '\n'))
            ck_abort_msg("lost something of %s", buf_string(&text));
        json_decref(expected);
        json_decref(walked);
        json_decref(compacted);
    }
    buf_free(&text);
    buf_free(&other);
}
END_TEST

START_TEST(quoting_keeps_every_ascii_byte)
{
    char bytes[128];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)i;
    struct buf quoted = {0};
    jwalk_quote(&quoted, (struct slice){bytes, sizeof bytes});
    json_t *back = parse(buf_slice(&quoted), NULL);
    ck_assert_uint_eq(json_string_length(back), sizeof bytes);
    ck_assert_mem_eq(json_string_value(back), bytes, sizeof bytes);
    json_decref(back);
    buf_free(&quoted);
}
END_TEST

START_TEST(depth_is_limited)
{
    for (int depth = JSCAN_MAX_DEPTH; depth <= JSCAN_MAX_DEPTH + 1; depth++) {
        struct buf text = {0};
        for (int i = 0; i < 2 * depth; i++)
            buf_add_byte(&text, i < depth ? '[' : ']');
        ck_assert(jscan_valid(buf_slice(&text)) == (depth == JSCAN_MAX_DEPTH));
        buf_free(&text);
    }
}
END_TEST

TCase *json_tests(void)
{
    TCase *tests = tcase_create("json");
    tcase_add_test(tests, the_scanner_agrees_with_jansson);
    tcase_add_test(tests, walking_and_compacting_keep_the_value);
    tcase_add_test(tests, quoting_keeps_every_ascii_byte);
    tcase_add_test(tests, depth_is_limited);
    return tests;
}
