/* SQL's patterns and formats, as Java's. */
#include "flow/pig_out/writer.h"

#include <ctype.h>
#include <strings.h>

/* Each appends the Java for a text, and gives NULL; or the part that Java has no like of. */
typedef const char *converter(struct buf *out, const char *text);

static void add_literal(struct buf *out, char c)
{
    if (strchr("\\.[]{}()*+?^$|", c))
        buf_add_byte(out, '\\');
    buf_add_byte(out, c);
}

static const char *from_plain(struct buf *out, const char *text)
{
    /* Java would find the empty text everywhere, and SQL finds it nowhere. */
    if (!*text)
        buf_format(out, "\\z.");
    for (; *text; text++)
        add_literal(out, *text);
    return NULL;
}

static const char *from_like(struct buf *out, const char *text)
{
    if (strpbrk(text, "%_"))
        buf_format(out, "(?s)");
    for (; *text; text++)
        if (*text == '%' || *text == '_')
            buf_format(out, *text == '%' ? ".*" : ".");
        else if (*text == '\\' && !*++text)
            return text - 1;
        else
            add_literal(out, *text);
    return NULL;
}

/* These two move `*at` to the last character that they use. */
static bool add_escape(struct buf *out, const char **at)
{
    static const char theirs[] = "dDsSwWnrtfA123456789yYZ", ours[] = "dDsSwWnrtfA123456789bBz";
    char c = *++*at;
    const char *found = c ? strchr(theirs, c) : NULL;
    buf_format(out, "\\%c", found ? ours[found - theirs] : c);
    return found || (c && !isalnum((unsigned char)c));
}

static bool add_class(struct buf *out, const char **at)
{
    static const char *const names[] = {"Alpha", "Digit", "Alnum", "Upper", "Lower", "Space",
                                        "Punct", "Blank", "Cntrl", "Graph", "Print", "XDigit"};
    const char *end = strstr(*at, ":]");
    for (size_t i = 0; end && i < COUNT_OF(names); i++)
        if (*at + 2 + strlen(names[i]) == end &&
            strncasecmp(*at + 2, names[i], strlen(names[i])) == 0) {
            buf_format(out, "\\p{%s}", names[i]);
            *at = end + 1;
            return true;
        }
    return false;
}

static const char *add_regex(struct buf *out, const char *text)
{
    const char *first = NULL; /* member of the brackets that are open */
    for (const char *at = text; *at; at++) {
        const char *start = at;
        bool ok = true;
        if (*at == '\\') {
            ok = add_escape(out, &at);
        } else if (first && *at == '[' && at[1] && strchr(":.=", at[1])) {
            ok = add_class(out, &at);
        } else if (first) {
            bool closes = *at == ']' && at > first;
            buf_format(out, "%s%c", !closes && strchr("[]&", *at) ? "\\" : "", *at);
            first = closes ? NULL : first;
        } else if (*at == '$') {
            buf_format(out, "\\z");
        } else {
            ok = strncmp(at, "(?", 2) != 0 || (at[2] && strchr(":=!<", at[2]));
            if (*at == '{' && !isdigit((unsigned char)at[1]))
                buf_add_byte(out, '\\');
            buf_add_byte(out, *at);
            first = *at == '[' ? at + 1 + (at[1] == '^') : NULL;
        }
        if (!ok)
            return start;
    }
    return NULL;
}

static const char *from_regex(struct buf *out, const char *text)
{
    if (strchr(text, '.'))
        buf_format(out, "(?s)");
    return add_regex(out, text);
}

/* MATCHES wants the whole text. */
static const char *add_search(struct buf *out, const char *flags, const char *text)
{
    buf_format(out, "(?%s).*(?:", flags);
    const char *odd = add_regex(out, text);
    buf_format(out, ").*");
    return odd;
}

static const char *from_search(struct buf *out, const char *text)
{
    return add_search(out, "s", text);
}

static const char *from_search_in_any_case(struct buf *out, const char *text)
{
    return add_search(out, "siu", text);
}

static const char *to_plain(struct buf *out, const char *text)
{
    for (; *text; text++)
        buf_format(out, "%s%c", *text == '\\' || *text == '$' ? "\\" : "", *text);
    return NULL;
}

