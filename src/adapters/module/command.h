/* What every stage with a command has: its options, and how they start a process. */
#ifndef ETL_ADAPTERS_COMMAND_H
#define ETL_ADAPTERS_COMMAND_H

#include "base/spawn.h"
#include "operators/operator.h"

extern const struct option command_options[];
extern const struct option run_option[], pipe_option[];

/* Looks for the program that the option `kind` names, as far as that can be told. */
void command_check(struct draft *d, const char *kind);

/* What sets one start of a stage's command apart. */
struct launch {
    int worker;
    bool unbuffered;
    const char *cursor; /* or NULL */
    bool with_input;
    const char *state_file; /* for the arguments --state FILE; or NULL */
};

/* `fds` become its stdin, stdout and stderr. */
MUST_CHECK bool command_start(struct process *p, const struct host *host,
                              const struct launch *launch, const int fds[3], struct error *err);

/* Whether a wait status is one of the stage's `ok_exit`. */
bool command_succeeded(const json_t *options, int status);

#endif
