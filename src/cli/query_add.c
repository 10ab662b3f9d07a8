/* `query add`: checks a query, and chooses its home (supervisor/lodging.h). */
#include "adapters/plan.h"
#include "base/clock.h"
#include "base/random.h"
#include "base/spec.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/query.h"
#include "supervisor/lodging.h"
#include "supervisor/query_file.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const window_options[] = {"lateness", "idle"};

struct wish {
    struct site *site;
    const char *name, *sql;
    bool from_start;
    bool has_past;     /* it is to read records that other queries' stages may have read already */
    json_t *durations; /* those that flags give, by the flags' names */
    struct query *query;
    char *signature;
    json_t *inputs;
};

static bool read_duration(struct wish *w, const char *flag, int64_t least, struct error *err)
{
    const char *text = argument(w->site->arguments, flag);
    int64_t ms = CLOCK_NEVER;
    if (!text)
        return true;
    bool is_endless = strcmp(flag, "--idle") == 0 && strcmp(text, "never") == 0;
    if (!is_endless && (!units_parse_duration(text, &ms) || ms < least))
        return error_set(err, "%s takes a duration such as 30s or 5m, not '%s'", flag, text);
    json_object_set_new(w->durations, flag + 2, json_integer(ms));
    return true;
}

static bool check_arguments(struct wish *w, struct error *err)
{
    if (!option_is_name(w->name))
        return error_set(err,
                         "'%s' cannot name a query; use a letter, then up to 63 letters, digits, "
                         "'_' or '-'",
                         w->name);
    if (strlen(w->sql) > QUERY_FILE_LONGEST_SQL || !text_is_utf8(slice_of(w->sql)))
        return error_set(err, "the SQL must be UTF-8, of at most %d bytes", QUERY_FILE_LONGEST_SQL);
    if (w->from_start && argument(w->site->arguments, "--after"))
        return error_set(err, "--from-start and --after both say when it begins; give one");
    return read_duration(w, "--after", 0, err) && read_duration(w, "--for", 1, err) &&
           read_duration(w, "--lateness", 0, err) && read_duration(w, "--idle", 1, err);
}

static enum exit_status point_at(const char *sql, const struct sql_error *why)
{
    const char *at = sql + MIN(why->at, strlen(sql));
    const char *start = sql;
    int line = 1;
    for (const char *end = NULL; (end = strchr(start, '\n')) && end < at; line++)
        start = end + 1;
    char *text = slice_string((struct slice){start, strcspn(start, "\n")});
    for (char *c = text; (c = strpbrk(c, "\t\r"));)
        *c = ' ';
    struct buf shown = {0};
    text_escape(&shown, (struct slice){text, (size_t)(at - start)});
    int column = 0;
    for (size_t i = 0; i < shown.size; i++)
        column += (shown.data[i] & 0xc0) != 0x80;
    text_escape(&shown, slice_of(text + (at - start)));
    complain(STATUS_USAGE, "line %d of the query: %s", line, why->error.text);
    (void)fprintf(stderr, "  %s\n  %*s^\n", buf_string(&shown), column, "");
    buf_free(&shown);
    free(text);
    return STATUS_USAGE;
}

/* The parser knows where the name is, if it is told the tables that do exist. */
static enum exit_status refuse_table(const struct wish *w, const char *missing)
{
    json_t *stages = w->site->topology.stages;
    const char **names =
        mem_zeroed(json_object_size(stages) + w->query->stream_count, sizeof *names);
    size_t count = 0;
    size_t i = 0;
    json_t *input = NULL;
    json_array_foreach(w->inputs, i, input) {
        if (strcmp(json_string_value(input), missing) != 0)
            names[count++] = json_string_value(input);
    }
    struct sql_error why = {0};
    query_free(query_parse(w->sql, names, &why));
    free(names);
    const char *stream = NULL;
    if (topology_is_made(missing) || lodging_host_of(stages, missing) ||
        topology_find_records(stages, missing, &stream, &why.error))
        error_set(&why.error, "'%s' is no table; name a stage of the topology file", missing);
    return point_at(w->sql, &why);
}

