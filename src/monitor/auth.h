// Who may use the API: the `Authentication` settings, and the verdict on each request.
#pragma once
#include "base/messenger.h"
#include "monitor/settings/settings.h"
#include "net/http_server.h"

// The members of `Authentication` and of `Kestrel`. What is read below has passed settings_check with them.
extern const struct setting_spec auth_settings[], kestrel_settings[];

enum auth_mode {
    AUTH_CONFIGURED,    // as the settings say; with none, every request is refused
    AUTH_TEMPORARY_KEY, // --temp-apikey
    AUTH_NONE,          // --no-auth
};

struct auth;

// AUTH_NONE warns through `messenger`, which also hears of refusals, a few a minute.
struct error *auth_create(struct loop *loop, enum auth_mode mode, struct messenger messenger, struct auth **out);

// After the server.
void auth_destroy(struct auth *auth);
DEFINE_AUTO(auth)

// The token that AUTH_TEMPORARY_KEY made, to show once as `Authorization: Bearer TOKEN`; otherwise NULL.
const char *auth_temporary_token(const struct auth *auth);

// Settings change in two steps, so that a reload can check all of its parts before it applies any. `root` is not kept.
struct auth_policy;
struct error *auth_policy_read(struct setting *root, struct auth_policy **out);
void auth_policy_destroy(struct auth_policy *policy);
DEFINE_AUTO(auth_policy)
void auth_apply(struct auth *auth, struct auth_policy *policy); // takes it over

// For a server's `admit`: admits the request or answers 401 or 403, now or once the authority's keys have come.
void auth_check(struct auth *auth, struct http_request *request);

// The certificate that `Kestrel:Certificates:Default` names, or else one that is made now.
struct error *auth_read_identity(struct setting *root, struct tls_identity **out);
