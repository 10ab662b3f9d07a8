/* Java's regular expressions, Joda's formats of times, and the formats of SPRINTF. */
#include "flow/pig_in/reader.h"

#include "sql/values/characters.h"

#include <ctype.h>
#include <stdlib.h>

static const char *keep(struct pig_reader *r, struct buf *text)
{
    const char *kept = arena_copy(binder_arena(r->b), buf_slice(text));
    buf_free(text);
    return kept;
}

/* Regular expressions */

struct translation {
    struct pig_reader *r;
    const char *at;
    struct buf pattern, like, plain;
    bool is_like, is_plain, is_dotall, in_class;
    struct pig_regex result;
};

/* Java's classes are of ASCII alone. */
static const struct {
    const char *escape, *members;
} classes[] = {
    {"d", "0-9"},         {"w", "a-zA-Z0-9_"},        {"s", " \\t\\n\\v\\f\\r"},
    {"p{Lower}", "a-z"},  {"p{Upper}", "A-Z"},        {"p{Alpha}", "a-zA-Z"},
    {"p{Digit}", "0-9"},  {"p{Alnum}", "a-zA-Z0-9"},  {"p{Punct}", "!-/:-@\\[-`{-~"},
    {"p{Blank}", " \\t"}, {"p{XDigit}", "0-9a-fA-F"}, {"p{Space}", " \\t\\n\\v\\f\\r"},
};

static void give_up(struct translation *t, int size)
{
    pig_decline(t->r, "the regular expression",
                "SQL's have nothing like its %.*s; write it another way", size, t->at);
}

static void put_literal(struct translation *t, char c)
{
    bool is_special = strchr(t->in_class ? "\\[]^-" : "\\[](){}.*+?^$|", c) != NULL;
    buf_format(&t->pattern, "%s%c", is_special ? "\\" : "", c);
    buf_format(&t->like, "%s%c", strchr("%_\\", c) ? "\\" : "", c);
    buf_add_byte(&t->plain, c);
}

/* Takes `size` bytes for syntax that LIKE lacks. */
static void put_syntax(struct translation *t, const char *text, size_t size)
{
    buf_add(&t->pattern, text ? slice_of(text) : (struct slice){t->at, size});
    t->at += size;
    t->is_like = t->is_plain = false;
}

static bool take_class(struct translation *t)
{
    bool is_negated = isupper((unsigned char)t->at[1]);
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        size_t size = strlen(classes[i].escape);
        if (tolower((unsigned char)t->at[1]) != *classes[i].escape ||
            strncmp(t->at + 2, classes[i].escape + 1, size - 1) != 0)
            continue;
        if (t->in_class && is_negated)
            give_up(t, 2);
        const char *set =
            binder_format(t->r->b, "[%s%s]", is_negated ? "^" : "", classes[i].members);
        put_syntax(t, t->in_class ? classes[i].members : set, 1 + size);
        return true;
    }
    return false;
}

static void take_escape(struct translation *t)
{
    static const char anchors[] = "AzbB", letters[] = "tnrf";
    static const char *const meanings[] = {"^", "$", "\\y", "\\Y"};
    char c = t->at[1];
    if (!c) {
        refuse(t->r->b, t->r->at, "the regular expression ends with a backslash");
    } else if (!isalnum((unsigned char)c) || strchr(letters, c)) {
        const char *letter = strchr(letters, c);
        put_literal(t, *(letter ? &"\t\n\r\f"[letter - letters] : &c));
        t->at += 2;
    } else if (c == 'Q') {
        for (t->at += 2; *t->at && strncmp(t->at, "\\E", 2) != 0; t->at++)
            put_literal(t, *t->at);
        t->at += *t->at ? 2 : 0;
    } else if (strchr(anchors, c) && !t->in_class) {
        t->result.looks_back = true;
        put_syntax(t, meanings[strchr(anchors, c) - anchors], 2);
    } else if (c == 'x' && isxdigit((unsigned char)t->at[2]) && isxdigit((unsigned char)t->at[3])) {
        put_syntax(t, binder_format(t->r->b, "\\u00%.2s", t->at + 2), 4);
    } else if (c == 'u' || (c >= '1' && c <= '9')) {
        put_syntax(t, NULL, 2);
    } else if (!take_class(t)) {
        give_up(t, 2);
    }
}

static void take_parenthesis(struct translation *t)
{
    size_t size = t->at[1] != '?' ? 1 : t->at[2] == '<' ? 4 : 3;
    if (size > 1 &&
        (strnlen(t->at, size) < size || !strchr(size == 3 ? ":=!" : "=!", t->at[size - 1]))) {
        give_up(t, (int)size);
        return;
    }
    t->result.groups += size == 1;
    t->result.looks_back |= size > 1 && t->at[2] != ':';
    put_syntax(t, NULL, size);
}

static void take_quantifier(struct translation *t)
{
    bool is_lazy = t->at[1] == '?';
    t->result.is_lazy |= is_lazy;
    t->result.is_greedy |= !is_lazy;
    put_syntax(t, NULL, 1 + is_lazy);
}

