/* The topology that a command is about, and where it is stored. */
#ifndef ETL_CLI_SITE_H
#define ETL_CLI_SITE_H

#include "cli/command.h"
#include "config/topology.h"
#include "topics/inspect.h"

enum site_purpose {
    SITE_STOP,    /* any file will do that says where it is stored */
    SITE_APPLY,   /* any file will do if the topology is running */
    SITE_INSPECT, /* variables may be unset */
    SITE_READ,    /* the same, but the brokers must be known */
    SITE_RUN,     /* missing programs draw a warning */
    SITE_MIGRATE, /* every value is needed, and the storage is where it is to go */
    SITE_TRY,     /* as SITE_RUN, with no storage */
    SITE_VALIDATE,
    SITE_FILE, /* the file as it is, with no storage; variables may be unset */
};

struct site {
    const struct arguments *arguments;
    const char *path;
    char *full_path; /* which still names it in another working directory */
    struct topology topology;
    json_t *running; /* the setup of supervisor/setup.h; NULL if none runs, and from SITE_RUN on */
    json_t *storage_spec;
    struct storage storage;
    struct inspector *inspector;
};

typedef enum exit_status site_action(struct site *site);

/* Loads the topology and, if that gives no cause for complaint, acts on it. The working directory
 * is then the topology's. For SITE_INSPECT and SITE_READ, a topology that is running stands in for
 * a file that is broken or differs. */
enum exit_status site_with(const struct arguments *a, enum site_purpose purpose, site_action *act);

/* NULL, with a complaint made, if there is none. */
const json_t *site_stage(const struct site *site, const char *name);
/* The same, but it leaves complaining to the caller. */
const json_t *site_find_stage(const struct site *site, const char *name, struct error *err);

/* What the supervisor says before its reply. */
struct site_news {
    void (*on_plan)(const struct site *site, const json_t *plan);
    json_t *plan; /* for the caller to release */
};

/* control_ask() of the topology's supervisor, which tells the user what takes long. Gives the
 * reply, or NULL with a complaint made. `news` may be NULL. */
json_t *site_ask(const struct site *site, json_t *request, struct site_news *news);

/* Takes the state directory's lock, which lasts until `*lock_fd` is closed. */
enum exit_status site_claim(const struct site *site, int *lock_fd);

#endif
