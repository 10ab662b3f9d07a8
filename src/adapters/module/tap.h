/* `protocol: singer` on a source: publishes the records among a tap's messages, and keeps its
 * state as the source's cursor.
 *
 * A tap that is run again repeats all that followed its last STATE. Those records are therefore
 * held back, within bounds, until the next STATE or the run's success. */
#ifndef ETL_ADAPTERS_TAP_H
#define ETL_ADAPTERS_TAP_H

#include "adapters/module/command.h"
#include "base/map.h"
#include "protocol/framer.h"

/* Zero it, and set `host`. */
struct tap {
    struct host *host;
    struct framer output; /* add what the tap prints here */
    char *state_path;     /* while that file exists */
    struct map streams;   /* those of this run, by name */
    size_t stream_bytes;
    int64_t line;
    struct ticket *held; /* or NULL */
    size_t held_bytes;
    int64_t held_until;
    bool has_key_option;
    struct buf name, key;
};

/* Refuses the options that do not fit, and readies a shell command for further arguments. */
void tap_check(struct draft *d);

/* Begins a run, and adds the state to `launch`. A failure has aborted the stage. */
MUST_CHECK bool tap_begin(struct tap *t, const json_t *options, struct launch *launch);
/* Takes the lines that are whole. A failure is the run's. */
MUST_CHECK bool tap_read(struct tap *t, bool at_end, struct error *err);
/* Call it in each turn. */
void tap_work(struct tap *t);
/* Publishes the records that are held, or drops them. */
void tap_end(struct tap *t, bool complete);
void tap_free(struct tap *t);

#endif
