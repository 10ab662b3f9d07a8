/* The status document of supervisor/report.h, for people to read. */
#ifndef ETL_CLI_BOARD_H
#define ETL_CLI_BOARD_H

#include "base/canvas.h"

#include <jansson.h>

/* All of it, on stdout: fitted to a terminal, or else with exact numbers in fixed columns. */
void board_print(const json_t *report);
void board_print_stage(const json_t *report, const char *name);

/* Does not end the line. */
void board_draw_heading(struct canvas *c, const json_t *report);
/* Failing and stale stages and the bottleneck, each in at most `most_lines`; the bottleneck has as
 * many again for advice. */
void board_draw_troubles(struct canvas *c, const json_t *report, int most_lines);

#endif
