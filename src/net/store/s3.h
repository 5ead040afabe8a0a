// Inside net/store.h: s3.c has the requests, s3_signature.c signs them, and s3_settings.c finds the credentials.
#pragma once
#include "net/store/transfer.h"

struct s3_store {
    struct store store;
    const char *bucket, *region;
    const char *scheme, *host;
    const char *bucket_path; // encoded, without a slash at its end; "" if the host names the bucket
    const char *access_key_id, *secret_key, *session_token;
    bool uses_kms;
    const char *kms_key;
    int64_t presign_ns;
};

extern const struct store_kind s3_kind;

static inline const struct s3_store *s3_of(const struct transfer *transfer)
{
    return (const struct s3_store *)transfer->store;
}

struct error *s3_sign(const struct transfer *transfer, struct store_request *request, struct buffer *url);

// An address from which anyone can get the transfer's object. The caller frees it.
char *s3_presign(const struct transfer *transfer);
