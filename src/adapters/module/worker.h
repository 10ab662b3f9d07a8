/* One copy of a processor's or a sink's module, fed in rounds.
 *
 * Where answers come in order, a module that leaves one out would shift all later ones onto the
 * wrong records. So a round counts only when every record in it is answered. */
#ifndef ETL_ADAPTERS_WORKER_H
#define ETL_ADAPTERS_WORKER_H

#include "adapters/module/child.h"
#include "adapters/module/pace.h"
#include "protocol/codec.h"

/* What a stage's workers have in common. Times are in milliseconds. */
struct routine {
    struct host *host;
    const json_t *options;
    const struct codec *codec;
    size_t round_size; /* 0 to adapt */
    int64_t wait;      /* for a round to fill */
    int64_t timeout, idle_stop;
    bool tops_up; /* a round that is under way */
    bool is_sink, has_key_option, keeps_state, unbuffered;
    bool on_trial; /* under `try` or `test`, where somebody waits for the end */
};

enum worker_task {
    WORKER_FREE,
    WORKER_GATHERING, /* it has records, and waits for more */
    WORKER_ANSWERING,
    WORKER_ABANDONED, /* its round is lost, and goes back when the module has ended */
};

struct worker {
    const struct routine *routine;
    int index;
    enum worker_task task;
    int64_t since; /* the task began */
    struct child child;
    int64_t started_at;
    int64_t flowed_at; /* when many records last came at once */
    bool resting;      /* stopped for want of work */
    bool dismissed;
    struct pace pace;

    struct round round;
    struct buf request, ids;
    size_t *id_ends;
    struct framer output;
    struct dialog dialog;

    /* Of the round under way. */
    size_t round_bytes;
    size_t answered, lines, output_bytes;
    size_t next_id;
    int64_t sent_us, heard_us, slowest_us;
    bool heard;         /* an answer, or a sign of life, in the latest output */
    struct buf trouble; /* why it has failed; empty if it has not */
    bool module_is_fit; /* to be given another round after that */
    bool has_surplus;
    const char *violation;

    int64_t idle_check_at, idle_cpu;
    bool warned;
};

void worker_init(struct worker *w, const struct routine *routine, int index);
void worker_free(struct worker *w);
void worker_shrink(struct worker *w);

/* Without `may_take`, it only sees to its module. */
void worker_work(struct worker *w, bool may_take);
/* Whether it has wound down. */
bool worker_stop(struct worker *w);
/* Gives its round back, if that holds the ticket. */
void worker_recall(struct worker *w, const struct ticket *t);

/* answers.c: takes one reply from the codec. `context` is the worker. */
void worker_take_reply(void *context, const struct reply *reply);
/* request.c: encodes the round from this record on, rejecting those that cannot be sent. */
void worker_encode(struct worker *w, size_t first);
/* Takes the records that are answered out of the round. */
void worker_forget_answered(struct worker *w);
/* A record that holds `eop` may come back as two answers, which only shows if it goes alone. Says
 * whether the round has one among others, and must be gathered anew. */
bool worker_isolate_risks(struct worker *w);

#endif
