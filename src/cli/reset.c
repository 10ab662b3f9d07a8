/* `reset`: deletes what is stored, while the stages concerned are kept from running. */
#include "adapters/pin.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spec.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/placement.h"
#include "cli/site.h"
#include "supervisor/clearance.h"
#include "supervisor/control.h"
#include "supervisor/state_dir.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct reset {
    const struct site *site;
    const char *word;   /* NULL for everything */
    const json_t *spec; /* NULL for a stray, too */
    bool is_real;
    int hold_fd, lock_fd;
    struct clearance clearance;
    json_t *unflushed; /* by the name of each lookup that has any such rows */
};

static bool work_out(struct reset *r, struct error *err)
{
    const struct site *site = r->site;
    struct clearance *c = &r->clearance;
    clearance_free(c);
    *c = (struct clearance){
        .storage = &site->storage, .inspector = site->inspector, .specs = site->topology.stages};
    return r->spec   ? clearance_of_stage(c, r->spec, err)
           : r->word ? clearance_of_stray(c, r->word, err)
                     : clearance_of_topology(c, err);
}

static void note_host(void *context, const char *host, int shards)
{
    (void)shards;
    json_object_set_new(context, host, json_null());
}

static void join_keys(struct buf *out, json_t *set)
{
    const char *key = NULL;
    json_t *unused = NULL;
    json_object_foreach(set, key, unused)
        buf_format(out, "%s%s", out->size ? ", " : "", key);
}

static bool check_other_hosts(const struct reset *r, struct error *err)
{
    const struct storage *storage = &r->site->storage;
    json_t *hosts = json_object();
    bool ok = true;
    const char *id = NULL;
    json_t *unused = NULL;
    json_object_foreach(r->clearance.erasure.stages, id, unused)
        ok = ok &&
             inspect_census(r->site->inspector, &(struct stage_plan){.storage = storage, .id = id},
                            &(struct census){NULL, note_host, hosts}, err);
    if (storage->host)
        json_object_del(hosts, storage->host);
    struct buf names = {0};
    join_keys(&names, hosts);
    if (ok && names.size > 0)
        ok = error_set(err,
                       "%s runs on the host%s %s; stop it there first. A host that has died counts "
                       "until its session times out",
                       r->word ? r->word : storage->topology,
                       plural((int64_t)json_object_size(hosts)), buf_string(&names));
    buf_free(&names);
    json_decref(hosts);
    return ok;
}

static bool load_pin(void *context, struct slice key, struct slice value)
{
    (void)key;
    *(json_t **)context = json_loadb(value.data, value.size, 0, NULL);
    return false;
}

/* A file sink that kept its notes would pass over records that it has to write again. */
static bool check_pin(const struct reset *r, struct error *err)
{
    const struct site *site = r->site;
    if (!r->spec || argument(site->arguments, "--adopt"))
        return true;
    json_t *pin = NULL;
    bool ok = inspect_shared_state(site->inspector, spec_string(r->spec, "id"), SPACE_STAGE,
                                   PIN_KEY, load_pin, &pin, err);
    if (ok && pin && !(site->storage.host && spec_is(pin, "host", site->storage.host)))
        ok = error_set(err,
                       "the files of %s are on the host %s; reset it there or, if that is gone for "
                       "good, add --adopt",
                       r->word, spec_string(pin, "host"));
    json_decref(pin);
    return ok;
}

/* Has the supervisor hold the stages down or, if there is none, keeps one from starting. */
static bool take_down(struct reset *r, struct error *err)
{
    const struct site *site = r->site;
    json_t *names = json_array();
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach(site->topology.stages, name, spec) {
        if (!r->word || spec == r->spec)
            json_array_append_new(names, json_string(name));
    }
    int64_t deadline = 0;
    while ((r->hold_fd = control_hold(site->storage_spec, names, err)) < 0 && err->code == ESRCH &&
           (r->lock_fd = state_dir_claim(site->storage_spec, err)) < 0 &&
           state_dir_await_turn(site->storage_spec, &deadline, err))
        continue;
    json_decref(names);
    return r->hold_fd >= 0 || r->lock_fd >= 0;
}

static void count_unflushed(struct reset *r)
{
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach(r->site->topology.stages, name, spec) {
        bool counts = spec_is(spec, "kind", "lookup") && (!r->word || spec == r->spec);
        int64_t rows = counts ? placement_unflushed(r->site, spec) : 0;
        if (rows > 0)
            json_object_set_new(r->unflushed, name, json_integer(rows));
    }
}

/* What readers have yet to read, and what a lookup has not written back, is known only once the
 * stage has stopped. */
static bool carry_out(struct reset *r, struct error *err)
{
    const struct site *site = r->site;
    bool was_used = state_dir_is_used(site->storage_spec);
    if (!was_used && !site->storage.kafka)
        return true;
    if ((site->storage.kafka && !(check_other_hosts(r, err) && check_pin(r, err))) ||
        !take_down(r, err))
        return false;
    count_unflushed(r);
    return (!r->spec || work_out(r, err)) && erase(&r->clearance.erasure, err) &&
           (r->word || r->hold_fd >= 0 || state_dir_vacate(site->storage_spec, was_used, err));
}

