/* `flow convert` and `flow explain`. */
#include "cli/flow.h"

#include "base/file.h"
#include "flow/compose/compose.h"
#include "flow/explain.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

static void print(struct slice text)
{
    (void)fwrite(text.data, 1, text.size, stdout);
}

static bool is_same_file(const char *path, const struct stat *facts)
{
    struct stat other;
    return path && stat(path, &other) == 0 && other.st_dev == facts->st_dev &&
           other.st_ino == facts->st_ino;
}

static bool is_in_use(const struct flow *f, const struct arguments *a, const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return false;
    const char *db = argument(a, "--db"), *value = NULL;
    bool is = is_same_file(db && strncmp(db, "sqlite:", 7) == 0 ? db + 7 : db, &facts);
    for (size_t cursor = 0; (value = argument_next(a, "--dictionary", &cursor));)
        is |= is_same_file(value, &facts);
    for (size_t cursor = 0; (value = argument_next(a, "--input", &cursor));)
        is |= strchr(value, '=') && is_same_file(strchr(value, '=') + 1, &facts);
    for (size_t i = 0; i < f->part_count; i++)
        is |= is_same_file(f->parts[i]->path, &facts);
    return is;
}

static bool save(const struct flow *f, const struct arguments *a, const char *path,
                 struct slice text, struct error *err)
{
    if (is_in_use(f, a, path))
        return error_set(err, "%s is a file of the flow; give -o another path", path);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_system(err, "cannot write %s", path);
    bool ok = file_write(fd, text, path, err) && file_close(&fd, path, err);
    file_release(&fd);
    return ok;
}

enum exit_status flow_job_convert(const struct flow_job *job)
{
    static const char *const nestings[] = {
        [NESTING_FULL] = "full", [NESTING_STAGED] = "staged", [NESTING_NONE] = "none"};
    const char *name = argument(job->arguments, "--to"), *path = argument(job->arguments, "-o");
    const char *wanted = argument(job->arguments, "--nesting");
    if (name && strcmp(name, "hybrid") == 0)
        return flow_job_convert_hybrid(job);
    const struct language *to = name ? language_named(name) : NULL;
    if (!to)
        return complain(STATUS_USAGE, "flow convert needs --to " FLOW_LANGUAGES "|hybrid");
    size_t nesting = NESTING_FULL;
    while (wanted && nesting < COUNT_OF(nestings) && strcmp(wanted, nestings[nesting]) != 0)
        nesting++;
    if (nesting == COUNT_OF(nestings))
        return complain(STATUS_USAGE, "--nesting takes full, staged or none, not '%s'", wanted);
    if (wanted && to != &postgres_language && to != &sqlite_language)
        return complain(STATUS_USAGE, "--nesting is for --to postgres and --to sqlite");

    struct flow *f = flow_job_read(job);
    struct buf text = {0};
    struct error err;
    if (f && to != &xlm_language && to != &topology_language) {
        compose_remark_on_pace(f, "a translation");
        compose_remark_on_checkpoints(f, "a translation");
    }
    if (f && flow_convert(f, to, (enum nesting)nesting, &text)) {
        if (!path || strcmp(path, "-") == 0)
            print(buf_slice(&text));
        else if (!save(f, job->arguments, path, buf_slice(&text), &err))
            refuse(f->binder, 0, "%s", err.text);
    }
    buf_free(&text);
    return flow_job_finish(f);
}

enum exit_status flow_job_explain(const struct flow_job *job)
{
    static const char *const formats[] = {
        [EXPLAIN_TEXT] = "text", [EXPLAIN_DOT] = "dot", [EXPLAIN_JSON] = "json"};
    const char *wanted = argument(job->arguments, "--format");
    size_t i = 0;
    while (wanted && i < COUNT_OF(formats) && strcmp(wanted, formats[i]) != 0)
        i++;
    if (i == COUNT_OF(formats))
        return complain(STATUS_USAGE, "--format takes text, dot or json, not '%s'", wanted);
    enum explain_format format = (enum explain_format)i;
    bool compares = argument(job->arguments, "--optimize") != NULL;
    struct flow *f = flow_job_compose(job);
    struct buf before = {0}, text = {0};
    if (f && !flow_failed(f) && compares)
        flow_explain_before(f, format, &before);
    if (f)
        flow_job_improve(job, f);
    if (f && !flow_failed(f))
        flow_explain(f, format, compares ? &before : NULL, &text);
    print(buf_slice(&text));
    buf_free(&before);
    buf_free(&text);
    return flow_job_finish(f);
}