static enum exit_status parse(struct wish *w)
{
    struct sql_error why;
    if (!(w->query = query_parse(w->sql, NULL, &why)))
        return point_at(w->sql, &why);
    w->signature = tenants_signature(w->query);
    const struct stream *streams = w->query->streams;
    for (size_t i = 0; i < w->query->stream_count; i++)
        if (i == 0 || strcmp(streams[i].input, streams[i - 1].input) != 0)
            json_array_append_new(w->inputs, json_string(streams[i].input));
    if (json_array_size(w->inputs) == 0)
        return complain(STATUS_USAGE, "the query reads nothing; add 'FROM STAGE'");
    const char *missing = lodging_missing(w->site->topology.stages, w->inputs);
    return missing ? refuse_table(w, missing) : STATUS_OK;
}

static bool has_ended(const json_t *query)
{
    return spec_int(query, "ends") > 0 && spec_int(query, "ends") <= clock_wall();
}

static const json_t *sql_options_of(const json_t *spec)
{
    return json_object_get(json_object_get(spec, "options"), "sql");
}

/* Dead letters name the queries that they failed, so those of the file count by their short names
 * too. */
static bool check_name(const struct wish *w, const json_t *file, struct error *err)
{
    const char *stage = NULL;
    json_t *spec = NULL;
    json_object_foreach(w->site->topology.stages, stage, spec) {
        if (strcmp(stage, w->name) == 0)
            return error_set(err, "there is a stage named '%s'; choose another name", stage);
        if (json_object_get(json_object_get(sql_options_of(spec), "queries"), w->name))
            return error_set(err, "%s has a query named '%s'; choose another name", stage, w->name);
    }
    const json_t *old = query_file_find(file, w->name);
    if (old && !has_ended(old))
        return error_set(
            err, "there is a query named '%s'; choose another name, or 'etlctl query rm' it",
            w->name);
    return old || json_object_size(json_object_get(file, "queries")) < QUERY_FILE_MOST ||
           error_set(err,
                     "a topology has at most %d ad-hoc queries; remove one that 'etlctl query list "
                     "--all' shows",
                     QUERY_FILE_MOST);
}

enum fit {
    FIT_NONE,
    FIT_SOME_INPUT,
    FIT_INPUTS,
    FIT_SIGNATURE,
};

static enum fit fit_of(const struct wish *w, const json_t *spec)
{
    enum fit fit = lodging_reads(spec, w->inputs) ? FIT_INPUTS : FIT_NONE;
    for (size_t i = 0; fit == FIT_NONE && i < json_array_size(w->inputs); i++) {
        json_t *one = json_pack("[O]", json_array_get(w->inputs, i));
        fit = lodging_reads(spec, one) ? FIT_SOME_INPUT : FIT_NONE;
        json_decref(one);
    }
    json_t *tenants = tenants_of(spec);
    const char *name = NULL;
    json_t *tenant = NULL;
    json_object_foreach(tenants, name, tenant) {
        struct query *q = fit == FIT_INPUTS ? tenants_parse(spec, tenant) : NULL;
        char *signature = q ? tenants_signature(q) : NULL;
        if (signature && strcmp(signature, w->signature) == 0 && !has_ended(tenant))
            fit = FIT_SIGNATURE;
        free(signature);
        query_free(q);
    }
    json_decref(tenants);
    return fit;
}

/* The home of the queries of a made stage; NULL if it is a refuge. */
static const json_t *home_of_made(const json_t *spec)
{
    json_t *queries = json_object_get(json_object_get(spec, "adhoc"), "queries");
    const json_t *home = json_object_get(json_object_iter_value(json_object_iter(queries)), "home");
    return spec_is(home, "id", spec_string(spec, "id")) ? home : NULL;
}

