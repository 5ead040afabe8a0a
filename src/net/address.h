// A socket address of either family.
#pragma once
#include <arpa/inet.h>
#include <stdbool.h>

union address {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

struct address_text {
    char text[INET6_ADDRSTRLEN];
};

// False if `host` is a name, or anything else but an address.
static inline bool address_parse(const char *host, uint16_t port, union address *out)
{
    *out = (union address){.six = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};
    if (inet_pton(AF_INET6, host, &out->six.sin6_addr) == 1)
        return true;
    out->four.sin_family = AF_INET;
    return inet_pton(AF_INET, host, &out->four.sin_addr) == 1;
}

// Without the port.
static inline struct address_text address_text(const union address *address)
{
    struct address_text out = {""};
    const struct in6_addr *six = &address->six.sin6_addr;
    if (address->any.sa_family == AF_INET)
        inet_ntop(AF_INET, &address->four.sin_addr, out.text, sizeof out.text);
    else if (IN6_IS_ADDR_V4MAPPED(six))
        inet_ntop(AF_INET, six->s6_addr + 12, out.text, sizeof out.text);
    else
        inet_ntop(AF_INET6, six, out.text, sizeof out.text);
    return out;
}
