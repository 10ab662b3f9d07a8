#include "topics/kafka/keeper.h"

#include "base/clock.h"
#include "topics/kafka/restore.h"
#include "topics/thread.h"

#include <stdlib.h>

enum {
    TICK_MS = 1000,
    /* librdkafka would wait for ever, and in silence, for a cluster that has gone. */
    VERIFY_EVERY_MS = 5000,
};

/* Who has the tenure.
 *
 *              it is started   it is recalled   the engine polls
 *   KEPT       OFFERED         KEPT             KEPT
 *   OFFERED    -               KEPT             LENT, with ENGINE_ASSIGNED
 *   LENT       -               RECALLED         LENT
 *   RECALLED   -               RECALLED         KEPT, with ENGINE_REVOKED, once no commit runs */
enum custody {
    KEPT,
    OFFERED,
    LENT,
    RECALLED,
};

struct keeper {
    const struct equipment *equipment;
    int waker, engine_waker;
    pthread_t thread;

    /* The keeper's thread's own. */
    struct grant waiting;    /* granted, but not yet a tenure */
    struct restore *restore; /* while the tenure is being restored */
    bool spent;              /* the tenure is over, and is freed once it is KEPT */
    int64_t verify_at;

    /* Held while the producer is in use. It comes before `lock`. */
    pthread_mutex_t producing;

    pthread_mutex_t lock; /* guards what follows */
    enum custody custody;
    struct tenure *tenure; /* only the keeper's thread sets it, and only while it is KEPT */
    uint64_t measures_asked, measures_done;
    bool stopping;
    bool failed;
    struct error error;
};

static enum custody custody_of(struct keeper *k)
{
    pthread_mutex_lock(&k->lock);
    enum custody custody = k->custody;
    pthread_mutex_unlock(&k->lock);
    return custody;
}

/* Waits for a commit that is under way, whose work would else be done again by the next owner. */
static void recall(struct keeper *k)
{
    pthread_mutex_lock(&k->producing);
    pthread_mutex_lock(&k->lock);
    k->custody = k->custody == LENT || k->custody == RECALLED ? RECALLED : KEPT;
    pthread_mutex_unlock(&k->lock);
    pthread_mutex_unlock(&k->producing);
    thread_wake(k->engine_waker);
    restore_free(k->restore);
    k->restore = NULL;
    k->spent = k->tenure != NULL;
    grant_free(&k->waiting);
}

static bool follow_lease(struct keeper *k, struct error *err)
{
    struct lease *lease = k->equipment->lease;
    for (;;) {
        struct grant grant = {0};
        enum lease_event event = lease_poll(lease, &grant, err);
        if (event == LEASE_QUIET || event == LEASE_FAILED)
            return event == LEASE_QUIET;
        recall(k); /* a new grant ends the old one too */
        k->waiting = grant;
        if (event == LEASE_RECALLED && !lease_release(lease, err))
            return false;
    }
}

/* The store may be written only when the engine knows that it has no shards. */
static bool renew_tenure(struct keeper *k, struct error *err)
{
    if (k->spent && custody_of(k) == KEPT) {
        tenure_free(k->tenure);
        k->tenure = NULL;
        k->spent = false;
    }
    if (k->tenure || !k->waiting.member)
        return true;
    const struct equipment *e = k->equipment;
    const struct grant *grant = &k->waiting;
    if (grant->count > 0 &&
        !layout_check_shards(&e->layout, MAX(grant->shards[grant->count - 1] + 1, e->layout.shards),
                             err))
        return false;
    k->restore = restore_begin(&e->layout, e->store, lease_client(e->lease), grant->shards,
                               grant->count, k->waker, err);
    k->tenure = tenure_new(e, &k->waiting);
    return k->restore != NULL;
}

static bool advance_restore(struct keeper *k, struct error *err)
{
    int result = k->restore ? restore_step(k->restore, err) : 0;
    if (result <= 0)
        return result == 0;
    restore_free(k->restore);
    k->restore = NULL;

    pthread_mutex_lock(&k->producing);
    enum outcome outcome = tenure_start(k->tenure, (struct wakers){k->waker, k->engine_waker}, err);
    pthread_mutex_unlock(&k->producing);
    /* If it was fenced, the lease is about to be recalled. */
    if (outcome == OUTCOME_COMMITTED) {
        pthread_mutex_lock(&k->lock);
        k->custody = OFFERED;
        k->measures_done = k->measures_asked;
        pthread_mutex_unlock(&k->lock);
        thread_wake(k->engine_waker);
    }
    return outcome != OUTCOME_FAILED;
}

static bool measure_inputs(struct keeper *k, struct error *err)
{
    pthread_mutex_lock(&k->lock);
    uint64_t asked = k->measures_asked;
    bool wanted = k->custody == LENT && asked != k->measures_done;
    pthread_mutex_unlock(&k->lock);
    if (!wanted)
        return true;
    if (!cluster_measure(lease_client(k->equipment->lease), k->tenure->inputs,
                         k->tenure->input_count, err))
        return false;
    pthread_mutex_lock(&k->lock);
    k->measures_done = asked;
    pthread_mutex_unlock(&k->lock);
    thread_wake(k->engine_waker);
    return true;
}

