#include "base/channel.h"
#include "base/file.h"
#include "base/spec.h"
#include "base/text.h"
#include "cli/site.h"
#include "dashboard/launcher.h"
#include "supervisor/journal.h"
#include "supervisor/supervisor.h"
#include "supervisor/systemd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Whoever waits for the topology to come up: the parent of a daemon, a service manager, or none. */
struct audience {
    int parent_fd;
    struct systemd manager;
    const char *topology;
    bool halted; /* by `on_error: stop` */
};

static void tell_parent(int *fd, const char *error)
{
    if (*fd >= 0)
        (void)channel_send(
            *fd, json_pack("{so}", "error", text_json(error ? slice_of(error) : SLICE_NONE)));
    file_release(fd);
}

static void on_up(void *context)
{
    struct audience *audience = context;
    tell_parent(&audience->parent_fd, NULL);
    char *status = mem_format("%s is running", audience->topology);
    systemd_notify(&audience->manager, "READY=1", status);
    free(status);
}

static void on_stopping(void *context)
{
    const struct audience *audience = context;
    systemd_notify(&audience->manager, "STOPPING=1", "waiting for modules to finish");
}

/* Whether all went well; if not, says why. */
static bool supervise(struct site *site, struct launcher *dashboard, struct audience *audience,
                      struct error *err)
{
    bool detached = audience->parent_fd >= 0;
    const struct supervision supervision = {
        .path = site->full_path,
        .only = argument(site->arguments, "--only"),
        .topology = &site->topology,
        .companion = launcher_companion(dashboard),
        .stages = site->topology.stages,
        .storage = site->storage_spec,
        .hidden = site->topology.hidden,
        .mode = "start",
        .adopt = argument(site->arguments, "--adopt"),
        .shown_from = detached ? JOURNAL_SILENT : LOG_DEBUG,
        .on_up = detached || audience->manager.size > 0 ? on_up : NULL,
        .on_stopping = on_stopping,
        .context = audience,
    };
    json_t *result = supervisor_run(&supervision, err);
    bool ok = result != NULL;
    const char *name = NULL;
    json_t *stage = NULL;
    json_object_foreach(json_object_get(result, "stages"), name, stage) {
        const char *error = spec_string(stage, "error");
        audience->halted |= spec_bool(stage, "fatal");
        if (ok && spec_bool(stage, "failed"))
            ok = error_set(err, "%s failed: %s", name, error ? error : "see the log");
    }
    json_decref(result);
    return ok;
}

static enum exit_status stay(struct site *site, struct launcher *dashboard, struct systemd manager)
{
    struct audience audience = {
        .parent_fd = -1, .manager = manager, .topology = site->storage.topology};
    struct error err;
    systemd_notify(&manager, NULL, "waiting for every stage to come up");
    bool ok = supervise(site, dashboard, &audience, &err);
    systemd_notify(&manager, NULL, ok ? "stopped" : err.text);
    if (ok)
        return STATUS_OK;
    complain_of(&err);
    return audience.halted && manager.size > 0 ? STATUS_HALTED : STATUS_FAILED;
}

/* Whoever waits for the end of a pipe that it passed on must not wait for the daemon. */
static bool leave_caller(int lock_fd, int parent_fd, int http_fd, struct error *err)
{
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (nothing < 0 || dup2(nothing, fd) < 0)
            return error_system(err, "cannot detach");
    for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
        if (fd != lock_fd && fd != parent_fd && fd != http_fd)
            (void)close(fd);
    return setsid() >= 0 || error_system(err, "cannot detach");
}

static enum exit_status await_daemon(const struct site *site, const char *url, pid_t pid, int fd)
{
    struct channel channel = {.fd = fd};
    json_t *news = NULL;
    bool heard = channel_receive(&channel, true, &news) > 0;
    const char *error = heard ? spec_string(news, "error") : "the supervisor died as it started";
    enum exit_status status = STATUS_OK;
    if (error) {
        (void)waitpid(pid, NULL, 0);
        status = complain(STATUS_FAILED, "%s", error);
    } else {
        (void)complain(STATUS_OK, "%s is running as process %d, and logs to %s/log",
                       site->storage.topology, (int)pid, site->storage.state_dir);
        if (url)
            (void)complain(STATUS_OK, "the dashboard is at %s", url);
    }
    json_decref(news);
    channel_close(&channel);
    return status;
}

