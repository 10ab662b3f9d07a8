/* Starts a program in a process group of its own that cannot outlive this process. */
#ifndef ETL_BASE_SPAWN_H
#define ETL_BASE_SPAWN_H

#include "base/error.h"

#include <sys/types.h>

enum {
    SPAWN_FDS = 4
};

struct spawn_request {
    char *const *argv;
    const char *program; /* a path; see spawn_locate() */
    char *const *env;
    const char *folder; /* or NULL */
    /* What the program gets as its descriptors 0 to 3, or -1 for none. It gets no others. */
    int fds[SPAWN_FDS];
};

struct process {
    pid_t pid; /* also its group; 0 when there is none */
    int lifeline[2];
};

/* Where `name` is, as a shell working in `folder` would find it on `search_path` (NULL for the
 * default). The caller frees it. */
char *spawn_locate(const char *name, const char *search_path, const char *folder,
                   struct error *err);

/* A file with no `#!` line is given to /bin/sh. The caller reaps the process. */
MUST_CHECK bool spawn_start(struct process *p, const struct spawn_request *request,
                            struct error *err);
void spawn_signal(const struct process *p, int signal);
/* Whether any process is left in the group, even one that only waits to be reaped. */
bool spawn_group_lives(const struct process *p);
/* Kills what is left of the group, if there is one. */
void spawn_release(struct process *p);

struct spawn_text {
    char text[80];
};

/* For a wait status: "exited with status 1", "was killed by signal 9 (Killed)". */
struct spawn_text spawn_describe(int status);

/* Opens /dev/null on any of the descriptors 0 to 2 that are closed, so that no file lands there. */
void spawn_guard_stdio(void);

#endif
