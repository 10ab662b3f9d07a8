#include "supervisor/broadcast.h"

#include "adapters/plan.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/spec.h"
#include "topics/courier.h"
#include "topics/inspect.h"

#include <errno.h>
#include <stdlib.h>

enum {
    /* It outlasts a dead host's session and its open transaction. */
    REQUEST_LIFE_MS = 60000,
    /* For a repair that was made at the last moment to commit. */
    GRACE_MS = 3000,
    MIND_EVERY_MS = 1000,
    /* A wait that is longer than this says what it is for. */
    SILENCE_MS = 5000,
};

struct broadcast {
    const char *stage;
    struct storage storage;
    struct stage_plan plan;
    struct inspector *inspector;
    struct courier *courier; /* NULL until the first request */
    bool has_others;
};

struct broadcast *broadcast_new(const json_t *storage, const json_t *spec)
{
    struct broadcast *b = mem_zeroed(1, sizeof *b);
    b->stage = spec_string(spec, "name");
    b->storage = plan_storage(storage);
    b->plan = plan_stage(&b->storage, spec);
    b->inspector = inspect_open(&b->storage);
    return b;
}

void broadcast_free(struct broadcast *b)
{
    if (!b)
        return;
    courier_close(b->courier);
    inspect_close(b->inspector);
    plan_free(&b->plan);
    free(b);
}

static void ignore_summary(void *context, struct slice summary)
{
    (void)context, (void)summary;
}

static void note_host(void *context, const char *host, int shards)
{
    (void)shards;
    struct broadcast *b = context;
    b->has_others |= !b->storage.host || strcmp(host, b->storage.host) != 0;
}

bool broadcast_find_others(struct broadcast *b, bool *found, struct error *err)
{
    const struct census census = {.on_summary = ignore_summary, .on_host = note_host, .context = b};
    b->has_others = false;
    bool ok = inspect_census(b->inspector, &b->plan, &census, err);
    *found = b->has_others;
    return ok;
}

/* Adds what is known of a request that was given up on. */
static bool give_up(const struct broadcast *b, int64_t expires, struct error *err)
{
    struct turnout t = courier_turnout(b->courier);
    struct buf text = {0};
    buf_format(&text, "%s. ", err->text);
    if (t.answered > 0)
        buf_format(&text, "%zu of %zu shards have answered; in the others, ", t.answered, t.shards);
    else
        buf_format(&text, "No shard has answered; ");
    if (clock_wall() < expires)
        buf_format(&text, "the request may yet take effect until %s", clock_format(expires).text);
    else
        buf_format(&text, "the request has expired, so it holds only if its commit was under way");
    error_set(err, "%s; check, and try again", buf_string(&text));
    buf_free(&text);
    return false;
}

/* Gives 1 when all have answered, 0 when no reply has come for a while, or -1. */
static int gather(struct broadcast *b, json_t *replies, struct error *err)
{
    while (!turnout_is_full(courier_turnout(b->courier))) {
        struct slice text;
        int result = courier_receive(b->courier, MIND_EVERY_MS, &text, err);
        if (result <= 0)
            return result;
        json_t *reply = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
        json_array_append_new(replies, reply ? reply : json_pack("{ss}", "error", "garbled reply"));
    }
    return 1;
}

static bool await_replies(struct broadcast *b, int64_t expires, json_t *replies,
                          broadcast_minder *mind, void *context, struct error *err)
{
    int64_t deadline = clock_steady() + REQUEST_LIFE_MS + GRACE_MS;
    int64_t speak_at = clock_steady() + SILENCE_MS;
    int result = 0;
    while ((result = gather(b, replies, err)) == 0) {
        if (clock_steady() >= deadline)
            return error_set(err, "no answer in time: a host is stalled or still restoring state, "
                                  "runs an older etlctl, or has a clock that is far ahead");
        if (courier_was_wiped(b->courier)) {
            error_set(err, "it was reset meanwhile, which deleted the request; try again");
            err->code = ECANCELED;
            return false;
        }
        if (!mind(context, err))
            return false;
        if (clock_steady() >= speak_at) {
            speak_at = CLOCK_NEVER;
            log_say(LOG_INFO, b->stage,
                    "waiting for every shard to answer; the request stands until %s, even if this "
                    "command is interrupted",
                    clock_format(expires).text);
        }
    }
    return result > 0;
}

bool broadcast_ask(struct broadcast *b, const json_t *request, json_t *replies,
                   broadcast_minder *mind, void *context, struct error *err)
{
    if (!b->courier && !(b->courier = courier_open(&b->plan, err)))
        return false;
    int64_t expires = clock_wall() + REQUEST_LIFE_MS;
    char *text = json_dumps(request, JSON_COMPACT);
    bool sent = courier_send(b->courier, slice_of(text), expires, err);
    free(text);
    if (!sent && err->code != EINPROGRESS)
        return false;
    return (sent && await_replies(b, expires, replies, mind, context, err)) ||
           (err->code != ECANCELED && give_up(b, expires, err));
}
