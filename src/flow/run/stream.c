/* Sends rows through a shell command. Both its ends are files, so neither side waits for the
 * other. */
#include "flow/run/run.h"

#include "base/file.h"
#include "base/spawn.h"
#include "flow/run/packing.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#define FEED "the command's input"
#define YIELD "the command's output"

static bool run_command(const char *command, int in, int out, struct error *err)
{
    char *argv[] = {(char *)"sh", (char *)"-c", (char *)command, NULL};
    struct spawn_request request = {
        .argv = argv, .program = "/bin/sh", .env = environ, .fds = {in, out, STDERR_FILENO, -1}};
    struct process p;
    if (lseek(in, 0, SEEK_SET) < 0)
        return error_system(err, "cannot read " FEED);
    if (!spawn_start(&p, &request, err))
        return false;
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(p.pid, &status, 0)) < 0 && errno == EINTR)
        continue;
    bool ok = ended > 0 || error_system(err, "cannot wait for the command");
    spawn_release(&p);
    return ok && (status == 0 ||
                  error_set(err, "the command `%s` %s", command, spawn_describe(status).text));
}

static bool pour_output(const struct row_source *s, row_taker *take, void *context,
                        struct error *err)
{
    return packing_read(s->shape, *(const int *)s->from, YIELD, take, context, err);
}

const char *runner_stream(struct runner *r, const struct flow_step *s, struct row_source rows,
                          struct error *err)
{
    int in = packing_scratch(NULL, err), out = in >= 0 ? packing_scratch(NULL, err) : -1;
    struct row_source output = {.pour = pour_output, .shape = s->dataset, .from = &out};
    bool ok = out >= 0 && packing_write(s->feed, in, FEED, rows, err) &&
              run_command(s->command, in, out, err);
    const char *relation = ok ? runner_store_as(r, s, output, err) : NULL;
    file_release(&in);
    file_release(&out);
    return relation;
}
