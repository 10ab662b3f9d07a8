#include "base/spec.h"
#include "base/text.h"
#include "cli/difference.h"
#include "cli/output.h"
#include "cli/site.h"
#include "cli/trial.h"

#include <stdio.h>

enum {
    MOST_SHOWN = 20
};

/* `context` holds an array of records for each output. */
static bool collect(void *context, const struct trial_record *record)
{
    if (!record)
        return true;
    if (!json_object_get(context, record->output))
        json_object_set_new(context, record->output, json_array());
    json_array_append_new(json_object_get(context, record->output),
                          text_json(record->value.data ? record->value : SLICE_LITERAL("")));
    return true;
}

/* An output that the case does not name is expected to stay empty. */
static json_t *compare(const json_t *stage, const json_t *test, const json_t *actual)
{
    json_t *differences = json_array();
    bool ordered = !json_is_false(json_object_get(json_object_get(stage, "options"), "ordered"));
    size_t i = 0;
    const json_t *topic = NULL;
    json_array_foreach(json_object_get(stage, "outputs"), i, topic) {
        const char *output = spec_string(topic, "output");
        json_t *difference =
            difference_find(json_object_get(json_object_get(test, "expect"), output),
                            json_object_get(actual, output), ordered);
        if (!difference)
            continue;
        json_object_set_new(difference, "output",
                            strcmp(output, TOPOLOGY_MAIN) ? json_string(output) : json_null());
        json_array_append_new(differences, difference);
    }
    return differences;
}

static void add_records(struct trial *t, const char *from, const json_t *records)
{
    size_t i = 0;
    const json_t *text = NULL;
    json_array_foreach(records, i, text)
        trial_add_input(t, from, (struct slice){json_string_value(text), json_string_length(text)});
}

/* Gives the case's entry in the report of --json. */
static json_t *run_case(const struct site *site, const json_t *test, bool *interrupted)
{
    json_t *actual = json_object();
    struct trial t = {.topology = &site->topology,
                      .stage = json_object_get(site->topology.stages, spec_string(test, "stage")),
                      .from = spec_string(test, "from"),
                      .key_paths = json_object_get(test, "key"),
                      .visit = collect,
                      .context = actual};
    add_records(&t, NULL, json_object_get(test, "input"));
    const char *from = NULL;
    json_t *records = NULL;
    json_object_foreach(json_object_get(test, "inputs"), from, records)
        add_records(&t, from, records);
    struct error err;
    const char *error = trial_run(&t, &err) ? t.failure : err.text;
    *interrupted = t.interrupted;
    json_t *differences = error ? json_array() : compare(t.stage, test, actual);
    json_t *result =
        json_pack("{sO sO sO sb so so so}", "stage", json_object_get(test, "stage"), "name",
                  json_object_get(test, "name"), "line", json_object_get(test, "line"), "passed",
                  !error && json_array_size(differences) == 0, "error",
                  text_json(error ? slice_of(error) : SLICE_NONE), "differences", differences,
                  "log", text_json(buf_slice(&t.log)));
    json_decref(actual);
    trial_free(&t);
    return result;
}

static void print_line(const char *lead, struct slice text)
{
    printf("      %s", lead);
    output_text(text);
    putchar('\n');
}

static void print_records(const char *lead, const json_t *records)
{
    size_t count = json_array_size(records);
    for (size_t i = 0; i < MIN(count, MOST_SHOWN); i++) {
        const json_t *text = json_array_get(records, i);
        print_line(lead, (struct slice){json_string_value(text), json_string_length(text)});
    }
    if (count > MOST_SHOWN)
        printf("      %sand %zu more\n", lead, count - MOST_SHOWN);
}

static void print_difference(const json_t *difference)
{
    const char *output = spec_string(difference, "output");
    if (spec_is(difference, "output", TOPOLOGY_DEAD))
        printf("      dead letters");
    else
        printf("      output%s%s", output ? " " : "", output ? output : "");
    printf("%s (- expected, + actual):\n",
           spec_bool(difference, "reordered") ? ", in another order" : "");
    print_records("- ", json_object_get(difference, "missing"));
    print_records("+ ", json_object_get(difference, "unexpected"));
}

static void print_result(const struct site *site, const json_t *result)
{
    bool passed = spec_bool(result, "passed");
    printf("%s  %s: ", passed ? "ok  " : "FAIL", spec_string(result, "stage"));
    output_text(spec_slice(result, "name"));
    if (passed) {
        putchar('\n');
        return;
    }
    printf(" (%s:%lld)\n", site->path, (long long)spec_int(result, "line"));
    if (spec_string(result, "error"))
        print_line("", spec_slice(result, "error"));
    size_t i = 0;
    const json_t *difference = NULL;
    json_array_foreach(json_object_get(result, "differences"), i, difference)
        print_difference(difference);
    struct slice log = spec_slice(result, "log");
    for (const char *end = NULL; (end = slice_find(log, SLICE_LITERAL("\n")));) {
        printf("      | %.*s\n", (int)(end - log.data), log.data); /* the log is escaped already */
        log = slice_between(end + 1, log.data + log.size);
    }
}

static enum exit_status run_cases(struct site *site)
{
    const char *only = site->arguments->words[0];
    if (only && !site_stage(site, only))
        return STATUS_USAGE;
    bool as_json = argument(site->arguments, "--json");
    json_t *results = json_array();
    int passed = 0;
    int failed = 0;
    bool interrupted = false;
    size_t i = 0;
    const json_t *test = NULL;
    json_array_foreach(site->topology.tests, i, test) {
        if (only && !spec_is(test, "stage", only))
            continue;
        json_t *result = run_case(site, test, &interrupted);
        json_array_append_new(results, result);
        if (interrupted)
            break;
        ++*(spec_bool(result, "passed") ? &passed : &failed);
        if (!as_json)
            print_result(site, result);
        (void)fflush(stdout); /* main() checks it */
    }
    enum exit_status status = failed > 0 ? STATUS_FAILED : STATUS_OK;
    if (interrupted)
        status = complain(STATUS_FAILED, "the tests were stopped before their end");
    else if (passed + failed == 0)
        status = complain(STATUS_USAGE,
                          "%s has no tests; add 'tests: {%s: {input: [...], expect: [...]}}'",
                          only ? only : site->path, only ? only : "STAGE");
    else if (as_json)
        output_json(json_pack("{si si sO}", "passed", passed, "failed", failed, "cases", results));
    else
        printf("%d passed, %d failed\n", passed, failed);
    json_decref(results);
    return status;
}

static enum exit_status test(const struct arguments *a)
{
    return site_with(a, SITE_TRY, run_cases);
}

const struct command test_command = {
    .name = "test",
    .usage = "[STAGE]",
    .summary = "run the cases under the file's 'tests:'",
    .most_words = 1,
    .flags = {FLAG_JSON},
    .run = test,
};
