#include "operators/postgres/source_sql.h"

#include <ctype.h>
#include <strings.h>

static bool begins_name(char c)
{
    return isalpha((unsigned char)c) || c == '_' || (c & 0x80);
}

/* Each `past_` function gives the end of what begins at `at`, or NULL if it has none. */

static const char *past_name(const char *at, bool with_dollars)
{
    while (begins_name(*at) || isdigit((unsigned char)*at) || (with_dollars && *at == '$'))
        at++;
    return at;
}

static const char *past_quotes(const char *at, bool with_escapes)
{
    for (char quote = *at++; *at; at++) {
        if (*at == quote && at[1] != quote)
            return at + 1;
        at += *at == quote || (with_escapes && *at == '\\' && at[1]);
    }
    return NULL;
}

static const char *past_comment(const char *at)
{
    for (size_t depth = 0; *at;) {
        bool opens = strncmp(at, "/*", 2) == 0;
        bool closes = strncmp(at, "*/", 2) == 0;
        at += opens || closes ? 2 : 1;
        depth = depth + opens - closes;
        if (depth == 0)
            return at;
    }
    return NULL;
}

/* A parameter, or text between $$ or $tag$. */
static const char *past_dollar(const char *at)
{
    const char *end = past_name(at + 1, false);
    if (isdigit((unsigned char)at[1]) || *end != '$')
        return end;
    size_t length = (size_t)(++end - at);
    while ((end = strchr(end, '$')) && strncmp(end, at, length) != 0)
        end++;
    return end ? end + length : NULL;
}

static const char *past_token(const char *at)
{
    if (strncmp(at, "--", 2) == 0)
        return at + strcspn(at, "\r\n");
    if (strncmp(at, "/*", 2) == 0)
        return past_comment(at);
    if (*at == '\'' || *at == '"')
        return past_quotes(at, false);
    if (strncasecmp(at, "e'", 2) == 0)
        return past_quotes(at + 1, true);
    if (*at == '$')
        return past_dollar(at);
    return begins_name(*at) ? past_name(at, true) : at + 1;
}

static bool is_blank(const char *at)
{
    return isspace((unsigned char)*at) || strncmp(at, "--", 2) == 0 || strncmp(at, "/*", 2) == 0;
}

bool sql_token_is(struct slice token, const char *words)
{
    for (; *words; words += strcspn(words, " ") + 1)
        if (token.size == strcspn(words, " ") && strncasecmp(token.data, words, token.size) == 0)
            return true;
    return false;
}

#define NO_SELECT "must be a SELECT, such as SELECT * FROM orders"

struct sql_outline sql_outline(const char *query)
{
    struct sql_outline o = {.statement = {query, 0}};
    bool ended = false;
    for (const char *at = query, *end = NULL; *at && !o.problem; at = end) {
        if (!(end = past_token(at))) {
            o.problem = *at == '$' ? "has a dollar quote with no end; the cursor is plain $1"
                                   : "has a quote or a comment with no end; close it";
            break;
        }
        ended |= *at == ';';
        if (*at == ';' || is_blank(at))
            continue;
        struct slice token = slice_between(at, end);
        if (ended)
            o.problem = "must be one statement; remove what follows the semicolon";
        else if (o.statement.size == 0 && !sql_token_is(token, "select with table values ( "))
            o.problem = NO_SELECT;
        else if (slice_equal(token, SLICE_LITERAL("$1")))
            o.has_parameter = true;
        else if (*at == '$' && isdigit((unsigned char)at[1]))
            o.problem = "can have no parameter but $1, the cursor; use ${NAME} for a variable";
        o.statement = slice_between(query, end);
    }
    if (!o.problem && o.statement.size == 0)
        o.problem = NO_SELECT;
    return o;
}

/* The first run */

struct slice sql_token_after(struct slice token)
{
    const char *at = token.data + token.size;
    while (is_blank(at))
        at = past_token(at);
    return slice_between(at, *at ? past_token(at) : at);
}

static bool ends_condition(struct slice token)
{
    return token.size == 0 ||
           sql_token_is(token, "; and or then where join inner left right full cross group having "
                               "window union intersect except order limit offset fetch ");
}

/* Whether IS NULL or IS NOT NULL follows, with nothing between but what a cast is made of. */
static bool is_tested(struct slice parameter)
{
    struct slice t = sql_token_after(parameter);
    while (!ends_condition(t) && !sql_token_is(t, "is isnull ") &&
           (isalnum((unsigned char)t.data[0]) || strchr(":()", t.data[0])))
        t = sql_token_after(t);
    if (!sql_token_is(t, "is "))
        return sql_token_is(t, "isnull ");
    t = sql_token_after(t);
    return sql_token_is(sql_token_is(t, "not ") ? sql_token_after(t) : t, "null ");
}

/* The last token of `> $1` or `>= $1::type`, if that begins here and is all of a comparison's right
 * side; or else none. */
static struct slice find_plain_end(struct slice sign)
{
    if (sign.data[0] != '>' || strchr("+-*/<>=~!@#%^&|`?", sign.data[-1]))
        return SLICE_NONE;
    sign.size += sign.data[1] == '=';
    struct slice last = sql_token_after(sign);
    if (!sql_token_is(last, "$1 "))
        return SLICE_NONE;
    while (strncmp(sql_token_after(last).data, "::", 2) == 0)
        last = sql_token_after((struct slice){sql_token_after(last).data, 2});
    struct slice next = sql_token_after(last);
    return ends_condition(next) || sql_token_is(next, ") , ") ? last : SLICE_NONE;
}

bool sql_first_run(struct buf *sql, const char *query)
{
    struct slice first = sql_token_after((struct slice){query, 0});
    for (struct slice t = first; t.size > 0; t = sql_token_after(t)) {
        if (sql_token_is(t, "$1 ") && is_tested(t)) {
            buf_add(sql, slice_of(query));
            return true;
        }
    }
    bool is_safe = true;
    size_t depth = 0; /* of parentheses, within a call that passes over nulls */
    for (struct slice t = first; t.size > 0; t = sql_token_after(t)) {
        struct slice last = depth == 0 ? find_plain_end(t) : SLICE_NONE;
        if (last.data) {
            buf_add(sql, slice_between(query, t.data));
            buf_add(sql, SLICE_LITERAL(" IS NOT NULL "));
            query = last.data + last.size;
            t = last;
        } else if (depth > 0) {
            depth = depth + (t.data[0] == '(') - (t.data[0] == ')');
        } else if (sql_token_is(t, "coalesce greatest ") && sql_token_after(t).data[0] == '(') {
            t = sql_token_after(t);
            depth = 1;
        } else {
            is_safe &= !sql_token_is(t, "$1 ");
        }
    }
    buf_add(sql, slice_of(query));
    return is_safe;
}
