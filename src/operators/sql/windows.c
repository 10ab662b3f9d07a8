#include "operators/sql/windows.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/spec.h"
#include "operators/sql/inputs.h"

#include <stdlib.h>

enum {
    /* How long a record may take from getting its time to being committed. */
    COMMIT_DELAY_MS = 500
};

static void open_stream(struct windows *w, size_t index, const char *name)
{
    size_t input = inputs_index(host_spec(w->host), name);
    const json_t *spec = json_array_get(json_object_get(host_spec(w->host), "inputs"), input);
    struct stream_time *s = &w->mark.streams[index];
    s->input = mem_string(name);
    s->in_order = spec_bool(spec, "in_order");
    s->cut = FAR_PAST;
    s->lane_count = (size_t)host_partitions(w->host, input);
    w->awaits_end |=
        host_runs_once(w->host) && !w->by_proctime && !s->in_order && s->lane_count > 1;
    s->lanes = mem_zeroed(s->lane_count, sizeof *s->lanes);
    for (size_t i = 0; i < s->lane_count; i++)
        s->lanes[i] = (struct lane_time){FAR_PAST, clock_wall(), FAR_PAST};
    w->panes[index] = (struct panes){w->host, w->id, (int64_t)index, .last_stored = CLOCK_NEVER};
}

/* An input may have another number of partitions by now, as after a migration. Silence while the
 * topology was down counts only under `run`, which is down most of the time. */
static void load_stream(struct windows *w, size_t index, struct unpacker *u)
{
    struct stream_time *s = &w->mark.streams[index];
    w->panes[index].set = w->id;
    w->panes[index].serial = (int64_t)unpack_u64(u);
    s->cut = (int64_t)unpack_u64(u);
    uint32_t count = unpack_u32(u);
    for (size_t i = 0; i < count && !u->overrun; i++) {
        int64_t time = (int64_t)unpack_u64(u);
        int64_t heard = (int64_t)unpack_u64(u);
        if (i < s->lane_count)
            s->lanes[i].time = time;
        if (i < s->lane_count && host_runs_once(w->host))
            s->lanes[i].heard = heard;
    }
}

static bool load(struct windows *w, struct slice note)
{
    struct unpacker u = {.rest = note};
    struct error err;
    if (!chunk_check_format(&u, &err)) {
        host_abort(w->host, &err);
        return false;
    }
    int64_t *fields[] = {&w->id, &w->done, &w->open, &w->earliest, &w->repeated, &w->stored};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = (int64_t)unpack_u64(&u);
    for (size_t i = 0; i < w->mark.count; i++)
        load_stream(w, i, &u);
    return true;
}

void windows_save(struct windows *w)
{
    if (!w->changed)
        return;
    w->changed = false;
    struct buf note = {0};
    buf_add_byte(&note, SQL_FORMAT);
    int64_t fields[] = {w->id, w->done, w->open, w->earliest, w->repeated, w->stored};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        pack_u64(&note, (uint64_t)fields[i]);
    for (size_t i = 0; i < w->mark.count; i++) {
        const struct stream_time *s = &w->mark.streams[i];
        panes_save(&w->panes[i]);
        pack_u64(&note, (uint64_t)w->panes[i].serial);
        pack_u64(&note, (uint64_t)s->cut);
        pack_u32(&note, (uint32_t)s->lane_count);
        for (size_t lane = 0; lane < s->lane_count; lane++) {
            pack_u64(&note, (uint64_t)s->lanes[lane].time);
            pack_u64(&note, (uint64_t)s->lanes[lane].heard);
        }
    }
    host_put(w->host, NULL, SPACE_OPERATOR, buf_slice(&w->key), buf_slice(&note));
    buf_free(&note);
}

static bool find_due(struct windows *w)
{
    int64_t first = CLOCK_NEVER;
    for (size_t i = 0; i < w->mark.count; i++) {
        int64_t pane = 0;
        if (!panes_first(&w->panes[i], w->begun, &pane))
            return false;
        first = MIN(first, pane);
    }
    w->due = first == CLOCK_NEVER ? first : MAX(timeline_first(w->line, first), w->begun);
    return true;
}

