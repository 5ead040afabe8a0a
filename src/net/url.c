#include "net/url.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <strings.h>

#include "base/text.h"

#define DIGITS "0123456789"
#define UNRESERVED "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "-._~"

enum { LONGEST_HOST = 253 };

static struct error *fault(const char *what)
{
    return error_hint(error_create(ERROR_INPUT, "the address %s", what), "write it like https://host:52323");
}

// `authority` is `host`, `host:port` or `[address]:port`, and is cut up.
static struct error *take_authority(char *authority, struct url *url)
{
    char *host = authority, *end;
    if (*host == '[') {
        struct in6_addr address;
        end = strchr(++host, ']');
        if (end)
            *end++ = '\0';
        if (!end || inet_pton(AF_INET6, host, &address) != 1)
            return fault("has no IPv6 address between its brackets");
    } else {
        end = host + strspn(host, UNRESERVED "*+"); // the last two stand for any address to listen on
    }
    if (end == host || end - host > LONGEST_HOST || (*end && *end != ':'))
        return fault("has no valid host");

    url->port = url->secure ? 443 : 80;
    if (*end) {
        *end++ = '\0';
        unsigned long port = strtoul(end, NULL, 10);
        if (!*end || end[strspn(end, DIGITS)] || port > UINT16_MAX)
            return fault("has a port that is not a number up to 65535");
        url->port = (uint16_t)port;
    }
    url->host = xstrdup(host);
    for (char *at = url->host; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return NULL;
}

static struct error *take_url(const char *text, struct url *url)
{
    url->secure = strncasecmp(text, "https://", 8) == 0;
    if (!url->secure && strncasecmp(text, "http://", 7) != 0)
        return fault("starts with neither http:// nor https://");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at <= ' ' || *at > '~')
            return fault("has a blank or another character that needs percent-encoding");

    text += url->secure ? 8 : 7;
    size_t size = strcspn(text, "/?#");
    AUTO_FREE char *authority = xstrndup(text, size);
    char *at_sign = strrchr(authority, '@');
    if (at_sign) {
        url->user = xstrndup(authority, (size_t)(at_sign - authority));
        if (!url_decode(url->user, false))
            return fault("has %00 in its user");
    }
    TRY(take_authority(at_sign ? at_sign + 1 : authority, url));

    text += size;
    size = strcspn(text, "?#");
    url->path = size ? xstrndup(text, size) : xstrdup("/");
    if (text[size] == '?')
        url->query = xstrndup(text + size + 1, strcspn(text + size + 1, "#"));
    return NULL;
}

struct error *url_parse(const char *text, struct url *out)
{
    *out = (struct url){0};
    struct error *err = take_url(text, out);
    if (err)
        url_deinit(out);
    return err;
}

void url_deinit(struct url *url)
{
    free(url->user);
    free(url->host);
    free(url->path);
    free(url->query);
    *url = (struct url){0};
}

char *url_authority(const struct url *url)
{
    struct buffer text = {0};
    buffer_printf(&text, strchr(url->host, ':') ? "[%s]" : "%s", url->host);
    if (url->port != (url->secure ? 443 : 80))
        buffer_printf(&text, ":%u", url->port);
    return buffer_detach(&text);
}

char *url_origin(const struct url *url)
{
    AUTO_FREE char *authority = url_authority(url);
    return xasprintf("%s://%s", url->secure ? "https" : "http", authority);
}

char *url_base(const struct url *url)
{
    AUTO_FREE char *origin = url_origin(url);
    return xasprintf("%s%.*s", origin, (int)strlen(url->path) - text_ends_with(url->path, "/"), url->path);
}

bool url_is_loopback(const struct url *url)
{
    struct in_addr four;
    struct in6_addr six;
    return text_equal(url->host, "localhost") ||
           (inet_pton(AF_INET, url->host, &four) == 1 && ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, url->host, &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six));
}

static void put_encoded(struct buffer *out, const char *text, const char *kept)
{
    for (; *text; text++)
        buffer_printf(out, strchr(kept, *text) ? "%c" : "%%%02X", (unsigned char)*text);
}

void url_put_encoded(struct buffer *out, const char *text)
{
    put_encoded(out, text, UNRESERVED);
}

void url_put_encoded_path(struct buffer *out, const char *path)
{
    put_encoded(out, path, UNRESERVED "/");
}

bool url_decode(char *text, bool is_query)
{
    bool clean = true;
    char *to = text;
    for (const char *at = text; *at; at++, to++) {
        if (*at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            *to = (char)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16);
            clean &= *to != '\0';
            at += 2;
        } else {
            *to = is_query && *at == '+' ? ' ' : *at;
        }
    }
    *to = '\0';
    return clean;
}