static enum exit_status detach(struct site *site, struct launcher *dashboard, int *lock_fd)
{
    int ends[2];
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid < 0)
        return complain(STATUS_FAILED, "cannot detach: %s", strerror(errno));
    if (pid > 0) {
        file_release(lock_fd);
        file_release(&ends[1]);
        return await_daemon(site, dashboard->url, pid, ends[0]);
    }
    struct audience audience = {.parent_fd = ends[1], .topology = site->storage.topology};
    struct error err;
    bool ok = leave_caller(*lock_fd, ends[1], dashboard->socket_fd, &err) &&
              supervise(site, dashboard, &audience, &err);
    tell_parent(&audience.parent_fd, ok ? "it was stopped before every stage was up" : err.text);
    return ok ? STATUS_OK : STATUS_FAILED;
}

/* Complains of the first name in `--only` that is no stage's. */
static bool check_only(const struct site *site)
{
    bool ok = true;
    for (const char *rest = argument(site->arguments, "--only"); rest && ok;) {
        const char *end = strchrnul(rest, ',');
        char *name = slice_string(slice_between(rest + strspn(rest, " "), end));
        ok = site_stage(site, name);
        free(name);
        rest = *end ? end + 1 : NULL;
    }
    return ok;
}

/* What start_site() needs, by way of the site's arguments. */
struct request {
    struct arguments arguments;
    struct launcher *dashboard;
    struct systemd manager;
};

static enum exit_status start_site(struct site *site)
{
    const struct request *request = (const struct request *)site->arguments;
    struct launcher *dashboard = request->dashboard;
    if (!check_only(site))
        return STATUS_USAGE;
    if (request->manager.size > 0 && site->topology.absences.count > 0)
        return complain(STATUS_USAGE, "a service does not start until that is mended");
    int lock_fd = -1;
    enum exit_status status = site_claim(site, &lock_fd);
    struct error err;
    if (status == STATUS_OK &&
        !launcher_listen(dashboard, site->storage_spec, site->topology.hidden, &err))
        status = complain_of(&err);
    if (status == STATUS_OK && argument(site->arguments, "--detach"))
        status = detach(site, dashboard, &lock_fd);
    else if (status == STATUS_OK)
        status = stay(site, dashboard, request->manager);
    file_release(&lock_fd);
    return status;
}

/* The token's file is read first, since its path is not relative to the topology. */
static enum exit_status start(const struct arguments *a)
{
    struct launcher dashboard;
    const struct launcher_options options = {
        argument(a, "--http"), argument(a, "--http-token-file"), argument(a, "--http-host")};
    const struct request request = {*a, &dashboard, systemd_find()};
    struct error err;
    enum exit_status status = launcher_prepare(&dashboard, options, &err)
                                  ? site_with(&request.arguments, SITE_RUN, start_site)
                                  : complain(STATUS_USAGE, "%s", err.text);
    launcher_free(&dashboard);
    return status;
}

const struct command start_command = {
    .name = "start",
    .usage = "",
    .summary = "run the topology until it is stopped",
    .flags = {{"--detach", NULL, "go on in the background, once every stage is up", "-d"},
              {"--only", "STAGE,...", "run only these stages on this host", NULL},
              {"--http", "[HOST:]PORT", "serve the dashboard, /metrics and /healthz", NULL},
              {"--http-token-file", "FILE", "ask for this token there (or ETL_HTTP_TOKEN)", NULL},
              {"--http-host", "NAME,...", "answer there to these host names too", NULL},
              FLAG_ADOPT,
              FLAG_STATE_DIR,
              FLAG_BROKERS},
    .run = start,
};
