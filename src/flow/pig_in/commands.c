/* The commands of Grunt, Pig's shell. */
#include "flow/pig_in/pig_in.h"
#include "flow/pig_in/reader.h"

#include <strings.h>

enum {
    MOST_SETTINGS = 1000
};

/* Settings that change results, with the values that change nothing. */
static const struct {
    const char *key, *harmless;
} weighty_settings[] = {
    {"pig.datetime.default.tz", " UTC Etc/UTC GMT +00:00 "},
    {"pig.store.schema.disambiguate", " true "},
    {"output.compression.enabled", " false "},
    {"mapred.output.compress", " false "},
    {"mapreduce.output.fileoutputformat.compress", " false "},
    {"textinputformat.record.delimiter", ""},
    {"pig.default.load.func", " PigStorage "},
    {"pig.default.store.func", " PigStorage "},
};

static void set(struct pig_reader *r, const struct pig_words *args)
{
    if (args->count != 2 || r->settings.count >= MOST_SETTINGS) {
        refuse(r->b, r->at, "SET takes a key and a value, as in SET job.name 'report';");
        return;
    }
    const char *key = args->list[0], *value = args->list[1];
    for (size_t i = 0; i < COUNT_OF(weighty_settings); i++)
        if (strcmp(key, weighty_settings[i].key) == 0 &&
            !strstr(weighty_settings[i].harmless, binder_format(r->b, " %s ", value)))
            pig_decline(r, binder_format(r->b, "the setting %s", key),
                        "it changes the results in a way that only Pig knows; remove it");
    trait_set(r->f, &r->settings, binder_format(r->b, PIG_SET_TRAIT "%s", key), value);
}

static void remove_paths(struct pig_reader *r, const struct pig_words *args)
{
    for (size_t i = 0; i < args->count; i++)
        if (*args->list[i] != '-')
            pig_remove(r, args->list[i]);
}

static void file_system(struct pig_reader *r, const struct pig_words *args)
{
    if (args->count > 0 &&
        (strcmp(args->list[0], "-rm") == 0 || strcmp(args->list[0], "-rmr") == 0))
        remove_paths(r, args);
    else
        pig_decline(r, "the command fs", "of its uses, only -rm is translated");
}

/* What it offers is a black box where it is used. */
static void register_code(struct pig_reader *r, const struct pig_words *args)
{
    if (args->count == 0)
        refuse(r->b, r->at, "REGISTER needs a path");
}

static void diagnose(struct pig_reader *r, const struct pig_words *args)
{
    (void)args;
    flow_remark(
        r->f, r->at,
        "DESCRIBE, EXPLAIN and ILLUSTRATE are left out; 'etlctl flow explain' shows the steps");
}

static const struct {
    const char *name;
    void (*run)(struct pig_reader *r, const struct pig_words *args);
} commands[] = {
    {"set", set},          {"rmf", remove_paths},       {"rm", remove_paths},
    {"fs", file_system},   {"register", register_code}, {"describe", diagnose},
    {"explain", diagnose}, {"illustrate", diagnose},
};

void pig_command(struct pig_reader *r, const struct pig_statement *s)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcasecmp(commands[i].name, s->text) == 0) {
            commands[i].run(r, &s->words);
            return;
        }
    }
    /* A bare EXEC or RUN only ends a batch of jobs. */
    if (s->words.count > 0 || (strcasecmp(s->text, "exec") != 0 && strcasecmp(s->text, "run") != 0))
        pig_decline(r, binder_format(r->b, "the command %s", s->text),
                    "only Pig's shell has it; move it out of the script");
}
