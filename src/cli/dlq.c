#include "adapters/letter.h"
#include "adapters/plan.h"
#include "base/map.h"
#include "base/spec.h"
#include "base/units.h"
#include "cli/output.h"
#include "cli/site.h"
#include "supervisor/lodging.h"
#include "supervisor/repairer.h"

#include <stdio.h>

enum {
    REQUEST_BYTES = MIB(1),
    REQUEST_LETTERS = 1000,
    SHOWN_BYTES = 2000,
};

/* A walk through one stage's dead letters that are neither retried nor dropped. */
struct walk {
    struct site *site;
    const json_t *spec;
    const char *action;
    struct map gone;
    struct buf scratch;
    int64_t count;

    /* For `retry` and `drop`. */
    struct repairer repairer;
    bool has_repairer;
    json_t *letters;
    size_t bytes;
    int64_t sent;
    json_t *fates; /* counts, by what became of letters */
    struct error err;
    bool failed;
};

static void print_field(const char *label, struct slice text, size_t most)
{
    bool is_long = text.size > most;
    text.size = MIN(text.size, most);
    do {
        const char *end = slice_find(text, SLICE_LITERAL("\n"));
        struct slice line = end ? slice_between(text.data, end) : text;
        printf("  %-8s", label);
        output_text(line);
        text = slice_from(text, line.size + (end != NULL));
        puts(is_long && text.size == 0 ? "... (--json has all of it)" : "");
        label = "";
    } while (text.size > 0);
}

static void print_letter(const struct walk *w, const json_t *letter)
{
    int64_t attempts = spec_int(letter, "attempts");
    printf("%s at ", spec_string(w->spec, "name"));
    output_text(spec_slice(letter, "time"));
    printf(", after %lld attempt%s\n", (long long)attempts, plural(attempts));
    static const char *const fields[] = {"reason", "key", "input", "record", "stderr"};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (spec_slice(letter, fields[i]).size > 0)
            print_field(fields[i], spec_slice(letter, fields[i]),
                        strcmp(fields[i], "stderr") == 0 ? SIZE_MAX : SHOWN_BYTES);
    putchar('\n');
}

static bool send_letters(struct walk *w)
{
    if (json_array_size(w->letters) == 0)
        return true;
    bool ok = w->has_repairer || repairer_open(&w->repairer, w->site->storage_spec,
                                               w->site->topology.hidden, w->spec, &w->err);
    w->has_repairer = true;
    json_t *reply = ok ? repairer_ask(&w->repairer,
                                      json_pack("{ss sb sO}", "action", w->action, "force",
                                                argument(w->site->arguments, "--force") != NULL,
                                                "letters", w->letters),
                                      &w->err)
                       : NULL;
    const char *fate = NULL;
    json_t *count = NULL;
    json_object_foreach(reply, fate, count)
        json_object_set_new(w->fates, fate,
                            json_integer(spec_int(w->fates, fate) + json_integer_value(count)));
    w->sent += (int64_t)json_array_size(w->letters);
    json_array_clear(w->letters);
    w->bytes = 0;
    w->failed = !reply;
    json_decref(reply);
    return !w->failed;
}

static bool is_wanted(struct walk *w, const json_t *letter)
{
    const char *wanted = argument(w->site->arguments, "--key");
    struct slice key = letter_bytes(letter, "key", &w->scratch);
    return spec_string(letter, "number") && !map_find(&w->gone, spec_slice(letter, "number")) &&
           (!wanted || (key.data && slice_equal(key, slice_of(wanted))));
}

static bool visit_letter(void *context, const struct record *record)
{
    struct walk *w = context;
    json_t *letter = letter_read(record->value);
    if (!is_wanted(w, letter)) {
        json_decref(letter);
        return true;
    }
    w->count++;
    if (strcmp(w->action, "list") != 0) {
        json_array_append_new(w->letters, letter);
        w->bytes += record->value.size;
        return (w->bytes < REQUEST_BYTES && json_array_size(w->letters) < REQUEST_LETTERS) ||
               send_letters(w);
    }
    if (argument(w->site->arguments, "--json"))
        output_json(json_incref(letter));
    else
        print_letter(w, letter);
    json_decref(letter);
    return !ferror(stdout);
}

static bool note_gone(void *context, struct slice key, struct slice value)
{
    (void)value;
    if (key.data[0] == LETTER_GONE)
        map_add(context, slice_from(key, 1), 0);
    return true;
}

