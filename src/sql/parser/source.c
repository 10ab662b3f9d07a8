#include "sql/parser/source.h"

#ifdef HAVE_PG_QUERY

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum {
    DEEPEST_SYNTAX = 1000, /* the library recurses without a bound of its own */
    MOST_RETRIES = 100,
    NEAR = 500, /* tokens, within which a name is looked for */
};

#define AMONG(token, ...) is_among((token)->kind, (const int[]){__VA_ARGS__, -1})

static bool is_among(int kind, const int *kinds)
{
    while (*kinds >= 0 && *kinds != kind)
        kinds++;
    return *kinds >= 0;
}

static struct slice spelling(const struct source *s, const struct token *t)
{
    return slice_between(s->text + t->start, s->text + t->end);
}

static int kind_before(const struct source *s, const struct token *t)
{
    return t > s->tokens ? t[-1].kind : s->is_condition ? TOKEN(WHERE) : 0;
}

static void take_as_name(struct source *s, struct token *t)
{
    char *text = arena_copy(&s->arena, spelling(s, t));
    t->name = (struct name){text + (text[0] == '.'), text[0] == '"'};
    if (!t->name.is_quoted)
        return;
    for (const char *from = text + 1; from[0] && from[1]; from += *from == '"' ? 2 : 1)
        *text++ = *from;
    *text = '\0';
}

/* The ".0" of authors.0, which the scanner takes for a number. */
static bool is_index(const struct source *s, const struct token *t)
{
    const char *text = s->text + t->start;
    return t->kind == TOKEN(FCONST) && text[0] == '.' && t > s->tokens && t[-1].end == t->start &&
           t[-1].name.text && strspn(text + 1, "0123456789") == t->end - t->start - 1;
}

static bool is_surely_name(const struct source *s, const struct token *t)
{
    if (t->keyword == PG_QUERY__KEYWORD_KIND__NO_KEYWORD)
        return t->kind == TOKEN(IDENT) || is_index(s, t);
    int before = kind_before(s, t);
    if (t->kind == TOKEN(USER) || before == '.' || t[1].kind == '.')
        return true;
    return t->keyword <= PG_QUERY__KEYWORD_KIND__COL_NAME_KEYWORD &&
           (before == '(' || before == ',') && AMONG(t + 1, ',', ')');
}

#define OPERATORS                                                                                  \
    '=', '<', '>', '/', '%', TOKEN(LESS_EQUALS), TOKEN(GREATER_EQUALS), TOKEN(NOT_EQUALS),         \
        TOKEN(Op), TOKEN(AND), TOKEN(OR), TOKEN(LIKE), TOKEN(ILIKE), TOKEN(BETWEEN), TOKEN(WHEN),  \
        TOKEN(THEN), TOKEN(ELSE), ','

static bool follows_operator(const struct source *s, const struct token *t)
{
    return AMONG(&(struct token){.kind = kind_before(s, t)}, OPERATORS, '(', '[', '+', '-', '*',
                 TOKEN(SELECT), TOKEN(DISTINCT), TOKEN(WHERE), TOKEN(HAVING), TOKEN(ON), TOKEN(BY),
                 TOKEN(NOT), TOKEN(CASE));
}

static bool is_reserved(const struct token *t)
{
    return t->keyword >= PG_QUERY__KEYWORD_KIND__TYPE_FUNC_NAME_KEYWORD && !t->name.text &&
           !AMONG(t, TOKEN(SELECT), TOKEN(WHERE), TOKEN(AND), TOKEN(OR), TOKEN(NOT), TOKEN(NULL_P),
                  TOKEN(TRUE_P), TOKEN(FALSE_P), TOKEN(CURRENT_DATE), TOKEN(CURRENT_TIMESTAMP));
}

/* Whether a keyword stands where nothing but an operand can, and with none beside it. */
static bool stands_as_operand(const struct source *s, const struct token *t)
{
    if (!is_reserved(t) || !follows_operator(s, t) ||
        (AMONG(t, TOKEN(IN_P), TOKEN(IS), TOKEN(LIKE), TOKEN(ILIKE), TOKEN(FROM)) &&
         AMONG(t + 1, 0, ';', ')')))
        return false;
    return AMONG(t + 1, OPERATORS, 0, ';', ')', ']', '[', TOKEN(TYPECAST), TOKEN(FROM), TOKEN(AS),
                 TOKEN(IS), TOKEN(IN_P), TOKEN(ASC), TOKEN(DESC), TOKEN(END_P), TOKEN(GROUP_P),
                 TOKEN(HAVING), TOKEN(ORDER), TOKEN(LIMIT));
}

