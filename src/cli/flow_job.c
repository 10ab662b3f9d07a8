#include "cli/flow.h"

#include "flow/compose/compose.h"
#include "flow/optimize/optimize.h"
#include "flow/run/inputs.h"
#include "flow/sql_in/sql_in.h"

/* A parameter can also be named in the value of another. */
static bool is_mentioned(const struct flow *f, const char *name)
{
    for (size_t i = 0; i < f->part_count; i++)
        if (strstr(f->parts[i]->text.data, name))
            return true;
    for (size_t i = 0; i < f->parameters.count; i++)
        if (strstr(f->parameters.list[i].value, name))
            return true;
    return false;
}

static void read_parts(const struct flow_job *job, struct flow *f)
{
    const struct arguments *a = job->arguments;
    const char *value = NULL;
    for (size_t cursor = 0; (value = argument_next(a, "--param", &cursor));) {
        struct slice name = {value, strcspn(value, "=")};
        trait_set(f, &f->parameters, arena_copy(binder_arena(f->binder), name),
                  value + name.size + 1);
    }
    size_t given = f->parameters.count;
    for (size_t cursor = 0; (value = argument_next(a, "--schema", &cursor));) {
        const struct part *part = flow_load_part(f, value, &postgres_language);
        if (part)
            sql_read_schema(f, part);
    }
    for (size_t i = 1; i < MOST_WORDS && a->words[i]; i++)
        flow_read_part(f, flow_load_part(f, a->words[i], job->from));
    inputs_apply(job->inputs, f);
    for (size_t i = 0; i < given; i++)
        if (!is_mentioned(f, f->parameters.list[i].name))
            flow_remark(f, 0, "nothing in the flow uses the parameter %s",
                        f->parameters.list[i].name);
}

struct flow *flow_job_compose(const struct flow_job *job)
{
    struct error err;
    struct flow *f = flow_new(job->dictionary, &err);
    if (!f) {
        complain_of(&err);
        return NULL;
    }
    inputs_offer(job->inputs, f);
    struct composer *composer = compose_offer(f, job->inputs);
    const char *connection = NULL;
    for (size_t cursor = 0; (connection = argument_next(job->arguments, "--connect", &cursor));)
        compose_ask(composer, connection);
    read_parts(job, f);
    flow_compose(composer);
    return f;
}

void flow_job_improve(const struct flow_job *job, struct flow *f)
{
    const struct flow_db *db = job->inputs->db;
    if (argument(job->arguments, "--optimize") && !flow_failed(f))
        flow_optimize(f, !db                           ? NULL
                         : db->dialect == SQL_POSTGRES ? &postgres_language
                                                       : &sqlite_language);
    flow_job_assign(job, f);
}

struct flow *flow_job_read(const struct flow_job *job)
{
    struct flow *f = flow_job_compose(job);
    if (f)
        flow_job_improve(job, f);
    return f;
}

static void tell(const struct flow *f, size_t at, const char *kind, const char *text)
{
    const char *place = flow_place(f, at);
    complain(STATUS_OK, "%s%s%s%s", place, *place ? ": " : "", kind, text);
}

enum exit_status flow_job_finish(struct flow *f)
{
    if (!f)
        return STATUS_FAILED;
    const struct sql_error *err = binder_error(f->binder);
    for (size_t i = 0; !err && i < f->remark_count; i++)
        tell(f, f->remarks[i].at, "note: ", f->remarks[i].text);
    if (err)
        tell(f, err->at, "", err->error.text);
    flow_free(f);
    return err ? STATUS_FAILED : STATUS_OK;
}
