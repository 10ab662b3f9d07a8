#include "cli/flow.h"

enum exit_status flow_job_run(const struct flow_job *job)
{
    (void)job;
    return complain(STATUS_FAILED, "flow run is not built yet");
}

enum exit_status flow_job_check(const struct flow_job *job)
{
    return flow_job_run(job);
}