static void take_dot(struct translation *t)
{
    bool stops_at_breaks = t->r->has_line_breaks && !t->is_dotall;
    bool is_like = t->is_like && !stops_at_breaks, repeats = t->at[1] == '*' && t->at[2] != '+';
    buf_add_byte(&t->like, repeats ? '%' : '_');
    put_syntax(t, stops_at_breaks ? "[^\\n\\r]" : ".", 1);
    if (repeats)
        take_quantifier(t);
    t->is_like = is_like;
}

static void take_in_class(struct translation *t)
{
    if (*t->at == '[' || strncmp(t->at, "&&", 2) == 0)
        give_up(t, 2);
    t->in_class = *t->at != ']';
    put_syntax(t, NULL, 1);
}

static void take_next(struct translation *t)
{
    char c = *t->at;
    if (c == '\\') {
        take_escape(t);
    } else if (t->in_class) {
        take_in_class(t);
    } else if (c == '[') {
        size_t size = t->at[1] == '^' ? 2 : 1;
        put_syntax(t, NULL, size + (t->at[size] == ']'));
        t->in_class = true;
    } else if (c == '(') {
        take_parenthesis(t);
    } else if (c == '.') {
        take_dot(t);
    } else if (strchr("*+?}", c) && t->at[1] == '+') {
        give_up(t, 2);
    } else if (strchr("*+?}", c)) {
        take_quantifier(t);
    } else if (strchr("){|^$", c)) {
        t->result.is_greedy |= c == '|';
        t->result.looks_back |= c == '^' || c == '$';
        put_syntax(t, NULL, 1);
    } else {
        put_literal(t, *t->at++);
    }
}

struct pig_regex pig_regex(struct pig_reader *r, const char *java)
{
    struct translation t = {
        .r = r, .at = java, .is_like = true, .is_plain = true, .result.flags = ""};
    size_t flags = strncmp(java, "(?", 2) == 0 ? strspn(java + 2, "isu") : 0;
    if (flags > 0 && java[2 + flags] == ')') {
        t.is_dotall = memchr(java + 2, 's', flags) != NULL;
        t.is_like = t.is_plain = !memchr(java + 2, 'i', flags);
        t.result.flags = t.is_like ? "" : "(?i)";
        t.at += flags + strlen("(?)");
    }
    while (*t.at && !flow_failed(r->f))
        take_next(&t);
    const char *like = keep(r, &t.like), *plain = keep(r, &t.plain);
    t.result.pattern = keep(r, &t.pattern);
    t.result.like = t.is_like ? like : NULL;
    t.result.plain = t.is_plain ? plain : NULL;
    struct expr *pattern = expr_text(r->b, t.result.pattern, r->at);
    if (!t.is_like && pig_sql(r, "'' ~ $1", &pattern, 1)->kind != EXPR_CONSTANT)
        refuse(r->b, r->at, "'%.80s' is not a valid regular expression", java);
    return t.result;
}

struct pig_regex pig_search(struct pig_reader *r, const char *java)
{
    struct pig_regex regex = pig_regex(r, java);
    if (regex.is_lazy && regex.is_greedy)
        flow_remark(r->f, r->at,
                    "PostgreSQL may match more or less than Pig and etlctl do with a pattern that "
                    "is lazy only in part; for it, write [^x]* in place of .*?");
    return regex;
}

const char *pig_replacement(struct pig_reader *r, const char *java)
{
    struct buf out = {0};
    for (const char *c = java; *c; c++) {
        if (*c == '$' && isdigit((unsigned char)c[1])) {
            c++;
            buf_format(&out, "\\%c", *c == '0' ? '&' : *c);
        } else if (*c == '$' || (*c == '\\' && !c[1])) {
            pig_decline(r, "the replacement", "write $1 for a group, and \\\\ before other signs");
        } else {
            c += *c == '\\';
            buf_format(&out, "%s%c", *c == '\\' ? "\\" : "", *c);
        }
    }
    return keep(r, &out);
}

/* Times */

static const struct {
    const char *joda, *sql;
} time_parts[] = {
    {"yyyy", "YYYY"}, {"YYYY", "YYYY"},  {"yy", "YY"},        {"xxxx", "IYYY"},  {"MM", "MM"},
    {"M", "FMMM"},    {"MMM", "Mon"},    {"MMMM", "FMMonth"}, {"dd", "DD"},      {"d", "FMDD"},
    {"DDD", "DDD"},   {"D", "FMDDD"},    {"ww", "IW"},        {"w", "FMIW"},     {"e", "ID"},
    {"E", "Dy"},      {"EE", "Dy"},      {"EEE", "Dy"},       {"EEEE", "FMDay"}, {"HH", "HH24"},
    {"H", "FMHH24"},  {"hh", "HH12"},    {"h", "FMHH12"},     {"a", "AM"},       {"aa", "AM"},
    {"mm", "MI"},     {"m", "FMMI"},     {"ss", "SS"},        {"s", "FMSS"},     {"SSS", "MS"},
    {"Z", "TZHTZM"},  {"ZZ", "TZH:TZM"},
};

