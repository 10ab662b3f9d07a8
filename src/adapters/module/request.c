/* Turns a worker's round into the bytes that its module reads. */
#include "adapters/module/worker.h"

#include "adapters/module/target.h"
#include "base/units.h"

static bool encode_one(struct worker *w, struct ticket *t, struct error *err)
{
    const struct routine *r = w->routine;
    struct request request = {
        .value = t->record.value, .key = t->record.key, .from = t->from, .attempt = t->attempt};
    if (r->keeps_state) {
        if (!t->record.key.data)
            return error_set(err, "the record has no key to keep state under; set 'key' upstream");
        if (!host_get(r->host, t, SPACE_KEYS, t->record.key, &request.state))
            return error_set(err, "its state cannot be read");
        if (!request.state.data)
            request.state = SLICE_LITERAL("null");
    }
    if (r->codec->answering == ANSWERS_BY_ID) {
        size_t start = w->ids.size;
        host_identify(r->host, t, &w->ids);
        request.id = slice_from(buf_slice(&w->ids), start);
    }
    return r->codec->encode(&w->dialog, &request, &w->request, err);
}

bool worker_isolate_risks(struct worker *w)
{
    bool found = false;
    for (size_t i = 0; w->dialog.eop.size > 0 && w->round.count > 1 && i < w->round.count; i++) {
        if (slice_find(w->round.tickets[i]->record.value, w->dialog.eop)) {
            host_isolate(w->routine->host, w->round.tickets[i]);
            found = true;
        }
    }
    return found;
}

void worker_forget_answered(struct worker *w)
{
    struct round *round = &w->round;
    size_t kept = 0;
    w->ids.size = 0;
    for (size_t i = 0; i < round->count; i++) {
        if (round->tickets[i]) {
            host_identify(w->routine->host, round->tickets[i], &w->ids);
            w->id_ends[kept] = w->ids.size;
            round->tickets[kept++] = round->tickets[i];
        }
    }
    round->bytes = round->bytes / MAX(round->count, 1) * kept;
    round->count = kept;
    w->answered = w->next_id = w->output_bytes = 0;
}

void worker_encode(struct worker *w, size_t first)
{
    struct round *round = &w->round;
    buf_reset(&w->request, MAX(round->bytes * 4, (size_t)KIB(64)));
    w->ids.size = first ? w->id_ends[first - 1] : 0;
    w->id_ends = mem_resize(w->id_ends, round->capacity, sizeof *w->id_ends);
    size_t kept = first;
    for (size_t i = first; i < round->count; i++) {
        struct ticket *t = round->tickets[i];
        struct error err;
        if (encode_one(w, t, &err)) {
            w->id_ends[kept] = w->ids.size;
            round->tickets[kept++] = t;
        } else {
            host_reject(w->routine->host, t, &(struct failure){.reason = err.text});
        }
    }
    round->count = kept;
    if (w->routine->codec == &target_codec)
        target_encode(round, w->routine->options, &w->request);
    buf_add(&w->request, w->routine->codec->round_end);
    w->round_bytes = w->request.size + (first ? w->round_bytes : 0);
}