struct windows *windows_open(struct host *h, const struct query *q)
{
    const json_t *options = json_object_get(json_object_get(host_spec(h), "options"), "sql");
    struct windows *w = mem_zeroed(1, sizeof *w);
    *w = (struct windows){
        .host = h,
        .id = (int64_t)(random_u64() >> 2),
        .line = timeline_of(q->size, q->slide),
        .by_proctime = !q->streams->time,
        .lateness = q->streams->time ? MIN(spec_int(options, "lateness"), -FAR_PAST) : 0,
        .mark = {mem_zeroed(q->stream_count, sizeof(struct stream_time)), q->stream_count,
                 spec_int(options, "idle")},
        .panes = mem_zeroed(q->stream_count, sizeof(struct panes)),
    };
    w->done = w->open = w->earliest = w->repeated = FAR_PAST;
    buf_add_byte(&w->key, WINDOWS_PREFIX);
    query_add_signature(&w->key, q);
    for (size_t i = 0; i < q->stream_count; i++)
        open_stream(w, i, q->streams[i].input);
    struct slice note = SLICE_NONE;
    bool ok = host_get(h, NULL, SPACE_OPERATOR, buf_slice(&w->key), &note);
    w->is_new = w->changed = !note.data;
    ok = ok && (w->is_new || load(w, note));
    w->begun = w->done;
    if (ok && find_due(w))
        return w;
    windows_free(w);
    return NULL;
}

void windows_free(struct windows *w)
{
    if (!w)
        return;
    for (size_t i = 0; i < w->mark.count; i++) {
        free(w->mark.streams[i].input);
        free(w->mark.streams[i].lanes);
        panes_free(&w->panes[i]);
    }
    free(w->mark.streams);
    free(w->panes);
    buf_free(&w->key);
    free(w);
}

static void close_before(struct windows *w, int64_t start)
{
    w->changed |= start > w->open;
    w->open = MAX(w->open, start);
}

static void reach(struct windows *w, int64_t time)
{
    if (time > FAR_PAST)
        close_before(w, timeline_first(w->line, time - w->lateness));
}

/* The time that closes a window. */
static int64_t closing_time(const struct windows *w, int64_t start)
{
    return start + w->line.size + w->lateness;
}

/* The first record of a lane after a replay bounds the times of those that do not come again: in
 * all lanes if they were dealt from one sequence, and otherwise in its own. */
static void move_cut(const struct windows *w, struct stream_time *s, const struct record *r,
                     int64_t time)
{
    int64_t bound = r->offset == 0 && s->lane_count == 1 ? FAR_PAST : time + w->lateness;
    if (s->in_order)
        s->cut = MIN(s->cut, bound);
    else
        s->cut = watermark_of_stream(s) == FAR_PAST ? bound : MAX(s->cut, bound);
}

static void hear(struct windows *w, struct stream_time *s, const struct record *r, int64_t time)
{
    struct lane_time *lane = &s->lanes[r->partition];
    if (lane->time == FAR_PAST && s->cut > FAR_PAST)
        move_cut(w, s, r, time);
    int64_t needed = closing_time(w, w->open);
    bool crosses = lane->time < needed && time >= needed;
    lane->time = MAX(lane->time, time);
    if (crosses && !w->awaits_end)
        reach(w, watermark_slowest(&w->mark));
}

enum placement windows_add(struct windows *w, size_t stream, const struct record *r, int64_t time,
                           int64_t now)
{
    struct stream_time *s = &w->mark.streams[stream];
    w->changed = true;
    w->stored = MAX(w->stored, r->time);
    /* No such record is late: it has only taken long to be committed. */
    if (w->by_proctime && timeline_first(w->line, time) <= timeline_last(w->line, time))
        time = MAX(time, w->open);
    bool is_retried = r->input < 0;
    if (!is_retried && (size_t)r->partition < s->lane_count) {
        s->lanes[r->partition].heard = now;
        s->is_passed = false;
        hear(w, s, r, time);
    }
    int64_t first = timeline_first(w->line, time);
    int64_t last = w->line.size == w->line.slide ? first : timeline_last(w->line, time);
    if (first > last || last < w->earliest)
        return PLACED_NOWHERE;
    if (last < w->open)
        return PLACED_LATE;
    panes_add(&w->panes[stream], timeline_floor(time, w->line.pane),
              &(struct kept){w->open, r->time, r->key, r->value});
    w->due = MIN(w->due, MAX(first, w->open));
    return PLACED;
}