static bool may_join(const struct wish *w, const json_t *spec)
{
    for (size_t i = 0; w->query->size > 0 && i < COUNT_OF(window_options); i++) {
        const json_t *asked = json_object_get(w->durations, window_options[i]);
        if (asked && !json_equal(asked, json_object_get(sql_options_of(spec), window_options[i])))
            return false;
    }
    return topology_is_made(spec_string(spec, "id")) ? home_of_made(spec) != NULL
                                                     : !tenants_are_idle(w->site, spec);
}

/* Such a one may be far behind. */
static bool reads_the_past(const json_t *spec)
{
    return spec_is(home_of_made(spec), "start_at", "earliest");
}

/* The stage that fits best: as a host, or else as a model among those of the file. */
static const json_t *find_best(const struct wish *w, bool as_host)
{
    const json_t *best = NULL;
    enum fit best_fit = as_host ? FIT_SOME_INPUT : FIT_NONE;
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach(w->site->topology.stages, name, spec) {
        enum fit fit =
            (as_host ? may_join(w, spec) : !topology_is_made(name)) ? fit_of(w, spec) : FIT_NONE;
        if (fit > best_fit || (best && fit == best_fit && reads_the_past(best))) {
            best = spec;
            best_fit = fit;
        }
    }
    return best;
}

static bool may_be_from_variable(const struct wish *w, const json_t *duration)
{
    const char *written = NULL;
    json_t *value = NULL;
    json_object_foreach(w->site->topology.hidden, written, value) {
        int64_t ms = 0;
        if (json_is_string(value) && units_parse_duration(json_string_value(value), &ms) &&
            ms == json_integer_value(duration))
            return true;
    }
    return false;
}

/* The model's durations are copied, for the day when it is gone. */
static json_t *choose_home(const struct wish *w, const json_t *query)
{
    const json_t *host = w->has_past ? NULL : find_best(w, true);
    if (host && home_of_made(host))
        return json_deep_copy(home_of_made(host));
    const json_t *like = host ? host : find_best(w, false);
    json_t *home = host ? json_pack("{ss}", "id", spec_string(host, "id"))
                        : json_pack("{ss sO ss}", "id", lodging_made_id(query, false).text, "from",
                                    w->inputs, "start_at", w->from_start ? "earliest" : "latest");
    if (like)
        json_object_set(home, "like", json_object_get(like, "id"));
    for (size_t i = 0; i < COUNT_OF(window_options); i++) {
        json_t *asked = json_object_get(w->durations, window_options[i]);
        json_t *theirs = json_object_get(sql_options_of(like), window_options[i]);
        if (asked || (json_is_integer(theirs) && !may_be_from_variable(w, theirs)))
            json_object_set(home, window_options[i], asked ? asked : theirs);
    }
    return home;
}

static json_t *describe(const struct wish *w)
{
    int64_t now = clock_wall();
    int64_t begins = clock_after(now, spec_int(w->durations, "after"));
    json_t *query =
        json_pack("{ss so ss sO sb sb sI sI}", "name", w->name, "stream",
                  json_sprintf("%016llx", (unsigned long long)random_u64()), "sql", w->sql,
                  "inputs", w->inputs, "windowed", w->query->size > 0, "from_start", w->from_start,
                  "added", (json_int_t)now, "begins", (json_int_t)begins);
    if (json_object_get(w->durations, "for"))
        json_object_set_new(query, "ends",
                            json_integer(clock_after(begins, spec_int(w->durations, "for"))));
    json_object_set_new(query, "home", choose_home(w, query));
    return query;
}