/* A topic's name may come from a variable. */
static json_t *masked(const json_t *names)
{
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(names); i++) {
        char *name = log_mask(json_string_value(json_array_get(names, i)));
        json_array_append_new(list, text_json(slice_of(name)));
        free(name);
    }
    return list;
}

static json_t *describe(const struct reset *r)
{
    const struct clearance *c = &r->clearance;
    json_t *ids = json_array();
    const char *id = NULL;
    json_t *unused = NULL;
    json_object_foreach(c->erasure.stages, id, unused)
        json_array_append_new(ids, json_string(id));
    return json_pack("{sb so so sO sO so so}", "deleted", r->is_real, "ids", ids, "records",
                     r->spec ? json_integer(c->records.records) : json_null(), "unread", c->unread,
                     "unflushed", r->unflushed, "emptied_topics", masked(c->emptied),
                     "other_topics", masked(c->left));
}

static void print_stage(const struct reset *r, const char *verb)
{
    const struct clearance *c = &r->clearance;
    printf("%s the state, positions, counts and dead letters of %s", verb, r->word);
    if (!spec_is(r->spec, "role", "sink"))
        printf(", and %s%" PRId64 " record%s of its output", c->records.estimated ? "about " : "",
               c->records.records, plural(c->records.records));
    puts(spec_is(r->spec, "role", "sink") ? "; what it has written stays where it is" : "");
    size_t i = 0;
    json_t *kept = NULL;
    json_array_foreach(c->unread, i, kept) {
        int64_t records = spec_int(kept, "records");
        printf("  %s has yet to read %" PRId64 " record%s of %s, which %s\n",
               spec_string(kept, "reader"), records, plural(records), spec_string(kept, "output"),
               records == 1 ? "stays" : "stay");
    }
}

static void print_topics(const json_t *names, const char *fate)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        printf("  the topic %s %s\n", json_string_value(json_array_get(names, i)), fate);
}

static void print_unflushed(const struct reset *r)
{
    const char *name = NULL;
    json_t *count = NULL;
    json_object_foreach(r->unflushed, name, count) {
        int64_t rows = json_integer_value(count);
        printf("  %s %s %" PRId64 " update%s that PostgreSQL may not have", name,
               r->is_real ? "lost" : "would lose", rows, plural(rows));
        if (!r->is_real)
            printf("; first run 'etlctl placement %s --flush'", name);
        putchar('\n');
    }
}

static void report(const struct reset *r)
{
    const char *verb = r->is_real ? "deleted" : "would delete";
    json_t *facts = describe(r);
    if (argument(r->site->arguments, "--json")) {
        output_json(facts);
        return;
    }
    struct buf ids = {0};
    join_keys(&ids, r->clearance.erasure.stages);
    if (r->spec) {
        print_stage(r, verb);
    } else {
        printf("%s all that is stored%s of ", verb,
               r->site->storage.kafka ? ", here and on Kafka," : "");
        output_text(buf_slice(&ids));
        putchar('\n');
    }
    print_unflushed(r);
    print_topics(json_object_get(facts, "emptied_topics"),
                 "only loses its records, as it has a name of your choice");
    print_topics(json_object_get(facts, "other_topics"), "stays, as it may be someone else's");
    buf_free(&ids);
    json_decref(facts);
}

static enum exit_status reset_site(struct site *site)
{
    const char *word = site->arguments->words[0];
    struct reset r = {.site = site,
                      .word = word,
                      .spec = word ? json_object_get(site->topology.stages, word) : NULL,
                      .is_real = argument(site->arguments, "--yes"),
                      .hold_fd = -1,
                      .lock_fd = -1,
                      .unflushed = json_object()};
    struct error err;
    enum exit_status status = STATUS_OK;
    if (!r.is_real)
        count_unflushed(&r);
    if (!work_out(&r, &err))
        status = word && err.code == ENOENT && !site_stage(site, word) ? STATUS_USAGE
                                                                       : complain_of(&err);
    else if (r.is_real && !carry_out(&r, &err))
        status = complain_of(&err);
    else
        report(&r);
    if (status == STATUS_OK && !r.is_real)
        status = complain(STATUS_USAGE, "nothing was deleted; add --yes to go ahead");
    file_release(&r.hold_fd);
    file_release(&r.lock_fd);
    clearance_free(&r.clearance);
    json_decref(r.unflushed);
    return status;
}

static enum exit_status reset(const struct arguments *a)
{
    return site_with(a, SITE_READ, reset_site);
}

const struct command reset_command = {
    .name = "reset",
    .usage = "[STAGE]",
    .summary = "delete what is stored of a stage, or of the whole topology",
    .most_words = 1,
    .flags = {{"--yes", NULL, "do it; without this, it only says what would go", NULL},
              FLAG_ADOPT,
              FLAG_JSON,
              FLAG_STATE_DIR,
              FLAG_BROKERS},
    .run = reset,
};
