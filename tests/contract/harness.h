/* A private topology for each test, and stages to drive through engine.h. A helper that cannot do
 * what it is asked fails the test. Nothing here sleeps: each wait is for a condition. */
#ifndef ETL_TESTS_CONTRACT_HARNESS_H
#define ETL_TESTS_CONTRACT_HARNESS_H

#include "topics/engine.h"
#include "topics/inspect.h"

#include <check.h>
#include <sys/types.h>

/* A contract test gets one of these as Check's loop index, `_i`. */
enum {
    EMBEDDED,
    KAFKA,
};

enum {
    PATIENCE_MS = 30000,
    MAX_TOPICS = 3,
    /* The outputs of every stage. */
    MAIN = 0,
    DEAD = 1,
};

/* Unlike ck_assert() it costs nothing when it holds, so it suits loops. */
#define MUST(condition, err)                                                                       \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("%s: %s", #condition, (err).text);                                        \
    } while (0)

#define ASSERT_HAS(text, part) ck_assert_msg(strstr(text, part), "no \"%s\" in: %s", part, text)

/* It owns its stages and every string that a helper returns. */
struct world {
    struct storage storage;
    json_t *properties;
    char *folder;
    struct stage *stages;
    void **garbage;
    size_t garbage_count;
};

struct stage {
    struct world *world;
    struct stage *next;
    /* A test may change these while the stage is closed. */
    struct storage storage;
    struct stage_plan plan;
    struct topic inputs[MAX_TOPICS];
    struct topic outputs[MAX_TOPICS];

    struct engine *engine;
    bool assigned;
    int revocations;
    int commits;
    struct error error;
};

struct world *world_open(int engine);
/* Closes the stages, and removes the files and topics. A failed test leaves them to be looked at.
 */
void world_close(struct world *w);
PRINTF_LIKE(2, 3) const char *world_format(struct world *w, const char *format, ...);

struct stage *stage_new(struct world *w, const char *id);
void stage_add_input(struct stage *s, const struct topic *input);
/* A new stage that reads the main output of `from`. */
struct stage *stage_after(struct stage *from, const char *id);
/* The same stage, with a state directory of its own. */
struct stage *stage_on_host(const struct stage *s, const char *host);
/* A file or folder of the stage's. */
const char *stage_path(const struct stage *s, const char *name);

/* Opens the engine, and does not wait for shards. */
void stage_open(struct stage *s);
/* Opens the engine, and waits for ENGINE_ASSIGNED. */
void stage_start(struct stage *s);
void stage_close(struct stage *s);
void stage_restart(struct stage *s);
/* Opens the stage if need be and reads until it fails; closes it, and gives the message. */
const char *stage_failure(struct stage *s);
/* Checks that reading reports a gap, and that the stage can commit its way to `offset`. */
void stage_mend_gap(struct stage *s, int64_t offset);

/* Takes the events that are ready. False after ENGINE_FAILED. */
bool stage_poll(struct stage *s);
/* Waits until the engine's descriptor is readable, and takes the events. */
void stage_wait(struct stage *s);
void stage_commit(struct stage *s);

/* In the texts below, records or entries are separated by spaces. Each is `value` or `key=value`,
 * and `~` stands for an absent value. */

void stage_emit(struct stage *s, int output, const char *records);
/* Emits to the main output, and commits. */
void stage_publish(struct stage *s, const char *records);

/* Marks the end, and visits all before it but the fillers. Advances past them, but commits nothing.
 */
void stage_visit(struct stage *s, record_visitor *visit, void *context);
/* stage_visit(), as text. */
const char *stage_drain(struct stage *s);
/* Waits for the next record that is no filler, without advancing. */
struct record stage_next(struct stage *s);
void stage_advance(struct stage *s, const struct record *record);

/* These use SPACE_KEYS. */
void stage_put(struct stage *s, int shard, const char *entries);
const char *stage_get(struct stage *s, int shard, const char *key);
const char *stage_scan(struct stage *s, int shard, const char *first);

/* These look from outside, through inspect.h. */
int64_t stage_lag(const struct stage *s);
const char *stage_tail(const struct stage *s, int output, int64_t last);

/* Visitors that append text to a `struct buf`. */
bool text_add_record(void *context, const struct record *record);
bool text_add_entry(void *context, struct slice key, struct slice value);
/* Hands the buf's content to the world, and leaves the buf empty. */
const char *text_keep(struct world *w, struct buf *text);
const char *text_sorted(struct world *w, const char *text);

/* Runs `body` in a child process, which kills itself if that returns. No engine may be open. */
pid_t child_start(struct stage *s, void (*body)(struct stage *));
void child_await_kill(pid_t child);

/* Adds the tests, which end with NULL, to run on one engine. */
void suite_add(Suite *suite, int engine, const TTest *const *tests);

Suite *commits_suite(void);
Suite *reading_suite(void);
Suite *state_suite(void);
Suite *inspection_suite(void);
Suite *files_suite(void);
Suite *cluster_suite(void);
Suite *hosts_suite(void);
Suite *mail_suite(void);

#endif
