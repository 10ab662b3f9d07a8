/* Options, declared as tables and checked into JSON: durations as milliseconds, sizes as bytes,
 * paths made absolute, commands as argument vectors. */
#ifndef ETL_CONFIG_OPTION_H
#define ETL_CONFIG_OPTION_H

#include "config/document.h"

#include <jansson.h>

enum role {
    ROLE_SOURCE = 1,
    ROLE_PROCESSOR = 2,
    ROLE_SINK = 4,
};

/* What checking a file needs throughout. */
struct checker {
    struct problems *problems;
    const char *folder;
    json_t *hidden;
    bool need_values;     /* an unset variable is a problem, not only in essential options */
    bool shuns_variables; /* a value with a variable is unknown, even if that is set */
};

struct option;

/* Gives the checked value; or NULL, having added any problem. */
typedef json_t *option_parser(struct checker *c, const struct option *option,
                              const struct node *node);

/* What the schema says of a value whose parser is the option's own. */
enum option_shape {
    SHAPE_USUAL, /* text; or with `item`, one or a list */
    SHAPE_MAP,   /* from any names to text */
    SHAPE_ANY,
};

/* A table ends with an entry that has no name. */
struct option {
    const char *name;
    option_parser *parse;
    const char *fallback; /* the default, as a user would write it */
    unsigned roles;       /* 0 for all */
    int64_t min, max;     /* a `max` of 0 is no limit */
    const char *words;    /* the choices, between '|'; for a duration, the word for no end */
    const struct option *members;
    option_parser *item; /* for option_list */
    bool not_empty;      /* for option_list */
    bool essential;      /* every command needs its value */
    enum option_shape shape;
    const char *help; /* a line for editors */
};

option_parser option_bool, option_int, option_size, option_duration, option_word;
/* Any text but none, and without NUL; a name as for stages; a path; bytes, perhaps none. */
option_parser option_text, option_name, option_path, option_bytes;
/* One field path, such as meta.id. */
option_parser option_field;
/* The name of a Kafka topic, of at most `max` characters. */
option_parser option_topic;
/* One `item` or a list of them, always an array. */
option_parser option_list;
option_parser option_command;
/* A map of `members`. With `words`, plain text is short for the first member. */
option_parser option_group;

/* For parsers. Each gives NULL. `option_expected` says "'NAME' must be WHAT, not ...". */
PRINTF_LIKE(3, 4) json_t *option_fail(struct checker *c, struct place at, const char *format, ...);
PRINTF_LIKE(4, 5)
json_t *option_expected(struct checker *c, const struct option *option, const struct node *node,
                        const char *what, ...);
/* The node's text with variables expanded, as a JSON string; or NULL, as for a parser. */
json_t *option_expand(struct checker *c, const struct option *option, const struct node *node,
                      const char *what);

#define OPTION_NAME_PATTERN "[A-Za-z][A-Za-z0-9_-]{0,63}"
bool option_is_name(const char *text);
const struct option *option_find(const struct option *table, const char *name, unsigned role);
/* Sets `values[name]`: to JSON null if the value is wrong or unknown. A map adds to one that is
 * there already. */
void option_read(struct checker *c, const struct option *option, const struct node *node,
                 json_t *values);
/* Adds the defaults of all that `values` lacks. */
void option_fill(struct checker *c, const struct option *table, unsigned role, json_t *values);
/* Says that `key` is unknown, with `nearest` (or NULL) as what was probably meant. */
void option_unknown(struct checker *c, const struct node *key, const char *nearest);

#endif
