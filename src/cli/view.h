/* What `top` shows, and how keys change that. */
#ifndef ETL_CLI_VIEW_H
#define ETL_CLI_VIEW_H

#include "base/canvas.h"

#include <jansson.h>

/* Set `state_dir` and zero the rest. */
struct view {
    const char *state_dir;
    json_t *report;  /* the newest; NULL before the first */
    json_t *history; /* see grid.h */
    char *notice;    /* why the report is not up to date; or NULL */
    json_t *order;   /* the stages' names, as they are sorted */
    char *selected;  /* NULL until the user chooses: then it is the stage most in need */
    size_t sort;
    bool hides_details;
    int first, page; /* the rows that are in sight */
};

void view_free(struct view *v);

void view_note_report(struct view *v, json_t *report);
/* Until the next report. */
void view_note_trouble(struct view *v, const char *text);
/* A key of screen.h. Those that mean nothing are ignored. */
void view_press(struct view *v, int key);

void view_draw(struct view *v, struct canvas *c);

#endif
