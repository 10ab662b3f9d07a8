#include "dashboard/guard.h"

#include "base/text.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <strings.h>

static bool is_port_or_nothing(const char *rest)
{
    return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
}

bool guard_knows_host(const json_t *names, const char *host)
{
    if (!host)
        return false;
    bool bracketed = *host == '[';
    const char *end = host + strcspn(host, bracketed ? "]" : ":");
    if ((bracketed && !*end) || !is_port_or_nothing(end + bracketed))
        return false;
    char *name = slice_string(slice_between(host + bracketed, end));
    struct in6_addr number;
    bool known = inet_pton(bracketed ? AF_INET6 : AF_INET, name, &number) == 1 ||
                 strcasecmp(name, "localhost") == 0;
    for (size_t i = 0; i < json_array_size(names) && !known; i++)
        known = strcasecmp(name, json_string_value(json_array_get(names, i))) == 0;
    free(name);
    return known;
}

/* The work depends on the length of `secret` alone. */
static bool is_secret(struct slice secret, struct slice guess)
{
    volatile size_t difference = secret.size ^ guess.size;
    for (size_t i = 0; i < secret.size; i++)
        difference |= (unsigned char)(secret.data[i] ^ (i < guess.size ? guess.data[i] : 0));
    return difference == 0;
}

/* What follows the scheme; absent if the header has another. */
static struct slice credentials(const char *header, const char *scheme)
{
    size_t length = strlen(scheme);
    if (!header || strncasecmp(header, scheme, length) != 0 || header[length] != ' ')
        return SLICE_NONE;
    return slice_of(header + length + strspn(header + length, " "));
}

bool guard_accepts(const char *token, const char *authorization)
{
    struct slice guess = credentials(authorization, "Bearer");
    struct slice basic = credentials(authorization, "Basic");
    struct buf pair = {0};
    if (basic.data && text_base64_decode(&pair, basic)) {
        const char *colon = slice_find(buf_slice(&pair), SLICE_LITERAL(":"));
        if (colon)
            guess = slice_between(colon + 1, pair.data + pair.size);
    }
    bool accepted = guess.data && is_secret(slice_of(token), guess);
    buf_free(&pair);
    return accepted;
}
