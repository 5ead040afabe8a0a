#include "net/jwt.h"

#include <math.h>
#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

#include "base/text.h"
#include "base/units.h"
#include "net/crypto.h"
#include "net/tls.h"

enum {
    GRACE_SECONDS = 300,
    LONGEST_TOKEN = 32 * 1024,
    LARGEST_COORDINATE = 66,
    MIN_RSA_BITS = 2048,
    MAX_RSA_BYTES = 2048
};

// RFC 7518, 3.1. There is no `none`, and nothing symmetric, for which a public key could be made to serve as the
// secret.
static const struct algorithm {
    const char *name, *digest;
    const char *curve; // NULL for RSA
    size_t coordinate_size;
} algorithms[] = {
    {"ES384", "SHA384", "P-384", 48},
    {"ES256", "SHA256", "P-256", 32},
    {"ES512", "SHA512", "P-521", 66},
    {"RS256", "SHA256"},
    {"RS384", "SHA384"},
    {"RS512", "SHA512"},
};

struct jwt_key {
    EVP_PKEY *key;
    const struct algorithm *only; // that of its curve, or NULL for RSA
};

static bool take_bytes(const struct json_node *jwk, const char *name, struct buffer *out)
{
    const char *text = json_text(json_member_any_case(jwk, name), "");
    return *text && base64_decode(text, strlen(text), out);
}

static EVP_PKEY *build_key(const char *kind, OSSL_PARAM_BLD *builder)
{
    OSSL_PARAM *parameters = OSSL_PARAM_BLD_to_param(builder);
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, kind, NULL);
    EVP_PKEY *key = NULL;
    if (parameters && context && EVP_PKEY_fromdata_init(context) > 0)
        EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
    EVP_PKEY_CTX_free(context);
    OSSL_PARAM_free(parameters);
    ERR_clear_error();
    return key;
}

static struct error *read_curve_key(const struct json_node *jwk, OSSL_PARAM_BLD *builder, struct jwt_key *key)
{
    for (size_t i = 0; i < COUNT_OF(algorithms); i++)
        if (algorithms[i].curve && text_equal(algorithms[i].curve, json_text(json_member_any_case(jwk, "crv"), "")))
            key->only = &algorithms[i];
    if (!key->only)
        return error_create(ERROR_INPUT, "its curve is none of P-256, P-384 and P-521");
    SCOPED(buffer) struct buffer point = {0};
    buffer_put_u8(&point, POINT_CONVERSION_UNCOMPRESSED);
    if (take_bytes(jwk, "x", &point) && take_bytes(jwk, "y", &point) &&
        OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, key->only->curve, 0) &&
        OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point.data, point.size))
        key->key = build_key("EC", builder);
    return key->key ? NULL : error_create(ERROR_INPUT, "its x and y are no point on %s", key->only->curve);
}

static BIGNUM *take_number(const struct json_node *jwk, const char *name)
{
    SCOPED(buffer) struct buffer bytes = {0};
    if (!take_bytes(jwk, name, &bytes) || bytes.size > MAX_RSA_BYTES)
        return NULL;
    return BN_bin2bn((const uint8_t *)bytes.data, (int)bytes.size, NULL);
}

static struct error *read_rsa_key(const struct json_node *jwk, OSSL_PARAM_BLD *builder, struct jwt_key *key)
{
    BIGNUM *modulus = take_number(jwk, "n"), *exponent = take_number(jwk, "e");
    if (modulus && exponent && BN_num_bits(modulus) >= MIN_RSA_BITS && BN_num_bits(exponent) > 1 &&
        OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus) &&
        OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent))
        key->key = build_key("RSA", builder);
    BN_free(modulus);
    BN_free(exponent);
    return key->key ? NULL : error_create(ERROR_INPUT, "its n and e are no RSA key of %d bits or more", MIN_RSA_BITS);
}

struct error *jwt_key_read(const struct json_node *jwk, struct jwt_key **out)
{
    const char *kind = json_text(json_member_any_case(jwk, "kty"), "");
    if (!text_equal(kind, "EC") && !text_equal(kind, "RSA"))
        return error_create(ERROR_INPUT, "its kty is neither EC nor RSA");
    tls_start_library();
    AUTO(jwt_key) struct jwt_key *key = NEW(struct jwt_key);
    OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
    struct error *err = (*kind == 'E' ? read_curve_key : read_rsa_key)(jwk, builder, key);
    OSSL_PARAM_BLD_free(builder);
    if (!err)
        *out = STEAL(key);
    return err;
}

