#include "operators/sql/watermark.h"

#include "base/clock.h"

int64_t watermark_of_stream(const struct stream_time *s)
{
    int64_t latest = FAR_PAST;
    for (size_t i = 0; i < s->lane_count; i++)
        latest = MAX(latest, s->lanes[i].time);
    return latest;
}

int64_t watermark_slowest(const struct watermark *w)
{
    int64_t slowest = CLOCK_NEVER;
    for (const struct stream_time *s = w->streams; s < w->streams + w->count; s++)
        for (size_t i = 0; i < s->lane_count; i++)
            slowest = MIN(slowest, s->lanes[i].time);
    return slowest;
}

int64_t watermark_latest(const struct watermark *w)
{
    int64_t latest = FAR_PAST;
    for (size_t i = 0; i < w->count; i++)
        latest = MAX(latest, watermark_of_stream(&w->streams[i]));
    return latest;
}

int64_t watermark_wish(const struct watermark *w, int64_t needed)
{
    if (watermark_latest(w) < needed)
        return CLOCK_NEVER;
    int64_t wish = 0;
    for (const struct stream_time *s = w->streams; s < w->streams + w->count; s++) {
        if (s->in_order && watermark_of_stream(s) >= needed)
            continue;
        for (size_t i = 0; i < s->lane_count; i++)
            if (s->lanes[i].time < needed)
                wish = MAX(wish, clock_after(s->lanes[i].heard, w->idle));
    }
    return wish;
}

void watermark_begin_survey(struct watermark *w)
{
    for (struct stream_time *s = w->streams; s < w->streams + w->count; s++)
        for (size_t i = 0; i < s->lane_count; i++)
            s->lanes[i].marked = s->lanes[i].time;
}

int64_t watermark_end_survey(const struct watermark *w, int64_t began, bool complete)
{
    int64_t reached = CLOCK_NEVER;
    int64_t latest_of_all = FAR_PAST;
    for (const struct stream_time *s = w->streams; s < w->streams + w->count; s++) {
        int64_t latest = FAR_PAST;
        int64_t slowest = CLOCK_NEVER;
        for (const struct lane_time *l = s->lanes; l < s->lanes + s->lane_count; l++) {
            latest = MAX(latest, l->marked);
            if (clock_after(l->heard, w->idle) > began)
                slowest = MIN(slowest, l->marked);
        }
        if (slowest != CLOCK_NEVER)
            reached = MIN(reached, s->in_order || complete ? latest : slowest);
        latest_of_all = MAX(latest_of_all, latest);
    }
    return MIN(reached, latest_of_all);
}
