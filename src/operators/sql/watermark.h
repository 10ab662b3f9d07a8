/* How far time has come in the inputs of some windows. It does no I/O, and is told the time.
 *
 * Each partition of each stream is a *lane*, whose time is the latest that its records have had.
 * The slowest lane gives the time. One with nothing to say would hold it for ever, but silence
 * proves nothing while records wait unread. So only a *survey* lets time pass a lane: the stage
 * notes where its inputs end, reads up to there, and then knows that nothing earlier is left. */
#ifndef ETL_OPERATORS_SQL_WATERMARK_H
#define ETL_OPERATORS_SQL_WATERMARK_H

#include "operators/sql/timeline.h"

struct lane_time {
    int64_t time;   /* FAR_PAST before its first record */
    int64_t heard;  /* when that last came, by the wall clock */
    int64_t marked; /* `time` as the last survey began */
};

struct stream_time {
    char *input;
    bool is_passed; /* windows have closed without it since its last record */
    bool in_order;  /* its partitions were dealt from one sequence */
    int64_t cut;    /* see windows_reopen() */
    struct lane_time *lanes;
    size_t lane_count;
};

struct watermark {
    struct stream_time *streams;
    size_t count;
    int64_t idle; /* the silence after which a lane may be passed */
};

int64_t watermark_of_stream(const struct stream_time *s); /* its latest lane's time */
int64_t watermark_slowest(const struct watermark *w);
int64_t watermark_latest(const struct watermark *w);

/* The wall time from which a survey would bring the time to `needed`; or CLOCK_NEVER. */
int64_t watermark_wish(const struct watermark *w, int64_t needed);
void watermark_begin_survey(struct watermark *w);
/* The time that is reached once the survey which `began` then is over. If the inputs are
 * `complete`, no partition of a stream has more to come. */
int64_t watermark_end_survey(const struct watermark *w, int64_t began, bool complete);

#endif
