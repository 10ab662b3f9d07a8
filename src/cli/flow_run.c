/* `flow run` and `flow check`. */
#include "cli/flow.h"

#include "flow/run/inputs.h"
#include "flow/run/run.h"

enum exit_status flow_job_run(const struct flow_job *job)
{
    struct flow *f = flow_job_read(job);
    if (f && !flow_failed(f))
        flow_run(f, job->inputs->db);
    return flow_job_finish(f);
}

enum exit_status flow_job_check(const struct flow_job *job)
{
    (void)job;
    return complain(STATUS_FAILED, "flow check is not built yet");
}
