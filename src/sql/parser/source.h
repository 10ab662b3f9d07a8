/* A statement's text, its tokens and its syntax tree.
 *
 * PostgreSQL's grammar folds names to lower case, cuts them at 63 bytes, and reserves words that
 * are common in JSON. So it is given a copy of the text in which each name is the number of its
 * token, and the names and locations in the tree are to be read through this module. A strict
 * source is parsed as it is, with all that. */
#ifndef ETL_SQL_PARSER_SOURCE_H
#define ETL_SQL_PARSER_SOURCE_H
#ifdef HAVE_PG_QUERY

#include "sql/parser/library.h"

#define TOKEN(name) PG_QUERY__TOKEN__##name

struct name {
    const char *text; /* as it is written, without quotes */
    bool is_quoted;
};

struct token {
    int kind; /* a TOKEN(), or the character itself; 0 for the end of the text */
    PgQuery__KeywordKind keyword;
    size_t start, end;
    size_t place;     /* what errors and plans call its start */
    size_t copied;    /* where it starts in the copy */
    struct name name; /* has no text unless the copy has a number in its place */
};

struct source {
    const char *text;
    bool is_condition; /* the text follows "SELECT WHERE" */
    bool is_strict;
    bool ignores_case; /* even in quoted names */
    /* Gives the place for an offset, never less for a greater one. If NULL, that is the offset. */
    size_t (*locate)(const void *context, size_t offset);
    const void *context;
    bool is_pinned; /* every place is `pin` */
    size_t pin;
    struct token *tokens; /* without comments. One more, which is not counted, is the end */
    size_t count;
    struct arena arena; /* for the caller to free. The tree and the names are in it */
};

const PgQuery__ParseResult *source_parse(struct source *s, struct sql_error *err);

/* The token at a location in the tree, or else the next; and its place. */
const struct token *source_token(const struct source *s, int location);
size_t source_place(const struct source *s, int location);
/* The place of the first token of a kind from `at` on; `at` if there is none. */
size_t source_find(const struct source *s, int kind, size_t at);

/* Whether one of two locations is in more parentheses than the other. */
bool source_is_bracketed(const struct source *s, int location, int other);

/* The token that is written at `at`. */
const char *source_word(struct source *s, size_t at);

/* A name from the tree, which is written at `at` or soon after. */
struct name source_name(struct source *s, const char *parsed, size_t at);
/* The name after an item of a select list. */
struct name source_label(struct source *s, const PgQuery__ResTarget *item);
/* In lower case, unless it is quoted: for functions and types. */
const char *source_folded(struct source *s, struct name name);

#endif
#endif
