/* Counts of durations in buckets that widen with the value, so that a percentile is within about
 * 3% at any scale. Zeroed, it is empty. */
#ifndef ETL_BASE_HISTOGRAM_H
#define ETL_BASE_HISTOGRAM_H

#include <jansson.h>
#include <stdint.h>

enum {
    HISTOGRAM_BUCKETS = 37 * 16 /* enough for 30 years of milliseconds */
};

struct histogram {
    float weights[HISTOGRAM_BUCKETS];
    double total;
};

/* A value below 0 counts as 0. */
void histogram_add(struct histogram *h, int64_t value, double weight);
/* Multiplies every weight, to let old values fade. */
void histogram_scale(struct histogram *h, double factor);
/* The value that this share of the weight does not exceed. The histogram is not empty. */
int64_t histogram_quantile(const struct histogram *h, double share);

/* Empties it into an array of each bucket's value and then its weight. */
json_t *histogram_take(struct histogram *h);
void histogram_add_json(struct histogram *h, const json_t *taken);

#endif
