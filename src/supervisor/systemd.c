#include "supervisor/systemd.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SOCKET_VARIABLE "NOTIFY_SOCKET"

enum {
    /* The manager drops a message that is longer than PIPE_BUF. */
    LONGEST_STATUS = 512,
    PATIENCE_SECONDS = 5,
};

struct systemd systemd_find(void)
{
    struct systemd manager = {.address.sun_family = AF_UNIX};
    const char *name = getenv(SOCKET_VARIABLE);
    size_t length = name ? strlen(name) : 0;
    if (length > 1 && length < sizeof manager.address.sun_path && strchr("/@", name[0])) {
        memcpy(manager.address.sun_path, name, length);
        if (name[0] == '@') /* the abstract namespace */
            manager.address.sun_path[0] = '\0';
        manager.size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    } else if (length > 0) {
        log_say(LOG_WARN, NULL, "%s is ignored: it must be /PATH or @NAME, of at most %zu bytes",
                SOCKET_VARIABLE, sizeof manager.address.sun_path - 1);
    }
    (void)unsetenv(SOCKET_VARIABLE);
    return manager;
}

static bool deliver(const struct systemd *manager, struct slice message, struct error *err)
{
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool ok =
        fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
        TEMP_FAILURE_RETRY(sendto(fd, message.data, message.size, MSG_NOSIGNAL,
                                  (const struct sockaddr *)&manager->address, manager->size)) >= 0;
    if (!ok)
        error_system(err, "cannot notify the service manager at %s", SOCKET_VARIABLE);
    file_release(&fd);
    return ok;
}

void systemd_notify(const struct systemd *manager, const char *state, const char *status)
{
    if (manager->size == 0)
        return;
    struct buf message = {0};
    if (state)
        buf_format(&message, "%s\n", state);
    buf_add(&message, SLICE_LITERAL("STATUS="));
    char *masked = log_mask(status);
    text_escape(&message, (struct slice){masked, MIN(strlen(masked), LONGEST_STATUS)});
    free(masked);
    struct error err;
    if (!deliver(manager, buf_slice(&message), &err))
        log_say(LOG_WARN, NULL, "%s", err.text);
    buf_free(&message);
}

/* The variable is inherited by processes whose stderr has since been redirected. */
bool systemd_has_stderr(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat facts;
    if (!stream || fstat(STDERR_FILENO, &facts) < 0)
        return false;
    char *ours = mem_format("%ju:%ju", (uintmax_t)facts.st_dev, (uintmax_t)facts.st_ino);
    bool same = strcmp(stream, ours) == 0;
    free(ours);
    return same;
}

void systemd_format(struct buf *out, const struct log_entry *entry)
{
    static const int priorities[] = {
        [LOG_DEBUG] = 7, [LOG_INFO] = 6, [LOG_WARN] = 4, [LOG_ERROR] = 3};
    buf_format(out, "<%d>", priorities[entry->level]);
    if (entry->stage)
        buf_format(out, "[%s] ", entry->stage);
    text_escape(out, entry->text);
    buf_add_byte(out, '\n');
}
