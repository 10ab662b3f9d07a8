/* Puts expressions together, with no more parentheses than they need. A template says nothing of
 * precedence, so that is read off the operators in it. */
#include "flow/pig_out/writer.h"

#include <ctype.h>
#include <strings.h>

enum {
    LONGEST_TERM = 256 << 10, /* templates that repeat an argument double it at each level */
    WIDEST_KEY = 40,          /* digits after the point, where no bound is known */
};

static const struct {
    const char *word;
    enum pig_level level;
} operators[] = {
    {"OR", LEVEL_OR},         {"AND", LEVEL_AND},       {"NOT", LEVEL_NOT},
    {"==", LEVEL_COMPARISON}, {"!=", LEVEL_COMPARISON}, {"<", LEVEL_COMPARISON},
    {"<=", LEVEL_COMPARISON}, {">", LEVEL_COMPARISON},  {">=", LEVEL_COMPARISON},
    {"IS", LEVEL_COMPARISON}, {"IN", LEVEL_COMPARISON}, {"MATCHES", LEVEL_COMPARISON},
    {"+", LEVEL_SUM},         {"-", LEVEL_SUM},         {"*", LEVEL_PRODUCT},
    {"/", LEVEL_PRODUCT},     {"%", LEVEL_PRODUCT},     {"?", LEVEL_OR},
};

struct pig_term pig_term(const char *text, enum pig_level level)
{
    return (struct pig_term){text, level, NO_FIELD, .scale = UNKNOWN_SCALE};
}

const char *pig_operand(struct pig_writer *w, struct pig_term term, enum pig_level level)
{
    if (level >= LEVEL_SUM && term.level < LEVEL_SUM)
        return binder_format(w->binder, "(%s ? true : false)", term.text);
    return term.level < level ? binder_format(w->binder, "(%s)", term.text) : term.text;
}

/* Of the operator that begins there, or LEVEL_NONE. */
static enum pig_level operator_at(const char *text)
{
    size_t size = 0;
    while (isalpha((unsigned char)text[0]) ? isalnum((unsigned char)text[size]) || text[size] == '_'
                                           : text[size] && strchr("=!<>+-*/%?", text[size]))
        size++;
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (size == strlen(operators[i].word) && strncasecmp(text, operators[i].word, size) == 0)
            return operators[i].level;
    return LEVEL_NONE;
}

/* What an argument must be between the text that ends at `before` and that which begins at `after`.
 */
static enum pig_level level_needed(const char *start, const char *before, const char *after)
{
    if ((before > start && before[-1] == '-') || *after == '.' || *after == '#')
        return LEVEL_ATOM;
    if (before > start && before[-1] == ')')
        return LEVEL_UNARY;
    while (before > start && before[-1] == ' ')
        before--;
    while (before > start && !strchr(" (,", before[-1]))
        before--;
    enum pig_level left = *before == '?' ? LEVEL_NONE : operator_at(before);
    enum pig_level right = operator_at(after + strspn(after, " "));
    /* NOT a == b is right, but does not look so. */
    if (left == LEVEL_NOT && right < LEVEL_COMPARISON)
        return LEVEL_NONE;
    enum pig_level level = MAX(left >= LEVEL_COMPARISON ? left + 1 : left, right);
    return level == LEVEL_NONE || level == LEVEL_COMPARISON ? LEVEL_SUM : level;
}

static void add_argument(struct pig_writer *w, struct buf *out, struct pig_term arg,
                         enum pig_level level)
{
    /* Pig cannot parse an IN that is alone in parentheses. */
    bool may_be_in = arg.level == LEVEL_COMPARISON && strcasestr(arg.text, " IN (");
    bool is_negated = level == LEVEL_NONE && arg.level < LEVEL_ATOM && !may_be_in;
    buf_format(out, is_negated ? "(%s)" : "%s", pig_operand(w, arg, level));
}

/* Gives the last character that it has used. */
static const char *add_dollar(struct pig_writer *w, struct buf *out, const char *template,
                              const char *dollar, bool is_quoted, const struct pig_term *args,
                              size_t count)
{
    size_t n = (size_t)(dollar[1] - '1');
    if (dollar[1] == '*') {
        for (size_t i = 0; i < count; i++)
            buf_format(out, "%s%s", i > 0 ? ", " : "", pig_operand(w, args[i], LEVEL_SUM));
    } else if (n >= MIN(count, 9)) {
        buf_add_byte(out, '$');
        return dollar + (dollar[1] == '$');
    } else if (is_quoted) {
        /* Only a whole number may become part of a string, so that no text can end it. */
        size_t digits = strspn(args[n].text, "-0123456789");
        if (digits == 0 || args[n].text[digits + (args[n].text[digits] == 'L')])
            refuse(w->binder, w->step->at,
                   "the template %s has $%zu in quotes, which only a whole constant may be",
                   template, n + 1);
        buf_add(out, (struct slice){args[n].text, digits});
    } else {
        add_argument(w, out, args[n], level_needed(template, dollar, dollar + 2));
    }
    return dollar + 1;
}

struct pig_term pig_expand(struct pig_writer *w, const char *template, const struct pig_term *args,
                           size_t count)
{
    if (flow_failed(w->flow))
        return pig_term("null", LEVEL_ATOM);
    if (template[0] == '$' && (size_t)(template[1] - '1') < MIN(count, 9) && !template[2])
        return args[template[1] - '1'];
    struct buf out = {0};
    enum pig_level level = LEVEL_ATOM;
    int depth = 0;
    bool is_quoted = false;
    for (const char *c = template; *c && out.size <= LONGEST_TERM; c++) {
        if (*c == '$') {
            c = add_dollar(w, &out, template, c, is_quoted, args, count);
            continue;
        }
        buf_add_byte(&out, *c);
        if (is_quoted && *c == '\\' && (c[1] == '\\' || c[1] == '\''))
            buf_add_byte(&out, *++c);
        else if (*c == '\'')
            is_quoted = !is_quoted;
        if (is_quoted)
            continue;
        depth += (*c == '(') - (*c == ')');
        if (depth == 0 && *c == ')' && c[1] && c[1] != ' ' && c[1] != '.')
            level = MIN(level, LEVEL_UNARY);
        if (depth == 0 &&
            (c == template || !isalnum((unsigned char)c[-1]) || !isalnum(*c & 0x7f)) &&
            operator_at(c) != LEVEL_NONE)
            level = MIN(level, operator_at(c));
    }
    if (out.size > LONGEST_TERM)
        refuse(w->binder, w->step->at,
               "an expression here is too long in Pig Latin; compute its parts in steps");
    struct pig_term term = pig_term(arena_copy(binder_arena(w->binder), buf_slice(&out)), level);
    buf_free(&out);
    return term;
}

struct pig_term pig_key(struct pig_writer *w, struct pig_term term, int scale)
{
    if (scale == 0)
        return term;
    const char *template =
        binder_format(w->binder, "$1 + 0.%0*dBD", scale == UNKNOWN_SCALE ? WIDEST_KEY : scale, 0);
    struct pig_term key = pig_expand(w, template, &term, 1);
    key.name = term.name;
    key.never_null = term.never_null;
    key.scale = scale;
    return key;
}

int pig_wider_scale(int x, int y)
{
    return x == UNKNOWN_SCALE || y == UNKNOWN_SCALE ? UNKNOWN_SCALE : MAX(x, y);
}
