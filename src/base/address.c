#include "base/address.h"

#include "base/file.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    HIGHEST_PORT = 65535
};

bool address_resolve(struct address *a, struct error *err)
{
    char port[8];
    (void)snprintf(port, sizeof port, "%d", a->port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *list = NULL;
    int code = getaddrinfo(a->host, port, &hints, &list);
    if (code != 0 || !list)
        return error_set(err, "cannot find the host '%s' of %s: %s", a->host, a->option,
                         gai_strerror(code));
    /* A name with both kinds of address is more often tried at its IPv4 one. */
    const struct addrinfo *chosen = list;
    for (const struct addrinfo *it = list; it && chosen->ai_family != AF_INET; it = it->ai_next)
        if (it->ai_family == AF_INET)
            chosen = it;
    a->size = chosen->ai_addrlen;
    memcpy(&a->resolved, chosen->ai_addr, a->size);
    freeaddrinfo(list);
    return true;
}

bool address_parse(struct address *a, const char *option, const char *text, struct error *err)
{
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    struct slice host = !colon          ? SLICE_LITERAL("127.0.0.1")
                        : colon == text ? SLICE_LITERAL("0.0.0.0")
                                        : slice_between(text, colon);
    bool bracketed = host.size > 2 && host.data[0] == '[' && host.data[host.size - 1] == ']';
    if (bracketed)
        host = (struct slice){host.data + 1, host.size - 2};
    long number = *port && !port[strspn(port, "0123456789")] ? strtol(port, NULL, 10) : -1;
    if (number < 0 || number > HIGHEST_PORT || host.size >= sizeof a->host ||
        (!bracketed && memchr(host.data, ':', host.size)))
        return error_set(err,
                         "%s takes PORT, HOST:PORT or [IPV6]:PORT, with a port up to %d, "
                         "not '%s'",
                         option, HIGHEST_PORT, text);
    *a = (struct address){.option = option, .port = (int)number};
    memcpy(a->host, host.data, host.size);
    return true;
}

static const struct sockaddr_in *as_ipv4(const struct address *a)
{
    return a->resolved.ss_family == AF_INET ? (const void *)&a->resolved : NULL;
}

static const struct sockaddr_in6 *as_ipv6(const struct address *a)
{
    return (const void *)&a->resolved;
}

bool address_is_loopback(const struct address *a)
{
    return as_ipv4(a) ? ntohl(as_ipv4(a)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
                      : IN6_IS_ADDR_LOOPBACK(&as_ipv6(a)->sin6_addr);
}

int address_listen(struct address *a, struct error *err)
{
    const int on = 1;
    struct sockaddr *where = (struct sockaddr *)&a->resolved;
    int fd = socket(where->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(fd, where, a->size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, where, &a->size) == 0) {
        a->port = ntohs(as_ipv4(a) ? as_ipv4(a)->sin_port : as_ipv6(a)->sin6_port);
        return fd;
    }
    error_set(err, "cannot listen on port %d of %s: %s; give %s %s", a->port, a->host,
              strerror(errno), a->option,
              errno == EADDRNOTAVAIL || errno == EAFNOSUPPORT ? "an address of this machine"
                                                              : "another port, or 0 for any");
    file_release(&fd);
    return -1;
}

char *address_url(const struct address *a)
{
    bool is_any = as_ipv4(a) ? as_ipv4(a)->sin_addr.s_addr == htonl(INADDR_ANY)
                             : IN6_IS_ADDR_UNSPECIFIED(&as_ipv6(a)->sin6_addr);
    const char *host = is_any ? "localhost" : a->host;
    return strchr(host, ':') ? mem_format("http://[%s]:%d/", host, a->port)
                             : mem_format("http://%s:%d/", host, a->port);
}