/* What a web page or a word processor leaves in SQL, and the scanner takes for part of a name. */
static bool check_typography(const struct source *s, const struct token *t, struct sql_error *err)
{
    static const struct {
        const char *bytes, *what;
    } marks[] = {
        {"\xc2\xa0", "a non-breaking space; type a plain one"},
        {"\xe2\x80", "a curly quote, a dash or an unusual space; type a plain one, or put the name "
                     "in double quotes"}, /* U+2000 to U+203F */
    };
    for (size_t i = 0; s->text[t->start] != '"' && i < COUNT_OF(marks); i++) {
        const char *found = slice_find(spelling(s, t), slice_of(marks[i].bytes));
        if (found) {
            err->at = (size_t)(found - s->text);
            return error_set(&err->error, "this is %s", marks[i].what);
        }
    }
    return true;
}

static size_t locate(const struct source *s, size_t offset)
{
    return s->locate ? s->locate(s->context, offset) : offset;
}

static bool read_tokens(struct source *s, struct sql_error *err)
{
    const PgQuery__ScanResult *scanned = library_scan(s->text, &s->arena, err);
    if (!scanned)
        return false;
    s->tokens = arena_zeroed(&s->arena, scanned->n_tokens + 1, sizeof *s->tokens);
    for (size_t i = 0; i < scanned->n_tokens; i++) {
        const PgQuery__ScanToken *t = scanned->tokens[i];
        err->at = (size_t)t->start;
        if (t->token == TOKEN(UIDENT) && !s->is_strict)
            return error_set(&err->error, "U&\"...\" is not supported; write the name itself");
        if (t->token != TOKEN(SQL_COMMENT) && t->token != TOKEN(C_COMMENT))
            s->tokens[s->count++] = (struct token){.kind = (int)t->token,
                                                   .keyword = t->keyword_kind,
                                                   .start = (size_t)t->start,
                                                   .end = (size_t)t->end};
    }
    struct token *end = &s->tokens[s->count];
    for (struct token *t = s->tokens; t < end; t++) /* the scanner leaves some without an end */
        t->end = MAX(t->end, t->start + 1);
    end->start = end->end = s->count > 0 ? end[-1].end : 0;
    for (struct token *t = s->tokens; t <= end; t++)
        t->place = locate(s, t->start);
    for (struct token *t = s->tokens; t < end; t++) {
        if (t->kind == TOKEN(IDENT) && !check_typography(s, t, err))
            return false;
        if (!s->is_strict && is_surely_name(s, t))
            take_as_name(s, t);
    }
    return true;
}

/* No less than the depth of the tree for the tokens up to a closing bracket, where it stops. */
static size_t depth_of(const struct source *s, const struct token **next, size_t brackets)
{
    size_t chained = 0, run = 0, inner = 0, deepest = 0;
    while ((*next)->kind && !AMONG(*next, ')', ']') &&
           brackets + chained + deepest <= DEEPEST_SYNTAX) {
        const struct token *t = (*next)++;
        if (AMONG(t, ',', TOKEN(AND), TOKEN(OR), TOKEN(WHEN)))
            run = inner = 0;
        else if (AMONG(t, TOKEN(UNION), TOKEN(INTERSECT), TOKEN(EXCEPT), TOKEN(JOIN), TOKEN(CASE)))
            chained += 1 + run / 16;
        else if (t->kind == TOKEN(BETWEEN))
            chained++;
        else if (!t->name.text && t->kind != TOKEN(IDENT))
            run++;
        if (s->is_strict && AMONG(t, TOKEN(UNION), TOKEN(INTERSECT), TOKEN(EXCEPT)))
            run = inner = 0;
        if (AMONG(t, '(', '[')) {
            size_t within = depth_of(s, next, brackets + 1);
            inner = MAX(inner, within);
            *next += (*next)->kind != 0;
        }
        deepest = MAX(deepest, run + inner);
    }
    return brackets > DEEPEST_SYNTAX ? brackets : chained + deepest;
}

