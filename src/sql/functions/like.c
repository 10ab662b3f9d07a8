/* LIKE, and the turning of SIMILAR TO's patterns into regular expressions. */
#include "sql/functions/results.h"

/* Only the last % is ever tried again, so the time is at most the product of the two lengths. */
static bool matches(struct slice text, struct slice pattern)
{
    struct slice again = SLICE_NONE; /* the pattern after that % */
    struct slice from = text;        /* and where it was last tried */
    for (;;) {
        if (pattern.size > 0 && *pattern.data == '%') {
            again = pattern = slice_from(pattern, 1);
            from = text;
            if (pattern.size == 0)
                return true;
            continue;
        }
        if (text.size == 0)
            return pattern.size == 0;
        struct slice found = characters_next(&text);
        struct slice wanted = characters_next(&pattern);
        if (wanted.size == 1 && *wanted.data == '_')
            continue;
        if (wanted.size == 1 && *wanted.data == '\\')
            wanted = characters_next(&pattern);
        if (wanted.size > 0 && *wanted.data == *found.data && slice_equal(wanted, found))
            continue;
        if (!again.data)
            return false;
        characters_next(&from);
        text = from;
        pattern = again;
    }
}

static FUNCTION_BODY(like)
{
    struct slice pattern = value_bytes(args[1]);
    size_t escapes = 0;
    while (escapes < pattern.size && pattern.data[pattern.size - 1 - escapes] == '\\')
        escapes++;
    if (escapes % 2 == 1)
        return error_set(c->err, "LIKE pattern must not end with escape character");
    return give(result, value_of(TYPE_BOOLEAN, matches(value_bytes(args[0]), pattern)));
}

static FUNCTION_BODY(ilike)
{
    return text_recase(c, &args[0], CASE_LOWER) && text_recase(c, &args[1], CASE_LOWER) &&
           like(c, args, count, result);
}

static FUNCTION_BODY(not_like)
{
    return like(c, args, count, result) && negate(result);
}

static FUNCTION_BODY(not_ilike)
{
    return ilike(c, args, count, result) && negate(result);
}

static bool check_escape(struct calling *c, struct slice escape)
{
    return characters_count(escape) <= 1 ||
           error_set(c->err, "invalid escape string; it must be empty or one character");
}

/* Rewrites a pattern so that its escape is the backslash. */
static FUNCTION_BODY(like_escape)
{
    struct slice escape = value_bytes(args[1]);
    if (!check_escape(c, escape))
        return false;
    struct buf out = {0};
    for (struct slice rest = value_bytes(args[0]); rest.size > 0;) {
        struct slice one = characters_next(&rest);
        bool escapes = slice_equal(one, escape);
        if (escapes || *one.data == '\\')
            buf_add_byte(&out, '\\');
        buf_add(&out, escapes ? characters_next(&rest) : one);
    }
    return give_built(c, TYPE_TEXT, &out, result);
}

/* What a character of SIMILAR TO outside brackets becomes. The part before the first of
 * substring()'s two marks takes as little as it can. */
static struct slice similar_meaning(struct slice one, int marks)
{
    switch (*one.data) {
    case '%':
        return slice_of(marks == 0 ? ".*?" : ".*");
    case '_':
        return SLICE_LITERAL(".");
    case '(':
        return SLICE_LITERAL("(?:");
    case '.':
        return SLICE_LITERAL("\\.");
    case '^':
        return SLICE_LITERAL("\\^");
    case '$':
        return SLICE_LITERAL("\\$");
    default:
        return one;
    }
}

FUNCTION_BODY(similar_to_escape)
{
    struct slice escape = count == 2 ? value_bytes(args[1]) : SLICE_LITERAL("\\");
    if (!check_escape(c, escape))
        return false;
    struct buf out = {0};
    buf_add(&out, SLICE_LITERAL("^(?:"));
    int marks = 0;
    bool in_brackets = false;
    for (struct slice rest = value_bytes(args[0]); rest.size > 0;) {
        struct slice one = characters_next(&rest);
        if (slice_equal(one, escape)) {
            one = characters_next(&rest);
            if (!in_brackets && slice_equal(one, SLICE_LITERAL("\"")))
                one = slice_of(marks++ == 0 ? ")(" : ")(?:");
            else if (one.size > 0)
                buf_add_byte(&out, '\\');
        } else if (*one.data == '\\') {
            buf_add_byte(&out, '\\');
        } else if (in_brackets || *one.data == '[') {
            in_brackets = *one.data != ']';
        } else {
            one = similar_meaning(one, marks);
        }
        buf_add(&out, one);
    }
    buf_add(&out, SLICE_LITERAL(")$"));
    if (marks <= 2)
        return give_built(c, TYPE_TEXT, &out, result);
    buf_free(&out);
    return error_set(c->err, "SQL regular expression may not contain more than two "
                             "escape-double-quote separators");
}

const struct function like_functions[] = {
    {"~~", "tt", TYPE_BOOLEAN, .body = like},
    {"!~~", "tt", TYPE_BOOLEAN, .body = not_like},
    {"~~*", "tt", TYPE_BOOLEAN, .body = ilike},
    {"!~~*", "tt", TYPE_BOOLEAN, .body = not_ilike},
    {"like_escape", "tt", TYPE_TEXT, .body = like_escape},
    {"similar_to_escape", "t|t", TYPE_TEXT, .body = similar_to_escape},
    {0},
};
