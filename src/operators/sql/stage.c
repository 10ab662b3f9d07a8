/* `sql`: runs queries on its inputs. docs/architecture.md says how the parts fit together. */
#include "base/clock.h"
#include "base/spec.h"
#include "operators/operator.h"
#include "operators/sql/arrival.h"
#include "operators/sql/closing.h"
#include "operators/sql/options.h"
#include "operators/sql/purge.h"
#include "operators/sql/registry.h"

#include <stdlib.h>

enum {
    ROUND_SIZE = 256,
    SURVEY_GAP_MS = 20,
    PURGE_GAP_MS = 100,
};

struct stage {
    struct host *host;
    struct crew crew;
    struct closing closing;
    struct arrivals arrivals;
    struct round round;
    int64_t opened;      /* by the wall clock */
    int64_t surveying;   /* when the survey that is under way began, likewise; or 0 */
    int64_t next_survey; /* at the earliest, by the steady clock */
    struct purge purge;
    int64_t next_purge; /* likewise; CLOCK_NEVER if there is nothing to delete */
    bool is_purging;
    bool is_ready; /* its stored windows have been loaded */
};

static void sql_close(void *self)
{
    struct stage *s = self;
    closing_close(&s->closing);
    crew_close(&s->crew);
    round_free(&s->round);
    free(s);
}

static void *sql_open(struct host *host, const json_t *all, struct error *err)
{
    struct stage *s = mem_zeroed(1, sizeof *s);
    s->host = host;
    s->opened = clock_wall();
    s->arrivals = (struct arrivals){
        .crew = &s->crew, .drops_late = spec_is(json_object_get(all, "sql"), "late", "drop")};
    if (!crew_open(&s->crew, host, err)) {
        sql_close(s);
        return NULL;
    }
    s->is_ready =
        crew_update(&s->crew) && purge_notes(&s->crew) && closing_open(&s->closing, &s->crew);
    return s;
}

static void update(struct stage *s)
{
    if (!s->crew.is_outdated)
        return;
    s->is_ready = crew_update(&s->crew);
    s->next_purge = MIN(s->next_purge, clock_steady() + PURGE_GAP_MS);
    s->is_purging = false;
    s->purge = (struct purge){0};
}

static void take_records(struct stage *s)
{
    do {
        closing_work(&s->closing);
        round_clear(&s->round);
        if (closing_is_behind(&s->closing))
            return;
        host_fill(s->host, &s->round, ROUND_SIZE);
        s->arrivals.now = clock_wall();
        for (size_t i = 0; i < s->round.count; i++)
            arrival_take(&s->arrivals, s->round.tickets[i]);
    } while (s->round.count > 0);
}

static void end_survey(struct stage *s)
{
    for (size_t i = 0; i < s->crew.set_count; i++)
        windows_end_survey(s->crew.sets[i], s->surveying);
    if (crew_next_end(&s->crew) <= s->surveying && closing_is_idle(&s->closing)) {
        s->crew.ended_by = s->surveying;
        s->crew.is_outdated = true;
    }
    s->surveying = 0;
    host_wake(s->host, 0);
}

/* See watermark.h. */
static void survey(struct stage *s)
{
    if (s->surveying && host_has_read_up(s->host))
        end_survey(s);
    int64_t wish = crew_next_end(&s->crew);
    for (size_t i = 0; i < s->crew.set_count; i++)
        wish = MIN(wish, windows_wish(s->crew.sets[i]));
    if (s->surveying || wish == CLOCK_NEVER)
        return;
    int64_t now = clock_steady();
    int64_t due = MAX(s->next_survey, clock_after(now, MAX(wish - clock_wall(), 0)));
    if (now < due) {
        host_wake(s->host, due);
        return;
    }
    s->surveying = clock_wall();
    s->next_survey = now + SURVEY_GAP_MS;
    for (size_t i = 0; i < s->crew.set_count; i++)
        watermark_begin_survey(&s->crew.sets[i]->mark);
    host_mark_inputs(s->host);
}

/* Windows that are done meanwhile wait for the next walk. */
static void purge(struct stage *s)
{
    if (s->closing.has_finished_any)
        s->next_purge = MIN(s->next_purge, clock_steady() + PURGE_GAP_MS);
    s->closing.has_finished_any = false;
    if (!s->is_purging && clock_steady() >= s->next_purge) {
        s->is_purging = true;
        s->next_purge = CLOCK_NEVER;
    }
    if (s->is_purging)
        s->is_purging = !purge_step(&s->purge, &s->crew, CLOCK_NEVER);
    host_wake(s->host, s->is_purging ? 0 : s->next_purge);
}

static void sql_work(void *self)
{
    struct stage *s = self;
    update(s);
    if (!s->is_ready || !host_may_emit(s->host))
        return;
    purge(s);
    take_records(s);
    survey(s);
}

static void save(struct stage *s)
{
    for (size_t i = 0; i < s->crew.set_count; i++)
        windows_save(s->crew.sets[i]);
}

static bool sql_prepare(void *self, struct error *err)
{
    (void)err;
    save(self);
    return true;
}

static bool sql_conclude(void *self, bool final)
{
    struct stage *s = self;
    if (!s->is_ready)
        return false;
    bool was_behind = closing_is_behind(&s->closing);
    for (size_t i = 0; i < s->crew.set_count; i++)
        windows_conclude(s->crew.sets[i], s->opened, final);
    if (!was_behind && closing_is_behind(&s->closing))
        host_wake(s->host, 0);
    if (!closing_is_idle(&s->closing))
        return false;
    if (s->closing.has_finished_any || s->next_purge != CLOCK_NEVER) {
        s->next_purge = 0;
        if (host_may_emit(s->host))
            host_wake(s->host, 0);
        return false;
    }
    if (s->is_purging)
        return false;
    save(s);
    for (size_t i = 0; i < s->crew.set_count; i++)
        windows_tell_of_open(s->crew.sets[i]);
    return true;
}

/* Results that were complete before the replay are not lost: the outbox goes on afterwards. */
static bool sql_rewind(void *self, size_t shard, int64_t since)
{
    (void)shard;
    struct stage *s = self;
    if (!s->is_ready || !purge_step(&s->purge, &s->crew, since))
        return false;
    for (size_t i = 0; i < s->crew.set_count; i++)
        if (!windows_reopen(s->crew.sets[i], since > 0))
            return false;
    return true;
}

static json_t *sql_request(struct host *host, void *self, const json_t *request)
{
    json_t *reply = registry_amend(host, request);
    struct stage *s = self;
    if (s && s->is_ready) {
        s->crew.is_outdated = true;
        update(s);
    }
    return reply;
}

static void sql_shrink(void *self)
{
    struct stage *s = self;
    for (size_t i = 0; s->closing.jobs == 0 && i < s->crew.group_count; i++)
        program_clear(s->crew.groups[i].lineup->program);
}

const struct operator_kind sql_kind = {
    .kind = {"sql", ROLE_PROCESSOR, {sql_options}, sql_check},
    .needs = needs_single,
    .open = sql_open,
    .close = sql_close,
    .work = sql_work,
    .conclude = sql_conclude,
    .request = sql_request,
    .rewind = sql_rewind,
    .prepare = sql_prepare,
    .shrink = sql_shrink,
};