static const PgQuery__ParseResult *parse_copy(struct source *s, struct sql_error *err)
{
    struct buf copy = {0};
    buf_add(&copy, slice_of(s->is_condition ? "SELECT WHERE " : ""));
    for (struct token *t = s->tokens; t->kind; t++) {
        size_t rest = t->start;
        t->copied = copy.size;
        if (t->name.text) {
            buf_format(&copy, "%s\"%td\" ", t->kind == TOKEN(FCONST) ? "." : "", t - s->tokens);
            rest = t->end;
        }
        const char *end = t[1].kind ? s->text + t[1].start : strchr(s->text + rest, '\0');
        buf_add(&copy, slice_between(s->text + rest, end));
        /* Else u& and a name would become one token. */
        if (t[1].name.text)
            buf_add_byte(&copy, ' ');
    }
    s->tokens[s->count].copied = copy.size;
    const PgQuery__ParseResult *tree = library_parse(buf_string(&copy), &s->arena, err);
    buf_free(&copy);
    return tree;
}

static void explain_syntax(const struct source *s, const struct token *t, struct error *err)
{
    struct slice word = spelling(s, t);
    if (!t->kind)
        error_set(err, "syntax error: the %s ends too soon",
                  s->is_condition ? "condition" : "statement");
    else
        error_set(err, "syntax error at or near \"%.*s\"", (int)word.size, word.data);

    const struct token *before = t > s->tokens ? t - 1 : t;
    const struct token *keyword = is_reserved(t) && follows_operator(s, t) ? t : before;
    if (t->kind == '-' && before->name.text && before->end == t->start) {
        error_advise(err, "put a name that has '-' in double quotes");
    } else if (before->kind == ',' && AMONG(t, TOKEN(FROM), ')', 0)) {
        error_advise(err, "remove the comma before it");
    } else if (memchr(s->text, '`', t->end)) {
        error_advise(err, "a name takes double quotes, not backticks");
    } else if (s->is_strict) {
        return;
    } else if (t->kind == TOKEN(TABLE)) {
        error_advise(err, "write the function without TABLE and DESCRIPTOR");
    } else if (is_reserved(keyword) && follows_operator(s, keyword) &&
               keyword->kind != TOKEN(FROM)) {
        word = spelling(s, keyword);
        char *advice = mem_format("if %.*s is a field, write \"%.*s\"", (int)word.size, word.data,
                                  (int)word.size, word.data);
        error_advise(err, advice);
        free(advice);
    }
}

static const PgQuery__ParseResult *parse_text(struct source *s, struct sql_error *err)
{
    *err = (struct sql_error){0};
    struct slice text = slice_of(s->text);
    if (text.size > LONGEST_SQL && !s->is_strict)
        error_set(&err->error, "the SQL is longer than %d bytes; shorten it", LONGEST_SQL);
    else if (!text_is_utf8(text))
        error_set(&err->error, "the SQL is not UTF-8");
    if (err->error.text[0] || !read_tokens(s, err))
        return NULL;
    const struct token *reached = s->tokens;
    if (depth_of(s, &reached, 0) > DEEPEST_SYNTAX) {
        err->at = reached->start;
        error_set(&err->error, "the SQL is nested too deeply; simplify it");
        return NULL;
    }
    /* A reserved word becomes a name only once the grammar has refused it, so whatever PostgreSQL
     * accepts keeps its meaning. */
    for (int retries = 0;; retries++) {
        const PgQuery__ParseResult *tree = parse_copy(s, err);
        if (tree)
            return tree;
        struct token *t = s->tokens + (source_token(s, (int)err->at) - s->tokens);
        err->at = t->start;
        if (!slice_starts_with(slice_of(err->error.text), SLICE_LITERAL("syntax error")))
            return NULL;
        struct token *word = t > s->tokens && stands_as_operand(s, t - 1) ? t - 1 : t;
        if (s->is_strict || retries == MOST_RETRIES || !stands_as_operand(s, word)) {
            explain_syntax(s, t, &err->error);
            return NULL;
        }
        take_as_name(s, word);
    }
}

