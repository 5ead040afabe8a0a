// Inside monitor/auth.h: what the settings ask of a token.
#pragma once
#include "monitor/auth.h"
#include "net/jwt.h"

// Either way may be set up, or neither.
struct auth_policy {
    struct {
        struct jwt_key *key;
        char *subject, *issuer;
    } api_key;
    struct {
        char *authority, *client_id, *app_id_uri, *role;
    } azure_ad;
};

struct error *auth_policy_for_key(const char *subject, const char *public_key, const char *issuer,
                                  struct auth_policy **out);

// The error is why the answer is 401. Without one, `*out_entitled` tells a holder who may come in from one who gets
// 403.
struct error *auth_judge_api_key(const struct auth_policy *policy, const struct jwt *token, bool *out_entitled);

// `key` and `issuer` are the authority's.
struct error *auth_judge_azure_ad(const struct auth_policy *policy, const struct jwt *token, const struct jwt_key *key,
                                  const char *issuer, bool *out_entitled);
