// API keys, as dotnet-monitor makes and checks them: a token for the client, and for the settings its subject and the
// public half of a key whose private half is thrown away.
#pragma once
#include "net/jwt.h"

#define API_KEY_AUDIENCE "https://github.com/dotnet/dotnet-monitor"
#define API_KEY_ISSUER API_KEY_AUDIENCE "/generatekey+MonitorApiKey"
#define API_KEY_LIFETIME_NS (7 * INT64_C(86400000000000))

struct api_key {
    char *token, *subject, *public_key;
};

struct error *api_key_generate(int64_t lifetime_ns, struct api_key *out);
void api_key_deinit(struct api_key *key);

// `text` is the PublicKey setting: a JWK in base64url.
struct error *api_key_read_public(const char *text, struct jwt_key **out);
