/* Says what is behind an error from libyaml, in terms of what to change. */
#ifndef ETL_CONFIG_SYNTAX_H
#define ETL_CONFIG_SYNTAX_H

#include "config/problems.h"

#include <yaml.h>

static inline struct place syntax_place(yaml_mark_t mark)
{
    return (struct place){(int)mark.line + 1, (int)mark.column + 1};
}

/* Adds the parser's error to `problems`. Returns true if it has also changed `text`, moving no
 * line, so that another try gets further. */
bool syntax_explain(const yaml_parser_t *parser, struct buf *text, struct problems *problems);

#endif