static const char *from_replacement(struct buf *out, const char *text)
{
    for (; *text; text++) {
        if (text[0] == '\\' && (text[1] == '&' || (text[1] >= '1' && text[1] <= '9'))) {
            text++;
            buf_format(out, "$%c%s", *text == '&' ? '0' : *text,
                       isdigit((unsigned char)text[1]) ? "\\" : "");
        } else {
            text += text[0] == '\\' && text[1] == '\\';
            to_plain(out, (char[]){*text, '\0'});
        }
    }
    return NULL;
}

static const char *from_time_format(struct buf *out, const char *text)
{
    static const char *const pairs[][2] = {
        {"YYYY", "yyyy"}, {"YY", "yy"}, {"MM", "MM"}, {"DDD", "DDD"}, {"DD", "dd"},  {"HH24", "HH"},
        {"HH12", "hh"},   {"HH", "hh"}, {"MI", "mm"}, {"SS", "ss"},   {"MS", "SSS"}, {"IW", "ww"},
    };
    for (size_t last = COUNT_OF(pairs); *text;) {
        size_t i = 0, quoted = *text == '"' ? strcspn(text + 1, "\"'\\") : 0;
        if (quoted > 0 && text[quoted + 1] == '"' && text[quoted + 2] != '"') {
            buf_format(out, "'%.*s'", (int)quoted, text + 1);
            text += quoted + 2;
            last = COUNT_OF(pairs);
            continue;
        }
        while (i < COUNT_OF(pairs) && strncasecmp(text, pairs[i][0], strlen(pairs[i][0])) != 0)
            i++;
        /* Java counts the letters in a row, so two of a kind would be one. */
        if (i < COUNT_OF(pairs) ? last < COUNT_OF(pairs) && pairs[last][1][0] == pairs[i][1][0]
                                : !strchr(" -/:.,_", *text))
            return text;
        buf_add(out, i < COUNT_OF(pairs) ? slice_of(pairs[i][1]) : (struct slice){text, 1});
        text += i < COUNT_OF(pairs) ? strlen(pairs[i][0]) : 1;
        last = i;
    }
    return NULL;
}

static const struct {
    const char *function;
    size_t index;
    converter *convert;
    bool lowers;
} patterns[] = {
    {"~~", 1, .convert = from_like},
    {"!~~", 1, .convert = from_like},
    {"~~*", 1, from_like, true},
    {"!~~*", 1, from_like, true},
    {"~", 1, .convert = from_search},
    {"!~", 1, .convert = from_search},
    {"~*", 1, .convert = from_search_in_any_case},
    {"!~*", 1, .convert = from_search_in_any_case},
    {"regexp_like", 1, .convert = from_search},
    {"regexp_substr", 1, .convert = from_regex},
    {"regexp_replace", 1, .convert = from_regex},
    {"regexp_replace", 2, .convert = from_replacement},
    {"replace", 1, .convert = from_plain},
    {"replace", 2, .convert = to_plain},
    {"lpad", 2, .convert = to_plain},
    {"rpad", 2, .convert = to_plain},
    {"to_char", 1, .convert = from_time_format},
    {"to_date", 1, .convert = from_time_format},
    {"to_timestamp", 1, .convert = from_time_format},
};

const char *pig_pattern(struct pig_writer *w, const struct expr *call, size_t index)
{
    const struct expr *x = call->args[index];
    size_t i = 0;
    while (i < COUNT_OF(patterns) &&
           (patterns[i].index != index || strcmp(patterns[i].function, call->function->name) != 0))
        i++;
    if (i == COUNT_OF(patterns) || x->kind != EXPR_CONSTANT || x->constant.type != TYPE_TEXT)
        return NULL;
    if (patterns[i].lowers)
        x = expr_function(w->binder, "lower", EXPRS(expr_copy(w->binder, x, x->at)), x->at);
    struct buf out = {0};
    const char *text = arena_copy(binder_arena(w->binder), value_bytes(x->constant));
    const char *odd = patterns[i].convert(&out, text);
    if (odd)
        refuse(w->binder, x->at,
               "the pattern of %s cannot be translated to Pig Latin at \"%.12s\"; "
               "write that part another way",
               call->function->name, odd);
    if (patterns[i].convert == from_regex && strchr(text, '|'))
        flow_remark(w->flow, x->at,
                    "of the choices in a pattern, Pig takes the first that fits, "
                    "and not the longest");
    text = arena_copy(binder_arena(w->binder), buf_slice(&out));
    buf_free(&out);
    return text;
}
