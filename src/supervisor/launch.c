/* Finding and starting etl-adapter. */
#include "base/file.h"
#include "base/spec.h"
#include "supervisor/member.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

int member_spawn(struct process *p, const json_t *spec, struct error *err)
{
    char *self = realpath("/proc/self/exe", NULL);
    /* After an upgrade, the link names a file that is gone. */
    char link[4096] = {0};
    if (!self && readlink("/proc/self/exe", link, sizeof link - 1) < 0) {
        error_system(err, "cannot find etl-adapter");
        return -1;
    }
    char *folder = file_folder(self ? self : link);
    char *program = file_join(folder, "etl-adapter");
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
    file_release(&nothing);
    file_release(&ends[1]);
    if (!ok)
        file_release(&ends[0]);
    free(program);
    free(folder);
    free(self);
    return ends[0];
}
