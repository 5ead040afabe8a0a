#include "monitor/auth.h"

#include "base/text.h"
#include "base/units.h"
#include "monitor/api_key.h"
#include "monitor/auth_policy.h"
#include "net/crypto.h"
#include "net/openid.h"

#define MINUTE_NS (60 * NS_PER_SECOND)
enum { MAX_WAITING = 32, COMPLAINTS_PER_MINUTE = 10 };

struct auth {
    struct loop *loop;
    enum auth_mode mode;
    struct messenger messenger;
    char *temporary_token;
    struct auth_policy *policy;

    struct openid *authority;
    ARRAY(struct http_request *) waiting; // for its keys

    // The last token that was let in. Its signature costs a millisecond, and one client usually makes every request.
    struct digest admitted;
    int64_t admitted_until_ns;

    int64_t minute_began_ns;
    unsigned complaints;
};

struct error *auth_create(struct loop *loop, enum auth_mode mode, struct messenger messenger, struct auth **out)
{
    AUTO(auth) struct auth *auth = NEW(struct auth);
    *auth = (struct auth){loop, mode, messenger};
    if (mode == AUTH_NONE)
        messenger_say(&messenger, MESSAGE_WARNING,
                      "AUTHENTICATION IS OFF (--no-auth): whoever can reach this monitor can read the memory, "
                      "environment and secrets of its processes. Do not run it so in production");
    if (mode == AUTH_TEMPORARY_KEY) {
        SCOPED(api_key) struct api_key key = {0};
        TRY(api_key_generate(API_KEY_LIFETIME_NS, &key));
        TRY(auth_policy_for_key(key.subject, key.public_key, API_KEY_ISSUER, &auth->policy));
        auth->temporary_token = STEAL(key.token);
    }
    *out = STEAL(auth);
    return NULL;
}

void auth_destroy(struct auth *auth)
{
    if (!auth)
        return;
    array_each (request, &auth->waiting)
        http_stream_abort(*request);
    array_deinit(&auth->waiting);
    openid_destroy(auth->authority);
    auth_policy_destroy(auth->policy);
    free(auth->temporary_token);
    free(auth);
}

const char *auth_temporary_token(const struct auth *auth)
{
    return auth->temporary_token;
}

static void refuse(struct auth *auth, struct http_request *request, int status, const char *why)
{
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns - auth->minute_began_ns > MINUTE_NS) {
        auth->minute_began_ns = now_ns;
        auth->complaints = 0;
    }
    if (auth->complaints++ < COMPLAINTS_PER_MINUTE)
        messenger_say(&auth->messenger, MESSAGE_WARNING, "refused %s %s from %s: %s", request->route->method,
                      request->route->path, request->peer, why);
    if (status == 401)
        fields_add(&request->reply_headers, "WWW-Authenticate", "Bearer%s",
                   http_request_bearer(request) ? " error=\"invalid_token\"" : "");
    http_reply_problem(request, status, "%s", why);
}

static void pronounce(struct auth *auth, struct http_request *request, struct error *err, bool is_entitled)
{
    if (err) {
        refuse(auth, request, 401, err->message);
        error_destroy(err);
    } else if (!is_entitled) {
        refuse(auth, request, 403,
               auth->authority ? "the token lacks the required role" : "the token is for another subject");
    } else {
        const char *text = http_request_bearer(request);
        auth->admitted = crypto_sha256(text, strlen(text));
        auth->admitted_until_ns = clock_monotonic_ns() + NS_PER_SECOND;
        http_request_admit(request);
    }
}

static void check_with_authority(struct auth *auth, struct http_request *request, const struct jwt *token)
{
    bool is_fetching = openid_refresh(auth->authority, token), is_entitled = false;
    const struct jwt_key *key = openid_key(auth->authority, token);
    const char *issuer = openid_issuer(auth->authority);
    if (key) {
        struct error *err = auth_judge_azure_ad(auth->policy, token, key, issuer, &is_entitled);
        pronounce(auth, request, err, is_entitled);
    } else if (is_fetching && auth->waiting.count < MAX_WAITING) {
        *array_push(&auth->waiting) = request;
    } else {
        refuse(auth, request, 401,
               issuer ? "the token is not signed with a key of the authority"
                      : "the monitor cannot get the authority's keys: see its log");
    }
}

static void check_token(struct auth *auth, struct http_request *request, const char *text)
{
    struct digest digest = crypto_sha256(text, strlen(text));
    if (clock_monotonic_ns() < auth->admitted_until_ns && crypto_equal(&digest, &auth->admitted, sizeof digest)) {
        http_request_admit(request);
        return;
    }
    SCOPED(jwt) struct jwt token = {0};
    struct error *err = jwt_parse(text, &token);
    if (!err && auth->authority) {
        check_with_authority(auth, request, &token);
        return;
    }
    bool is_entitled = false;
    if (!err)
        err = auth_judge_api_key(auth->policy, &token, &is_entitled);
    pronounce(auth, request, err, is_entitled);
}

static bool is_set_up(const struct auth_policy *policy)
{
    return policy && (policy->api_key.key || policy->azure_ad.authority);
}

void auth_check(struct auth *auth, struct http_request *request)
{
    const char *token = http_request_bearer(request);
    if (auth->mode == AUTH_NONE)
        http_request_admit(request);
    else if (!is_set_up(auth->policy))
        refuse(auth, request, 401, "the monitor has no authentication set up, so it refuses everyone");
    else if (!token)
        refuse(auth, request, 401, "the request has no Authorization header with a Bearer token");
    else
        check_token(auth, request, token);
}

static void check_waiting(void *context, struct error *err)
{
    struct auth *auth = context;
    if (err) {
        AUTO_FREE char *text = error_describe(err);
        messenger_say(&auth->messenger, MESSAGE_WARNING, "%s", text);
        error_destroy(err);
    }
    __typeof__(auth->waiting) waiting = auth->waiting;
    auth->waiting = (__typeof__(waiting)){0};
    array_each (request, &waiting)
        auth_check(auth, *request);
    array_deinit(&waiting);
}

void auth_apply(struct auth *auth, struct auth_policy *policy)
{
    if (auth->mode != AUTH_CONFIGURED) {
        auth_policy_destroy(policy);
        return;
    }
    if (!is_set_up(policy) && (!auth->policy || is_set_up(auth->policy)))
        messenger_say(&auth->messenger, MESSAGE_WARNING,
                      "no authentication is set up, so every request to the API is refused: put a key from "
                      "`clrlens monitor generatekey` in the settings, or start with --temp-apikey");
    const char *before = auth->policy ? auth->policy->azure_ad.authority : NULL, *after = policy->azure_ad.authority;
    if (!before || !after || !text_equal(before, after)) {
        openid_destroy(auth->authority);
        auth->authority = after ? openid_create(auth->loop, after, check_waiting, auth) : NULL;
    }
    auth_policy_destroy(auth->policy);
    auth->policy = policy;
    auth->admitted_until_ns = 0;
    check_waiting(auth, NULL);
}
