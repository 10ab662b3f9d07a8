/* Fills the dictionary's templates. A template is read just far enough to see which operators stand
 * beside each argument, so that its author need not think of parentheses and few are written. */
#include "flow/dictionary.h"
#include "flow/sql_out/writer.h"

#include <ctype.h>
#include <strings.h>

enum role {
    ROLE_BORDER, /* whatever is beside it is a whole expression */
    ROLE_OPEN,
    ROLE_CLOSE,
    ROLE_OPERATOR,
    ROLE_OPERAND,
    ROLE_ARGUMENT,
};

struct piece {
    struct slice text;
    enum role role;
    enum level level; /* of an operator */
};

static const struct {
    const char *words;
    enum role role;
    enum level level;
} vocabulary[] = {
    {"( CASE", ROLE_OPEN, LEVEL_ATOM},
    {") END", ROLE_CLOSE, LEVEL_ATOM},
    {", WHEN THEN ELSE AS FROM FOR PLACING DISTINCT ORDER BY WHERE SELECT", ROLE_BORDER,
     LEVEL_ATOM},
    {"OR", ROLE_OPERATOR, LEVEL_OR},
    {"AND", ROLE_OPERATOR, LEVEL_AND},
    {"NOT", ROLE_OPERATOR, LEVEL_NOT},
    {"= <> != < <= > >= IS ISNULL NOTNULL IN LIKE ILIKE GLOB REGEXP MATCH SIMILAR TO ESCAPE "
     "BETWEEN",
     ROLE_OPERATOR, LEVEL_COMPARISON},
    {"||", ROLE_OPERATOR, LEVEL_CONCATENATION},
    {"+ -", ROLE_OPERATOR, LEVEL_SUM},
    {"* / %", ROLE_OPERATOR, LEVEL_PRODUCT},
    {"AT ZONE", ROLE_OPERATOR, LEVEL_OTHER},
    {"COLLATE ::", ROLE_OPERATOR, LEVEL_ATOM},
};

static const char symbols[] = "+-*/<>=~!@#%^&|?:";

static bool lists(const char *words, struct slice word)
{
    for (size_t size = 0; *words; words += size + (words[size] == ' ')) {
        size = strcspn(words, " ");
        if (size == word.size && strncasecmp(words, word.data, size) == 0)
            return true;
    }
    return false;
}

static size_t piece_size(const char *c)
{
    size_t size = 0;
    if (*c == '\'' || *c == '"') {
        const char *end = strchr(c + 1, *c);
        return end ? (size_t)(end - c) + 1 : strlen(c);
    }
    while (isalnum((unsigned char)c[size]) || c[size] == '_' || c[size] == '.')
        size++;
    if (size == 0)
        size = strspn(c, symbols);
    return MAX(size, *c == '$' && c[1] ? 2U : 1U);
}

/* The piece after the spaces at `c`; at the end it is an empty border. */
static struct piece next_piece(const char *c)
{
    c += strspn(c, " \n");
    if (!*c)
        return (struct piece){{c, 0}, ROLE_BORDER, LEVEL_ATOM};
    struct piece p = {{c, piece_size(c)}, ROLE_OPERAND, LEVEL_ATOM};
    if (*c == '$' && c[1] && strchr("123456789*", c[1]))
        p.role = ROLE_ARGUMENT;
    else if (strchr(symbols, *c))
        p = (struct piece){p.text, ROLE_OPERATOR, LEVEL_OTHER};
    for (size_t i = 0; i < COUNT_OF(vocabulary); i++)
        if (lists(vocabulary[i].words, p.text))
            return (struct piece){p.text, vocabulary[i].role, vocabulary[i].level};
    return p;
}

static const char *end_of(struct piece p)
{
    return p.text.data + p.text.size;
}

/* Whether an operand of that level may stand beside the piece without parentheses. */
static bool fits_beside(struct piece p, enum level level, bool is_left_of_it)
{
    if (p.role != ROLE_OPERATOR || level == LEVEL_ATOM)
        return true;
    if (p.level == LEVEL_OTHER || p.level == LEVEL_CONCATENATION)
        return level == LEVEL_CONCATENATION && p.level == level && is_left_of_it;
    if (p.level <= LEVEL_NOT)
        return level > (p.level == LEVEL_NOT ? LEVEL_COMPARISON : p.level);
    return level > p.level || (level == p.level && is_left_of_it && level != LEVEL_COMPARISON);
}

const char *sqlw_at_least(struct sql_writer *w, struct fragment x, enum level level)
{
    return x.level >= level ? x.text : sqlw_format(w, "(%s)", sqlw_indent(w, x.text));
}

/* Some words are not alone what they are after others, as in NOT IN and IS DISTINCT FROM. */
static struct piece in_context(struct piece before, struct piece p, bool *is_between)
{
    struct piece comparison = {p.text, ROLE_OPERATOR, LEVEL_COMPARISON};
    bool follows_operand = before.role == ROLE_CLOSE || before.role >= ROLE_OPERAND;
    bool follows_comparison = before.role == ROLE_OPERATOR && before.level == LEVEL_COMPARISON;
    if (lists("BETWEEN", p.text) || (*is_between && lists("AND", p.text))) {
        *is_between = !*is_between;
        return comparison;
    }
    if ((follows_operand && lists("NOT", p.text)) ||
        (follows_comparison && lists("NOT DISTINCT FROM", p.text)))
        return comparison;
    return p;
}

struct expansion {
    const struct fragment *args;
    size_t count;
    unsigned used;
    struct buf out;
    struct fragment result;
    size_t at;
};

