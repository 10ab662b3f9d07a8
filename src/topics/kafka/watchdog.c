#include "topics/kafka/watchdog.h"

#include "base/file.h"
#include "base/log.h"
#include "base/units.h"
#include "topics/thread.h"

#include <librdkafka/rdkafka.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    /* Time is counted in ticks, so that a process that was suspended is not taken to have hung. */
    TICK_SECONDS = 1,
    TICK_MS = TICK_SECONDS * 1000,
    GRACE_MS = 5000,
};

struct watchdog {
    struct last_words last_words;
    pthread_t thread;
    int waker;
    int ticker; /* runs only while there is a watch */
    atomic_bool stopping;
    pthread_mutex_t lock; /* guards the watches */
    struct watch *watches;
};

static void bite(const struct watchdog *dog, const struct watch *w)
{
    struct error why;
    error_set(&why,
              "librdkafka %s hung while %s, for %s; check the brokers, and if "
              "it recurs, upgrade librdkafka",
              rd_kafka_version_str(), w->task, units_duration(w->waited).text);
    if (dog->last_words.say)
        dog->last_words.say(dog->last_words.context, &why);
    else
        log_say(LOG_ERROR, NULL, "%s", why.text);
    _exit(1);
}

static void set_ticker(const struct watchdog *dog, time_t seconds)
{
    struct itimerspec every = {.it_interval.tv_sec = seconds, .it_value.tv_sec = seconds};
    (void)timerfd_settime(dog->ticker, 0, &every, NULL); /* fails only for bad arguments */
}

static bool await_tick(const struct watchdog *dog)
{
    struct pollfd fds[] = {{dog->ticker, POLLIN, 0}, {dog->waker, POLLIN, 0}};
    uint64_t ticks = 0;
    (void)poll(fds, COUNT_OF(fds), -1);
    return read(dog->ticker, &ticks, sizeof ticks) > 0;
}

static void *keep_watch(void *argument)
{
    struct watchdog *dog = argument;
    while (!dog->stopping) {
        if (!await_tick(dog))
            continue;
        pthread_mutex_lock(&dog->lock);
        for (struct watch *w = dog->watches; w; w = w->next) {
            if (w->waited >= w->limit + GRACE_MS)
                bite(dog, w);
            w->waited += TICK_MS;
        }
        pthread_mutex_unlock(&dog->lock);
    }
    return NULL;
}

struct watchdog *watchdog_start(const struct storage *storage, struct error *err)
{
    struct watchdog *dog = mem_zeroed(1, sizeof *dog);
    *dog = (struct watchdog){.last_words = storage->last_words,
                             .waker = thread_open_waker(err),
                             .ticker = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
                             .lock = PTHREAD_MUTEX_INITIALIZER};
    if (dog->ticker < 0)
        error_system(err, "cannot make a timer");
    else if (dog->waker >= 0 && thread_start(&dog->thread, keep_watch, dog, err))
        return dog;
    file_release(&dog->ticker);
    file_release(&dog->waker);
    free(dog);
    return NULL;
}

void watchdog_stop(struct watchdog *dog)
{
    if (!dog)
        return;
    dog->stopping = true;
    thread_wake(dog->waker);
    pthread_join(dog->thread, NULL);
    file_release(&dog->ticker);
    file_release(&dog->waker);
    free(dog);
}

void watch_begin(struct watch *w, struct watchdog *dog, const char *task, int64_t limit_ms)
{
    pthread_mutex_lock(&dog->lock);
    if (!dog->watches)
        set_ticker(dog, TICK_SECONDS);
    *w = (struct watch){dog, dog->watches, task, limit_ms, 0};
    dog->watches = w;
    pthread_mutex_unlock(&dog->lock);
}

void watch_end(struct watch *w)
{
    pthread_mutex_lock(&w->dog->lock);
    struct watch **place = &w->dog->watches;
    while (*place != w)
        place = &(*place)->next;
    *place = w->next;
    if (!w->dog->watches)
        set_ticker(w->dog, 0);
    pthread_mutex_unlock(&w->dog->lock);
}
