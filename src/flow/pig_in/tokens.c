/* Cuts preprocessed text into tokens, and hands them to the parser. */
#include "flow/pig_in/syntax.h"

#include "sql/values/characters.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define DIGITS "0123456789"

enum {
    MOST_TOKENS = 1000000,
    LONGEST_WORD = 1024,
};

struct lexer {
    struct pig_parser out;
    const struct pig_text *text;
    const char *at;
    size_t piece;
    size_t braces;
};

static const char *const grunt_commands[] = {
    "set",      "register",  "rmf",           "rm",          "fs",   "sh",      "exec", "run",
    "describe", "explain",   "cat",           "cd",          "cp",   "mkdir",   "mv",   "pwd",
    "ls",       "quit",      "copyfromlocal", "copytolocal", "help", "aliases", "kill", "clear",
    "history",  "illustrate"};

static size_t place_at(struct lexer *l, const char *at)
{
    size_t offset = (size_t)(at - l->text->data);
    while (l->piece + 1 < l->text->piece_count && l->text->pieces[l->piece + 1].start <= offset)
        l->piece++;
    const struct pig_piece *piece = &l->text->pieces[l->piece];
    return piece->at + (piece->is_value ? 0 : offset - piece->start);
}

static void add(struct lexer *l, enum pig_token_kind kind, const char *start, struct slice text)
{
    size_t at = place_at(l, start);
    if (l->out.count == MOST_TOKENS)
        refuse(l->out.b, at, "the script is too long; split it");
    if ((kind == PIG_WORD || kind == PIG_NUMBER) && text.size > LONGEST_WORD)
        refuse(l->out.b, at, "this is longer than %d characters", LONGEST_WORD);
    *APPEND(l->out.b, l->out.tokens, l->out.count) = (struct pig_token){
        kind, arena_copy(binder_arena(l->out.b), text), at, l->text->pieces[l->piece].is_value};
}

static void add_until(struct lexer *l, enum pig_token_kind kind, const char *end)
{
    add(l, kind, l->at, slice_between(l->at + (kind == PIG_POSITION), end));
    l->at = end;
}

/* The four digits after \u; or -1. */
static long unit_at(const char *text)
{
    if (text[0] != '\\' || text[1] != 'u')
        return -1;
    char digits[5] = {0};
    for (size_t i = 0; i < 4; i++)
        if (!isxdigit((unsigned char)(digits[i] = text[2 + i])))
            return -1;
    return strtol(digits, NULL, 16);
}

static void take_escape(struct lexer *l, struct buf *out)
{
    static const char letters[] = "ntrbf\\'", meanings[] = "\n\t\r\b\f\\'";
    const char *letter = l->at[1] ? strchr(letters, l->at[1]) : NULL;
    long code = unit_at(l->at), low = code >> 10 == 0x36 ? unit_at(l->at + 6) : -1;
    if (letter) {
        buf_add_byte(out, meanings[letter - letters]);
        l->at += 2;
    } else if (low >> 10 == 0x37) {
        character_add(out, (uint32_t)(0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff)));
        l->at += 12;
    } else if (code > 0 && code >> 11 != 0x1b) {
        character_add(out, (uint32_t)code);
        l->at += 6;
    } else {
        refuse(l->out.b, place_at(l, l->at),
               "this escape is not valid; write \\\\ for a backslash");
    }
}

static void take_quoted(struct lexer *l)
{
    const char *start = l->at++;
    struct buf text = {0};
    while (*l->at && *l->at != *start && !binder_error(l->out.b)) {
        if (*l->at == '\\' && *start == '\'') {
            take_escape(l, &text);
        } else {
            l->at += l->at[0] == '\\' && l->at[1] == '\\';
            buf_add_byte(&text, *l->at++);
        }
    }
    if (!*l->at)
        refuse(l->out.b, place_at(l, start), "this has no closing quote");
    if (!binder_error(l->out.b))
        add(l, *start == '`' ? PIG_BACKTICKS : PIG_STRING, start, buf_slice(&text));
    l->at += *l->at != '\0';
    buf_free(&text);
}

static const char *end_of_number(const char *at)
{
    at += strspn(at, DIGITS);
    if (at[0] == '.' && at[1] != '.')
        at += 1 + strspn(at + 1, DIGITS);
    if (*at == 'e' || *at == 'E') {
        const char *digits = at + 1 + (at[1] == '-' || at[1] == '+');
        at = isdigit((unsigned char)*digits) ? digits + strspn(digits, DIGITS) : at;
    }
    if (strncasecmp(at, "bd", 2) == 0 || strncasecmp(at, "bi", 2) == 0)
        return at + 2;
    return at + (*at && strchr("lLfF", *at));
}