static void add_argument(struct sql_writer *w, struct expansion *e, size_t i, bool is_enclosed)
{
    if (i >= e->count) {
        refuse(w->binder, e->at, "a template of the dictionary has a $%zu that is not given",
               i + 1);
        return;
    }
    unsigned bit = i < 9 ? 1U << i : 0;
    if (e->args[i].varies && e->used & bit)
        refuse(w->binder, e->at,
               "random() would be drawn more than once here; store it in a table first");
    e->used |= bit;
    e->result.varies |= e->args[i].varies;
    buf_add(&e->out, slice_of(sqlw_at_least(w, e->args[i], is_enclosed ? LEVEL_ATOM : LEVEL_OR)));
}

/* Within quotes, as in '%.$2f', an argument is put in as it is. */
static void add_plain(struct sql_writer *w, struct expansion *e, struct slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        int next = text.data[i] == '$' && i + 1 < text.size ? text.data[i + 1] : 0;
        if (next >= '1' && next <= '9')
            add_argument(w, e, (size_t)(next - '1'), false);
        else
            buf_add_byte(&e->out, text.data[i]);
        i += next == '$' || (next >= '1' && next <= '9');
    }
}

static void add_arguments(struct sql_writer *w, struct expansion *e, struct piece before,
                          struct piece p, struct piece after, size_t depth)
{
    if (p.text.data[1] == '*') {
        for (size_t i = 0; i < e->count; i++) {
            buf_add(&e->out, slice_of(i > 0 ? ", " : ""));
            add_argument(w, e, i, false);
        }
        return;
    }
    size_t i = (size_t)(p.text.data[1] - '1');
    enum level level = i < e->count ? e->args[i].level : LEVEL_ATOM;
    bool touches = before.role == ROLE_OPERATOR && end_of(before) == p.text.data;
    bool fits = fits_beside(before, level, false) && fits_beside(after, level, true) &&
                (!touches || level == LEVEL_ATOM);
    add_argument(w, e, i, !fits);
    if (fits && depth == 0)
        e->result.level = MIN(e->result.level, level);
}

struct fragment sqlw_expand(struct sql_writer *w, const char *template, const struct fragment *args,
                            size_t count, size_t at)
{
    struct expansion e = {.args = args, .count = count, .result.level = LEVEL_ATOM, .at = at};
    struct piece before = {{template, 0}, ROLE_BORDER, LEVEL_ATOM};
    size_t depth = 0;
    bool is_between = false;
    for (const char *c = template; c && *c && !flow_failed(w->flow); c = end_of(before)) {
        struct piece p = in_context(before, next_piece(c), &is_between);
        buf_add(&e.out, slice_between(c, p.text.data));
        if (p.role == ROLE_ARGUMENT)
            add_arguments(w, &e, before, p,
                          in_context(p, next_piece(end_of(p)), &(bool){is_between}), depth);
        else
            add_plain(w, &e, p.text);
        if (p.role == ROLE_OPERATOR && depth == 0)
            e.result.level = MIN(e.result.level, p.level);
        depth += p.role == ROLE_OPEN;
        depth -= p.role == ROLE_CLOSE && depth > 0;
        before = p;
    }
    e.result.text = sqlw_keep(w, &e.out);
    return e.result;
}

struct fragment sqlw_operator(struct sql_writer *w, const char *name, const struct fragment *args,
                              size_t count)
{
    const char *template = dictionary_operator(w->flow->dictionary, w->engine, name);
    if (!template)
        refuse(w->binder, 0, "the dictionary has no operator \"%s\" for %s", name, w->engine);
    return sqlw_expand(w, template, args, count, 0);
}

static void add_escaped(struct buf *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '$')
            buf_add_byte(out, '$');
        buf_add_byte(out, *text);
    }
}

static bool opens_aggregate(struct piece name, struct piece p)
{
    static const char aggregates[] =
        "count sum total avg min max bool_and bool_or every string_agg group_concat array_agg "
        "json_agg jsonb_agg json_object_agg jsonb_object_agg json_group_array json_group_object "
        "variance var_samp var_pop stddev stddev_samp stddev_pop";
    return *p.text.data == '(' && lists(aggregates, name.text);
}

/* If the template calls no aggregate that is known here, its first call is taken for one. */
const char *sqlw_decorate(struct sql_writer *w, const char *template, struct call_parts parts)
{
    struct piece before = {{template, 0}, ROLE_BORDER, LEVEL_ATOM}, p = before;
    bool knows_one = false;
    for (; (p = next_piece(end_of(p))).text.size > 0; before = p)
        knows_one |= opens_aggregate(before, p);

    struct buf out = {0};
    size_t depth = 0; /* within an aggregate */
    before = (struct piece){{template, 0}, ROLE_BORDER, LEVEL_ATOM};
    for (; (p = next_piece(end_of(before))).text.size > 0; before = p) {
        bool opens = depth == 0 && (knows_one ? opens_aggregate(before, p) : *p.text.data == '(');
        bool closes = depth == 1 && *p.text.data == ')';
        add_escaped(&out, closes ? parts.within : "");
        buf_add(&out, slice_between(end_of(before), end_of(p)));
        add_escaped(&out, opens ? parts.before : closes ? parts.after : "");
        knows_one |= opens;
        depth += opens || (depth > 0 && *p.text.data == '(');
        depth -= depth > 0 && *p.text.data == ')';
    }
    return sqlw_keep(w, &out);
}
