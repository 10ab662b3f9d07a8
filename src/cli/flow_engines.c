/* --assign, and the actions that cut a flow into pieces for its engines. */
#include "cli/flow.h"

#include "flow/compose/compose.h"
#include "flow/run/inputs.h"
#include "flow/split/split.h"

static const char **list_values(const struct flow_job *job, struct flow *f, const char *flag,
                                size_t *count)
{
    const char **list = NULL, *value = NULL;
    *count = 0;
    for (size_t cursor = 0; (value = argument_next(job->arguments, flag, &cursor));)
        *APPEND(f->binder, list, *count) = value;
    return list;
}

/* A script can be given its server later; a run cannot. */
static bool lacks_server(const struct flow_job *job)
{
    const struct flow_db *db = job->inputs->db;
    return strcmp(job->arguments->words[0], "run") == 0 && (!db || db->dialect != SQL_POSTGRES);
}

void flow_job_assign(const struct flow_job *job, struct flow *f)
{
    const char *to = argument(job->arguments, "--to");
    struct assignment a = {.db = job->inputs->db, .lacks_server = lacks_server(job)};
    a.wishes = list_values(job, f, "--assign", &a.wish_count);
    if (a.wish_count > 0 && to && strcmp(to, "xlm") != 0 && engine_named(to))
        refuse(f->binder, 0, "--to %s has one engine; give --assign with --to hybrid", to);
    if (!flow_failed(f) && (a.wish_count > 0 || (to && strcmp(to, "hybrid") == 0)))
        flow_assign(f, &a);
}

static struct cut_request request_of(const struct flow_job *job, struct flow *f)
{
    const struct flow_db *db = job->inputs->db;
    struct cut_request request = {.home = split_home(f, db, lacks_server(job))};
    request.dictionaries = list_values(job, f, "--dictionary", &request.dictionary_count);
    if (db && db->dialect != SQL_POSTGRES)
        request.sqlite_path = flow_db_sqlite_path(argument(job->arguments, "--db"));
    return request;
}

enum exit_status flow_job_convert_hybrid(const struct flow_job *job)
{
    const char *folder = argument(job->arguments, "-o");
    if (!folder || !*folder || strcmp(folder, "-") == 0)
        return complain(STATUS_USAGE, "--to hybrid writes a folder; name it with -o");
    if (argument(job->arguments, "--nesting"))
        return complain(STATUS_USAGE, "--nesting is for --to postgres and --to sqlite");
    struct flow *f = flow_job_read(job);
    if (f && !flow_failed(f)) {
        struct cut_request request = request_of(job, f);
        request.folder = folder;
        compose_remark_on_pace(f, "a script");
        flow_save_hybrid(f, &request);
    }
    return flow_job_finish(f);
}

bool flow_job_needs_pieces(const struct flow_job *job, const struct flow *f)
{
    if (!argument(job->arguments, "--assign"))
        return false;
    bool does = !lacks_server(job);
    for (size_t i = 0; !does && i < f->step_count; i++) {
        const struct flow_step *s = f->steps[i];
        does = s->kind == FLOW_BLACK_BOX ||
               (s->plan && engine_of(s) != &xlm_language && !s->view && !split_is_bound(f, s));
    }
    return does;
}

void flow_job_run_pieces(const struct flow_job *job, struct flow *f)
{
    struct cut_request request = request_of(job, f);
    const char *url = lacks_server(job) ? NULL : argument(job->arguments, "--db");
    /* Its transaction would hold the pieces up. */
    flow_db_close(job->inputs->db);
    job->inputs->db = NULL;
    flow_run_hybrid(f, request, url);
}
