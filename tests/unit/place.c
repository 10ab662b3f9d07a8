/* Places within a scalar. In each file the wanted character is the only '@'. */
#include "config/document.h"
#include "unit.h"

static const struct {
    const char *file;
    struct place place;
} cases[] = {
    {"q: a + @", {1, 8}},
    {"x: 1\nq: a\n  b\n\n   c @ d", {5, 6}},
    {"q: 'it''s '' @'", {1, 14}},
    {"q: \"\\\"a\\\\\\n\\t\\x41\\x20\\u00e9\\U0000000A @\"", {1, 39}},
    {"q: \"a \\\n  \\ b\n  @\"", {3, 3}},
    {"q: \"a \\x40\"", {1, 7}},
    {"q: > # note\n  a 'b' \\n\n\n    # c\n  d @\n", {5, 5}},
    {"q: |2-\r\n    a\r\n  b @\r\n", {3, 5}},
    {"\xEF\xBB\xBFq: é€𝄞 @", {1, 8}},
    {"é: &a !!str # note\n  'b @'\nq: *a", {2, 6}},
    {"{é: 1, q: \"@\"}", {1, 12}},
};

static struct place place_in(const char *file, const char *wanted)
{
    struct buf text = {0};
    struct problems problems = {0};
    struct document d;
    buf_add(&text, slice_of(file));
    document_parse(&d, &text, &problems);
    buf_free(&text);
    ck_assert_uint_eq(problems.count, 0);
    const struct node *n = node_get(d.root, "q");
    struct place at = node_place_at(n, strcspn(n->text.data, wanted));
    document_free(&d);
    return at;
}

START_TEST(a_character_is_found_in_each_style)
{
    struct place at = place_in(cases[_i].file, "@");
    ck_assert_int_eq(at.line, cases[_i].place.line);
    ck_assert_int_eq(at.column, cases[_i].place.column);
}
END_TEST

START_TEST(the_end_is_just_after_the_last_character)
{
    struct place at = place_in("q: |\n  a\n  bc\n\nr: 1\n", "");
    ck_assert_int_eq(at.line, 3);
    ck_assert_int_eq(at.column, 5);
}
END_TEST

TCase *place_tests(void)
{
    TCase *tests = tcase_create("places");
    tcase_add_loop_test(tests, a_character_is_found_in_each_style, 0, COUNT_OF(cases));
    tcase_add_test(tests, the_end_is_just_after_the_last_character);
    return tests;
}
