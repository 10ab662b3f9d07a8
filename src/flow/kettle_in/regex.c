/* Java's regular expressions as PostgreSQL's. What has no like makes the step a black box. */
#include "flow/kettle_in/values.h"

#include <ctype.h>

struct translation {
    struct ktr *r;
    const char *whole, *at;
    struct buf out;
    bool in_brackets, dot_takes_all;
};

/* In Java these have ASCII alone. Each is as it would stand in brackets. */
static const struct {
    const char *java, *members;
    bool is_negated;
} classes[] = {
    {"\\d", "0-9", false},
    {"\\D", "0-9", true},
    {"\\w", "A-Za-z0-9_", false},
    {"\\W", "A-Za-z0-9_", true},
    {"\\s", " \\t\\n\\v\\f\\r", false},
    {"\\S", " \\t\\n\\v\\f\\r", true},
    {"\\p{Lower}", "a-z", false},
    {"\\p{Upper}", "A-Z", false},
    {"\\p{Alpha}", "A-Za-z", false},
    {"\\p{Digit}", "0-9", false},
    {"\\p{Alnum}", "A-Za-z0-9", false},
    {"\\p{Punct}", "!-/:-@\\[-`{-~", false},
};

static bool begins(const char *text, const char *with)
{
    return strncmp(text, with, strlen(with)) == 0;
}

static void give_up_on(struct translation *t, int size)
{
    ktr_box(t->r, "its regular expression '%.80s' has '%.*s', which is not supported", t->whole,
            size, t->at);
}

static void add_quoted(struct buf *out, char c)
{
    if (strchr("\\.[]{}()*+?^$|", c))
        buf_add_byte(out, '\\');
    buf_add_byte(out, c);
}

static const char *finish(struct ktr *r, struct buf *out)
{
    const char *text = arena_copy(binder_arena(r->b), buf_slice(out));
    buf_free(out);
    return text;
}

const char *ktr_regex_quote(struct ktr *r, const char *text)
{
    struct buf out = {0};
    for (; *text; text++)
        add_quoted(&out, *text);
    return finish(r, &out);
}

/* These give how much of the pattern they have used. */
static size_t add_class(struct translation *t)
{
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (!begins(t->at, classes[i].java) || (t->in_brackets && classes[i].is_negated))
            continue;
        if (t->in_brackets)
            buf_add(&t->out, slice_of(classes[i].members));
        else
            buf_format(&t->out, "[%s%s]", classes[i].is_negated ? "^" : "", classes[i].members);
        return strlen(classes[i].java);
    }
    return 0;
}

static size_t add_escape(struct translation *t)
{
    static const char anchors[] = "bBAz", meanings[] = "yYAZ";
    size_t used = add_class(t);
    if (used > 0)
        return used;
    char c = t->at[1];
    if (c == 'Q' && !t->in_brackets) {
        for (used = 2; t->at[used] && !begins(t->at + used, "\\E"); used++)
            add_quoted(&t->out, t->at[used]);
        return used + (t->at[used] ? 2 : 0);
    }
    if (c == 'x' && isxdigit((unsigned char)t->at[2]) && isxdigit((unsigned char)t->at[3])) {
        buf_format(&t->out, "\\u00%.2s", t->at + 2);
        return 4;
    }
    const char *anchor = c && !t->in_brackets ? strchr(anchors, c) : NULL;
    if (anchor)
        buf_format(&t->out, "\\%c", meanings[anchor - anchors]);
    else if (c && (ispunct((unsigned char)c) || strchr(" tnrfaeu123456789", c)))
        buf_format(&t->out, "\\%c", c);
    else
        give_up_on(t, c & 0x80 ? 1 : 2);
    return c ? 2 : 1;
}

static size_t add_next(struct translation *t)
{
    const char *at = t->at;
    if (*at == '\\')
        return add_escape(t);
    if (t->in_brackets && (*at == '[' || begins(at, "&&")))
        give_up_on(t, 1);
    if (!t->in_brackets && strchr("*+?}", *at) && at[1] == '+')
        give_up_on(t, 2);
    if (!t->in_brackets && begins(at, "(?") && !(at[2] && strchr(":=!", at[2])) &&
        !begins(at, "(?<=") && !begins(at, "(?<!"))
        give_up_on(t, 2);

    size_t used = 1;
    if (!t->in_brackets && *at == '[') {
        used += at[used] == '^';
        used += at[used] == ']';
    }
    if (!t->in_brackets && *at == '.' && !t->dot_takes_all)
        buf_add(&t->out, SLICE_LITERAL("[^\\n\\r]"));
    else
        buf_add(&t->out, (struct slice){at, used});
    t->in_brackets = t->in_brackets ? *at != ']' : *at == '[';
    return used;
}

struct ktr_regex ktr_regex(struct ktr *r, const char *java)
{
    struct translation t = {.r = r, .whole = java, .at = java};
    struct ktr_regex regex = {0};
    size_t flags = 0;
    while (begins(t.at, "(?") && (flags = strspn(t.at + 2, "isu")) > 0 && t.at[2 + flags] == ')') {
        regex.ignores_case |= memchr(t.at + 2, 'i', flags) != NULL;
        t.dot_takes_all |= memchr(t.at + 2, 's', flags) != NULL;
        t.at += flags + 3;
    }
    while (*t.at && !ktr_stopped(r))
        t.at += add_next(&t);
    regex.pattern = finish(r, &t.out);
    /* Only a call that can be computed is folded. */
    if (KTR_SQL(r, "'' ~ $1", ktr_string(r, regex.pattern))->kind != EXPR_CONSTANT)
        ktr_refuse(r, "has '%.80s', which is no valid regular expression", java);
    return regex;
}

const char *ktr_regex_replacement(struct ktr *r, const char *java)
{
    struct buf out = {0};
    for (const char *at = java; *at; at++) {
        if (*at == '$' && isdigit((unsigned char)at[1])) {
            at++;
            buf_format(&out, "\\%c", *at == '0' ? '&' : *at);
        } else if (*at == '$' || (*at == '\\' && !at[1])) {
            ktr_refuse(r, "has a stray %c in the replacement '%.80s'; put a \\ before it", *at,
                       java);
        } else {
            at += *at == '\\';
            buf_add(&out, *at == '\\' ? SLICE_LITERAL("\\\\") : (struct slice){at, 1});
        }
    }
    return finish(r, &out);
}
