/* The functions and operators that take a regular expression. */
#include "base/text.h"
#include "sql/functions/regex.h"
#include "sql/functions/results.h"

/* The matches in a text, from the left. */
struct search {
    struct regex *regex;
    struct slice text;
    size_t next; /* beyond the text when there can be no more */
};

/* PCRE2 must be given valid UTF-8, and a JSON string may hold half a surrogate pair. */
static struct slice made_valid(struct slice text, struct arena *a)
{
    if (text_is_utf8(text))
        return text;
    struct buf out = {0};
    while (text.size > 0) {
        struct slice one = characters_next(&text);
        buf_add(&out, text_is_utf8(one) ? one : SLICE_LITERAL("\uFFFD"));
    }
    return value_bytes(value_from_buf(TYPE_TEXT, &out, a));
}

/* The text and the pattern are the first two arguments. */
static bool search_open(struct search *s, struct calling *c, const struct value *args,
                        struct slice flags)
{
    *s = (struct search){regex_get(c, value_bytes(args[1]), flags),
                         made_valid(value_bytes(args[0]), c->arena), 0};
    return s->regex != NULL;
}

/* Gives what regex_find() gives. */
static int search_next(struct search *s, struct error *err)
{
    int found = s->next > s->text.size ? 0 : regex_find(s->regex, s->text, s->next, err);
    if (found > 0) {
        struct slice match = regex_group(s->regex, 0);
        s->next = (size_t)(match.data - s->text.data) + match.size;
        if (match.size == 0)
            s->next += MAX(characters_first(slice_from(s->text, s->next), 1).size, 1);
    }
    return found;
}

static struct slice flags_at(const struct value *args, size_t count, size_t place)
{
    return count > place ? value_bytes(args[place]) : SLICE_LITERAL("");
}

static bool is_global(struct slice flags)
{
    return slice_find(flags, SLICE_LITERAL("g")) != NULL;
}

static bool check_not_global(struct calling *c, struct slice flags)
{
    return !is_global(flags) || error_set(c->err, "only regexp_replace() takes the flag g");
}

static int search_once(struct search *s, struct calling *c, const struct value *args,
                       struct slice flags)
{
    return check_not_global(c, flags) && search_open(s, c, args, flags) ? search_next(s, c->err)
                                                                        : -1;
}

static bool test(struct calling *c, const struct value *args, struct slice flags,
                 struct value *result)
{
    struct search s;
    int found = search_once(&s, c, args, flags);
    return found >= 0 && give(result, value_of(TYPE_BOOLEAN, found));
}

static FUNCTION_BODY(matches)
{
    return test(c, args, flags_at(args, count, 2), result);
}

static FUNCTION_BODY(matches_any_case)
{
    return test(c, args, SLICE_LITERAL("i"), result);
}

static FUNCTION_BODY(differs)
{
    return matches(c, args, count, result) && negate(result);
}

static FUNCTION_BODY(differs_any_case)
{
    return matches_any_case(c, args, count, result) && negate(result);
}

static struct value group_value(const struct search *s, size_t group)
{
    struct slice text = regex_group(s->regex, group);
    return text.data ? value_over(TYPE_TEXT, text) : VALUE_NULL;
}

FUNCTION_BODY(pattern_substring)
{
    if (count == 3 && !similar_to_escape(c, args + 1, 2, &args[1]))
        return false;
    struct search s;
    int found = search_once(&s, c, args, SLICE_LITERAL(""));
    return found >= 0 &&
           give(result, found ? group_value(&s, regex_group_count(s.regex) > 0) : VALUE_NULL);
}

static FUNCTION_BODY(regexp_match)
{
    struct search s;
    int found = search_once(&s, c, args, flags_at(args, count, 2));
    if (found <= 0)
        return found == 0 && give(result, VALUE_NULL);
    struct buf out = {0};
    size_t groups = regex_group_count(s.regex);
    for (size_t i = groups > 0; i <= groups && has_room(&out); i++) {
        buf_add_byte(&out, i <= 1 ? '[' : ',');
        value_add_json(&out, group_value(&s, i));
    }
    buf_add_byte(&out, ']');
    return give_built(c, TYPE_JSON, &out, result);
}

/* The text, the pattern, the first character to look at, which match, the flags, which group. */
static FUNCTION_BODY(regexp_substr)
{
    int64_t start = count > 2 ? args[2].integer : 1;
    int64_t wanted = count > 3 ? args[3].integer : 1;
    int64_t group = count > 5 ? args[5].integer : 0;
    struct slice flags = flags_at(args, count, 4);
    if (start < 1 || wanted < 1 || group < 0)
        return error_set(c->err, "regexp_substr() counts characters, matches and groups from 1");
    struct search s;
    if (!check_not_global(c, flags) || !search_open(&s, c, args, flags))
        return false;
    int found = start - 1 <= characters_count(s.text);
    s.next = characters_first(s.text, start - 1).size;
    for (; found > 0 && wanted > 0; wanted--)
        found = search_next(&s, c->err);
    if (group == 1 && regex_group_count(s.regex) == 0)
        group = 0;
    return found >= 0 && give(result, found ? group_value(&s, (size_t)group) : VALUE_NULL);
}

static void add_replacement(struct buf *out, struct slice with, const struct regex *r)
{
    for (size_t i = 0; i < with.size && has_room(out); i++) {
        char next = (char)(with.data[i] == '\\' && i + 1 < with.size ? with.data[i + 1] : '\0');
        bool is_group = next == '&' || (next >= '1' && next <= '9');
        if (is_group)
            buf_add(out, regex_group(r, next == '&' ? 0 : (size_t)(next - '0')));
        else
            buf_add_byte(out, with.data[i]);
        i += is_group || next == '\\';
    }
}

static FUNCTION_BODY(regexp_replace)
{
    struct slice flags = flags_at(args, count, 3);
    struct search s;
    if (!search_open(&s, c, args, flags))
        return false;
    struct buf out = {0};
    const char *copied = s.text.data;
    do {
        int found = search_next(&s, c->err);
        if (found < 0)
            return give_up(&out);
        if (found == 0)
            break;
        struct slice match = regex_group(s.regex, 0);
        buf_add(&out, slice_between(copied, match.data));
        add_replacement(&out, value_bytes(args[2]), s.regex);
        copied = match.data + match.size;
    } while (is_global(flags) && has_room(&out));
    buf_add(&out, slice_between(copied, s.text.data + s.text.size));
    return give_built(c, TYPE_TEXT, &out, result);
}

const struct function matching_functions[] = {
    {"~", "tt", TYPE_BOOLEAN, .body = matches},
    {"~*", "tt", TYPE_BOOLEAN, .body = matches_any_case},
    {"!~", "tt", TYPE_BOOLEAN, .body = differs},
    {"!~*", "tt", TYPE_BOOLEAN, .body = differs_any_case},
    {"regexp_like", "tt|t", TYPE_BOOLEAN, .body = matches},
    {"regexp_match", "tt|t", TYPE_JSON, .body = regexp_match},
    {"regexp_substr", "tt|iiti", TYPE_TEXT, .body = regexp_substr},
    {"regexp_replace", "ttt|t", TYPE_TEXT, .body = regexp_replace},
    {0},
};
