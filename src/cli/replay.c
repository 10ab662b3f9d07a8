/* `replay`: finds where a stage is to read from again, and asks it to go back there. */
#include "adapters/lanes.h"
#include "adapters/plan.h"
#include "base/clock.h"
#include "base/moment.h"
#include "base/pack.h"
#include "base/spec.h"
#include "cli/aftermath.h"
#include "cli/output.h"
#include "cli/request.h"
#include "supervisor/state_dir.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct replay {
    const struct site *site;
    const json_t *spec;
    struct stage_plan plan;
    int64_t since;
    struct spans positions; /* where the stage is */
    struct spans starts;    /* for each of those, its first record since then */
    json_t *moves;
    struct amount again;
    int64_t unfinished; /* of those, the ones that it has yet to finish a first time */
    int64_t lost;
    bool runs_elsewhere, is_paused;
};

static bool find_starts(struct replay *r, int64_t since, struct error *err)
{
    r->starts.count = r->positions.count;
    r->starts.list = mem_resize(r->starts.list, r->starts.count, sizeof *r->starts.list);
    for (size_t i = 0; i < r->starts.count; i++) {
        r->starts.list[i] = r->positions.list[i];
        r->starts.list[i].next = r->starts.list[i].first;
    }
    return inspect_seek(r->site->inspector, &r->starts, since, err);
}

/* The time from which a partition is known to be whole, given the time of its first record. */
static int64_t whole_since(const struct span *s)
{
    if (s->first == 0)
        return 0;
    if (s->time != CLOCK_NEVER)
        return s->time / 1000 * 1000; /* as it is shown */
    if (s->topic->foreign || s->topic->retention == CLOCK_NEVER)
        return 0;
    return (clock_wall() - s->topic->retention) / 1000 * 1000;
}

static const char *input_of(const struct replay *r, const struct span *s)
{
    const json_t *inputs = json_object_get(r->spec, "inputs");
    return spec_string(json_array_get(inputs, (size_t)(s->topic - r->plan.inputs)), "from");
}

static bool check_kept(struct replay *r, struct error *err)
{
    if (!find_starts(r, 0, err))
        return false;
    int64_t oldest = 0;
    const char *input = NULL;
    for (const struct span *s = r->starts.list; s < r->starts.list + r->starts.count; s++) {
        if (whole_since(s) > oldest) {
            oldest = whole_since(s);
            input = input_of(r, s);
        }
    }
    return r->since >= oldest ||
           error_set(err,
                     "the records of %s are kept only since %s; give that time or a later one, or "
                     "leave out --since to replay all that is kept",
                     input, clock_format(oldest).text);
}

/* Leaves in `starts` what is read a second time. */
static void choose_moves(struct replay *r)
{
    for (size_t i = 0; i < r->starts.count; i++) {
        const struct span *at = &r->positions.list[i];
        struct span *start = &r->starts.list[i];
        bool is_gap = at->next < at->first;
        r->lost += is_gap ? at->first - at->next : 0;
        json_array_append_new(r->moves, json_pack("{ss si sI sb}", "from", input_of(r, at),
                                                  "partition", at->partition, "offset",
                                                  (json_int_t)(is_gap ? at->first : start->next),
                                                  "gap", is_gap));
        start->end = MAX(MIN(at->next, at->end), at->first);
    }
}

/* Without `ordered`, records beyond a position may have been read too; see lanes.h. */
static bool note_lane(void *context, struct slice key, struct slice value)
{
    struct replay *r = context;
    struct buf name = {0};
    for (struct span *s = r->starts.list; s < r->starts.list + r->starts.count; s++) {
        lanes_name(&name, s->topic, s->partition);
        if (!slice_equal(key, buf_slice(&name)))
            continue;
        struct unpacker u = {.rest = value};
        int64_t settled = (int64_t)unpack_u64(&u);
        s->end = MAX(s->end, MIN(settled, r->positions.list[s - r->starts.list].end));
        while (u.rest.size > 0) {
            int64_t hole = (int64_t)unpack_u64(&u);
            r->unfinished += hole >= s->next && hole < s->end;
        }
    }
    buf_free(&name);
    return true;
}

static bool work_out(struct replay *r, struct error *err)
{
    struct inspector *in = r->site->inspector;
    if (!inspect_positions(in, &r->plan, &r->positions, err) ||
        (argument(r->site->arguments, "--since") && !check_kept(r, err)) ||
        !find_starts(r, r->since, err))
        return false;
    choose_moves(r);
    bool is_ordered =
        !json_is_false(json_object_get(json_object_get(r->spec, "options"), "ordered"));
    if ((!is_ordered &&
         !inspect_shared_state(in, r->plan.id, SPACE_STAGE, SLICE_NONE, note_lane, r, err)) ||
        !inspect_count(in, &r->starts, &r->again, err))
        return false;
    r->again.records = MAX(r->again.records - r->unfinished, 0);
    return true;
}