/* If that cannot be told, they have. */
static bool tables_have_records(const struct wish *w)
{
    struct spans spans = {0};
    bool has_any = false;
    for (size_t i = 0; !has_any && i < json_array_size(w->inputs); i++) {
        const char *name = json_string_value(json_array_get(w->inputs, i));
        const char *stream = NULL;
        struct error err;
        struct topic topic =
            plan_topic(topology_find_records(w->site->topology.stages, name, &stream, &err));
        has_any = !inspect_extent(w->site->inspector, &topic, &spans, &err);
        for (size_t k = 0; k < spans.count; k++)
            has_any |= spans.list[k].end > 0;
    }
    free(spans.list);
    return has_any;
}

/* Tables that are empty have no past, so --from-start need not keep a query from sharing. Only if
 * they still are once it is in force has it missed nothing. */
static bool lodge(struct wish *w, struct change *c, struct error *err)
{
    w->has_past = w->from_start && tables_have_records(w);
    bool is_early = w->from_start && !w->has_past && find_best(w, true);
    json_t *query = describe(w);
    if (!change_add(c, query, err))
        return false;
    if (is_early && tables_have_records(w)) {
        w->has_past = true;
        if (!change_sweep(c, err) || !change_add(c, query = describe(w), err))
            return false;
    }
    return change_settle(c, query, err);
}

static void report(const struct wish *w, const json_t *query)
{
    /* A stage that was made for it may have finished already. */
    const json_t *host = lodging_host(w->site->topology.stages, query);
    const char *stage =
        host ? spec_string(host, "name") : spec_string(json_object_get(query, "home"), "id");
    if (argument(w->site->arguments, "--json"))
        output_json(json_pack("{ss ss}", "name", w->name, "stage", stage));
    else
        printf("added %s to the stage %s; 'etlctl tail %s -f' shows its results\n", w->name, stage,
               w->name);
    (void)fflush(stdout); /* main() checks it */
}

static enum exit_status install(struct wish *w, struct change *c)
{
    struct error err;
    if (!change_sweep(c, &err))
        complain(STATUS_OK, "warning: %s", err.text);
    if (!check_name(w, c->file, &err))
        return complain(STATUS_USAGE, "%s", err.text);
    json_t *old = json_object_get(json_object_get(c->file, "queries"), w->name);
    json_object_set_new(old, "phase", json_string("removing"));
    if (old && !change_sweep(c, &err))
        return complain_of(&err);
    bool could_share = fit_of(w, find_best(w, true)) == FIT_SIGNATURE;
    if (lodge(w, c, &err)) {
        report(w, query_file_find(c->file, w->name));
        if (could_share && w->has_past)
            complain(STATUS_OK,
                     "%s shares no work with the queries like it, as they are past the oldest "
                     "records; without --from-start it would",
                     w->name);
        return STATUS_OK;
    }
    complain(STATUS_FAILED, "%s was not added: %s", w->name, err.text);
    if (!change_sweep(c, &err))
        complain(STATUS_OK, "warning: %s", err.text);
    return STATUS_FAILED;
}

static enum exit_status grant(struct wish *w)
{
    const struct site *site = w->site;
    if (!site->running)
        return complain(STATUS_FAILED, "%s is not running%s; 'etlctl start' it first",
                        site->storage.topology, site->storage.kafka ? " on this host" : "");
    struct change c;
    struct error err;
    enum exit_status status =
        change_begin(&c, w->site, true, &err) ? install(w, &c) : complain_of(&err);
    change_end(&c);
    return status;
}

enum exit_status query_add(struct site *site)
{
    const struct arguments *a = site->arguments;
    struct wish w = {site,
                     a->words[1],
                     a->words[2],
                     argument(a, "--from-start") != NULL,
                     .durations = json_object(),
                     .inputs = json_array()};
    struct error err;
    enum exit_status status =
        check_arguments(&w, &err) ? parse(&w) : complain(STATUS_USAGE, "%s", err.text);
    if (status == STATUS_OK)
        status = grant(&w);
    query_free(w.query);
    free(w.signature);
    json_decref(w.inputs);
    json_decref(w.durations);
    return status;
}
