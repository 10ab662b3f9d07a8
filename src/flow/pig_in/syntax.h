/* Pig Latin as it is written: from text through tokens to the tree of one statement at a time.
 * All of it is in the flow's arena. After an error the tokens end, so every loop does. */
#ifndef ETL_FLOW_PIG_IN_SYNTAX_H
#define ETL_FLOW_PIG_IN_SYNTAX_H

#include "flow/flow.h"

/* The numbers are in the order in which they widen. */
enum pig_type {
    PIG_BYTEARRAY,
    PIG_BOOLEAN,
    PIG_INT,
    PIG_LONG,
    PIG_FLOAT,
    PIG_DOUBLE,
    PIG_BIGINTEGER,
    PIG_BIGDECIMAL,
    PIG_CHARARRAY,
    PIG_DATETIME,
    PIG_TUPLE,
    PIG_BAG,
    PIG_MAP,
    PIG_REST, /* any number of untyped fields, where there is no schema: a JSON array of text */
    PIG_NULL, /* the constant, until its place gives it a type */
};

/* A field of a schema; and once it is evaluated, where its value comes from. Items are never
 * changed, and their expressions are copied for each use. */
struct pig_item {
    const char *name; /* may be NULL */
    enum pig_type type;
    bool is_typed; /* in a schema: its type is written */
    /* The fields of a tuple or of a bag's tuples, or the value of a map; none if not known. */
    struct pig_item *members;
    size_t count;

    /* The value, as JSON if it is nested. Without one, a tuple is split: its members have theirs.
     * And a bag is a `bag`, or the list of split `tuples`. */
    struct expr *expr;
    struct pig_bag *bag;
    struct pig_item *tuples;
    size_t tuple_count;

    /* Where an untyped field, or the first of a PIG_REST, is in the lines of its file. */
    struct pig_origin *origin;
    size_t position;
    size_t column; /* among those of its step */
};

/* Text */

/* From `start` on, the preprocessor's result comes from the place `at`. */
struct pig_piece {
    size_t start, at;
    bool is_value; /* of a parameter, so that all of it is at that place */
};

struct pig_text {
    const char *data;
    struct pig_piece *pieces;
    size_t piece_count;
};

/* Puts the values of parameters into a stretch of a part, and takes out comments and the bodies of
 * macros. %declare and %default change `parameters`. */
struct pig_text pig_preprocess(struct flow *f, const struct part *part, struct slice stretch,
                               struct traits *parameters);

/* Tokens */

enum pig_token_kind {
    PIG_END,
    PIG_WORD,
    PIG_NUMBER,
    PIG_POSITION, /* $1, without the sign */
    PIG_STRING,   /* with its escapes undone */
    PIG_BACKTICKS,
    PIG_SYMBOL,
    PIG_COMMAND, /* of Grunt, such as SET and rmf. Its arguments follow as strings, and a ';' */
};

struct pig_token {
    enum pig_token_kind kind;
    const char *text;
    size_t at;
    bool is_value; /* it comes from a parameter */
};

struct pig_parser {
    struct binder *b;
    struct pig_token *tokens; /* the last is PIG_END */
    size_t count, next;
};

struct pig_parser pig_tokenize(struct binder *b, const struct pig_text *text);
const struct pig_token *pig_peek(const struct pig_parser *p, size_t ahead);
/* Whether it is that symbol, or that word in any case. */
bool pig_sees(const struct pig_parser *p, size_t ahead, const char *text);
bool pig_accept(struct pig_parser *p, const char *text);
void pig_expect(struct pig_parser *p, const char *text);
/* The text of the next token, which must be of that kind. `what` is as in "a path in quotes". */
const char *pig_take(struct pig_parser *p, enum pig_token_kind kind, const char *what);
void pig_unexpected(struct pig_parser *p, const char *wanted);

/* Expressions */

enum pig_node_kind {
    PIG_LITERAL,  /* `text`, of the type of `schema` */
    PIG_NAME,     /* `text` */
    PIG_INDEX,    /* $`index` */
    PIG_RANGE,    /* from args[0] to args[1], each of which may be NULL; * has neither */
    PIG_PROJECT,  /* args[0].(the others) */
    PIG_LOOKUP,   /* args[0]#`text` */
    PIG_CALL,     /* of the function `text`. The constants (..), {..} and [..] are calls too */
    PIG_CAST,     /* to `schema` */
    PIG_OPERATOR, /* `text`, spelled as in SQL; or "matches" */
    PIG_CHOICE,   /* conditions and their results in turn, and last what is given otherwise */
};

