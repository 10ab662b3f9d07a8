/* Starting etl-adapter. */
#include "base/file.h"
#include "base/sibling.h"
#include "base/spec.h"
#include "supervisor/member.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

int member_spawn(struct process *p, const json_t *spec, struct error *err)
{
    char *program = sibling_path("etl-adapter", err);
    if (!program)
        return -1;
    char *argv[] = {program, (char *)spec_string(spec, "name"), NULL};
    int ends[2] = {-1, -1};
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    bool ok = (nothing >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) ||
              error_system(err, "cannot start an adapter");
    ok =
        ok && spawn_start(p,
                          &(struct spawn_request){argv,
                                                  program,
                                                  environ,
                                                  spec_string(spec, "folder"),
                                                  {nothing, STDOUT_FILENO, STDERR_FILENO, ends[1]}},
                          err);
    if (!ok && access(program, F_OK) < 0)
        error_advise(err,
                     "etlctl does not work if it is copied alone, so link to it or install it");
    file_release(&nothing);
    file_release(&ends[1]);
    if (!ok)
        file_release(&ends[0]);
    free(program);
    return ends[0];
}