struct error *jwt_key_generate(struct jwt_key **out)
{
    tls_start_library();
    EVP_PKEY *pair = EVP_PKEY_Q_keygen(NULL, NULL, "EC", algorithms[0].curve);
    if (!pair)
        return tls_error(ERROR_UNREACHABLE, "cannot make a key");
    *out = NEW(struct jwt_key);
    **out = (struct jwt_key){pair, &algorithms[0]};
    return NULL;
}

void jwt_key_destroy(struct jwt_key *key)
{
    if (key)
        EVP_PKEY_free(key->key);
    free(key);
}

char *jwt_key_describe(const struct jwt_key *key)
{
    uint8_t point[1 + 2 * LARGEST_COORDINATE];
    size_t size = key->only->coordinate_size;
    if (!EVP_PKEY_get_octet_string_param(key->key, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, point, sizeof point, NULL))
        memory_exhausted();
    struct buffer text = {0};
    buffer_printf(&text, "{\"kty\":\"EC\",\"crv\":\"%s\",\"x\":\"", key->only->curve);
    base64_put(&text, point + 1, size, BASE64_URL);
    buffer_puts(&text, "\",\"y\":\"");
    base64_put(&text, point + 1 + size, size, BASE64_URL);
    buffer_puts(&text, "\"}");
    return buffer_detach(&text);
}

// A token has ECDSA's two numbers side by side, where OpenSSL has them in DER.
static bool pair_from_der(const uint8_t *der, size_t der_size, size_t size, uint8_t *out)
{
    ECDSA_SIG *pair = d2i_ECDSA_SIG(NULL, &der, (long)der_size);
    bool fits = pair && BN_bn2binpad(ECDSA_SIG_get0_r(pair), out, (int)size) > 0 &&
                BN_bn2binpad(ECDSA_SIG_get0_s(pair), out + size, (int)size) > 0;
    ECDSA_SIG_free(pair);
    return fits;
}

static void pair_to_der(const uint8_t *numbers, size_t size, struct buffer *out)
{
    ECDSA_SIG *pair = ECDSA_SIG_new();
    uint8_t *der = NULL;
    if (pair && ECDSA_SIG_set0(pair, BN_bin2bn(numbers, (int)size, NULL), BN_bin2bn(numbers + size, (int)size, NULL))) {
        int der_size = i2d_ECDSA_SIG(pair, &der);
        buffer_put(out, der, (size_t)MAX_OF(der_size, 0));
    }
    OPENSSL_free(der);
    ECDSA_SIG_free(pair);
}

struct error *jwt_sign(const struct jwt_key *key, const char *claims, char **out)
{
    AUTO_FREE char *header = xasprintf("{\"alg\":\"%s\",\"typ\":\"JWT\"}", key->only->name);
    SCOPED(buffer) struct buffer token = {0};
    base64_put(&token, header, strlen(header), BASE64_URL);
    buffer_put_char(&token, '.');
    base64_put(&token, claims, strlen(claims), BASE64_URL);

    uint8_t der[2 * LARGEST_COORDINATE + 16], pair[2 * LARGEST_COORDINATE];
    size_t der_size = sizeof der;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool is_signed = context &&
                     EVP_DigestSignInit_ex(context, NULL, key->only->digest, NULL, NULL, key->key, NULL) > 0 &&
                     EVP_DigestSign(context, der, &der_size, (const uint8_t *)token.data, token.size) > 0 &&
                     pair_from_der(der, der_size, key->only->coordinate_size, pair);
    EVP_MD_CTX_free(context);
    if (!is_signed)
        return tls_error(ERROR_UNREACHABLE, "cannot sign a token");
    buffer_put_char(&token, '.');
    base64_put(&token, pair, 2 * key->only->coordinate_size, BASE64_URL);
    *out = buffer_detach(&token);
    return NULL;
}

static bool take_object(const char *start, const char *end, struct json_tree **out)
{
    SCOPED(buffer) struct buffer text = {0};
    if (base64_decode(start, (size_t)(end - start), &text))
        error_destroy(json_tree_parse(text.data, text.size, JSON_PLAIN, out));
    return *out && (*out)->root.type == JSON_OBJECT;
}