static bool keep_house(struct keeper *k, struct error *err)
{
    if (clock_steady() < k->verify_at)
        return true;
    /* Reports of lost connections pile up in a client's queue unless it is served. */
    if (k->tenure && k->tenure->fetcher)
        rd_kafka_poll(client_handle(fetcher_client(k->tenure->fetcher)), 0);
    if (pthread_mutex_trylock(&k->producing) == 0) {
        rd_kafka_poll(client_handle(producer_client(k->equipment->producer)), 0);
        pthread_mutex_unlock(&k->producing);
    }
    bool ok = layout_verify(&k->equipment->layout, lease_client(k->equipment->lease), err);
    k->verify_at = clock_steady() + VERIFY_EVERY_MS;
    return ok;
}

/* Gives how long the keeper may sleep. */
static int collect_mail(struct keeper *k)
{
    enum custody custody = custody_of(k);
    if ((custody != OFFERED && custody != LENT) || !k->tenure->mailbox)
        return TICK_MS;
    int64_t due = mailbox_step(k->tenure->mailbox);
    int64_t left = due - clock_steady();
    return (int)MIN(MAX(left, 0), TICK_MS);
}

static bool is_stopping(struct keeper *k)
{
    pthread_mutex_lock(&k->lock);
    bool stopping = k->stopping;
    pthread_mutex_unlock(&k->lock);
    return stopping;
}

static void *serve(void *argument)
{
    struct keeper *k = argument;
    struct error err = {0};
    while (!is_stopping(k)) {
        if (!follow_lease(k, &err) || !renew_tenure(k, &err) || !advance_restore(k, &err) ||
            !measure_inputs(k, &err) || !keep_house(k, &err)) {
            pthread_mutex_lock(&k->lock);
            k->failed = true;
            k->error = err;
            pthread_mutex_unlock(&k->lock);
            thread_wake(k->engine_waker);
            break;
        }
        thread_wait(k->waker, collect_mail(k));
    }
    return NULL;
}

struct keeper *keeper_start(const struct equipment *equipment, int waker, int engine_waker,
                            struct error *err)
{
    struct keeper *k = mem_zeroed(1, sizeof *k);
    *k = (struct keeper){
        .equipment = equipment,
        .waker = waker,
        .engine_waker = engine_waker,
        .verify_at = clock_steady() + VERIFY_EVERY_MS,
        .producing = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (thread_start(&k->thread, serve, k, err))
        return k;
    free(k);
    return NULL;
}

void keeper_stop(struct keeper *k)
{
    if (!k)
        return;
    pthread_mutex_lock(&k->lock);
    k->stopping = true;
    pthread_mutex_unlock(&k->lock);
    thread_wake(k->waker);
    pthread_join(k->thread, NULL);
    restore_free(k->restore);
    tenure_free(k->tenure);
    grant_free(&k->waiting);
    free(k);
}

enum engine_event keeper_poll(struct keeper *k, bool committing, struct tenure **tenure,
                              struct error *err)
{
    enum engine_event event = ENGINE_QUIET;
    pthread_mutex_lock(&k->lock);
    if (k->failed) {
        *err = k->error;
        event = ENGINE_FAILED;
    } else if (k->custody == OFFERED) {
        k->custody = LENT;
        *tenure = k->tenure;
        event = ENGINE_ASSIGNED;
    } else if (k->custody == RECALLED && !committing) {
        k->custody = KEPT;
        *tenure = NULL;
        event = ENGINE_REVOKED;
        thread_wake(k->waker);
    }
    pthread_mutex_unlock(&k->lock);
    return event;
}

void keeper_measure(struct keeper *k)
{
    pthread_mutex_lock(&k->lock);
    k->measures_asked++;
    pthread_mutex_unlock(&k->lock);
    thread_wake(k->waker);
}

bool keeper_has_measured(struct keeper *k)
{
    pthread_mutex_lock(&k->lock);
    bool done = k->measures_done == k->measures_asked;
    pthread_mutex_unlock(&k->lock);
    return done;
}

enum engine_event keeper_commit(struct keeper *k, const struct changes *changes, struct error *err)
{
    static const enum engine_event events[] = {
        [OUTCOME_COMMITTED] = ENGINE_COMMITTED,
        [OUTCOME_FENCED] = ENGINE_QUIET,
        [OUTCOME_FAILED] = ENGINE_FAILED,
    };
    enum outcome outcome = OUTCOME_FAILED;
    pthread_mutex_lock(&k->producing);
    enum custody custody = custody_of(k);
    if (custody == LENT)
        outcome = tenure_commit(k->tenure, changes, err);
    else if (custody == RECALLED)
        outcome = OUTCOME_FENCED;
    else
        error_set(err, "cannot commit before the stage has been assigned its shards");
    pthread_mutex_unlock(&k->producing);
    return events[outcome];
}
