/* A topology's state directory: which engine it is for, and the lock that says it is in use. */
#ifndef ETL_SUPERVISOR_STATE_DIR_H
#define ETL_SUPERVISOR_STATE_DIR_H

#include "base/error.h"
#include "config/topology.h"

/* What the command line or the environment says; NULL where they are silent. */
struct storage_choice {
    const char *state_dir;
    const char *brokers;
    bool any_engine; /* the command does not touch topics */
    bool to_move;    /* it is a migration: the storage is Kafka, whatever the directory is for */
};

/* Settles where the topology is stored, and gives that as adapters/plan.h takes it. Changes
 * nothing. "brokers" is missing if they are needed and unknown. A directory that is for
 * another topology or engine gives the code EINVAL. */
json_t *state_dir_resolve(const struct topology *t, struct storage_choice choice,
                          struct error *err);

/* Makes the directory if need be, takes its lock, and has it remember its engine. Gives the
 * descriptor that holds the lock; or -1, with the code EAGAIN if someone else has it. */
int state_dir_claim(const json_t *storage, struct error *err);
/* After a claim has failed with `err`: whether to try again, as another command may only be making
 * a repair. `*deadline` begins as 0. */
bool state_dir_await_turn(const json_t *storage, int64_t *deadline, struct error *err);
bool state_dir_is_claimed(const json_t *storage);
/* Whether it has ever been claimed, since it was last vacated. */
bool state_dir_is_used(const json_t *storage);
/* With the claim held and the stages erased: removes all else that etlctl put there, which is only
 * the claim itself unless it `was_used` before. */
MUST_CHECK bool state_dir_vacate(const json_t *storage, bool was_used, struct error *err);

enum move_phase {
    MOVE_NONE, /* on the embedded engine */
    MOVE_COPYING,
    MOVE_COPIED,   /* and checked; the stages are being released to other hosts */
    MOVE_RELEASED, /* only the directory's own files are left to exchange */
    MOVE_DONE,     /* on Kafka */
};

/* How far a migration has got. Between the first phase and the last, other commands refuse. */
struct move {
    enum move_phase phase;
    uint64_t id;
    bool elsewhere; /* the directory remembers other brokers than the storage has */
};

/* As state_dir_claim(), but changes nothing, and fails if nothing is stored. */
int state_dir_claim_to_move(const json_t *storage, struct move *move, struct error *err);
MUST_CHECK bool state_dir_note_move(const json_t *storage, struct move move, struct error *err);

/* Warns of stages that are stored, but that `stages` does not have, and says if there are any. */
bool state_dir_warn_of_strays(const json_t *storage, const json_t *stages);

/* The caller frees it. */
char *state_dir_path(const json_t *storage, const char *name);

#endif
