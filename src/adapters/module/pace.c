#include "adapters/module/pace.h"

#include "base/mem.h"

enum {
    NAP_MARGIN = 3000,
    /* At this rate, what a pipe holds lasts for two naps. */
    NAP_BYTES_A_US = 128,
};

struct pace pace_begin(int64_t target, bool pays_start)
{
    return (struct pace){
        .size = 1, .target = target, .pays_start = pays_start, .start_cost = INT64_MAX};
}

void pace_learn(struct pace *p, size_t count, int64_t elapsed, int64_t slowest)
{
    if (p->pays_start) {
        p->start_cost = MIN(p->start_cost, elapsed);
        elapsed -= p->start_cost;
    }
    /* Shorter pauses come from the scheduler as often as from a record. */
    p->slowest = MAX(p->slowest / 2, slowest >= p->target / 3 ? slowest : 0);
    double each = MAX((double)elapsed / (double)count, (double)p->slowest);
    double fitting = (double)p->target / MAX(each, 0.01);
    /* A round that was not full is no reason to shrink, nor to grow past what it showed. */
    size_t grown = MAX(p->size, count * (p->pays_start && elapsed < p->target / 8 ? 8 : 2));
    p->size = MAX((size_t)MIN(fitting, (double)grown), 1);
}

void pace_fail(struct pace *p)
{
    p->size = MAX(p->size / 2, 1);
}

bool pace_allows_nap(size_t count, size_t bytes, size_t answered, int64_t elapsed)
{
    if (answered == 0 || answered >= count)
        return false;
    double whole = (double)elapsed * (double)count / (double)answered;
    return whole - (double)elapsed >= NAP_MARGIN && (double)bytes <= whole * NAP_BYTES_A_US;
}
