#include "net/openid.h"

#include "base/text.h"
#include "base/units.h"
#include "net/http_problem.h"
#include "net/url.h"

#define FAILURE_REST_NS (5 * NS_PER_SECOND)
#define SUCCESS_REST_NS (300 * NS_PER_SECOND)
#define LIFETIME_NS (86400 * NS_PER_SECOND)

struct named_key {
    char *id;
    struct jwt_key *key;
};

struct key_set {
    ARRAY(struct named_key) keys;
    char *issuer;
};

struct openid {
    struct loop *loop;
    char *authority;
    void (*fetched)(void *context, struct error *err);
    void *context;

    struct key_set known, coming;
    struct http_call *call;
    int64_t rests_until_ns, fresh_until_ns;
};

static void key_set_deinit(struct key_set *set)
{
    array_each (entry, &set->keys) {
        free(entry->id);
        jwt_key_destroy(entry->key);
    }
    array_deinit(&set->keys);
    free(STEAL(set->issuer));
}

struct openid *openid_create(struct loop *loop, const char *authority,
                             void (*fetched)(void *context, struct error *err), void *context)
{
    struct openid *provider = NEW(struct openid);
    *provider = (struct openid){loop, xstrdup(authority), fetched, context};
    return provider;
}

void openid_destroy(struct openid *provider)
{
    if (!provider)
        return;
    http_call_destroy(provider->call);
    key_set_deinit(&provider->known);
    key_set_deinit(&provider->coming);
    free(provider->authority);
    free(provider);
}

static void take_response(void *context, struct error *err, struct http_response *response);

static void fetch(struct openid *provider, const char *url)
{
    http_call_destroy(provider->call);
    provider->call = http_call_start(provider->loop, &(struct http_call_options){.url = url,
                                                                                 .total_ns = 10 * NS_PER_SECOND,
                                                                                 .max_body = 256 * KIB,
                                                                                 .retries = 1,
                                                                                 .done = take_response,
                                                                                 .context = provider});
}

static struct error *take_description(struct openid *provider, const struct json_node *description)
{
    const char *issuer = json_text(json_member(description, "issuer"), NULL);
    const char *keys_url = json_text(json_member(description, "jwks_uri"), NULL);
    if (!issuer || !keys_url)
        return error_create(ERROR_UNREACHABLE, "its description has no issuer or no jwks_uri");
    SCOPED(url) struct url url = {0}, authority = {0};
    TRY(url_parse(keys_url, &url));
    TRY(url_parse(provider->authority, &authority));
    if (!url.secure && (authority.secure || !url_is_loopback(&url)))
        return error_create(ERROR_UNREACHABLE, "it offers its keys without TLS");
    provider->coming.issuer = xstrdup(issuer);
    fetch(provider, keys_url);
    return NULL;
}

static struct error *take_keys(struct openid *provider, const struct json_node *set)
{
    for (const struct json_node *jwk = json_first(json_member(set, "keys")); jwk; jwk = jwk->next) {
        struct jwt_key *key = NULL;
        if (text_equal(json_text(json_member(jwk, "use"), "sig"), "sig"))
            error_destroy(jwt_key_read(jwk, &key)); // one of another kind is for other clients
        if (key)
            *array_push(&provider->coming.keys) =
                (struct named_key){xstrdup(json_text(json_member(jwk, "kid"), "")), key};
    }
    if (!provider->coming.keys.count)
        return error_create(ERROR_UNREACHABLE, "it offers no EC or RSA key for signatures");
    key_set_deinit(&provider->known);
    provider->known = provider->coming;
    provider->coming = (struct key_set){0};
    provider->fresh_until_ns = clock_monotonic_ns() + LIFETIME_NS;
    return NULL;
}

static struct error *take_document(struct openid *provider, const struct http_response *response)
{
    if (response->status != 200)
        return http_response_error(response);
    AUTO(json_tree) struct json_tree *tree = NULL;
    TRY(error_wrap(json_tree_parse(response->body.data, response->body.size, JSON_PLAIN, &tree),
                   "its answer is not JSON"));
    return (provider->coming.issuer ? take_keys : take_description)(provider, &tree->root);
}

static void take_response(void *context, struct error *err, struct http_response *response)
{
    struct openid *provider = context;
    if (!err)
        err = take_document(provider, response);
    if (!err && provider->coming.issuer)
        return;
    http_call_destroy(STEAL(provider->call));
    key_set_deinit(&provider->coming);
    provider->rests_until_ns = clock_monotonic_ns() + (err ? FAILURE_REST_NS : SUCCESS_REST_NS);
    provider->fetched(provider->context, error_wrap(err, "cannot get the signing keys of %s", provider->authority));
}

const struct jwt_key *openid_key(const struct openid *provider, const struct jwt *token)
{
    array_each (entry, &provider->known.keys)
        if (text_equal(entry->id, json_text(json_member(&token->header->root, "kid"), "")))
            return entry->key;
    return NULL;
}

bool openid_refresh(struct openid *provider, const struct jwt *token)
{
    int64_t now_ns = clock_monotonic_ns();
    if (!provider->call && now_ns >= provider->rests_until_ns &&
        (now_ns >= provider->fresh_until_ns || !openid_key(provider, token))) {
        AUTO_FREE char *url = xasprintf("%s/.well-known/openid-configuration", provider->authority);
        fetch(provider, url);
    }
    return provider->call != NULL;
}

const char *openid_issuer(const struct openid *provider)
{
    return provider->known.issuer;
}
