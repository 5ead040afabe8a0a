// http and https addresses (RFC 3986), and percent-encoding.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

struct url {
    bool secure;
    char *user; // `name:password`, decoded, or NULL
    char *host; // lower case; an IPv6 address has no brackets
    uint16_t port;
    char *path;  // still encoded, and at least "/"
    char *query; // without its question mark, or NULL
};

// Errors never repeat the text, because a user or a query may be a secret.
struct error *url_parse(const char *text, struct url *out);
void url_deinit(struct url *url);

// `host` or `host:port`, as the Host header has it; and `https://host:port`. The caller frees them.
char *url_authority(const struct url *url);
char *url_origin(const struct url *url);

// The origin and the path, without a slash at its end: what the routes of an API follow. The caller frees it.
char *url_base(const struct url *url);

// Whether the host is `localhost` or a loopback address.
bool url_is_loopback(const struct url *url);

// Encodes everything but letters, digits and `-._~`. The second leaves slashes too.
void url_put_encoded(struct buffer *out, const char *text);
void url_put_encoded_path(struct buffer *out, const char *path);

// Decodes in place; in a query, `+` is a blank. Returns false if the text holds %00.
bool url_decode(char *text, bool is_query);
