#include "net/proxy.h"

#include "base/text.h"
#include "net/address.h"

static const char *variable(const char *lower, const char *upper)
{
    const char *value = getenv(lower);
    if (!value || !*value)
        value = getenv(upper);
    return value && *value ? value : NULL;
}

static bool range_covers(char *entry, const char *host)
{
    union address range, address;
    const char *start = strsep(&entry, "/");
    if (!address_parse(start, 0, &range) || !address_parse(host, 0, &address) ||
        range.any.sa_family != address.any.sa_family)
        return false;
    bool is_four = range.any.sa_family == AF_INET;
    const uint8_t *a = is_four ? (const uint8_t *)&range.four.sin_addr : range.six.sin6_addr.s6_addr;
    const uint8_t *b = is_four ? (const uint8_t *)&address.four.sin_addr : address.six.sin6_addr.s6_addr;
    unsigned long all = is_four ? 32 : 128, bits = entry ? strtoul(entry, NULL, 10) : all;
    for (unsigned long i = 0; i < MIN_OF(bits, all); i++)
        if ((a[i / 8] ^ b[i / 8]) & 0x80 >> i % 8)
            return false;
    return true;
}

static bool name_covers(const char *entry, const char *host)
{
    entry += strspn(entry, "*.");
    size_t size = strlen(entry), whole = strlen(host);
    return size && size <= whole && text_same(host + whole - size, entry) &&
           (size == whole || host[whole - size - 1] == '.');
}

bool proxy_list_covers(const char *list, const char *host)
{
    AUTO_FREE char *copy = xstrdup(list);
    for (char *rest = copy, *entry; (entry = strsep(&rest, ", "));)
        if (text_equal(entry, "*") || name_covers(entry, host) || range_covers(entry, host))
            return true;
    return false;
}

struct error *proxy_for(const struct url *url, struct url *out)
{
    *out = (struct url){0};
    const char *proxy = url->secure ? variable("https_proxy", "HTTPS_PROXY") : variable("http_proxy", "HTTP_PROXY");
    if (!proxy)
        proxy = variable("all_proxy", "ALL_PROXY");
    const char *exempt = variable("no_proxy", "NO_PROXY");
    if (!proxy || url_is_loopback(url) || (exempt && proxy_list_covers(exempt, url->host)))
        return NULL;
    AUTO_FREE char *address = xasprintf("%s%s", strstr(proxy, "://") ? "" : "http://", proxy);
    if (!text_starts_with(address, "http://"))
        return error_hint(error_create(ERROR_UNSUPPORTED, "the proxy in the environment is not an http:// one"),
                          "name an HTTP proxy in https_proxy, or list %s in no_proxy", url->host);
    return error_wrap(url_parse(address, out), "cannot use the proxy in the environment");
}