static bool walk_stage(struct walk *w, const json_t *spec, struct error *err)
{
    const json_t *outputs = json_object_get(spec, "outputs");
    struct topic dead = plan_topic(json_array_get(outputs, json_array_size(outputs) - 1));
    w->spec = spec;
    bool ok = inspect_shared_state(w->site->inspector, dead.stage, SPACE_DEAD, SLICE_NONE,
                                   note_gone, &w->gone, err) &&
              inspect_records(w->site->inspector, &dead, (struct inspect_range){INSPECT_ALL, false},
                              visit_letter, w, err);
    if (ok && (w->failed || !send_letters(w))) {
        *err = w->err;
        ok = false;
    }
    map_free(&w->gone);
    return ok;
}

static void report_fates(const struct walk *w)
{
    json_int_t done = spec_int(w->fates, "done");
    json_int_t held = spec_int(w->fates, "held");
    json_int_t cut = spec_int(w->fates, "cut");
    /* Each host says "elsewhere" of the others' letters, so only those that none took count. */
    json_int_t elsewhere = w->sent - done - held - cut - spec_int(w->fates, "gone");
    bool retry = strcmp(w->action, "retry") == 0;
    if (argument(w->site->arguments, "--json"))
        output_json(json_pack("{ss sI sI sI sI}", "stage", spec_string(w->spec, "name"),
                              retry ? "retried" : "dropped", done, "held", held, "cut", cut,
                              "elsewhere", elsewhere));
    else
        printf("%lld dead letter%s %s\n", done, plural(done),
               !retry                     ? "dropped"
               : w->repairer.lock_fd >= 0 ? "will be tried again when the topology next runs"
               : stand_in_is_there(&w->repairer.stand_in)
                   ? "will be tried again when the stage next runs"
                   : "will be tried again");
    if (held)
        complain(STATUS_OK, "%lld held back, as the key has succeeded since; --force retries them",
                 held);
    if (cut)
        complain(STATUS_OK, "%lld cannot be retried, being cut short or no valid record", cut);
    if (elsewhere)
        complain(STATUS_OK, "%lld belong to another host; run this there too", elsewhere);
}

/* The letters of ad-hoc queries outlast the stage that was made for them. */
static bool add_finished_stages(struct site *site, struct error *err)
{
    json_t *all = lodging_load_all(site->topology.stages, site->storage_spec, err);
    if (!all)
        return false;
    json_decref(site->topology.stages);
    site->topology.stages = all;
    return true;
}

static enum exit_status handle_letters(struct site *site)
{
    struct error err;
    if (strcmp(site->arguments->words[0], "retry") != 0 && !add_finished_stages(site, &err))
        return complain_of(&err);
    const char *stage = site->arguments->words[1];
    const json_t *only = stage ? site_stage(site, stage) : NULL;
    if (stage && !only)
        return STATUS_USAGE;
    struct walk w = {.site = site,
                     .action = site->arguments->words[0],
                     .repairer.lock_fd = -1,
                     .letters = json_array(),
                     .fates = json_object()};
    bool ok = true;
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach(site->topology.stages, name, spec)
        ok = ok && ((only && spec != only) || walk_stage(&w, spec, &err));
    if (ok && strcmp(w.action, "list") != 0)
        report_fates(&w);
    else if (ok && w.count == 0 && !argument(site->arguments, "--json"))
        complain(STATUS_OK, "no dead letters");
    if (w.has_repairer)
        repairer_close(&w.repairer);
    json_decref(w.letters);
    json_decref(w.fates);
    buf_free(&w.scratch);
    return ok ? STATUS_OK : complain_of(&err);
}

static enum exit_status dlq(const struct arguments *a)
{
    const char *action = a->words[0];
    bool retry = strcmp(action, "retry") == 0;
    bool repairs = retry || strcmp(action, "drop") == 0;
    if (!repairs && strcmp(action, "list") != 0)
        return complain(STATUS_USAGE, "dlq takes list, retry or drop, not '%s'", action);
    if (repairs && !a->words[1])
        return complain(STATUS_USAGE, "dlq %s needs a STAGE", action);
    if (!retry && argument(a, "--force"))
        return complain(STATUS_USAGE, "--force is for dlq retry");
    return site_with(a, SITE_READ, handle_letters);
}

const struct command dlq_command = {
    .name = "dlq",
    .usage = "list|retry|drop STAGE",
    .summary = "list a stage's dead letters, try them again, or drop them",
    .fewest_words = 1,
    .most_words = 2,
    .flags = {{"--key", "KEY", "only those with this key", NULL},
              {"--force", NULL, "retry also those whose key has succeeded since", NULL},
              FLAG_JSON,
              FLAG_STATE_DIR,
              FLAG_BROKERS},
    .run = dlq,
};
