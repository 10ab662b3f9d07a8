/* How a kind of stage tells the topology reader about itself. */
#ifndef ETL_CONFIG_KIND_H
#define ETL_CONFIG_KIND_H

#include "base/error.h"
#include "config/option.h"

/* Whether records have keys, as far as the file shows. */
enum keys {
    KEYS_AS_INPUT,
    KEYS_NONE,
    KEYS_SOME,
    KEYS_ALL,
};

/* A stage whose options have been read, for its kind to check as a whole. An option whose value
 * is wrong or unknown is JSON null. The names in the option "outputs" become its named outputs. */
struct draft {
    struct checker *checker;
    struct problems *absences; /* NULL unless programs and files are to be looked for */
    enum role role;
    const struct pair *entry;
    const struct node *defaults;
    json_t *options;
    /* For the kind to set. */
    enum keys keys;            /* of its outputs, where the option "key" is not set */
    const char *without_keys;  /* the problem if an input has none; or NULL */
    const char *foreign_topic; /* the option that names a topic of others to read; or NULL */
    bool has_streams;          /* STAGE.STREAM is the part of its main output with that label */
    bool lacks_main;           /* it writes only to named outputs */
};

/* Whether the stage itself has the option, and not only through `defaults`. */
bool draft_has(const struct draft *d, const char *option);
/* Where the option's value is written, or else the stage's name. */
struct place draft_place(const struct draft *d, const char *option);
/* Takes away an option that does not fit. If the stage itself has it, that is a problem: the
 * message is the option's name and `why`. */
void draft_refuse(struct draft *d, const char *option, const char *why);

enum {
    KIND_TABLES = 7
};

struct kind {
    const char *name; /* also one of its options */
    enum role role;
    const struct option *tables[KIND_TABLES];
    void (*check)(struct draft *d); /* may be NULL */
};

struct catalog {
    const struct kind *const *kinds; /* ends with NULL */
    /* What any stage takes. */
    const struct option *options;
    void (*check)(struct draft *d);
    /* Says whether the Kafka client takes a property. */
    bool (*check_property)(const char *name, const char *value, struct error *err);
};

#endif
