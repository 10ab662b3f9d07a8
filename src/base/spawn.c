#include "base/spawn.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

char *spawn_locate(const char *name, const char *search_path, const char *folder, struct error *err)
{
    bool is_path = strchr(name, '/');
    const char *rest = search_path ? search_path : "/usr/local/bin:/usr/bin:/bin";
    error_set(err,
              is_path ? "%s does not exist; correct the path, which starts at the topology's "
                        "folder or at 'dir'"
                      : "%s is not on the PATH; install it, or put ./ before a script of your own",
              name);
    for (rest = is_path ? "" : rest;; rest++) {
        size_t length = strcspn(rest, ":");
        char *relative = mem_format("%.*s%s%s", (int)length, rest, length ? "/" : "", name);
        char *path = file_join(folder, relative);
        free(relative);
        struct stat facts;
        if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode)) {
            if (access(path, X_OK) == 0)
                return path;
            error_set(err, "%s is not executable; run chmod +x on it", name);
        }
        free(path);
        rest += length;
        if (!*rest)
            return NULL;
    }
}

/* The parent holds both ends of the lifeline, and whichever closes first makes the kernel send
 * SIGKILL to the owner of the other. So the group dies with the parent, however that dies, and
 * whatever the program does with its own descriptors. */
static bool arm_lifeline(const int lifeline[2])
{
    for (int i = 0; i < 2; i++)
        if (fcntl(lifeline[i], F_SETOWN, -getpid()) < 0 ||
            fcntl(lifeline[i], F_SETSIG, SIGKILL) < 0 || fcntl(lifeline[i], F_SETFL, O_ASYNC) < 0)
            return false;
    return true;
}

static bool place_descriptors(const int wanted[SPAWN_FDS])
{
    int copies[SPAWN_FDS];
    for (int i = 0; i < SPAWN_FDS; i++) {
        copies[i] = wanted[i] < 0 ? -1 : fcntl(wanted[i], F_DUPFD_CLOEXEC, SPAWN_FDS);
        if (wanted[i] >= 0 && copies[i] < 0)
            return false;
    }
    /* Libraries open descriptors without close-on-exec. The system call is from Linux 5.11. */
    const unsigned close_on_exec = 1U << 2;
    if (syscall(SYS_close_range, 0U, ~0U, close_on_exec) < 0)
        for (int fd = (int)MIN(sysconf(_SC_OPEN_MAX), 65536); fd-- > 0;)
            (void)fcntl(fd, F_SETFD, FD_CLOEXEC);
    for (int i = 0; i < SPAWN_FDS; i++)
        if (copies[i] >= 0 && dup2(copies[i], i) < 0)
            return false;
    return true;
}

enum {
    FIRST_REAL_TIME_SIGNAL = 32
};

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, SIG_DFL);
    /* glibc keeps these from signal(), yet its posix_spawn() leaves them ignored, as under make. */
    static const unsigned long default_action[8];
    for (int number = FIRST_REAL_TIME_SIGNAL; number < SIGRTMIN; number++)
        (void)syscall(SYS_rt_sigaction, number, default_action, NULL, (size_t)NSIG / 8);
    sigset_t none;
    sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Runs between fork and exec in a process that has threads, so it allocates nothing. */
_Noreturn static void become(const struct process *p, const struct spawn_request *r,
                             char *const *shell_argv, int report)
{
    report = fcntl(report, F_DUPFD_CLOEXEC, SPAWN_FDS);
    if (setpgid(0, 0) == 0 && arm_lifeline(p->lifeline) && place_descriptors(r->fds) &&
        (!r->folder || chdir(r->folder) == 0)) {
        reset_signals();
        execve(r->program, r->argv, r->env);
        if (errno == ENOEXEC)
            execve(shell_argv[0], shell_argv, r->env);
    }
    int code = errno;
    _exit(write(report, &code, sizeof code) < 0 ? 126 : 127);
}

static char **shell_arguments(const struct spawn_request *r)
{
    size_t count = 0;
    while (r->argv[count])
        count++;
    char **argv = mem_zeroed(count + 2, sizeof(char *));
    memcpy(argv + 1, r->argv, count * sizeof(char *));
    argv[0] = (char *)"/bin/sh";
    argv[1] = (char *)r->program;
    return argv;
}

/* Gives 0, or the errno of what failed here or in the child. */
static int fork_and_exec(struct process *p, const struct spawn_request *r)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) < 0)
        return errno;
    char **shell_argv = shell_arguments(r);
    /* No handler of ours may run in the child. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        become(p, r, shell_argv, report[1]);
    int code = pid < 0 ? errno : 0;
    file_release(&report[1]);
    if (pid > 0 && read(report[0], &code, sizeof code) > 0)
        (void)waitpid(pid, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    file_release(&report[0]);
    free(shell_argv);
    p->pid = code ? 0 : pid;
    return code;
}

bool spawn_start(struct process *p, const struct spawn_request *request, struct error *err)
{
    *p = (struct process){.lifeline = {-1, -1}};
    int code = pipe2(p->lifeline, O_CLOEXEC) < 0 ? errno : fork_and_exec(p, request);
    if (code == 0)
        return true;
    file_release(&p->lifeline[0]);
    file_release(&p->lifeline[1]);
    if (request->folder && access(request->folder, X_OK) < 0)
        return error_system(err, "cannot work in %s", request->folder);
    if (code == ENOENT && access(request->program, F_OK) == 0)
        return error_set(err,
                         "cannot start %s: its #! line names no program; check that line, and "
                         "that the file has Unix line ends",
                         request->argv[0]);
    errno = code;
    return error_system(err, "cannot start %s", request->argv[0]);
}

void spawn_signal(const struct process *p, int signal)
{
    if (p->pid > 0)
        (void)kill(-p->pid, signal); /* it may be gone already */
}

bool spawn_group_lives(const struct process *p)
{
    return p->pid > 0 && kill(-p->pid, 0) == 0;
}

void spawn_release(struct process *p)
{
    if (p->pid == 0)
        return;
    file_release(&p->lifeline[0]);
    file_release(&p->lifeline[1]);
    p->pid = 0;
}

struct spawn_text spawn_describe(int status)
{
    struct spawn_text result;
    if (WIFSIGNALED(status))
        (void)snprintf(result.text, sizeof result.text, "was killed by signal %d (%s)",
                       WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        (void)snprintf(result.text, sizeof result.text, "exited with status %d",
                       WEXITSTATUS(status));
    return result;
}

void spawn_guard_stdio(void)
{
    int fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO)
        fd = open("/dev/null", O_RDWR);
    file_release(&fd);
}
