/* What the actions of `etlctl flow` share. */
#ifndef ETL_CLI_FLOW_H
#define ETL_CLI_FLOW_H

#include "cli/command.h"
#include "flow/language.h"

#define FLOW_LANGUAGES "xlm|postgres|sqlite|pig|kettle|topology"

struct flow_inputs;

struct flow_job {
    const struct arguments *arguments;
    const struct dictionary *dictionary;
    const struct language *from; /* or NULL */
    struct flow_inputs *inputs;
};

/* Reads the files anew, with what the flags say of them. The flow may have failed. If it is NULL,
 * the reason has been given. */
struct flow *flow_job_read(const struct flow_job *job);
/* Its two halves: the flow as it is written and connected, and then what --optimize and --assign
 * make of that. */
struct flow *flow_job_compose(const struct flow_job *job);
void flow_job_improve(const struct flow_job *job, struct flow *f);
/* Prints the flow's remarks and its error, frees it, and gives the status. Takes NULL. */
enum exit_status flow_job_finish(struct flow *f);

/* Gives the steps engines, if the flags call for that. */
void flow_job_assign(const struct flow_job *job, struct flow *f);
/* Whether a run is for more than etlctl alone. The second closes the job's database. */
bool flow_job_needs_pieces(const struct flow_job *job, const struct flow *f);
void flow_job_run_pieces(const struct flow_job *job, struct flow *f);

enum exit_status flow_job_convert_hybrid(const struct flow_job *job);
enum exit_status flow_job_convert(const struct flow_job *job);
enum exit_status flow_job_explain(const struct flow_job *job);
enum exit_status flow_job_run(const struct flow_job *job);
enum exit_status flow_job_check(const struct flow_job *job);

#endif
