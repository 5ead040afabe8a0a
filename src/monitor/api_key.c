#include "monitor/api_key.h"

#include <inttypes.h>

#include "base/units.h"
#include "net/crypto.h"

struct error *api_key_generate(int64_t lifetime_ns, struct api_key *out)
{
    *out = (struct api_key){0};
    AUTO(jwt_key) struct jwt_key *pair = NULL;
    TRY(jwt_key_generate(&pair));
    AUTO_FREE char *jwk = jwt_key_describe(pair);
    struct buffer encoded = {0};
    base64_put(&encoded, jwk, strlen(jwk), BASE64_URL);
    out->public_key = buffer_detach(&encoded);
    out->subject = xstrdup(crypto_random_uuid().text);

    AUTO_FREE char *claims = xasprintf("{\"aud\":\"" API_KEY_AUDIENCE "\",\"exp\":%" PRId64 ",\"iss\":\"" API_KEY_ISSUER
                                       "\",\"sub\":\"%s\"}",
                                       clock_unix_ns() / NS_PER_SECOND + lifetime_ns / NS_PER_SECOND, out->subject);
    return jwt_sign(pair, claims, &out->token);
}

void api_key_deinit(struct api_key *key)
{
    free(STEAL(key->token));
    free(STEAL(key->subject));
    free(STEAL(key->public_key));
}

struct error *api_key_read_public(const char *text, struct jwt_key **out)
{
    SCOPED(buffer) struct buffer jwk = {0};
    AUTO(json_tree) struct json_tree *tree = NULL;
    text += strspn(text, " \t\r\n");
    if (base64_decode(text, strcspn(text, " \t\r\n"), &jwk))
        error_destroy(json_tree_parse(jwk.data, jwk.size, JSON_PLAIN, &tree));
    if (!tree)
        return error_create(ERROR_INPUT, "it is not a JSON Web Key in base64url");
    return jwt_key_read(&tree->root, out);
}
