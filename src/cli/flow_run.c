/* `flow run` and `flow check`. */
#include "cli/flow.h"

#include "flow/compose/compose.h"
#include "flow/run/check/check.h"
#include "flow/run/inputs.h"
#include "flow/run/run.h"

enum exit_status flow_job_run(const struct flow_job *job)
{
    struct flow *f = flow_job_read(job);
    struct buf settings = {0};
    const struct arguments *a = job->arguments;
    for (size_t i = 0; i < a->given_count; i++)
        buf_format(&settings, "%s %s\n", a->given[i].flag->name,
                   a->given[i].value ? a->given[i].value : "");
    if (f && !flow_failed(f)) {
        compose_remark_on_pace(f, "a single run");
        if (flow_job_needs_pieces(job, f))
            flow_job_run_pieces(job, f);
        else
            flow_run_resuming(f, job->inputs->db, buf_slice(&settings));
    }
    buf_free(&settings);
    return flow_job_finish(f);
}

static struct flow *read_again(const void *job)
{
    return flow_job_read(job);
}

enum {
    MOST_LANGUAGES = 16
};

/* `via` is zeroed, and has room for each language and a NULL. */
static bool list_languages(const struct arguments *a, const struct language **via,
                           struct error *err)
{
    const char *list = NULL;
    for (size_t cursor = 0; (list = argument_next(a, "--via", &cursor));) {
        do {
            char name[32];
            size_t size = strcspn(list, ","), i = 0;
            (void)snprintf(name, sizeof name, "%.*s", (int)MIN(size, sizeof name), list);
            const struct language *language = language_named(name);
            if (!language)
                return error_set(err, "--via takes " FLOW_LANGUAGES ", not '%s'", name);
            while (via[i] && via[i] != language)
                i++;
            via[i] = language;
            list += size;
        } while (*list++);
    }
    return true;
}

enum exit_status flow_job_check(const struct flow_job *job)
{
    const struct language *via[MOST_LANGUAGES] = {0};
    struct error err;
    if (!list_languages(job->arguments, via, &err))
        return complain(STATUS_USAGE, "%s", err.text);
    bool is_chosen = via[0] != NULL;
    for (size_t i = 0, count = 0; !is_chosen && languages[i]; i++)
        if (languages[i] != &topology_language)
            via[count++] = languages[i];
    struct check_request request = {.read = read_again,
                                    .context = job,
                                    .db = job->inputs->db,
                                    .via = via,
                                    .is_rewired = argument(job->arguments, "--connect") != NULL,
                                    .forgives_refusals = !is_chosen,
                                    .report = stdout};
    bool is_optimized = argument(job->arguments, "--optimize") != NULL;
    bool is_assigned = argument(job->arguments, "--assign") != NULL;
    if (is_optimized || is_assigned) {
        request.change = is_optimized ? "optimized" : "assigned";
        request.changed = flow_job_read(job);
        if (!request.changed || flow_failed(request.changed))
            return flow_job_finish(request.changed);
    }
    struct flow *f = flow_job_compose(job);
    if (f && is_assigned)
        flow_remark(f, 0, "a check does not run the steps on the engines of --assign; a run does");
    size_t failures = f && !flow_failed(f) ? flow_check(f, &request) : 0;
    flow_free(request.changed);
    enum exit_status status = flow_job_finish(f);
    if (status == STATUS_OK && failures > 0)
        return complain(STATUS_FAILED, "%zu of these runs %s not give the rows of the reference",
                        failures, failures == 1 ? "does" : "do");
    return status;
}
