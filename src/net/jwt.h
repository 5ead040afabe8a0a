// JSON Web Tokens (RFC 7519) that are signed with ES256, ES384, ES512, RS256, RS384 or RS512, and their keys (RFC
// 7517).
#pragma once
#include "base/buffer.h"
#include "base/json_tree.h"

struct jwt_key;

// A public key. Member names may be in any case, as .NET writes them.
struct error *jwt_key_read(const struct json_node *jwk, struct jwt_key **out);

// A new pair on P-384, for ES384.
struct error *jwt_key_generate(struct jwt_key **out);
void jwt_key_destroy(struct jwt_key *key);
DEFINE_AUTO(jwt_key)

// For a generated key: its public half as a JWK, and a token with `claims`, which are JSON. The caller frees them.
char *jwt_key_describe(const struct jwt_key *key);
struct error *jwt_sign(const struct jwt_key *key, const char *claims, char **out);

// A token that was taken apart. Nothing in it is to be believed before jwt_verify. Errors never quote it.
struct jwt {
    struct json_tree *header, *claims;
    char *signed_part;
    struct buffer signature;
};

struct error *jwt_parse(const char *text, struct jwt *out);
void jwt_deinit(struct jwt *token);

// Checks the signature, that `exp` is there and not past, and that `nbf` is not ahead, each with five minutes' grace.
struct error *jwt_verify(const struct jwt *token, const struct jwt_key *key, int64_t now_unix_ns);

// A claim's text, or "".
const char *jwt_claim(const struct jwt *token, const char *name);

// Whether a claim is `value`, or is an array that holds it.
bool jwt_claim_has(const struct jwt *token, const char *name, const char *value);
