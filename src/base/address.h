/* Where to listen: PORT, HOST:PORT, [IPV6]:PORT, or :PORT for every IPv4 address. */
#ifndef ETL_BASE_ADDRESS_H
#define ETL_BASE_ADDRESS_H

#include "base/error.h"

#include <netdb.h>

struct address {
    const char *option; /* that gave it, for messages */
    char host[256];     /* as it was written; for a bare port, the loopback address */
    int port;
    struct sockaddr_storage resolved;
    socklen_t size;
};

MUST_CHECK bool address_parse(struct address *a, const char *option, const char *text,
                              struct error *err);
/* Looks the host up, which the functions below need. */
MUST_CHECK bool address_resolve(struct address *a, struct error *err);
bool address_is_loopback(const struct address *a);

/* Gives a listening socket, or -1. A port of 0 is replaced with the one that was picked. */
int address_listen(struct address *a, struct error *err);

/* What to open in a browser on this machine. The caller frees it. */
char *address_url(const struct address *a);

#endif
