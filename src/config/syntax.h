/* Says what is behind an error from libyaml, in terms of what to change. */
#ifndef ETL_CONFIG_SYNTAX_H
#define ETL_CONFIG_SYNTAX_H

#include "config/problems.h"

#include <yaml.h>

static inline struct place syntax_place(yaml_mark_t mark)
{
    return (struct place){(int)mark.line + 1, (int)mark.column + 1};
}

/* Makes the text UTF-8 if it is UTF-16, with a byte order mark or without. */
void syntax_decode(struct buf *text);

/* Adds a problem if unquoted text has what word processors put in place of quotes and spaces. */
void syntax_check_plain(struct slice text, struct place at, struct problems *problems);

/* Adds the parser's error to `problems`. Returns true if it has also changed `text`, moving no
 * line, so that another try gets further. */
bool syntax_explain(const yaml_parser_t *parser, struct buf *text, struct problems *problems);

#endif
