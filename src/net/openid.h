// The signing keys of an OpenID provider (OpenID Connect Discovery 1.0), fetched when a token first needs them.
//
// They are fetched again after a day, or for a key id that is not among them, but not within 5 s of a failure nor 5
// minutes of a success. While the provider is away, the keys that are known stay good.
#pragma once
#include "base/loop.h"
#include "net/jwt.h"

struct openid;

// `authority` is https, or on loopback. `fetched` is called from the loop after each fetch, and takes over `err`.
struct openid *openid_create(struct loop *loop, const char *authority,
                             void (*fetched)(void *context, struct error *err), void *context);
void openid_destroy(struct openid *provider);

// The key that the token names, or NULL. It lasts until the loop next runs.
const struct jwt_key *openid_key(const struct openid *provider, const struct jwt *token);

// Begins a fetch if one is due for this token. Returns whether one is under way.
bool openid_refresh(struct openid *provider, const struct jwt *token);

// As the provider names itself, or NULL until a fetch has succeeded.
const char *openid_issuer(const struct openid *provider);