static const char *end_of_word(const char *at)
{
    while (isalnum((unsigned char)*at) || *at == '_' || (at[0] == ':' && at[1] == ':'))
        at += *at == ':' ? 2 : 1;
    return at;
}

static bool is_command(const struct lexer *l, const char *end)
{
    const struct pig_token *last = l->out.count > 0 ? &l->out.tokens[l->out.count - 1] : NULL;
    char next = end[strspn(end, " \t\r\n")];
    if (l->braces > 0 || next == '=' || next == '(' ||
        (last && (last->kind != PIG_SYMBOL || !strchr(";}", *last->text))))
        return false;
    size_t size = (size_t)(end - l->at);
    for (size_t i = 0; i < COUNT_OF(grunt_commands); i++)
        if (strlen(grunt_commands[i]) == size && strncasecmp(grunt_commands[i], l->at, size) == 0)
            return true;
    return false;
}

/* A command ends with its line, if not with a semicolon. */
static void take_arguments(struct lexer *l)
{
    while (!binder_error(l->out.b) && !strchr(";\r\n", *(l->at += strspn(l->at, " \t")))) {
        if (*l->at == '\'')
            take_quoted(l);
        else
            add_until(l, PIG_STRING, l->at + strcspn(l->at, " \t;\r\n"));
    }
    add(l, PIG_SYMBOL, l->at, SLICE_LITERAL(";"));
}

static void take_symbol(struct lexer *l)
{
    static const char *const pairs[] = {"==", "!=", "<=", ">=", "..", "=>"};
    size_t size = strchr("()[]{},;:.#?=<>+-*/%@$", *l->at) ? 1 : 0;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        size = strncmp(l->at, pairs[i], 2) == 0 ? 2 : size;
    if (size == 0)
        refuse(l->out.b, place_at(l, l->at), "%s",
               *l->at == '"' ? "Pig's text is in single quotes; write '...'"
                             : "this character has no meaning in Pig Latin");
    l->braces += *l->at == '{';
    l->braces -= *l->at == '}' && l->braces > 0;
    add_until(l, PIG_SYMBOL, l->at + size);
}

struct pig_parser pig_tokenize(struct binder *b, const struct pig_text *text)
{
    struct lexer l = {.out = {.b = b}, .text = text, .at = text->data};
    while (!binder_error(b) && *(l.at += strspn(l.at, " \t\r\n\f"))) {
        if (*l.at == '\'' || *l.at == '`') {
            take_quoted(&l);
        } else if (isdigit((unsigned char)l.at[*l.at == '.'])) {
            add_until(&l, PIG_NUMBER, end_of_number(l.at));
        } else if (*l.at == '$' && isdigit((unsigned char)l.at[1])) {
            add_until(&l, PIG_POSITION, l.at + 1 + strspn(l.at + 1, DIGITS));
        } else if (!isalpha((unsigned char)*l.at)) {
            take_symbol(&l);
        } else if (is_command(&l, end_of_word(l.at))) {
            add_until(&l, PIG_COMMAND, end_of_word(l.at));
            take_arguments(&l);
        } else {
            add_until(&l, PIG_WORD, end_of_word(l.at));
        }
    }
    add_until(&l, PIG_END, l.at);
    return l.out;
}

const struct pig_token *pig_peek(const struct pig_parser *p, size_t ahead)
{
    return &p->tokens[binder_error(p->b) ? p->count - 1 : MIN(p->next + ahead, p->count - 1)];
}

bool pig_sees(const struct pig_parser *p, size_t ahead, const char *text)
{
    const struct pig_token *t = pig_peek(p, ahead);
    return (t->kind == PIG_WORD || t->kind == PIG_SYMBOL) && strcasecmp(t->text, text) == 0;
}

bool pig_accept(struct pig_parser *p, const char *text)
{
    bool is_there = pig_sees(p, 0, text);
    p->next += is_there;
    return is_there;
}

void pig_unexpected(struct pig_parser *p, const char *wanted)
{
    const struct pig_token *t = pig_peek(p, 0);
    if (t->kind == PIG_END)
        refuse(p->b, t->at, "expected %s, but the script ends", wanted);
    else
        refuse(p->b, t->at, "expected %s, not '%s%.40s'", wanted,
               t->kind == PIG_POSITION ? "$" : "", t->text);
}

void pig_expect(struct pig_parser *p, const char *text)
{
    if (!pig_accept(p, text))
        pig_unexpected(p, isalpha((unsigned char)*text) ? text : binder_format(p->b, "'%s'", text));
}

const char *pig_take(struct pig_parser *p, enum pig_token_kind kind, const char *what)
{
    if (pig_peek(p, 0)->kind == kind)
        return p->tokens[p->next++].text;
    pig_unexpected(p, what);
    return "";
}