struct pig_node {
    enum pig_node_kind kind;
    size_t at;
    const char *text;
    size_t index;
    struct pig_item schema;
    struct pig_node **args;
    size_t count;
};

struct pig_node *pig_node_new(struct pig_parser *p, enum pig_node_kind kind, const char *text,
                              size_t at);
void pig_node_add(struct pig_parser *p, struct pig_node *node, struct pig_node *arg);
struct pig_node *pig_parse_expression(struct pig_parser *p);
/* An expression, a range of fields, or *. */
struct pig_node *pig_parse_fields(struct pig_parser *p);
/* With the dots of a Java class. */
const char *pig_parse_function_name(struct pig_parser *p);
/* What follows AS, as the members of a tuple. */
struct pig_item pig_parse_schema(struct pig_parser *p);
const char *pig_type_name(enum pig_type type);

/* Statements */

enum pig_verb {
    PIG_ASSIGN, /* A = B; in a block, any expression */
    PIG_LOAD,
    PIG_FILTER,
    PIG_FOREACH,
    PIG_GROUP,
    PIG_JOIN,
    PIG_CROSS,
    PIG_UNION,
    PIG_ORDER,
    PIG_LIMIT,
    PIG_DISTINCT,
    PIG_RANK,
    PIG_SAMPLE,
    PIG_STREAM,
    PIG_SPLIT,
    PIG_STORE,
    PIG_DUMP,
    PIG_DEFINE,
    PIG_MACRO,
    PIG_EXPAND,
    PIG_GRUNT,
    PIG_FOREIGN, /* valid, but a black box: `text` is its keyword */
};

/* A key, or something that is generated. */
struct pig_term {
    struct pig_node *node;
    bool is_descending, is_flattened;
    struct pig_item schema; /* after AS */
};

struct pig_input {
    size_t at;
    const char *alias;
    struct pig_statement *inner; /* or an operator in parentheses */
    struct pig_node *bag;        /* or, in a block, an expression */
    struct pig_term *keys;       /* none for ALL */
    size_t key_count;
    bool is_inner;
};

struct pig_words {
    const char **list;
    size_t count;
};

/* A function with the arguments of its constructor; or a command. */
struct pig_function {
    const char *name, *command;
    struct pig_words args;
    size_t at;
    struct pig_function *input, *output; /* how a command's streams are laid out, or NULL */
    const char *obstacle;                /* a clause of it that cannot be translated, or NULL */
};

struct pig_statement {
    enum pig_verb verb;
    size_t at;
    const char *alias, *text; /* `text` is a path, or the name of a command or a macro */
    struct pig_input *inputs;
    size_t input_count;
    struct pig_node *node; /* a condition or a count */
    struct pig_term *terms;
    size_t term_count;
    struct pig_statement **block; /* before GENERATE; the filters of a SPLIT */
    size_t block_count;
    struct pig_function function;
    struct pig_item schema;
    enum join_kind join;
    bool is_dense, is_on_schema;
    const char *strategy, *parallel;
    struct pig_words words, results; /* arguments or parameters, and what a macro gives */
    size_t body_start, body_end;     /* the places of a macro's braces */
};

/* NULL at the end, and after an error. */
struct pig_statement *pig_parse_statement(struct pig_parser *p);
/* An operator, after "alias =". Gives false, having taken nothing, if none begins here. */
bool pig_parse_operator(struct pig_parser *p, struct pig_statement *s, bool is_nested);
struct pig_statement *pig_statement_new(struct pig_parser *p, enum pig_verb verb);
void pig_parse_input(struct pig_parser *p, struct pig_statement *s, bool is_nested);
struct pig_function pig_parse_function(struct pig_parser *p);
/* Passes over the rest of a statement that is a black box. */
void pig_skip_foreign(struct pig_parser *p, struct pig_statement *s, const char *keyword);

#endif
