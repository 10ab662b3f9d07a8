#include "dashboard/monitor.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "supervisor/report.h"

enum {
    /* The rest after a sample, as a multiple of the time that it took, and its limits. */
    REST_FACTOR = 4,
    SHORTEST_REST_MS = 1000,
    LONGEST_REST_MS = 5000,
    /* Beyond what brokers that are down make a sample take. */
    TOO_OLD_MS = 60000,
};

static json_t *ask(const json_t *storage, const char *op, struct error *err)
{
    json_t *answer = NULL;
    if (report_ask(storage, op, &answer, err) && !answer)
        error_set(err, "the supervisor does not answer");
    return answer;
}

static void take_sample(void *context, struct inspector *inspector)
{
    struct monitor *m = context;
    struct sample *s = &m->next;
    *s = (struct sample){.time = clock_steady()};
    json_t *topology = ask(m->storage, "topology", &s->err);
    json_t *live = topology ? ask(m->storage, "status", &s->err) : NULL;
    if (topology)
        log_hide(json_object_get(topology, "hidden")); /* an apply may have added some */
    s->specs = json_incref(json_object_get(topology, "stages"));
    s->report = live ? report_make(s->specs, m->storage, inspector, live, &s->err) : NULL;
    json_decref(live);
    json_decref(topology);
}

static void keep_sample(void *context)
{
    struct monitor *m = context;
    struct sample old = m->latest;
    m->latest = m->next;
    if (!m->latest.specs)
        m->latest.specs = json_incref(old.specs);
    if (m->latest.report)
        history_add(&m->history, json_object_get(m->latest.report, "stages"), clock_wall());
    else if (old.report || !old.time)
        log_say(LOG_WARN, NULL, "has no figures: %s", m->latest.err.text);
    json_decref(old.specs);
    json_decref(old.report);

    int64_t rest = REST_FACTOR * (clock_steady() - m->latest.time);
    ev_timer_set(&m->on_due, (double)MIN(MAX(rest, SHORTEST_REST_MS), LONGEST_REST_MS) / 1000, 0);
    ev_timer_start(m->worker.loop, &m->on_due);
    if (!old.time)
        m->on_first(m->context);
}

static void on_due(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop;
    (void)events;
    struct monitor *m = watcher->data;
    worker_post(&m->worker, (struct job){take_sample, keep_sample, m});
}

bool monitor_start(struct monitor *m, struct ev_loop *loop, const struct storage *storage,
                   struct error *err)
{
    ev_timer_init(&m->on_due, on_due, 0, 0);
    m->on_due.data = m;
    ev_timer_start(loop, &m->on_due);
    return worker_start(&m->worker, loop, storage, err);
}

const json_t *monitor_report(const struct monitor *m, struct error *err)
{
    int64_t age = clock_steady() - m->latest.time;
    if (!m->latest.report)
        *err = m->latest.err;
    else if (age > TOO_OLD_MS)
        error_set(err, "the storage has not answered for %s", units_duration(age).text);
    else
        return m->latest.report;
    return NULL;
}
