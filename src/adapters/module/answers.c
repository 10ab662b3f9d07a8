/* Matches what a module says to the records of its round. worker.c acts on the outcome. */
#include "adapters/module/worker.h"

#include "base/units.h"

#include <stdlib.h>

enum {
    MOST_OUTPUT = MIB(512),
    LARGEST_STATE = 1000000, /* any changelog takes this */
};

static struct slice id_at(const struct worker *w, size_t index)
{
    size_t start = index ? w->id_ends[index - 1] : 0;
    return (struct slice){w->ids.data + start, w->id_ends[index] - start};
}

/* The place in the round of the ticket that the reply is about; or NULL. */
static struct ticket **find_by_id(struct worker *w, const struct reply *reply)
{
    size_t count = w->task == WORKER_ANSWERING ? w->round.count : 0;
    for (size_t tried = 0; tried < count; tried++) {
        size_t index = (w->next_id + tried) % count;
        if (slice_equal(id_at(w, index), reply->id)) {
            w->next_id = index;
            return w->round.tickets[index] ? &w->round.tickets[index] : NULL;
        }
    }
    if (reply->kind != REPLY_ALIVE && reply->kind != REPLY_OUTPUT && reply->kind != REPLY_STATE)
        log_say(LOG_WARN, host_name(w->routine->host),
                "ignoring an answer for \"%.*s\", which is not the id of a record that awaits one",
                (int)MIN(reply->id.size, 100), reply->id.data);
    return NULL;
}

static struct ticket **find_ticket(struct worker *w, const struct reply *reply)
{
    enum answering answering = w->routine->codec->answering;
    if (answering == ANSWERS_BY_ID)
        return find_by_id(w, reply);
    if (w->task != WORKER_ANSWERING || w->answered == w->round.count) {
        /* A module may mark the end of its input with an empty one, or with some last words. */
        w->has_surplus |= reply->kind == REPLY_OUTPUT;
        if (!w->dismissed || (w->has_surplus && reply->kind == REPLY_DONE))
            w->violation = "the module answered when no answer was owed";
        return NULL;
    }
    /* Which record a filter's line comes from is unknown, but one each is the likeliest. */
    if (answering == ANSWERS_BY_EXIT) {
        size_t line = w->lines++;
        return &w->round.tickets[MIN(line, w->round.count - 1)];
    }
    return &w->round.tickets[w->answered];
}

static void reject(struct worker *w, struct ticket **place, char *reason)
{
    host_reject(w->routine->host, *place,
                &(struct failure){.reason = reason, .log = child_log(&w->child)});
    free(reason);
    *place = NULL;
    w->answered++;
}

static void take_output(struct worker *w, struct ticket **place, const struct reply *reply)
{
    struct host *host = w->routine->host;
    if (w->routine->is_sink)
        return;
    int index = reply->output.data ? host_output(host, reply->output) : 0;
    if (index < 0) {
        reject(w, place,
               mem_format("the module sent a record to '%.*s', which 'outputs' does not list",
                          (int)MIN(reply->output.size, 100), reply->output.data));
        return;
    }
    w->output_bytes += reply->value.size + reply->key.size + 2 * sizeof(uint64_t);
    if (w->output_bytes > MOST_OUTPUT) {
        buf_format(&w->trouble, "the module wrote more than %s in one answer",
                   units_size(MOST_OUTPUT).text);
        return;
    }
    bool loses_key = w->routine->codec->answering == ANSWERS_BY_EXIT && !w->routine->has_key_option;
    host_emit(host, *place,
              &(struct output){.index = index,
                               .value = reply->value,
                               .full_size = reply->full_size,
                               .key = reply->key,
                               .has_key = reply->has_key || loses_key});
}

static void take_state(struct worker *w, struct ticket **place, struct slice state)
{
    size_t size = state.size + (*place)->record.key.size;
    if (size > LARGEST_STATE)
        reject(w, place,
               mem_format("the key and its new state are %zu bytes long, and the most is %s", size,
                          units_size(LARGEST_STATE).text));
    else if (w->routine->keeps_state)
        host_put(w->routine->host, *place, SPACE_KEYS, (*place)->record.key, state);
    else if (state.data)
        reject(w, place, mem_string("the module set a state, but the stage lacks 'state: true'"));
}

static void take_answer(struct worker *w, struct ticket **place, const struct reply *reply)
{
    struct host *host = w->routine->host;
    /* Records wait in line behind the first, but nothing behind it shows that it is alive. */
    struct ticket **first = w->round.tickets;
    while ((reply->kind == REPLY_ALIVE || w->routine->tops_up) && !*first)
        first++;
    w->heard |= place == first || (reply->kind != REPLY_ALIVE && !w->routine->tops_up);
    if (reply->kind == REPLY_REJECT) {
        reject(w, place, slice_string(reply->value));
    } else if (reply->kind == REPLY_RETRY && w->routine->on_trial) {
        reject(w, place,
               mem_format("the module asks to try again later: %.*s", (int)reply->value.size,
                          reply->value.data));
    } else if (reply->kind == REPLY_RETRY) {
        char *reason = slice_string(reply->value);
        host_defer(host, *place, reply->after, reason);
        free(reason);
        *place = NULL;
        w->answered++;
    } else if (reply->kind == REPLY_STORED) {
        w->answered = w->round.count;
    } else if (reply->kind == REPLY_DONE) {
        w->answered++;
        if (w->routine->codec->answering == ANSWERS_BY_ID) {
            host_finish(host, *place);
            *place = NULL;
        }
    }
}

static void take_failure(struct worker *w, const struct reply *reply)
{
    if (w->task != WORKER_ANSWERING || w->answered == w->round.count) {
        log_say(LOG_WARN, host_name(w->routine->host), "with no answer owed, the module %.*s",
                (int)reply->value.size, reply->value.data);
        return;
    }
    buf_format(&w->trouble, "the module %.*s", (int)reply->value.size, reply->value.data);
    w->module_is_fit = w->routine->codec->answering == ANSWERS_FOR_ROUND && !w->child.unsent.size;
}

void worker_take_reply(void *context, const struct reply *reply)
{
    struct worker *w = context;
    if (reply->kind == REPLY_NOISE) {
        log_relay(&(struct log_entry){LOG_INFO,
                                      host_name(w->routine->host),
                                      {reply->value.data, MIN(reply->value.size, KIB(8))}});
        return;
    }
    if (w->task == WORKER_ABANDONED || w->trouble.size > 0 || w->violation)
        return;
    if (reply->kind == REPLY_FAILED) {
        take_failure(w, reply);
        return;
    }
    struct ticket **place = find_ticket(w, reply);
    if (!place)
        return;
    if (reply->kind == REPLY_OUTPUT)
        take_output(w, place, reply);
    else if (reply->kind == REPLY_STATE)
        take_state(w, place, reply->value);
    else
        take_answer(w, place, reply);
}
