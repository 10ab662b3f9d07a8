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

static bool begins_query(struct slice token)
{
    static const char *const words[] = {"select", "with", "table", "values", "("};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (token.size == strlen(words[i]) && strncasecmp(token.data, words[i], token.size) == 0)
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
        else if (o.statement.size == 0 && !begins_query(token))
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