const PgQuery__ParseResult *source_parse(struct source *s, struct sql_error *err)
{
    const PgQuery__ParseResult *tree = parse_text(s, err);
    err->at = locate(s, err->at);
    return tree;
}

static const struct token *first_from(const struct source *s, size_t offset, bool in_copy)
{
    size_t low = 0, high = s->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((in_copy ? s->tokens[middle].copied : s->tokens[middle].place) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return &s->tokens[low];
}

const struct token *source_token(const struct source *s, int location)
{
    return first_from(s, (size_t)MAX(location, 0), true);
}

size_t source_place(const struct source *s, int location)
{
    return s->is_pinned ? s->pin : source_token(s, location)->place;
}

size_t source_find(const struct source *s, int kind, size_t at)
{
    for (const struct token *t = first_from(s, at, false); t->kind && !s->is_pinned; t++)
        if (t->kind == kind && !t->name.text)
            return t->place;
    return at;
}

const char *source_word(struct source *s, size_t at)
{
    return s->is_pinned ? "this" : arena_copy(&s->arena, spelling(s, first_from(s, at, false)));
}

static bool is_keyword(const struct source *s, const struct token *t, const char *word)
{
    size_t size = t->end - t->start;
    return t->keyword != PG_QUERY__KEYWORD_KIND__NO_KEYWORD && strlen(word) == size &&
           strncasecmp(s->text + t->start, word, size) == 0;
}

/* The grammar has folded it. */
static const char *as_written(struct source *s, const char *parsed, size_t at)
{
    size_t size = strlen(parsed), left = NEAR;
    for (const struct token *t = first_from(s, at, false); t->kind && left-- > 0; t++) {
        bool is_quoted = s->text[t->start] == '"';
        if (t->end - t->start == size + (is_quoted ? 2 : 0) &&
            strncasecmp(s->text + t->start + is_quoted, parsed, size) == 0)
            return is_quoted ? parsed : arena_copy(&s->arena, spelling(s, t));
    }
    return parsed;
}

struct name source_name(struct source *s, const char *parsed, size_t at)
{
    if (s->is_strict)
        return (struct name){s->ignores_case ? as_written(s, parsed, at) : parsed,
                             !s->ignores_case};
    if (isdigit((unsigned char)parsed[0]))
        return s->tokens[MIN(strtoul(parsed, NULL, 10), s->count)].name;
    for (const struct token *t = first_from(s, at, false); t->kind; t++)
        if (is_keyword(s, t, parsed))
            return (struct name){.text = arena_copy(&s->arena, spelling(s, t))};
    return (struct name){.text = parsed};
}

bool source_is_bracketed(const struct source *s, int location, int other)
{
    const struct token *first = source_token(s, MIN(location, other));
    const struct token *last = source_token(s, MAX(location, other));
    int depth = 0;
    for (; first < last; first++)
        depth += (first->kind == '(') - (first->kind == ')');
    return depth != 0;
}

struct name source_label(struct source *s, const PgQuery__ResTarget *item)
{
    const struct token *t = source_token(s, item->location);
    for (int depth = 0; t->kind && !s->is_strict && !isdigit((unsigned char)item->name[0]); t++) {
        depth += AMONG(t, '(', '[') - AMONG(t, ')', ']');
        if (depth == 0 && is_keyword(s, t, item->name) &&
            AMONG(t + 1, 0, ',', ')', ';', TOKEN(FROM), TOKEN(WHERE), TOKEN(GROUP_P), TOKEN(HAVING),
                  TOKEN(WINDOW), TOKEN(ORDER), TOKEN(LIMIT), TOKEN(OFFSET), TOKEN(FETCH),
                  TOKEN(UNION), TOKEN(INTERSECT), TOKEN(EXCEPT)))
            break;
    }
    return source_name(s, item->name, t->place);
}

const char *source_folded(struct source *s, struct name name)
{
    char *text = arena_copy(&s->arena, slice_of(name.text));
    for (char *c = text; *c && !name.is_quoted; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c += 'a' - 'A';
    return text;
}

#endif
