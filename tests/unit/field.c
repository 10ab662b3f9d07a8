#include "base/field.h"
#include "unit.h"

static const struct {
    const char *record, *paths, *key; /* no key if it is refused */
} keys[] = {
    {"{\"id\": 82}", "[\"id\"]", "82"},
    {" {\"i\\u0064\": \"8\\u0032\"} ", "[\"id\"]", "82"},
    {"{\"id\": 18446744073709551615}", "[\"id\"]", "18446744073709551615"},
    {"{\"id\": 1, \"id\": 2}", "[\"id\"]", "2"},
    {"{\"id\": \"\"}", "[\"id\"]", ""},
    {"{\"x\": {\"id\": 1}, \"idle\": 3, \"m\": {\"id\": 2}}", "[\"m.id\"]", "2"},
    {"{\"m.id\": 3}", "[\"m.id\"]", "3"},
    {"{\"a\": [5, {\"b\": true}]}", "[\"a.1.b\"]", "true"},
    {"{\"a\": \"x\\\",\", \"b\": 1}", "[\"a\", \"b\"]", "[\"x\\\",\",\"1\"]"},
    {"{\"id\": null}", "[\"id\"]", NULL},
    {"{\"x\": {\"id\": 1}}", "[\"id\"]", NULL},
    {"{\"id\": 1", "[\"id\"]", NULL},
    {"\"id\"", "[\"id\"]", NULL},
};

START_TEST(keys_are_read_by_path)
{
    json_t *paths = json_loads(keys[_i].paths, 0, NULL);
    struct buf key = {0};
    struct error err;
    ck_assert(field_key(&key, slice_of(keys[_i].record), paths, &err) == (keys[_i].key != NULL));
    if (keys[_i].key)
        assert_slice(buf_slice(&key), keys[_i].key);
    buf_free(&key);
    json_decref(paths);
}
END_TEST

static const struct {
    const char *a, *b;
    bool same;
} pairs[] = {
    {"{\"a\":1,\"b\":{\"c\":2,\"d\":3}}", " { \"b\": {\"d\":3, \"c\":2}, \"a\": 1 }", true},
    {"\"\\u00e9\"", "\"\xC3\xA9\"", true},
    {"{\"m\":{\"t\":1,\"v\":1}}", "{\"m\":{\"v\":1}}", true},
    {"{\"t\":1}", "{\"t\":2}", false},
    {"{\"a\":1,\"b\":2}", "{\"a\":2,\"b\":1}", false},
    {"[1,2]", "[2,1]", false},
    {"[[1],2]", "[[1,2]]", false},
    {"{\"a\":1}", "{\"a\":\"1\"}", false},
    {"{\"a\":{}}", "{\"a\":[]}", false},
    {"{\"a\":null}", "{}", false},
    {"9007199254740992", "9007199254740993", false},
    {"text", "\"text\"", false},
};

START_TEST(digests_differ_only_where_records_do)
{
    json_t *ignore = json_pack("[s]", "m.t");
    struct digest a = field_digest(slice_of(pairs[_i].a), ignore);
    struct digest b = field_digest(slice_of(pairs[_i].b), ignore);
    ck_assert((memcmp(&a, &b, sizeof a) == 0) == pairs[_i].same);
    json_decref(ignore);
}
END_TEST

/* Key filters store digests, so a change here would pass every record again. */
START_TEST(a_digest_never_changes)
{
    struct digest digest = field_digest(slice_of("{\"a\":[1,\"x\"],\"b\":null}"), NULL);
    struct buf hex = {0};
    for (size_t i = 0; i < sizeof digest.bytes; i++)
        buf_format(&hex, "%02x", digest.bytes[i]);
    assert_slice(buf_slice(&hex), "7d7c9098ca311c0ca8401b3fafeee0f3");
    buf_free(&hex);
}
END_TEST

TCase *field_tests(void)
{
    TCase *tests = tcase_create("field");
    tcase_add_loop_test(tests, keys_are_read_by_path, 0, COUNT_OF(keys));
    tcase_add_loop_test(tests, digests_differ_only_where_records_do, 0, COUNT_OF(pairs));
    tcase_add_test(tests, a_digest_never_changes);
    return tests;
}
