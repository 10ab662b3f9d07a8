#include "sql/functions/regex.h"

#include "sql/functions/cache.h"
#include "sql/functions/results.h"
#include "sql/values/cursor.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

enum {
    MOST_STEPS = 10000000,
    MOST_HEAP_KIB = 32 << 10,
    LONGEST_PATTERN = 32 << 10,
};

struct regex {
    pcre2_code *code;
    pcre2_match_context *limits;
    pcre2_match_data *match;
    const char *text; /* of the last match */
};

static void release(void *thing)
{
    struct regex *r = thing;
    pcre2_match_data_free(r->match);
    pcre2_match_context_free(r->limits);
    pcre2_code_free(r->code);
    free(r);
}

static bool read_flags(struct slice flags, uint32_t *options, struct error *err)
{
    static const struct {
        char letter;
        uint32_t set, clear;
    } known[] = {
        {'g', 0, 0},
        {'i', PCRE2_CASELESS, 0},
        {'c', 0, PCRE2_CASELESS},
        {'n', PCRE2_MULTILINE, PCRE2_DOTALL},
        {'m', PCRE2_MULTILINE, PCRE2_DOTALL},
        {'p', 0, PCRE2_MULTILINE | PCRE2_DOTALL},
        {'w', PCRE2_MULTILINE | PCRE2_DOTALL, 0},
        {'s', PCRE2_DOTALL, PCRE2_MULTILINE},
        {'x', PCRE2_EXTENDED, 0},
        {'t', 0, PCRE2_EXTENDED},
    };
    while (flags.size > 0) {
        struct slice flag = characters_next(&flags);
        size_t i = 0;
        while (i < COUNT_OF(known) && known[i].letter != *flag.data)
            i++;
        if (i == COUNT_OF(known))
            return error_set(err, "invalid regular expression option: \"%.*s\"", SHOWN(flag));
        *options = (*options & ~known[i].clear) | known[i].set;
    }
    return true;
}

/* After a backslash. PCRE2 has other meanings for some letters, and more letters. */
static bool translate_escape(struct buf *out, struct cursor *r, bool in_brackets, struct error *err)
{
    static const char *const meanings[] = {
        ['b'] = "\\x08", ['B'] = "\\\\", ['v'] = "\\x0b",      ['y'] = "\\b",
        ['Y'] = "\\B",   ['Z'] = "\\z",  ['m'] = "\\b(?=\\w)", ['M'] = "\\b(?<=\\w)",
    };
    if (cursor_done(r))
        return error_set(err, "it ends with a backslash");
    uint8_t letter = (uint8_t)*r->at++;
    int digits = letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    bool is_letter = letter < 0x80 && isalpha(letter);
    if (digits > 0 && r->end - r->at >= digits) {
        buf_format(out, "\\x{%.*s}", digits, r->at);
        r->at += digits;
    } else if (letter == 'd') {
        buf_add(out, slice_of(in_brackets ? "0-9" : "[0-9]"));
    } else if (letter == 'D' && !in_brackets) {
        buf_add(out, SLICE_LITERAL("[^0-9]"));
    } else if (letter < COUNT_OF(meanings) && meanings[letter] &&
               (!in_brackets || strchr("bBv", letter))) {
        buf_add(out, slice_of(meanings[letter]));
    } else if (!is_letter || strchr("aAcDefnrsStwWx", letter)) {
        buf_add(out, (struct slice){r->at - 2, 2});
    } else {
        return error_set(err, "invalid escape \\%c", letter);
    }
    return true;
}

/* After the opening bracket. Where a dot does not match a newline, neither does [^a]. */
static bool translate_brackets(struct buf *out, struct cursor *r, uint32_t options,
                               struct error *err)
{
    bool negated = cursor_take(r, '^');
    bool guarded = negated && !(options & PCRE2_DOTALL);
    buf_add(out, slice_of(guarded ? "(?:(?!\\n)[^" : negated ? "[^" : "["));
    if (cursor_take(r, ']'))
        buf_add_byte(out, ']');
    while (!cursor_take(r, ']')) {
        if (cursor_done(r))
            return error_set(err, "brackets [] not balanced");
        struct slice rest = slice_between(r->at, r->end);
        if (cursor_take(r, '\\')) {
            if (!translate_escape(out, r, true, err))
                return false;
            continue;
        }
        const char *end = slice_starts_with(rest, SLICE_LITERAL("[:"))
                              ? slice_find(rest, SLICE_LITERAL(":]"))
                              : NULL;
        r->at = end ? end + 2 : r->at + 1;
        buf_add(out, slice_between(rest.data, r->at));
    }
    buf_add(out, slice_of(guarded ? "])" : "]"));
    return true;
}

