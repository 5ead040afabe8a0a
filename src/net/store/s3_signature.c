// AWS Signature Version 4.
#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#include "base/text.h"
#include "base/units.h"
#include "net/crypto.h"
#include "net/store/canonical.h"
#include "net/store/s3.h"
#include "net/url.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

// One request on its way to a signature.
struct signing {
    const struct s3_store *s3;
    char day[9], moment[17];
    char *scope;
    struct buffer path, query;
    struct buffer headers, header_names;
};

static void signing_init(struct signing *signing, const struct transfer *transfer, bool is_for_bucket)
{
    const struct s3_store *s3 = s3_of(transfer);
    *signing = (struct signing){s3};
    struct tm utc;
    gmtime_r(&(time_t){time(NULL)}, &utc);
    strftime(signing->day, sizeof signing->day, "%Y%m%d", &utc);
    strftime(signing->moment, sizeof signing->moment, "%Y%m%dT%H%M%SZ", &utc);
    signing->scope = xasprintf("%s/%s/s3/aws4_request", signing->day, s3->region);
    buffer_printf(&signing->path, "%s%s", s3->bucket_path, is_for_bucket && *s3->bucket_path ? "" : "/");
    url_put_encoded_path(&signing->path, is_for_bucket ? "" : transfer->name);
    buffer_printf(&signing->headers, "host:%s\n", s3->host);
    buffer_puts(&signing->header_names, "host");
}

static void signing_deinit(struct signing *signing)
{
    free(signing->scope);
    buffer_deinit(&signing->path);
    buffer_deinit(&signing->query);
    buffer_deinit(&signing->headers);
    buffer_deinit(&signing->header_names);
}

static struct digest_text sign(struct signing *signing, const char *method, struct fields *query, const char *body_hash)
{
    canonical_sort(query);
    canonical_put_query(&signing->query, query);
    AUTO_FREE char *request =
        xasprintf("%s\n%s\n%s\n%s\n%s\n%s", method, buffer_text(&signing->path), buffer_text(&signing->query),
                  buffer_text(&signing->headers), buffer_text(&signing->header_names), body_hash);
    AUTO_FREE char *text = xasprintf(ALGORITHM "\n%s\n%s\n%s", signing->moment, signing->scope,
                                     crypto_hex(crypto_sha256(request, strlen(request))).text);
    AUTO_FREE char *secret = xasprintf("AWS4%s", signing->s3->secret_key);
    struct digest key = crypto_hmac_sha256(secret, strlen(secret), signing->day);
    const char *steps[] = {signing->s3->region, "s3", "aws4_request", text};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        key = crypto_hmac_sha256(&key, sizeof key, steps[i]);
    return crypto_hex(key);
}

static void put_url(struct signing *signing, struct buffer *url)
{
    buffer_printf(url, "%s://%s%s%s%s", signing->s3->scheme, signing->s3->host, buffer_text(&signing->path),
                  signing->query.size ? "?" : "", buffer_text(&signing->query));
}

// The body's hash is signed too, so the store refuses a part that was damaged on the way.
struct error *s3_sign(const struct transfer *transfer, struct store_request *request, struct buffer *url)
{
    struct digest body;
    if (request->text) {
        body = crypto_sha256(request->text, request->size);
    } else {
        int errnum = crypto_sha256_file(transfer->fd, request->offset, request->size, &body);
        if (errnum)
            return error_errno(ERROR_PARTIAL, errnum, "cannot read the file to send");
    }
    SCOPED(signing) struct signing signing;
    signing_init(&signing, transfer, request->is_for_container);
    struct fields *headers = &request->headers;
    fields_add(headers, "x-amz-content-sha256", "%s", crypto_hex(body).text);
    fields_add(headers, "x-amz-date", "%s", signing.moment);
    if (signing.s3->session_token)
        canonical_add_header(headers, "x-amz-", "security-token", signing.s3->session_token);

    canonical_sort(headers);
    array_each (header, &headers->pairs) {
        if (!text_starts_with(header->name, "x-amz-"))
            continue;
        for (char *at = header->name; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        buffer_printf(&signing.headers, "%s:%s\n", header->name, header->value);
        buffer_printf(&signing.header_names, ";%s", header->name);
    }
    struct digest_text signature = sign(&signing, request->method, &request->query, crypto_hex(body).text);
    fields_add(headers, "Authorization", ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
               signing.s3->access_key_id, signing.scope, buffer_text(&signing.header_names), signature.text);
    put_url(&signing, url);
    return NULL;
}

char *s3_presign(const struct transfer *transfer)
{
    SCOPED(signing) struct signing signing;
    signing_init(&signing, transfer, false);
    SCOPED(fields) struct fields query = {0};
    fields_add(&query, "X-Amz-Algorithm", ALGORITHM);
    fields_add(&query, "X-Amz-Credential", "%s/%s", signing.s3->access_key_id, signing.scope);
    fields_add(&query, "X-Amz-Date", "%s", signing.moment);
    fields_add(&query, "X-Amz-Expires", "%" PRId64, signing.s3->presign_ns / NS_PER_SECOND);
    fields_add(&query, "X-Amz-SignedHeaders", "host");
    if (signing.s3->session_token)
        fields_add(&query, "X-Amz-Security-Token", "%s", signing.s3->session_token);
    struct digest_text signature = sign(&signing, "GET", &query, "UNSIGNED-PAYLOAD");
    struct buffer url = {0};
    put_url(&signing, &url);
    buffer_printf(&url, "&X-Amz-Signature=%s", signature.text);
    return buffer_detach(&url);
}
