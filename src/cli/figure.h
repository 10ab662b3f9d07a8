/* Numbers of the status document, rounded to about five columns. Null, or absent, gives "-". */
#ifndef ETL_CLI_FIGURE_H
#define ETL_CLI_FIGURE_H

#include <jansson.h>

struct figure {
    char text[96];
};

struct figure figure_count(const json_t *value);   /* 9999, 12.3k, 4.5M */
struct figure figure_rate(const json_t *value);    /* 0.02, 1.5, 12.3k */
struct figure figure_ms(const json_t *value);      /* 0.4ms, 1.5s, 12m */
struct figure figure_seconds(const json_t *value); /* the same */
struct figure figure_share(const json_t *value);   /* 97% */
struct figure figure_bytes(const json_t *value);   /* 12MiB */
/* "in 5m" or "3s ago", of two times in RFC 3339. */
struct figure figure_when(const json_t *time, const json_t *now);
/* From the first to the second, in seconds. */
double figure_interval(const json_t *from, const json_t *to);

#endif