static bool translate(struct buf *out, struct slice pattern, uint32_t *options, struct error *err)
{
    if (pattern.size > LONGEST_PATTERN)
        return error_set(err, "it is longer than %d KiB", LONGEST_PATTERN >> 10);
    struct cursor r = cursor_over(pattern);
    struct cursor ahead = r;
    if (cursor_take(&ahead, '(') && cursor_take(&ahead, '?')) {
        struct slice flags = cursor_word(&ahead);
        if (flags.size > 0 && cursor_take(&ahead, ')')) {
            if (!read_flags(flags, options, err))
                return false;
            r = ahead;
        }
    }
    bool ok = true;
    while (ok && !cursor_done(&r)) {
        if (cursor_take(&r, '\\'))
            ok = translate_escape(out, &r, false, err);
        else if (cursor_take(&r, '['))
            ok = translate_brackets(out, &r, *options, err);
        else if (slice_starts_with(slice_between(r.at, r.end), SLICE_LITERAL("(*")))
            ok = error_set(err, "quantifier operand invalid");
        else
            buf_add_byte(out, *r.at++);
    }
    return ok;
}

static bool explain(int code, struct error *err)
{
    PCRE2_UCHAR text[200] = {0};
    pcre2_get_error_message(code, text, sizeof text);
    return error_set(err, "%s", (const char *)text);
}

static pcre2_code *compile(struct slice pattern, uint32_t options, struct error *err)
{
    struct buf theirs = {0};
    pcre2_code *code = NULL;
    if (translate(&theirs, pattern, &options, err)) {
        int problem = 0;
        PCRE2_SIZE at = 0;
        options |= PCRE2_UTF | PCRE2_UCP | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX;
        code = pcre2_compile((PCRE2_SPTR)buf_slice(&theirs).data, theirs.size, options, &problem,
                             &at, NULL);
        if (!code)
            explain(problem, err);
    }
    buf_free(&theirs);
    if (!code)
        error_wrap(err, "invalid regular expression \"%.*s\"", SHOWN(pattern));
    return code;
}

struct regex *regex_get(struct calling *c, struct slice pattern, struct slice flags)
{
    struct cache_key key = {release, pattern, PCRE2_DOTALL};
    if (!read_flags(flags, &key.options, c->err))
        return NULL;
    struct regex *r = cache_find(c, key);
    if (r)
        return r;
    pcre2_code *code = compile(pattern, key.options, c->err);
    if (!code)
        return NULL;
    /* If this fails, the pattern is interpreted. */
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    r = mem_zeroed(1, sizeof *r);
    *r = (struct regex){code, pcre2_match_context_create(NULL),
                        pcre2_match_data_create_from_pattern(code, NULL), NULL};
    if (!r->limits || !r->match)
        abort();
    pcre2_set_match_limit(r->limits, MOST_STEPS);
    pcre2_set_heap_limit(r->limits, MOST_HEAP_KIB);
    cache_keep(c, key, r);
    return r;
}

int regex_find(struct regex *r, struct slice text, size_t start, struct error *err)
{
    PCRE2_SPTR subject = (PCRE2_SPTR)text.data;
    r->text = text.data;
    int found =
        pcre2_match(r->code, subject, text.size, start, PCRE2_NO_UTF_CHECK, r->match, r->limits);
    if (found == PCRE2_ERROR_JIT_STACKLIMIT) {
        /* The interpreter's memory stays with the match data, so it must not be the cached one. */
        pcre2_match_data *deep = pcre2_match_data_create_from_pattern(r->code, NULL);
        if (!deep)
            abort();
        found = pcre2_match(r->code, subject, text.size, start, PCRE2_NO_UTF_CHECK | PCRE2_NO_JIT,
                            deep, r->limits);
        memcpy(pcre2_get_ovector_pointer(r->match), pcre2_get_ovector_pointer(deep),
               (regex_group_count(r) + 1) * 2 * sizeof(PCRE2_SIZE));
        pcre2_match_data_free(deep);
    }
    if (found >= PCRE2_ERROR_NOMATCH)
        return found >= 0;
    explain(found, err);
    error_wrap(err, "regular expression is too complex for this text");
    error_advise(err, "avoid repeating what itself repeats");
    return -1;
}

size_t regex_group_count(const struct regex *r)
{
    return pcre2_get_ovector_count(r->match) - 1;
}

struct slice regex_group(const struct regex *r, size_t group)
{
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(r->match);
    if (group > regex_group_count(r) || ends[2 * group] == PCRE2_UNSET)
        return SLICE_NONE;
    return slice_between(r->text + ends[2 * group], r->text + ends[2 * group + 1]);
}
