/* What a service tells systemd, or a manager that speaks its protocols: its state, as in
 * sd_notify(3), and its log, in the form that the journal takes. */
#ifndef ETL_SUPERVISOR_SYSTEMD_H
#define ETL_SUPERVISOR_SYSTEMD_H

#include "base/log.h"

#include <sys/socket.h>
#include <sys/un.h>

struct systemd {
    struct sockaddr_un address;
    socklen_t size; /* 0 if no manager listens */
};

/* Takes NOTIFY_SOCKET out of the environment, so that no child speaks for the service. A value
 * that is no socket's address draws a warning, and counts as none. */
struct systemd systemd_find(void);

/* Sends `status`, the line that `systemctl status` shows, with `state`, such as "READY=1", unless
 * that is NULL. A failure is only logged. */
void systemd_notify(const struct systemd *manager, const char *state, const char *status);

/* Whether stderr goes straight to the journal. */
bool systemd_has_stderr(void);
/* As log_format(), but the journal adds the time, and reads the level as a priority. */
void systemd_format(struct buf *out, const struct log_entry *entry);

#endif
