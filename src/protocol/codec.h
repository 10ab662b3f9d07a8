/* Module protocols as pure codecs: records in, bytes out; frames in, replies out. */
#ifndef ETL_PROTOCOL_CODEC_H
#define ETL_PROTOCOL_CODEC_H

#include "base/error.h"
#include "protocol/framer.h"

/* A record on its way to a module. A codec without ids gets only `value`. */
struct request {
    struct slice value;
    struct slice key;
    struct slice id;
    struct slice state; /* JSON; absent if the stage keeps none */
    const char *from;
    int attempt;
};

enum reply_kind {
    /* Parts of one record's answer, and its end. */
    REPLY_OUTPUT,
    REPLY_STATE, /* `value` replaces the key's state; absent deletes it */
    REPLY_DONE,
    /* In place of an answer. `value` says why. */
    REPLY_REJECT,
    REPLY_RETRY,
    REPLY_ALIVE,
    /* About the whole round. */
    REPLY_STORED,
    REPLY_FAILED, /* `value` says why */
    /* Text that is no part of the protocol, for the log. */
    REPLY_NOISE,
};

struct reply {
    enum reply_kind kind;
    struct slice id;
    struct slice value;
    size_t full_size;    /* more than `value` has, if that was too long */
    struct slice output; /* absent for the main one */
    struct slice key;
    bool has_key;  /* the module set the key, perhaps to none */
    int64_t after; /* milliseconds until a retry; -1 if not said */
};

/* One module's side of a protocol. Zero what is not named here. */
struct dialog {
    struct slice eom, eop;
    size_t max_record;
    void (*reply)(void *context, const struct reply *reply);
    void *context;
    struct buf scratch[4];
    bool expects_outputs;
};

enum answering {
    ANSWERS_IN_ORDER, /* each record in turn */
    ANSWERS_BY_ID,
    ANSWERS_FOR_ROUND, /* once, for all */
    ANSWERS_BY_EXIT,   /* the module is started for each round, and its exit is the answer */
};

struct codec {
    enum answering answering;
    /* What a module that sits idle owing an answer has probably left undone. */
    const char *idle_advice;
    /* Sets the markers and the limit for what the module prints. */
    void (*prepare)(const struct dialog *d, struct framer *framer);
    /* Appends a record, or nothing if the protocol cannot carry it. */
    bool (*encode)(const struct dialog *d, const struct request *request, struct buf *out,
                   struct error *err);
    struct slice round_end;
    /* Calls `d->reply` for each thing that the frame says. */
    void (*decode)(struct dialog *d, const struct frame *frame);
};

extern const struct codec stream_codec, stream_sink_codec, line_codec, line_sink_codec;
extern const struct codec pipe_codec, pipe_sink_codec, json_codec;
/* It only checks each record: what a Singer target reads depends on the whole round. */
extern const struct codec target_codec;

void dialog_free(struct dialog *d);

#endif