void windows_skip_to(struct windows *w, int64_t time)
{
    w->earliest = MAX(w->earliest, timeline_last(w->line, time) + w->line.slide);
    w->changed = true;
}

int64_t windows_wish(const struct windows *w)
{
    if (w->due == CLOCK_NEVER || w->awaits_end)
        return CLOCK_NEVER;
    int64_t needed = closing_time(w, MAX(w->due, w->open));
    if (w->by_proctime)
        return needed + COMMIT_DELAY_MS;
    struct watermark mark = w->mark;
    if (host_runs_once(w->host))
        mark.idle = CLOCK_NEVER;
    return watermark_wish(&mark, needed);
}

static void reach_by_survey(struct windows *w, int64_t began, bool complete)
{
    int64_t before = w->open;
    reach(w, watermark_end_survey(&w->mark, began, complete));
    for (size_t i = 0; w->open > before && i < w->mark.count; i++) {
        struct stream_time *s = &w->mark.streams[i];
        if (s->is_passed || watermark_of_stream(s) >= closing_time(w, w->open - w->line.slide))
            continue;
        s->is_passed = true;
        log_say(LOG_INFO, host_name(w->host), "%s is idle, so windows close without it", s->input);
    }
}

/* Within a run, an input that is silent may only be waiting for its source. */
void windows_end_survey(struct windows *w, int64_t began)
{
    if (w->by_proctime)
        reach(w, began - COMMIT_DELAY_MS);
    else if (!w->awaits_end)
        reach_by_survey(w, host_runs_once(w->host) ? 0 : began, false);
}

void windows_conclude(struct windows *w, int64_t began, bool final)
{
    watermark_begin_survey(&w->mark);
    if (w->by_proctime)
        reach(w, clock_wall());
    else if (!final)
        reach_by_survey(w, began, true);
    int64_t latest = watermark_latest(&w->mark);
    if (final && latest > FAR_PAST)
        close_before(w, timeline_last(w->line, latest) + w->line.slide);
    /* A letter that was tried again has moved no lane. */
    if (final && w->due != CLOCK_NEVER)
        close_before(w, w->due + w->line.slide);
}

void windows_tell_of_open(const struct windows *w)
{
    if (w->due == CLOCK_NEVER)
        return;
    const struct stream_time *slowest = w->mark.streams;
    for (const struct stream_time *s = slowest; s < w->mark.streams + w->mark.count; s++)
        slowest = watermark_of_stream(s) < watermark_of_stream(slowest) ? s : slowest;
    log_say(LOG_INFO, host_name(w->host),
            "windows stay open until %s reaches %s, or until 'etlctl run --final'",
            w->by_proctime ? "the clock" : slowest->input,
            clock_format(closing_time(w, w->due)).text);
}

bool windows_is_whole(const struct windows *w, int64_t start)
{
    for (size_t i = 0; start < w->repeated && i < w->mark.count; i++)
        if (start <= w->mark.streams[i].cut)
            return false;
    return start >= w->earliest;
}

bool windows_begin(struct windows *w)
{
    w->begun = w->due + w->line.slide;
    return find_due(w);
}

void windows_finish(struct windows *w, int64_t start)
{
    w->done = start + w->line.slide;
    w->changed = true;
    for (size_t i = 0; i < w->mark.count; i++)
        panes_forget(&w->panes[i], w->done);
}

bool windows_reopen(struct windows *w, bool partly)
{
    int64_t latest = watermark_latest(&w->mark);
    w->repeated = MAX(w->repeated, w->done);
    w->done = w->begun = w->open = FAR_PAST;
    w->earliest = partly ? w->earliest : FAR_PAST;
    for (struct stream_time *s = w->mark.streams; s < w->mark.streams + w->mark.count; s++) {
        s->cut = partly ? MAX(latest, w->repeated) : FAR_PAST;
        for (size_t i = 0; i < s->lane_count; i++)
            s->lanes[i] = (struct lane_time){FAR_PAST, clock_wall(), FAR_PAST};
    }
    w->changed = true;
    windows_save(w);
    return find_due(w);
}
