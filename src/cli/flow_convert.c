/* `flow convert` and `flow explain`. */
#include "cli/flow.h"

#include "base/file.h"
#include "flow/explain.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

static void print(struct slice text)
{
    (void)fwrite(text.data, 1, text.size, stdout);
}

static bool save(const struct flow *f, const char *path, struct slice text, struct error *err)
{
    struct stat target, source;
    for (size_t i = 0; i < f->part_count && stat(path, &target) == 0; i++)
        if (stat(f->parts[i]->path, &source) == 0 && source.st_dev == target.st_dev &&
            source.st_ino == target.st_ino && S_ISREG(target.st_mode))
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
    const struct language *to = name ? language_named(name) : NULL;
    if (!to)
        return complain(STATUS_USAGE, "flow convert needs --to " FLOW_LANGUAGES);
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
    if (f && flow_convert(f, to, (enum nesting)nesting, &text)) {
        if (!path || strcmp(path, "-") == 0)
            print(buf_slice(&text));
        else if (!save(f, path, buf_slice(&text), &err))
            refuse(f->binder, 0, "%s", err.text);
    }
    buf_free(&text);
    return flow_job_finish(f);
}

enum exit_status flow_job_explain(const struct flow_job *job)
{
    static const struct {
        const char *name;
        void (*explain)(struct flow *f, struct buf *out);
    } formats[] = {
        {"text", flow_explain_text}, {"dot", flow_explain_dot}, {"json", flow_explain_json}};
    const char *wanted = argument(job->arguments, "--format");
    size_t i = 0;
    while (wanted && i < COUNT_OF(formats) && strcmp(wanted, formats[i].name) != 0)
        i++;
    if (i == COUNT_OF(formats))
        return complain(STATUS_USAGE, "--format takes text, dot or json, not '%s'", wanted);
    struct flow *f = flow_job_read(job);
    struct buf text = {0};
    if (f && !flow_failed(f))
        formats[i].explain(f, &text);
    print(buf_slice(&text));
    buf_free(&text);
    return flow_job_finish(f);
}
