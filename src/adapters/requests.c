/* The repairs that a stage has been asked for. On Kafka they come as the engine's mail, and a reply
 * is part of its repair's commit. Otherwise they come down the link: a reply goes up once its
 * repair has committed. */
#include "adapters/link.h"
#include "adapters/stage.h"
#include "base/clock.h"
#include "base/log.h"

#include <stdlib.h>

struct requests {
    json_t *orders;  /* asked for, and not yet made */
    json_t *replies; /* to those that are made, for when they have committed */
    int64_t made_at; /* when the last of those was */
};

struct requests *requests_new(void)
{
    struct requests *r = mem_zeroed(1, sizeof *r);
    *r = (struct requests){.orders = json_array(), .replies = json_array()};
    return r;
}

void requests_free(struct requests *r)
{
    json_decref(r->orders);
    json_decref(r->replies);
    free(r);
}

void requests_add(struct host *h, const json_t *order)
{
    json_array_append(h->requests->orders, (json_t *)order);
}

void requests_abandon(struct host *h)
{
    /* With no answer, the user is told that it may not have held. */
    json_array_clear(h->requests->replies);
}

/* A busy stage is never idle, but any commit that began later holds the repairs. */
static bool have_committed(const struct host *h)
{
    return commit_is_idle(h) ||
           (h->last_commit > h->requests->made_at && !engine_committing(h->engine));
}

static void serve_link(struct host *h)
{
    struct requests *r = h->requests;
    if (have_committed(h)) {
        for (size_t i = 0; i < json_array_size(r->replies); i++)
            link_send(h->link, json_incref(json_array_get(r->replies, i)));
        json_array_clear(r->replies);
    }
    for (size_t i = 0; i < h->tenure.shard_count; i++)
        h->tenure.shards[i].asked = true;
    const json_t *order = NULL;
    json_t *reply = NULL;
    while (!h->outcome && (order = json_array_get(r->orders, 0)) &&
           (reply = repairs_make(h, json_object_get(order, "request")))) {
        json_array_append_new(r->replies,
                              json_pack("{ss sO so}", "op", "reply", "ticket",
                                        json_object_get(order, "ticket"), "reply", reply));
        json_array_remove(r->orders, 0);
        r->made_at = h->now;
        host_wake(h, h->now);
    }
}

/* Takes the reference. */
static void answer_mail(struct host *h, json_t *reply)
{
    static const char too_long[] = "{\"error\":\"it is done, but the reply is too long to send\"}";
    char *text = json_dumps(reply, JSON_COMPACT);
    engine_answer(h->engine, slice_of(strlen(text) <= LONGEST_REPLY ? text : too_long));
    free(text);
    json_decref(reply);
}

static void serve_mail(struct host *h, const struct mail *mail)
{
    if (clock_wall() >= mail->expires) {
        log_say(LOG_WARN, h->name, "passing over a request that expired at %s",
                clock_format(mail->expires).text);
        h->tenure.skip_until = 0;
        engine_answer(h->engine, SLICE_NONE);
        return;
    }
    for (size_t i = 0; i < h->tenure.shard_count; i++)
        h->tenure.shards[i].asked = false;
    for (size_t i = 0; i < mail->shard_count; i++)
        stage_shard(h, mail->shards[i])->asked = true;
    json_t *request = json_loadb(mail->body.data, mail->body.size, JSON_ALLOW_NUL, NULL);
    json_t *reply = repairs_make(h, request);
    if (reply) {
        answer_mail(h, reply);
        host_wake(h, h->now);
    }
    json_decref(request);
}

void requests_serve(struct host *h)
{
    serve_link(h);
    const struct mail *mail = h->outcome ? NULL : engine_mail(h->engine);
    if (mail)
        serve_mail(h, mail);
}
