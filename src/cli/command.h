/* The commands of etlctl. Each has a file, and a line in main.c's list. */
#ifndef ETL_CLI_COMMAND_H
#define ETL_CLI_COMMAND_H

#include "base/error.h"

enum exit_status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_NOT_RUNNING = 3,
    STATUS_DEAD_LETTERS = 4,
    STATUS_HALTED = 5, /* by `on_error: stop`, for a service manager that must not undo it */
    STATUS_ALREADY_RUNNING = 75,
};

enum {
    MOST_FLAGS = 20,
    MOST_WORDS = 256,
    MOST_GIVEN = 1024, /* flags on one command line */
};

struct flag {
    const char *name;  /* with its dashes */
    const char *value; /* what to call its value; NULL if it takes none */
    const char *help;
    const char *alias;
};

#define FLAG_JSON                                                                                  \
    {                                                                                              \
        "--json", NULL, "print JSON", NULL                                                         \
    }
#define FLAG_STATE_DIR                                                                             \
    {                                                                                              \
        "--state-dir", "DIR", "where the topology is stored (or ETL_STATE_DIR)", NULL              \
    }
#define FLAG_BROKERS                                                                               \
    {                                                                                              \
        "--brokers", "HOST:PORT,...", "use Kafka, at these brokers (or ETL_BROKERS)", NULL         \
    }

#define FLAG_ADOPT                                                                                 \
    {                                                                                              \
        "--adopt", NULL, "take over file stages from a host that is gone", NULL                    \
    }

struct command;

struct arguments {
    const struct command *command;
    const char *topology;
    const char *words[MOST_WORDS]; /* NULL past the last */
    struct {
        const struct flag *flag;
        const char *value;
    } given[MOST_GIVEN];
    size_t given_count;
};

struct command {
    const char *name;
    const char *usage; /* its words, other than the topology */
    const char *summary;
    int fewest_words, most_words;
    bool has_no_topology;
    bool needs_input; /* its STAGE cannot be a source */
    struct flag flags[MOST_FLAGS + 1];
    enum exit_status (*run)(const struct arguments *a);
};

extern const struct command init_command, validate_command, try_command, test_command;
extern const struct command run_command, start_command, stop_command, apply_command;
extern const struct command status_command, top_command, graph_command, logs_command, tail_command;
extern const struct command poll_command, restart_command, pause_command, resume_command;
extern const struct command dlq_command, skip_command, replay_command, state_command, reset_command;
extern const struct command query_command, migrate_command, schema_command, paths_command;
extern const struct command placement_command, flow_command;

/* `commands` ends with NULL. Gives NULL if none has the name. */
const struct command *command_find(const struct command *const *commands, const char *name);
/* The flag that `word` begins with, or NULL. `*rest` is what follows its name in the word. */
const struct flag *command_find_flag(const struct command *c, const char *word, const char **rest);
bool command_names_topology(const char *word);
/* `given`; or if that is NULL, the topology file of the working directory. */
const char *command_topology(const char *given);

/* The flag's value; "" for one that takes none; NULL if it was not given. */
const char *argument(const struct arguments *a, const char *flag);
/* For a flag that may be repeated: its next value, or NULL. Start with `*cursor` at 0. */
const char *argument_next(const struct arguments *a, const char *flag, size_t *cursor);

/* These say what is wrong on stderr, with hidden values masked, and give the status. */
PRINTF_LIKE(2, 3) enum exit_status complain(enum exit_status status, const char *format, ...);
enum exit_status complain_of(const struct error *err);

#endif