/* After the opening quote. */
static const char *put_quoted(struct buf *out, const char *c)
{
    buf_add(out, slice_of(*c == '\'' ? "\"'" : "\""));
    for (; *c && *c != '\''; c++)
        buf_format(out, "%s%c", strchr("\"\\", *c) ? "\\" : "", *c);
    buf_add_byte(out, '"');
    return c + (*c != '\0');
}

const char *pig_time_format(struct pig_reader *r, const char *joda, bool is_for_parsing)
{
    struct buf out = {0};
    for (const char *c = joda; *c && !flow_failed(r->f);) {
        struct slice run = {c, strspn(c, (char[]){*c, 0})};
        size_t i = 0;
        while (i < COUNT_OF(time_parts) && !slice_equal(run, slice_of(time_parts[i].joda)))
            i++;
        if (*c == '\'') {
            c = put_quoted(&out, c + 1);
        } else if (!isalpha((unsigned char)*c)) {
            buf_format(&out, "%s%c", *c == '"' ? "\\" : "", *c);
            c++;
        } else if (i == COUNT_OF(time_parts)) {
            pig_decline(r, "the format of a time", "SQL has nothing like its %.*s",
                        (int)MIN(run.size, 10), c);
        } else {
            const char *sql = time_parts[i].sql;
            buf_add(&out, slice_of(is_for_parsing && *sql == 'F' ? sql + 2 : sql));
            c += run.size;
        }
    }
    return keep(r, &out);
}

/* SPRINTF */

struct directive {
    bool is_left, has_zeros;
    long width, precision; /* -1 for no precision */
    char letter;
};

static const char *parse_directive(const char *c, struct directive *d)
{
    char *end = NULL;
    d->is_left = *c == '-';
    d->has_zeros = *c == '0';
    c += d->is_left;
    d->width = isdigit((unsigned char)*c) ? strtol(c, &end, 10) : 0;
    c = end ? end : c;
    bool has_precision = *c == '.' && isdigit((unsigned char)c[1]);
    d->precision = has_precision ? strtol(c + 1, &end, 10) : -1;
    c = has_precision ? end : c;
    d->letter = *c;
    return c + (*c != '\0');
}

static struct expr *print_value(struct pig_reader *r, const struct directive *d,
                                const struct pig_item *x)
{
    enum {
        WIDEST = 1000
    };
    bool fits = d->letter == 's' ||
                (d->letter == 'd' &&
                 (x->type == PIG_INT || x->type == PIG_LONG || x->type == PIG_BIGINTEGER)) ||
                (d->letter == 'f' && pig_is_number(x->type));
    if (!fits || d->width > WIDEST || d->precision > WIDEST)
        pig_decline(r, "the format of SPRINTF",
                    "only %%s, %%d and %%f are translated, each for its type, with a width, a "
                    "precision, and - or 0");
    struct expr *digits = expr_integer(r->b, d->precision < 0 ? 6 : d->precision, r->at);
    struct expr *text = d->letter == 'f' ? pig_sql(r, "round($1::numeric, $2)::text",
                                                   EXPRS(pig_value(r, x), digits))
                                         : pig_value_as(r, x, PIG_CHARARRAY);
    if (d->letter == 's' && d->precision >= 0)
        text = pig_sql(r, "left($1, $2)", EXPRS(text, digits));
    if (d->width == 0)
        return text;
    const char *padding = d->is_left     ? "$1 || repeat(' ', $2 - length($1))"
                          : d->has_zeros ? "CASE WHEN left($1, 1) = '-' THEN '-' ELSE '' END || "
                                           "repeat('0', $2 - length($1)) || ltrim($1, '-')"
                                         : "repeat(' ', $2 - length($1)) || $1";
    return pig_sql(r, padding, EXPRS(text, expr_integer(r->b, d->width, r->at)));
}

/* It gives null if any argument is. */
struct pig_item pig_sprintf(struct pig_reader *r, const struct pig_item *args)
{
    struct expr *all = NULL;
    size_t used = 1;
    for (const char *c = pig_constant_text(r, args->members, "SPRINTF");
         *c && !flow_failed(r->f);) {
        struct directive d = {0};
        size_t size = strcspn(c, "%");
        const char *text = arena_copy(binder_arena(r->b), (struct slice){c, size});
        c = size > 0 ? c + size : parse_directive(c + 1, &d);
        struct expr *next = expr_text(r->b, size > 0 ? text : d.letter == 'n' ? "\n" : "%", r->at);
        if (size == 0 && d.letter != '%' && d.letter != 'n')
            next = used < args->count
                       ? print_value(r, &d, &args->members[used++])
                       : refuse(r->b, r->at, "the format of SPRINTF needs more arguments");
        all = all ? expr_function(r->b, "||", EXPRS(all, next), r->at) : next;
    }
    return pig_item_of(all ? all : expr_text(r->b, "", r->at));
}
