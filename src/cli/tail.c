#include "adapters/letter.h"
#include "adapters/plan.h"
#include "base/clock.h"
#include "base/spec.h"
#include "cli/output.h"
#include "cli/site.h"
#include "protocol/label.h"
#include "supervisor/lodging.h"
#include "supervisor/query_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    USUAL_COUNT = 10,
    FIRST_SEARCH = 4096,
    SEARCH_GROWTH = 16,
    CHECK_GAP_MS = 500,
};

/* An ad-hoc query, which may be removed or move while it is followed. */
struct followed {
    const json_t *storage, *query;
    struct lodging_id place;
    int64_t next_check;
    bool is_removed, has_moved;
};

struct printer {
    bool as_json, to_terminal;
    int64_t left;
    const char *stream;     /* the only one to print; or NULL */
    int64_t early;          /* how many of its records to pass over */
    struct followed *query; /* whose stream that is; or NULL */
};

static bool is_in_place(struct followed *f)
{
    struct error unused;
    json_t *file = query_file_load(f->storage, &unused);
    const json_t *now = query_file_find(file, spec_string(f->query, "name"));
    f->is_removed = file && !spec_is(now, "stream", spec_string(f->query, "stream"));
    f->has_moved =
        !f->is_removed && strcmp(lodging_place(f->storage, f->query).text, f->place.text) != 0;
    f->next_check = clock_steady() + CHECK_GAP_MS;
    json_decref(file);
    return !f->is_removed && !f->has_moved;
}

static bool is_of(const struct record *record, const char *stream)
{
    return !stream || slice_equal(label_stream(record->label), slice_of(stream));
}

struct search {
    const char *stream;
    int64_t seen, found;
};

static bool count_record(void *context, const struct record *record)
{
    struct search *s = context;
    s->seen++;
    s->found += is_of(record, s->stream);
    return true;
}

/* Widens a range of the topic until it holds as many records of the stream, or all there are. */
static bool reach_back(struct inspector *in, const struct topic *topic, struct printer *p,
                       struct inspect_range *range, struct error *err)
{
    int64_t wanted = range->last;
    if (!p->stream || wanted == 0 || wanted == INSPECT_ALL)
        return true;
    for (range->last = MAX(wanted, FIRST_SEARCH);; range->last *= SEARCH_GROWTH) {
        struct search s = {.stream = p->stream};
        if (!inspect_records(in, topic, (struct inspect_range){.last = range->last}, count_record,
                             &s, err))
            return false;
        p->early = MAX(s.found - wanted, 0);
        if (s.found >= wanted || s.seen < range->last)
            return true;
    }
}

static bool print_record(void *context, const struct record *record)
{
    struct printer *p = context;
    if (!record)
        return output_is_read(0) &&
               (!p->query || clock_steady() < p->query->next_check || is_in_place(p->query));
    if (!is_of(record, p->stream) || p->early-- > 0)
        return true;
    if (p->as_json) {
        json_t *line = json_pack("{ss si sI}", "time", clock_format(record->time).text, "partition",
                                 record->partition, "offset", (json_int_t)record->offset);
        if (record->label.data && !p->query)
            letter_set_bytes(line, "stream", label_stream(record->label));
        letter_set_bytes(line, "key", record->key);
        letter_set_bytes(line, "record", record->value);
        output_json(line);
    } else {
        output_record(record->value, p->to_terminal);
    }
    return --p->left > 0 && !ferror(stdout);
}

static enum exit_status print_topic(struct site *site, const struct topic *topic,
                                    const char *stream, struct followed *query)
{
    const struct arguments *a = site->arguments;
    struct error err;
    const char *given = argument(a, "-n");
    int64_t count = USUAL_COUNT;
    if (given && !output_parse_count(given, &count))
        return complain(STATUS_USAGE, "-n takes a number of records, not '%s'", given);
    bool from_start = argument(a, "--from-start");
    struct printer printer = {argument(a, "--json"),
                              isatty(STDOUT_FILENO),
                              from_start && given ? count : INT64_MAX,
                              stream,
                              0,
                              query};
    struct inspect_range range = {from_start ? INSPECT_ALL : count, argument(a, "-f")};
    bool ok = printer.left == 0 ||
              (reach_back(site->inspector, topic, &printer, &range, &err) &&
               inspect_records(site->inspector, topic, range, print_record, &printer, &err));
    if (!query || !range.follow || is_in_place(query))
        return ok ? STATUS_OK : complain_of(&err);
    return query->is_removed
               ? complain(STATUS_OK, "%s has been removed", a->words[0])
               : complain(
                     STATUS_FAILED,
                     "%s has moved to another stage, which gives its results anew; tail it again",
                     a->words[0]);
}

/* Its stage may have finished, and so be in the topology no more. */
static enum exit_status print_results(struct site *site, const json_t *query)
{
    struct followed f = {site->storage_spec, query,
                         .place = lodging_place(site->storage_spec, query)};
    char *name = mem_format("%s.%s." TOPOLOGY_QUERIES, site->storage.topology, f.place.text);
    struct topic topic = {
        .stage = f.place.text, .output = TOPOLOGY_QUERIES, .name = name, .partitions = 1};
    enum exit_status status = print_topic(site, &topic, spec_string(query, "stream"), &f);
    free(name);
    return status;
}

/* `err` says why no stage has that name. */
static enum exit_status refuse(const json_t *file, const char *name, const struct error *err)
{
    const char *nearest = query_file_nearest(file, name);
    return nearest ? complain(STATUS_USAGE, "unknown stage or query '%s'; did you mean '%s'?", name,
                              nearest)
                   : complain(STATUS_USAGE, "%s", err->text);
}

static enum exit_status print_tail(struct site *site)
{
    const char *name = site->arguments->words[0];
    struct error err;
    const char *stream = NULL;
    const json_t *output = topology_find_records(site->topology.stages, name, &stream, &err);
    if (output) {
        struct topic topic = plan_topic(output);
        return print_topic(site, &topic, stream, NULL);
    }
    struct error unreadable;
    json_t *file = query_file_load(site->storage_spec, &unreadable);
    const json_t *query = query_file_find(file, name);
    enum exit_status status = query  ? print_results(site, query)
                              : file ? refuse(file, name, &err)
                                     : complain_of(&unreadable);
    json_decref(file);
    return status;
}

static enum exit_status tail(const struct arguments *a)
{
    return site_with(a, SITE_READ, print_tail);
}

const struct command tail_command = {
    .name = "tail",
    .usage = "STAGE[.OUTPUT]",
    .summary = "print the committed output of a stage or query, a record a line",
    .fewest_words = 1,
    .most_words = 1,
    .flags = {{"--from-start", NULL, "begin with the oldest record that is kept", NULL},
              {"-n", "N", "the last N (10); with --from-start, the first N", "--lines"},
              {"-f", NULL, "wait for more", "--follow"},
              FLAG_JSON,
              FLAG_STATE_DIR,
              FLAG_BROKERS},
    .run = tail,
};
