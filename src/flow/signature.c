#include "flow/signature.h"

#include "sql/build.h"

#include <ctype.h>

enum word {
    WORD_BOOLEAN,
    WORD_SMALLINT,
    WORD_INTEGER,
    WORD_BIGINT,
    WORD_NUMERIC,
    WORD_REAL,
    WORD_DOUBLE,
    WORD_TEXT,
    WORD_CHAR,
    WORD_DATE,
    WORD_TIME,
    WORD_TIMESTAMP,
    WORD_TIMESTAMPTZ,
    WORD_INTERVAL,
    WORD_JSON,
    WORD_UNKNOWN,
};

#define BIT(name) (1U << WORD_##name)
#define WHOLE (BIT(SMALLINT) | BIT(INTEGER) | BIT(BIGINT))

/* The types, in the order above, and then the classes. */
static const struct {
    const char *text;
    unsigned fits;
    char letter;
    enum type type;
    int width;
} words[] = {
    {"boolean", BIT(BOOLEAN), 'b', TYPE_BOOLEAN, 0},
    {"smallint", BIT(SMALLINT), 'i', TYPE_INTEGER, 2},
    {"integer", BIT(SMALLINT) | BIT(INTEGER), 'i', TYPE_INTEGER, 4},
    {"bigint", BIT(BIGINT), 'i', TYPE_INTEGER, 8},
    {"numeric", BIT(NUMERIC), 'n', TYPE_NUMERIC, 0},
    {"real", BIT(REAL), 'f', TYPE_FLOAT, 4},
    {"double", BIT(DOUBLE), 'f', TYPE_FLOAT, 8},
    {"text", BIT(TEXT) | BIT(CHAR), 't', TYPE_TEXT, 0},
    {"char", BIT(CHAR), 't', TYPE_TEXT, 0},
    {"date", BIT(DATE), 'd', TYPE_DATE, 0},
    {"time", BIT(TIME), '?', TYPE_TIME, 0},
    {"timestamp", BIT(TIMESTAMP), '?', TYPE_TIMESTAMP, 0},
    {"timestamptz", BIT(TIMESTAMPTZ), 'z', TYPE_TIMESTAMPTZ, 0},
    {"interval", BIT(INTERVAL), 'v', TYPE_INTERVAL, 0},
    {"json", BIT(JSON), 'j', TYPE_JSON, 0},
    {"unknown", BIT(UNKNOWN), '?', TYPE_ANY, 0},
    {"any", ~0U, '?', TYPE_ANY, 0},
    {"number", WHOLE | BIT(NUMERIC) | BIT(REAL) | BIT(DOUBLE), '?', TYPE_ANY, 0},
    {"whole", WHOLE, 'i', TYPE_ANY, 0},
    {"float", BIT(REAL) | BIT(DOUBLE), 'f', TYPE_ANY, 0},
    {"moment", BIT(DATE) | BIT(TIMESTAMP) | BIT(TIMESTAMPTZ), '?', TYPE_ANY, 0},
};

static enum word word_of(struct declared_type type)
{
    enum word w = WORD_BOOLEAN;
    while (w < WORD_UNKNOWN &&
           (words[w].type != type.type || (words[w].width && words[w].width != type.width)))
        w++;
    return type.is_padded ? WORD_CHAR : w;
}

const char *signature_word(struct declared_type type)
{
    return words[word_of(type)].text;
}

static size_t find_word(struct slice text)
{
    size_t i = 0;
    while (i < COUNT_OF(words) && !slice_equal(text, slice_of(words[i].text)))
        i++;
    return i;
}

bool signature_type(struct slice word, struct declared_type *type)
{
    size_t i = find_word(word);
    if (i >= WORD_UNKNOWN)
        return false;
    *type = (struct declared_type){.type = words[i].type,
                                   .width = words[i].width,
                                   .precision = -1,
                                   .is_padded = i == WORD_CHAR};
    return true;
}

/* Gives what follows it, or NULL. */
static const char *parse_wanted(const char *text, struct wanted *w, struct error *err)
{
    const char *quote = *text == '\'' ? strchr(text + 1, '\'') : NULL;
    if (quote) {
        *w = (struct wanted){BIT(TEXT) | BIT(CHAR), true, slice_between(text + 1, quote)};
        return quote + 1;
    }
    *w = (struct wanted){.is_constant = strncmp(text, "constant ", strlen("constant ")) == 0};
    text += w->is_constant ? strlen("constant ") : 0;
    struct slice word = {text, strcspn(text, ",) ")};
    size_t i = find_word(word);
    if (isdigit((unsigned char)text[*text == '-'])) {
        *w = (struct wanted){words[find_word(SLICE_LITERAL("number"))].fits, true, word};
    } else if (i < COUNT_OF(words)) {
        w->words = words[i].fits;
    } else {
        error_set(err, "'%.*s' is no type; write one such as text, bigint, number or any",
                  (int)word.size, word.data);
        return NULL;
    }
    return text + word.size;
}

bool signature_parse(const char *key, struct arena *a, struct signature *s, struct error *err)
{
    const char *text = strchr(key, '(');
    if (text && text > key) {
        size_t most = 1;
        for (const char *comma = text; (comma = strchr(comma + 1, ','));)
            most++;
        *s = (struct signature){.name = slice_between(key, text),
                                .args = arena_zeroed(a, most, sizeof *s->args)};
        bool goes_on = text[1] != ')';
        for (text += !goes_on; goes_on;) {
            text += 1 + strspn(text + 1, " ");
            s->takes_more = strncmp(text, "...", 3) == 0;
            text = s->takes_more ? text + 3 : parse_wanted(text, &s->args[s->count++], err);
            if (!text)
                return false;
            text += strspn(text, " ");
            goes_on = *text == ',' && !s->takes_more;
        }
        if (strcmp(text, ")") == 0)
            return true;
    }
    return error_set(err, "this is no call; write a name and its arguments, as in f(text, any)");
}

static bool fits(const struct wanted *w, const struct expr *x)
{
    if (!(w->words & 1U << word_of(expr_declared(x))))
        return false;
    if (w->is_constant && (x->kind != EXPR_CONSTANT || value_is_null(x->constant)))
        return false;
    if (!w->constant.data)
        return true;
    struct buf text = {0};
    value_add_text(&text, x->constant);
    bool is_equal = slice_equal(buf_slice(&text), w->constant);
    buf_free(&text);
    return is_equal;
}

bool signature_fits(const struct signature *s, struct expr *const *args, size_t count)
{
    bool ok = s->takes_more ? count >= s->count : count == s->count;
    for (size_t i = 0; ok && i < s->count; i++)
        ok = fits(&s->args[i], args[i]);
    return ok;
}

const char *signature_takes(const struct signature *s, struct arena *a)
{
    char *takes = arena_zeroed(a, s->count + sizeof "|?*", 1);
    for (size_t i = 0; i < s->count; i++) {
        size_t w = 0;
        while (w < COUNT_OF(words) && words[w].fits != s->args[i].words)
            w++;
        takes[i] = (char)(w < COUNT_OF(words) ? words[w].letter : '?');
    }
    if (s->takes_more)
        memcpy(takes + s->count, "|?*", sizeof "|?*");
    return takes;
}