static void note_host(void *context, const char *host, int shards)
{
    (void)shards;
    struct replay *r = context;
    r->runs_elsewhere |= !r->site->storage.host || strcmp(host, r->site->storage.host) != 0;
}

static bool find_hosts(struct replay *r, struct error *err)
{
    return inspect_census(r->site->inspector, &r->plan,
                          &(struct census){.on_host = note_host, .context = r}, err);
}

static void report(const struct replay *r, bool is_dry)
{
    const struct site *site = r->site;
    const char *name = spec_string(r->spec, "name");
    const char *since = argument(site->arguments, "--since");
    struct clock_text when = clock_format(r->since);
    json_t *affected = aftermath_find(site->topology.stages, name, !is_dry);
    if (argument(site->arguments, "--json")) {
        output_json(json_pack("{ss sb ss? sI sb sI so}", "stage", name, "dry_run", is_dry, "since",
                              since ? when.text : NULL, "records", (json_int_t)r->again.records,
                              "estimated", r->again.estimated, "lost", (json_int_t)r->lost,
                              "affected", affected));
        return;
    }
    bool runs = r->runs_elsewhere || state_dir_is_claimed(site->storage_spec);
    printf("%s %s read %s%" PRId64 " record%s again%s%s%s\n", name, is_dry ? "would" : "will",
           r->again.estimated ? "about " : "", r->again.records, plural(r->again.records),
           since ? ", from " : "", since ? when.text : "",
           r->is_paused     ? ", once it is resumed"
           : is_dry || runs ? ""
                            : ", when it next runs");
    if (r->lost > 0)
        printf("It %s on without %s%" PRId64 " record%s, deleted before it could read %s\n",
               is_dry ? "would go" : "goes", site->storage.kafka ? "up to " : "", r->lost,
               plural(r->lost), r->lost == 1 ? "it" : "them");
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach(affected, i, entry)
        printf("  %s %s\n", spec_string(entry, "stage"), spec_string(entry, "advice"));
    json_decref(affected);
}

static enum exit_status carry_out(struct replay *r)
{
    struct error err;
    if (!work_out(r, &err) || !find_hosts(r, &err))
        return complain_of(&err);
    bool is_dry = argument(r->site->arguments, "--dry-run");
    if (!is_dry) {
        json_t *reply = request_make(r->site, r->spec,
                                     json_pack("{ss sI sO}", "action", "replay", "since",
                                               (json_int_t)r->since, "positions", r->moves));
        if (!reply)
            return STATUS_FAILED;
        r->is_paused = spec_bool(reply, "paused");
        json_decref(reply);
    }
    report(r, is_dry);
    return STATUS_OK;
}

static enum exit_status replay_stage(struct site *site)
{
    const char *name = site->arguments->words[0];
    const char *since = argument(site->arguments, "--since");
    struct replay r = {.site = site, .spec = site_stage(site, name)};
    if (!r.spec)
        return STATUS_USAGE;
    if (json_array_size(json_object_get(r.spec, "inputs")) == 0)
        return complain(STATUS_USAGE,
                        "%s is a source, and has no input to replay. Replay a stage that reads it; "
                        "or, to have it fetch again, see 'etlctl state' and 'etlctl reset'",
                        name);
    if (since && !moment_parse(since, clock_wall(), &r.since))
        return complain(STATUS_USAGE, "--since takes " MOMENT_FORMS ", not '%s'", since);
    if (r.since > clock_wall())
        return complain(STATUS_USAGE, "%s is yet to come; a time with no offset is in UTC",
                        clock_format(r.since).text);
    r.plan = plan_stage(&site->storage, r.spec);
    r.moves = json_array();
    enum exit_status status = carry_out(&r);
    json_decref(r.moves);
    free(r.starts.list);
    free(r.positions.list);
    plan_free(&r.plan);
    return status;
}

static enum exit_status replay(const struct arguments *a)
{
    return site_with(a, SITE_READ, replay_stage);
}

const struct command replay_command = {
    .name = "replay",
    .usage = "STAGE",
    .summary = "have a stage read its kept input again",
    .needs_input = true,
    .fewest_words = 1,
    .most_words = 1,
    .flags = {{"--since", "TIME", "only from this time (RFC 3339), date, or duration ago", NULL},
              {"--dry-run", NULL, "only say what it would do", NULL},
              FLAG_JSON,
              FLAG_STATE_DIR,
              FLAG_BROKERS},
    .run = replay,
};
