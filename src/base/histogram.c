#include "base/histogram.h"

#include "base/mem.h"

#include <string.h>

/* A bucket is a value's highest 5 bits, and how far they are shifted. */
enum {
    STEP_BITS = 4,
    STEPS = 1 << STEP_BITS,
};

static int bucket_of(int64_t value)
{
    int shift = 0;
    while (value >> shift >= 2L * STEPS)
        shift++;
    return MIN(shift * STEPS + (int)(value >> shift), HISTOGRAM_BUCKETS - 1);
}

static int64_t middle_of(int bucket)
{
    int shift = MAX(bucket / STEPS - 1, 0);
    return ((int64_t)(bucket - shift * STEPS) << shift) + ((int64_t)1 << shift) / 2;
}

void histogram_add(struct histogram *h, int64_t value, double weight)
{
    h->weights[bucket_of(MAX(value, 0))] += (float)weight;
    h->total += weight;
}

void histogram_scale(struct histogram *h, double factor)
{
    for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
        h->weights[i] *= (float)factor;
    h->total *= factor;
}

int64_t histogram_quantile(const struct histogram *h, double share)
{
    double left = share * h->total;
    int last = 0;
    for (int i = 0; i < HISTOGRAM_BUCKETS && left > 0; i++) {
        left -= h->weights[i];
        last = h->weights[i] > 0 ? i : last;
    }
    return middle_of(last);
}

json_t *histogram_take(struct histogram *h)
{
    json_t *taken = json_array();
    for (int i = 0; h->total > 0 && i < HISTOGRAM_BUCKETS; i++) {
        if (h->weights[i] > 0) {
            json_array_append_new(taken, json_integer(middle_of(i)));
            json_array_append_new(taken, json_real(h->weights[i]));
        }
    }
    memset(h, 0, sizeof *h);
    return taken;
}

void histogram_add_json(struct histogram *h, const json_t *taken)
{
    for (size_t i = 0; i + 1 < json_array_size(taken); i += 2)
        histogram_add(h, json_integer_value(json_array_get(taken, i)),
                      json_number_value(json_array_get(taken, i + 1)));
}
