/* `flow convert` and `flow explain`. */
#include "cli/flow.h"

#include "base/file.h"
#include "flow/compose/compose.h"
#include "flow/explain.h"
#include "flow/run/inputs.h"
#include "flow/topology_out/topology_out.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* A file's name without its folder and its extension. */
static const char *stem_of(struct flow *f, const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    return binder_format(f->binder, "%.*s", (int)strcspn(name, "."), name);
}

/* The topology comes last, so that it never names a piece that is not there. */
static bool save_topology(struct flow *f, const struct arguments *a, const char *folder,
                          const char *path, const struct topology_files *files, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < files->piece_count; i++)
        ok = save(f, a, binder_format(f->binder, "%s/%s", folder, files->pieces[i].name),
                  files->pieces[i].text, err);
    if (access(binder_format(f->binder, "%s/.etl", folder), F_OK) == 0)
        flow_remark(f, 0,
                    "a topology has run in %s; if this one replaces it and the flow has changed, "
                    "run `etlctl reset --yes` there",
                    folder);
    return ok && save(f, a, path, files->topology, err);
}

/* `path` is a folder, a YAML file in one, or NULL for stdout. */
static void convert_to_topology(const struct flow_job *job, struct flow *f, const char *path)
{
    const struct arguments *a = job->arguments;
    const char *dictionaries[MOST_GIVEN + 1];
    bool is_file = path && (fnmatch("*.yaml", path, 0) == 0 || fnmatch("*.yml", path, 0) == 0);
    char *folder = is_file ? file_folder(path) : mem_string(path ? path : ".");
    struct topology_request request = {.folder = folder,
                                       .db = job->inputs->db,
                                       .url = argument(a, "--db"),
                                       .dictionaries = dictionaries};
    for (size_t cursor = 0;
         (dictionaries[request.dictionary_count] = argument_next(a, "--dictionary", &cursor));)
        request.dictionary_count++;
    if (!path || (is_file && strcmp(stem_of(f, path), "topology") != 0))
        request.name = stem_of(f, path ? path : a->words[1]);
    if (path && !is_file)
        path = binder_format(f->binder, "%s/topology.yaml", folder);

    struct topology_files files = {0};
    struct error err;
    bool is_new = access(folder, F_OK) != 0;
    if (is_new && !file_make_folders(folder, 0777, &err))
        refuse(f->binder, 0, "%s", err.text);
    if (!topology_write(f, &request, &files)) {
        if (is_new)
            (void)rmdir(folder);
    } else if (path) {
        if (!save_topology(f, a, folder, path, &files, &err))
            refuse(f->binder, 0, "%s", err.text);
    } else if (files.piece_count > 0) {
        refuse(f->binder, 0, "this topology needs files beside it; give -o a folder for them all");
    } else {
        print(files.topology);
    }
    free(folder);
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
    const struct part *sole = f && !flow_failed(f) ? flow_sole_part(f) : NULL;
    if (f && !flow_failed(f) && to == &topology_language && (!sole || sole->language != to)) {
        convert_to_topology(job, f, path && strcmp(path, "-") != 0 ? path : NULL);
    } else if (f && flow_convert(f, to, (enum nesting)nesting, &text)) {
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
