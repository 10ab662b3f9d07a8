/* Pig's preprocessor: parameters, %declare and %default. */
#include "flow/pig_in/syntax.h"

#include <ctype.h>
#include <strings.h>

enum {
    MOST_PARAMETERS = 1000,
    LONGEST_PARAMETER = 64 << 10,
};

struct preprocessor {
    struct flow *f;
    const struct part *part;
    struct traits *parameters;
    const char *at, *end;
    struct buf out;
    struct pig_text text;
};

static size_t place(const struct preprocessor *p, const char *at)
{
    return p->part->base + (size_t)(at - p->part->text.data);
}

static void begin_piece(struct preprocessor *p, const char *from, bool is_value)
{
    *APPEND(p->f->binder, p->text.pieces, p->text.piece_count) =
        (struct pig_piece){p->out.size, place(p, from), is_value};
}

static bool is_in_name(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool sees_word(const struct preprocessor *p, const char *word)
{
    size_t size = strlen(word);
    return strncasecmp(p->at, word, size) == 0 && !is_in_name(p->at[size]);
}

static const char *take_name(struct preprocessor *p)
{
    const char *start = p->at;
    while (is_in_name(*p->at))
        p->at++;
    return arena_copy(binder_arena(p->f->binder), slice_between(start, p->at));
}

static bool sees_parameter(const struct preprocessor *p)
{
    if (*p->at != '$')
        return false;
    const char *name = p->at + 1 + (p->at[1] == '{');
    return isalpha((unsigned char)*name) || *name == '_';
}

static void put_parameter(struct preprocessor *p, struct buf *out)
{
    size_t at = place(p, p->at);
    bool has_braces = p->at[1] == '{';
    p->at += 1 + has_braces;
    const char *name = take_name(p), *value = trait(p->parameters, name);
    if (has_braces && *p->at != '}')
        refuse(p->f->binder, at, "the parameter's name lacks its closing brace");
    else if (!value)
        refuse(p->f->binder, at,
               "the parameter %s has no value; give it one with --param %s=VALUE or %%default",
               name, name);
    else if (out->size > (out == &p->out ? LONGEST_PART : LONGEST_PARAMETER))
        refuse(p->f->binder, at, "the values of the parameters make this too long");
    else
        buf_add(out, slice_of(value));
    p->at += has_braces && *p->at == '}';
}

/* One character, or one parameter. */
static void put_next(struct preprocessor *p, struct buf *out)
{
    const char *start = p->at;
    bool is_escaped = start[0] == '\\' && start[1] == '$';
    if (!is_escaped && !sees_parameter(p)) {
        size_t size = start[0] == '\\' && start[1] && start[2] != '$' ? 2 : 1;
        buf_add(out, (struct slice){start, size});
        p->at += size;
        return;
    }
    if (out == &p->out)
        begin_piece(p, start, true);
    if (is_escaped) {
        buf_add_byte(out, '$');
        p->at += 2;
    } else {
        put_parameter(p, out);
    }
    if (out == &p->out)
        begin_piece(p, p->at, false);
}

static bool goes_on(const struct preprocessor *p)
{
    return p->at < p->end && !flow_failed(p->f);
}

static void put_until(struct preprocessor *p, const char *stops, struct buf *out)
{
    while (goes_on(p) && !strchr(stops, *p->at))
        put_next(p, out);
}

static void declare(struct preprocessor *p, bool is_default)
{
    size_t at = place(p, p->at);
    p->at += strlen("%default");
    p->at += strspn(p->at, " \t");
    const char *name = take_name(p);
    p->at += strspn(p->at, " \t");
    char quote[2] = {(char)(*p->at == '\'' || *p->at == '"' || *p->at == '`' ? *p->at++ : 0)};
    struct buf value = {0};
    put_until(p, *quote ? quote : " \t\r\n;", &value);
    bool is_used = !is_default || !trait(p->parameters, name);
    if (!*name || (*quote ? *p->at != *quote : value.size == 0))
        refuse(p->f->binder, at, "write a name and a value here, as in %%default YEAR '2024'");
    else if (*quote == '`' && !trait(&p->f->parameters, name))
        decline(p->f->binder, at,
                "the value of %s comes from a shell command, which is not run; give it with "
                "--param %s=VALUE",
                name, name);
    else if (p->parameters->count >= MOST_PARAMETERS)
        refuse(p->f->binder, at, "there are more than %d parameters", MOST_PARAMETERS);
    else if (is_used && *quote != '`')
        trait_set(p->f, p->parameters, name, buf_string(&value));
    buf_free(&value);
    p->at += *quote && *p->at;
    p->at += strspn(p->at, " \t;");
}

/* Gives whether one was there. */
static bool skip_comment(struct preprocessor *p)
{
    bool is_first_line = p->at == p->part->text.data && strncmp(p->at, "#!", 2) == 0;
    if (is_first_line || strncmp(p->at, "--", 2) == 0) {
        p->at += strcspn(p->at, "\r\n");
        return true;
    }
    if (strncmp(p->at, "/*", 2) != 0)
        return false;
    const char *end = strstr(p->at + 2, "*/");
    if (!end)
        refuse(p->f->binder, place(p, p->at), "this comment has no end; close it with */");
    p->at = end ? end + 2 : p->end;
    return true;
}

static void skip_quoted(struct preprocessor *p)
{
    char quote = *p->at++;
    while (p->at < p->end && *p->at != quote)
        p->at += *p->at == '\\' && p->at[1] ? 2 : 1;
    p->at += p->at < p->end;
}

/* From the opening brace to just before the closing one. */
static void skip_body(struct preprocessor *p)
{
    for (size_t depth = 0; goes_on(p);) {
        if (*p->at == '\'' || *p->at == '`') {
            skip_quoted(p);
        } else if (!skip_comment(p)) {
            depth += *p->at == '{';
            if (*p->at == '}' && --depth == 0)
                return;
            p->at++;
        }
    }
}

/* Whether RETURNS follows the parameters of a macro here. */
static bool sees_returns(const struct preprocessor *p)
{
    if (!sees_word(p, "returns"))
        return false;
    size_t i = p->out.size;
    while (i > 0 && isspace((unsigned char)p->out.data[i - 1]))
        i--;
    return i > 0 && p->out.data[i - 1] == ')';
}

/* Takes what the tokens are not to see, if that is next. The star of a path begins no comment. */
static bool skip_unseen(struct preprocessor *p)
{
    bool is_default = sees_word(p, "%default");
    if (is_default || sees_word(p, "%declare")) {
        declare(p, is_default);
        return true;
    }
    bool is_glob = *p->at == '/' && p->out.size > 0 && is_in_name(p->out.data[p->out.size - 1]) &&
                   p->at[1] == '*' && !isspace((unsigned char)p->at[2]);
    return !is_glob && skip_comment(p);
}

struct pig_text pig_preprocess(struct flow *f, const struct part *part, struct slice stretch,
                               struct traits *parameters)
{
    struct preprocessor p = {.f = f,
                             .part = part,
                             .parameters = parameters,
                             .at = stretch.data,
                             .end = stretch.data + stretch.size};
    begin_piece(&p, p.at, false);
    for (bool is_in_head = false; goes_on(&p);) {
        is_in_head |= sees_returns(&p);
        if (skip_unseen(&p)) {
            buf_add_byte(&p.out, ' ');
            begin_piece(&p, p.at, false);
        } else if (is_in_head && *p.at == '{') {
            buf_add_byte(&p.out, '{');
            skip_body(&p);
            begin_piece(&p, p.at, false);
            is_in_head = false;
        } else if (*p.at == '\'' || *p.at == '`') {
            char quote[2] = {*p.at};
            put_next(&p, &p.out);
            put_until(&p, quote, &p.out);
            if (goes_on(&p))
                put_next(&p, &p.out);
        } else {
            put_next(&p, &p.out);
        }
    }
    p.text.data = arena_copy(binder_arena(f->binder), buf_slice(&p.out));
    buf_free(&p.out);
    return p.text;
}