struct error *jwt_parse(const char *text, struct jwt *out)
{
    *out = (struct jwt){0};
    const char *first = strchr(text, '.'), *second = first ? strchr(first + 1, '.') : NULL;
    if (!second || strlen(text) > LONGEST_TOKEN || !take_object(text, first, &out->header) ||
        !take_object(first + 1, second, &out->claims) ||
        !base64_decode(second + 1, strlen(second + 1), &out->signature)) {
        jwt_deinit(out);
        return error_create(ERROR_INPUT, "the token is not a JWT");
    }
    out->signed_part = xstrndup(text, (size_t)(second - text));
    return NULL;
}

void jwt_deinit(struct jwt *token)
{
    json_tree_destroy(STEAL(token->header));
    json_tree_destroy(STEAL(token->claims));
    free(STEAL(token->signed_part));
    buffer_deinit(&token->signature);
}

static bool is_signed_by(const struct jwt *token, const struct jwt_key *key, const struct algorithm *algorithm)
{
    const struct buffer *signature = &token->signature;
    SCOPED(buffer) struct buffer der = {0};
    if ((algorithm->curve ? algorithm : NULL) != key->only)
        return false;
    if (algorithm->curve) {
        if (signature->size != 2 * algorithm->coordinate_size)
            return false;
        pair_to_der((const uint8_t *)signature->data, algorithm->coordinate_size, &der);
        signature = &der;
    }
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool holds = context && EVP_DigestVerifyInit_ex(context, NULL, algorithm->digest, NULL, NULL, key->key, NULL) > 0 &&
                 EVP_DigestVerify(context, (const uint8_t *)signature->data, signature->size,
                                  (const uint8_t *)token->signed_part, strlen(token->signed_part)) == 1;
    EVP_MD_CTX_free(context);
    ERR_clear_error();
    return holds;
}

// dotnet-monitor has written `exp` as a string. What is no number gives NAN, which passes no test.
static double seconds_of(const struct json_node *claim)
{
    char *end = NULL;
    double seconds = claim && claim->text && *claim->text ? strtod(claim->text, &end) : NAN;
    return end && !*end && isfinite(seconds) ? seconds : NAN;
}

static struct error *check_times(const struct json_node *claims, double now)
{
    double expiry = seconds_of(json_member(claims, "exp"));
    const struct json_node *start = json_member(claims, "nbf");
    if (isnan(expiry))
        return error_create(ERROR_INPUT, "the token has no expiry");
    if (now > expiry + GRACE_SECONDS)
        return error_create(ERROR_INPUT, "the token has expired");
    if (start && !(now >= seconds_of(start) - GRACE_SECONDS))
        return error_create(ERROR_INPUT, "the token is not valid yet");
    return NULL;
}

struct error *jwt_verify(const struct jwt *token, const struct jwt_key *key, int64_t now_unix_ns)
{
    const struct algorithm *algorithm = NULL;
    for (size_t i = 0; i < COUNT_OF(algorithms); i++)
        if (text_equal(algorithms[i].name, json_text(json_member(&token->header->root, "alg"), "")))
            algorithm = &algorithms[i];
    if (!algorithm || !token->signature.size)
        return error_create(ERROR_INPUT, "the token is not signed with ES256, ES384, ES512, RS256, RS384 or RS512");
    if (json_member(&token->header->root, "crit"))
        return error_create(ERROR_INPUT, "the token needs an extension of JWT");
    if (!is_signed_by(token, key, algorithm))
        return error_create(ERROR_INPUT, "the token's signature is wrong");
    return check_times(&token->claims->root, (double)now_unix_ns / NS_PER_SECOND);
}

const char *jwt_claim(const struct jwt *token, const char *name)
{
    return json_text(json_member(&token->claims->root, name), "");
}

bool jwt_claim_has(const struct jwt *token, const char *name, const char *value)
{
    const struct json_node *claim = json_member(&token->claims->root, name);
    if (claim && claim->type == JSON_ARRAY)
        for (const struct json_node *item = claim->first; item; item = item->next)
            if (item->type == JSON_STRING && text_equal(item->text, value))
                return true;
    return claim && claim->type == JSON_STRING && text_equal(claim->text, value);
}
