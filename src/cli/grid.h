/* The table of stages on a terminal, with the most telling columns that fit its width. */
#ifndef ETL_CLI_GRID_H
#define ETL_CLI_GRID_H

#include "base/canvas.h"

#include <jansson.h>

enum {
    GRID_COLUMNS = 19,
    GRID_HISTORY = 24, /* the most rates that a sparkline shows */
};

struct grid {
    const json_t *report;  /* see supervisor/report.h */
    const json_t *history; /* an array of past rates for each stage; NULL unless it is redrawn */
    const char *selected;  /* or NULL */
    const char *sorted_by; /* a column's title; or NULL */
    int name_width, state_width;
    int widths[GRID_COLUMNS]; /* 0 for those left out */
};

/* Sets the widths. Those of a grid that is redrawn leave room for the figures to change. */
void grid_lay_out(struct grid *g, const struct canvas *c);
void grid_draw_titles(const struct grid *g, struct canvas *c);
void grid_draw_row(const struct grid *g, struct canvas *c, const char *name);

/* Adds the report's rates to `*history`, which may be NULL, and forgets stages that have gone. */
void grid_note_rates(json_t **history, const json_t *report);

/* Lends what the column with this title shows of a stage; NULL or null if that is not known. */
const json_t *grid_value(const char *title, const json_t *stage);

/* How a stage is doing, in one word: its state, unless it is stale or the bottleneck. */
struct condition {
    const char *word, *glyph, *ascii_glyph;
    int style;
    bool stands_out;
};

/* One of a table in which the more urgent come first. */
const struct condition *grid_condition(const json_t *report, const char *name);

#endif
